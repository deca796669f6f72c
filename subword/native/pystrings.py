"""Copying a Python list's strings as UTF-8, through CPython's stable C API.

`b"".join(map(str.encode, texts))` takes as long as tokenizing them, and holds the GIL throughout.
As with the Rust tokenizers, a string that is not ASCII keeps its UTF-8 form afterwards.
Making that form slows a first pass over such text, and speeds each later one by more.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from subword.native.arrays import Array
from subword.native.intrinsics import ArrayArgument, operation
from subword.native.jit import kernel_with_gil
from subword.native.strings import END_BYTE

_I8, _I32, _I64 = (ir.IntType(bits) for bits in (8, 32, 64))
_POINTER = _I8.as_pointer()
_LOOK_AHEAD = 8


def copy_strings(texts: list[Any], start: int, out: Array) -> tuple[int, int]:
    """Copy `texts[start:]` into `out`, each followed by END_BYTE: where it stopped, and the size.

    It stops at an item that does not fit, or is not valid text.
    """
    return _copy_strings(id(texts), start, len(texts), out)


def _call(b: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return b.call(cgutils.get_or_insert_function(b.module, kind, name), arguments)


def _item(b: Any, address: Any, position: Any) -> Any:
    return _call(b, "PyList_GetItem", _POINTER, b.inttoptr(address, _POINTER), position)


@operation
def _prefetch_item(b: Any, address: Any, position: Any) -> None:
    """Start loading the string object at `position` of the list at `address`."""
    item = _item(b, address, position)
    for line in range(3):
        where = b.gep(item, [_I64(64 * line)])
        _call(b, "llvm.prefetch.p0", ir.VoidType(), where, _I32(0), _I32(3), _I32(1))


@operation
def _copy_item(b: Any, address: Any, position: Any, out: ArrayArgument, at: Any, room: Any) -> Any:
    """The size of the string, or -1 if nothing was copied."""
    size = cgutils.alloca_once(b, _I64)
    copied = cgutils.alloca_once_value(b, _I64(-1))
    item = _item(b, address, position)
    with b.if_then(cgutils.is_not_null(b, item)):
        text = _call(b, "PyUnicode_AsUTF8AndSize", _POINTER, item, size)
        with b.if_then(
            b.and_(cgutils.is_not_null(b, text), b.icmp_signed("<", b.load(size), room))
        ):
            cgutils.raw_memcpy(b, out.pointer(at, _I8, 0), text, b.load(size), 1)
            b.store(b.load(size), copied)
    with b.if_then(b.icmp_signed("<", b.load(copied), _I64(0))):
        _call(b, "PyErr_Clear", ir.VoidType())
    return b.load(copied)


@kernel_with_gil
def _copy_strings(address: int, start: int, stop: int, out: Array) -> tuple[int, int]:
    """The work of `copy_strings`, on the list at `address`."""
    size = 0
    for position in range(start, stop):
        _prefetch_item(address, min(position + _LOOK_AHEAD, stop - 1))
        copied = _copy_item(address, position, out, size, len(out) - size)
        if copied < 0:
            return position, size
        out[size + copied] = END_BYTE
        size += copied + 1
    return stop, size
