"""From a scene and the user's wishes to a camera for every frame."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from roomreel.core.arrays import Floats, Ints, Size
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.paths.angles import without_roll
from roomreel.paths.camera_path import CameraPath
from roomreel.paths.clearance import Clearance
from roomreel.paths.gimbal import upright
from roomreel.paths.keyframes import Method
from roomreel.paths.pace import Hold, Move, Shot, lay_out, natural_seconds, time_along
from roomreel.paths.routes import Router
from roomreel.paths.spline import interpolate_smoothly
from roomreel.paths.stops import Stop, Waypoint, find_view, with_pins, worth_showing
from roomreel.scene.model import Scene, View

Order = Literal["keep", "route"]

_MARGIN = 1.08
"""The film's lens is this much longer than the photos', to keep what no photo saw out of the corners."""
_MOST_SHIFT = np.radians(25)
"""Of pitch that becomes lens shift. Beyond it the picture stretches more than leaning walls would offend."""
_SHORTEST_TOUR = 12.0
_ALIKE = 1e-3
"""Calm seconds within which two poses are one: under a millimetre."""


class Request(BaseModel):
    """See `roomreel.pipeline.path`."""

    method: Method = "diffuser"
    stops: list[Stop] = []
    pins: list[str] = []
    holds: dict[str, float] = {}
    order: Order = "keep"
    seconds: float | None = None
    pace: float = 1.0
    seed: int | None = None
    level: bool = True
    weights: Path | None = None
    fps: float = 30.0
    size: Size = (1920, 1080)


def film_lens(views: Sequence[View], size: Size) -> Floats:
    focal = _MARGIN * np.median([view.camera.reframed(size).lens[:2] for view in views])
    return np.array([focal, focal, size[0] / 2, size[1] / 2])


class Planner:
    """Keeps what it has worked out about one scene, so that a second path comes quickly."""

    def __init__(self, scene: Scene, clearance: Clearance) -> None:
        self._scene, self._clearance = scene, clearance
        self._routers: dict[int, Router] = {}

    def plan(self, request: Request, progress: Progress) -> tuple[CameraPath, list[str]]:
        """The path, and the photos that it shows."""
        waypoints = self._waypoints(request)
        runs = list(self._runs(waypoints, request, progress))
        shots = [self._shot(*run, request) for run in progress.track("Planning the path", runs, len(runs))]
        natural = natural_seconds(shots, request.pace)
        seconds = request.seconds or (natural if request.stops else max(natural, _SHORTEST_TOUR / request.pace))
        if request.seconds and seconds < 0.9 * natural:
            progress.note(f"{seconds:g} s is faster than a calm pace, which would take {natural:.0f} s")
        frames = lay_out(shots, seconds, request.fps)
        counts, poses = [len(shot) for shot in frames], np.concatenate(frames)
        lens = np.repeat([film_lens([w.view for w in run], request.size) for run, _ in runs], counts, axis=0)
        if request.level and request.method == "diffuser":
            poses, shift = upright(poses, _MOST_SHIFT)
            lens[:, 3] += lens[:, 1] * np.tan(shift)
        path = CameraPath(request.fps, request.size, poses, lens, tuple(np.cumsum(counts)[:-1].tolist()))
        return path, [waypoint.view.name for waypoint in waypoints if waypoint.is_photo]

    @cached_property
    def _worth_showing(self) -> list[View]:
        return worth_showing(self._scene)

    def _router(self, part: int) -> Router:
        if part not in self._routers:
            self._routers[part] = Router([view for view in self._scene.views if view.part == part], self._clearance)
        return self._routers[part]

    def _waypoints(self, request: Request) -> list[Waypoint]:
        views = self._scene.views
        holds = {find_view(views, name): seconds for name, seconds in request.holds.items()}
        waypoints = [Waypoint.from_stop(stop, views) for stop in request.stops] or with_pins(
            self._worth_showing, {*holds, *(find_view(views, name) for name in request.pins)}, views
        )
        if unvisited := holds.keys() - {waypoint.view for waypoint in waypoints if waypoint.is_photo}:
            raise RoomreelError(
                f"The path cannot hold on {unvisited.pop().name}, which is not among its photos. Add it."
            )
        waypoints = [replace(w, hold=holds.get(w.view, w.hold)) if w.is_photo else w for w in waypoints]
        if request.order == "route":
            parts = dict.fromkeys(waypoint.view.part for waypoint in waypoints)
            waypoints = [
                w for p in parts for w in self._router(p).short_order([w for w in waypoints if w.view.part == p])
            ]
        if request.level and not (request.stops and request.method == "spline"):
            waypoints = [replace(waypoint, pose=self._levelled(waypoint)) for waypoint in waypoints]
        return waypoints

    def _levelled(self, waypoint: Waypoint) -> Floats:
        view = waypoint.view
        return without_roll(waypoint.pose[None])[0] if waypoint.pinned else self._router(view.part).framing(view)

    def _runs(
        self, waypoints: list[Waypoint], request: Request, progress: Progress
    ) -> Iterator[tuple[list[Waypoint], list[Floats]]]:
        """Waypoints that one shot can join, with the route from each to the next."""
        for part, group in groupby(waypoints, key=lambda waypoint: waypoint.view.part):
            run: list[Waypoint] = [next(group)]
            legs: list[Floats] = []
            for waypoint in group:  # noqa: B031
                plain = request.method == "spline" and request.stops
                leg = np.array([run[-1].pose, waypoint.pose]) if plain else self._router(part).route(run[-1], waypoint)
                if leg is None:
                    progress.note(f"No clear way is known from {run[-1].view.name} to {waypoint.view.name}: cutting")
                    yield run, legs
                    run, legs = [waypoint], []
                else:
                    run, legs = [*run, waypoint], [*legs, leg]
            yield run, legs

    def _shot(self, run: list[Waypoint], legs: list[Floats], request: Request) -> Shot:
        """The camera rests at each hold, and moves without a halt between them."""
        shot: Shot = [Hold(run[0].pose, run[0].hold)] if run[0].hold else []
        rests = sorted({0, len(legs), *(index for index, waypoint in enumerate(run) if waypoint.hold)})
        for start, end in pairwise(rests):
            shot += self._move(run[start : end + 1], legs[start:end], request)
            shot += [Hold(run[end].pose, run[end].hold)] if run[end].hold else []
        return shot or [Move.standing(run[0].pose)]

    def _move(self, run: list[Waypoint], legs: list[Floats], request: Request) -> list[Move]:
        route = np.concatenate([legs[0][:1], *(leg[1:] for leg in legs)])
        places = np.cumsum([0, *(len(leg) - 1 for leg in legs)])
        fresh = np.diff(time_along(route), prepend=-1) > _ALIKE
        route, places = route[fresh], (fresh.cumsum() - 1)[places]
        if len(route) < 2:
            return []
        pinned = [0, len(route) - 1, *(place for place, waypoint in zip(places, run, strict=True) if waypoint.pinned)]
        if request.method == "spline":
            chosen = np.arange(len(route)) if request.stops else _thinned(route, places)
            keys = route[chosen]
            knots = time_along(keys)
            curve = partial(interpolate_smoothly, knots, keys)
            as_given = request.stops or not request.level
            move = Move.at_even_pace(curve if as_given else lambda at: without_roll(curve(at)), knots)
            return [move if request.stops else replace(move, pins=move.pins[np.isin(chosen, pinned)])]

        from roomreel.paths.motion import film_move  # torch takes a second to load.

        shown, exact = (np.isin(np.arange(len(route)), marks) for marks in (places, pinned))
        router = self._router(run[0].view.part)
        return [film_move(route, shown, exact, router, level=request.level, seed=request.seed, weights=request.weights)]


def _thinned(route: Floats, places: Sequence[int]) -> Ints:
    """Indices of the views to show, and between them a pose of the route about every second and a half."""
    clock = time_along(route)
    moments = [np.linspace(a, b, 2 + int((b - a) / 1.5)) for a, b in pairwise(clock[list(places)])]
    nearest = np.round(np.interp(np.concatenate(moments), clock, np.arange(len(route)))).astype(int)
    return np.unique(nearest)
