"""The jobs that a command, a client of the server or a batch may ask for by name."""

from collections.abc import Callable, Iterator, Mapping
from importlib import import_module

from pydantic import BaseModel

_NAMES = (
    *("reconstruct", "splat", "path", "render", "edit", "encode", "tour", "demo"),
    *("import_splats", "export_splats", "convert"),
    *("keyframes", "import_path", "export_path", "train_path", "eval_path"),
    *("inbetween", "bridge", "train_inbetween", "eval_inbetween"),
    *("narrate", "speak", "train_narrator", "eval_narration"),
    *("gather", "prepare", "export", "recut", "media", "master", "encode_master"),
    *("read_settings", "write_settings", "doctor"),
)
Job = Callable[..., BaseModel]


class _Jobs(Mapping[str, Job]):
    """Looking one up loads its own stages, and no others."""

    def __getitem__(self, name: str) -> Job:
        if name not in _NAMES:
            raise KeyError(name)
        job: Job = getattr(import_module("roomreel.pipeline"), name)
        return job

    def __iter__(self) -> Iterator[str]:
        return iter(_NAMES)

    def __len__(self) -> int:
        return len(_NAMES)


JOBS = _Jobs()
