"""The options and results of `train narrator` and `eval narration`."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_narrators(command: Callable[..., ArgumentParser]) -> None:
    command("train narrator", "a narrator that writes in an agency's own style", "--seed", "--device")
    command("eval narration", "summaries, against those that people wrote", "--seed", "--device")


def describe_narrators(result: object) -> str | None:
    """None for the result of any other job."""
    return None
