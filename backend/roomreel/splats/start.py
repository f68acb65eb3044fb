"""The splats that training starts from: the scene's sparse and dense points, and a guess where it has none."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import KDTree, QhullError

from roomreel.capture.masks import read_mask
from roomreel.core.arrays import Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within, resize
from roomreel.core.progress import Progress
from roomreel.scene.blanks import fill_blanks
from roomreel.scene.fuse import fuse
from roomreel.scene.model import Scene, View
from roomreel.scene.stereo import depth_maps
from roomreel.splats.gaussians import Gaussians
from roomreel.splats.rasteriser import NEAR

_GRID = 48
"""Samples along a photo's longer side."""
_OPACITY = 0.3
_NEARBY, _GAP = 2.5, 0.3
"""Metres: within which the dense cloud is drawn from evenly, and from it beyond which a guess is needed."""


def first_splats(scene: Scene, photos: Sequence[Pixels], most: int) -> Gaussians:
    """At most `most` splats. `photos` has a picture for each view, to lend colour to the guessed surface."""
    rng, cameras = np.random.default_rng(0), KDTree([view.camera.position for view in scene.views])
    points, colours = _guess_surfaces(scene, photos)
    if scene.dense and len(dense := scene.dense.points):
        odds = np.maximum(cameras.query(dense)[0], _NEARBY) ** -2  # As many to a pixel far away as near.
        taken = rng.choice(len(dense), min(len(dense), most), replace=False, p=odds / odds.sum())
        gaps = np.isinf(KDTree(dense[taken]).query(points, distance_upper_bound=_GAP)[0])
        points = np.vstack([points[gaps], dense[taken]])
        colours = np.vstack([colours[gaps], scene.dense.colours[taken]])
    keep = np.sort(rng.permutation(len(scene.points) + len(points))[:most])
    centres, colours = np.vstack([scene.points, points])[keep], np.vstack([scene.colours, colours])[keep]
    tree = KDTree(centres)
    radii = np.clip(tree.query(centres, k=4)[0][:, 1:].mean(axis=1), 1e-4, 0.03 * cameras.query(centres)[0] + 1e-4)
    # In the tree's order, the splats that one photo sees lie together in memory.
    return Gaussians(Gaussians.from_points(centres, colours, radii, _OPACITY).rows[tree.indices])


def without_views(scene: Scene, held: Sequence[View], progress: Progress) -> Scene:
    """The scene less some views, with a dense cloud that owes nothing to their photos."""
    scene = replace(scene, views=[view for view in scene.views if view not in held])
    if scene.dense_source is None:
        return scene
    return replace(scene, dense_source=fuse(fill_blanks(depth_maps(scene, [], progress), progress), progress))


def typical_depth(scene: Scene) -> float:
    """How far the cameras are from what they see, which sets how far splats move in a step."""
    depths = np.concatenate([view.camera.project(scene.points[view.seen])[1] for view in scene.views])
    return float(np.median(np.abs(depths))) if len(depths) else 1.0


def _guess_surfaces(scene: Scene, photos: Sequence[Pixels]) -> tuple[Floats, Pixels]:
    """Points and colours that cover every photo, one to each cell of about a sample's width."""
    rows: list[np.ndarray] = [np.empty((0, 7))]
    for view, photo in zip(scene.views, photos, strict=True):
        camera = view.camera.resized(fit_within(view.camera.size, _GRID))
        points, depths = _guess_surface(camera, scene.points[view.seen])
        if len(points):
            level = np.round(np.log2(depths / camera.lens[0]))
            usable = read_mask(view.mask, camera.size).ravel() if view.mask else slice(None)
            rows.append(np.column_stack([points, level, resize(photo, camera.size).reshape(-1, 3)])[usable])
    points, level, colours = np.split(np.vstack(rows), [3, 4], axis=1)
    first = np.unique(np.hstack([np.floor(points / 2**level), level]).astype(np.int32), axis=0, return_index=True)[1]
    return points[first], colours[first].astype(np.uint8)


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
