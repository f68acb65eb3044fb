"""The table of results, which is on disk from the start and follows each home."""

from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from roomreel.batch.home import Outcome
from roomreel.batch.plan import Plan
from roomreel.batch.sheet import sheet_bytes
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, bytes_hash, content_hash, set_aside
from roomreel.core.progress import Progress


class Results:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._file, self._delimiter, self._progress = plan.results, plan.delimiter, progress
        self.outcomes = {row: home.outcome(row) for row, home in plan.homes.items()}

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Also keeps a second run of this batch out."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            claim = FileLock(self._file.with_name(f".{self._file.stem}.lock")).acquire(timeout=0)
        except Timeout:
            raise RoomreelError(f"This batch is running already. Follow it in {self._file}.") from None
        with claim:
            self._write()
            yield

    def add(self, outcome: Outcome) -> None:
        self.outcomes[outcome.row] = outcome
        cause = f": {outcome.message}" if outcome.status == "failed" else ""
        self._progress.note(f"Row {outcome.row}, {outcome.input}: {outcome.status}{cause}")
        try:
            self._write()
        except OSError as error:  # On Windows, a spreadsheet that shows the file locks it.
            self._progress.note(f"{self._file} could not be brought up to date ({error.strerror})")

    def _write(self) -> None:
        cells = (["" if value is None else str(value) for _, value in one] for one in self.outcomes.values())
        table = sheet_bytes([list(Outcome.model_fields), *cells], self._delimiter)
        record = self._file.with_name(f".{self._file.stem}.hash")
        found = content_hash(self._file) if self._file.exists() else ""
        if found and not (record.exists() and found.encode() in record.read_bytes()):
            self._progress.note(f"Kept your edited {self._file.name} as {set_aside(self._file).name}")
            found = ""
        # Both hashes, so that the table is known for ours wherever this stops.
        for file, content in ((record, f"{found} {bytes_hash(table)}".encode()), (self._file, table)):
            with atomic(file) as draft:
                draft.write_bytes(content)
