"""Titles, labels, cards and the brand kit that styles them."""
