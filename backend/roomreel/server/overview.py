"""A project's points and cameras, for a client to show. This runs in a worker."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured
from plyfile import PlyData

from roomreel.core.errors import RoomreelError
from roomreel.core.project import Project
from roomreel.scene.cloud import Cloud
from roomreel.scene.model import Scene, SceneFiles
from roomreel.scene.sparse import open_model
from roomreel_protocol import messages as m

# isort: split
import pycolmap


def read_overview(root: Path) -> m.Scene:
    """Without which photo saw which point, since working that out takes seconds for a million."""
    project = Project.open(root)
    try:
        model = open_model(project.require(project.sparse, "reconstruct"))
    except ValueError:
        raise RoomreelError(f"{project.sparse} cannot be read. Delete it and reconstruct.") from None
    cloud = _dense(project, model.num_points3D()) or _sparse(model)
    model.delete_all_points2D_and_points3D()
    views = [
        m.View(view.name, project.relative(view.file), m.Camera(**vars(view.camera)))
        for view in Scene.from_colmap(model, project.photos).views
    ]
    return replace(cloud, views=views)


def _dense(project: Project, sparse_points: int) -> m.Scene | None:
    if (
        not (file := SceneFiles(project.scene).dense).exists()
        or len((dense := Cloud.read(file)).points) < sparse_points
    ):
        return None
    return m.Scene(dense.points.astype(np.float32), dense.colours, [], dense.normals.astype(np.float32))


def _sparse(model: pycolmap.Reconstruction) -> m.Scene:
    with tempfile.TemporaryDirectory() as scratch:
        model.export_PLY(file := Path(scratch, "points.ply"))
        vertices = np.array(PlyData.read(file)["vertex"].data)
    points, colours = (
        structured_to_unstructured(vertices[names]) for names in (["x", "y", "z"], ["red", "green", "blue"])
    )
    return m.Scene(points, colours, [])
