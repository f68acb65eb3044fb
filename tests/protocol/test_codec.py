"""The codec returns what went in, and refuses anything else with a reason."""

import dataclasses
import json
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from roomreel_protocol import messages as m
from roomreel_protocol.codec import decode, encode
from roomreel_protocol.errors import Malformed

quick = settings(max_examples=15, derandomize=True, database=None, deadline=None)
thorough = settings(quick, max_examples=300)

SCALARS = {str: st.text(max_size=8), int: st.integers(-(2**63), 2**63 - 1), float: st.floats(allow_nan=False)}
PLAIN = st.recursive(
    st.one_of(st.none(), st.booleans(), *SCALARS.values()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(SCALARS[str], inner, max_size=3),
    max_leaves=5,
)
CAMERA = m.Camera(np.eye(4), np.array([500.0, 520, 300, 200]), (640, 480))


def values(kind):
    """Any value of an annotation, so that a new message is tested without being listed here."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Annotated:
        dtypes = ["u1"] if arguments[1].kind is np.uint8 else ["<f4", "<f8", ">f8"]
        shape = st.tuples(*(st.just(length) if length else st.integers(0, 3) for length in arguments[1].shape))
        return arrays(st.sampled_from(dtypes), shape).flatmap(lambda a: st.sampled_from([a, np.asfortranarray(a)]))
    if origin in (Union, UnionType):
        return st.none() | values(arguments[0])
    if origin is Literal:
        return st.sampled_from(arguments)
    if origin is list:
        return st.lists(values(arguments[0]), max_size=2)
    if origin is tuple:
        return st.tuples(*map(values, arguments))
    if origin is dict:
        return st.dictionaries(SCALARS[str], PLAIN, max_size=3)
    if dataclasses.is_dataclass(kind):
        return st.builds(kind, **{field.name: values(field.type) for field in dataclasses.fields(kind)})
    return st.booleans() if kind is bool else SCALARS[kind]


def header(kind, body, **others):
    return msgpack.packb({"version": m.VERSION, "id": "7", "type": kind, "body": body, **others})


def array(frame, dtype, shape):
    return msgpack.ExtType(1, msgpack.packb([frame, dtype, shape]))


@pytest.mark.parametrize("kind", m.TYPES.values())
@quick
@given(st.data())
def test_every_message_survives_a_round_trip(kind, data):
    request_id, message = data.draw(SCALARS[str]), data.draw(values(kind))
    decoded_id, decoded = decode(encode(request_id, message))
    assert (decoded_id, type(decoded)) == (request_id, kind)
    np.testing.assert_equal(dataclasses.asdict(decoded), dataclasses.asdict(message))


def test_an_array_travels_as_a_raw_frame():
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 4, 3)
    frames = encode("1", m.Frame(pixels))
    assert frames[1:] == [pixels.tobytes()]
    assert np.shares_memory(decode(frames)[1].pixels, np.frombuffer(frames[1], np.uint8))


def test_arguments_may_be_paths_and_numpy_numbers():
    folder = Path("Séjour été (2)") / "caf\udce9"
    _, submit = decode(encode("1", m.Submit("path", {"project": folder, "size": (np.int64(4), 2)})))
    assert submit.arguments == {"project": str(folder), "size": [4, 2]}


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ([], "Not a Roomreel message"),
        ([b"\xc1"], "not msgpack"),
        ([header("Launch", {})], "'Launch'"),
        ([header("Cancel", {})], "job_id"),
        ([header("Cancel", {"job_id": 3})], "Cancel.job_id has the wrong type"),
        ([header("Cancel", {"job_id": "a", "force": True})], "'force'"),
        ([header("Submit", {"job": "a", "arguments": {"at": msgpack.Timestamp(1)}})], "Submit.arguments"),
        ([header("Submit", {"job": "a", "arguments": {"a": json.loads("[" * 99 + "]" * 99)}})], "Submit.arguments"),
        ([header("Error", {"kind": "other", "message": ""})], "Error.kind"),
        ([header("Frame", {"pixels": array(1, "|u1", [2, 2])}), bytes(4)], "Frame.pixels has the wrong type or shape"),
        ([header("Frame", {"pixels": array(1, "|u1", [10**9, 10**9, 3])}), bytes(3)], "Not a Roomreel message"),
        ([header("Frame", {"pixels": array(1, "|O", [1, 1, 3])}), bytes(24)], "an array must be one of"),
        ([header("Frame", {"pixels": array(2, "|u1", [1, 1, 3])}), bytes(3)], "Not a Roomreel message"),
        ([header("Hello", {}, version=m.VERSION + 1)], "from the same release"),
    ],
)
def test_a_wrong_message_is_refused_with_its_reason(frames, reason):
    with pytest.raises(Malformed, match=reason):
        decode(frames)


@thorough
@given(st.data())
def test_a_damaged_message_is_refused_or_is_still_well_typed(data):
    head, *rest = encode("1", m.Preview("home", CAMERA))
    at = data.draw(st.integers(0, len(head) - 1))
    damaged = head[:at] + data.draw(st.binary(max_size=3)) + head[at + data.draw(st.integers(0, 3)) :]
    try:
        _, message = decode([damaged, *rest])
    except Malformed:
        return
    assert message.camera.world_from_camera.shape == (4, 4)
    assert isinstance(message.project, str)
