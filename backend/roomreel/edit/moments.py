"""When the film shows what a photo shows."""

from collections.abc import Iterator

from roomreel.edit.material import Material
from roomreel.edit.timeline import Timeline
from roomreel.paths.pace import calm_seconds

_NEAR = 2.0
"""Seconds that the camera would take from a path to a photo's pose, within which they see much the same."""


def moments(material: Material, timeline: Timeline, photo: str) -> Iterator[float]:
    """Seconds of the film, at most one for each shot."""
    picture, view = material.album.by_name.get(photo), material.views.get(photo)
    for shot, first in zip(timeline.shots, timeline.starts, strict=True):
        if photo in shot.photos:
            yield (first + len(shot) / 2) / timeline.fps
        elif picture and shot.clip and picture.video == shot.clip:
            if shot.start <= picture.time * timeline.fps < shot.end:
                yield picture.time + (first - shot.start) / timeline.fps
        elif view and shot.path and shot.kind == "reconstructed":
            poses = material.path(shot.path).world_from_camera[max(shot.start, 0) : shot.end]
            if len(poses) and (apart := calm_seconds(poses, view.camera.world_from_camera[None])).min() < _NEAR:
                yield (first + int(apart.argmin())) / timeline.fps
