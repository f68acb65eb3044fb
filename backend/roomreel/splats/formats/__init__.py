"""Splat files: reading and writing each format, and telling them apart."""
