"""Cameras solved elsewhere: COLMAP models, HouseTour scenes and nerfstudio files."""

import json

import numpy as np
import pycolmap
import pytest
from PIL import ExifTags, Image
from scene_support import ROOM, WALK, run
from scipy.spatial.transform import Rotation

from benchmarks.reconstruct_rooms import CAMERA, photograph, render
from roomreel.capture.frames import MAX_FRAMES
from roomreel.core.cameras import Camera
from roomreel.core.errors import RoomreelError
from roomreel.core.images import read_image
from roomreel.scene.imports import find_import

POSES = WALK[:10]
LENS = pycolmap.Camera(model="OPENCV", width=320, height=240, params=[200, 208, 150, 126, -0.1, 0.02, 0.002, -0.001])
ASKEW = pycolmap.Sim3d(37.0, pycolmap.Rotation3d(Rotation.from_rotvec([1.5, 0.3, -2]).as_matrix()), [5e6, -300, 9])
NAMES = [f"Séjour été (2)/IMG ({number}) 家.jpg" for number in range(len(POSES))]


def true_model(camera, poses, names):
    """Points on the far wall and the floor, seen from `poses`, with everything on its side and out of scale."""
    across = np.random.default_rng(0).uniform(-1, 1, (2, 150))
    wall, floor = (
        [np.full(150, 5.95), 1.3 * across[0], 1.3 + across[1]],
        [4 + 1.5 * across[0], across[1], np.zeros(150)],
    )
    model, points = pycolmap.Reconstruction(), np.hstack([wall, floor]).T
    model.add_camera_with_trivial_rig(pycolmap.Camera(camera.todict() | {"camera_id": 1}))
    ids = [model.add_point3D(point, pycolmap.Track()) for point in points]
    for image_id, (name, where) in enumerate(zip(names, poses, strict=True), 1):
        from_world = pycolmap.Rigid3d(np.linalg.inv(where)[:3])
        xy = camera.img_from_cam(from_world * points)
        model.add_image_with_trivial_frame(pycolmap.Image(name, np.nan_to_num(xy), 1, image_id), from_world)
        for index in np.flatnonzero(((xy > 0) & (xy < (camera.width, camera.height))).all(axis=1)):
            model.add_observation(ids[index], pycolmap.TrackElement(image_id, index))
    model.transform(ASKEW)
    return model


def write(model, folder, kind="binary"):
    folder.mkdir(parents=True)
    getattr(model, f"write_{kind}")(folder)


@pytest.fixture
def source(tmp_path):
    for file, name in zip(sorted(photograph(tmp_path / "made", ROOM, POSES, LENS).iterdir()), NAMES, strict=True):
        (tmp_path / "in/images" / name).parent.mkdir(parents=True, exist_ok=True)
        file.rename(tmp_path / "in/images" / name)
    return tmp_path / "in"


def assert_true_to_life(result, poses=POSES):
    fit = result.fit(poses)
    assert fit.rms < 1e-3
    assert abs(fit.scale_error) < 0.1
    assert result.tilt(poses) < 2
    assert pycolmap.Reconstruction(result.project.sparse).compute_mean_reprojection_error() < 0.5
    camera = result.scene.views[3].camera
    pinhole = pycolmap.Camera(model="PINHOLE", width=camera.size[0], height=camera.size[1], params=camera.lens)
    assert np.abs(read_image(result.scene.views[3].file).astype(int) - render(ROOM, poses[3], pinhole)).mean() < 5


def test_the_largest_model_is_levelled_and_the_rest_is_listed(source, tmp_path):
    write(true_model(LENS, POSES[7:], NAMES[7:]), source / "sparse/0")
    write(true_model(LENS, POSES[:9], NAMES[:9]), source / "sparse/1")
    result = run(source, tmp_path / "project")
    assert_true_to_life(result, POSES[:9])
    assert [view.name for view in result.scene.views] == NAMES[:9]
    assert [(p.name, p.reason) for p in result.summary.left_out] == [
        (NAMES[9], "is only in the smaller model sparse/0")
    ]
    assert any("sparse/0, which has 3 photos" in note for note in result.notes)


@pytest.mark.parametrize("kind", ["binary", "text"])
@pytest.mark.parametrize("rigs", [True, False])
def test_every_form_of_a_model_reads_the_same(source, kind, rigs):
    model = true_model(LENS, POSES, NAMES)
    write(model, source / "sparse/0", kind)
    for file in [] if rigs else [*source.glob("sparse/0/rigs.*"), *source.glob("sparse/0/frames.*")]:
        file.unlink()
    for named in (source, source / "sparse/0"):
        found = find_import(named)
        assert found.names == NAMES
        assert found.photos[4].world_from_camera[:3, 3] == pytest.approx(ASKEW * POSES[4][:3, 3], abs=1e-6)
        assert found.photos[4].camera.params == pytest.approx(LENS.params)
        assert len(found.points) == model.num_points3D()


