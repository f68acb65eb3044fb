"""The ways in which a job stops without a bug."""


class RoomreelError(Exception):
    """A fault that the user can mend. The message names the file, the cause and the way out."""


class MachineFault(RoomreelError):
    """Memory or a disk gave out. The input is not to blame, so no job goes on to a lesser result."""


class NoOverlap(RoomreelError):
    """No three pictures could be placed together. They can still make a film."""


class Cancelled(Exception):
    """The job stopped on request. Running it again resumes."""
