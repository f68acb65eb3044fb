"""The add-on's strips: what marks them, their channels, and changing their files and frames."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.types import FCurve, Scene

from .. import compat, filepaths
from ..compat import Strip
from ..filepaths import OURS
from ..scene import curves
from ..tour import absolute

CHANNEL_NAMES = (
    *("Music", "Voice", "Shots A", "Shots B", "Transitions"),
    *("Titles", "Logo", "Fade", "Cards", "Captions", "Labels", "Yours"),
)
"""From channel 1 up. Shots take turns on two, so that they can overlap."""
BRANDED = "roomreel_branded"
"""A custom property. A strip that has it is left out of the unbranded cut."""
FIRST_FRAME = 1
"""The scene's frame for the film's frame 0."""

_CHANNELS = {
    **{"music": "Music", "voice": "Voice", "shot": "Shots A", "dissolve": "Transitions", "title": "Titles"},
    **{"logo": "Logo", "caption": "Captions", "label": "Labels", "fade": "Fade"},
    **{"opening": "Cards", "contact": "Cards"},
}
_FAR_AWAY = 500_000


def channel(role: str) -> int:
    return CHANNEL_NAMES.index(_CHANNELS[role]) + 1


def role(strip: Strip) -> str:
    """A strip's mark is its role, a colon and its id. Splitting or copying a strip copies the mark."""
    return str(strip.get(OURS, "")).partition(":")[0]


def identifier(strip: Strip) -> str:
    return str(strip.get(OURS, "")).partition(":")[2]


def frames(strip: Strip) -> range:
    return range(getattr(strip, compat.LEFT), getattr(strip, compat.RIGHT))


def with_role(scene: Scene, wanted: str) -> list[Strip]:
    """In the order of time."""
    found = [strip for strip in compat.all_strips(scene) if role(strip) == wanted]
    return sorted(found, key=lambda strip: (frames(strip).start, frames(strip).stop))


def named(scene: Scene, name: str) -> Strip:
    """None if there is none."""
    return next((strip for strip in compat.all_strips(scene) if strip.name == name), None)


def is_muted(scene: Scene, strip: Strip) -> bool:
    meta = strip.parent_meta()
    return bool(strip.mute or (meta or scene.sequence_editor).channels[strip.channel].mute) or (
        meta is not None and is_muted(scene, meta)
    )


def last_frame(scene: Scene) -> int:
    shown = [one for one in compat.strips(scene.sequence_editor) if one.type != "SOUND" and not is_muted(scene, one)]
    return max([scene.frame_start, *(frames(strip).stop - 1 for strip in shown)])


def remove(scene: Scene, strip: Strip) -> None:
    """Blender removes a transition along with either of its inputs."""
    compat.strips(strip.parent_meta() or scene.sequence_editor).remove(strip)


def memory(scene: Scene) -> dict[str, Any]:
    """What the add-on last laid in the scene. Where the strips differ from that, the artist has changed them."""
    return dict(json.loads(scene[OURS]))


def remember(scene: Scene, **entries: Any) -> None:
    scene[OURS] = json.dumps(memory(scene) | entries)


def files(scene: Scene) -> set[Path]:
    """Those that the add-on's strips play."""
    return {file for strip in compat.all_strips(scene) if OURS in strip for file in files_of(strip)}


def files_of(strip: Strip) -> list[Path]:
    if strip.type == "IMAGE":
        return [absolute(strip.directory) / element.filename for element in strip.elements]
    owner = getattr(strip, "sound", strip)
    return [absolute(path)] if (path := getattr(owner, "filepath", None)) is not None else []


def set_file(strip: Strip, file: Path) -> None:
    if strip.type == "MOVIE":
        filepaths.assign(strip, "filepath", file)
    elif strip.type == "SOUND":
        old, strip.sound = strip.sound, bpy.data.sounds.load(str(file))
        filepaths.assign(strip.sound, "filepath", file)
        if not old.users:
            bpy.data.sounds.remove(old)
    else:
        filepaths.assign(strip, "directory", file.parent)
        strip.elements[0].filename = file.name
    strip.invalidate_cache("RAW")


def set_frames(strip: Strip, shown: range, origin: int | None = None) -> None:
    """`origin` is the frame at which its content starts. Without one, the content moves along with the first frame."""
    home = strip.channel
    # Blender sends a strip to another channel if, between two of these assignments, it lies over a neighbour.
    strip.channel = compat.TOP_CHANNEL
    carried = getattr(strip, compat.ORIGIN) + shown.start - frames(strip).start
    origin = carried if origin is None else origin
    # Keyframes keep their distance from the first frame, but Blender is about to move them along with the origin.
    for curve in curves_of(strip.id_data, strip):
        curves.shift(curve, (carried - origin, 0))
    setattr(strip, compat.ORIGIN, origin)
    setattr(strip, compat.RIGHT, max(shown.stop, frames(strip).stop))
    setattr(strip, compat.LEFT, shown.start)
    setattr(strip, compat.RIGHT, shown.stop)
    strip.channel = home


def move_all(scene: Scene, moves: Mapping[str, tuple[range, int | None]]) -> None:
    """Give strips, by name, the arguments of `set_frames`. Their keyframes go with them."""
    by_name, parked = {strip.name: strip for strip in compat.all_strips(scene)}, _FAR_AWAY
    for strip in (by_name[name] for name in moves):
        set_frames(strip, range(parked, parked := parked + len(frames(strip))))
    for name, (shown, origin) in moves.items():
        set_frames(by_name[name], shown, origin)


def curves_of(scene: Scene, strip: Strip, name: str = "") -> list[FCurve]:
    """Of the property `name`, or of all."""
    return [curve for curve in compat.fcurves(scene) if curve.data_path.startswith(f"{strip.path_from_id()}.{name}")]


def opacity_keys(scene: Scene, strip: Strip) -> dict[float, float]:
    return dict(point.co[:] for curve in curves_of(scene, strip, "blend_alpha") for point in curve.keyframe_points)


def key_opacity(scene: Scene, strip: Strip, keys: Mapping[int, float]) -> None:
    """Replace the opacity's keyframes, which are by frame of the scene."""
    for curve in curves_of(scene, strip, "blend_alpha"):
        compat.fcurves(scene).remove(curve)
        strip.blend_alpha = 1
    for frame, strip.blend_alpha in keys.items():
        strip.keyframe_insert("blend_alpha", frame=frame)
    for curve in curves_of(scene, strip, "blend_alpha"):
        strip.blend_alpha = 1
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
