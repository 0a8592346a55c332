"""Short vectors of a fixed width for numba, which LLVM keeps in SIMD registers.

numba vectorises only long loops by itself. Vectors take `+`, `-`, `*` and `/`, also with a number
on the right. Each function gives numba a signature and a way to generate its code.

A vector that is wider than a register lies in several. Its running sums go through the first lane
of each register, then the second, and so on, so that only one register's lanes are ever shuffled.
"""

import operator
from collections.abc import Callable
from functools import reduce
from itertools import accumulate
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

_INDEX, _PLACE = ir.IntType(32), ir.IntType(64)
_CACHE_LINE = 64
_LANES = 16
# Callers do not pass the first parameter, which numba's own annotation would ask for.
intrinsic: Any = extending.intrinsic


def aligned(matrix: np.ndarray) -> np.ndarray:
    """A contiguous copy that starts a cache line. A load across two takes twice as long."""
    room = np.empty(matrix.nbytes + _CACHE_LINE, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE
    copy = room[start : start + matrix.nbytes].view(matrix.dtype).reshape(matrix.shape)
    copy[:] = matrix
    return copy


class Vector(types.Type):
    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.width))


@intrinsic(prefer_literal=True)
def load(_: Any, matrix: Any, row: Any, width: Any) -> Any:
    """A row of a contiguous matrix, whose `width` has to be a constant. The row is not checked."""
    vector = Vector(matrix.dtype, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, matrix, vector, *values[:2]), align=4)

    return vector(matrix, types.intp, width), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, vector: Any) -> Any:
    """Into a row of a contiguous matrix as wide as the vector. The row is not checked."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, matrix, vector, *values[:2]), align=4)

    return types.void(matrix, types.intp, vector), generate


@intrinsic
def clipped(_: Any, vector: Any, least: Any, most: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        result = values[0]
        for beyond, limit in zip("<>", values[1:], strict=True):
            limits = _repeated(builder, limit, vector.width)
            result = builder.select(builder.fcmp_ordered(beyond, result, limits), limits, result)
        return result

    return vector(vector, types.float32, types.float32), generate


@intrinsic(prefer_literal=True)
def prefetch(_: Any, matrix: Any, row: Any, width: Any) -> Any:
    """Starts to bring a row into the cache."""
    vector = Vector(matrix.dtype, width.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        start = _address(context, builder, matrix, vector, *values[:2])
        start = builder.bitcast(start, ir.IntType(8).as_pointer())
        shape = ir.FunctionType(ir.VoidType(), [start.type, _INDEX, _INDEX, _INDEX])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for offset in range(0, 4 * vector.width, _CACHE_LINE):
            # To be read, into the nearest cache, as data.
            builder.call(hint, [builder.gep(start, [_INDEX(offset)]), *map(_INDEX, (0, 3, 1))])

    return types.void(matrix, types.intp, width), generate


@intrinsic(prefer_literal=True)
def one_at(_: Any, place: Any, width: Any) -> Any:
    """Integers that are zero but for that place, if there is such a place."""
    size = width.literal_value

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        places = _constant(_INDEX, range(size))
        is_there = builder.icmp_signed("==", places, _repeated(builder, values[0], size))
        return builder.zext(is_there, places.type)

    return Vector(types.int32, size)(types.int32, width), generate


@intrinsic
def floats(_: Any, integers: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(values[0], context.get_value_type(signature.return_type))

    return Vector(types.float32, integers.width)(integers), generate


@intrinsic(prefer_literal=True)
def resized(_: Any, vector: Any, width: Any) -> Any:
    """Cut short, or filled up with ones."""
    size = width.literal_value

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        ones = _constant(values[0].type.element, [1] * vector.width)
        places = _constant(_INDEX, [min(place, vector.width) for place in range(size)])
        return builder.shuffle_vector(values[0], ones, places)

    return Vector(vector.dtype, size)(vector, width), generate


@intrinsic
def running_sums(_: Any, vector: Any) -> Any:
    """Summed as a tree, so that rounding can make a sum fall by a hair."""
    width, lanes = vector.width, min(vector.width, _LANES)

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        def shifted(sums: Any, shift: int) -> Any:
            earlier = _constant(_INDEX, range(lanes - shift, 2 * lanes - shift))
            return builder.shuffle_vector(ir.Constant(sums.type, None), sums, earlier)

        within_lanes = list(accumulate(_registers(builder, values[0]), builder.fadd))
        sums = within_lanes[-1]
        for step in range((lanes - 1).bit_length()):
            sums = builder.fadd(sums, shifted(sums, 2**step))
        parts = [*(builder.fadd(shifted(sums, 1), part) for part in within_lanes[:-1]), sums]
        while len(parts) > 1:
            both = _constant(_INDEX, range(2 * width // len(parts)))
            pairs = zip(parts[::2], parts[1::2], strict=True)
            parts = [builder.shuffle_vector(left, right, both) for left, right in pairs]
        return parts[0]

    return vector(vector), generate


@intrinsic
def last(_: Any, vector: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.extract_element(values[0], _INDEX(vector.width - 1))

    return vector.dtype(vector), generate


@intrinsic
def first_past(_: Any, sums: Any, point: Any, chances: Any) -> Any:
    """The first place whose sum is above the point and whose chance is not zero, else >= width."""
    width, lanes = sums.width, min(sums.width, _LANES)

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        is_past = builder.fcmp_ordered(">", values[0], _repeated(builder, values[1], width))
        is_open = builder.fcmp_ordered(">", values[2], ir.Constant(values[2].type, None))
        parts = _registers(builder, builder.and_(is_past, is_open))
        masks = [builder.bitcast(part, ir.IntType(lanes)) for part in parts]
        in_any = reduce(builder.or_, masks)
        lane = builder.zext(builder.cttz(in_any, ir.IntType(1)(0)), _PLACE)
        if width == lanes:
            return lane
        place, its_bit = _PLACE(width), builder.and_(in_any, builder.neg(in_any))
        for number, mask in reversed(list(enumerate(masks))):
            has_lane = builder.icmp_unsigned("!=", builder.and_(mask, its_bit), mask.type(0))
            place = builder.select(has_lane, _PLACE(number * lanes), place)
        return builder.add(place, lane)

    return types.int64(sums, types.float32, chances), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The place of a 64-bit number's lowest one."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.cttz(values[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """How many of a 64-bit number's bits are one."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        return builder.ctpop(values[0])

    return types.int64(types.uint64), generate


