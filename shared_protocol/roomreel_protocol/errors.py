"""The ways in which a request can fail. Each message is written for the user."""

from roomreel_protocol.messages import Error


class BackendError(Exception):
    """A request did not succeed."""


class RequestFailed(BackendError):
    """The backend answered with an error."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.message)
        self.kind = error.kind
        self.details = error.details


class BackendUnavailable(BackendError):
    """The backend is not running, has stopped, or refuses this client."""


class Malformed(BackendError):
    """Frames that are not a message of this version of the protocol."""

    def __init__(self, reason: str, request_id: str = "") -> None:
        super().__init__(reason)
        self.request_id = request_id
        """Empty if the frames were too broken to tell."""
