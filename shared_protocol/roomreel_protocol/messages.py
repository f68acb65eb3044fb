"""Every message of the protocol. A request gets any number of `Progress` and `Note`, then its reply or an `Error`."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, Literal, NamedTuple, TypeVar

import numpy as np

VERSION = 1
"""Raised by any change that an older peer would misread. Peers of different versions refuse each other."""


class Layout(NamedTuple):
    """What an array field must hold."""

    kind: type[np.generic]
    shape: tuple[int | None, ...]
    """None stands for any length."""


Array = np.ndarray[Any, Any]
Size = tuple[int, int]
"""Width and height in pixels."""
JobState = Literal["queued", "running", "done", "failed", "cancelled"]


@dataclass(frozen=True, eq=False)
class Camera:
    """The world is in metres with Z up. The camera's x points right, y down and z forward."""

    world_from_camera: Annotated[Array, Layout(np.floating, (4, 4))]
    lens: Annotated[Array, Layout(np.floating, (4,))]
    """fx, fy, cx, cy in pixels. The centre of the top left pixel is at (0.5, 0.5)."""
    size: Size


@dataclass(frozen=True, eq=False)
class View:
    """One placed photo."""

    name: str
    file: str
    """Relative to the project."""
    camera: Camera


@dataclass(frozen=True)
class Job:
    """A submitted job, as the server last saw it."""

    id: str
    name: str
    arguments: dict[str, Any]
    state: JobState
    worker_pid: int | None
    """Set while the job runs."""


class Reply:
    """The last message that a request receives."""


@dataclass(frozen=True)
class Welcome(Reply):
    version: str
    """Roomreel's version, not the protocol's."""
    pid: int


@dataclass(frozen=True)
class Result(Reply):
    value: dict[str, Any] = field(default_factory=dict)
    """A job's summary. Empty for a request that has nothing to report."""


@dataclass(frozen=True)
class Jobs(Reply):
    jobs: list[Job]
    """Oldest first."""


@dataclass(frozen=True, eq=False)
class Frame(Reply):
    pixels: Annotated[Array, Layout(np.uint8, (None, None, 3))]
    """sRGB, top row first."""
    depth: Annotated[Array, Layout(np.floating, (None, None))] | None = None
    """If asked for: metres along the optical axis, or 0 where the splats are mostly clear."""


@dataclass(frozen=True, eq=False)
class Scene(Reply):
    points: Annotated[Array, Layout(np.floating, (None, 3))]
    colours: Annotated[Array, Layout(np.uint8, (None, 3))]
    views: list[View]
    normals: Annotated[Array, Layout(np.floating, (None, 3))] | None = None
    """Towards the side that the photos saw. Only a dense cloud has them."""


@dataclass(frozen=True, eq=False)
class CameraPath(Reply):
    """One camera per frame, in the conventions of `Camera`."""

    fps: float
    size: Size
    world_from_camera: Annotated[Array, Layout(np.floating, (None, 4, 4))]
    lens: Annotated[Array, Layout(np.floating, (None, 4))]
    cuts: list[int]
    """The frames at which a new shot starts."""


@dataclass(frozen=True)
class Error(Reply):
    kind: Literal["input", "apart", "cancelled", "stale", "busy", "crashed", "protocol", "bug"]
    message: str
    """For the user."""
    details: str = ""
    """The traceback of a bug."""


@dataclass(frozen=True)
class Progress:
    task: str
    fraction: float | None
    """From 0 to 1, or None where the length of the task is unknown."""


@dataclass(frozen=True)
class Note:
    """A line that the user should read."""

    text: str
    routine: bool = False
    """Whether only a log needs it, as when a stage is skipped."""


Answer = TypeVar("Answer", bound=Reply, covariant=True)


class Request(Generic[Answer]):
    """A message from a client, typed by the reply that it gets."""


@dataclass(frozen=True)
class Hello(Request[Welcome]):
    """Ask whether the server is there."""


@dataclass(frozen=True)
class Submit(Request[Result]):
    """Run a function of `roomreel.pipeline.JOBS`. The request's id becomes the job's id."""

    job: str
    arguments: dict[str, Any]


@dataclass(frozen=True)
class Watch(Request[Result]):
    """Follow a job that any client submitted. A job that has ended answers at once."""

    job_id: str


@dataclass(frozen=True)
class Cancel(Request[Result]):
    """Ask a job to stop. Those who follow the job get an `Error` once it has."""

    job_id: str


@dataclass(frozen=True)
class ListJobs(Request[Jobs]):
    """Ask for the jobs that are queued, running or recently ended."""


@dataclass(frozen=True, eq=False)
class Preview(Request[Frame]):
    """Render one frame. A newer preview from the same client replaces one that has not started."""

    project: str
    camera: Camera
    device: Literal["auto", "cpu", "cuda"] = "auto"
    depth: bool = False


@dataclass(frozen=True)
class ReadScene(Request[Scene]):
    """Ask for the photos' cameras, and the dense cloud or else the sparse one."""

    project: str


@dataclass(frozen=True)
class ReadPath(Request[CameraPath]):
    project: str
    name: str
    size: Size | None = None
    """Ask for the cameras that a film of this size is rendered through."""


@dataclass(frozen=True, eq=False)
class WritePath(Request[Result]):
    project: str
    name: str
    path: CameraPath


@dataclass(frozen=True)
class FreeMemory(Request[Result]):
    """End the workers that have nothing to do. The next request starts a new one."""


@dataclass(frozen=True)
class Shutdown(Request[Result]):
    """Stop the server and its jobs."""


Message = Request[Reply] | Reply | Progress | Note

TYPES: dict[str, type[Message]] = {
    kind.__name__: kind for kind in (*Request.__subclasses__(), *Reply.__subclasses__(), Progress, Note)
}
"""Each message class by its name on the wire."""
