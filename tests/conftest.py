"""A small made-up project, and settings that keep property tests seeded and quick."""

import roomreel  # isort: skip  # noqa: F401  It must load before pycolmap.

import shutil

import numpy as np
import pycolmap
import pytest
from hypothesis import settings
from scipy.spatial.transform import Rotation

from roomreel.core.cameras import Camera
from roomreel.core.images import write_image
from roomreel.core.project import Project
from roomreel.scene.model import SceneFiles
from roomreel.scene.space import FREE, SOLID, FreeSpace, Grid
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.formats.ply import write_ply
from roomreel.splats.gaussians import Gaussians

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def small_project(tmp_path_factory):
    """Twelve photos of a speckled round room, with their true scene and splats. Copy it before changing it."""
    rng = np.random.default_rng(0)
    project, rasteriser = Project.create(tmp_path_factory.mktemp("small") / "project"), CpuRasteriser()
    angles, heights = rng.uniform(0, 2 * np.pi, 6000), rng.uniform(-1.5, 4.5, 6000)
    points = np.column_stack([np.cos(angles), np.sin(angles), heights]) * [3, 3, 1] + rng.normal(0, 0.1, (6000, 3))
    colours = rng.integers(30, 226, (6000, 3), np.uint8)
    splats = Gaussians.from_points(points, colours, 0.12)
    write_ply(project.splats, splats)

    model, lens = pycolmap.Reconstruction(), np.array([110.0, 110.0, 80.0, 48.0])
    model.add_camera_with_trivial_rig(pycolmap.Camera(camera_id=1, model="PINHOLE", width=160, height=96, params=lens))
    known = [
        model.add_point3D(xyz, pycolmap.Track(), rgb) for xyz, rgb in zip(points[:600], colours[:600], strict=True)
    ]
    for number in range(12):
        pose = np.eye(4)
        pose[:3, :3] = Rotation.from_euler("xz", [-95, -8 * number], degrees=True).as_matrix()
        pose[:3, 3] = 0.15 * number - 0.8, 0.3 * np.sin(number / 3), 1.5
        camera, name = Camera(pose, lens, (160, 96)), f"{number + 1:02d}.jpg"
        write_image(project.photos / name, rasteriser.picture(splats.rows, camera))
        pixels, depths = camera.project(points[:600])
        seen = np.flatnonzero((depths > 0) & (pixels > 0).all(1) & (pixels < camera.size).all(1))
        image = pycolmap.Image(name=name, keypoints=pixels[seen], camera_id=1, image_id=number + 1)
        model.add_image_with_trivial_frame(image, pycolmap.Rigid3d(camera.camera_from_world[:3]))
        for feature, point in enumerate(seen):
            model.add_observation(known[point], pycolmap.TrackElement(number + 1, feature))
    project.sparse.mkdir(parents=True)
    model.write(project.sparse)
    x, y, _ = (np.indices((64, 64, 30)) - 31.5) / 10
    states = np.where(np.hypot(x, y) < 2.9, FREE, SOLID).astype(np.uint8)
    FreeSpace([Grid(states, np.array([-3.2, -3.2, 0]), 0.1)]).write(SceneFiles(project.scene).space)
    return project.root


@pytest.fixture
def project(small_project, tmp_path):
    """A copy of the small project, in a folder with an awkward name."""
    return shutil.copytree(small_project, tmp_path / "Séjour été (2) 家")


@pytest.fixture(scope="session")
def tiny_depth_model(tmp_path_factory):
    """A tiny Depth Anything whose last layer says that everything is 2.8 m away."""
    import transformers

    stages = {"out_indices": [1, 2, 3, 4], "reshape_hidden_states": False}
    backbone = transformers.Dinov2Config(hidden_size=8, num_hidden_layers=4, num_attention_heads=1, **stages)
    sizes = {"reassemble_hidden_size": 8, "neck_hidden_sizes": [2] * 4, "fusion_hidden_size": 2, "head_hidden_size": 2}
    config = transformers.DepthAnythingConfig(
        backbone_config=backbone, depth_estimation_type="metric", max_depth=20, **sizes
    )
    model = transformers.DepthAnythingForDepthEstimation(config).requires_grad_(False)
    model.head.conv3.weight.zero_()
    model.head.conv3.bias.fill_(np.log(2.8 / 17.2))
    model.save_pretrained(folder := tmp_path_factory.mktemp("depth"))
    return folder


@pytest.fixture(scope="session", autouse=True)
def no_room_model():
    """Rooms are told apart by their names and doorways alone. A test of the model deletes the variable."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOMREEL_ROOM_MODEL", "")
        yield
