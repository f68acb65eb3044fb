"""Renders made by a second Blender, on a copy of a scene, so that the open file is neither changed nor held up."""
