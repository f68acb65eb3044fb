"""Encoding films, and the files that go out with them."""
