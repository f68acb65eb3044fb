"""Splats that were trained elsewhere."""

import json
import shutil

import cv2
import numpy as np
import pycolmap
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

import oracle
from roomreel import pipeline
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.core.progress import Progress
from roomreel.core.similarity import Similarity
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.nerfstudio import write_nerfstudio
from roomreel.splats import gaussians as layout
from roomreel.splats.cpu.rasteriser import CpuRasteriser
from roomreel.splats.formats.ply import read_ply, write_ply
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.moving import move

COLMAP_FROM_TRUE = Similarity(Rotation.from_rotvec([1.5, 0.3, -2]).as_matrix(), 3.7, np.array([40.0, -30, 9]))
JSON_FROM_COLMAP = Similarity(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]))
TRAINED_FROM_COLMAP = Similarity(Rotation.from_rotvec([0.2, 1, 0]).as_matrix(), 0.2, np.array([-3.0, 1, 2]))


def save_moved(file, rows, by):
    move(rows := rows.copy(), by)
    write_ply(file, Gaussians(rows))
    return file


@given(seed=st.integers(0, 10**6), degree=st.integers(0, 3), mirror=st.sampled_from([1, -1]))
def test_splats_and_a_camera_moved_together_give_the_same_picture(seed, degree, mirror):
    (rows, camera), rng = oracle.random_scene(seed, 60, degree, (48, 32)), np.random.default_rng(seed)
    rows = rows[camera.project(rows[:, layout.MEAN])[1] > 0.3]  # The near plane does not scale.
    by = Similarity(Rotation.random(rng=rng).as_matrix() * mirror, rng.uniform(0.5, 20), rng.normal(size=3))
    before = CpuRasteriser().render(rows, camera)[:4]
    move(rows, by)
    assert np.abs(CpuRasteriser().render(rows, by.camera(camera))[:4] - before).mean() < 1e-4


@pytest.fixture(scope="module")
def elsewhere(small_project, tmp_path_factory):
    """A nerfstudio folder of the small project, askew, and the splats that a trainer would make, with SH."""
    folder = tmp_path_factory.mktemp("elsewhere")
    shutil.copytree(small_project / "photos", folder / "images")
    model, by = pycolmap.Reconstruction(small_project / "scene/sparse"), COLMAP_FROM_TRUE
    model.transform(pycolmap.Sim3d(by.scale, pycolmap.Rotation3d(by.rotation), by.offset))
    (folder / "colmap/sparse/0").mkdir(parents=True)
    model.write(folder / "colmap/sparse/0")
    poses = {
        view.name: (JSON_FROM_COLMAP @ by).camera(view.camera) for view in pipeline.read_scene(small_project).views
    }
    frames = [
        {"file_path": f"images/{name}", "transform_matrix": (camera.world_from_camera * [1, -1, -1, 1]).tolist()}
        for name, camera in poses.items()
    ]
    transforms = {"fl_x": 110, "frames": frames, "applied_transform": JSON_FROM_COLMAP.matrix.tolist()}
    (folder / "transforms.json").write_text(json.dumps(transforms))
    moved = {"transform": (TRAINED_FROM_COLMAP.matrix / 0.2).tolist(), "scale": 0.2}
    (folder / "dataparser_transforms.json").write_text(json.dumps(moved))
    rows = np.pad(read_ply(small_project / "splats/scene.ply").rows, ((0, 0), (0, 3 * layout.BLOCK)))
    rows[:, layout.sh_columns(3)] = np.random.default_rng(0).normal(0, 0.05, (len(rows), 45))
    return folder, rows


