"""The splats that training starts from: the scene's points, and a guessed surface where it has none."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import KDTree, QhullError

from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within, resize
from roomreel.scene.model import Scene, View
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import NEAR

_GRID = 48
"""Samples along a photo's longer side."""
_OPACITY = 0.3


def first_splats(scene: Scene, views: Sequence[View], photos: Sequence[Pixels], most: int) -> Gaussians:
    """At most `most` splats. Only the `photos` of `views` lend colour to the guessed surface."""
    points, colours, cells = [scene.points], [scene.colours], []
    for view, photo in zip(views, photos, strict=True):
        camera = view.camera.resized(fit_within(view.camera.size, _GRID))
        surface, depths = _guess_surface(camera, scene.points[view.seen])
        if len(surface):
            level = np.round(np.log2(depths / camera.lens[0]))[:, None]  # Cells about one sample wide.
            cells.append(np.hstack([np.floor(surface / 2**level), level]).astype(np.int32))
            points.append(surface)
            colours.append(resize(photo, camera.size).reshape(-1, 3))
    keep = np.arange(len(scene.points))
    if cells:
        keep = np.append(keep, len(keep) + np.unique(np.vstack(cells), axis=0, return_index=True)[1])
    keep = np.random.default_rng(0).permutation(keep)[:most]
    centres = np.vstack(points)[keep]
    spacing = KDTree(centres).query(centres, k=4)[0][:, 1:].mean(axis=1)
    to_camera = KDTree([view.camera.position for view in views]).query(centres)[0]
    radii = np.clip(spacing, 1e-4, 0.03 * to_camera + 1e-4)
    return Gaussians.from_points(centres, np.vstack(colours)[keep], radii, _OPACITY)


def typical_depth(scene: Scene, views: Sequence[View]) -> float:
    """How far the cameras are from what they see, which sets how far splats move in a step."""
    depths = np.concatenate([view.camera.project(scene.points[view.seen])[1] for view in views])
    return float(np.median(np.abs(depths))) if len(depths) else 1.0


def _guess_surface(camera: Camera, points: Floats) -> tuple[Floats, Floats]:
    """A point and its depth for each pixel, on planes stretched between the `points` that the photo saw."""
    known, depths = camera.project(points)
    known, nearness = known[depths > NEAR], 1 / depths[depths > NEAR]
    pixels = np.indices(camera.size[::-1])[::-1].reshape(2, -1).T + 0.5
    try:
        between = griddata(known, nearness, pixels)
    except (QhullError, ValueError):  # Too few points to span a triangle.
        return np.empty((0, 3)), np.empty(0)
    around = np.median(nearness[KDTree(known).query(pixels, k=min(7, len(known)))[1]], axis=1)
    guess = 1 / np.where(np.isnan(between), around, between)
    return camera.unproject(pixels, guess), guess
