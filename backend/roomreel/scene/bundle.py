"""Bundle adjustment with a rolling shutter, which COLMAP's lacks and which bends a walk filmed with a phone.

Levenberg-Marquardt on the Schur complement. Each frame has a block of 14 values: a turn, a position, a skew and its
lens (f, cx, cy, k1, k2). A sparse matrix ties the blocks to the real unknowns, in which frames share a lens.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pycolmap
from scipy import sparse
from scipy.spatial.transform import Rotation

from roomreel.core.arrays import Floats
from roomreel.core.progress import Progress
from roomreel.scene.averaging import solve_symmetric
from roomreel.scene.features import ranks
from roomreel.scene.poses import Poses, readout_time, tolerance
from roomreel.scene.tracks import Tracks

_BLOCK = 14
_MAX_SIGHTINGS = 8
"""Per point, since the cost grows with the square of this."""
_LEAST_DAMPING = 2e-9
"""More slows the correction of a walk's drift. With less, the whole scene spins, since nothing else holds it."""
_MENDING_DAMPING = 1e-5
_LEAST_SKEW_PX = 0.7


@dataclass(frozen=True)
class Effort:
    per_view: int
    """Roughly how many sightings of each frame take part."""
    iterations: int
    slack: float
    """How many times the usual tolerance the poses may still be off by."""
    shutter: bool


@dataclass(frozen=True, eq=False)
class _State:
    rotations: Floats
    points: Floats
    values: Floats
    """The unknowns. Turns are folded into `rotations` at each step."""


def adjust(poses: Poses, xy: list[Floats], tracks: Tracks, effort: Effort, progress: Progress) -> Poses:
    """Refine poses and lenses. With `effort.shutter`, a first call finds the readout time and a second each skew."""
    if not len(tracks.points):
        return poses
    problem = _Problem(poses, xy, _thin(tracks, effort.per_view), effort)
    state, damping = problem.start, 1e-7 if effort.slack > 3 else _LEAST_DAMPING
    fit = _Fit.of(problem, state)
    for _ in range(effort.iterations):
        progress.update("Refining cameras")
        trial = problem.step(state, fit, damping)
        better = _Fit.of(problem, trial)
        if better.cost > fit.cost and damping < _MENDING_DAMPING:
            # A long step along the drift is right in the large and untidy in the small. A short one tidies it.
            trial = problem.step(trial, better, _MENDING_DAMPING)
            better = _Fit.of(problem, trial)
        if not better.cost < fit.cost:
            damping = max(damping * 100, 1e-7)
            continue
        settled = better.cost > fit.cost * (1 - 1e-3) and damping <= 1e-7
        state, fit, damping = trial, better, max(damping / 30, _LEAST_DAMPING)
        if settled:
            break
    blocks = problem.blocks(state)
    cameras = {camera.camera_id: pycolmap.Camera(camera.todict()) for camera in poses.cameras}
    for camera, block in zip(poses.cameras, blocks, strict=True):
        cameras[camera.camera_id].params = block[9:]
    skewed = np.median(np.linalg.norm(blocks[:, 6:9], axis=1) * blocks[:, 9]) > _LEAST_SKEW_PX
    return Poses(
        [cameras[camera.camera_id] for camera in poses.cameras],
        state.rotations,
        blocks[:, 3:6],
        poses.depths,
        blocks[:, 6:9] * skewed,
    )


