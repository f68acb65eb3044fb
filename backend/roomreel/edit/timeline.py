"""`tour.json`: the edit that both the encoder and the Blender add-on play."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from roomreel.core.files import atomic, read_document
from roomreel.core.limits import MOST_FRAMES, Fps, FrameSize, Name, Text
from roomreel.core.project import Project, Versioned
from roomreel.inbetween.gap import Generator

Kind = Literal["footage", "photo", "reconstructed", "generated"]
Way = Literal["push", "pull", "left", "right", "up", "down", "still", "settle", "depart"]
"""`settle` pulls back to rest on the whole photo, and `depart` starts from there: an in-between fits between them."""
Depth = Literal["scene", "pair", "model"]
FrameNumber = Annotated[int, Field(ge=-MOST_FRAMES, le=MOST_FRAMES)]
Share = Annotated[float, Field(ge=0, le=1)]
_Gain = Annotated[float, Field(ge=0.5, le=2)]
Gains = tuple[_Gain, _Gain, _Gain]
NEUTRAL: Gains = (1.0, 1.0, 1.0)
HANDLE_SECONDS = 1.0
GENERATED, STAGED = "Computer-generated view", "Virtually staged"


class Lean(BaseModel, extra="forbid", frozen=True):
    """How a photo's camera was off level, in degrees."""

    pitch: float = Field(ge=-20, le=20)
    roll: float = Field(ge=-10, le=10)
    focal: float = Field(ge=0.3, le=20)
    """As a share of the longest side."""


class Move(BaseModel, extra="forbid"):
    way: Way = "push"
    focus: tuple[Share, Share] = (0.5, 0.5)
    """What to keep in the frame where the photo is cropped."""
    lean: Lean | None = None
    """What is straightened."""
    depth: Depth | None = None
    """Where the parallax comes from."""
    pair: tuple[str, str] | None = None
    """For a pair's depth, the two photos, of which this is one."""


class Shot(BaseModel, extra="forbid"):
    id: Name
    kind: Kind
    start: FrameNumber
    end: FrameNumber
    """Frames of its source, at the film's rate, up to but not including this."""
    dissolve: int = Field(default=0, ge=0)
    """Frames by which it overlaps the shot before. 0 is a cut."""
    gap: int = Field(default=0, ge=0, le=MOST_FRAMES)
    """Frames of black before it."""
    bounds: tuple[FrameNumber, FrameNumber] | None = None
    """The source's frames that may be shown. Beyond them the picture holds. A photo's move spans them."""
    room: str = ""
    title: Text = ""
    label: Text = ""
    """The disclosure that is shown with it."""
    path: Name | None = None
    """Frames that are rendered along `paths/PATH.json`, or in-betweens that lie in `shots/PATH/`."""
    clip: str | None = None
    photos: list[str] = Field(default=[], max_length=5)
    """The photo, or those that an in-between is made from."""
    gains: list[Gains] = []
    """The white balance of each."""
    leans: list[Lean | None] = []
    """What an in-between straightens in each, to meet the photo shots on its two sides."""
    move: Move | None = None
    generator: Generator | None = None
    light: str | None = None
    """The photo that lends an in-between its light. Otherwise each keeps its own."""
    why: str = ""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        needs = {
            "footage": (self.clip, "a clip"),
            "photo": (len(self.photos) == 1, "one photo"),
            "reconstructed": (self.path, "a path"),
            "generated": (self.path or len(self.photos) > 1, "2 to 5 photos"),
        }
        if not needs[self.kind][0]:
            raise ValueError(f"shot '{self.id}' needs {needs[self.kind][1]}")
        if self.end <= self.start or self.limits[1] <= self.limits[0]:
            raise ValueError(f"shot '{self.id}' does not end after it starts")
        self.label = self.label.strip() or GENERATED * (self.kind == "generated")
        return self

    def __len__(self) -> int:
        return self.end - self.start

    @property
    def limits(self) -> tuple[int, int]:
        return self.bounds or (self.start, self.end)

    def held(self, frame: int) -> int:
        return min(max(frame, self.limits[0]), self.limits[1] - 1)

    def gains_of(self, photo: int) -> Gains:
        return self.gains[photo] if photo < len(self.gains) else NEUTRAL


