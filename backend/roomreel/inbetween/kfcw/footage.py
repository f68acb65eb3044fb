"""Reads what a user trains on into takes: small pictures of one place, in order."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from roomreel.capture import photos, video
from roomreel.capture.listing import list_source
from roomreel.capture.masks import Detector, read_mask
from roomreel.core.arrays import Bools, Pixels, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.images import filling, read_image, resize
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST, Project
from roomreel.inbetween.gap import FRAMES_PER_GAP
from roomreel.paths.spline import interpolate
from roomreel.scene.model import Scene, View
from roomreel.splats.device import Device
from roomreel.splats.renderer import Renderer

_READ_AT = 640
_THUMBNAIL = 128, 80
_LEAST_MOVE, _MOST_MOVE = 0.015, 0.12
"""Mean optical flow between frames, in picture widths. Video is thinned to the first; past the second is a cut."""
_MOST_MISMATCH = 16
"""Mean grey levels that are left between frames once the flow is undone."""
_SPLAT_METRES, _SPLAT_TURN = 0.8, np.radians(30)
"""A move through a project's splats goes from one photo to the first that is about this far from it."""


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Pixels
    transient: Bools
    """(height, width), true on people and vehicles."""
    follows: bool
    """Whether it goes on smoothly from the picture before, as in a video."""


Take = list[Picture]
_Raw = tuple[Pixels, Bools | None]
"""A picture as read, and where its transients are if that is known."""


def read_takes(
    source: Path, size: Size, detector: Detector | None, device: Device, progress: Progress
) -> Iterator[Take]:
    """One take for each video and each folder of pictures; for a project, its photos and moves through its splats."""
    if (source / MANIFEST).is_file():
        streams = _project(Project.open(source), size, device, progress)
    else:
        streams = _files(source, progress)
    for stream in streams:
        take: Take = []
        for pixels, transient in stream:
            progress.update(f"Reading {source.name}")
            transient = _detect(pixels, detector) if transient is None else transient
            small = filling(pixels, size)
            follows = bool(take) and _is_smooth(take[-1].pixels, small)
            take.append(Picture(small, filling(transient * np.uint8(255), size) > 0, follows))
        if len(take) > 1:
            yield take


def _files(source: Path, progress: Progress) -> Iterator[Iterable[_Raw]]:
    listing = list_source(source)
    for _, files in groupby(listing.photos, lambda file: file.parent):
        yield _photos(files, progress)
    for file in listing.videos:
        yield _video(file, progress)


def _photos(files: Iterable[Path], progress: Progress) -> Iterator[_Raw]:
    for file in files:
        try:
            yield photos.read_photo(file, _READ_AT), None
        except photos.UNREADABLE as error:
            progress.note(f"Left out {file}: it {photos.unreadable(file.name, file, error).reason}")


def _video(file: Path, progress: Progress) -> Iterator[_Raw]:
    last = None
    try:
        for _, frame in video.decode(file):
            progress.update(f"Reading {file.name}")
            pixels = video.picture(frame, _READ_AT)
            if last is None or _change(last, pixels)[0] >= _LEAST_MOVE:
                last = pixels
                yield pixels, None
    except video.UNREADABLE:
        progress.note(f"Left out {'all' if last is None else 'the rest'} of {file}: it cannot be decoded")


def _project(project: Project, size: Size, device: Device, progress: Progress) -> Iterator[Iterable[_Raw]]:
    views = Scene.from_project(project).views
    if not views:
        raise RoomreelError(f"{project.root} has no placed photos. Reconstruct it again, or name its photos.")
    yield ((read_image(view.file), ~read_mask(view.mask) if view.mask else None) for view in views)
    if not project.splats.exists():
        return
    draw = Renderer(project.require_current(project.splats, "splat"), device, progress).picture
    double = 2 * size[0], 2 * size[1]  # Splats swell when drawn smaller than they were trained.
    for a, b in _legs(views):
        ends = np.stack([a.camera.world_from_camera, b.camera.world_from_camera])
        poses = interpolate(np.array([0.0, 1.0]), ends, np.linspace(0, 1, FRAMES_PER_GAP + 2))
        cameras = (replace(a.camera.reframed(double), world_from_camera=pose) for pose in poses)
        yield [(draw(camera), np.zeros(double[::-1], bool)) for camera in cameras]


def _legs(views: list[View]) -> Iterator[tuple[View, View]]:
    start = views[0]
    for view in views[1:]:
        step = start.camera.camera_from_world @ view.camera.world_from_camera
        turn = Rotation.from_matrix(step[:3, :3]).magnitude()
        if view.part != start.part:
            start = view
        elif np.hypot(np.linalg.norm(step[:3, 3]) / _SPLAT_METRES, turn / _SPLAT_TURN) >= 1:
            yield start, view
            start = view


def _detect(pixels: Pixels, detector: Detector | None) -> Bools:
    transient = np.zeros(pixels.shape[:2], bool)
    for left, top, right, bottom in np.rint(detector.boxes(pixels) if detector else []).astype(int):
        transient[top:bottom, left:right] = True
    return transient


def _is_smooth(before: Pixels, after: Pixels) -> bool:
    move, mismatch = _change(before, after)
    return move < _MOST_MOVE and mismatch < _MOST_MISMATCH


def _change(before: Pixels, after: Pixels) -> tuple[float, float]:
    """The mean flow in picture widths, and the mean difference in grey that the flow does not explain."""
    a, b = (cv2.cvtColor(resize(pixels, _THUMBNAIL), cv2.COLOR_RGB2GRAY) for pixels in (before, after))
    flow = np.asarray(cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM).calc(a, b, np.empty(0)))
    y, x = np.indices(a.shape, np.float32)
    back = cv2.remap(b, x + flow[..., 0], y + flow[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return float(np.linalg.norm(flow, axis=2).mean()) / _THUMBNAIL[0], float(np.mean(cv2.absdiff(a, back)))
