"""Texts as one array of characters, the form in which the exact pipeline passes them on.

Each character knows its `origin`: the position, in its own text, of the original character that
it came from. Negative codes are markers. `END` follows every text. A matched added token is two
markers in a row, which carry its id and the origins of its first and last characters.
"""

from collections.abc import Callable, Sequence

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array, code_points, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.native.strings import END_BYTE

CHAR = record(code=np.int32, origin=np.int32)
END = -1
SPACE = ord(" ")
_MOST_CHARACTERS = 2**31 - 1  # positions are int32


@helper
def marker_of(token_id: int) -> int:
    """The code that marks an added token. It is its own inverse."""
    return -2 - token_id


@helper
def append(chars: Array, size: int, code: int, origin: int) -> int:
    char = chars[index(size)]
    char.code, char.origin = code, origin
    return size + 1


def room_for(size: int) -> Array:
    """Space for so many characters. Pages that are never written take no memory."""
    if size > _MOST_CHARACTERS:
        raise InputError("A text is too long for this tokenizer's steps. Break it into lines.")
    return np.empty(size, CHAR)


def transformed(step: Callable[..., int], chars: Array, room: int, *arguments: object) -> Array:
    """Run a kernel that writes at most `room` characters, and returns how many."""
    out = room_for(room)
    if (size := step(chars, out, *arguments)) > room:
        raise RuntimeError(f"{step.__name__} outgrew the room that its step declares.")
    return out[:size]


def spliced(chars: Array, starts: Array, stops: Array, content: str, sources: Array) -> Array:
    """`content` in place of each range, with the origin of the character at its source."""
    room = len(chars) + len(content) * len(starts)
    return transformed(_splice, chars, room, starts, stops, code_points(content), sources)


@kernel
def _splice(
    chars: Array, out: Array, starts: Array, stops: Array, content: Array, sources: Array
) -> int:
    """Copy the text before each range and then the content, and last what follows them all."""
    position = size = 0
    for number in range(len(starts) + 1):
        for place in range(position, starts[number] if number < len(starts) else len(chars)):
            size = append(out, size, chars[index(place)].code, chars[index(place)].origin)
        if number < len(starts):
            for code in content:
                size = append(out, size, code, chars[sources[number]].origin)
            position = stops[number]
    return size


@helper
def read_utf8(data: Array, position: int) -> tuple[int, int]:
    """The code point at `position`, and its size in bytes. The data is valid UTF-8."""
    lead = wide(data[index(position)])
    if lead < 0x80:
        return lead, 1
    code = lead << 6 | (data[index(position + 1)] & 0x3F)
    if lead < 0xE0:
        return code & 0x7FF, 2
    code = code << 6 | (data[index(position + 2)] & 0x3F)
    if lead < 0xF0:
        return code & 0xFFFF, 3
    return min((code << 6 | (data[index(position + 3)] & 0x3F)) & 0x1FFFFF, 0x10FFFF), 4


@helper
def utf8_size(code: int) -> int:
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)


@helper
def utf8_byte(code: int, size: int, which: int) -> int:
    bits = code >> 6 * (size - 1 - which)
    if which:
        return 0x80 | (bits & 0x3F)
    return bits if size == 1 else (0xF00 >> size | bits) & 0xFF


def decode(data: Array, row_end: int = END_BYTE) -> Array:
    """The characters of UTF-8 texts, each of which is followed by the byte `row_end`."""
    return transformed(_decode, data, len(data), row_end)


def chars_of(texts: Sequence[str]) -> Array:
    data = bytearray(b"\xff").join([*map(str.encode, texts), b""])
    return decode(np.frombuffer(data, np.uint8))


def text_of(chars: Array) -> str:
    """The characters as a string of the same length: a marker becomes NUL."""
    return np.maximum(chars["code"], 0).astype("<i4").tobytes().decode("utf-32-le")


@kernel
def _decode(data: Array, out: Array, row_end: int) -> int:
    """Write each character with its position in its row, and END for each `row_end`."""
    position = size = origin = 0
    while position < len(data):
        if data[position] == row_end:
            size = append(out, size, END, origin)
            position, origin = position + 1, 0
        else:
            code, step = read_utf8(data, position)
            size = append(out, size, code, origin)
            position, origin = position + step, origin + 1
    return size
