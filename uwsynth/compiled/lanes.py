"""A vector of sixteen float32 values as one Numba value, and the functions that read, write and rearrange it.

Numba does not vectorise a loop that looks up a table, so the kernels work on explicit vectors. Each of the sixteen
places in a vector is called a lane. `Lanes` support + - * / with each other and with numbers, and LLVM turns them into
whatever vector instructions the CPU has.

A load or a store always touches sixteen neighbouring pixels, so rows must be contiguous and padded to a multiple of
`WIDTH`. Bounds are checked only with NUMBA_BOUNDSCHECK=1. docs/kernels.md has an example.

Only compiled code can call the intrinsics. It leaves out their first parameter, which Numba supplies.
"""

import math
import operator
from collections.abc import Callable, Iterable
from typing import Any

import cv2
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from uwsynth.compiled.numba_internals import INDEX_TYPE, IntrinsicCall, define_intrinsic
from uwsynth.core.arrays import Floats

WIDTH = 16
"""The number of lanes in a vector."""
Lanes = Any
"""The annotation for a vector. Python never holds one."""
Colour = tuple[Lanes, Lanes, Lanes]
"""The red, green and blue of sixteen pixels."""

_FLOATS = ir.VectorType(ir.FloatType(), WIDTH)
_QUARTER = ir.VectorType(ir.FloatType(), 4)
_INTS = ir.VectorType(ir.IntType(32), WIDTH)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)
_PIXELS = ir.VectorType(ir.IntType(8), 3 * WIDTH)
_ALLOW_FUSED_MULTIPLY_ADD = ("contract",)

_LanesType: Any = type("_LanesType", (types.Type,), {"__module__": __name__})
_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


def _shuffle(call: IntrinsicCall, first: Any, second: Any, order: Iterable[int]) -> Any:
    """Pick lanes from two vectors. Those of the second are numbered after those of the first."""
    indices = list(order)
    return call.builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), len(indices))(indices))


def _vector(call: IntrinsicCall, position: int) -> Any:
    """Return an argument as a vector. A number is copied into every lane."""
    if call.argument_types[position] == _LANES:
        return call.arguments[position]
    single = call.builder.insert_element(_FLOATS(ir.Undefined), call.float32(position), ir.IntType(32)(0))
    return _shuffle(call, single, single, [0] * WIDTH)


def _address(call: IntrinsicCall, pointee: Any) -> Any:
    """Point to the sixteen items that the first two arguments name: an array and a tuple of indices."""
    return call.pointer(0, call.index(1), pointee, WIDTH)


def _pixel_address(call: IntrinsicCall) -> Any:
    """Point to sixteen RGB pixels, in a flat array of bytes or in a (height, width, 3) image."""
    index = call.index(1)
    count, axis = (3 * WIDTH, 0) if len(index) == 1 else (WIDTH, 1)
    return call.pointer(0, index, _PIXELS, count, axis)


