"""A Numba type for 16 float32 lanes. LLVM maps it to AVX-512, AVX2 or NEON, whichever the machine has.

Arithmetic and comparisons work between vectors and with scalars. Loads and stores index a C-contiguous float32
array by its flat position and check no bounds.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar, cast

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

LANES = 16
LANE = np.arange(LANES, dtype=np.float32)
Vec = Any
"""Sixteen floats, inside a kernel."""
Buffer = np.ndarray[Any, Any]

_F = TypeVar("_F", bound=Callable[..., Any])
_FLAGS = ("contract", "nsz")
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


def kernel(function: _F) -> _F:
    """Compile an entry point, keep it on disk, and let it run without the GIL."""
    return cast(_F, njit(cache=True, nogil=True, error_model="numpy", fastmath=set(_FLAGS))(function))


def inline(function: _F) -> _F:
    """Compile a part of a kernel into its callers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy", "fastmath": set(_FLAGS)}
    return cast(_F, register_jitable(forceinline=True, **options)(function))


@inline
def aligned(count: int) -> Buffer:
    """Zeroed floats that start on a cache line."""
    padded = np.zeros(count + LANES, np.float32)
    start = LANES - int(padded.ctypes.data) // 4 % LANES
    return padded[start : start + count]


class _Lanes(types.Type):  # type: ignore[misc]
    """Numba's view of a vector, or of the mask that comparing two gives."""


_vec, _mask = _Lanes("float32x16"), _Lanes("boolx16")
_square = types.UniTuple(_vec, LANES)


@register_model(_Lanes)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR if kind == _vec else ir.VectorType(ir.IntType(1), LANES))


def _shuffle(builder: Any, a: Any, b: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), LANES), lanes))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Turn scalars into vectors, and tuples into lists of them."""
    if isinstance(kind, types.BaseTuple):
        return [
            _widen(context, builder, *item) for item in zip(cgutils.unpack_tuple(builder, value), kind, strict=True)
        ]
    if not isinstance(kind, types.Number):
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), scalar, ir.IntType(32)(0))
    return _shuffle(builder, first, first, [0] * LANES)


def _lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A Numba code generator from `emit(builder, *vectors)`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = emit(
            builder, *(_widen(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
        )
        return context.make_tuple(builder, signature.return_type, result) if isinstance(result, list) else result

    return generate


def _define(function: Any, result: Any, emit: Callable[..., Any], operand: Any = _vec) -> None:
    """Teach Numba a function of two operands, one of which may be a scalar."""
    type_callable(function)(lambda _: lambda a, b: result if operand in (a, b) else None)
    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(function, *pair)(_lanewise(emit))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.fadd(a, b, flags=_FLAGS)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    return builder.fmul(a, b, flags=_FLAGS)


def _call(builder: Any, name: str, a: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v16f32"), [a])


for _function in (operator.add, operator.iadd):
    _define(_function, _vec, _add)
for _function in (operator.sub, operator.isub):
    _define(_function, _vec, lambda builder, a, b: builder.fsub(a, b, flags=_FLAGS))
_define(operator.mul, _vec, _multiply)
_define(operator.truediv, _vec, lambda builder, a, b: builder.fdiv(a, b))
_define(operator.lt, _mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.and_, _mask, lambda builder, a, b: builder.and_(a, b), operand=_mask)


@intrinsic  # type: ignore[untyped-decorator]
def full(_: Any, value: Any) -> Any:
    return _vec(value), _lanewise(lambda builder, vector: vector)


@intrinsic  # type: ignore[untyped-decorator]
def where(_: Any, mask: Any, a: Any, b: Any) -> Any:
    return _vec(mask, a, b), _lanewise(lambda builder, *operands: builder.select(*operands))


@intrinsic  # type: ignore[untyped-decorator]
def sqrt(_: Any, a: Any) -> Any:
    return _vec(a), _lanewise(lambda builder, vector: _call(builder, "sqrt", vector))


@intrinsic  # type: ignore[untyped-decorator]
def magnitude(_: Any, a: Any) -> Any:
    return _vec(a), _lanewise(lambda builder, vector: _call(builder, "fabs", vector))


@intrinsic  # type: ignore[untyped-decorator]
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(mask), _lanewise(lambda b, m: b.zext(b.bitcast(m, ir.IntType(LANES)), ir.IntType(64)))


@intrinsic  # type: ignore[untyped-decorator]
def dot(_: Any, a: Any, b: Any) -> Any:
    """The sum of the products of two tuples' items, lane by lane."""

    def emit(builder: Any, left: list[Any], right: list[Any]) -> Any:
        products = (_multiply(builder, *pair) for pair in zip(left, right, strict=True))
        return reduce(lambda total, product: _add(builder, total, product), products)

    return _vec(a, b), _lanewise(emit)


