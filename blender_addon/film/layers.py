"""The strips besides the shots: graphics, captions and sound. What the artist has changed in one stays changed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from .. import compat, filepaths, tasks
from ..compat import Strip
from ..filepaths import OURS
from ..scene import curves
from ..tour import Tour
from . import strips, touches
from .strips import FIRST_FRAME

_SOUNDS = ("voice", "music")
_ROLES = (*_SOUNDS, "title", "label", "logo", "opening", "contact", "caption", "fade")


@dataclass(frozen=True)
class Layer:
    role: str
    id: str
    frames: range
    """Of the scene."""
    file: Path | None = None
    text: str = ""
    fades: tuple[int, int] = (0, 0)
    branded: bool = False

    @property
    def mark(self) -> str:
        return f"{self.role}:{self.id}"

    @property
    def record(self) -> dict[str, Any]:
        version = self.file and [self.file.name, self.file.stat().st_mtime_ns]
        return {
            "frames": [self.frames.start, self.frames.stop],
            "file": version,
            "text": self.text,
            "fades": [*self.fades],
        }


def wanted(project: Path, media: Mapping[str, Any], cues: Sequence[Mapping[str, Any]]) -> Iterator[Layer]:
    """From the result of the job `media`, and the script's cues."""
    end, fps = FIRST_FRAME + media["frames"], media["fps"]
    for role in _SOUNDS:
        if media[role]:
            yield Layer(role, "", range(FIRST_FRAME, end), project / media[role])
    for one in media["graphics"]:
        frames, fades = range(FIRST_FRAME + one["start"], FIRST_FRAME + one["end"]), (one["fade_in"], one["fade_out"])
        yield Layer(one["kind"], one["id"], frames, project / one["file"], fades=fades, branded=one["branded"])
    for cue in cues:
        start, stop = (FIRST_FRAME + round(cue[name] * fps) for name in ("start", "end"))
        yield Layer("caption", cue["id"], range(start, max(stop, start + 1)), text=cue["text"])
    if fade := media["fade"]:
        yield Layer("fade", "", range(end - fade, end), fades=(fade, 0))


async def lay(tour: Tour, layers: Sequence[Layer], font: Path | None) -> None:
    film, by_mark = tour.film, {layer.mark: layer for layer in layers}
    laid, moves = strips.memory(film).get("layers", {}), {}
    for name in [strip.name for strip in compat.all_strips(film) if strips.role(strip) in _ROLES]:
        if not (strip := strips.named(film, name)):
            continue
        layer, before = by_mark.get(strip[OURS]), laid.get(strip[OURS])
        # A label is always made anew, since it must cover its shots whatever was done to it.
        if layer is None or before is None or layer.role == "label":
            strips.remove(film, strip)
            laid.pop(layer.mark if layer else "", None)
        elif layer.role in _SOUNDS:
            continue
        elif strips.frames(strip) == range(*before["frames"]) != layer.frames:
            moves[name] = layer.frames, None
    strips.move_all(film, moves)
    for name in moves:
        _fade_again(film, strip := strips.named(film, name), by_mark[strip[OURS]], laid[strip[OURS]])
    laid = {mark: record for mark, record in laid.items() if mark in by_mark and by_mark[mark].role != "label"}
    strips.remember(film, layers=laid)

    for layer in layers:
        await tasks.breathe()
        film, before = tour.film, laid.get(layer.mark)
        if before is None:
            _add(film, layer, font)
        for strip in [one for one in compat.all_strips(film) if one.get(OURS) == layer.mark] if before else ():
            _update(film, strip, layer, before, font)
        laid[layer.mark] = layer.record
        strips.remember(film, layers=laid)


def are_untouched(film: Scene) -> bool:
    """Whether the graphics and sounds are all there and just as they were laid, and nothing else has keyframes."""
    laid = {mark: one for mark, one in strips.memory(film)["layers"].items() if not mark.startswith("caption:")}
    found = [strip for strip in compat.all_strips(film) if strips.role(strip) in _ROLES and strip.type != "TEXT"]
    fades = [curve for strip in found for curve in strips.curves_of(film, strip, "blend_alpha")]
    return (
        sorted(strip[OURS] for strip in found) == sorted(laid)
        and all(_is_untouched(film, strip, laid[strip[OURS]]) for strip in found)
        and len(fades) == len(compat.fcurves(film))
        and not any(curve.mute or curve.modifiers for curve in fades)
        and all(point.interpolation == "LINEAR" for curve in fades for point in curve.keyframe_points)
    )


