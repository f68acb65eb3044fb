"""What the reconstruction tests share."""

from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.reconstruct_rooms import room, walk
from benchmarks.reconstruct_truth import Fit
from roomreel.core.progress import Progress
from roomreel.core.project import Project
from roomreel.scene.model import Scene
from roomreel.scene.space import FreeSpace
from roomreel.scene.stage import SceneSummary, reconstruct

ROOM, WALK = room(0, 6, 0), walk(0.6, 3, 14, sway=30)


@dataclass
class Result:
    project: Project
    summary: SceneSummary
    scene: Scene
    notes: list[str]

    @property
    def space(self):
        return FreeSpace.from_project(self.project)

    def fit(self, poses, part=0):
        """`poses` has one true pose for each view."""
        pairs = [(v.camera.position, p[:3, 3]) for v, p in zip(self.scene.views, poses, strict=True) if v.part == part]
        return Fit.of(*np.transpose(pairs, (1, 0, 2)))

    def tilt(self, poses):
        """The worst error of any view's up direction, in degrees. A straight walk's positions leave it open."""
        ups = [v.camera.world_from_camera[2, :3] @ p[2, :3] for v, p in zip(self.scene.views, poses, strict=True)]
        return np.degrees(np.arccos(min(*ups, 1)))


def run(source, root, *, photo_size=640, progress=None, depth_model="", **options):
    notes = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOMREEL_DEPTH_MODEL", str(depth_model))
        progress = progress or Progress(on_note=notes.append)
        summary = reconstruct(source, root, photo_size=photo_size, progress=progress, **{"masks": "off"} | options)
    project = Project.open(root)
    return Result(project, summary, Scene.from_project(project), notes)