Layer = tuple[Shot, int, float]
"""A shot, the frame of its source, and its weight."""


class Timeline(Versioned, extra="forbid"):
    fps: Fps
    size: FrameSize
    fade: int = Field(default=0, ge=0)
    """Frames over which the end fades to black."""
    shots: list[Shot] = Field(min_length=1)

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if len({shot.id for shot in self.shots}) < len(self.shots):
            raise ValueError("two shots have the same id")
        for shot, fade_in, fade_out in self.fades():
            if fade_in + fade_out > len(shot):
                raise ValueError(f"shot '{shot.id}' is shorter than its dissolves")
        if self.frames > MOST_FRAMES:
            raise ValueError(f"the film is over the limit of {MOST_FRAMES} frames")
        return self

    @classmethod
    def from_project(cls, project: Project) -> Self:
        return read_document(project.require(project.timeline, "edit"), cls)

    def write(self, project: Project) -> None:
        """One shot a line."""
        head = self.model_dump_json(exclude={"shots"})[:-1]
        shots = ",\n".join(shot.model_dump_json(exclude_defaults=True) for shot in self.shots)
        with atomic(project.timeline) as draft:
            draft.write_text(f'{head},"shots":[\n{shots}\n]}}\n', encoding="utf-8")

    @property
    def rate(self) -> Fraction:
        return frame_rate(self.fps)

    @property
    def handle(self) -> int:
        return max(round(HANDLE_SECONDS * self.fps), 1)

    @property
    def frames(self) -> int:
        return self.starts[-1] + len(self.shots[-1])

    @property
    def starts(self) -> list[int]:
        """The film's frame at which each shot first shows."""
        ends = accumulate(shot.gap + len(shot) - fade_in for shot, fade_in, _ in self.fades())
        return [end - len(shot) for end, shot in zip(ends, self.shots, strict=True)]

    def cuts(self) -> Iterator[tuple[Shot, int, int]]:
        """Each shot with its frames of the film, from the middle of one dissolve to the middle of the next."""
        for (shot, fade_in, fade_out), at in zip(self.fades(), self.starts, strict=True):
            yield shot, at + fade_in // 2, at + len(shot) - fade_out + fade_out // 2

    def fades(self) -> Iterator[tuple[Shot, int, int]]:
        """Each shot with the frames of its dissolves in and out. The first, or one after black, has none in."""
        overlaps = [0 if shot.gap else shot.dissolve for shot in self.shots[1:]]
        return zip(self.shots, [0, *overlaps], [*overlaps, 0], strict=True)

    def layers(self) -> Iterator[list[Layer]]:
        """For each frame of the film, the pictures in it. What their weights leave is black."""
        for left, layers in zip(range(self.frames, 0, -1), self._unfaded(), strict=True):
            light = min(left / (self.fade + 1), 1)
            yield [(shot, frame, weight * light) for shot, frame, weight in layers]

    def _unfaded(self) -> Iterator[list[Layer]]:
        before = self.shots[0]
        for shot, fade_in, fade_out in self.fades():
            yield from ([] for _ in range(shot.gap))
            for k in range(fade_in):
                share = (k + 1) / (fade_in + 1)
                yield [(before, before.end - fade_in + k, 1 - share), (shot, shot.start + k, share)]
            for frame in range(shot.start + fade_in, shot.end - fade_out):
                yield [(shot, frame, 1.0)]
            before = shot


def frame_rate(fps: float) -> Fraction:
    """29.97 and its kin stand for rates over 1001."""
    ntsc = Fraction(round(fps * 1.001) * 1000, 1001)
    return ntsc if fps != round(fps) and abs(ntsc - fps) < 0.005 else Fraction(fps).limit_denominator(1000)
