"""The jobs: which stages run, in what order. This is the Python API; the command line and the server call it too.

Each job skips the work that is up to date, raises `RoomreelError` for a fault that the user can mend, and raises
`Cancelled` when its `progress` asks it to stop. Paths in results are relative to the project.
"""

from collections.abc import Callable

from pydantic import BaseModel

from roomreel.pipeline.films import edit, encode, export, media, read_settings, recut, write_settings
from roomreel.pipeline.frames import RenderSummary, preview, preview_planes, render
from roomreel.pipeline.inbetweens import InbetweenEvaluation, bridge, eval_inbetween, inbetween, train_inbetween
from roomreel.pipeline.machine import doctor
from roomreel.pipeline.masters import master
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
from roomreel.pipeline.scenes import gather, read_scene, reconstruct
from roomreel.pipeline.splats import convert, export_splats, import_splats, splat
from roomreel.pipeline.tours import SAMPLE_PHOTOS, TourSummary, demo, prepare, tour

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
    "export",
    "export_path",
    "export_splats",
    "gather",
    "import_path",
    "import_splats",
    "inbetween",
    "keyframes",
    "master",
    "media",
    "narrate",
    "path",
    "prepare",
    "preview",
    "preview_planes",
    "read_path",
    "read_scene",
    "read_settings",
    "reconstruct",
    "recut",
    "render",
    "speak",
    "splat",
    "tour",
    "train_inbetween",
    "train_narrator",
    "train_path",
    "write_path",
    "write_settings",
]

JOBS: dict[str, Callable[..., BaseModel]] = {
    job.__name__: job
    for job in (
        *(reconstruct, splat, path, render, edit, encode, tour, demo),
        *(import_splats, export_splats, convert),
        *(keyframes, import_path, export_path, train_path, eval_path),
        *(inbetween, bridge, train_inbetween, eval_inbetween),
        *(narrate, speak, train_narrator, eval_narration),
        *(gather, prepare, export, recut, media, master, read_settings, write_settings),
        doctor,
    )
}
