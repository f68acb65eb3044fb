"""Each shot as a clip of its own with handles, and the graphics and sounds as files, for another editor to play."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from pydantic import BaseModel

from roomreel.core.arrays import Size
from roomreel.core.files import atomic
from roomreel.edit.delivery.cut import Cut
from roomreel.edit.delivery.pieces import Frame, Piece, encode_missing, keep_only, piece_of
from roomreel.edit.delivery.video import FORMATS, Format, write_wav
from roomreel.edit.graphics.brand import Brand, brand_file
from roomreel.edit.graphics.lettering import DEFAULT_FONT
from roomreel.edit.graphics.schedule import GraphicKind
from roomreel.edit.material import Material
from roomreel.edit.sources.library import open_sources
from roomreel.edit.sources.source import Source
from roomreel.edit.timeline import Timeline
from roomreel.splats.device import Device


class ShotMedia(BaseModel):
    id: str
    file: str
    first: int
    """The frame of the shot's source that the file starts with."""
    frames: int
    at: int
    """The film's frame at which `start` shows."""
    start: int
    end: int
    dissolve: int
    title: str
    label: str


class GraphicMedia(BaseModel):
    id: str
    kind: GraphicKind
    file: str
    start: int
    end: int
    fade_in: int
    fade_out: int
    branded: bool
    """Whether only the branded cut has it."""


class Media(BaseModel):
    fps: float
    size: Size
    frames: int
    fade: int
    shots: list[ShotMedia]
    graphics: list[GraphicMedia]
    voice: str | None
    music: str | None
    font: str
    text_colour: str
    accent_colour: str


def shot_pieces(cut: Cut, sources: Mapping[str, Source], folder: Path, form: Format, *, labelled: bool) -> list[Piece]:
    timeline, pieces = cut.timeline, []
    for shot in timeline.shots:
        span = range(shot.start - timeline.handle, shot.end + timeline.handle)
        labels = [cut.scheduler.label(shot.id, shot.label, span.start, span.stop)] if labelled and shot.label else []
        frames = [Frame.of(number, [(shot, number, 1.0)], sources, labels) for number in span]
        pieces.append(piece_of(frames, folder, cut.size, timeline.fps, form, f"{shot.id}-"))
    return pieces


def make_media(material: Material, timeline: Timeline, size: Size, keep: Iterable[str], device: Device) -> Media:
    """Into `edit/media/WxH/`, where a file's name changes with its content."""
    project, form, cut = material.project, FORMATS["editing"], Cut(material, timeline, size, branded=True)
    folder = project.folder(project.edit / "media" / f"{size[0]}x{size[1]}")
    with open_sources(material, timeline, size, device, timeline.handle) as sources:
        pieces = shot_pieces(cut, sources, folder, form, labelled=False)
        encode_missing(pieces, size, timeline.fps, form, "Rendering shots", material.progress)
    shots = [
        ShotMedia(
            **shot.model_dump(include={"id", "start", "end", "title", "label"}),
            file=project.relative(piece.file),
            first=shot.start - timeline.handle,
            frames=len(piece.frames),
            at=at,
            dissolve=fade_in,
        )
        for (shot, fade_in, _), at, piece in zip(timeline.fades(), timeline.starts, pieces, strict=True)
    ]
    graphics = []
    for one in cut.graphics:
        if not (file := folder / f"{one.kind}-{one.version[:12]}.png").exists():
            with atomic(file) as draft:
                one.draw().save(draft, compress_level=1)
        timing = {"start": one.start, "end": one.end, "fade_in": one.fades[0], "fade_out": one.fades[1]}
        branded = cut.scheduler.branded and one.kind not in ("title", "label")
        graphics.append(GraphicMedia(id=one.id, kind=one.kind, file=project.relative(file), branded=branded, **timing))
    sounds = {}
    for name, stem in cut.soundtrack.stems(cut.seconds).items():
        if not (file := folder / f"{name}-{cut.soundtrack.version[:12]}-{cut.frames}.wav").exists():
            write_wav(file, stem)
        sounds[name] = project.relative(file)
    brand = Brand.from_project(project) or Brand()
    own = brand_file(project).parent / brand.font if brand.font else DEFAULT_FONT
    font = folder / f"font-{material.hash(own)[:12]}{own.suffix}"
    with atomic(font) as draft:
        draft.write_bytes(own.read_bytes())
    files = [*(one.file for one in shots), *(one.file for one in graphics), *sounds.values(), *keep]
    keep_only(folder, [font, *(project.root / name for name in files)])
    return Media(
        **timeline.model_dump(include={"fps", "fade"}),
        **brand.model_dump(include={"text_colour", "accent_colour"}),
        size=size,
        frames=timeline.frames,
        shots=shots,
        graphics=graphics,
        voice=sounds.get("voice"),
        music=sounds.get("music"),
        font=project.relative(font),
    )
