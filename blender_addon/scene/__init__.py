"""The home in the 3D scene, and what the artist directs the tour with."""
