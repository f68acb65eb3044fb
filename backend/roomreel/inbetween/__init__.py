"""Frames between unposed photos: KFC-W, and the geometry that guides it."""
