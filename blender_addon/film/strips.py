"""The add-on's strips: what marks them, their channels, and changing their files and frames."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Scene

from .. import compat, filepaths
from ..compat import Strip
from ..filepaths import OURS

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


def set_file(strip: Strip, file: Path) -> None:
    if strip.type == "MOVIE":
        filepaths.assign(strip, "filepath", file)
    elif strip.type == "SOUND":
        old, strip.sound = strip.sound, load_sound(file)
        if not old.users:
            bpy.data.sounds.remove(old)
    else:
        filepaths.assign(strip, "directory", file.parent)
        strip.elements[0].filename = file.name
    strip.invalidate_cache("RAW")


def load_sound(file: Path) -> Any:
    sound = bpy.data.sounds.load(str(file))
    filepaths.assign(sound, "filepath", file)
    return sound


def set_frames(strip: Strip, shown: range, origin: int | None = None) -> None:
    """`origin` is the frame at which its content starts. Without one, the content moves along with the first frame."""
    home = strip.channel
    # Blender sends a strip to another channel if, between two of these assignments, it lies over a neighbour.
    strip.channel = compat.TOP_CHANNEL
    setattr(
        strip,
        compat.ORIGIN,
        getattr(strip, compat.ORIGIN) + shown.start - frames(strip).start if origin is None else origin,
    )
    setattr(strip, compat.RIGHT, max(shown.stop, frames(strip).stop))
    setattr(strip, compat.LEFT, shown.start)
    setattr(strip, compat.RIGHT, shown.stop)
    strip.channel = home


def move_all(scene: Scene, moves: Mapping[str, tuple[range, int | None]]) -> None:
    """Give strips, by name, the arguments of `set_frames`. Their keyframes go with them."""
    by_name, parked = {strip.name: strip for strip in compat.all_strips(scene)}, _FAR_AWAY
    for name, (shown, _) in moves.items():
        strip = by_name[name]
        for curve in compat.fcurves(scene):
            for point in curve.keyframe_points if curve.data_path.startswith(strip.path_from_id()) else ():
                for vector in (point.co, point.handle_left, point.handle_right):
                    vector.x += shown.start - frames(strip).start
        set_frames(strip, range(parked, parked := parked + len(frames(strip))))
    for name, (shown, origin) in moves.items():
        set_frames(by_name[name], shown, origin)


def key_opacity(scene: Scene, strip: Strip, keys: Mapping[int, float]) -> None:
    """Replace the opacity's keyframes, which are by frame of the scene."""
    path = f"{strip.path_from_id()}.blend_alpha"
    if curve := compat.fcurve(scene, path, 0):
        compat.fcurves(scene).remove(curve)
    for frame, strip.blend_alpha in keys.items():
        strip.keyframe_insert("blend_alpha", frame=frame)
    for point in getattr(compat.fcurve(scene, path, 0), "keyframe_points", ()):
        point.interpolation = "LINEAR"
    strip.blend_alpha = 1
