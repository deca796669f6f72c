"""Bit, vector and memory operations that Numba lacks, as generic LLVM IR.

Every value is an int64, taken as 64 bits. In a *mask*, bit i stands for byte i of a 64-byte window.
The loads check their bounds only under NUMBA_BOUNDSCHECK, so buffers carry `PADDING`.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

PADDING = 80  # a window, and the rest of a character or key that starts in its last byte
_I8, _I32, _I64, _I128 = (ir.IntType(bits) for bits in (8, 32, 64, 128))
_WINDOW = ir.VectorType(_I8, 64)
LANES = 8  # the int32 values that `any_outside` and `count_up` take at once
_LANES = ir.VectorType(_I32, LANES)


class ArrayArgument:
    """An array argument, as the body of an intrinsic sees it."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder = context, builder
        self.array = context.make_array(kind)(context, builder, value)

    def pointer(self, index: Any, target: Any, size: int) -> Any:
        """A pointer to a `target` at `index`, of which `size` bytes will be touched."""
        if self.context.enable_boundscheck and size:
            last = self.builder.udiv(_I64(size - 1), self.array.itemsize)
            for edge in (index, self.builder.add(index, last)):
                cgutils.do_boundscheck(self.context, self.builder, edge, self.array.nitems)
        return self.builder.bitcast(self.builder.gep(self.array.data, [index]), target.as_pointer())


def operation(body: Callable[..., Any]) -> Any:
    """Make an intrinsic of a function that takes an IR builder and arguments, and gives an i64."""

    def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
        arguments = [
            ArrayArgument(context, builder, kind, value)
            if isinstance(kind, types.Array)
            else context.cast(builder, value, kind, types.int64)
            for kind, value in zip(
                signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True
            )
        ]
        result = body(builder, *arguments)
        return _I64(0) if result is None else result

    def typer(_: Any, *kinds: Any) -> Any:
        return types.int64(types.StarArgTuple.from_types(kinds)), generate

    typer.__name__, typer.__doc__ = body.__name__, body.__doc__
    return intrinsic(typer)


@operation
def load_eight(b: Any, data: ArrayArgument, position: Any) -> Any:
    """Eight bytes, the first in the lowest bits."""
    return b.load(data.pointer(position, _I64, 8), align=1)


@operation
def copy_sixteen(b: Any, source: ArrayArgument, start: Any, out: ArrayArgument, at: Any) -> None:
    """Copy sixteen bytes, such as four int32 values, in one move."""
    sixteen = ir.VectorType(_I8, 16)
    values = b.load(source.pointer(start, sixteen, 16), align=1)
    b.store(values, out.pointer(at, sixteen, 16), align=1)


@operation
def publish(b: Any, array: ArrayArgument, index: Any, value: Any) -> None:
    """Store an int64. A thread that reads it with `published` also sees all stored before it."""
    b.store_atomic(value, array.pointer(index, _I64, 8), "release", 8)


@operation
def published(b: Any, array: ArrayArgument, index: Any) -> Any:
    """Load an int64 that another thread may `publish`."""
    return b.load_atomic(array.pointer(index, _I64, 8), "acquire", 8)


@operation
def prefetch(b: Any, array: ArrayArgument, index: Any) -> None:
    """Start loading an item that will soon be needed. Any index is harmless."""
    kind = ir.FunctionType(ir.VoidType(), [_I8.as_pointer(), _I32, _I32, _I32])
    function = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
    b.call(function, [array.pointer(index, _I8, 0), _I32(0), _I32(3), _I32(1)])


def _window(b: Any, data: ArrayArgument, position: Any) -> Any:
    return b.load(data.pointer(position, _WINDOW, 64), align=1)


def repeated(b: Any, value: Any, vector: Any = _WINDOW) -> Any:
    """For the body of an operation: a vector that has the value in every lane."""
    first = b.insert_element(vector(ir.Undefined), b.trunc(value, vector.element), _I32(0))
    return b.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))


