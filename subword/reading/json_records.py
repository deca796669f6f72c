"""Reading the text field of JSON Lines, and of a JSON array of records."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from subword.errors import InputError
from subword.reading.fields import FieldPicker
from subword.reading.options import Options
from subword.reading.plain import check_record_size, lines_before, lines_of, read_text
from subword.reading.rows import check_text
from subword.reading.sources import Source

_SURROGATE = re.compile("[\ud800-\udfff]")


def json_texts(pieces: Iterator[bytes], source: Source, options: Options) -> Iterator[str | None]:
    """The text of each record, or None where it is null. A blank line gives a blank text."""
    reader = _Reader(options)
    if source.start:  # the field is the one that the whole file's first record settles
        whole = replace(source, start=0)
        lines = lines_of(read_text(whole, options), whole)
        next((t for t in reader.of_lines(lines, whole) if reader.pick.name is not None), None)
        return reader.of_lines(lines_of(pieces, source), source)
    start = _start_of(pieces)
    if start.lstrip().startswith(b"["):
        return reader.of_array(chain([start], pieces), source)
    return reader.of_lines(lines_of(chain([start], pieces), source), source)


def is_array(source: Source, options: Options) -> bool:
    """Whether the file is one JSON array, and so cannot be cut between lines."""
    return _start_of(read_text(source, options)).lstrip().startswith(b"[")


def _start_of(pieces: Iterator[bytes]) -> bytes:
    taken = []
    for piece in pieces:
        taken.append(piece)
        if not piece.isspace():
            break
    return b"".join(taken)


class _Reader:
    """The records of one file."""

    def __init__(self, options: Options) -> None:
        self.pick, self._options = FieldPicker(options.field), options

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
        for number, record in enumerate(_items(pieces, source), 1):
            try:
                if isinstance(record, dict):
                    record = self.pick(record, "record", number)
                elif not isinstance(record, str | None) or self._options.field is not None:
                    raise InputError('It is not a JSON object, such as {"text": "..."}.')
                text = self._checked(record)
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


def _items(pieces: Iterable[bytes], source: Source) -> Iterator[Any]:
    """The items of an array, with only a few in memory at once."""
    import ijson

    found, count, waiting = ijson.sendable_list(), 0, 0
    # The compiled backend turns half a character into "?" or another character, in silence.
    parser = ijson.get_backend("python").items_coro(found, "item")
    try:
        for piece in pieces:
            parser.send(piece)
            waiting = 0 if found else waiting + len(piece)
            check_record_size(waiting, source)
            count += len(found)
            yield from found
            found.clear()
        parser.close()
    except (ijson.JSONError, json.JSONDecodeError, ArithmeticError) as error:
        raise InputError(
            f"{source.name}, after {count + len(found):,} records: Broken JSON "
            f"({str(error)[:100]}). Write one array of objects, or one object on each line."
        ) from error
    yield from found
