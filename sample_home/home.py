"""Put a whole home together from a seed: plan, walk, furniture and solids."""

from dataclasses import dataclass
from functools import cached_property
from random import Random

from sample_home.furnishing import WALL_DECOR, furnish
from sample_home.placement import NoSpaceError, Piece
from sample_home.plan import Plan, draw_plan
from sample_home.shell import Solid, build_shell
from sample_home.walk import Walk, plan_walk

DEFAULT_SEED = 110


@dataclass(frozen=True)
class Home:
    seed: int
    blank_walls: bool
    plan: Plan
    walk: Walk
    pieces: tuple[Piece, ...]

    @classmethod
    def from_seed(cls, seed: int = DEFAULT_SEED, *, blank_walls: bool = False) -> "Home":
        """The seed's home. With blank walls it is the same home, less what hangs on them."""
        rng = Random(seed)
        storeys = 2 if rng.random() < 0.3 else 1
        height = round(rng.uniform(1.2, 1.7), 2)
        while True:
            plan = draw_plan(rng, storeys)
            walk = plan_walk(plan, height)
            try:
                pieces = furnish(rng, plan, walk)
            except NoSpaceError:
                continue
            kept = (piece for piece in pieces if not (blank_walls and piece.kind in WALL_DECOR))
            return cls(seed, blank_walls, plan, walk, tuple(kept))

    @cached_property
    def solids(self) -> list[Solid]:
        """The shell, then the furniture."""
        return build_shell(self.plan) + [Solid(p.kind, p.room, p.box) for p in self.pieces]
