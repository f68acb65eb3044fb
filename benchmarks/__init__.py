"""Timings and accuracy figures, each beside a peer or a baseline in the same run."""
