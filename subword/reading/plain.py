"""Reading a text file as checked UTF-8 with LF line ends."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from subword.errors import InputError
from subword.progress import Advance
from subword.reading.options import ReadingOptions
from subword.reading.rows import NEWLINE
from subword.reading.sources import Source

MAX_RECORD_BYTES = 1 << 28
_READ_BYTES = 1 << 18  # decoding is quickest in pieces that stay in the processor's cache
_BINARY_SHARE_OF_NULS = 0.05
REPLACE = 'errors="replace" (--errors replace)'
_WAY_OUT = (
    "If it is text, give its encoding= (--encoding), such as cp1252, gb18030, or utf-16 for what "
    f"Windows calls Unicode; or read past bad bytes with {REPLACE}. If not, leave it out."
)


def is_utf8(encoding: str) -> bool:
    """Whether the name is one of those of UTF-8."""
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def lines_before(source: Source) -> int:
    """How many lines of the file come before this part of it. It reads them, for an error."""
    if not source.start:
        return 0
    earlier = replace(source, start=0, stop=source.start, ends_file=False)
    any_bytes = ReadingOptions(encoding="latin-1", errors="replace")
    return sum(data.count(b"\n") for data in read_text(earlier, any_bytes))


def read_text(
    source: Source,
    options: ReadingOptions,
    advance: Advance = lambda amount: None,
    end_last_line: bool = True,
) -> Iterator[bytes]:
    """Pieces of the file, cut anywhere. By default, a last line with no end is given one."""
    encoding = options.encoding
    codec = "utf-8" if is_utf8(encoding) else encoding
    decoder = codecs.getincrementaldecoder(codec)(options.errors)
    as_stored = codec == "utf-8" and options.errors == "strict"
    lines = 0
    is_first = not source.start
    after_cr = False
    ended = True
    for raw in chain(source.read(_READ_BYTES, advance), [b""]):  # the last ends the decoding
        try:
            text = decoder.decode(raw, final=not raw)
            data = raw if as_stored else text.encode()
        except UnicodeError as error:
            line = lines_before(source) + lines + _line_in_piece(error, encoding)
            raise InputError(
                f"{source.name}, line {line}: this is not {encoding} text. {_WAY_OUT}"
            ) from error
        if is_first:
            if _is_binary(raw, text, options):
                raise InputError(f"{source.name} is binary, or not {encoding} text. {_WAY_OUT}")
            data = data.removeprefix(codecs.BOM_UTF8)
            is_first = False
        if after_cr:
            data = data.removeprefix(b"\n")
        after_cr = data.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if data:
            lines += int(np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE))
            ended = data.endswith(b"\n")
            yield data
    if end_last_line and source.ends_file and not ended:
        yield b"\n"


def without_reading_options(
    rows: Iterable[str], advice: str = "Save it as UTF-8."
) -> Iterator[str]:
    """The rows of a file that a corpus's options do not reach, with this advice on bad bytes."""
    try:
        yield from rows
    except InputError as error:
        error.args = (str(error).replace(_WAY_OUT, advice),)
        raise


def _line_in_piece(error: UnicodeError, encoding: str) -> int:
    """The line that has the error, from 1."""
    before = getattr(error, "object", b"")[: getattr(error, "start", 0)]
    if isinstance(before, bytes):
        before = before.decode(encoding, "ignore")
    return len(f"{before}.".encode(errors="replace").splitlines())


def _is_binary(raw: bytes, text: str, options: ReadingOptions) -> bool:
    """Judged by the file's first piece, as it is stored and as it was decoded."""
    if is_utf8(options.encoding) and raw[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return True
    start = text[:8192]
    return options.errors == "strict" and start.count("\0") > _BINARY_SHARE_OF_NULS * len(start)


def lines_of(pieces: Iterable[bytes], source: Source) -> Iterator[str]:
    """Whole lines, with their ends, from the pieces that `read_text` gives."""
    pending = bytearray()
    for piece in pieces:
        pending += piece
        if b"\n" in piece:
            *lines, pending = pending.split(b"\n")
            yield from (line.decode() + "\n" for line in lines)
        check_record_size(len(pending), source)


def check_record_size(size: int, source: Source) -> None:
    """Refuse a record that has grown past the limit, before all of it is in memory."""
    if size > MAX_RECORD_BYTES:
        raise InputError(
            f"{source.name} has a record of over {MAX_RECORD_BYTES >> 20} MiB. "
            "Split it, or store it as plain text."
        )
