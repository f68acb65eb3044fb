"""Running tasks on a Ray cluster that someone else has started."""

import faulthandler
import logging
import math
import os
import socket
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.core.project import MANIFEST
from roomreel.splats.device import Device

T = TypeVar("T")


class Cluster:
    def __init__(self, ray: Any, retries: int) -> None:
        self._ray, self._retries = ray, retries

    def needs(self, device: Device) -> dict[str, int]:
        """A GPU with its share of the processors, or else a whole machine, since training is given a time."""
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if device != "cpu" and (shares := [node["CPU"] // node["GPU"] for node in nodes if node.get("GPU")]):
            return {"num_cpus": max(int(min(shares)), 1), "num_gpus": 1}
        if device == "cuda":
            raise RoomreelError("The Ray cluster has no machine with a GPU. Add one, or use the device 'cpu'.")
        return {"num_cpus": int(min((node["CPU"] for node in nodes), default=1)), "num_gpus": 0}

    def run(
        self, task: str, work: Mapping[int, tuple[Callable[[], T], Device]], progress: Progress
    ) -> Iterator[tuple[int, T | RoomreelError]]:
        """Each result as it comes. Work whose process or machine dies is started again elsewhere."""
        ray, remotes, pending = self._ray, {}, {}
        for device in {device for _, device in work.values()}:
            needs = self.needs(device)
            names = {key: value for key, value in os.environ.items() if key.startswith("ROOMREEL_")}
            environment = {"env_vars": names | {"NUMBA_NUM_THREADS": str(needs["num_cpus"])}}
            remotes[device] = ray.remote(max_retries=self._retries, runtime_env=environment, **needs)(_call)
        try:
            pending = {remotes[device].remote(function): key for key, (function, device) in work.items()}
            while pending:
                progress.update(task, 1 - len(pending) / len(work))
                for ended in ray.wait(list(pending), timeout=0.2)[0]:
                    yield pending.pop(ended), self._result(ended)
            progress.update(task, 1.0)
        finally:
            for unfinished in pending:
                ray.cancel(unfinished)
            # Training saves a checkpoint when it is interrupted, and leaving the cluster would kill it.
            if pending:
                ray.wait(list(pending), num_returns=len(pending), timeout=5)

    def _result(self, reference: object) -> Any:
        try:
            return self._ray.get(reference)
        except self._ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, RoomreelError):
                return error.cause
            return RoomreelError(f"It failed on the cluster: {error.cause!r:.300}. Is this Roomreel on every machine?")
        except self._ray.exceptions.RayError as error:
            return RoomreelError(
                f"Its worker died {self._retries + 1} time(s) ({type(error).__name__}), most often for lack of memory, "
                "or hung. Run this again to resume."
            )


@contextmanager
def connected(address: str, retries: int) -> Iterator[Cluster]:
    """A program that is connected already stays so."""
    try:
        import ray
    except ImportError:
        raise RoomreelError("Ray is not installed. Install it with: pip install 'roomreel[ray]'") from None
    with ExitStack() as stack:
        if not ray.is_initialized():
            try:
                _knock(address)
                with chdir(sys.prefix):  # Ray's workers import from the folder that this is called in.
                    ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
                cause = str(error).strip().partition("\n")[0]
                raise RoomreelError(
                    f"The Ray cluster at '{address}' cannot be used ({cause:.200}). "
                    "Give the HOST:PORT that 'ray start --head' printed, or 'auto'."
                ) from None
            stack.callback(ray.shutdown)
        yield Cluster(ray, retries)


def require_shared(project: Path) -> None:
    """Call this in a task, for a project that has been made, so that no work ends up on a worker's own disk."""
    if not (project / MANIFEST).exists():
        raise RoomreelError(
            f"The machine {socket.gethostname()} does not see {project}. Mount shared storage at one path on all."
        )


@contextmanager
def watchdog(seconds: float) -> Iterator[Progress]:
    """For a task: its process ends, and so Ray starts it again, if it reports no progress for that long."""
    armed = -math.inf

    def rearm(_: object = None) -> None:
        nonlocal armed
        if time.monotonic() - armed > seconds / 100:
            armed = time.monotonic()
            faulthandler.dump_traceback_later(seconds, file=2, exit=True)  # Its thread does not need the GIL.

    rearm()
    try:
        yield Progress(on_update=rearm)
    finally:
        faulthandler.cancel_dump_traceback_later()


def _knock(address: str) -> None:
    """Ray tries a dead address for minutes, and takes 'local' as a wish for a new cluster."""
    if address != "auto":
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("it is not HOST:PORT")
        socket.create_connection((parts.hostname, parts.port), timeout=10).close()


def _call(function: Callable[[], T]) -> T:
    return function()
