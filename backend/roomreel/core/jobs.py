"""Makes a function safe to call with a user's arguments, whether they come from Python, a shell or a socket."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from pydantic import ConfigDict, ValidationError, create_model

from roomreel.core.errors import RoomreelError
from roomreel.core.files import first_fault

P = ParamSpec("P")
R = TypeVar("R")


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """Check arguments against the annotations, and turn a wrong one or a failing disk into a `RoomreelError`."""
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
            return function(*given.args, **given.kwargs)
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            advice = "Check the path, its permissions and the free space, then run this again."
            raise RoomreelError(f"{where}{error.strerror or error}. {advice}") from error

    return call
