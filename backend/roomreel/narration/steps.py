"""What the narration's stages share: going on without a model, keeping its answers, and writing texts."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from roomreel.core.files import Document, atomic, read_document, value_hash, write_document
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import NoSummary, Project
from roomreel.narration.models import Models, Role

T = TypeVar("T")


class _Made(BaseModel):
    document: JsonValue = None
    """As the models made it, so that the user's corrections can be told from it."""


def run_with_models(
    project: Project,
    name: str,
    file: Path,
    kind: type[Document],
    make: Callable[[Models | None], Document],
    models: Models,
    roles: Sequence[Role],
    settings: dict[str, JsonValue],
    inputs: Sequence[Path],
    progress: Progress,
    correct: Callable[[Document, Document, Document], Document] | None = None,
) -> tuple[Document, ModelUnavailable | None]:
    """A stage that writes `file`. If a model cannot be had, it is made without any, and they are tried next time.

    `correct(base, theirs, fresh)` gives `fresh` the changes that the user made to `base`, which it replaces.
    Returns the file as it stands, and what was missing.
    """
    theirs = read_document(file, kind) if correct and file.exists() else None

    def run(models: Models | None) -> None:
        def work(_: str) -> _Made:
            fresh, last = make(models), project.last_summary(name, _Made) or _Made()
            made = _Made(document=fresh.model_dump(mode="json") if correct else None)
            if correct and theirs and last.document and (base := kind.model_validate(last.document)) != theirs:
                fresh = correct(base, theirs, fresh)
                progress.note(f"{project.relative(file)} is made anew, with your changes carried over")
            write_document(file, fresh)
            return made

        used: JsonValue = [models.setting(role) for role in roles] if models else None
        full = settings | {"models": used}
        project.run_stage(name, work, _Made, settings=full, inputs=inputs, outputs=[file], progress=progress)

    try:
        run(models)
    except ModelUnavailable as reason:
        run(None)
        return read_document(file, kind), reason
    return read_document(file, kind), None


def remembered(project: Project, kind: TypeAdapter[T], question: object, ask: Callable[[], T]) -> T:
    """A model's answer, kept in the cache, so that a stage which is stopped or made anew asks only what is new."""
    file = project.folder(project.cache / "answers") / f"{value_hash(question)}.json"
    with suppress(FileNotFoundError, ValidationError):
        return kind.validate_json(file.read_bytes())
    answer = ask()
    with atomic(file) as draft:
        draft.write_bytes(kind.dump_json(answer))
    return answer


def write_stage(project: Project, name: str, texts: Mapping[Path, str], progress: Progress) -> None:
    """Write text files, unless the last run wrote the same. Those that the user has edited since are kept."""

    def work(_: str) -> NoSummary:
        for file, text in texts.items():
            with atomic(file) as draft:
                draft.write_text(text, encoding="utf-8")
        return NoSummary()

    settings: dict[str, JsonValue] = {"texts": value_hash(list(texts.values()))}
    project.run_stage(name, work, NoSummary, settings=settings, inputs=[], outputs=list(texts), progress=progress)
