"""Does the adapter carry geometry? Trains SmolVLM on spatial questions, then asks new ones with and without it.

    python -m benchmarks.narrator -o DIR [--homes tuning]

A narrator already in DIR is scored without training again.
"""

import argparse
import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from roomreel.capture.photos import read_photo
from roomreel.core.arrays import Floats
from roomreel.core.progress import Progress
from roomreel.narration.spatial.narrator import Narrator
from roomreel.narration.spatial.recipe import Recipe
from roomreel.narration.spatial.training import Example, train
from roomreel.narration.spatial.weights import WEIGHTS
from roomreel.paths.angles import heading_of, turned
from roomreel.pipeline import SAMPLE_PHOTOS
from sample_home.boxes import distances
from sample_home.plan import Room, draw_plan
from sample_home.walk import plan_walk

HOMES = {"training": range(10_000, 10_400), "tuning": range(20_000, 20_100), "held-out": range(30_000, 30_100)}
KINDS = {
    "side": ("Is the last room left or right of the start?", "Left", "Right"),
    "depth": ("Is the last room ahead of or behind the start?", "Ahead", "Behind"),
    "storey": ("Is the last room upstairs from the start?", "Yes", "No"),
    "facing": ("Does the last view face the same or the opposite way?", "Same", "Opposite"),
}
FRAMES, SIDE = 3, 64
_CLEAR_METRES, _CLEAR_COSINE = 1.0, 0.5
"""A question is asked only where its answer is this clear."""


@dataclass(frozen=True, eq=False)
class Question:
    kind: str
    example: Example


def questions(homes: range, count: int) -> Iterator[Question]:
    """As many of each kind, and of each answer. The pictures are drawn at random, so they give no answer away.

    An earlier frame always gives the other answer, so that the walk's general direction does not tell it either.
    """
    rng = Random(homes.start)
    pictures = [read_photo(file, SIDE) for file in sorted(SAMPLE_PHOTOS.iterdir())]
    for kind, first_answer in itertools.islice(itertools.cycle(itertools.product(KINDS, (True, False))), count):
        while True:
            poses, rooms = _walk(rng.choice(homes))
            frames = sorted(rng.sample(range(len(poses)), FRAMES))
            start = frames[0]
            *earlier, last = (_truth(kind, poses[[start, end]], rooms[start], rooms[end]) for end in frames[1:])
            if last is first_answer and (not first_answer) in earlier:
                break
        request, *answers = KINDS[kind]
        shown = rng.sample(pictures, FRAMES)
        yield Question(kind, Example(kind, shown, list(poses[frames]), answers[not first_answer], request))


@cache
def _walk(seed: int) -> tuple[Floats, list[Room]]:
    """The poses of a walk through a new plan and back, and the room of each."""
    rng = Random(seed)
    plan = draw_plan(rng, storeys=rng.choice([1, 2]))
    there = plan_walk(plan, rng.uniform(1.2, 1.7))
    poses = np.concatenate([there.poses(), replace(there, feet=there.feet[::-1], yaw=there.yaw[::-1] + np.pi).poses()])
    return poses, [plan.rooms[n] for n in distances(poses[:, :3, 3], [room.box for room in plan.rooms]).argmin(1)]


def _truth(kind: str, poses: Floats, first: Room, last: Room) -> bool | None:
    """Whether the kind's first answer is right, by the true plan as seen from the first pose. None if unclear."""
    if first is last:
        return None
    if kind == "storey":
        return last.storey > first.storey
    start, end = heading_of(poses[[0, -1]])
    ahead, left, _ = turned(last.box.centre - poses[0, :3, 3], -start) / _CLEAR_METRES
    measure = {"side": left, "depth": ahead, "facing": np.cos(end - start) / _CLEAR_COSINE}[kind]
    return bool(measure > 0) if abs(measure) > 1 else None


def score(narrator: Narrator, asked: Sequence[Question]) -> dict[str, Counter[str]]:
    """Right answers by kind, for the true trajectory tokens and for each control. Answers are written freely."""
    network, rng = narrator.network, np.random.default_rng(0)
    true = np.array([narrator.trajectory(question.example.poses) for question in asked])  # (questions, frames, width)
    muddled = (list(rng.permutation(np.array(question.example.poses))) for question in asked)
    trials = {
        "true tokens": true,
        "shuffled among all walks": rng.permutation(true.reshape(-1, true.shape[2])).reshape(true.shape),
        "shuffled within each walk": np.array([rng.permutation(walk) for walk in true]),
        "made from shuffled poses": np.array([narrator.trajectory(poses) for poses in muddled]),
    }
    right: dict[str, Counter[str]] = {name: Counter() for name in trials}
    for number, question in enumerate(asked):
        sights = list(map(network.eye.see, question.example.pictures))
        for name, features in trials.items():
            prompt = network.prompter.prompt(sights, list(features[number]), question.example.request)
            right[name][question.kind] += network.reply(prompt, most_tokens=3) == question.example.answer
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--output", type=Path, required=True, help="the narrator's folder")
    parser.add_argument("--homes", choices=["tuning", "held-out"], default="held-out", help="which to ask about")
    parser.add_argument("--examples", type=int, default=1600, help="training questions")
    parser.add_argument("--questions", type=int, default=200)
    options = parser.parse_args()
    if not (options.output / WEIGHTS).exists():
        recipe = Recipe(
            base="HuggingFaceTB/SmolVLM-256M-Instruct", frames=FRAMES, side=SIDE, rank=16, batch=4, epochs=(0.05, 1),
            rates=(1e-3, 4e-3, 5e-4),
        )  # fmt: skip
        examples = (question.example for question in questions(HOMES["training"], options.examples))
        print(train(examples, options.output, recipe, progress=Progress(on_note=print)))
        print(f"Trained in {time.process_time():.0f} CPU seconds")
    asked = list(questions(HOMES[options.homes], options.questions))
    totals = Counter(question.kind for question in asked)
    print(f"{'% right; chance is 50':28}", *(f"{kind:>7}" for kind in (*KINDS, "all")))
    for name, right in score(Narrator.load(options.output, "auto"), asked).items():
        shares = [right[kind] / totals[kind] for kind in KINDS] + [right.total() / len(asked)]
        print(f"{name:28}", *(f"{100 * share:7.1f}" for share in shares))


if __name__ == "__main__":
    main()
