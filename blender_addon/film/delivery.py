"""Rendering the sequencer in each shape and cut that the client wants."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomreel_protocol.messages import Size

from .. import compat, tasks
from ..backend import link
from ..errors import TourError
from ..filepaths import OURS
from ..offstage import cut as offstage_cut
from ..offstage.launch import Render
from ..tour import Tour, absolute, preferences
from . import building, layers, strips
from .shots import Cut

_SHAPES = {"WIDE": 16 / 9, "TALL": 9 / 16, "SQUARE": 1.0}
_SUFFIXES = {"h264": "mp4", "prores": "mov"}


def folder(tour: Tour) -> Path:
    return absolute(tour.settings.output) if tour.settings.output else tour.project / "delivery"


def sizes(tour: Tour) -> list[Size]:
    settings = tour.settings
    short = min(tour.size) if settings.resolution == "SCENE" else int(settings.resolution)
    aspects = [
        aspect
        for shape, aspect in {"SCENE": tour.size[0] / tour.size[1], **_SHAPES}.items()
        if shape in settings.shapes
    ]
    return list(dict.fromkeys((round(short * max(a, 1) / 2) * 2, round(short / min(a, 1) / 2) * 2) for a in aspects))


def check(tour: Tour) -> None:
    building.require_even_size(tour)
    if not (tour.settings.shapes and tour.settings.cuts):
        raise TourError("Choose at least one shape and one cut to deliver.")


async def deliver(tour: Tour, made: Cut) -> list[Path]:
    """The sequencer must have just been laid from `made`."""
    settings, project, target, device = tour.settings, tour.project, folder(tour), preferences().device
    codec, with_timeline, files = settings.codec, settings.timeline, []
    has_brand = any(strip.get(strips.BRANDED) for strip in compat.all_strips(tour.film))
    cuts = [cut for cut in ("branded", "unbranded") if cut in settings.cuts] if has_brand else ["unbranded"]
    for size in sizes(tour):
        replaced = {}
        if size != (tour.film.render.resolution_x, tour.film.render.resolution_y):
            replaced = _files_by_strip(tour, made, await link.run("media", project=project, size=size, device=device))
        for cut in cuts:
            files.append(target / f"film-{size[0]}x{size[1]}-{cut}.{_SUFFIXES[codec]}")
            await _render(tour, files[-1], size, replaced, codec, branded=cut == "branded")
    if with_timeline:
        width, height = sizes(tour)[0]
        shape = "1:1" if width == height else "16:9" if width > height else "9:16"
        options = {"shapes": [shape], "resolution": min(width, height), "codec": codec, "device": device}
        exported = await link.run("export", project=project, output=target, timeline=True, films=False, **options)
        files.append(target / exported["timeline"])
    return files


def _files_by_strip(tour: Tour, made: Cut, media: Mapping[str, Any]) -> dict[str, str]:
    film, project = tour.film, tour.project
    laid = [strip for strip in strips.with_role(film, "shot") if not strips.is_muted(film, strip)]
    if list(map(strips.identifier, laid)) != [piece.id for piece in made.shown]:
        raise TourError("The shots were changed in the sequencer during the delivery. Press Deliver again.")
    files = {strip.name: str(project / shot["file"]) for strip, shot in zip(laid, media["shots"], strict=True)}
    graphics = {layer.mark: layer.file for layer in layers.wanted(project, media, ())}
    images = [strip for strip in compat.all_strips(film) if strip.type == "IMAGE"]
    return files | {strip.name: str(graphics[strip[OURS]]) for strip in images if strip.get(OURS) in graphics}


async def _render(tour: Tour, file: Path, size: Size, files: dict[str, str], codec: str, *, branded: bool) -> None:
    tasks.report("Mixing the sound")
    arguments = {"size": size, "files": files, "branded": branded, "captions": tour.settings.burn_captions}
    with Render(tour.film, "cut", arguments) as render:

        def watch() -> None:
            if render.done:
                render.result()

        while not (ready := render.folder / offstage_cut.READY).exists():
            watch()
            await tasks.pause()
        sound = render.folder / offstage_cut.SOUND
        await link.run(
            "master", watch, project=tour.project, spool=render.folder, output=file, frames=int(ready.read_text()),
            size=size, sound=sound if sound.exists() else None, codec=codec,
        )  # fmt: skip
