"""Renders the frames that a path lacks, while other threads compress and write the ones before."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.exr import encode_exr
from roomreel.core.files import content_hash, value_hash
from roomreel.core.images import read_image
from roomreel.core.png import encode_png
from roomreel.core.progress import Progress
from roomreel.splats.cpu.threads import THREADS
from roomreel.splats.device import Device
from roomreel.splats.exposure import exposure_file
from roomreel.splats.frame_folder import FrameFolder
from roomreel.splats.renderer import Planes, Renderer

Pass = Literal["alpha", "depth"]

IN_FLIGHT = min(THREADS, 8)
"""Frames that may wait to be written, or be read ahead. Memory grows with this, and not with the film's length."""
_PASSES: dict[Pass, tuple[str, Callable[[Planes], bytes]]] = {
    "alpha": (".png", lambda planes: encode_png(np.rint(planes.alpha * 65535).astype(np.uint16))),
    "depth": (".exr", lambda planes: encode_exr(planes.depth)),
}


class Studio:
    """What the paths of one job share: the splats, which load only if a frame needs them, and the file threads."""

    def __init__(self, splats: Path, device: Device, pool: ThreadPoolExecutor, progress: Progress) -> None:
        self._splats, self._device, self._pool, self._progress = splats, device, pool, progress
        self._source = value_hash([content_hash(file) for file in (splats, exposure_file(splats)) if file.exists()])
        self._renderer: Renderer | None = None
        self._writing: deque[Future[None]] = deque()
        self._folders: list[FrameFolder] = []

    def renderer(self) -> Renderer:
        self._renderer = self._renderer or Renderer(self._splats, self._device, self._progress)
        return self._renderer

    def reel(
        self, folder: Path, cameras: Sequence[Camera], wanted: Iterable[int], passes: Collection[Pass] = ()
    ) -> "Reel":
        colour, others = self.folders(folder, cameras, wanted)
        return Reel(self, cameras, colour, {name: others[name] for name in passes})

    def folders(
        self, folder: Path, cameras: Sequence[Camera], wanted: Iterable[int]
    ) -> tuple[FrameFolder, dict[Pass, FrameFolder]]:
        """The colour's, and each pass's."""
        keys = {frame: _key(self._source, cameras[frame]) for frame in wanted}
        colour = FrameFolder(folder, ".png", keys, len(cameras), self._progress)
        # Those not asked for are opened too, which removes their frames that no longer match the colour's.
        others = {
            name: FrameFolder(folder / name, suffix, keys, len(cameras), self._progress)
            for name, (suffix, _) in _PASSES.items()
        }
        self._folders += [colour, *others.values()]
        return colour, others

    def write(self, folder: FrameFolder, frame: int, encode: Callable[[], bytes]) -> None:
        self._writing.append(self._pool.submit(lambda: folder.write(frame, encode())))
        while len(self._writing) > IN_FLIGHT:
            self._writing.popleft().result()
        folder.save_index(only_if_due=True)

    def read(self, file: Path, camera: Camera) -> Future[Pixels]:
        self.wait()  # The file may still be being written.
        return self._pool.submit(read_image, file, camera.size)

    def wait(self) -> None:
        while self._writing:
            self._writing.popleft().result()

    def save_indexes(self) -> None:
        for folder in self._folders:
            folder.save_index()


@contextmanager
def open_studio(splats: Path, device: Device, progress: Progress) -> Iterator[Studio]:
    """However the block ends, the frames that it rendered are on disk and on record."""
    pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="frames")
    studio = Studio(splats, device, pool, progress)
    try:
        yield studio
        studio.wait()
    finally:
        pool.shutdown()
        studio.save_indexes()


class Reel:
    """The wanted frames of one path."""

    def __init__(
        self, studio: Studio, cameras: Sequence[Camera], colour: FrameFolder, passes: dict[Pass, FrameFolder]
    ) -> None:
        self._studio, self._cameras, self.colour, self._passes = studio, cameras, colour, passes
        self.missing = colour.missing.union(*(folder.missing for folder in passes.values()))
        """The frames that have yet to be rendered."""
        if self.missing:
            studio.renderer()  # Now, so that loading is not reported in the middle of the frames.

    def picture(self, frame: int) -> Callable[[], Pixels]:
        """Start on a frame, and return a function that gives it. A new one is not read back from its file."""
        if frame in self.missing and (pixels := self._render(frame)) is not None:
            return lambda: pixels
        return self._studio.read(self.colour.file(frame), self._cameras[frame]).result

    def complete(self, progress: Progress) -> int:
        """Render the missing frames, and return how many there were."""
        if missing := sorted(self.missing):
            for frame in progress.track("Rendering frames", missing, len(missing)):
                self._render(frame)
        return len(missing)

    def _render(self, frame: int) -> Pixels | None:
        """Make whichever of the frame's files are missing, and return its colour if that was one."""
        studio, camera = self._studio, self._cameras[frame]
        self.missing.remove(frame)
        if lacking := [name for name, folder in self._passes.items() if frame in folder.missing]:
            planes = studio.renderer().planes(camera)
            for name in lacking:
                studio.write(self._passes[name], frame, partial(_PASSES[name][1], planes))
        if frame not in self.colour.missing:
            return None
        pixels = studio.renderer().picture(camera)
        studio.write(self.colour, frame, partial(encode_png, pixels))
        return pixels


def _key(source: str, camera: Camera) -> str:
    # Rounded, because the same camera comes back from Blender with other last digits. Adding zero mends -0.0.
    numbers = np.append(camera.world_from_camera.round(5), camera.lens.round(2)) + 0.0
    return value_hash([source, numbers.tolist(), list(map(int, camera.size))])
