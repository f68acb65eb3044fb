"""The jobs that train a narrator and score summaries."""

from pydantic import BaseModel

from roomreel.core.jobs import checked
from roomreel.core.progress import SILENT, Progress


@checked
def train_narrator(*, progress: Progress = SILENT) -> BaseModel:
    raise NotImplementedError


@checked
def eval_narration(*, progress: Progress = SILENT) -> BaseModel:
    raise NotImplementedError
