"""Operations on eight int32 values at once, as generic LLVM IR."""

from typing import Any

from llvmlite import ir

from subword.native.intrinsics import ArrayArgument, operation

LANES = 8
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR, _BYTES = ir.VectorType(_I32, LANES), 4 * LANES


def _repeated(b: Any, value: Any) -> Any:
    first = b.insert_element(_VECTOR(ir.Undefined), b.trunc(value, _I32), _I32(0))
    return b.shuffle_vector(first, first, _VECTOR(None))


@operation
def any_outside(b: Any, values: ArrayArgument, start: Any, low: Any, high: Any) -> Any:
    """Not 0 if one of the eight values from `start` lies outside `range(low, high)`."""
    shifted = b.sub(b.load(values.pointer(start, _VECTOR, _BYTES), align=4), _repeated(b, low))
    outside = b.icmp_unsigned(">=", shifted, _repeated(b, b.sub(high, low)))
    return b.zext(b.bitcast(outside, ir.IntType(LANES)), _I64)


@operation
def count_up(b: Any, out: ArrayArgument, at: Any, first: Any) -> None:
    """Write `first`, `first + 1` and so on, eight in all."""
    series = b.add(_repeated(b, first), _VECTOR(list(range(LANES))))
    b.store(series, out.pointer(at, _VECTOR, _BYTES), align=4)
