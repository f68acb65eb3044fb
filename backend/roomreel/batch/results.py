"""The table of results, which is on disk from the start and follows each home."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout
from pydantic import BaseModel

from roomreel.batch.home import Outcome
from roomreel.batch.plan import Plan
from roomreel.batch.sheet import sheet_bytes
from roomreel.core.errors import RoomreelError
from roomreel.core.files import atomic, bytes_hash, content_hash, read_document, set_aside, write_document
from roomreel.core.progress import Progress


class _Record(BaseModel):
    """Hidden beside the table."""

    hashes: list[str] = []
    """Of the table before and after its last writing, so that it is known for ours wherever that stopped."""
    outcomes: list[Outcome] = []


class Results:
    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan, self._file, self._progress = plan, plan.results, progress
        self._record_file, self._record = self._file.with_name(f".{self._file.stem}.json"), _Record()
        self.outcomes = {row: home.outcome(row) for row, home in plan.homes.items()}

    @contextmanager
    def kept(self) -> Iterator[None]:
        """A home that waits shows what the last run made of it. Also keeps a second run of this batch out."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        try:
            claim = FileLock(self._file.with_name(f".{self._file.stem}.lock")).acquire(timeout=0)
        except Timeout:
            raise RoomreelError(f"This batch is running already. Follow it in {self._file}.") from None
        with claim:
            with suppress(FileNotFoundError, RoomreelError):
                self._record = read_document(self._record_file, _Record)
            earlier = {(one.input, one.output): one for one in self._record.outcomes}
            for row, one in self.outcomes.items():
                last = earlier.get((one.input, one.output), one)
                self.outcomes[row] = last.model_copy(update={"row": row, "status": "waiting"})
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
        rows = [dict(one) | self._plan.notes.get(row, {}) for row, one in self.outcomes.items()]
        cells = (["" if value is None else str(value) for value in row.values()] for row in rows)
        table = sheet_bytes([list(rows[0]), *cells], self._plan.delimiter)
        found = content_hash(self._file) if self._file.exists() else ""
        if found and found not in self._record.hashes:
            self._progress.note(f"Kept your edited {self._file.name} as {set_aside(self._file).name}")
            found = ""
        self._record = _Record(hashes=[found, bytes_hash(table)], outcomes=list(self.outcomes.values()))
        write_document(self._record_file, self._record)
        with atomic(self._file) as draft:
            draft.write_bytes(table)