@operation
def copy_window(b: Any, source: ArrayArgument, start: Any, out: ArrayArgument, at: Any) -> None:
    """Copy 64 bytes, such as sixteen int32 values."""
    b.store(_window(b, source, start), out.pointer(at, _WINDOW, 64), align=1)


@operation
def bytes_between(b: Any, data: ArrayArgument, position: Any, low: Any, high: Any) -> Any:
    """The mask of the window's bytes from `low` to `high`, inclusive."""
    shifted = b.sub(_window(b, data, position), repeated(b, low))
    return b.bitcast(b.icmp_unsigned("<=", shifted, repeated(b, b.sub(high, low))), _I64)


def byte_set(members: Any) -> Any:
    """For `bytes_in`, from a flag for each ASCII byte.

    Each run of members is two windows: an addend that makes its first byte the least signed one,
    and what its last byte then is.
    """
    runs = np.flatnonzero(np.diff(members, prepend=False, append=False)).reshape(-1, 2)
    bounds = [(0x80 - first, 0x80 + stop - 1 - first) for first, stop in runs.tolist()]
    return np.array(bounds, np.uint8).repeat(64)


@operation
def bytes_in(b: Any, data: ArrayArgument, position: Any, members: ArrayArgument) -> Any:
    """The mask of the window's bytes that are in a `byte_set`.

    It compares with each run, since a look-up by a shuffle takes three times as long with AVX-512.
    """
    window = _window(b, data, position)
    outside = cgutils.alloca_once(b, _WINDOW)
    b.store(_WINDOW(-1), outside)
    with cgutils.for_range_slice(b, _I64(0), members.array.nitems, _I64(128)) as (at, _):
        moved = b.add(window, _window(b, members, at))
        beyond = b.icmp_signed(">", moved, _window(b, members, b.add(at, _I64(64))))
        b.store(b.and_(b.load(outside), b.sext(beyond, _WINDOW)), outside)
    return b.bitcast(b.icmp_signed(">=", b.load(outside), _WINDOW(None)), _I64)


@operation
def unequal_bytes(b: Any, one: ArrayArgument, start: Any, other: ArrayArgument, at: Any) -> Any:
    """The mask of the bytes in which two windows differ."""
    return b.bitcast(b.icmp_unsigned("!=", _window(b, one, start), _window(b, other, at)), _I64)


@operation
def sorts_before(b: Any, data: ArrayArgument, position: Any, bound: ArrayArgument, at: Any) -> Any:
    """The mask of the places whose next four bytes sort before `bound[at : at + 4]`.

    Bytes are taken as signed, and the bound may not hold 0x7F. As in a subtraction, each byte's
    outcome is borrowed by the one before it.
    """
    borrow = _WINDOW(None)
    for offset in map(_I64, (3, 2, 1, 0)):
        limit = repeated(b, b.load(bound.pointer(b.add(at, offset), _I8, 1)))
        below = b.icmp_signed("<", _window(b, data, b.add(position, offset)), b.sub(limit, borrow))
        borrow = b.sext(below, _WINDOW)
    return b.bitcast(below, _I64)


@operation
def any_outside(b: Any, values: ArrayArgument, start: Any, low: Any, high: Any) -> Any:
    """Not 0 if one of the eight int32 values from `start` lies outside `range(low, high)`."""
    loaded = b.load(values.pointer(start, _LANES, 4 * LANES), align=4)
    shifted = b.sub(loaded, repeated(b, low, _LANES))
    outside = b.icmp_unsigned(">=", shifted, repeated(b, b.sub(high, low), _LANES))
    return b.zext(b.bitcast(outside, ir.IntType(LANES)), _I64)


@operation
def count_up(b: Any, out: ArrayArgument, at: Any, first: Any) -> None:
    """Write `first`, `first + 1` and so on, eight int32 values in all."""
    series = b.add(repeated(b, first, _LANES), _LANES(list(range(LANES))))
    b.store(series, out.pointer(at, _LANES, 4 * LANES), align=4)


