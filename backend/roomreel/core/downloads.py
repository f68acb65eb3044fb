"""Getting models from the hub: once, with their size said first, and with no network afterwards."""

import io
import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import constants
from rich.filesize import decimal

from roomreel.core.errors import Cancelled, RoomreelError
from roomreel.core.files import atomic, value_hash
from roomreel.core.progress import Progress, current_progress

_WEIGHTS = r"(diffusion_pytorch_)?model(\.safetensors)?(-\d+-of-\d+)?\.safetensors"
_WANTED = re.compile(rf"{_WEIGHTS}|.*\.(json|txt|model|jinja)")
"""No code, no pickle, and no second copy of the weights in another precision."""
_WORTH_SAYING = 100_000


def fetch_model(name: str, part: str) -> Path:
    """The folder of a model, with the files of the subfolders that match `part`. Raises `OSError` if it is not to be
    had, and `RoomreelError` if its download breaks off.
    """
    record = Path(constants.HF_ASSETS_CACHE, "roomreel", f"{value_hash([name, part])}.json")
    with suppress(OSError, ValueError):
        if all(_cached(name, file) for file in json.loads(record.read_bytes())):
            return _snapshot(name)
    try:
        listed = hub.model_info(name, timeout=constants.HF_HUB_ETAG_TIMEOUT)
    except Exception:  # The cache may have been filled by another program, or on another machine.
        return _snapshot(name)
    places = {one.rfilename: one.rfilename.rpartition("/") for one in listed.siblings or ()}
    files = [file for file, (top, _, last) in places.items() if fnmatchcase(top, part) and _WANTED.fullmatch(last)]
    # With the weights last, a download that was cut short cannot pass for a whole one.
    files.sort(key=lambda file: file.endswith(".safetensors"))
    if not (files and files[-1].endswith(".safetensors")):
        raise ConnectionError("the hub has no safetensors weights for it")
    _download(name, [file for file in files if not _cached(name, file, listed.sha)])
    with suppress(OSError), atomic(record) as draft:
        draft.write_text(json.dumps(files))
    return _snapshot(name)


def fetch_file(repository: str, file: str) -> Path:
    """Raises as `fetch_model` does."""
    return _cached(repository, file) or _download(repository, [file])[0]


def _cached(repository: str, file: str, revision: str | None = None) -> Path | None:
    found = hub.try_to_load_from_cache(repository, file, revision=revision)
    return Path(found) if isinstance(found, str) else None


def _snapshot(name: str) -> Path:
    for file in ("config.json", "model_index.json", "vae/config.json", "transformer/config.json"):
        if found := _cached(name, file):
            return found.parents[file.count("/")]
    raise ConnectionError("it is not cached, and the hub does not give it")


def _download(repository: str, files: Sequence[str]) -> list[Path]:
    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        addresses = [hub.hf_hub_url(repository, file) for file in files]
        sizes = [hub.get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT).size or 0 for url in addresses]
    except Exception as error:
        raise ConnectionError("it is not cached, and the hub does not give it") from error
    progress, total, fetched = current_progress(), sum(sizes), []
    if total < _WORTH_SAYING:
        progress = Progress()
    progress.note(f"Downloading {decimal(total)} of {repository}, once, to {constants.HF_HUB_CACHE}")
    task = f"Downloading {repository}"
    try:
        for number, file in enumerate(files):
            progress.update(task, (before := sum(sizes[:number])) / (total or 1))
            bar = _bar(progress, task, before, total or 1)
            fetched.append(Path(hub.hf_hub_download(repository, file, tqdm_class=bar)))
    except Cancelled:
        raise
    except Exception as error:
        # Going on without the model would leave a poorer result on record as finished.
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise RoomreelError(
            f"The download of {repository} ({decimal(total)}) broke off: {cause}. Check the connection and the free "
            f"space in {constants.HF_HUB_CACHE}, and run this again. With HF_HUB_OFFLINE=1 nothing is downloaded."
        ) from error
    progress.update(task, 1.0)
    return fetched


def _bar(progress: Progress, task: str, before: int, total: int) -> Any:
    """A class for the hub to report one file to."""
    caller = threading.current_thread()

    class Bar(hub.utils.tqdm):  # type: ignore[name-defined, misc]
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | {"file": io.StringIO(), "disable": True})
            self._received = 0

        def update(self, n: int = 1) -> None:
            self._received += n
            # A native thread of the hub's reports too, and has nobody to raise a cancel to.
            with suppress(*() if threading.current_thread() is caller else (Cancelled,)):
                progress.update(task, min((before + self._received) / total, 1))

    return Bar