def _define_operator(operation: Any, instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(call: IntrinsicCall) -> Any:
            build = getattr(call.builder, instruction)
            return build(_vector(call, 0), _vector(call, 1), flags=_ALLOW_FUSED_MULTIPLY_ADD)

        return define_intrinsic(_LANES, (a, b), emit)

    overload(operation)(lambda a, b: (lambda a, b: apply(a, b)) if _LANES in (a, b) else None)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@_intrinsic
def splat(_: Any, number: Any) -> Any:
    """Return a vector with `number` in every lane."""
    return define_intrinsic(_LANES, (number,), lambda call: _vector(call, 0))


@_intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read sixteen neighbours along the last axis of a float32 array. `index` is a tuple that names the first."""
    return define_intrinsic(_LANES, (array, index), lambda call: call.builder.load(_address(call, _FLOATS), align=4))


@_intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write sixteen neighbours along the last axis of a float32 array. `index` is a tuple that names the first."""

    def emit(call: IntrinsicCall) -> Any:
        return call.builder.store(_vector(call, 2), _address(call, _FLOATS), align=4)

    return define_intrinsic(types.void, (array, index, value), emit)


@_intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """Return `then` in the lanes where a < b, and `otherwise` in the rest, which include those with NaN."""

    def emit(call: IntrinsicCall) -> Any:
        less = call.builder.fcmp_ordered("<", _vector(call, 0), _vector(call, 1))
        return call.builder.select(less, _vector(call, 2), _vector(call, 3))

    return define_intrinsic(_LANES, (a, b, then, otherwise), emit)


def _llvm_function(name: str) -> Callable[..., Any]:
    """Make an intrinsic that applies one of LLVM's maths functions to each lane."""

    def emit(call: IntrinsicCall) -> Any:
        return call.call_llvm(f"llvm.{name}.v{WIDTH}f32", _vector(call, 0))

    return _intrinsic(lambda _, value: define_intrinsic(_LANES, (value,), emit))


sqrt = _llvm_function("sqrt")
floor = _llvm_function("floor")


@_intrinsic
def to_bits(_: Any, value: Any) -> Any:
    """Read the bits of each positive float as an integer, and return that integer as the nearest float."""

    def emit(call: IntrinsicCall) -> Any:
        return call.builder.sitofp(call.builder.bitcast(_vector(call, 0), _INTS), _FLOATS)

    return define_intrinsic(_LANES, (value,), emit)


@_intrinsic
def from_bits(_: Any, number: Any) -> Any:
    """Return the floats whose bits are these whole numbers. This is the inverse of `to_bits`."""

    def emit(call: IntrinsicCall) -> Any:
        return call.builder.bitcast(call.builder.fptosi(_vector(call, 0), _INTS), _FLOATS)

    return define_intrinsic(_LANES, (number,), emit)


@_intrinsic
def take(_: Any, array: Any, indices: Any) -> Any:
    """Gather items from a flat float32 array. `indices` is a vector of whole numbers."""

    def emit(call: IntrinsicCall) -> Any:
        builder, items = call.builder, _FLOATS(ir.Undefined)
        integers = builder.fptosi(_vector(call, 1), _INTS)
        for lane in map(ir.IntType(32), range(WIDTH)):
            index = builder.sext(builder.extract_element(integers, lane), INDEX_TYPE)
            items = builder.insert_element(items, builder.load(call.pointer(0, [index], ir.FloatType())), lane)
        return items

    return define_intrinsic(_LANES, (array, indices), emit)


def _rearrangement(orders: list[list[int]]) -> Callable[..., Any]:
    """Make an intrinsic that takes two vectors, and returns a tuple with one shuffle of them for each order."""

    def emit(call: IntrinsicCall) -> Any:
        return [_shuffle(call, _vector(call, 0), _vector(call, 1), order) for order in orders]

    return _intrinsic(lambda _, a, b: define_intrinsic(types.UniTuple(_LANES, len(orders)), (a, b), emit))


deinterleave = _rearrangement([list(range(start, 2 * WIDTH, 2)) for start in (0, 1)])
"""``deinterleave(a, b)`` returns the even and the odd values of the 32 that a and b hold in a row."""
interleave = _rearrangement([[start + i // 2 + i % 2 * WIDTH for i in range(WIDTH)] for start in (0, WIDTH // 2)])
"""``interleave(even, odd)`` is the inverse of `deinterleave`."""
left_neighbours = _rearrangement([list(range(WIDTH - distance, 2 * WIDTH - distance)) for distance in range(1, 5)])
"""``left_neighbours(before, own)`` returns four vectors: the values 1, 2, 3 and 4 places left of each own lane."""
right_neighbours = _rearrangement([list(range(distance, WIDTH + distance)) for distance in range(1, 5)])
"""``right_neighbours(own, after)`` returns four vectors: the values 1, 2, 3 and 4 places right of each own lane."""


@_intrinsic
def load_rgb(_: Any, image: Any, index: Any) -> Any:
    """Read sixteen uint8 pixels as a `Colour` with values from 0 to 255.

    `index` is ``(y, x, 0)`` in a (height, width, 3) image, or ``(byte,)`` in a flat array.
    """

    def emit(call: IntrinsicCall) -> Any:
        pixels = call.builder.load(_pixel_address(call), align=1)
        channels = [_shuffle(call, pixels, pixels, range(channel, 3 * WIDTH, 3)) for channel in range(3)]
        return [call.builder.sitofp(call.builder.zext(channel, _INTS), _FLOATS) for channel in channels]

    return define_intrinsic(types.UniTuple(_LANES, 3), (image, index), emit)


@_intrinsic
def store_rgb(_: Any, image: Any, index: Any, red: Any, green: Any, blue: Any) -> Any:
    """Write sixteen uint8 pixels, indexed as in `load_rgb`. The values must lie in [0, 256), and are rounded down."""

    def emit(call: IntrinsicCall) -> Any:
        r, g, b = (call.builder.trunc(call.builder.fptosi(_vector(call, i), _INTS), _BYTES) for i in (2, 3, 4))
        red_green, blue_twice = _shuffle(call, r, g, range(2 * WIDTH)), _shuffle(call, b, b, range(2 * WIDTH))
        pixels = _shuffle(call, red_green, blue_twice, (i // 3 + i % 3 * WIDTH for i in range(3 * WIDTH)))
        return call.builder.store(pixels, _pixel_address(call), align=1)

    return define_intrinsic(types.void, (image, index, red, green, blue), emit)


@_intrinsic
def look_up(_: Any, row_numbers: Any, index: Any, table: Any) -> Any:
    """Look up one table row for each of sixteen pixels.

    Args:
        row_numbers: A uint16 array with the row number of each pixel.
        index: A tuple that names the first of the sixteen pixels in `row_numbers`.
        table: A contiguous (rows, 16) float32 array.

    Returns:
        A tuple with one vector for each column. Lane i holds that column's value for pixel i.
    """

    def emit(call: IntrinsicCall) -> Any:
        builder, zero = call.builder, INDEX_TYPE(0)
        first = _address(call, ir.IntType(16))
        numbers = [builder.zext(builder.load(builder.gep(first, [INDEX_TYPE(i)])), INDEX_TYPE) for i in range(WIDTH)]
        for number in numbers:
            call.check_bounds(2, [number, zero], WIDTH)
        # The row length is known here, so a row's address costs a shift and not a multiplication.
        start = call.pointer(2, [zero, zero], _FLOATS)
        rows = [builder.bitcast(builder.gep(start, [number]), _QUARTER.as_pointer()) for number in numbers]
        columns = []
        # Loading four values at a time puts them straight into place, which leaves few shuffles and frees registers.
        for quarter in map(INDEX_TYPE, range(4)):
            parts = [builder.load(builder.gep(row, [quarter]), align=4) for row in rows]
            columns += _transpose_blocks(call, [_joined(call, parts[first::4]) for first in range(4)])
        return columns

    return define_intrinsic(types.UniTuple(_LANES, WIDTH), (row_numbers, index, table), emit)


def _joined(call: IntrinsicCall, parts: list[Any]) -> Any:
    """Join four vectors of four values into one of sixteen."""
    low, high = _shuffle(call, parts[0], parts[1], range(8)), _shuffle(call, parts[2], parts[3], range(8))
    return _shuffle(call, low, high, range(WIDTH))


def _transpose_blocks(call: IntrinsicCall, rows: list[Any]) -> list[Any]:
    """Transpose each of the four 4x4 blocks that four vectors make."""
    low = [i // 4 * 4 + i % 4 // 2 + i % 2 * WIDTH for i in range(WIDTH)]
    for _ in range(2):
        rows = [_shuffle(call, rows[i], rows[i + 2], (j + half for j in low)) for i in (0, 1) for half in (0, 2)]
    return rows


def padded(count: int) -> int:
    """Round `count` up to a multiple of `WIDTH`."""
    return -(-count // WIDTH) * WIDTH


def zeros(*shape: int) -> Floats:
    """Return float32 zeros of this shape, with the last axis padded to whole vectors and aligned to cache lines."""
    shape = (*shape[:-1], padded(shape[-1]))
    size = math.prod(shape)
    memory = np.zeros(size + WIDTH, np.float32)
    start = -(memory.__array_interface__["data"][0] // memory.itemsize) % WIDTH
    return memory[start : start + size].reshape(shape)


def pad_rows(image: Any) -> Any:
    """Widen an image to whole vectors by repeating each row's last pixel. One that needs no padding is not copied."""
    missing = -image.shape[1] % WIDTH
    return cv2.copyMakeBorder(image, 0, 0, 0, missing, cv2.BORDER_REPLICATE) if missing else image
