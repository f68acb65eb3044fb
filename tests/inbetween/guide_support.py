"""A ray-cast room with true frames for any camera, for the tests of the guide."""

import numpy as np
import pycolmap

from benchmarks.reconstruct_rooms import pose, render, room
from roomreel.core.images import write_image
from roomreel.inbetween.photo import Photo
from roomreel.paths.spline import interpolate

ROOM, OTHER_ROOM = room(0, 6, 0), room(0, 6, 7)
SIZE = 320, 240
START, END = pose((1.0, 0.3, 1.45), 12), pose((1.5, -0.2, 1.45), -6)


def picture(world_from_camera, focal=220, size=SIZE, boxes=ROOM):
    lens = [focal, focal, size[0] / 2, size[1] / 2]
    return render(
        boxes, world_from_camera, pycolmap.Camera(model="PINHOLE", width=size[0], height=size[1], params=lens)
    )


def photo(world_from_camera, **options):
    return Photo("photo", picture(world_from_camera, **options))


def between(start, end, share):
    return interpolate(np.arange(2.0), np.array([start, end]), np.array([share]))[0]


def saved(file, world_from_camera, **options):
    write_image(file, picture(world_from_camera, **options))
    return file
