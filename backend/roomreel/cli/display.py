"""Shows a job's progress on stderr: bars on a terminal, and plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from roomreel.core.progress import Progress, Update

_MOST_BARS = 16
"""A batch has thousands of tasks, and a terminal hides the last lines of a display that is too tall."""


@contextmanager
def shown_progress(is_cancelled: Callable[[], bool]) -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        yield Progress(_log_lines(), lambda text: print(text, file=sys.stderr), is_cancelled)
        return
    columns = bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn()
    with bars.Progress(*columns, bars.TimeRemainingColumn(elapsed_when_finished=True), console=console) as display:
        tasks: dict[str, bars.TaskID] = {}

        def show(update: Update) -> None:
            if update.task not in tasks:
                for earlier in tasks.values():
                    display.update(earlier, total=1, completed=1)
                if len(tasks) >= _MOST_BARS:
                    display.remove_task(tasks.pop(next(iter(tasks))))
                tasks[update.task] = display.add_task(update.task, total=None)
            if update.fraction is not None:
                display.update(tasks[update.task], total=1, completed=update.fraction)

        yield Progress(show, console.print, is_cancelled)


def _log_lines() -> Callable[[Update], None]:
    """One line for each fifth of a task."""
    last = ""

    def log(update: Update) -> None:
        nonlocal last
        line = update.task if update.fraction is None else f"{update.task}: {int(update.fraction * 5) * 20}%"
        if line != last:
            print(last := line, file=sys.stderr, flush=True)

    return log
