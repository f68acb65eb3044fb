"""Delivering a picture that another program has finished, as the edit's own films are delivered."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from roomreel.core.arrays import Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.files import remove
from roomreel.core.progress import SILENT, Progress
from roomreel.core.project import Project, require_free
from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.export import deliver_captions
from roomreel.edit.delivery.film import FilmSummary
from roomreel.edit.delivery.originals import deliver_originals
from roomreel.edit.delivery.pieces import with_graphics
from roomreel.edit.delivery.shelf import Shelf
from roomreel.edit.delivery.video import FORMATS, Codec, Extras, join_video, write_video
from roomreel.edit.material import Material
from roomreel.edit.sound import RATE, read_sound
from roomreel.edit.timeline import Timeline


def write_master(
    project: Project,
    output: Path,
    pictures: Iterable[Pixels],
    size: Size,
    *,
    codec: Codec = "h264",
    sound: Path | None = None,
    labelled: bool = False,
    progress: Progress = SILENT,
) -> FilmSummary:
    """The pictures follow `tour.json`, and get its labels unless they are `labelled`. The tags name nobody."""
    if not output.resolve().is_relative_to(project.root.resolve() / "delivery"):
        require_free(output)
    material, timeline, form, count = Material(project, progress), Timeline.from_project(project), FORMATS[codec], 0
    cut = Cut(material, timeline, size, branded=False)
    labels = [] if labelled else cut.scheduler.labels()

    def counted() -> Iterator[Pixels]:
        nonlocal count
        for pixels in pictures:
            yield with_graphics(pixels, [(label, own) for label in labels if (own := label.opacity(count))])
            count += 1

    silent, shelf = project.folder(project.cache) / f"master{form.suffix}", Shelf(output.parent, material)
    try:
        write_video(silent, counted(), size, timeline.fps, form)
        if not count:
            raise RoomreelError(f"There are no frames for {output}. Give the film a length.")
        seconds = float(count / timeline.rate)
        mix = read_sound(sound, seconds) if sound else None
        mix = None if mix is None else np.pad(mix, [(0, 0), (0, round(seconds * RATE) - mix.shape[1])])
        with shelf.put(output.name) as draft:
            join_video(draft, [silent], count, timeline.fps, form, Extras(mix, cut.tags, cut.chapters))
    finally:
        remove(silent)
    deliver_captions(cut, shelf, f"{output.stem}.srt")
    originals = deliver_originals(material, timeline, shelf, f"{output.stem}-originals")
    return FilmSummary(film=str(output), frames=count, seconds=seconds, rendered=count, originals=originals)
