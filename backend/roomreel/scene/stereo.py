"""Small depth maps by plane sweep, kept only where two of them agree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import sparse

from roomreel.capture.masks import read_mask
from roomreel.capture.workers import map_threads, within
from roomreel.core.arrays import Bools, Floats, Pixels
from roomreel.core.cameras import Camera
from roomreel.core.images import fit_within, read_image
from roomreel.core.progress import Progress
from roomreel.scene.guided import even_detail
from roomreel.scene.model import Scene, View

_TASK = "Measuring depth"
_SIZE = 256
_PLANES = 40
_WINDOW = (5, 5)
_WITNESSES = 4
_NO_MATCH = 60
"""The cost of a pixel that a neighbour does not see, about that of two unrelated patches."""
_MAX_COST = 24
AGREEMENT = 0.03
"""The share of their depth by which two measurements of one surface may differ."""


@dataclass(frozen=True, eq=False)
class DepthMap:
    view: int
    camera: Camera
    colours: Pixels
    depth: Floats
    """(height, width) along the optical axis, or NaN."""
    restless: Bools
    """Detail that the neighbours should see and that no depth explains: something may have moved."""

    def rays(self) -> Floats:
        """(height, width, 3) in the world's axes, each one unit of depth long."""
        (fx, fy, cx, cy), (width, height) = self.camera.lens, self.camera.size
        right, down, forward = self.camera.world_from_camera[:3, :3].T.astype(np.float32)
        x, y = ((np.arange(n) + 0.5 - c) / f for n, c, f in ((width, cx, fx), (height, cy, fy)))
        return np.asarray(
            (x[:, None] * right + forward).astype(np.float32) + (y[:, None, None] * down).astype(np.float32)
        )

    def points(self) -> Floats:
        return self.rays() * self.depth[:, :, None] + self.camera.position.astype(np.float32)

    def excess(self, points: Floats) -> Floats:
        """By what share this map's depth exceeds that of each point (N, 3). Positive where it sees past the point."""
        matrix = (self.camera.calibration @ self.camera.camera_from_world[:3]).astype(np.float32)
        x, y, depth = matrix[:, :3] @ points.T + matrix[:, 3:]
        width, height = self.camera.size
        rows = np.flatnonzero((x > 0) & (y > 0) & (x < (width - 0.01) * depth) & (y < (height - 0.01) * depth))
        result, depth = np.full(len(points), np.nan, np.float32), depth[rows]
        result[rows] = self.depth[(y[rows] / depth).astype(int), (x[rows] / depth).astype(int)] / depth - 1
        return result


def depth_maps(scene: Scene, also: Sequence[int], progress: Progress) -> list[DepthMap]:
    """Maps for enough views to see most surfaces twice, and for the views `also`."""
    sharing = _sharing(scene)
    keys = sorted({*_key_views(scene), *also})
    maps = map_threads(
        _TASK, lambda key: _sweep(scene, key, sharing[[key]].toarray()[0]), keys, within(progress, 0, 0.8)
    )
    return map_threads(
        _TASK,
        lambda one: confirmed(one, [m for m in maps if scene.views[m.view].part == scene.views[one.view].part]),
        maps,
        within(progress, 0.8, 1),
    )


def _witnesses(one: DepthMap, maps: Sequence[DepthMap]) -> list[DepthMap]:
    """The other maps that are nearest and look most nearly the same way."""
    poses = np.array([other.camera.world_from_camera for other in maps])
    reach = np.median(one.depth[np.isfinite(one.depth)]) if np.isfinite(one.depth).any() else 1.0
    apart = np.linalg.norm(poses[:, :3, 3] - one.camera.position, axis=1) / reach
    apart += np.linalg.norm(poses[:, :3, 2] - one.camera.world_from_camera[:3, 2], axis=1)
    return [maps[k] for k in np.argsort(apart)[: _WITNESSES + 1] if maps[k].view != one.view]


def _sharing(scene: Scene) -> sparse.csr_array:
    """How many points each pair of views has in common."""
    view = np.repeat(np.arange(len(scene.views)), [len(view.seen) for view in scene.views])
    seen = np.concatenate([view.seen for view in scene.views]).astype(int)
    table = sparse.csr_array((np.ones(len(view)), (view, seen)), (len(scene.views), len(scene.points)))
    return table @ table.T


def _key_views(scene: Scene) -> list[int]:
    """Every view that has moved or turned enough since the last one taken. Small sets are taken whole."""
    keys, least = [0], 0.25 * min(1, len(scene.views) / 160)
    for index, view in enumerate(scene.views[1:], 1):
        last = scene.views[keys[-1]].camera
        reach = np.median(view.camera.project(scene.points[view.seen])[1]) if len(view.seen) else np.inf
        turn = np.linalg.norm(view.camera.world_from_camera[:3, 2] - last.world_from_camera[:3, 2])
        step = np.linalg.norm(view.camera.position - last.position) / reach
        if turn + 0.7 * step >= least or view.part != scene.views[keys[-1]].part:
            keys.append(index)
    return keys


