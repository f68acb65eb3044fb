"""The edit as an OpenTimelineIO timeline, with its clips and sounds beside it."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from roomreel.core.errors import RoomreelError
from roomreel.core.files import value_hash
from roomreel.core.progress import Progress
from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.media import shot_pieces
from roomreel.edit.delivery.pieces import Piece, encode_missing
from roomreel.edit.delivery.video import Format, write_wav
from roomreel.edit.sources.source import Source

TIMELINE, _PORTABLE = "tour.otio", "tour-portable.otio"


def require_otio() -> None:
    if not find_spec("opentimelineio"):
        raise RoomreelError(
            "A timeline needs OpenTimelineIO, which has no wheel for this Python. With a C++ compiler installed, set "
            "CMAKE_ARGS=-DPYBIND11_FINDPYTHON=ON and run 'pip install opentimelineio'."
        )


def plan_otio(
    cut: Cut, sources: Mapping[str, Source], home: Path, form: Format, progress: Progress
) -> tuple[str, Callable[[Path], None]]:
    """A hash of the timeline, and a function that writes it into a folder which will be moved to `home`."""
    timeline, shots = cut.timeline, shot_pieces(cut, sources, home, form, labelled=True)

    def write(folder: Path) -> None:
        # Plain names, which every editor and every file system reads alike.
        pieces = [Piece(shot.frames, folder / f"shot-{k:03d}{form.suffix}") for k, shot in enumerate(shots, 1)]
        encode_missing(pieces, cut.size, timeline.fps, form, "Rendering the timeline's clips", progress)
        _write_tracks(cut, pieces, folder, home)

    sayable = [cut.scheduler.may_say(text) for shot in timeline.shots for text in (shot.id, shot.title)]
    files = [str(shot.file) for shot in shots]
    return value_hash([files, timeline.model_dump(mode="json"), sayable, cut.soundtrack.version, cut.tags]), write


def _write_tracks(cut: Cut, pieces: list[Piece], folder: Path, home: Path) -> None:
    """A dissolve is a transition about a cut at its middle. Titles are markers, and labels are in the pictures.

    One file names the clips by their whole address in `home`, as Blender finds no others, and one by their names alone,
    for when the folder is moved again.
    """
    import opentimelineio as otio  # It takes a fifth of a second to load.

    timeline, schema = cut.timeline, otio.schema

    def time(frames: int) -> Any:
        return otio.opentime.RationalTime(frames, float(timeline.rate))

    def span(start: int, frames: int) -> Any:
        return otio.opentime.TimeRange(time(start), time(frames))

    def clip(name: str, file: str, whole: int, start: int, frames: int) -> Any:
        return schema.Clip(name, schema.ExternalReference(file, span(0, whole)), span(start, frames))

    tracks = [pictures := schema.Track("Picture", kind=schema.TrackKind.Video)]
    for (shot, first, last), (_, fade_in, _), piece in zip(timeline.cuts(), timeline.fades(), pieces, strict=True):
        if shot.gap:
            pictures.append(schema.Gap(duration=time(shot.gap)))
        if fade_in:
            kind = schema.TransitionTypes.SMPTE_Dissolve
            pictures.append(schema.Transition("Dissolve", kind, time(fade_in // 2), time(fade_in - fade_in // 2)))
        name, start = shot.id if cut.scheduler.may_say(shot.id) else piece.file.stem, timeline.handle + fade_in // 2
        pictures.append(own := clip(name, piece.file.name, len(piece.frames), start, last - first))
        own.metadata["roomreel"] = {"kind": shot.kind, "label": shot.label}
        if shot.title and cut.scheduler.may_say(shot.title):
            own.markers.append(schema.Marker(shot.title, span(start, 1)))
    for name, stem in cut.soundtrack.stems(cut.seconds).items():
        write_wav(folder / f"{name}.wav", stem)
        tracks.append(schema.Track(name.title(), kind=schema.TrackKind.Audio))
        tracks[-1].append(clip(name, f"{name}.wav", cut.frames, 0, cut.frames))
    made = schema.Timeline("Tour", tracks, global_start_time=time(0), metadata={"roomreel": cut.tags})
    (folder / _PORTABLE).write_text(otio.core.serialize_json_to_string(made), encoding="utf-8")
    for reference in (one.media_reference for one in made.find_clips()):
        reference.target_url = (home / reference.target_url).as_uri()
    (folder / TIMELINE).write_text(otio.core.serialize_json_to_string(made), encoding="utf-8")