@operation
def lowest_bit(b: Any, mask: Any) -> Any:
    """The position of the lowest set bit, or 64."""
    return b.cttz(mask, ir.IntType(1)(0))


@operation
def without_lowest_bit(b: Any, mask: Any) -> Any:
    """The mask with its lowest set bit cleared."""
    return b.and_(mask, b.sub(mask, _I64(1)))


@operation
def count_bits(b: Any, mask: Any) -> Any:
    """How many bits are set."""
    return b.ctpop(mask)


@operation
def bits_below(b: Any, count: Any) -> Any:
    """A mask of the lowest `count` bits, for any count that is not negative."""
    some = b.not_(b.shl(_I64(-1), b.and_(count, _I64(63))))
    return b.select(b.icmp_signed(">", count, _I64(63)), _I64(-1), some)


@operation
def after(b: Any, mask: Any, previous: Any) -> Any:
    """The bytes that come right after those of `mask`, or of the previous window's mask."""
    return b.or_(b.shl(mask, _I64(1)), b.lshr(previous, _I64(63)))


@operation
def before(b: Any, mask: Any) -> Any:
    """The bytes that come right before those of `mask`."""
    return b.lshr(mask, _I64(1))


@operation
def runs_from(b: Any, starts: Any, mask: Any) -> Any:
    """The runs of `mask` whose first bit is in `starts`: adding that bit carries through a run."""
    return b.and_(b.xor(b.add(mask, b.and_(starts, mask)), mask), mask)


@operation
def mix(b: Any, first: Any, second: Any) -> Any:
    """A quick hash of two values: the halves of a 128-bit product, folded together."""
    left = b.zext(b.xor(first, _I64(0x243F6A8885A308D3)), _I128)
    right = b.zext(b.xor(second, _I64(0x13198A2E03707344)), _I128)
    product = b.mul(left, right)
    return b.xor(b.trunc(product, _I64), b.trunc(b.lshr(product, _I128(64)), _I64))


@operation
def random_bits(b: Any, key: Any, counter: Any) -> Any:
    """Value number `counter` of the SplitMix64 stream that is seeded with `key`."""
    value = b.add(key, b.mul(b.add(counter, _I64(1)), _I64(0x9E3779B97F4A7C15)))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        value = b.mul(b.xor(value, b.lshr(value, _I64(shift))), _I64(factor))
    return b.xor(value, b.lshr(value, _I64(31)))


def _hidden(b: Any, value: Any) -> Any:
    """The same value, of which the optimiser now knows nothing. It takes no instruction."""
    return b.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)


def _select(b: Any, condition: Any, one: Any, other: Any) -> Any:
    """A choice that the compiler may not turn into a branch.

    It does so where it hopes that the processor will guess right. A choice that depends on the text
    is often guessed wrong, and each wrong guess throws away all the work that was begun after it.
    """
    chosen = b.select(condition, _hidden(b, one), _hidden(b, other))
    chosen.set_metadata("unpredictable", b.module.add_metadata([]))
    return chosen


@operation
def pick(b: Any, condition: Any, one: Any, other: Any) -> Any:
    """`one if condition else other`, without a branch."""
    return _select(b, b.icmp_signed("!=", condition, condition.type(0)), one, other)


@operation
def unsigned_min(b: Any, one: Any, other: Any) -> Any:
    """The lesser of two, without a branch, where a negative number is greater than any other."""
    return _select(b, b.icmp_unsigned("<", one, other), one, other)


@operation
def index(b: Any, value: Any) -> Any:
    """Promise that a value is not negative, which spares Numba's wrap-around of an index."""
    b.assume(b.icmp_signed(">=", value, _I64(0)))
    return value


@operation
def wide(b: Any, value: Any) -> Any:
    """The value as an int64, for a smaller field that sums or comparisons will use."""
    return value