def _neighbours(scene: Scene, index: int, shared: Floats, reach: float) -> list[View]:
    """Two views that share much with this one from a useful distance, on opposite sides if possible."""
    others = np.argsort(-shared)[:24]
    others = others[(shared[others] > 0) & (others != index)]
    steps = np.reshape([scene.views[k].camera.position - scene.views[index].camera.position for k in others], (-1, 3))
    lengths = np.linalg.norm(steps, axis=1) + 1e-9
    score = shared[others] ** 0.5 * np.exp(-(np.log(lengths / (0.13 * reach)) ** 2))
    chosen = []
    for _ in range(min(2, len(others))):
        chosen.append(best := int(score.argmax()))
        score *= 1.3 - steps @ steps[best] / (lengths * lengths[best])
        score[best] = -1
    return [scene.views[others[k]] for k in chosen]


def _small(view: View) -> tuple[Camera, Pixels, Pixels]:
    """The camera, colours and detail of a view at the size of a depth map. Detail is never 0, which marks no data."""
    camera = view.camera.resized(fit_within(view.camera.size, _SIZE))
    colours = read_image(view.file, camera.size)
    return camera, colours, np.maximum(even_detail(colours, 3), 1)


def _sweep(scene: Scene, index: int, shared: Floats) -> DepthMap:
    view = scene.views[index]
    camera, colours, detail = _small(view)
    known = camera.project(scene.points[view.seen])[1]
    known = known[known > 0]
    others = _neighbours(scene, index, shared, float(np.median(known))) if len(known) >= 5 else []
    if not others:
        return DepthMap(index, camera, colours, np.full(detail.shape, np.nan, np.float32), np.zeros(detail.shape, bool))
    near, far = np.quantile(known, [0.02, 0.99])
    inverse = np.linspace(0.6 / far, 1.3 / near, _PLANES)
    costs, covered = zip(*(_costs(camera, detail, other, inverse) for other in others), strict=True)
    # The better neighbour counts most, since the other may be looking at something in the way.
    least, most = np.minimum(costs[0], costs[-1]), np.maximum(costs[0], costs[-1])
    cost = cv2.addWeighted(least.reshape(_PLANES, -1), 0.7, cv2.min(most.reshape(_PLANES, -1), _NO_MATCH * 0.7), 0.3, 0)
    best = cv2.reduceArgMin(cost, 0)[0]
    inner, pixel = np.clip(best, 1, _PLANES - 2), np.arange(len(best))
    before, at, after = (cost[inner + step, pixel].astype(np.float32) for step in (-1, 0, 1))
    offset = np.clip((before - after) / (2 * np.maximum(np.maximum(before, after) - at, 1)), -0.5, 0.5)
    depth = (1 / (inverse[inner] + offset * (inverse[1] - inverse[0]))).astype(np.float32).reshape(detail.shape)
    usual = cv2.reduce(cost, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]
    sure = ((best == inner) & (at < _MAX_COST) & (at < 0.72 * usual)).reshape(detail.shape)
    restless = (least.min(axis=0) > _MAX_COST) & covered[0] & covered[-1]
    if view.mask:
        sure &= read_mask(view.mask, camera.size)
    return DepthMap(index, camera, colours, np.where(sure, cv2.medianBlur(depth, 3), np.float32("nan")), restless)


def _costs(camera: Camera, detail: Pixels, other: View, inverse: Floats) -> tuple[Pixels, Bools]:
    """(planes, height, width) mismatches with one neighbour, and the pixels that it sees at nearly every depth."""
    other_camera, _, other_detail = _small(other)
    relative = other_camera.camera_from_world @ camera.world_from_camera
    # OpenCV puts pixel centres on whole numbers.
    own, theirs = (c.calibration - [[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]] for c in (camera, other_camera))
    turn, slide = theirs @ relative[:3, :3] @ np.linalg.inv(own), np.outer(theirs @ relative[:3, 3], [0, 0, 1])
    costs, seen = np.empty((len(inverse), *detail.shape), np.uint8), []
    for cost, value in zip(costs, inverse, strict=True):
        warped = cv2.warpPerspective(
            other_detail, turn + value * slide, camera.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )
        cv2.blur(np.minimum(cv2.absdiff(warped, detail), _NO_MATCH), _WINDOW, cost)
        seen.append(warped)
    return costs, (seen[0] > 0) & (seen[len(seen) * 3 // 4] > 0)


def confirmed(one: DepthMap, maps: Sequence[DepthMap]) -> DepthMap:
    """`one`, only where another of `maps` agrees with it and no more of them see through it."""
    others, found = _witnesses(one, maps), np.isfinite(one.depth)
    points = one.points()[found]
    excess = np.reshape([other.excess(points) for other in others], (len(others), len(points)))
    agree = (np.abs(excess) < AGREEMENT).sum(axis=0)
    found[found] = (agree >= 1) & (agree >= (excess > 3 * AGREEMENT).sum(axis=0))
    found &= cv2.blur(found.astype(np.float32), _WINDOW) > 0.35
    return replace(one, depth=np.where(found, one.depth, np.float32("nan")))
