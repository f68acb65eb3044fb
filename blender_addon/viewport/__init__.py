"""What the add-on draws in the 3D viewport."""
