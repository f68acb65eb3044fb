"""The two shapes of the narration's stages: one that goes on without its models, and one that writes texts."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from pydantic import JsonValue

from roomreel.core.files import Document, atomic, read_document, value_hash, write_document
from roomreel.core.models import ModelUnavailable
from roomreel.core.progress import Progress
from roomreel.core.project import NoSummary, Project
from roomreel.narration.models import Models, Role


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
) -> tuple[Document, ModelUnavailable | None]:
    """A stage that writes `file`. If a model cannot be had, it is made without any, and they are tried next time.

    Returns the file as it stands, and what was missing.
    """

    def run(models: Models | None) -> None:
        def work(_: str) -> NoSummary:
            write_document(file, make(models))
            return NoSummary()

        used: JsonValue = [models.setting(role) for role in roles] if models else None
        full = settings | {"models": used}
        project.run_stage(name, work, NoSummary, settings=full, inputs=inputs, outputs=[file], progress=progress)

    try:
        run(models)
    except ModelUnavailable as reason:
        run(None)
        return read_document(file, kind), reason
    return read_document(file, kind), None


def write_stage(project: Project, name: str, texts: Mapping[Path, str], progress: Progress) -> None:
    """Write text files, unless the last run wrote the same. Those that the user has edited since are kept."""

    def work(_: str) -> NoSummary:
        for file, text in texts.items():
            with atomic(file) as draft:
                draft.write_text(text, encoding="utf-8")
        return NoSummary()

    settings: dict[str, JsonValue] = {"texts": value_hash(list(texts.values()))}
    project.run_stage(name, work, NoSummary, settings=settings, inputs=[], outputs=list(texts), progress=progress)
