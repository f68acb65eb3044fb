"""Messages to ZeroMQ frames and back: a msgpack header, then the raw bytes of each array."""

import dataclasses
from collections.abc import Sequence
from pathlib import PurePath
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgpack
import numpy as np

from roomreel_protocol.errors import Malformed
from roomreel_protocol.messages import TYPES, VERSION, Array, Layout, Message

Buffer = bytes | memoryview

_ARRAY_EXTENSION = 1
_DEEPEST = 16
_DTYPES = ("<f4", "<f8", "|u1")
# A file name that is not valid UTF-8 reaches Python with surrogates in it, and must come back as the same bytes.
_TEXT_ERRORS = "surrogateescape"


def encode(request_id: str, message: Message) -> list[bytes]:
    """The frames of `message`. Replies carry the id that the client chose for its request."""
    arrays: list[bytes] = []

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            little = value.astype(value.dtype.newbyteorder("<"), copy=False)
            arrays.append(little.tobytes())
            return msgpack.ExtType(_ARRAY_EXTENSION, msgpack.packb([len(arrays), little.dtype.str, value.shape]))
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, PurePath):
            return str(value)
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}

    header = {"version": VERSION, "id": request_id, "type": type(message).__name__, "body": message}
    return [msgpack.packb(header, default=plain, unicode_errors=_TEXT_ERRORS), *arrays]


def decode(frames: Sequence[Buffer]) -> tuple[str, Message]:
    """The request id and the message, with every field checked against its annotation. Arrays view the frames."""

    def array(code: int, data: bytes) -> Array:
        frame, dtype, shape = msgpack.unpackb(data)
        if code != _ARRAY_EXTENSION or dtype not in _DTYPES or frame < 1:
            raise ValueError(f"an array must be one of {', '.join(_DTYPES)}, in a frame after the header")
        return np.frombuffer(frames[frame], dtype).reshape(shape)

    request_id = ""
    try:
        header = msgpack.unpackb(frames[0], ext_hook=array, unicode_errors=_TEXT_ERRORS)
        request_id = _read(str, header["id"], "id")
        if (version := _read(int, header["version"], "version")) != VERSION:
            raise Malformed(
                f"One side speaks version {version} of Roomreel's protocol and the other version {VERSION}. "
                "Install the backend and the Blender extension from the same release.",
                request_id,
            )
        return request_id, _read(TYPES[header["type"]], header["body"], header["type"])
    except (ValueError, TypeError, LookupError) as error:
        reason = f"unknown or missing {error}" if isinstance(error, KeyError) else str(error) or "not msgpack"
        raise Malformed(f"Not a Roomreel message: {reason:.200}.", request_id) from None


def _read(kind: Any, value: Any, where: str) -> Any:
    """Build a value of the annotation `kind` from what msgpack gave."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return None if value is None else _read(arguments[0], value, where)
    if origin is Annotated and _fits(value, arguments[1]):
        return value
    if origin is Literal and isinstance(value, str) and value in arguments:
        return value
    if origin is list and isinstance(value, list):
        return [_read(arguments[0], item, where) for item in value]
    if origin is tuple and isinstance(value, list) and len(value) == len(arguments):
        return tuple(_read(part, item, where) for part, item in zip(arguments, value, strict=True))
    if origin is dict and isinstance(value, dict) and _is_json(value, _DEEPEST):
        return value
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        fields = {field.name: field.type for field in dataclasses.fields(kind)}
        return kind(**{name: _read(fields[name], item, f"{where}.{name}") for name, item in value.items()})
    if type(value) is kind or (kind is float and type(value) is int):
        return kind(value)
    raise ValueError(f"{where} has the wrong type or shape")


def _is_json(value: object, depth: int) -> bool:
    """Arguments and summaries hold only what is sure to reach a worker, and to be encoded again."""
    if isinstance(value, dict):
        return all(isinstance(key, str) for key in value) and _is_json(list(value.values()), depth)
    if isinstance(value, list):
        return depth > 0 and all(_is_json(item, depth - 1) for item in value)
    return value is None or isinstance(value, str | int | float)


def _fits(value: object, layout: Layout) -> bool:
    return (
        isinstance(value, np.ndarray)
        and np.issubdtype(value.dtype, layout.kind)
        and value.ndim == len(layout.shape)
        and all(wanted in (None, length) for wanted, length in zip(layout.shape, value.shape, strict=True))
    )
