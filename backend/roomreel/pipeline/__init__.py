"""The jobs: which stages run, in what order. This is the Python API; the command line and the server call it too.

Each job skips the work that is up to date, raises `RoomreelError` for a fault that the user can mend, and raises
`Cancelled` when its `progress` asks it to stop. Paths in results are relative to the project.
"""

from collections.abc import Callable

from pydantic import BaseModel

from roomreel.pipeline.films import edit, encode
from roomreel.pipeline.frames import RenderSummary, preview, preview_planes, render
from roomreel.pipeline.inbetweens import InbetweenEvaluation, bridge, eval_inbetween, inbetween, train_inbetween
from roomreel.pipeline.machine import doctor
from roomreel.pipeline.narration import narrate, speak
from roomreel.pipeline.narrators import eval_narration, train_narrator
from roomreel.pipeline.paths import (
    eval_path,
    export_path,
    import_path,
    keyframes,
    path,
    read_path,
    train_path,
    write_path,
)
from roomreel.pipeline.scenes import read_scene, reconstruct
from roomreel.pipeline.splats import convert, export_splats, import_splats, splat
from roomreel.pipeline.tours import SAMPLE_PHOTOS, TourSummary, demo, tour

__all__ = [
    "JOBS",
    "SAMPLE_PHOTOS",
    "InbetweenEvaluation",
    "RenderSummary",
    "TourSummary",
    "bridge",
    "convert",
    "demo",
    "doctor",
    "edit",
    "encode",
    "eval_inbetween",
    "eval_narration",
    "eval_path",
    "export_path",
    "export_splats",
    "import_path",
    "import_splats",
    "inbetween",
    "keyframes",
    "narrate",
    "path",
    "preview",
    "preview_planes",
    "read_path",
    "read_scene",
    "reconstruct",
    "render",
    "speak",
    "splat",
    "tour",
    "train_inbetween",
    "train_narrator",
    "train_path",
    "write_path",
]  # fmt: skip

JOBS: dict[str, Callable[..., BaseModel]] = {
    job.__name__: job
    for job in (
        *(reconstruct, splat, path, render, edit, encode, tour, demo),
        *(import_splats, export_splats, convert),
        *(keyframes, import_path, export_path, train_path, eval_path),
        *(inbetween, bridge, train_inbetween, eval_inbetween),
        *(narrate, speak, train_narrator, eval_narration),
        doctor,
    )
}
