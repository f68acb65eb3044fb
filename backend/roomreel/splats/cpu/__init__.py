"""The CPU rasteriser: Numba kernels on 16-lane vectors, shared out among threads."""
