from .films import edit, encode, export, media, read_settings, recut, write_settings
from .frames import RenderSummary, preview, preview_planes, render
from .inbetweens import InbetweenEvaluation, bridge, eval_inbetween, inbetween, train_inbetween
from .jobs import JOBS
from .machine import doctor
from .masters import encode_master, master
from .narration import narrate, speak
from .narrators import eval_narration, train_narrator
from .paths import eval_path, export_path, import_path, keyframes, path, read_path, train_path, write_path
from .scenes import gather, read_scene, reconstruct
from .splats import convert, export_splats, import_splats, splat
from .tours import SAMPLE_PHOTOS, TourSummary, demo, prepare, tour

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
    "encode_master",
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
