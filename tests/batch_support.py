"""What the tests of batches and faults share."""

import time

import av
import pytest

from roomreel import pipeline
from roomreel.core.images import read_image, write_image

QUICK = {"size": (160, 90), "narrate": False}


@pytest.fixture(scope="module")
def no_models():
    """So that no tour asks the hub for one."""
    with pytest.MonkeyPatch.context() as patch:
        for model in ("DEPTH_MODEL", "DETECTOR", "VISION_MODEL", "WRITER_MODEL", "VOICE"):
            patch.setenv(f"ROOMREEL_{model}", "")
        yield


def make_homes(folder, *names):
    photos = sorted(pipeline.SAMPLE_PHOTOS.glob("*.jpg"))
    for number, name in enumerate(names):
        for photo in photos[10 * number :: 45][:2]:
            write_image(folder / name / photo.name, read_image(photo, (320, 180)))
    return folder


def pictures(film):
    with av.open(film) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value