def test_a_housetour_scene_of_sideways_photos_stands_upright(tmp_path):
    rolled = [where @ np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]) for where in POSES]
    write(true_model(LENS, rolled, [f"{k}.jpg" for k in range(10)]), tmp_path / "in/0")
    (tmp_path / "in/keyframes").mkdir()
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    for number, where in enumerate(rolled):
        Image.fromarray(render(ROOM, where, LENS)).save(tmp_path / f"in/keyframes/{number}.jpg", exif=exif, quality=95)
    assert_true_to_life(run(tmp_path / "in", tmp_path / "project"))


def transforms(names, **shared):
    blender = [(where * [1, -1, -1, 1]).tolist() for where in POSES]
    return {**shared, "frames": [{"file_path": n, "transform_matrix": m} for n, m in zip(names, blender, strict=True)]}


def test_transforms_with_missing_files_bare_names_and_lenses_per_frame(source, tmp_path):
    document = transforms([f"./images/{name.removesuffix('.jpg')}" for name in NAMES], w=320, h=240, fl_x=999)
    for frame in document["frames"]:
        frame.update(zip(["fl_x", "fl_y", "cx", "cy", "k1", "k2", "p1", "p2"], LENS.params.tolist(), strict=True))
    (source / "transforms.json").write_text(json.dumps(document))
    (source / "images" / NAMES[9]).unlink()
    result = run(source, tmp_path / "project")
    assert_true_to_life(result, POSES[:9])
    assert len(result.scene.points) > 300
    assert [photo.name for photo in result.summary.left_out] == [NAMES[9].removesuffix(".jpg")]


def test_transforms_with_only_a_field_of_view(source):
    document = transforms([f"images\\{name}" for name in NAMES], camera_angle_x=2 * np.arctan(160 / 200))
    (source / "transforms.json").write_text(json.dumps(document))
    photo = find_import(source / "transforms.json").photos[2]
    point = np.array([[5.0, 0.4, 1.0]])
    pixel = photo.camera.img_from_cam((point - photo.world_from_camera[:3, 3]) @ photo.world_from_camera[:3, :3])
    assert pixel == pytest.approx(Camera(POSES[2], CAMERA.params, (320, 240)).project(point)[0])


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("transforms.json", "{", "cannot be read"),
        ("transforms.json", json.dumps(transforms(["a"] * 10)), "no focal length"),
        ("transforms.json", json.dumps(transforms(["a"] * 10, fl_x=1)), "Only 0 photos"),
        ("transforms.json", json.dumps(transforms(["a"] * 10, camera_model="EQUIRECTANGULAR")), "perspective"),
        ("cameras.bin", "broken", "not a whole COLMAP model"),
    ],
    ids=range(5),
)
def test_a_faulty_import_gets_one_clear_error(tmp_path, capfd, file, content, message):
    (tmp_path / file).write_text(content)
    with pytest.raises(RoomreelError, match=message):
        run(tmp_path, tmp_path / "project")
    assert not (tmp_path / "project").exists()
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["cameras.bin", "images.bin", "points3D.bin"])
def test_a_truncated_model_gets_one_clear_error(source, tmp_path, name):
    write(true_model(LENS, POSES, NAMES), source / "sparse")
    file = source / "sparse" / name
    file.write_bytes(file.read_bytes()[: file.stat().st_size // 2])
    with pytest.raises(RoomreelError, match="not a whole COLMAP model"):
        run(source, tmp_path / "project")


def test_photos_named_by_the_clock_are_imported(source, tmp_path):
    names = [f"10:00:0{number}.jpg" for number in range(len(NAMES))]
    for old, new in zip(NAMES, names, strict=True):
        (source / "images" / old).rename(source / "images" / new)
    write(true_model(LENS, POSES, names), source / "sparse/0")
    views = run(source, tmp_path / "project").scene.views
    assert [view.name for view in views] == [name.replace(":", "-") for name in names]


def test_a_model_of_spherical_cameras_is_refused(source):
    camera = pycolmap.Camera.create_from_model_name(1, "EQUIRECTANGULAR", 100, 320, 160)
    write(true_model(camera, POSES, NAMES), source / "sparse/0")
    with pytest.raises(RoomreelError, match="360° cameras"):
        find_import(source)


def test_an_import_of_too_many_photos_is_refused(source):
    document = transforms([f"images/{name}" for name in NAMES], fl_x=200, w=320, h=240)
    document["frames"] *= MAX_FRAMES // len(NAMES) + 1
    (source / "transforms.json").write_text(json.dumps(document))
    with pytest.raises(RoomreelError, match="over the limit"):
        find_import(source)
