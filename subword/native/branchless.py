"""Choices that the compiler may not turn into branches.

It does so where it hopes that the processor will guess right. A choice that depends on the text is
often guessed wrong, and each wrong guess throws away all the work that was begun after it.
"""

from typing import Any

from llvmlite import ir

from subword.native.intrinsics import operation


def _hidden(b: Any, value: Any) -> Any:
    """The same value, of which the optimiser now knows nothing. It takes no instruction."""
    return b.asm(ir.FunctionType(value.type, [value.type]), "", "=r,0", [value], False)


def _select(b: Any, condition: Any, one: Any, other: Any) -> Any:
    chosen = b.select(condition, _hidden(b, one), _hidden(b, other))
    chosen.set_metadata("unpredictable", b.module.add_metadata([]))
    return chosen


@operation
def pick(b: Any, condition: Any, one: Any, other: Any) -> Any:
    """`one if condition else other`."""
    return _select(b, b.icmp_signed("!=", condition, condition.type(0)), one, other)


@operation
def unsigned_min(b: Any, one: Any, other: Any) -> Any:
    """The lesser of two, where a negative number is greater than any other."""
    return _select(b, b.icmp_unsigned("<", one, other), one, other)
