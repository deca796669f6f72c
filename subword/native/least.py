"""The least of a range of int32 values, with its position, as one number: a *find*.

A find is `value << 32 | position`, so the least find is the least value, at its first position.
Values lie from 0 to `MOST`, and an array has `LANES` spare items after the last that is used.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from subword.native.arrays import Array
from subword.native.intrinsics import ArrayArgument, index, operation, repeated
from subword.native.jit import helper

_LANE_BITS = 4
LANES = 1 << _LANE_BITS
MOST = (1 << 31 - _LANE_BITS) - 1
_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VALUES = ir.VectorType(_I32, LANES)


@operation
def _least_lane(b: Any, values: ArrayArgument, start: Any, count: Any) -> Any:
    """The least `value << _LANE_BITS | lane` of the first `count` lanes from `start`."""
    lanes = _VALUES(list(range(LANES)))
    unused = b.icmp_signed(">=", lanes, repeated(b, count, _VALUES))
    loaded = b.load(values.pointer(start, _VALUES, 4 * LANES), align=4)
    keys = b.or_(b.or_(b.shl(loaded, _VALUES(_LANE_BITS)), lanes), b.sext(unused, _VALUES))
    kind = ir.FunctionType(_I32, [_VALUES])
    name = f"llvm.vector.reduce.umin.v{LANES}i32"
    return b.zext(b.call(cgutils.get_or_insert_function(b.module, kind, name), [keys]), _I64)


@helper
def least_in_window(values: Array, start: int, stop: int) -> int:
    """The least find from `start` to `stop`, or in the first `LANES` of those, without a branch."""
    key = _least_lane(values, start, stop - start)
    return key >> _LANE_BITS << 32 | start + (key & LANES - 1)


@helper
def value_and_position(find: int) -> tuple[int, int]:
    """The two parts of a find."""
    return find >> 32, find & 0xFFFFFFFF


@helper
def windows_in(start: int, stop: int) -> int:
    """How many windows of `LANES` values cover a range."""
    return (stop - start + LANES - 1) >> _LANE_BITS


@helper
def replay(tree: Array, values: Array, start: int, stop: int, position: int) -> None:
    """Update a tournament over `values[start:stop]`, after a change in the window of `position`.

    With n windows, `tree[n + w]` is the least find in window w, and `tree[i]` is the lesser of
    `tree[2 * i]` and `tree[2 * i + 1]`. So `tree[1]` is the least of all. To start a tournament,
    replay every window, whatever the tree holds.
    """
    window = (position - start) >> _LANE_BITS
    node = index(windows_in(start, stop) + window)
    find = least_in_window(values, start + LANES * window, stop)
    while node:
        tree[node] = find
        find, node = min(find, tree[index(node ^ 1)]), index(node >> 1)
