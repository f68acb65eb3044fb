"""The options and the results of `batch`, and the options that send work to a Ray cluster."""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomreel.cli.films import add_wishes

if TYPE_CHECKING:
    from roomreel.batch import BatchSummary

_OWN = ("homes", "output", "check", "ray", "retries", "patience")


def add_batches(command: Callable[..., ArgumentParser], render: ArgumentParser) -> None:
    batch = command("batch", "make the films of many homes", "--preset", "--size", "--generator", "--masks", "--device")
    batch.epilog = "A film's options hold for each home whose cell for them is empty."
    batch.add_argument("homes", metavar="HOMES", help="a CSV file with an 'input' column, or a folder of homes")
    batch.add_argument("-o", "--output", metavar="DIR", help="for the projects and the table of results")
    batch.add_argument("--check", action="store_true", help="check every row, and make nothing")
    batch.add_argument("--no-narration", dest="narrate", action="store_false", help="write and speak no script")
    batch.add_argument("--patience", type=float, metavar="MINUTES", help="give up a stuck home after (default: 30)")
    add_wishes(batch)
    for sub in (batch, render):
        sub.add_argument("--ray", metavar="ADDRESS", help="share the work on a Ray cluster: HOST:PORT, or auto")
        sub.add_argument("--retries", type=int, metavar="N", help="how often to resume after a crash (default: 2)")


def with_settings(options: dict[str, Any]) -> dict[str, Any]:
    """With the options that stand for columns gathered into the one argument that holds them."""
    settings = {name: value for name, value in options.items() if name not in _OWN}
    return {name: value for name, value in options.items() if name in _OWN} | {"settings": settings}


def describe_batch(summary: "BatchSummary", _: Path) -> str:
    passed = f" Passed over: {', '.join(Path(one).name for one in summary.passed_over)}." * bool(summary.passed_over)
    if not summary.results:
        return f"All {len(summary.homes)} home(s) are in order.{passed}"
    rows = [("Row", "Home", "Result", "Took", "Film, or cause")]
    for home in summary.homes:
        took = "" if home.work_seconds is None else "{}:{:02d}".format(*divmod(home.work_seconds, 60))
        rows.append((str(home.row), Path(home.output).name, home.status, took, home.film or home.message))
        rows += [("", "", "", "", more) for more in (home.delivery, home.message) if home.film and more]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    counts = ", ".join(f"{count} {status}" for status, count in Counter(home.status for home in summary.homes).items())
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([*lines, f"{counts}.{passed} The table is in {summary.results}."])
