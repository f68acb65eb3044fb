"""Deciding which frames to search for people and vehicles, and which of those found to mask."""

from collections.abc import Iterable

import cv2
import numpy as np

from roomreel.capture.frames import Frame
from roomreel.capture.masks import Detector, mask_file, write_mask
from roomreel.capture.workers import wait_for
from roomreel.core.arrays import Bools, Floats, Size
from roomreel.core.images import read_image
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.scene.assemble import Pictures
from roomreel.scene.solution import Solution
from roomreel.scene.stereo import DepthMap

_TASK = "Masking people"
_SUSPECT_AREA = 0.02
_STILL_DENSITY = 0.4
"""A box is a picture on the wall, or someone who kept still, if it has this share of its frame's density of points."""


def looks_disturbed(one: DepthMap) -> bool:
    """A cheap test of whether something moved. Thin strips do not count, since every near edge hides one."""
    return bool((cv2.blur(one.restless.astype(np.float32), (13, 13)) > 0.45).mean() > _SUSPECT_AREA)


def mask_movers(
    suspects: Iterable[int], frames: list[Frame], pictures: Pictures, solution: Solution | None, progress: Progress
) -> int:
    """Write masks for the suspects and, wherever one is needed, for the frames around. Returns how many.

    With a `solution`, whatever it shows to have stood still is left unmasked.
    """
    todo, done, masked = set(suspects), set[int](), 0
    if not todo:
        return 0
    try:
        detector = wait_for(_TASK, Detector, progress)
    except ModelUnavailable as error:
        progress.note(f"People and vehicles are not masked, as {error}")
        return 0
    while todo:
        progress.update(_TASK, len(done) / (len(done) + len(todo)))
        done.add(index := min(todo))
        frame = frames[index]
        boxes = detector.boxes(read_image(pictures.photos / frame.name))
        if solution:
            boxes = boxes[~stood_still(boxes, frame.size, _steady_points(solution, index))]
        if len(boxes):
            write_mask(mask_file(pictures.masks, frame.name), frame.size, boxes)
            todo.update(range(max(index - 2, 0), min(index + 3, len(frames))))
            masked += 1
        todo -= done
    return masked


def _steady_points(solution: Solution, index: int) -> Floats:
    """Two views cannot tell a step along the camera's way from depth, so only points seen in three count."""
    tracks = solution.tracks
    return np.asarray(
        solution.xy[index][tracks.feature[(tracks.frame == index) & (tracks.lengths()[tracks.point] >= 3)]]
    )


def stood_still(boxes: Floats, size: Size, xy: Floats) -> Bools:
    """Judged on the middle of each box, since its margins show the background."""
    centre, half = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 4
    inside = (np.abs(xy[:, None] - centre) < half).all(axis=2).sum(axis=0)
    return np.asarray(inside > np.maximum(2, _STILL_DENSITY * len(xy) * 4 * half.prod(axis=1) / np.prod(size)))
