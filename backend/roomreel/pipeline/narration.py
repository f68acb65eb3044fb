"""The jobs that write and speak the narration."""

from pathlib import Path

from roomreel.core.jobs import checked
from roomreel.core.limits import Location
from roomreel.core.progress import SILENT, Progress
from roomreel.narration.stage import NarrationSummary
from roomreel.splats.device import Device


@checked
def narrate(
    source: Location | None = None,
    project: Location | None = None,
    *,
    facts: Path | None = None,
    voice: str | None = None,
    device: Device = "auto",
    progress: Progress = SILENT,
) -> NarrationSummary:
    return NarrationSummary(missing=["The narration"])


@checked
def speak(project: Location, *, progress: Progress = SILENT) -> NarrationSummary:
    return NarrationSummary(missing=["The voice"])


@checked
def retime(project: Location, *, progress: Progress = SILENT) -> None:
    """Move the cues with their rooms, if `tour.json` has changed."""
