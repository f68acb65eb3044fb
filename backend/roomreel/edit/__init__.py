"""The timeline, and its encoding to a film."""
