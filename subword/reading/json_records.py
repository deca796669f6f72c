"""Reading the text field of JSON Lines, and of a JSON array of records."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

from subword.errors import InputError
from subword.reading.fields import FieldPicker
from subword.reading.json_array import array_items, with_surrogates
from subword.reading.options import Options
from subword.reading.plain import lines_before, lines_of, read_text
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
        for number, record in enumerate(array_items(pieces, source), 1):
            try:
                if isinstance(record, dict):
                    record = self.pick(record, "record", number)
                elif not isinstance(record, str | None) or self._options.field is not None:
                    raise InputError('It is not a JSON object, such as {"text": "..."}.')
                text = self._checked(with_surrogates(record))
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
