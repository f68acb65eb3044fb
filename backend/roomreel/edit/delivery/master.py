"""Delivering a film for another editor, which finishes the picture or leaves that to the edit."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Pixels, Size
from roomreel.core.audio import RATE
from roomreel.core.files import remove
from roomreel.core.progress import Progress
from roomreel.core.project import Project, require_free
from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.export import deliver_captions
from roomreel.edit.delivery.originals import deliver_originals
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.delivery.video import FORMATS, Codec, Extras, join_video, write_video
from roomreel.edit.material import Material
from roomreel.edit.sound import read_sound
from roomreel.edit.sources.library import open_sources
from roomreel.edit.timeline import Timeline
from roomreel.splats.device import Device


def write_master(
    project: Project,
    output: Path,
    pictures: Iterable[Pixels],
    frames: int,
    size: Size,
    *,
    codec: Codec,
    sound: Path | None,
    progress: Progress,
) -> None:
    """The `frames` pictures follow `tour.json`, and have their labels already. The tags name nobody."""
    material, timeline, form = Material(project, progress), Timeline.from_project(project), FORMATS[codec]
    cut = Cut(material, timeline, size, branded=False)
    silent, shelf = project.folder(project.cache) / f"master{form.suffix}", _shelf_for(output, material)
    try:
        write_video(silent, pictures, size, timeline.fps, form)
        seconds = float(frames / timeline.rate)
        mix = read_sound(sound, seconds) if sound else None
        mix = None if mix is None else np.pad(mix, [(0, 0), (0, round(seconds * RATE) - mix.shape[1])])
        with shelf.put(output.name) as draft:
            join_video(draft, [silent], frames, timeline.fps, form, Extras(mix, cut.tags, cut.chapters))
    finally:
        remove(silent)
    _accompany(output, material, cut, shelf)


def write_own_master(
    material: Material, output: Path, size: Size, codec: Codec, device: Device, *, branded: bool
) -> int:
    """From `tour.json` alone, encoding only what has changed. Returns the number of frames."""
    timeline, shelf = Timeline.from_project(material.project), _shelf_for(output, material)
    cut = Cut(material, timeline, size, branded=branded)
    with open_sources(material, timeline, size, device) as sources:
        shelf.provide(output.name, *cut.plan(sources, codec))
    _accompany(output, material, cut, shelf)
    return cut.frames


def _shelf_for(output: Path, material: Material) -> Shelf:
    if not output.resolve().is_relative_to(material.project.root.resolve() / "delivery"):
        require_free(output)
    return Shelf(output.parent, material)


def _accompany(output: Path, material: Material, cut: Cut, shelf: Shelf) -> None:
    deliver_captions(cut, shelf, f"{output.stem}.srt")
    deliver_originals(material, cut.timeline, shelf, f"{output.stem}-originals")
