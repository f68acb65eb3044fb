"""The job that looks at the machine and at no project."""

from roomreel.core.jobs import checked
from roomreel.core.progress import SILENT, Progress
from roomreel.doctor import Checkup, check_machine


@checked
def doctor(*, progress: Progress = SILENT) -> Checkup:
    """Say what this machine can do, and the next step towards using its GPU."""
    return check_machine(progress)