@pytest.fixture(scope="module", params=["", "transforms.json"])
def adopted(elsewhere, tmp_path_factory, request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROOMREEL_DEPTH_MODEL", "")
        pipeline.reconstruct(elsewhere[0] / request.param, root := tmp_path_factory.mktemp("adopted"), masks="off")
    return root


@pytest.mark.parametrize(
    ("from_colmap", "frame"),
    [
        (Similarity(), "the COLMAP model"),
        (JSON_FROM_COLMAP, "transforms.json"),
        (TRAINED_FROM_COLMAP, "the COLMAP model, as nerfstudio moved it"),
    ],
)
def test_each_photos_camera_sees_what_it_saw_in_the_trainers_frame(
    small_project, elsewhere, adopted, tmp_path, from_colmap, frame
):
    folder, rows = elsewhere
    file = save_moved(tmp_path / "theirs.ply", rows, from_colmap @ COLMAP_FROM_TRUE)
    transform = folder / "dataparser_transforms.json" if "nerfstudio" in frame else None
    assert pipeline.import_splats(adopted, file, transform=transform).frame == frame
    true = {view.name: view.camera for view in pipeline.read_scene(small_project).views}
    for view in pipeline.read_scene(adopted).views:
        seen = CpuRasteriser().picture(
            rows, Camera(true[view.name].world_from_camera, view.camera.lens, view.camera.size)
        )
        assert cv2.PSNR(pipeline.preview(adopted, view.camera), seen) > 50


def test_a_tour_uses_imported_splats_and_never_trains_over_them(elsewhere, tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMREEL_DEPTH_MODEL", "")
    (folder, rows), root, notes = elsewhere, tmp_path / "project", []
    file, options = save_moved(tmp_path / "theirs.ply", rows, COLMAP_FROM_TRUE), {"size": (64, 48), "masks": "off"}
    options["narrate"] = False
    assert pipeline.tour(folder, root, splats=file, **options).splats.source == "theirs.ply"
    ours = (root / "splats/scene.ply").read_bytes()
    file.unlink()
    pipeline.tour(folder, root, **options, progress=Progress(on_note=notes.append))
    assert any("Keeping the splats imported from theirs.ply" in note for note in notes)
    with pytest.raises(RoomreelError, match=r"earlier reconstruction.*--import"):
        pipeline.tour(folder, root, known_distance="camera=1.2", **options)
    assert (root / "splats/scene.ply").read_bytes() == ours


@pytest.mark.parametrize(("name", "y_down"), [("a.ply", False), ("a.spz", False), ("a.splat", True)])
def test_exported_splats_come_back_to_their_place(project, tmp_path, name, y_down):
    pipeline.export_splats(project, tmp_path / name, y_down=y_down)
    assert ("Y down" in pipeline.import_splats(project, tmp_path / name).frame) == (y_down or name == "a.spz")
    view = pipeline.read_scene(project).views[5]
    assert cv2.PSNR(pipeline.preview(project, view.camera), read_image(view.file)) > 30


@pytest.mark.parametrize(("place", "suffix"), [("splat.ply", ".JPG"), ("point_cloud/iteration_7000/a.ply", "")])
def test_a_trainers_cameras_place_its_splats_in_any_scene_of_those_photos(project, tmp_path, place, suffix):
    views, by = pipeline.read_scene(project).views, TRAINED_FROM_COLMAP
    before = pipeline.preview(project, views[0].camera)
    file = save_moved(tmp_path / place, read_ply(project / "splats/scene.ply").rows, by)
    poses = {view.file.stem + suffix: by.camera(view.camera).world_from_camera[:3] for view in views[:2:-1]}
    cameras = [{"img_name": n, "position": p[:, 3].tolist(), "rotation": p[:, :3].tolist()} for n, p in poses.items()]
    (tmp_path / "cameras.json").write_text(json.dumps(cameras))
    assert pipeline.import_splats(project, file).frame == "cameras.json"
    assert cv2.PSNR(pipeline.preview(project, views[0].camera), before) > 50


def test_splats_that_fit_no_frame_are_refused_and_change_nothing(project, tmp_path):
    before = (ours := project / "splats/scene.ply").read_bytes()
    askew = Similarity(Rotation.from_rotvec([0, 0, 0.5]).as_matrix())
    file = save_moved(tmp_path / "theirs.ply", read_ply(ours).rows, askew)
    with pytest.raises(RoomreelError, match=r"theirs\.ply does not look like the photos.*--as-is"):
        pipeline.import_splats(project, file)
    assert ours.read_bytes() == before
    pipeline.import_splats(project, file, as_is=True)
    assert ours.read_bytes() == file.read_bytes()


def test_training_and_importing_each_keep_the_others_splats(project, tmp_path):
    ours, versions = project / "splats/scene.ply", set()
    file = ours.rename(tmp_path / "theirs.ply")
    for _ in range(2):
        pipeline.splat(project, preset="draft", seconds=0.01)
        assert ours.read_bytes() != file.read_bytes()
        versions.add(ours.read_bytes())
        pipeline.import_splats(project, file, as_is=True)
        assert ours.read_bytes() == file.read_bytes()
    assert {one.read_bytes() for one in ours.parent.glob("*edited*.ply")} == versions | {file.read_bytes()}


def test_splats_with_no_photos_make_a_film_along_an_imported_path(small_project, tmp_path):
    views, root = pipeline.read_scene(small_project).views, tmp_path / "new"
    poses, lenses = zip(*((view.camera.world_from_camera, view.camera.lens) for view in views), strict=True)
    write_nerfstudio(tmp_path / "camera_path.json", CameraPath(6, (160, 96), np.array(poses), np.array(lenses)))
    pipeline.import_splats(root, small_project / "splats/scene.ply")
    pipeline.import_path(root, tmp_path / "camera_path.json")
    pipeline.edit(root)
    assert pipeline.encode(root).frames == 12
    assert cv2.PSNR(read_image(root / "shots/tour/00007.png"), read_image(views[7].file)) > 30
    pipeline.export_path(root, tmp_path / "poses.txt")
    assert pipeline.import_path(root, tmp_path / "poses.txt", name="poses", fps=6).frames == 12

    shutil.copytree(small_project / "scene", root / "scene")
    with pytest.raises(RoomreelError, match="earlier reconstruction"):
        pipeline.export_splats(root, tmp_path / "a.ply")
