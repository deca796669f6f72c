"""Reading the text field of JSON Lines, and of a JSON array of records.

An array is streamed with ijson. Its compiled parser turns half of a character, such as `\\ud83d`,
into `?` or into another character, in silence. So each passes through it in disguise.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from subword.errors import InputError
from subword.reading.options import ReadingOptions
from subword.reading.plain import check_record_size, lines_before, lines_of, read_text
from subword.reading.records import FieldPicker
from subword.reading.rows import check_text
from subword.reading.sources import Source

_SURROGATE = re.compile("[\ud800-\udfff]")
# An escaped backslash, a whole pair of surrogates, or else a lone one.
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|u(d[89a-f][\da-f]{2}))", re.I)
_ESCAPE_BYTES = b"\\u0123456789abcdefABCDEF"
_DISGUISE = "\ufdd0\uffff"  # Unicode keeps these for a program's inner use
_DISGUISED = re.compile(f"{_DISGUISE}(d[89a-f][0-9a-f]{{2}})")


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
        self.pick = FieldPicker(options.field)
        self._options = options

    def of_lines(self, lines: Iterable[str], source: Source) -> Iterator[str | None]:
        for number, line in enumerate(lines, 1):
            if line.isspace():
                yield ""
                continue
            try:
                record = json.loads(line)
                if not isinstance(record, dict):
                    raise InputError(
                        "The line is not a JSON object. Write one object on each line."
                    )
                text = self._checked(self.pick(record, "line", number))
            except (ValueError, RecursionError) as error:
                cause = str(error)
                if not isinstance(error, InputError):
                    cause = (
                        f"Broken JSON ({getattr(error, 'msg', cause)}). Write one object on each "
                        "line, or one array of them, or read the file as plain text with "
                        "--format text."
                    )
                raise InputError(
                    f"{source.name}, line {lines_before(source) + number}: {cause}"
                ) from error
            yield text

    def of_array(self, pieces: Iterable[bytes], source: Source) -> Iterator[str | None]:
        for number, record in enumerate(_array_items(pieces, source), 1):
            try:
                if isinstance(record, dict):
                    record = self.pick(record, "record", number)
                elif not isinstance(record, str | None) or self._options.field is not None:
                    raise InputError('It is not a JSON object, such as {"text": "..."}.')
                text = self._checked(_with_surrogates(record))
            except InputError as error:
                raise InputError(f"{source.name}, record {number}: {error}") from error
            yield text

    def _checked(self, text: Any) -> str | None:
        """JSON can spell half of a character, as when a text was cut in the middle of an emoji."""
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
            raise InputError(f"{error} Read past it with --errors replace.") from None
        return text


def _array_items(pieces: Iterable[bytes], source: Source) -> Iterator[Any]:
    """The items, with only a few in memory at once. A string needs `_with_surrogates`."""
    import ijson

    found = ijson.sendable_list()
    held = bytearray()  # what the parser has not had yet
    waiting = 0  # the bytes that it has had since it last gave an item
    count = 0
    parser = ijson.items_coro(found, "item")
    try:
        for piece in pieces:
            held += piece
            check_record_size(waiting + len(held), source)
            # The parser starts an unfinished string again each time, so a long one gets more.
            if len(held) < waiting:
                continue
            whole = len(held.rstrip(_ESCAPE_BYTES))
            if whole:
                parser.send(_ESCAPE.sub(_disguised, held[:whole]))
                del held[:whole]
                count += len(found)
                waiting = 0 if found else waiting + whole
                yield from found
                found.clear()
        if held:
            parser.send(_ESCAPE.sub(_disguised, held))
        parser.close()
    except (ijson.JSONError, ArithmeticError) as error:
        cause = str(error).partition("\n")[0][:100].rstrip(".")
        raise InputError(
            f"{source.name}, after {count + len(found):,} records: Broken JSON ({cause}). "
            "Write one array of objects, or one object on each line."
        ) from error
    yield from found


def _disguised(escape: re.Match[bytes]) -> bytes:
    return _DISGUISE.encode() + escape[1].lower() if escape[1] else escape[0]


def _with_surrogates(text: Any) -> Any:
    """A value from `_array_items`, as `json.loads` would have given it."""
    if isinstance(text, str) and _DISGUISE in text:
        return _DISGUISED.sub(lambda found: chr(int(found[1], 16)), text)
    return text
