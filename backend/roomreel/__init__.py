"""Roomreel turns photos of a home into a tour film. The Python API is `roomreel.pipeline`."""

# pycolmap's Linux wheel exports a zlib of its own. If that loads before the system's, writing a PNG corrupts the heap.
import zlib  # noqa: F401