class _Problem:
    """The unknowns are 9 for each frame, then 6 for each lens: its parameters and its readout time."""

    def __init__(self, poses: Poses, xy: list[Floats], tracks: Tracks, effort: Effort) -> None:
        count, self.tracks = len(xy), tracks
        sizes = [(camera.width, camera.height) for camera in poses.cameras]
        self.seen = tracks.lookup(xy)
        self.time = tracks.lookup([readout_time(points, size) for points, size in zip(xy, sizes, strict=True)])
        self.noise = np.array([tolerance(camera) / 4 for camera in poses.cameras])[tracks.frame, None]
        self.knee = 0.8 * effort.slack**0.6
        _, first, lens = np.unique([camera.camera_id for camera in poses.cameras], True, True)
        frames, shared = np.arange(count)[:, None], 9 * count + 6 * lens[:, None]
        rates = _turn_rates(poses.rotations)
        rows = _BLOCK * frames + [*range(_BLOCK), 6, 7, 8]
        columns = np.hstack([9 * frames + range(9), shared + [0, 1, 2, 3, 4, 5, 5, 5]])  # noqa: RUF005
        entries = np.hstack([np.ones((count, _BLOCK)), rates])
        self.tie = sparse.csr_array((entries.ravel(), (rows.ravel(), columns.ravel())))

        own = np.hstack([np.zeros((count, 3)), poses.positions, np.zeros((count, 3))])
        own_spread = np.full((count, 9), np.inf)
        lenses, expected, spread = [], [], []
        for index, frame in enumerate(first):
            camera, members = poses.cameras[frame], lens == index
            readout = np.vdot(rates[members], poses.skews[members]) / (np.vdot(rates[members], rates[members]) + 1e-12)
            own[members, 6:] = poses.skews[members] - readout * rates[members]
            # The turn between neighbouring frames tells only roughly how fast the camera turned during one.
            own_spread[members, 6:] = 0.4 * abs(readout) * rates[members].std() + 1e-7
            focal, centre = camera.params[0], np.divide(sizes[frame], 2)
            lenses.append([*camera.params, readout])
            expected.append([focal, *centre, 0, 0, 0])
            trust = 0.003 if camera.has_prior_focal_length else 0.05
            free = effort.shutter and members.sum() >= 20
            spread.append([trust * focal, *[0.004 * centre.max()] * 2, 0.02, 0.005, 0.05 if free else 1e-7])
        self.start = _State(poses.rotations, tracks.points, np.append(own, lenses))
        self.expected = np.append(np.zeros_like(own), expected)
        self.stiffness = np.append(own_spread, spread) ** -2

    def blocks(self, state: _State) -> Floats:
        return np.asarray((self.tie @ state.values).reshape(-1, _BLOCK))

    def step(self, state: _State, fit: "_Fit", damping: float) -> _State:
        point, frame, count = self.tracks.point, self.tracks.frame, len(state.rotations)
        starts = np.concatenate([[0], np.cumsum(self.tracks.lengths())])
        by_camera, by_point, residual = fit.linearised(self, state)
        curvature = np.add.reduceat(by_point.mT @ by_point, starts[:-1])
        curvature += np.eye(3) * (damping * np.trace(curvature, axis1=1, axis2=2) + 1e-9)[:, None, None]
        whiten = np.linalg.inv(np.linalg.cholesky(curvature))
        by_point = whiten[point] @ by_point.mT
        pull = np.add.reduceat(by_point @ residual[:, :, None], starts[:-1]).ravel()
        cameras = sparse.bsr_array((by_camera, frame, np.arange(len(frame) + 1)), (2 * len(frame), _BLOCK * count))
        coupling = sparse.bsr_array((by_point @ by_camera, frame, starts), (3 * len(state.points), _BLOCK * count))
        cameras_t, coupling_t = cameras.T, coupling.T
        direct = cameras_t @ cameras
        diagonal = self.stiffness + 0.1 * damping * (self.tie.T.power(2) @ direct.diagonal()) + 1e-6
        matrix = self.tie.T @ (direct - coupling_t @ coupling).tocsr() @ self.tie + sparse.diags_array(diagonal)
        gradient = self.tie.T @ (cameras_t @ residual.ravel() - coupling_t @ pull)
        change = -solve_symmetric(matrix, gradient + self.stiffness * (state.values - self.expected))
        blocks = (self.tie @ change).reshape(-1, _BLOCK)
        moves = -(whiten.mT @ (pull + coupling @ blocks.ravel()).reshape(-1, 3, 1))[:, :, 0]

        # A projection is nearly linear in inverse depth, so stepping in that keeps far points from overshooting.
        anchor = frame[starts[:-1]]
        origin, shift = self.blocks(state)[anchor, 3:6], blocks[anchor, 3:6]
        offset, moves = state.points - origin, moves - shift
        outwards = (moves * offset).sum(axis=1, keepdims=True) / (offset**2).sum(axis=1, keepdims=True)
        points = origin + shift + (offset + moves - outwards * offset) / np.clip(1 - outwards, 0.3, 3)
        turns = Rotation.from_rotvec(blocks[:, :3]).as_matrix()
        return _State(state.rotations @ turns, points, state.values + change)


