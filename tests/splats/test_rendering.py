import numpy as np
import pycolmap
import pytest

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
