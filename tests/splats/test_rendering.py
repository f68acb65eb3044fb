import av
import numpy as np
import pycolmap
import pytest
import torch
from PIL import Image

import oracle
from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.images import read_image, write_image
from roomreel.core.progress import Progress
from roomreel.paths.camera_path import CameraPath
from roomreel.splats.formats.ply import write_ply
from roomreel.splats.gaussians import Gaussians


@pytest.fixture
def planned(project):
    pipeline.path(project, seconds=1, fps=12, size=(96, 64))
    return project


def test_a_frame_is_what_its_camera_sees(planned):
    result = pipeline.render(planned, frames=(3, 5), size=(48, 48))
    assert result.files == ["00003.png", "00004.png"]
    expected = pipeline.preview(planned, pipeline.read_path(planned).cameras((48, 48))[4])
    np.testing.assert_array_equal(read_image(planned / result.folder / "00004.png"), expected)


def test_only_changed_frames_render_again(planned):
    assert pipeline.render(planned).rendered == 12
    assert pipeline.render(planned).rendered == 0
    path = pipeline.read_path(planned)
    path.lens[2, :2] *= 1.5
    pipeline.write_path(planned, "tour", CameraPath(path.fps, path.size, path.world_from_camera[:8], path.lens[:8]))
    (planned / "shots/tour/00005.png").unlink()
    assert pipeline.render(planned).rendered == 2
    assert len(list((planned / "shots/tour").glob("*.png"))) == 8
    write_ply(planned / "splats/scene.ply", Gaussians.from_points(np.zeros((1, 3)), np.zeros((1, 3), np.uint8), 1))
    assert pipeline.render(planned).rendered == 8


def test_a_painted_frame_is_never_lost(planned):
    pipeline.render(planned)
    painted = np.full((64, 96, 3), 7, np.uint8)
    write_image(planned / "shots/tour/00001.png", painted)
    assert pipeline.render(planned).rendered == 0
    pipeline.render(planned, size=(32, 32))
    np.testing.assert_array_equal(read_image(planned / "shots/tour/00001.edited-1.png"), painted)


def test_a_cancelled_render_keeps_its_frames(planned):
    updates = []
    with pytest.raises(Cancelled):
        pipeline.render(planned, progress=Progress(updates.append, is_cancelled=lambda: len(updates) == 5))
    assert pipeline.render(planned).reused == 5


def test_a_range_with_no_frames_is_refused(planned):
    with pytest.raises(RoomreelError, match="within 0:12"):
        pipeline.render(planned, frames=(12, 20))


def test_a_point_lands_where_pycolmap_projects_it(project):
    pose = pipeline.read_scene(project).views[3].camera.world_from_camera
    camera = Camera(pose, np.array([500.0, 520.0, 301.3, 259.1]), (640, 480))
    colmap = pycolmap.Camera(model="PINHOLE", width=640, height=480, params=camera.lens)
    for local in ([0.3, -0.2, 1.0], [-1.1, 0.7, 2.5]):
        point = pose[:3, :3] @ local + pose[:3, 3]
        write_ply(project / "splats/scene.ply", Gaussians.from_points(point[None], np.full((1, 3), 255), 0.006))
        weights = pipeline.preview(project, camera)[..., 0].astype(float)
        centre = (np.indices(weights.shape) + 0.5).reshape(2, -1)[::-1] @ weights.ravel() / weights.sum()
        np.testing.assert_allclose(centre, colmap.img_from_cam(np.array([local]))[0], atol=0.05)


def test_a_painted_frame_is_kept_when_the_index_is_lost(planned):
    pipeline.render(planned)
    write_image(planned / "shots/tour/00001.png", np.zeros((64, 96, 3), np.uint8))
    (planned / "shots/tour/.frames.json").unlink()
    pipeline.render(planned)
    assert [file.name for file in (planned / "shots/tour").glob("*edited*")] == ["00001.edited-1.png"]


def test_splats_and_paths_of_an_earlier_scene_are_refused(planned):
    pipeline.splat(planned, preset="draft", seconds=0.01)
    model = pycolmap.Reconstruction(planned / "scene/sparse")
    model.transform(pycolmap.Sim3d(1.1, pycolmap.Rotation3d(), np.zeros(3)))
    model.write(planned / "scene/sparse")
    with pytest.raises(RoomreelError, match=r"earlier reconstruction\. Run 'roomreel path"):
        pipeline.render(planned)
    pipeline.path(planned, seconds=1)
    with pytest.raises(RoomreelError, match=r"earlier reconstruction\. Run 'roomreel splat"):
        pipeline.render(planned)


@pytest.mark.parametrize("size", [(211, 17), (33, 101)])
def test_colour_alpha_and_depth_follow_a_lens_that_changes_every_frame(project, size):
    rows, camera = oracle.random_scene(1, 60, 2, size)
    write_ply(project / "splats/scene.ply", Gaussians(rows))
    lenses = camera.lens * [[1, 1, 1, 1], [1.7, 1.5, 0.8, 1.1], [0.6, 0.7, 1.2, 0.9]]
    pipeline.write_path(project, "zoom", CameraPath(30, size, np.tile(camera.world_from_camera, (3, 1, 1)), lenses))
    assert pipeline.render(project, name="zoom", passes=["alpha", "depth"]).rendered == 3
    for frame, lens in enumerate(lenses):
        zoomed = Camera(camera.world_from_camera, lens, size)
        true = oracle.render(torch.tensor(rows).double(), zoomed).numpy()
        planes = pipeline.preview_planes(project, zoomed)
        with av.open(project / f"shots/zoom/depth/{frame:05d}.exr") as file:
            depth = next(file.decode(video=0)).to_ndarray()
        alpha = np.asarray(Image.open(project / f"shots/zoom/alpha/{frame:05d}.png")) / 65535
        colour = read_image(project / f"shots/zoom/{frame:05d}.png") / 255
        for rgb, opacity, metres in ((colour, alpha, depth), (planes.colour.clip(0, 1), planes.alpha, planes.depth)):
            found = np.stack([*rgb.transpose(2, 0, 1), opacity, metres * opacity / 5])
            assert np.abs(found - [*true[:3].clip(0, 1), true[3], true[4] / 5]).max() < 0.01


def test_passes_are_added_alone_and_never_outlive_their_camera(planned):
    pipeline.render(planned)
    before = (planned / "shots/tour/00002.png").stat().st_mtime_ns
    assert pipeline.render(planned, passes=["depth"]).rendered == 12
    assert pipeline.render(planned, passes=["depth"]).rendered == 0
    assert (planned / "shots/tour/00002.png").stat().st_mtime_ns == before
    assert not (planned / "shots/tour/alpha").exists()
    pipeline.render(planned, size=(32, 32))
    assert not list(planned.glob("shots/tour/depth/*.exr"))
