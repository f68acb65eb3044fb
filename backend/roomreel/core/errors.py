"""The two ways in which a job stops without a bug."""


class RoomreelError(Exception):
    """A fault that the user can mend. The message names the file, the cause and the way out."""


class Cancelled(Exception):
    """The job stopped on request. Running it again resumes."""
