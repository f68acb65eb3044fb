"""Choosing and ordering shots, and the storyboard in which the user changes them."""
