"""Turns a safe route into a videographer's move: a few keys, the Residual Diffuser between them, then the gimbal."""

from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

from roomreel.core.arrays import Bools, Floats
from roomreel.core.poses import moved
from roomreel.paths.diffuser.sampling import diffuse
from roomreel.paths.gimbal import channels_of, make_room, steady
from roomreel.paths.lattice import COMFORT, least_clearance
from roomreel.paths.pace import SPEED, TURN_RATE, Move, time_along
from roomreel.paths.routes import Router
from roomreel.paths.spline import interpolate_smoothly

_WALKING = 1.4
"""People walk this much faster than a calm film moves, and the model knows their pace."""
_STRAY = 0.3
"""Calm seconds that a move may stray from its route, or from the photos, before it is drawn back."""
_NODE = 0.15
_STANDING = 0.05
"""Metres a node. Below this the camera turns on the spot, where a tripod does not shuffle as a person would."""
_SHARES = np.array([1, 0.75, 0.5, 0.25, 0])


def film_move(
    route: Floats, shown: Bools, pinned: Bools, router: Router, *, level: bool, seed: int | None, weights: Path | None
) -> Move:
    """`route` is (N, 4, 4), no two neighbours alike. The move passes near the `shown` and through the `pinned`."""
    clock, channels = time_along(route), channels_of(route)
    keys = _choose_keys(clock, channels, shown, router)
    knots, walked = diffuse(
        clock[keys] / _WALKING, route[keys], seed=seed, weights=weights, guide=lambda *both: _guide(router, *both)
    )

    pins = clock[pinned]
    first = np.append(0, np.ceil(np.diff(pins) / _NODE).astype(int).cumsum())
    times, on_pin = np.interp(np.arange(first[-1] + 1), first, pins), np.isin(np.arange(first[-1] + 1), first)
    wanted = channels_of(interpolate_smoothly(knots * _WALKING, walked, times))
    wanted[:, 5] *= not level
    loose = (np.abs(times - pins[np.searchsorted(pins, times).clip(1) - [[1], [0]]]).min(axis=0) / 0.6).clip(0, 1)
    safe = make_room(router.clearance, make_interp_spline(clock, channels[:, :3], k=1)(times), loose)
    return steady(times, wanted, safe, on_pin, router.clearance)


def _choose_keys(clock: Floats, channels: Floats, shown: Bools, router: Router) -> list[int]:
    """The views to show, and as few others as keep straight lines between keys clear and near the route."""
    places, scaled = channels[:, :3], channels[:, :5] / [SPEED, SPEED, SPEED, TURN_RATE, TURN_RATE]
    room, keys = router.clearance(places), np.flatnonzero(shown).tolist()
    spans = list(pairwise(keys))
    while spans:
        a, b = spans.pop()
        if b - a < 2:
            continue
        share = ((clock[a + 1 : b] - clock[a]) / (clock[b] - clock[a]))[:, None]
        strays = np.linalg.norm(scaled[a] + share * (scaled[b] - scaled[a]) - scaled[a + 1 : b], axis=1)
        narrowest = room[a : b + 1].min(initial=COMFORT)
        tight = least_clearance(router.clearance, places[[a]], places[[b]])[0] < narrowest - 0.08
        if tight or strays.max() > _STRAY or abs(channels[b, 3] - channels[a, 3]) > 2 or clock[b] - clock[a] > 10:
            keys.append(middle := a + 1 + int((strays + 1e-3 * (share * (1 - share))[:, 0]).argmax()))
            spans += [(a, middle), (middle, b)]
    return sorted(keys)


def _guide(router: Router, spline: Floats, residual: Floats) -> Floats:
    """Keep as much of each node's residual as takes it no nearer a surface, and no further from the photos."""
    moving = (np.linalg.norm(np.gradient(spline[:, :3, 3], axis=0), axis=1) / _STANDING).clip(max=1)
    residual = np.hstack([residual[:, :3] * moving[:, None], residual[:, 3:]])
    tried = (_SHARES[:, None, None] * residual).reshape(-1, 6)
    poses = moved(np.tile(spline, (len(_SHARES), 1, 1)), tried)
    room = router.clearance(poses[:, :3, 3]).reshape(len(_SHARES), -1)
    strangeness = router.strangeness(poses).reshape(len(_SHARES), -1)
    fine = (room >= np.minimum(room[-1], COMFORT)) & (strangeness <= strangeness[-1] + _STRAY / 2)
    share = gaussian_filter1d(minimum_filter1d(_SHARES[fine.argmax(axis=0)], 3), 0.7)
    return np.asarray(residual * share[:, None])
