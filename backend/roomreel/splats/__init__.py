"""Gaussian splats: their files, the trainer and the rasterisers."""
