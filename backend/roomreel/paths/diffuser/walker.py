"""Simulates a person with a camera in a building that is drawn at random, one room ahead of them.

The route is a list of straight legs, stops and pans. Smoothing it over time gives the walker inertia: corners are
rounded and taken slowly. The camera looks where the walker will be going a moment later.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

from roomreel.core.arrays import Floats
from roomreel.core.poses import poses_from
from roomreel.paths.angles import aimed
from roomreel.paths.diffuser.walks import Walk

_TICK = 0.1
_QUARTER = np.pi / 2


class _Route:
    """Places are complex numbers on the floor. A mark is time, x, y, z, the body's heading, and a pan from it."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.curiosity = float(rng.choice([rng.uniform(0, 0.12), rng.uniform(0.1, 1)], p=[0.6, 0.4]))
        self.speed = rng.uniform(0.55, 1.55) * (1 - 0.6 * self.curiosity)
        self.roominess = np.exp(rng.uniform(0, 1.6 * (1 - self.curiosity)))
        self.time, self.place, self.z, self.facing, self.pan = 0.0, 0j, 1.5, 0.0, 0.0
        self.axis = 1 + 0j
        """The direction in which the last doorway was passed."""
        self.marks: list[tuple[float, ...]] = []
        self._mark(0)
        self.stop(rng.exponential(2))

    def _mark(self, seconds: float) -> None:
        self.time += seconds + 1e-3
        self.marks.append((self.time, self.place.real, self.place.imag, self.z, self.facing, self.pan))

    def go(self, target: complex, rise: float = 0.0, speed: float | None = None) -> None:
        leg = target - self.place
        turn = float(np.angle(leg * np.exp(-1j * self.facing)))
        self.facing += turn
        self._mark(max(abs(turn) - 1.8, 0) * self.rng.uniform(0.2, 1.5))  # Only a sharp turn needs a halt.
        self.place, self.z = target, self.z + rise
        self._mark(abs(leg) / (speed or self.speed * np.exp(self.rng.normal(0, 0.04 + 0.2 * self.curiosity))))

    def stop(self, seconds: float, pan: float = 0.0) -> None:
        self.pan = pan
        self._mark(seconds)
        self.pan = 0.0
        self._mark(abs(pan) / self.rng.uniform(0.4, 1.2))

    def perhaps_look_round(self) -> None:
        if self.rng.random() < 0.03 + 0.45 * self.curiosity:
            pan = self.rng.normal(0, 0.25 + self.curiosity)
            self.stop(abs(pan) / self.rng.uniform(0.3, 0.8) + self.rng.exponential(5 - 4 * self.curiosity), pan)

    def corridor(self) -> None:
        bend = self.rng.normal(0, 0.25) * (self.rng.random() < 0.3)
        for _ in range(self.rng.integers(1, 4)):
            self.go(self.place + self.axis * self.rng.uniform(1, 3.5) * self.roominess)
            self.axis *= np.exp(1j * bend)
        self.axis *= np.exp(1j * self.rng.choice([-_QUARTER, _QUARTER, self.rng.normal(0, 0.7)]))
        self.go(self.place + self.axis * self.rng.uniform(0.6, 1.5))

    def room(self) -> None:
        """In at one door, round any furniture, and out by any wall or the same door."""
        rng, door, axis = self.rng, self.place, self.axis
        depth, width = rng.uniform(2.5, 6, 2) * np.sqrt(self.roominess)
        right = -rng.uniform(0.15, 0.85) * width

        def spot(along: float, across: float) -> complex:
            return complex(door + axis * (along * depth + 1j * (right + across * width)))

        self.perhaps_look_round()
        self.go(door + axis * 0.6)
        wall = rng.choice([0, 1, -1, 2], p=[0.34, 0.28, 0.28, 0.1] if self.curiosity < 0.12 else None)
        for _ in range(max(rng.poisson(0.25 + self.curiosity), int(wall == 2))):
            self.pan = rng.normal(0, 1.2) * self.curiosity * (rng.random() < 0.7)  # Filming sideways while walking.
            self.go(spot(rng.uniform(0.3, 0.75), rng.uniform(0.25, 0.75)))
            self.perhaps_look_round()
        self.pan, share = 0.0, rng.uniform(0.25, 0.85)
        way_out = door if wall == 2 else spot(1, share) if wall == 0 else spot(share, (wall + 1) / 2)
        self.axis *= 1j**wall
        self.go(way_out - self.axis * 0.5)
        self.go(way_out + self.axis * 0.3)

    def hall(self) -> None:
        """Open floor, crossed in curves of any tightness."""
        bend, spread = 0.0, self.rng.uniform(0.05, 0.4)
        for _ in range(self.rng.integers(4, 8 + int(4 * self.roominess))):
            bend = 0.7 * bend + self.rng.normal(0, 0.7 * spread)
            self.axis *= np.exp(1j * bend)
            self.go(self.place + self.axis, speed=self.speed)
        self.perhaps_look_round()

    def stairs(self) -> None:
        """Flights joined by straight, quarter or half landings. A large building's may be long, or moving."""
        rng = self.rng
        slope, speed = rng.choice([-1, 1]) * rng.uniform(0.35, 0.75), rng.uniform(0.3, 0.9)
        run, well = rng.uniform([1.2, 0.8], [4.2, 2.4]) * self.roominess ** rng.uniform(0, 0.8)
        side, quarters = 1j * rng.choice([-1, 1]), rng.choice(3, p=[0.35, 0.2, 0.45])
        self.pan = side.imag * rng.uniform(0, 0.5) * (quarters > 0) * (rng.random() < 0.4)  # Peering round the well.
        for _ in range(rng.integers(1, rng.choice([3, 11]))):
            self.go(self.place + self.axis * run, slope * run, speed)
            self.go(self.place + self.axis * rng.uniform(0.5, 0.5 + well / 2), speed=0.8 * self.speed)
            for length in [well, 0.6][2 - quarters :]:
                self.axis *= side
                self.go(self.place + self.axis * length, speed=0.8 * self.speed)
        self.pan = 0.0

    def winding_stairs(self) -> None:
        rng = self.rng
        bend, slope = rng.choice([-0.5, 0.5]) / rng.uniform(0.7, 3), rng.choice([-1, 1]) * rng.uniform(0.25, 0.7)
        speed, self.pan = rng.uniform(0.35, 0.95), bend * rng.uniform(-0.2, 1)
        for _ in range(rng.integers(10, 60)):
            self.axis *= np.exp(1j * bend)
            self.go(self.place + self.axis / 2, slope / 2, speed * np.exp(rng.normal(0, 0.1)))
        self.pan = 0.0

    def lift(self) -> None:
        """Wait, step in, turn to face the door, ride, and step out."""
        rng, door, rise = self.rng, self.place, self.rng.choice([-3.2, 3.2]) * self.rng.integers(1, 5)
        self.stop(rng.exponential(6))
        self.go(door + self.axis * rng.uniform(1.5, 3), speed=0.7 * self.speed)
        self.facing += rng.choice([-np.pi, np.pi])
        self._mark(rng.uniform(1.5, 3))
        self.stop(rng.uniform(2, 7))
        self.z += rise
        self._mark(abs(rise) / rng.uniform(0.5, 1.6))
        self.stop(rng.uniform(2, 5))
        self.axis *= -1
        self.go(door + self.axis * 0.5)


