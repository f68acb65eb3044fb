"""Properties of the pieces: undistortion, levelling, matching and free space."""

import numpy as np
import pycolmap
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scene_support import ROOM, WALK
from scipy.spatial.transform import Rotation

from benchmarks.reconstruct_rooms import render, room
from roomreel.capture.frames import Capture, Frame, LeftOut, Video
from roomreel.core.progress import Progress
from roomreel.scene.advice import tell_unplaced
from roomreel.scene.features import find_features
from roomreel.scene.level import rotation_from_lines
from roomreel.scene.matching import match_features
from roomreel.scene.space import FREE, SOLID, UNKNOWN, FreeSpace, Grid
from roomreel.scene.undistort import Undistortion

seeds = st.integers(0, 2**32 - 1)


@given(
    st.sampled_from(["OPENCV", "OPENCV_FISHEYE"]),
    st.floats(-0.12, 0.15),
    st.floats(-15, 15),
    st.sampled_from([200, 320]),
)
def test_a_point_lands_on_its_own_pixel_after_undistortion(model, k1, off_centre, longest):
    camera = pycolmap.Camera(model=model, width=320, height=240, params=[250, 260, 160 + off_centre, 113, k1, 0, 0, 0])
    lens, point = Undistortion.from_camera(camera, longest), np.array([[0.4, -0.25, 1.0]])
    y, x = np.mgrid[:240, :320] + 0.5
    before = camera.img_from_cam(point)
    spot = 40 + 200 * np.exp(-((x - before[0, 0]) ** 2 + (y - before[0, 1]) ** 2) / 18)
    picture = lens.picture(np.dstack([spot] * 3).round().astype(np.uint8))[:, :, 0].astype(float)
    weights = np.maximum(picture - 50, 0)
    centre = [(weights * (axis + 0.5)).sum() / weights.sum() for axis in np.indices(weights.shape)[::-1]]
    assert centre == pytest.approx(lens.pinhole.img_from_cam(point)[0], abs=0.25)
    assert lens.points(before) == pytest.approx(lens.pinhole.img_from_cam(point), abs=1e-3)
    if lens.lookup is not None:
        assert (lens.lookup > -0.2).all()
        assert (lens.lookup < np.subtract(lens.size, 0.8)).all()


@given(seeds)
def test_levelling_undoes_any_rotation(seed):
    random = np.random.default_rng(seed)
    askew = Rotation.random(rng=random)
    along = np.vstack([np.eye(3)[random.integers(3, size=300)], random.normal(size=(150, 3))])
    normals = np.cross(along, random.normal(size=along.shape))
    normals = normals / np.linalg.norm(normals, axis=1, keepdims=True) + random.normal(0, 0.004, along.shape)
    angles = np.column_stack([random.normal(-110, 5, 20), random.normal(0, 3, 20), random.uniform(0, 90, 20)])
    cameras = askew * Rotation.from_euler("xyz", angles, degrees=True)
    found = rotation_from_lines(np.column_stack([askew.apply(normals), np.ones(450)]), cameras.as_matrix())
    left = found @ askew.as_matrix()
    assert left[2, 2] > np.cos(np.radians(0.5))
    assert np.abs(left[0]).max() > np.cos(np.radians(0.5))


@settings(max_examples=8)
@given(st.integers(0, 40), st.floats(0.3, 1))
def test_matches_survive_a_shift_and_a_change_of_exposure(shift, gain):
    picture = render(ROOM, WALK[0])
    first, second = find_features(picture, 500), find_features((picture[:, shift:] * gain).astype(np.uint8), 500)
    matches = match_features(first, second)
    errors = np.linalg.norm(first.xy[matches[:, 0]] - second.xy[matches[:, 1]] - [shift, 0], axis=1)
    assert len(matches) > 200
    assert np.quantile(errors, 0.9) < 1


def test_turned_features_match_a_quarter_turn_and_not_another_room():
    pictures = render(ROOM, WALK[0]), np.rot90(render(ROOM, WALK[0])).copy(), render(room(0, 6, 5), WALK[6])
    own, turned, other = (find_features(picture, 500, upright=False) for picture in pictures)
    assert len(match_features(own, turned)) > 200
    assert len(match_features(own, other)) < 15


def test_more_features_only_add_rows():
    picture = render(ROOM, WALK[0])
    assert np.array_equal(find_features(picture, 600).xy[:300], find_features(picture, 300).xy)


@given(seeds)
def test_a_wall_bounds_clearance_and_sight(seed):
    states = np.full((40, 60, 60), FREE, np.uint8)
    states[20] = SOLID
    space = FreeSpace([Grid(states, np.array([-2.0, -3, -3]), 0.1)])
    random = np.random.default_rng(seed)
    west, east = (random.uniform((low, -1, -1), (low + 0.5, 1, 1), (5, 3)) for low in (-0.9, 0.8))
    assert space.clearance(west) == pytest.approx(-west[:, 0], abs=0.051)
    assert space.sees(west[:, None], west).all()
    assert not space.sees(west[:, None], east).any()
    assert (space.trace(west, west + np.array([0, 9, 0])) == UNKNOWN).all()
    assert space.clearance(np.array([50.0, 0, 0])) == 0


def test_what_is_only_unplaced_is_not_called_left_out():
    def frame(origin, video=None):
        return Frame(name=origin, origin=origin, size=(64, 64), lens="", video=video)

    capture = Capture(
        frames=[frame("a.jpg"), frame("b.jpg"), *(frame(f"pool.mp4 at {k}", "pool.mp4") for k in range(3))],
        left_out=[LeftOut(name="cut.jpg", reason="cannot be read"), LeftOut(name="wide.jpg", reason="is a panorama")],
        panoramas=[frame("wide.jpg")],
        videos=[Video(name="pool.mp4", seconds=3, fps=30, roughness=[])],
    )
    blurred, notes = [LeftOut(name=one.origin, reason="is blurred") for one in capture.frames[1:4]], []
    capture.tell_faults(progress := Progress(on_note=notes.append))
    tell_unplaced(capture, capture.left_out + blurred, progress)
    assert [note.removesuffix(". A film can still show it") for note in notes] == [
        "Left out cut.jpg: it cannot be read",
        "Not placed in the scene: b.jpg, which is blurred",
        "Not placed in the scene: wide.jpg, which is a panorama",
        "Not placed in the scene: 2 of the 3 keyframes of pool.mp4",
    ]
