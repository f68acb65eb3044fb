"""`tour.json`: the edit that both the encoder and the Blender add-on play."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from roomreel.core.limits import MOST_FRAMES, Fps, FrameSize, Name
from roomreel.core.project import Versioned
from roomreel.inbetween.bridges import Bridge, bridge_shot
from roomreel.inbetween.gap import Generator
from roomreel.paths.camera_path import CameraPath

_DISSOLVE_SECONDS = 0.6
_HANDOVER_SECONDS = 0.25
"""Of the dissolve between splats and an in-between, while both are all but at rest on the same view."""


class Shot(BaseModel, extra="forbid"):
    id: Name
    kind: Literal["reconstructed", "inbetween"] = "reconstructed"
    """How it was made: rendered from the splats, or made up between two photos."""
    generator: Generator | None = None
    """What made an in-between."""
    path: Name
    """Its frames are `shots/PATH/00000.png` and so on. A reconstructed shot's cameras are `paths/PATH.json`."""
    start: int = Field(ge=0)
    end: int = Field(le=MOST_FRAMES)
    """The frame of the path after the shot's last."""
    dissolve: int = Field(default=0, ge=0)
    """Frames by which it overlaps the shot before. 0 is a cut."""

    def __len__(self) -> int:
        return self.end - self.start


class Timeline(Versioned, extra="forbid"):
    fps: Fps
    size: FrameSize
    shots: list[Shot] = Field(min_length=1)

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if len({shot.id for shot in self.shots}) < len(self.shots):
            raise ValueError("two shots have the same id")
        for shot in self.shots:
            if shot.end <= shot.start:
                raise ValueError(f"shot '{shot.id}' does not end after it starts")
        for shot, fade_in, fade_out in self._fades():
            if fade_in + fade_out > len(shot):
                raise ValueError(f"shot '{shot.id}' is shorter than its dissolves")
        return self

    @classmethod
    def from_path(cls, name: str, path: CameraPath, bridges: Sequence[Bridge] = ()) -> Self:
        """The path's shots in order, joined by their in-betweens or else by dissolves."""
        shots, leading_to = [], {bridge.cut: bridge for bridge in bridges}
        for number, (start, end) in enumerate(path.shots, start=1):
            if bridge := leading_to.get(start):
                made = bridge.model_dump(include={"generator", "start", "end"})
                shots.append(Shot(id=f"{name[:64]}-between-{number}", kind="inbetween", path=bridge_shot(name), **made))
            shots.append(Shot(id=f"{name[:70]}-{number}", path=name, start=start, end=end))
        for before, shot in pairwise(shots):
            seconds = _DISSOLVE_SECONDS if before.kind == shot.kind else _HANDOVER_SECONDS
            shot.dissolve = min(round(seconds * path.fps), len(before) // 3, len(shot) // 3)
        return cls(fps=path.fps, size=path.size, shots=shots)

    @property
    def frames(self) -> int:
        return sum(len(shot) - fade_in for shot, fade_in, _ in self._fades())

    def layers(self) -> Iterator[list[tuple[str, int, float]]]:
        """For each frame of the film, the path, frame and weight of the one or two pictures in it."""
        before = self.shots[0]
        for shot, fade_in, fade_out in self._fades():
            for k in range(fade_in):
                share = (k + 1) / (fade_in + 1)
                yield [(before.path, before.end - fade_in + k, 1 - share), (shot.path, shot.start + k, share)]
            for frame in range(shot.start + fade_in, shot.end - fade_out):
                yield [(shot.path, frame, 1.0)]
            before = shot

    def _fades(self) -> Iterator[tuple[Shot, int, int]]:
        """Each shot with the frames of its dissolves in and out. The first has nothing to dissolve from."""
        overlaps = [shot.dissolve for shot in self.shots[1:]]
        return zip(self.shots, [0, *overlaps], [*overlaps, 0], strict=True)
