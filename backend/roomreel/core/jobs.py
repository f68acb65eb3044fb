"""Makes a function safe to call with a user's arguments, whether they come from Python, a shell or a socket."""

import errno
import inspect
import os
import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, create_model

from roomreel.core.errors import MachineFault, RoomreelError
from roomreel.core.files import first_fault
from roomreel.core.progress import SILENT, made_current

P = ParamSpec("P")
R = TypeVar("R")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Check arguments against the annotations, and turn a wrong one or a full machine into a `RoomreelError`."""
    signature = inspect.signature(function)
    fields = {name: (parameter.annotation, ...) for name, parameter in signature.parameters.items()}
    config = ConfigDict(defer_build=True)
    model = create_model(function.__name__, __config__=config, **fields)  # type: ignore[call-overload]

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            given = signature.bind(*args, **kwargs)
            given.apply_defaults()
            given.arguments.update(model(**given.arguments))
        except TypeError as error:
            raise RoomreelError(f"Wrong arguments to {function.__name__}: {error}.") from None
        except ValidationError as error:
            raise RoomreelError(f"Wrong value for {first_fault(error)}.") from None
        try:
            with made_current(given.arguments.get("progress", SILENT)):
                return function(*given.args, **given.kwargs)
        except RoomreelError:
            raise
        except Exception as error:
            place = next(filter(None, map(given.arguments.get, ("output", "project", "source"))), "The output")
            if message := memory_fault(error) or _disk_fault(error, str(place)):
                raise MachineFault(message) from error
            raise

    return call


def memory_fault(error: Exception) -> str | None:
    """The message for the user, if `error` is some library's way to say that memory ran out."""
    if isinstance(error, RuntimeError) and re.search(r"(CUDA|MPS).*out of memory|_ALLOC_FAILED", str(error)):
        return (
            "The GPU ran out of memory. Close other programs that use it, or choose a lighter preset, a smaller size "
            "or --device cpu, and run this again. Finished work is kept."
        )
    if isinstance(error, MemoryError) or re.search(r"can't allocate memory|Insufficient memory", str(error)):
        return (
            "This machine ran out of memory. Close other programs, or choose a lighter preset or a smaller size, "
            "and run this again. Finished work is kept."
        )
    return None


def _disk_fault(error: Exception, place: str) -> str | None:
    """safetensors has no error number, only its text."""
    for number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        if (cause := os.strerror(number)) in str(error):
            return f"{place} cannot be written: {cause}. Make room on its disk, and run this again to resume."
    if not isinstance(error, OSError):
        return None
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}. Check the path, its permissions and the free space, then run this again."
