"""A project's reconstruction, as later stages and Blender see it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pycolmap

from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.project import Project


@dataclass(frozen=True, eq=False)
class View:
    """One placed photo."""

    name: str
    """The file's path within `photos/`."""
    file: Path
    camera: Camera
    seen: Ints
    """Indices of the scene's points that were found in this photo."""


@dataclass(frozen=True, eq=False)
class Scene:
    views: list[View]
    """In capture order, which is the order of the model's image ids."""
    points: Floats
    """(N, 3)"""
    colours: Pixels
    """(N, 3)"""

    @classmethod
    def from_project(cls, project: Project) -> Self:
        try:
            model = pycolmap.Reconstruction(project.require(project.sparse, "reconstruct"))
        except (ValueError, RuntimeError):
            raise RoomreelError(f"{project.sparse} is not a whole COLMAP model. Delete it and reconstruct.") from None
        return cls.from_colmap(model, project.photos)

    @classmethod
    def from_colmap(cls, model: pycolmap.Reconstruction, photos: Path) -> Self:
        """Convert a model whose cameras are undistorted."""
        points = sorted(model.points3D.items())
        ids = np.array([point_id for point_id, _ in points], np.int64)
        views = []
        for image in map(model.image, sorted(model.reg_image_ids())):
            pose = np.vstack([image.cam_from_world().inverse().matrix(), [0, 0, 0, 1]])
            lens = image.camera.calibration_matrix()[[0, 1, 0, 1], [0, 1, 2, 2]]
            camera = Camera(pose, lens, (image.camera.width, image.camera.height))
            seen = np.searchsorted(ids, [point.point3D_id for point in image.get_observation_points2D()])
            views.append(View(image.name, photos / image.name, camera, seen))
        return cls(
            views,
            np.array([point.xyz for _, point in points]).reshape(-1, 3),
            np.array([point.color for _, point in points], np.uint8).reshape(-1, 3),
        )
