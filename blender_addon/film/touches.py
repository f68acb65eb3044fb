"""Whether the artist has given the sequencer anything that the backend's edit lacks, or changed it at all."""

from bpy.types import Scene

from .. import compat
from ..compat import Strip
from ..filepaths import OURS
from ..offstage.fingerprint import Fingerprint
from . import strips

_LOOK = "roomreel_look"
"""A custom property of a strip or the film's scene: its fingerprint as the add-on made it."""
_UNSEEN = {
    *("select_left_handle", "select_right_handle", "lock", "color_tag", "show_retiming_keys", "show_waveform"),
    *("name", "name_full", "elements", "fps", "samplerate", "channels", "input_1", "input_2", "connections"),
    *("filepath", "directory", "blend_alpha"),
}
"""What does not reach the film, or is looked at in another way."""
_PLACE = {
    *("channel", "mute", "duration", "content_duration", "content_start", "content_end"),
    *("left_handle", "right_handle", "left_handle_offset", "right_handle_offset"),
    *("frame_duration", "frame_start", "frame_offset_start", "frame_offset_end"),
    *("frame_final_duration", "frame_final_start", "frame_final_end"),
}


def stamp(made: Strip | Scene) -> None:
    """Call it before the artist has had a turn."""
    made[_LOOK] = _look(made)


def is_restyled(made: Strip | Scene) -> bool:
    """Whether it has changed since its stamp, but for a strip's place, file and opacity. With no stamp, it has."""
    return bool(made.get(_LOOK) != _look(made))


def version(film: Scene) -> str | None:
    """A hash of all that decides the sequencer's picture and sound, or None if that reaches beyond its scene."""
    every, animation = compat.all_strips(film), film.animation_data
    if any(strip.type in ("SCENE", "MOVIECLIP", "MASK") for strip in every) or (animation and animation.drivers):
        return None
    fingerprint = Fingerprint(_UNSEEN - {"name"})
    fingerprint.note([_look(film), film.frame_start, film.frame_end])
    fingerprint.add(film.render)
    for track in animation.nla_tracks if animation else ():
        fingerprint.add(track)
    # A build makes the labels anew, which changes the order of the strips and curves.
    for strip in sorted(every, key=lambda one: (one.channel, strips.frames(one).start)):
        fingerprint.add(strip)
        curves = strips.curves_of(film, strip)
        keyed = any(curve.data_path.endswith("blend_alpha") and not curve.mute for curve in curves)
        inputs = [getattr(getattr(strip, f"input_{number}", None), "name", "") for number in (1, 2)]
        files = [[str(file), file.exists() and file.stat().st_mtime_ns] for file in strips.files_of(strip)]
        fingerprint.note(ascii([strip.get(OURS), strip.get(strips.BRANDED), strips.is_muted(film, strip), inputs]))
        fingerprint.note(ascii([keyed or strip.blend_alpha, files]))
    for curve in sorted(compat.fcurves(film), key=lambda one: (one.data_path, one.array_index)):
        fingerprint.add(curve)
    return str(fingerprint)


def _look(made: Strip | Scene) -> str:
    fingerprint = Fingerprint(_UNSEEN | _PLACE)
    if isinstance(made, Scene):
        for settings in (made.view_settings, made.display_settings, made.sequencer_colorspace_settings):
            fingerprint.add(settings)
        fingerprint.note([made.audio_volume, made.use_audio, made.render.use_stamp, made.render.use_border])
    else:
        fingerprint.add(made)
        fingerprint.note(bool(made.get(strips.BRANDED)))
    return str(fingerprint)
