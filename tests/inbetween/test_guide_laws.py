"""Laws of the guide's parts."""

import itertools

import cv2
import numpy as np
import pytest
from guide_support import START, picture
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel.core.cameras import Camera
from roomreel.core.poses import poses_from
from roomreel.inbetween.baselines import flow_warp
from roomreel.inbetween.course import Course
from roomreel.inbetween.kernels import settle
from roomreel.inbetween.passers import erase_people
from roomreel.inbetween.photo import Photo
from roomreel.inbetween.sky import find_sky
from roomreel.inbetween.surface import carry, planes_in, rays_of

seeds = st.integers(0, 10**6).map(np.random.default_rng)


def some_camera(random, reach=0.5):
    pose = poses_from(random.uniform(-reach, reach, (1, 3)), Rotation.from_rotvec(random.uniform(-0.2, 0.2, (1, 3))))[0]
    return Camera(pose, np.r_[[random.uniform(200, 600)] * 2, random.uniform(100, 200, 2)], (320, 240))


@given(seeds)
def test_a_point_on_a_plane_is_on_that_plane_for_another_camera(random):
    first, second, plane = some_camera(random), some_camera(random), np.r_[random.uniform(-0.1, 0.1, 2), 0.25]
    rays = rays_of(first, random.uniform(0, 240, (5, 2)))
    xy, nearness = carry(rays, rays @ plane, first, second)
    assert rays_of(second, xy) @ planes_in(plane, first, second) == pytest.approx(nearness, rel=1e-3)


@given(seeds)
def test_a_course_starts_and_ends_on_its_keyframes(random):
    first, second = some_camera(random, 3), some_camera(random, 3)
    course = Course(first, second, np.array([0, 0, 5.0]), tightening=0.3)
    for share, end in enumerate((first, second)):
        assert course.camera(share).world_from_camera == pytest.approx(end.world_from_camera, abs=1e-5)
        assert course.camera(share).lens == pytest.approx(end.lens)


@given(seeds)
def test_the_labels_of_a_chain_are_the_cheapest(random):
    costs, levels = random.random((5, 3), np.float32), 2 * random.random((4, 3), np.float32)
    pairs, bonds = np.column_stack([np.arange(4), np.arange(1, 5)]), random.random(4, np.float32)

    def total(labels):
        jumps = [
            min(abs(levels[k, a] - levels[k, b]), 1) + 0.2 * (a != b)
            for k, (a, b) in enumerate(itertools.pairwise(labels))
        ]
        return costs[range(5), labels].sum() + bonds @ jumps

    found = settle(costs, pairs, bonds, levels, np.argsort(levels).astype(np.uint16), 0.2, 10)
    assert total(found) == pytest.approx(min(map(total, itertools.product(range(3), repeat=5))), abs=1e-4)


@given(seeds)
def test_erasing_people_leaves_none_of_them_and_changes_nothing_else(random):
    corners = np.sort(random.uniform(-0.2, 1.2, (2, 2)).clip(0, 1), axis=0)
    photo = Photo("photo", random.integers(0, 200, (64, 80, 3), np.uint8), people=corners.reshape(1, 4))
    clear = photo.clear(photo.size)
    photo.pixels[~clear] = 255
    erased = erase_people(photo)
    assert (erased[clear] == photo.pixels[clear]).all()
    assert erased.max() <= 200 or not clear.any()


def test_blank_blue_is_sky_unless_it_ends_in_a_straight_line_or_below_the_horizon():
    rows, columns = np.indices((240, 320))

    def found(blue, horizon):
        return find_sky(np.where(blue[..., None], np.uint8([150, 190, 240]), picture(START)), (rows - horizon) / 220)

    above_trees = rows < 80 + 8 * np.sin(columns / 4)
    assert (found(above_trees, 120) == above_trees).mean() > 0.99
    assert not found(above_trees, 20).any()
    assert not found(rows < 80, 120).any()


def test_the_flow_baseline_follows_a_plain_slide():
    wide = picture(START, size=(360, 240))
    first, middle, last = (np.ascontiguousarray(wide[:, left : left + 320]) for left in (0, 10, 20))
    assert cv2.PSNR(flow_warp(first, last, np.array([0.5]))[0], middle) > 35
