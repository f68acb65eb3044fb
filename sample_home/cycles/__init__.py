"""Photograph a home with Blender's Cycles. Nothing outside this folder imports bpy."""