def simulate_walk(rng: np.random.Generator, seconds: float) -> Walk:
    route = _Route(rng)
    kinds = route.corridor, route.room, route.hall, route.stairs, route.winding_stairs, route.lift
    odds = rng.dirichlet([2.5, 2.5, 1.5, 1.3, 0.3, 0.25])
    while route.time < seconds:
        kinds[rng.choice(len(kinds), p=odds)]()
    times = np.arange(0, seconds, _TICK)

    def drift(spread: float, memory: float) -> Floats:
        """Slow noise."""
        keep = np.exp(-_TICK / memory)
        kicks = rng.normal(0, spread * np.sqrt(1 - keep**2), len(times))
        values: Floats = gaussian_filter1d(lfilter([1], [1, -keep], kicks, zi=[rng.normal(0, spread)])[0], 3)
        return values

    marks = np.array(route.marks)
    clock = np.cumsum(np.exp(drift(rng.uniform(0.03, 0.15), rng.uniform(2, 8)))) * _TICK
    track = np.array([np.interp(clock, marks[:, 0], column) for column in marks.T[1:]])
    inertia = rng.uniform(0.3, 0.65) * route.roominess**0.4
    x, y, z, facing, pan = gaussian_filter1d(track, inertia / _TICK, axis=1, mode="nearest")

    # Nobody walks dead straight, and the body turns with each swerve.
    moving = np.abs(np.gradient(x + 1j * y, _TICK))
    sway = gaussian_filter1d(drift(rng.uniform(0.03, 0.16) * route.roominess**0.7, 6), 9)
    sway = np.cumsum(np.gradient(sway) * np.minimum(moving / route.speed, 1))
    ground = x + 1j * y + 1j * np.exp(1j * facing) * sway
    course = facing + np.angle(np.gradient(ground, _TICK) * np.exp(-1j * facing) + 0.1)
    heading = np.interp(times + rng.uniform(-0.3, 0.9), times, gaussian_filter1d(course, rng.uniform(1, 6)))
    glances = np.exp(rng.uniform(np.log(0.02), np.log(0.3))) + 0.3 * route.curiosity
    askew = float(rng.choice([0.07, 0.3, 2], p=[0.55, 0.37, 0.08]))  # Some hold the camera aside, or walk backwards.
    heading += (
        pan + rng.normal(0, askew) + drift(min(askew, 0.3) * rng.random(), 30) + drift(glances, rng.uniform(1, 5))
    )
    for moment in rng.uniform(0, seconds, rng.poisson(seconds * rng.exponential(0.035))):  # A look aside, in stride.
        heading += rng.normal(0, 0.6) * np.exp(-(((times - moment) / rng.uniform(0.7, 3)) ** 2))
    climb = np.interp(times + rng.uniform(0, 1), times, np.gradient(z, _TICK) * np.minimum(moving / 0.4, 1))
    pitch = (
        rng.normal(-0.1, 0.2) + max(rng.uniform(-0.4, 0.7), 0) * climb + drift(rng.uniform(0.01, 0.05 + glances / 2), 3)
    )
    z += drift(0.02, 3) + 0.01 * moving * np.sin(np.cumsum(moving) * _TICK * 2 * np.pi / 0.7)
    rotations = aimed(heading, pitch, rng.normal(0, 0.05) + drift(rng.uniform(0.01, 0.06), 2))
    return Walk(times, poses_from(np.column_stack([ground.real, ground.imag, z]), rotations))