@intrinsic  # type: ignore[untyped-decorator]
def outer(_: Any, a: Any, b: Any) -> Any:
    """Each item of tuple `a` times each item of tuple `b`, as one tuple."""
    generate = _lanewise(lambda builder, left, right: [_multiply(builder, x, y) for x in left for y in right])
    return types.UniTuple(_vec, len(a) * len(b))(a, b), generate


def _deal(builder: Any, a: Any, b: Any) -> tuple[Any, Any]:
    """The even lanes and the odd lanes of two vectors laid end to end."""
    return _shuffle(builder, a, b, list(range(0, 32, 2))), _shuffle(builder, a, b, list(range(1, 32, 2)))


@intrinsic  # type: ignore[untyped-decorator]
def totals(_: Any, vectors: Any) -> Any:
    """A vector whose lane k is the sum of all lanes of `vectors[k]`. Further lanes are zero."""

    def emit(builder: Any, rows: list[Any]) -> Any:
        for _ in range(4):
            rows = rows + [_VECTOR(None)] * (len(rows) % 2)
            rows = [_add(builder, *_deal(builder, *rows[i : i + 2])) for i in range(0, len(rows), 2)]
        return rows[0]

    return _vec(vectors), _lanewise(emit)


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    for _ in range(4):
        evens, odds = zip(*(_deal(builder, *rows[i : i + 2]) for i in range(0, LANES, 2)), strict=True)
        rows = [*evens, *odds]
    return rows


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    assert kind.dtype == types.float32 and kind.layout == "C"
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, *arguments), align=4)

    return _vec(array, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=4)

    return types.void(array, types.intp, _vec), generate


def _row_addresses(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    table, ids, at, column = arguments[:4]
    width = builder.extract_value(context.make_array(signature.args[0])(context, builder, table).shape, 1)
    id_data = context.make_array(signature.args[1])(context, builder, ids).data
    rows = (builder.sext(builder.load(builder.gep(id_data, [builder.add(at, at.type(k))])), at.type) for k in range(16))
    starts = (builder.add(builder.mul(row, width), column) for row in rows)
    return [_address(context, builder, signature.args[0], table, start) for start in starts]


@intrinsic  # type: ignore[untyped-decorator]
def load_columns(_: Any, table: Any, ids: Any, at: Any, column: Any) -> Any:
    """The 16 columns of `table[ids[at:at + 16], column:column + 16]`, so that each lane holds one row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [builder.load(address, align=4) for address in _row_addresses(context, builder, signature, arguments)]
        return context.make_tuple(builder, _square, _transpose(builder, rows))

    return _square(table, ids, types.intp, types.intp), generate


@intrinsic  # type: ignore[untyped-decorator]
def store_columns(_: Any, table: Any, ids: Any, at: Any, column: Any, columns: Any) -> Any:
    """The reverse of `load_columns`. Columns that are not given become zero."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        given = _widen(context, builder, arguments[4], columns)
        rows = _transpose(builder, given + [_VECTOR(None)] * (LANES - len(given)))
        for row, address in zip(rows, _row_addresses(context, builder, signature, arguments), strict=True):
            builder.store(row, address, align=4)

    return types.void(table, ids, types.intp, types.intp, columns), generate
