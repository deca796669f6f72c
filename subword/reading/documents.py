"""Arranging a file's rows as documents.

However documents are told apart in the files, they leave here in one form: a blank row ends a
document. That needs no state, so it holds in each part of a corpus that a cluster reads. For the
records `"a\\n\\nb"` and `"c"`, the rows are:

    documents        whole                with split_lines
    "blank-lines"    "a\\n\\nb" "c"         "a" "" "b" "" "c" ""
    "records"        "a\\n\\nb" () "c" ()   "a" "b" "" "c" ""
    "files"          "a\\n\\nb" "c" ""      "a" "b" "c" ""
    "lines"          "a" () "b" () "c" ()

A `()` is a blank row after a document of one row. Only those who ask for `breaks` get it.

With no `documents`, each file has the rule that `rule_for` gives it, and its end ends a document.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from subword.native.strings import END_BYTE
from subword.reading.options import ReadingOptions
from subword.reading.plain import lines_of
from subword.reading.rows import NEWLINE, Chunk, text_chunks
from subword.reading.sources import Source

_END = bytes([END_BYTE])
_CODE = (
    "c cc cpp cs css cu cxx go h hpp hs java jl js jsx kt lua php pl py pyi r rb rs scala sh sql "
    "swift ts tsx"
)
_MARKUP = "adoc htm html markdown md mdx rst tex toml xml yaml yml"
CODE_SUFFIXES = frozenset(f".{name}" for name in f"{_CODE} {_MARKUP}".split())


def is_code(source: Source | None, kind: str, options: ReadingOptions) -> bool:
    """Whether a file is one document because it is source code or markup."""
    is_named = source is not None and source.suffix in CODE_SUFFIXES
    return is_named and kind == "text" and options.documents is None


def rule_for(
    source: Source | None, kind: str, options: ReadingOptions, whole_code: bool = False
) -> ReadingOptions:
    """The options, with the `documents` that a file of this format is read by.

    Code is read by lines, like any text, unless `whole_code` asks for it as one row.
    """
    if kind == "wikiextractor" and options.documents in (None, "blank-lines"):
        return replace(options, documents="records", split_lines=True)
    if options.documents is not None:
        return options
    if is_code(source, kind, options) and (whole_code or options.split_lines):
        return replace(options, documents="files")
    return replace(options, documents="blank-lines" if kind in ("text", "conllu") else "records")


def keeps_line_ends(options: ReadingOptions) -> bool:
    """Whether a text file is one row, with its line ends in it."""
    return options.documents == "files" and not options.split_lines


def has_one_row_each(options: ReadingOptions, is_text: bool) -> bool:
    """Whether each document of a text file, or else of a file of records, is one row."""
    if options.documents == "files":
        return is_text and keeps_line_ends(options)
    is_whole_record = options.documents == "records" and (is_text or not options.split_lines)
    return is_whole_record or options.documents == "lines"


def text_documents(
    pieces: Iterable[bytes], source: Source, options: ReadingOptions, breaks: bool
) -> Iterator[Chunk]:
    """The rows of a text file, from its pieces. Its records are its lines."""
    if keeps_line_ends(options):
        yield from (Chunk(piece, END_BYTE, source.name) for piece in pieces)
        yield Chunk(_END + _END if breaks else _END, END_BYTE, source.name)
    elif options.documents == "files":
        yield from record_documents(lines_of(pieces, source), options, breaks)
    else:
        for piece in pieces:
            if breaks and has_one_row_each(options, is_text=True):
                piece = piece.replace(b"\n", b"\n\n")
            yield Chunk(piece, NEWLINE, source.name)


def record_documents(
    texts: Iterable[str], options: ReadingOptions, breaks: bool
) -> Iterator[Chunk]:
    """The rows of one file's records."""
    documents = options.documents
    split_lines = options.split_lines
    row_end = _END * 2 if breaks and has_one_row_each(options, is_text=False) else _END
    for chunk in text_chunks(texts):
        if documents == "blank-lines":
            if split_lines:
                lines = chunk.data.replace(b"\r\n", b"\n").replace(_END, b"\n\n")
                chunk = Chunk(lines, NEWLINE)
            yield chunk
        elif documents == "records" and not split_lines:
            yield Chunk(chunk.data.replace(_END, row_end), END_BYTE) if breaks else chunk
        elif documents == "records":
            records = chunk.data.split(_END)[:-1]
            lines = b"".join(_ended(record.splitlines(), _END) + _END for record in records)
            yield Chunk(lines, END_BYTE)
        elif documents == "lines" or split_lines:
            yield Chunk(_ended(chunk.data.replace(_END, b"\n").splitlines(), row_end), END_BYTE)
        else:
            yield Chunk(_ended(chunk.data.split(_END), _END), END_BYTE)
    if documents == "files":
        yield Chunk(_END, END_BYTE)


def _ended(rows: list[bytes], end: bytes) -> bytes:
    """The rows, each with `end` after it. Blank ones are dropped: they would end the document."""
    return b"".join(row + end for row in rows if row.decode().strip())