def _declare(operation: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        is_number = not isinstance(right, Vector)

        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            other = _repeated(builder, values[1], left.width) if is_number else values[1]
            prefix = "f" if left.dtype == types.float32 else ""
            return getattr(builder, prefix + instruction)(values[0], other)

        return left(left, left.dtype if is_number else left), generate

    @overload(operation)
    def of_vectors(left, right):  # type: ignore[no-untyped-def]  # numba compares the signatures.
        return (lambda left, right: apply(left, right)) if isinstance(left, Vector) else None


_declare(operator.add, "add")
_declare(operator.sub, "sub")
_declare(operator.mul, "mul")
_declare(operator.truediv, "div")


def _constant(element: ir.Type, values: range | list[int]) -> ir.Constant:
    return ir.Constant(ir.VectorType(element, len(values)), list(values))


def _registers(builder: Any, vector: Any) -> list[Any]:
    width = vector.type.count
    parts = (range(start, min(start + _LANES, width)) for start in range(0, width, _LANES))
    return [builder.shuffle_vector(vector, vector, _constant(_INDEX, part)) for part in parts]


def _repeated(builder: Any, number: Any, width: int) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, width), None)
    first = builder.insert_element(empty, number, _INDEX(0))
    return builder.shuffle_vector(first, empty, _constant(_INDEX, [0] * width))


def _address(context: Any, builder: Any, matrix: Any, vector: Vector, value: Any, row: Any) -> Any:
    data = context.make_array(matrix)(context, builder, value).data
    start = builder.gep(data, [builder.mul(row, row.type(vector.width))])
    return builder.bitcast(start, context.get_value_type(vector).as_pointer())