@dataclass(frozen=True, eq=False)
class _Fit:
    """Every sighting's projection in one state."""

    still: Floats
    """(N, 3) in the camera's axes halfway through the readout."""
    skew: Floats
    local: Floats
    lens: Floats
    residual: Floats
    """(N, 2), in units of the noise."""
    cost: float

    @classmethod
    def of(cls, problem: _Problem, state: _State) -> Self:
        tracks = problem.tracks
        block = problem.blocks(state)[tracks.frame]
        still = np.einsum("nji,nj->ni", state.rotations[tracks.frame], state.points[tracks.point] - block[:, 3:6])
        skew = block[:, 6:9] * problem.time
        local = still + np.cross(skew, still)
        local[:, 2] = np.maximum(local[:, 2], 0.05 * np.linalg.norm(local, axis=1))
        plane, lens = local[:, :2] / local[:, 2:], block[:, 9:]
        radius2 = (plane**2).sum(axis=1, keepdims=True)
        pixels = lens[:, :1] * (1 + radius2 * (lens[:, 3:4] + radius2 * lens[:, 4:])) * plane + lens[:, 1:3]
        residual = (pixels - problem.seen) / problem.noise
        cauchy = problem.knee**2 * np.log1p((residual**2).sum(axis=1) / problem.knee**2).sum()
        return cls(
            still, skew, local, lens, residual, cauchy + problem.stiffness @ (state.values - problem.expected) ** 2
        )

    def linearised(self, problem: _Problem, state: _State) -> tuple[Floats, Floats, Floats]:
        """The Jacobians by block (N, 2, 14) and by point (N, 2, 3), and the residuals, all robustly weighted."""
        weight = (1 + (self.residual**2).sum(axis=1, keepdims=True) / problem.knee**2) ** -0.5
        gain = (weight / problem.noise)[:, :, None]
        plane = (self.local[:, :2] / self.local[:, 2:])[:, :, None]
        radius2 = (plane**2).sum(axis=1, keepdims=True)
        focal, k1, k2 = (self.lens[:, k, None, None] for k in (0, 3, 4))
        stretch = 1 + radius2 * (k1 + radius2 * k2)
        by_plane = (stretch * np.eye(2) + (2 * k1 + 4 * k2 * radius2) * plane * plane.mT) * (focal * gain)
        by_local = np.concatenate([by_plane, -by_plane @ plane], axis=2) / self.local[:, 2, None, None]
        by_still, by_k1 = by_local + np.cross(by_local, self.skew[:, None]), focal * gain * radius2 * plane
        by_point = by_still @ state.rotations[problem.tracks.frame].mT
        by_skew = np.cross(self.still[:, None], by_local) * problem.time[:, :, None]
        pose = [np.cross(by_still, self.still[:, None]), -by_point, by_skew]
        lens = [stretch * gain * plane, gain * np.eye(2), by_k1, by_k1 * radius2]
        return np.concatenate(pose + lens, axis=2), by_point, self.residual * weight


def _turn_rates(rotations: Floats) -> Floats:
    """(N, 3): the mean of the turns to a frame from the one before and on to the next. A jump counts as none."""
    turns: Floats = Rotation.from_matrix(rotations[:-1].mT @ rotations[1:]).as_rotvec()
    turns[np.linalg.norm(turns, axis=1) > 0.8] = 0
    return np.asarray((np.vstack([turns[:1], turns]) + np.vstack([turns, turns[-1:]])) / 2)


def _thin(tracks: Tracks, per_view: int) -> Tracks:
    """Keep long tracks first, with a quota for each pair of frames too, so that thin joints keep theirs."""
    random = np.random.default_rng(0)
    merit = (np.minimum(tracks.lengths(), 5) + 2 * random.random(len(tracks.points)))[tracks.point]
    steps, joint = tracks.steps()
    quota = np.where(np.diff(tracks.frame)[steps] == 1, per_view // 4, per_view // 25)
    chosen = np.zeros(len(tracks.points), bool)
    chosen[tracks.point[ranks(tracks.frame, -merit) < per_view // 3]] = True
    chosen[tracks.point[steps[ranks(joint, -merit[steps]) < quota]]] = True
    return tracks.keeping(chosen[tracks.point] & (ranks(tracks.point, random.random(len(merit))) < _MAX_SIGHTINGS))
