"""Reading the text field of JSON Lines, and of a JSON array of records."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from subword.errors import InputError
from subword.reading.options import ReadingOptions
from subword.reading.plain import (
    MAX_RECORD_BYTES,
    REPLACE,
    check_record_size,
    lines_before,
    lines_of,
    read_text,
)
from subword.reading.records import FieldPicker, Pairs, check_once
from subword.reading.rows import check_text
from subword.reading.sources import Source

_SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
# A number is never the text, so only its type matters, and `int` refuses a very long one.
# Objects stay pairs, so that a repeated key can be seen. A hook in Python would be slow.
_DECODER = json.JSONDecoder(parse_int=len, object_pairs_hook=tuple)
_LONGEST_TOKEN = len(r"\ud83d\ude00")  # of those that are an error when they are cut short
_TOO_DEEP = "It is nested too deeply for Python's JSON parser. Flatten it, or leave it out."


def json_texts(
    pieces: Iterator[bytes], source: Source, options: ReadingOptions
) -> Iterator[str | None]:
    """The text of each record, or None where it is null. A blank line gives a blank text."""
    reader = _JsonReader(options)
    if source.start:  # the field is the one that the whole file's first record settles
        whole = replace(source, start=0)
        lines = lines_of(read_text(whole, options), whole)
        for _ in reader.of_lines(lines, whole):
            if reader.pick.name is not None:
                break
        return reader.of_lines(lines_of(pieces, source), source)
    start = _start_of(pieces)
    if start.lstrip().startswith(b"["):
        return reader.of_array(chain([start], pieces), source)
    return reader.of_lines(lines_of(chain([start], pieces), source), source)


def is_array(source: Source, options: ReadingOptions) -> bool:
    """Whether the file is one JSON array, and so cannot be cut between lines."""
    return _start_of(read_text(source, options)).lstrip().startswith(b"[")


def _start_of(pieces: Iterator[bytes]) -> bytes:
    taken = []
    for piece in pieces:
        taken.append(piece)
        if not piece.isspace():
            break
    return b"".join(taken)


class _JsonReader:
    """The records of one file."""

    def __init__(self, options: ReadingOptions) -> None:
        self.pick = FieldPicker(options.field, is_json=True)
        self._options = options

    def of_lines(self, lines: Iterable[str], source: Source) -> Iterator[str | None]:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                yield ""
                continue
            try:
                record = _DECODER.decode(line.removeprefix("\ufeff"))
                if not isinstance(record, tuple):
                    raise InputError(
                        "The line is not a JSON object. Write one object on each line."
                    )
                text = self._checked(self._field_of(record, source, "line", number))
            except (ValueError, RecursionError) as error:
                where = f"{source.name}, line {lines_before(source) + number}"
                raise InputError(f"{where}: {_cause_in_line(error)}") from error
            yield text

    def of_array(self, pieces: Iterable[bytes], source: Source) -> Iterator[str | None]:
        for number, record in enumerate(_array_items(pieces, source), 1):
            try:
                if isinstance(record, tuple):
                    record = self._field_of(record, source, "record", number)
                elif not isinstance(record, str | None) or self._options.field is not None:
                    raise InputError('It is not a JSON object, such as {"text": "..."}.')
                text = self._checked(record)
            except InputError as error:
                raise InputError(f"{source.name}, record {number}: {error}") from error
            yield text

    def _field_of(self, pairs: Pairs, source: Source, unit: str, number: int) -> Any:
        record = dict(pairs)
        text = self.pick(record, unit, number)
        if len(record) < len(pairs) and not source.settled_format:
            check_once(pairs, self.pick.name)
        return text

    def _checked(self, text: Any) -> str | None:
        """JSON can spell half of a character, as when a text was cut in the middle of an emoji."""
        if isinstance(text, str) and text.isascii():  # which Python knows without looking
            return text
        try:
            if text is not None:
                check_text(text, f"The field {self.pick.name!r}" if self.pick.name else "The text")
        except InputError as error:
            if not isinstance(text, str):
                raise
            errors = self._options.errors
            if errors == "replace":  # encoding would put "?" where decoding puts U+FFFD
                return _SURROGATE.sub("\ufffd", text)
            if errors in ("ignore", "backslashreplace"):
                return text.encode(errors=errors).decode()
            raise InputError(f"{error} Read past it with {REPLACE}.") from None
        return text


def _cause_in_line(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, RecursionError):
        return _TOO_DEEP
    return (
        f"Broken JSON ({getattr(error, 'msg', error)}). Write one object on each line, or one "
        'array of them, or read the file as plain text with format="text" (--format text).'
    )


def _array_items(pieces: Iterable[bytes], source: Source) -> Iterator[Any]:
    """The items, with only a few in memory at once."""
    window = _Window(iter(pieces), source)
    count = 0
    try:
        window.take("[")
        while window.peek() != "]":
            if count:
                window.take(",")
            yield window.value()
            count += 1
        window.take("]")
        if window.peek():
            raise json.JSONDecodeError("More follows the array", "", 0)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source.name}, after {count:,} records: Broken JSON ({error.msg}). "
            "Write one array of objects, or one object on each line."
        ) from None
    except RecursionError:
        raise InputError(f"{source.name}, record {count + 1}: {_TOO_DEEP}") from None


class _Window:
    """The part of a stream of JSON that is being parsed."""

    def __init__(self, pieces: Iterator[bytes], source: Source) -> None:
        self._pieces = pieces
        self._source = source
        self._decode = codecs.getincrementaldecoder("utf-8")().decode
        self._text = ""
        self._place = 0

    def peek(self) -> str:
        """The next character that is no space, or "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._place)):
            self._place = len(self._text)
            if not self._widen():
                return ""
        self._place = found.start()
        return found[0]

    def take(self, character: str) -> None:
        if self.peek() != character:
            raise json.JSONDecodeError(f"Expecting {character!r}", "", 0)
        self._place += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, self._place = _DECODER.raw_decode(self._text, self._place)
            except json.JSONDecodeError as error:
                is_at_end = len(self._text) - error.pos <= _LONGEST_TOKEN
                may_go_on = is_at_end or error.msg.startswith("Unterminated string")
                if not may_go_on or not self._widen():
                    raise
            else:
                return value

    def _widen(self) -> bool:
        """Read on, if there is more. Parsing starts a record again, so what is held doubles."""
        held = self._text[self._place :]
        size = len(held.encode())
        check_record_size(size, self._source)
        wanted = min(2 * size, MAX_RECORD_BYTES)
        more = []
        for piece in self._pieces:
            more.append(self._decode(piece))
            size += len(piece)
            if size > wanted:
                break
        self._text = "".join([held, *more])
        self._place = 0
        return bool(more)
