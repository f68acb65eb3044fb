"""Laws that every seed's plan, furniture and walk obey."""

from functools import cache
from itertools import combinations, groupby

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.spatial.transform import Rotation

from sample_home.boxes import Box, around, distances, ray_hits
from sample_home.furnishing import WALL_DECOR
from sample_home.home import DEFAULT_SEED, Home
from sample_home.models.catalogue import MODELS, model_piece
from sample_home.plan import DOOR_HEIGHT

TWO_STOREYS = 1
home_of = cache(Home.from_seed)


def for_many_seeds(test):
    """A home takes half a second to draw, so the laws share a small pool of cached ones."""
    drawn = example(seed=DEFAULT_SEED)(given(seed=st.integers(0, 15))(test))
    return settings(max_examples=16, derandomize=True, deadline=None, database=None)(drawn)


def boxes(home):
    return [solid.box for solid in home.solids]


def rooms_at(home, points):
    nearest = distances(points, [room.box for room in home.plan.rooms]).argmin(axis=1)
    return [home.plan.rooms[i].name for i in nearest]


@for_many_seeds
def test_doorways_and_stairs_join_all_rooms(seed):
    plan = home_of(seed).plan
    names = [room.name for room in plan.rooms]
    joined = np.zeros((len(names), len(names)))
    for link in plan.doorways + plan.stairs:
        joined[names.index(link.rooms[0]), names.index(link.rooms[1])] = 1
    assert len(set(names)) == len(names) >= 4
    assert connected_components(joined, directed=False)[0] == 1
    assert not any(a.box.overlaps(b.box) for a, b in combinations(plan.rooms, 2))


@for_many_seeds
def test_doorways_are_open_and_lead_where_they_say(seed):
    home = home_of(seed)
    for door in home.plan.doorways:
        passage = door.frame.box(around(0, door.width), (-0.6, 0.6), (0.02, DOOR_HEIGHT))
        assert not any(map(passage.overlaps, boxes(home)))
        assert tuple(rooms_at(home, door.frame.to_world([(0, -0.3, 1), (0, 0.3, 1)]))) == door.rooms


@for_many_seeds
def test_furniture_is_inside_its_room_and_overlaps_nothing(seed):
    home = home_of(seed)
    rooms = {room.name: room.box for room in home.plan.rooms}
    for piece in home.pieces:
        assert rooms[piece.room].contains(piece.box)
        touched = [solid.kind for solid in home.solids if solid.kind != "rug" and solid.box.overlaps(piece.box)]
        assert touched == [piece.kind] or piece.kind == "rug"


@for_many_seeds
def test_the_walk_clears_every_solid_and_visits_each_room_once(seed):
    home = home_of(seed)
    eyes = home.walk.poses(400)[:, :3, 3]
    assert distances(eyes, boxes(home)).min() > 0.35
    assert [name for name, _ in groupby(rooms_at(home, eyes))] == [room.name for room in home.plan.rooms]


@for_many_seeds
def test_neighbouring_photos_are_close_level_and_never_a_pure_rotation(seed):
    poses = home_of(seed).walk.poses()
    steps = np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)
    rotations = Rotation.from_matrix(poses[:, :3, :3])
    assert 0.07 < steps.min() < steps.max() < 0.35
    assert np.degrees((rotations[1:] * rotations[:-1].inv()).magnitude()).max() < 15
    right, down, forward = poses[:, 2, :3].T  # how far each camera axis points up
    assert np.allclose(right, 0) and (down < -0.9).all() and (forward < 0).all()


@for_many_seeds
def test_every_view_is_enclosed_and_none_is_filled_by_bare_wall(seed):
    home = home_of(seed)
    bare = np.array([solid.kind in ("wall", "ceiling") for solid in home.solids])
    u, v = np.meshgrid(np.linspace(-1, 1, 9), np.linspace(-0.56, 0.56, 5))
    rays = np.c_[u.ravel(), v.ravel(), np.ones(u.size)]
    for pose in home.walk.poses():
        hits = ray_hits(pose[:3, 3], rays @ pose[:3, :3].T, boxes(home))
        assert np.isfinite(hits.min(axis=1)).all()
        assert bare[hits.argmin(axis=1)].mean() < 0.92


def test_seeds_vary_storeys_height_and_room_order():
    homes = [home_of(seed) for seed in range(16)]
    heights = [home.walk.height for home in homes]
    assert {home.plan.storeys for home in homes} == {1, 2}
    assert {home.plan.rooms[0].name for home in homes} == {"living room", "kitchen"}
    assert 1.2 <= min(heights) < 1.3 and 1.6 < max(heights) <= 1.7


@for_many_seeds
def test_the_walker_has_floor_or_stairs_underfoot_and_headroom(seed):
    home = home_of(seed)
    for eye in home.walk.poses()[:, :3, 3]:
        below, above = ray_hits(eye, np.array([[0.0, 0, -1], [0, 0, 1]]), boxes(home)).min(axis=1)
        assert below == pytest.approx(home.walk.height, abs=0.25)
        assert below + above > 2


def test_stairs_climb_evenly_from_one_floor_to_the_next():
    plan = home_of(TWO_STOREYS).plan
    (stairs,) = plan.stairs
    floors = {room.name: room.box.z[0] for room in plan.rooms}
    levels = [floors[stairs.rooms[0]], *(step.z[1] for step in stairs.steps)]
    assert np.allclose(np.diff(levels), 0.19, atol=0.01)
    assert levels[-1] == pytest.approx(floors[stairs.rooms[1]])


def test_a_seed_gives_the_same_home_again():
    first, again = home_of(TWO_STOREYS), Home.from_seed(TWO_STOREYS)
    assert first.solids == again.solids
    assert np.array_equal(first.walk.poses(), again.walk.poses())


def test_blank_walls_remove_the_decor_and_nothing_else():
    full, blank = home_of(DEFAULT_SEED), Home.from_seed(DEFAULT_SEED, blank_walls=True)
    assert {solid.kind for solid in set(full.solids) ^ set(blank.solids)} == WALL_DECOR
    assert not WALL_DECOR & {piece.kind for piece in blank.pieces}
    assert np.array_equal(full.walk.poses(), blank.walk.poses())


def test_every_model_stays_inside_its_box_and_fills_most_of_it():
    pieces = home_of(DEFAULT_SEED).pieces + home_of(TWO_STOREYS).pieces
    assert {piece.kind for piece in pieces} == set(MODELS)
    for piece in pieces:
        drawn = Box.around(np.concatenate([patch.points.reshape(-1, 3) for patch in model_piece(piece, 0).patches]))
        assert piece.box.grown(0.005, 0.005, 0.005).contains(drawn), piece
        assert (drawn.size > 0.5 * piece.box.size).all(), piece
