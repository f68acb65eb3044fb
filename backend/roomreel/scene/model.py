"""A project's reconstruction, as later stages and Blender see it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pycolmap

from roomreel.capture.masks import mask_file
from roomreel.core.arrays import Floats, Ints, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.files import read_document
from roomreel.core.limits import leads_out
from roomreel.core.project import Project, Versioned
from roomreel.scene.cloud import Cloud
from roomreel.scene.sparse import open_model, world_from_camera


@dataclass(frozen=True)
class SceneFiles:
    """Where each file of a project's `scene/` lives."""

    folder: Path

    @property
    def sparse(self) -> Path:
        return self.folder / "sparse"

    @property
    def parts(self) -> Path:
        return self.folder / "parts.json"

    @property
    def origins(self) -> Path:
        return self.folder / "origins.json"

    @property
    def dense(self) -> Path:
        return self.folder / "dense.ply"

    @property
    def space(self) -> Path:
        return self.folder / "space.safetensors"

    @property
    def masks(self) -> Path:
        return self.folder / "masks"

    @property
    def plan(self) -> Path:
        return self.folder / "plan.png"

    @property
    def report(self) -> Path:
        return self.folder / "report.md"

    @property
    def every(self) -> list[Path]:
        return [self.sparse, self.parts, self.origins, self.dense, self.space, self.masks, self.plan, self.report]

    def mask(self, name: str) -> Path:
        return mask_file(self.masks, name)


class Parts(Versioned):
    part: dict[str, int]
    """By photo name."""


@dataclass(frozen=True, eq=False)
class View:
    """One placed photo."""

    name: str
    """The file's path within `photos/`."""
    file: Path
    camera: Camera
    seen: Ints
    """Indices of the scene's points that were found in this photo."""
    part: int = 0
    """Photos of different parts could not be joined, and lie far apart along X. Part 0 is the largest."""
    mask: Path | None = None
    """A PNG of the photo's size that is black on people and vehicles and white elsewhere, if any were found."""


@dataclass(frozen=True, eq=False)
class Scene:
    views: list[View]
    """In capture order, which is the order of the model's image ids."""
    points: Floats
    """(N, 3)"""
    colours: Pixels
    """(N, 3)"""
    dense_source: Cloud | Path | None = None

    @cached_property
    def dense(self) -> Cloud | None:
        """Evenly spaced points on the surfaces that the photos show, blank walls included. Read at first use."""
        return Cloud.read(self.dense_source) if isinstance(self.dense_source, Path) else self.dense_source

    @classmethod
    def from_project(cls, project: Project) -> Self:
        try:
            model = open_model(project.require(project.sparse, "reconstruct"))
        except ValueError:
            raise RoomreelError(f"{project.sparse} is not a whole COLMAP model. Delete it and reconstruct.") from None
        scene, files = cls.from_colmap(model, project.photos), SceneFiles(project.scene)
        if any(leads_out(view.name) for view in scene.views):
            raise RoomreelError(f"{project.sparse} has a photo whose name leads out of photos/. Reconstruct again.")
        parts = read_document(files.parts, Parts).part if files.parts.exists() else {}
        masks = {view.name: mask for view in scene.views if (mask := files.mask(view.name)).exists()}
        views = [replace(view, part=parts.get(view.name, 0), mask=masks.get(view.name)) for view in scene.views]
        return replace(scene, views=views, dense_source=files.dense if files.dense.exists() else None)

    @classmethod
    def from_colmap(cls, model: pycolmap.Reconstruction, photos: Path) -> Self:
        """Convert a model whose cameras are undistorted."""
        points = sorted(model.points3D.items())
        ids = np.array([point_id for point_id, _ in points], np.int64)
        views = []
        for image in map(model.image, sorted(model.reg_image_ids())):
            lens = image.camera.calibration_matrix()[[0, 1, 0, 1], [0, 1, 2, 2]]
            camera = Camera(world_from_camera(image), lens, (image.camera.width, image.camera.height))
            seen = np.searchsorted(ids, [point.point3D_id for point in image.get_observation_points2D()])
            views.append(View(image.name, photos / image.name, camera, seen))
        return cls(
            views,
            np.array([point.xyz for _, point in points]).reshape(-1, 3),
            np.array([point.color for _, point in points], np.uint8).reshape(-1, 3),
        )
