"""Renders a folder of numbered frames, leaving alone those whose camera and splats have not changed."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Pixels
from roomreel.core.cameras import Camera
from roomreel.core.files import content_hash, read_document, set_aside, value_hash, write_document
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.splats.cpu.threads import THREADS
from roomreel.splats.device import Device, choose_rasteriser
from roomreel.splats.formats.ply import read_ply

_SAVE_EVERY = 250


class _Index(BaseModel):
    frames: dict[int, tuple[str, str]] = {}
    """For each frame, a hash of its camera and splats, and a hash of the file as it was written."""


def frame_file(folder: Path, frame: int) -> Path:
    return folder / f"{frame:05d}.png"


def load_renderer(splats: Path, device: Device, progress: Progress) -> Callable[[Camera], Pixels]:
    rasteriser = choose_rasteriser(device, progress)
    rows = rasteriser.upload(read_ply(splats).rows)
    return lambda camera: rasteriser.picture(rows, camera)


def render_frames(
    splats: Path, cameras: Sequence[Camera], wanted: Sequence[int], folder: Path, device: Device, progress: Progress
) -> int:
    """Bring the `wanted` frames of `cameras` up to date in `folder`, and return how many had to be rendered.

    A frame that the user painted over stays while it is up to date, and is set aside when it is not.
    """
    index_file, source = folder / ".frames.json", content_hash(splats)
    index = read_document(index_file, _Index) if index_file.exists() else _Index()
    keys = {frame: _key(source, cameras[frame]) for frame in wanted}
    for frame, (key, written) in list(index.frames.items()):
        if frame >= len(cameras) or keys.get(frame, key) != key:
            del index.frames[frame]
            if (file := frame_file(folder, frame)).exists() and content_hash(file) != written:
                progress.note(f"Kept your edited frame as {set_aside(file)}")
            file.unlink(missing_ok=True)
    missing = [frame for frame in keys if frame not in index.frames or not frame_file(folder, frame).exists()]
    write_document(index_file, index)
    if not missing:
        return 0

    def save(frame: int, pixels: Pixels) -> None:
        if (file := frame_file(folder, frame)).exists() and not np.array_equal(read_image(file), pixels):
            progress.note(f"Kept your edited frame as {set_aside(file)}")  # The index did not know of it.
        write_image(file, pixels)
        index.frames[frame] = keys[frame], content_hash(file)

    draw = load_renderer(splats, device, progress)
    saving: deque[Future[None]] = deque()
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            for done, frame in enumerate(progress.track("Rendering frames", missing, len(missing)), start=1):
                saving.append(pool.submit(save, frame, draw(cameras[frame])))
                while len(saving) > (0 if done % _SAVE_EVERY == 0 or done == len(missing) else THREADS):
                    saving.popleft().result()
                if not saving:
                    write_document(index_file, index)
    finally:
        write_document(index_file, index)
    return len(missing)


def _key(source: str, camera: Camera) -> str:
    # Rounded, because the same camera comes back from Blender with other last digits. Adding zero mends -0.0.
    numbers = np.append(camera.world_from_camera.round(5), camera.lens.round(2)) + 0.0
    return value_hash([source, numbers.tolist(), list(map(int, camera.size))])
