"""Bringing each part into the world's frame, level and in metres, with its dense cloud and free space."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from roomreel.capture.workers import map_threads
from roomreel.core.progress import Progress
from roomreel.core.similarity import Similarity
from roomreel.scene.blanks import fill_blanks, under_ceiling
from roomreel.scene.carve import carve
from roomreel.scene.cloud import Cloud
from roomreel.scene.fuse import fuse, surface
from roomreel.scene.level import level_rotation
from roomreel.scene.model import Scene
from roomreel.scene.monocular import DepthModel
from roomreel.scene.scale import Heights, KnownDistance, ScaleSource, scale_from_distance, scale_from_model
from roomreel.scene.space import FreeSpace
from roomreel.scene.stereo import DepthMap

_FLOOR_MAPS = 40
PART_GAP = 100.0
"""Metres along X between the walks of two parts."""


@dataclass(frozen=True, eq=False)
class Survey:
    scene: Scene
    dense: Cloud
    space: FreeSpace
    scale_from: list[ScaleSource]
    """By part."""
    world_from_solved: list[Similarity]
    """By part."""


def _moved(one: DepthMap, by: Similarity) -> DepthMap:
    return replace(one, camera=by.camera(one.camera), depth=one.depth * np.float32(by.scale))


def survey(
    scene: Scene,
    maps: Sequence[DepthMap],
    known: KnownDistance | None,
    depth_model: DepthModel | None,
    progress: Progress,
) -> Survey:
    views, points = list(scene.views), scene.points.copy()
    clouds, grids, sources, moves, next_x = [], [], [], [], None
    for part in range(max(view.part for view in views) + 1):
        members = [index for index, view in enumerate(views) if view.part == part]
        own, seen = [views[index] for index in members], np.unique(np.concatenate([views[k].seen for k in members]))
        measured = [one for one in maps if views[one.view].part == part]
        turn = Similarity(level_rotation(own, measured, progress))
        level = [_moved(one, turn) for one in measured]
        filled = fill_blanks(level, progress)
        some = slice(None, None, len(level) // _FLOOR_MAPS + 1)
        surfaces = map_threads("Finding the floor", surface, filled[some], progress)
        reach = np.median(np.concatenate([view.camera.project(points[view.seen])[1] for view in own]))
        heights = Heights.measure(level[some], surfaces, float(reach))
        if heights.ceiling:
            filled = [
                under_ceiling(*both, heights.ceiling - heights.camera) for both in zip(level, filled, strict=True)
            ]
        scale, source = heights.usual_scale()
        by_name = {views[one.view].name: one for one in filled}
        if known and (known.between in by_name or (not known.pixels and (part == 0 or heights.has(known.between)))):
            scale, source = scale_from_distance(known, heights, by_name, own), "known distance"
        elif depth_model and (predicted := scale_from_model(depth_model, filled, views, progress)):
            # An indoor model is lost outdoors, so it may not put the camera where nobody holds one.
            believable = not heights.floor_seen or 0.9 < predicted * heights.camera < 2
            scale, source = (predicted, "depth model") if believable else (scale, source)

        eyes = turn.points(np.array([view.camera.position for view in own])) * scale
        middle = (eyes.min(axis=0) + eyes.max(axis=0)) / 2
        x = -middle[0] if next_x is None else next_x - eyes[:, 0].min()
        offset, next_x = np.array([x, -middle[1], -heights.floor * scale]), eyes[:, 0].max() + x + PART_GAP
        whole, grow = Similarity(turn.rotation, scale, offset), Similarity(np.eye(3), scale, offset)
        points[seen] = whole.points(points[seen])
        for index in members:
            views[index] = replace(views[index], camera=whole.camera(views[index].camera))
        filled = [_moved(one, grow) for one in filled]
        cloud = fuse(filled, progress)
        grid, real = carve(filled, cloud, eyes + offset, progress)
        clouds.append(Cloud(cloud.points[real], cloud.normals[real], cloud.colours[real]))
        grids.append(grid)
        sources.append(source)
        moves.append(whole)
    return Survey(Scene(views, points, scene.colours), Cloud.joined(clouds), FreeSpace(grids), sources, moves)
