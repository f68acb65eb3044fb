"""The ways in which the add-on's work stops without a bug."""

from roomreel_protocol.errors import BackendError


class TourError(Exception):
    """A fault that the user can mend. The message gives the cause and the way out."""


class Cancelled(Exception):
    """The user stopped the work."""


EXPECTED = (TourError, BackendError)
"""Errors to show as a message, without a traceback."""