def _is_untouched(film: Scene, strip: Strip, record: Any) -> bool:
    frames, files = range(*record["frames"]), [file.name for file in strips.files_of(strip)]
    if strips.is_muted(film, strip) or touches.is_restyled(strip) or files != (record["file"] or [])[:1]:
        return False
    if strip.type == "SOUND":
        return strips.frames(strip).start == frames.start and _is_whole(film, strip)
    if strips.opacity_keys(film, strip) != (keys := _fade_keys(frames, record["fades"])):
        return False
    in_place = (strips.frames(strip), strip.channel) == (frames, strips.channel(strips.role(strip)))
    return in_place and bool(keys or strip.blend_alpha == 1)


def has_text_as_laid(strip: Strip, text: str) -> bool:
    """Before 5.0, Blender cuts a strip's text at 511 bytes."""
    return bool(strip.text == text or (len(strip.text.encode()) > 500 and text.startswith(strip.text)))


def _add(film: Scene, layer: Layer, font: Path | None) -> Strip:
    new, channel = compat.strips(film.sequence_editor), strips.channel(layer.role)
    name = layer.role.title()
    if layer.file and layer.role in _SOUNDS:
        strip = new.new_sound(name, str(layer.file), channel, layer.frames.start)
        filepaths.assign(strip.sound, "filepath", layer.file)
        strip.show_waveform = True
    elif layer.file:
        strip = new.new_image(name, str(layer.file), compat.TOP_CHANNEL, layer.frames.start)
        strips.set_file(strip, layer.file)
        strips.set_frames(strip, layer.frames)
        strip.channel, strip.lock = channel, layer.role == "label"
    else:
        strip = compat.new_effect(film, name, "TEXT" if layer.role == "caption" else "COLOR", channel, layer.frames)
    if strip.type == "TEXT":
        _style_caption(film, strip, font)
        strip.text = layer.text
    elif strip.type == "COLOR":
        strip.color = (0, 0, 0)
    if strip.type != "SOUND":
        strip.blend_type = "ALPHA_OVER"
        strips.key_opacity(film, strip, _fade_keys(layer.frames, layer.fades))
    strip[OURS], strip.select = layer.mark, False
    if layer.branded:
        strip[strips.BRANDED] = True
    touches.stamp(strip)
    return strip


def _update(film: Scene, strip: Strip, layer: Layer, before: Any, font: Path | None) -> None:
    # One that the artist has added, and left as Blender makes it.
    if strip.type == "TEXT" and strip.font is None and tuple(strip.location) == (0.5, 0.5):
        _style_caption(film, strip, font)
    if strip.type == "TEXT" and has_text_as_laid(strip, before["text"]):
        strip.text = layer.text
    if layer.file is None or layer.record["file"] == before["file"]:
        return
    if strip.type == "SOUND" and _is_whole(film, strip):
        # A strip keeps its length when it is given a longer sound.
        kept = {name: getattr(strip, name) for name in ("volume", "pan", "mute", "channel")}
        sound, start = strip.sound, strips.frames(strip).start
        strips.remove(film, strip)
        if not sound.users:
            bpy.data.sounds.remove(sound)
        strip = _add(film, layer, None)
        setattr(strip, compat.ORIGIN, start)
        for name, value in kept.items():
            setattr(strip, name, value)
    else:
        strips.set_file(strip, layer.file)


def _is_whole(film: Scene, strip: Strip) -> bool:
    """Whether a sound strip has no trim, keyframe or modifier to lose."""
    return not (strips.curves_of(film, strip) or strip.modifiers or strip.parent_meta() or compat.is_trimmed(strip))


def _fade_keys(frames: range, fades: Sequence[int]) -> dict[int, float]:
    (rise, fall), first, last = fades, frames.start, frames.stop - 1
    keys = {first - 1: 0.0, first + rise: 1.0} if rise else {}
    return keys | ({last - fall: 1.0, last + 1: 0.0} if fall else {})


def _fade_again(film: Scene, strip: Strip, layer: Layer, before: Any) -> None:
    """For a strip that has just been moved, along with its keys. The artist's own keep to its nearer end."""
    old = range(layer.frames.start, layer.frames.start + len(range(*before["frames"])))
    if strips.opacity_keys(film, strip) == _fade_keys(old, before["fades"]):
        strips.key_opacity(film, strip, _fade_keys(layer.frames, layer.fades))
    else:
        for curve in strips.curves_of(film, strip, "blend_alpha"):
            curves.shift(curve, (layer.frames.stop - old.stop, 0), start=old.start + len(old) / 2)
            curve.update()


def _style_caption(film: Scene, strip: Strip, font: Path | None) -> None:
    compat.anchor_text_at_bottom(strip)
    strip.font_size = min(film.render.resolution_x, film.render.resolution_y) / 26
    strip.location, strip.wrap_width = (0.5, 0.04), 0.8
    strip.use_box, strip.box_color, strip.box_margin = True, (0, 0, 0, 0.55), 0.006
    if font:
        strip.font = bpy.data.fonts.load(str(font), check_existing=True)
        if not strip.font.packed_file:
            strip.font.pack()
