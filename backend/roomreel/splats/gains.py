"""Measures how bright each photo is beside the others, from the colours that they give the same points."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.images import fit_within, resize
from roomreel.scene.model import Scene

_SIDE = 120
"""Photos are read this small, so that a point's colour does not hang on a pixel's error in its place."""
_DARKEST, _BRIGHTEST = 20, 240
_USUAL_ERROR = 0.03


def measure_gains(scene: Scene, photos: Sequence[Pixels]) -> Floats:
    """(photos, 3) log gains about a mean of zero, by robust least squares. A photo with no points gets zeros."""
    colours = []
    for view, photo in zip(scene.views, photos, strict=True):
        camera = view.camera.resized(fit_within(view.camera.size, _SIDE))
        x, y = np.nan_to_num(camera.project(scene.points[view.seen])[0]).clip(0, np.subtract(camera.size, 1)).T
        colours.append(resize(photo, camera.size)[y.astype(int), x.astype(int)])
    levels = np.concatenate(colours)
    usable = (levels.min(axis=1) > _DARKEST) & (levels.max(axis=1) < _BRIGHTEST)
    logs, weights = np.log(levels[usable] / 255), np.ones(usable.sum())
    view_of = np.repeat(np.arange(len(photos)), list(map(len, colours)))[usable]
    point_of = np.concatenate([view.seen for view in scene.views]).astype(int)[usable]

    sightings = np.arange(len(logs))
    for _ in range(4):
        by_view = sparse.csr_array((weights, (view_of, sightings)), (len(photos), len(logs)))
        by_point = sparse.csr_array((weights, (point_of, sightings)), (len(scene.points), len(logs)))
        means = sparse.diags_array(1 / (by_point.sum(axis=1) + 1e-9)) @ by_point  # (points, sightings)
        # Each point's own colour is eliminated, which leaves one equation to a photo.
        shared = (by_view @ (by_point > 0).T) @ (means @ (by_view > 0).T)
        system = np.diag(by_view.sum(axis=1) + 1) - shared.toarray()
        gains = np.linalg.solve(system, by_view @ (logs - (means @ logs)[point_of]))
        rest = logs - gains[view_of]
        weights = 1 / np.maximum(1, np.abs(rest - (means @ rest)[point_of]).mean(axis=1) / _USUAL_ERROR)
    return np.asarray(gains)
