"""The frames of each kind of shot, at any size."""
