"""Laws of the boxes and frames that the sample home is built from."""

from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sample_home.boxes import Box, Frame, distances, ray_hits

metres = st.integers(-20, 20).map(lambda n: n / 4)
spans = st.lists(metres, min_size=2, max_size=2, unique=True).map(lambda ends: tuple(sorted(ends)))
boxes = st.builds(Box, spans, spans, spans)
frames = st.builds(Frame, st.tuples(metres, metres, metres), st.integers(0, 3))
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@quick
@given(boxes, boxes)
def test_cutting_a_hole_removes_just_the_shared_volume(box, hole):
    parts = box.without([hole])
    shared = (np.minimum(box.corners[1], hole.corners[1]) - np.maximum(box.corners[0], hole.corners[0])).clip(0)
    assert sum(part.size.prod() for part in parts) == pytest.approx(box.size.prod() - shared.prod())
    assert all(map(box.contains, parts))
    assert not any(a.overlaps(b) for a, b in combinations([*parts, hole], 2))


@quick
@given(frames, boxes)
def test_a_frame_places_boxes_as_it_places_points_and_back(frame, box):
    assert frame.box(*box) == Box.around(frame.to_world(box.corners))
    assert frame.local(frame.box(*box)) == box


def test_distances_and_rays_to_a_known_box():
    box = [Box((3, 5), (4, 6), (-1, 1))]
    assert distances(np.array([[0.0, 0, 0], [4, 5, 0]]), box).ravel().tolist() == [5, 0]
    assert ray_hits(np.array([0.0, 5, 0]), np.array([[1.0, 0, 0], [-1, 0, 0]]), box).ravel().tolist() == [3, np.inf]
