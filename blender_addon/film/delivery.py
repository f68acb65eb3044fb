"""Rendering the sequencer in each shape and cut that the client wants."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomreel_protocol.messages import Size

from .. import compat, tasks
from ..backend import link, log
from ..errors import TourError
from ..filepaths import OURS
from ..offstage import cut as offstage_cut
from ..offstage.launch import Render
from ..tour import Tour, absolute, preferences
from . import building, layers, shots, strips, touches
from .shots import Cut

_SHAPES = {"WIDE": 16 / 9, "TALL": 9 / 16, "SQUARE": 1.0}
_SUFFIXES = {"h264": "mp4", "prores": "mov"}
_DOCUMENTS = ("tour.json", "storyboard.json", "privacy.json", "brand/brand.json", "narration/script.json")
"""What a film's tags, captions and originals come from."""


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


async def deliver(tour: Tour, made: Cut, shot_sizes: Sequence[Size]) -> list[Path]:
    """The sequencer must have just been laid from `made`, and the path shot at `shot_sizes`."""
    settings, project, target, device = tour.settings, tour.project, folder(tour), preferences().device
    codec, with_timeline, files = settings.codec, settings.timeline, []
    has_brand = any(strip.get(strips.BRANDED) for strip in compat.all_strips(tour.film))
    cuts = [cut for cut in ("branded", "unbranded") if cut in settings.cuts] if has_brand else ["unbranded"]
    for size in shot_sizes:
        plain, replaced = is_plain(tour, made), {}
        if not plain and size != (tour.film.render.resolution_x, tour.film.render.resolution_y):
            replaced = _files_by_strip(tour, made, await building.make_media(tour, size))
        for cut in cuts:
            files.append(file := target / f"film-{size[0]}x{size[1]}-{cut}.{_SUFFIXES[codec]}")
            if plain:
                # A kit with no name or logo gives only one cut, which has its font and colours.
                form = {"size": size, "branded": cut == "branded" or not has_brand, "codec": codec}
                await link.run("encode_master", project=project, output=file, device=device, **form)
            else:
                await _provide(tour, file, size, replaced, codec, branded=cut == "branded")
    if with_timeline:
        width, height = shot_sizes[0]
        shape = "1:1" if width == height else "16:9" if width > height else "9:16"
        options = {"shapes": [shape], "resolution": min(width, height), "codec": codec, "device": device}
        exported = await link.run("export", project=project, output=target, timeline=True, films=False, **options)
        files.append(target / exported["timeline"])
    return files


def is_plain(tour: Tour, made: Cut) -> bool:
    """Whether the sequencer shows only the backend's edit, which the backend encodes at half the cost or less."""
    film, animation = tour.film, tour.film.animation_data
    shown = [strip for strip in compat.all_strips(film) if not strips.is_muted(film, strip)]
    return (
        all(OURS in strip for strip in shown)
        and not (tour.settings.burn_captions and any(strip.type == "TEXT" for strip in shown))
        and (film.frame_start, film.frame_end) == (strips.FIRST_FRAME, strips.last_frame(film))
        and not (touches.is_restyled(film) or (animation and (animation.drivers or animation.nla_tracks)))
        and shots.play_only(film, made)
        and layers.are_untouched(film)
    )


def _files_by_strip(tour: Tour, made: Cut, media: Mapping[str, Any]) -> dict[str, str]:
    film, project = tour.film, tour.project
    laid = [strip for strip in strips.with_role(film, "shot") if not strips.is_muted(film, strip)]
    if list(map(strips.identifier, laid)) != [piece.id for piece in made.shown]:
        raise TourError("The shots were changed in the sequencer during the delivery. Press Deliver again.")
    files = {strip.name: str(project / shot["file"]) for strip, shot in zip(laid, media["shots"], strict=True)}
    graphics = {layer.mark: layer.file for layer in layers.wanted(project, media, ())}
    images = [strip for strip in compat.all_strips(film) if strip.type == "IMAGE"]
    return files | {strip.name: str(graphics[strip[OURS]]) for strip in images if strip.get(OURS) in graphics}


async def _provide(tour: Tour, file: Path, size: Size, files: dict[str, str], codec: str, *, branded: bool) -> None:
    """Render `file`, unless it and its captions and originals are still as the same sequencer gave them."""
    arguments = {"size": size, "files": files, "branded": branded, "captions": tour.settings.burn_captions}
    documents = [path.read_bytes() for name in _DOCUMENTS if (path := tour.project / name).exists()]
    version, receipts = touches.version(tour.film), tour.writable("cache", "sequencer")

    def receipt() -> Path:
        delivered = (file, file.with_suffix(".srt"), *sorted(file.with_name(f"{file.stem}-originals").glob("*")))
        written = [(path, path.stat().st_mtime_ns) for path in delivered if path.exists()]
        return receipts / hashlib.sha256(ascii([version, arguments, documents, written]).encode()).hexdigest()[:32]

    if receipt().exists():
        log.write(f"Up to date: {file.name}")
        return
    await _render(tour, file, arguments, codec)
    if version:
        receipts.mkdir(parents=True, exist_ok=True)
        receipt().touch()


async def _render(tour: Tour, file: Path, arguments: dict[str, Any], codec: str) -> None:
    tasks.report("Mixing the sound")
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
            size=arguments["size"], sound=sound if sound.exists() else None, codec=codec,
        )  # fmt: skip
