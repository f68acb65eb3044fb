"""What pretrained models add to a photo where they load: boxes around passers-by, and a guess at its depth."""

from dataclasses import replace
from functools import partial

import numpy as np

from roomreel.capture.masks import Detector
from roomreel.capture.workers import wait_for
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.inbetween.photo import Photo
from roomreel.scene.monocular import DepthModel


def with_people(photos: list[Photo], progress: Progress) -> list[Photo]:
    task = "Looking for passers-by"
    try:
        detector = wait_for(task, Detector, progress)
    except ModelUnavailable as error:
        progress.note(f"People and vehicles stay in, as {error}")
        return photos
    tracked = progress.track(task, photos, len(photos))
    return [replace(photo, people=detector.boxes(photo.pixels) / np.tile(photo.size, 2)) for photo in tracked]


def with_depth(photos: list[Photo], progress: Progress) -> list[Photo]:
    task = "Guessing depth"
    try:
        model = wait_for(task, DepthModel, progress)
    except ModelUnavailable as error:
        progress.note(f"Depth comes from matching alone, as {error}")
        return photos
    return [replace(photo, depth=wait_for(task, partial(model.predict, photo.pixels), progress)) for photo in photos]
