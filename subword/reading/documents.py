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
from typing import NamedTuple

from subword.native.strings import END_BYTE
from subword.reading.options import FORMAT_OF_SUFFIX, ReadingOptions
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


class Rule(NamedTuple):
    """What a corpus's options come to for one file, or for the texts in memory."""

    format: str  # or "memory"
    documents: str
    split_lines: bool
    is_code: bool = False  # the file is one document because it is source code or markup

    @property
    def runs_on(self) -> bool:
        """Whether the rows are the lines of a running text, and not texts by themselves."""
        return self.format == "text" and self.documents == "blank-lines"

    @property
    def keeps_line_ends(self) -> bool:
        """Whether a text file is one row, with its line ends in it."""
        return self.format == "text" and self.documents == "files" and not self.split_lines

    @property
    def has_one_row_each(self) -> bool:
        """Whether each document is one row."""
        if self.documents == "records":
            return self.format == "text" or not self.split_lines
        return self.documents == "lines" or self.keeps_line_ends


def rule_for(source: Source | None, options: ReadingOptions, whole_code: bool = False) -> Rule:
    """The format that was asked for, or else the extension's, and what a document is in it.

    Code is read by lines, like any text, unless `whole_code` asks for it as one row.
    """
    split_lines = options.split_lines
    if source is None:
        return Rule("memory", options.documents or "records", split_lines)
    kind = source.settled_format or options.format or FORMAT_OF_SUFFIX.get(source.suffix, "text")
    if kind == "wikiextractor" and options.documents in (None, "blank-lines"):
        return Rule(kind, "records", split_lines=True)
    if options.documents is not None:
        return Rule(kind, options.documents, split_lines)
    if kind == "text" and source.suffix in CODE_SUFFIXES:
        documents = "files" if whole_code or split_lines else "blank-lines"
        return Rule(kind, documents, split_lines, is_code=True)
    return Rule(kind, "blank-lines" if kind in ("text", "conllu") else "records", split_lines)


def text_documents(
    pieces: Iterable[bytes], source: Source, rule: Rule, breaks: bool
) -> Iterator[Chunk]:
    """The rows of a text file, from its pieces. Its records are its lines."""
    if rule.keeps_line_ends:
        yield from (Chunk(piece, END_BYTE, source.name) for piece in pieces)
        yield Chunk(_END + _END if breaks else _END, END_BYTE, source.name)
    elif rule.documents == "files":
        yield from record_documents(lines_of(pieces, source), rule, breaks)
    else:
        for piece in pieces:
            if breaks and rule.has_one_row_each:
                piece = piece.replace(b"\n", b"\n\n")
            yield Chunk(piece, NEWLINE, source.name)


def record_documents(texts: Iterable[str], rule: Rule, breaks: bool) -> Iterator[Chunk]:
    """The rows of one file's records."""
    row_end = _END + _END if breaks and rule.has_one_row_each else _END
    for chunk in text_chunks(texts):
        data = chunk.data
        if rule.documents == "blank-lines" and rule.split_lines:
            yield Chunk(data.replace(b"\r\n", b"\n").replace(_END, b"\n\n"), NEWLINE)
        elif rule.documents == "records" and rule.split_lines:
            records = data.split(_END)[:-1]
            lines = b"".join(_ended(record.splitlines(), _END) + _END for record in records)
            yield Chunk(lines, END_BYTE)
        elif rule.documents == "lines" or rule.split_lines:
            yield Chunk(_ended(data.replace(_END, b"\n").splitlines(), row_end), END_BYTE)
        elif rule.documents == "files":
            yield Chunk(_ended(data.split(_END), _END), END_BYTE)
        elif row_end != _END:
            yield Chunk(data.replace(_END, row_end), END_BYTE)
        else:
            yield chunk
    if rule.documents == "files":
        yield Chunk(_END, END_BYTE)


def _ended(rows: list[bytes], end: bytes) -> bytes:
    """The rows, each with `end` after it. Blank ones are dropped: they would end the document."""
    return b"".join(row + end for row in rows if row.decode().strip())
