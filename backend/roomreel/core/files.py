"""Atomic writes, content hashes and typed JSON documents."""

import hashlib
import itertools
import json
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from roomreel.core.errors import RoomreelError
from roomreel.core.slips import way_out, with_right_commas

Document = TypeVar("Document", bound=BaseModel)


@contextmanager
def atomic(target: Path) -> Iterator[Path]:
    """Yield a hidden path beside `target`. The file or folder made there replaces `target` if the block succeeds."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".partial-{uuid.uuid4().hex[:8]}{target.suffix}")
    try:
        yield draft
        if draft.is_dir():
            remove(target)
        draft.replace(target)
    finally:
        remove(draft)


def remove(path: Path) -> None:
    """Delete a file or folder if it exists, without following a link."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def numbered(name: str, stem: int | None = None) -> Iterator[str]:
    """`name`, and then its first `stem` letters with -2, -3 and so on."""
    yield name
    yield from (f"{name[:stem]}-{number}" for number in itertools.count(2))


def set_aside(path: Path) -> Path:
    """Rename `path` to the first free `NAME.edited-N` beside it."""
    names = (path.with_name(f"{path.stem}.edited-{n}{path.suffix}") for n in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))


def content_hash(path: Path) -> str:
    """Hash a file, or the names and contents of a folder's files, leaving out those that file managers add."""
    if path.is_dir():
        entries = (p for p in sorted(path.iterdir()) if not p.name.startswith(".") and p.name != "Thumbs.db")
        return value_hash([(entry.name, content_hash(entry)) for entry in entries])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def bytes_hash(data: bytes | memoryview) -> str:
    """What `content_hash` gives for a file of these bytes."""
    return hashlib.sha256(data).hexdigest()[:32]


def value_hash(value: object) -> str:
    """Hash anything that JSON can hold."""
    return bytes_hash(json.dumps(value, sort_keys=True).encode())


def read_text(file: Path) -> str:
    if file.is_dir():
        raise RoomreelError(f"{file} is a folder. Name a text file.")
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise RoomreelError(f"{file} is not UTF-8 text. Name a text file, or save this one as UTF-8.") from None
    if text.startswith("{\\rtf"):
        raise RoomreelError(f"{file} is rich text. Save it as plain text; in TextEdit, use Format > Make Plain Text.")
    return text


def read_document(file: Path, kind: type[Document]) -> Document:
    """Read a JSON file that a user may have edited."""
    text = read_text(file)
    with suppress(ValidationError):
        return kind.model_validate_json(text)
    try:
        return kind.model_validate_json(with_right_commas(text))
    except ValidationError as error:
        raise RoomreelError(f"{file} cannot be read: {first_fault(error)}. {way_out(error, text, kind)}.") from None


def write_document(file: Path, document: BaseModel) -> None:
    with atomic(file) as draft:
        draft.write_text(document.model_dump_json(indent=2) + "\n", encoding="utf-8")


def first_fault(error: ValidationError) -> str:
    """Where the first invalid value is and what is wrong with it, in one line."""
    fault = error.errors()[0]
    what = re.sub(r"^Value error, |, unable to .*", "", re.sub(r"^Input ", "it ", fault["msg"]))
    what = "there is no such field" if fault["type"] == "extra_forbidden" else what
    return f"{'.'.join(map(str, fault['loc']))}: {what}" if fault["loc"] else what
