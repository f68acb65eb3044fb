"""The options and results of `train narrator` and `eval narration`."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from roomreel.narration.scoring.scores import NarrationEvaluation
    from roomreel.narration.spatial.recipe import NarratorTraining

_ROWS = {
    **{f"bleu_{n}": (f"BLEU-{n}", 3) for n in range(1, 5)},
    "rouge_l": ("ROUGE-L", 3),
    "meteor": ("METEOR", 3),
    "cider": ("CIDEr", 3),
    "bradley_terry": ("Bradley-Terry", 1),
    "recall_75cm": ("Recall at 75 cm", 1),
    "rotation_score": ("Rotation score", 1),
    "sls": ("Spatio-linguistic", 1),
}
"""Each score's label, and its decimals."""


def add_narrators(command: Callable[..., ArgumentParser]) -> None:
    train = command("train narrator", "a narrator that writes in an agency's own style", "--seed", "--device")
    train.add_argument("source", metavar="TOURS", help="a folder of projects, photo folders or videos, with texts")
    train.add_argument("-o", "--output", required=True, metavar="DIR", help="where to write the narrator")
    train.add_argument("--base", metavar="MODEL", help="a Qwen-VL or SmolVLM model: a hub id or a folder")
    for option, purpose in (
        ("--frames", "the most pictures of a tour (default and limit: 96)"),
        ("--side", "shrink pictures to this many pixels, a multiple of 64 (default: 512)"),
        ("--rank", "of the LoRA (default: 64)"),
        ("--batch", "tours in a step (default: 8)"),
    ):
        train.add_argument(option, type=int, metavar="N", help=purpose)
    train.add_argument("--epochs", type=float, nargs=2, metavar="N", help="of each stage (default: 8 8)")
    rates = "the LoRA's in stage one, then the adapter's and the LoRA's in stage two (default: 2e-4 1e-4 1e-6)"
    train.add_argument("--rates", type=float, nargs=3, metavar="RATE", help=rates)
    train.add_argument(
        "--no-scrub", dest="scrub", action="store_false", help="keep names and addresses in written texts"
    )

    score = command("eval narration", "summaries, against those that people wrote", "--seed", "--device")
    score.add_argument("references", metavar="REFERENCES", help="a folder with NAME.txt or NAME.md for each home")
    score.add_argument("methods", nargs="+", metavar="METHOD", help="a folder of texts or projects of the same names")
    score.add_argument("--judge", metavar="MODEL", help="a chat model to compare methods: a hub id or a folder")
    score.add_argument("--once", action="store_true", help="show the judge each pair in one order only")


def describe_training(result: "NarratorTraining", _: Path) -> str:
    taught = f"{result.tours} tour(s), {result.posed} with poses, in {sum(result.steps)} steps"
    return f"Trained a narrator on {taught}, to a loss of {result.losses[-1]:.2f}. It is in {result.folder}."


def describe_scores(result: "NarrationEvaluation", _: Path) -> str:
    lines = _table(f"{result.homes} home(s)", result.methods)
    if result.first_share is not None:
        lean = f"It chose the text shown first in {result.first_share:.0f}% of its answers."
        lines.append(f"The judge compared {result.judgements} pair(s). {lean}")
    return "\n".join(lines)


def _table(corner: str, methods: dict[str, dict[str, float]]) -> list[str]:
    rows = [[corner, *methods]] + [
        [label, *(f"{scores[name]:.{decimals}f}" if name in scores else "-" for scores in methods.values())]
        for name, (label, decimals) in _ROWS.items()
        if any(name in scores for scores in methods.values())
    ]
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return [row[0].ljust(widths[0]) + "".join(map(str.rjust, row[1:], widths[1:])) for row in rows]
