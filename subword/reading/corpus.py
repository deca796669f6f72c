"""The one reader behind every command."""

import contextlib
import copy
import csv
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Union

from subword.errors import InputError, InputTypeError, check_choice, check_int, warn
from subword.progress import Advance
from subword.reading import records
from subword.reading.plain import is_utf8, read_text
from subword.reading.rows import NEWLINE, Chunk, check_iterable, text_chunks
from subword.reading.sources import Source, find_sources

FORMATS = ("text", "jsonl", "csv", "tsv", "parquet")
_FORMAT_OF_SUFFIX = {f".{name}": name for name in FORMATS} | {
    ".json": "jsonl",
    ".ndjson": "jsonl",
    ".pq": "parquet",
    ".txt": "text",
}
_OUR_FILES = {
    ".counts": "only train, count and extend take word counts, each file by its own name",
    ".npy": "only mlm takes a dataset, and only one",
}
_FILE_NAME = re.compile(rf".{{1,255}}({'|'.join(map(re.escape, _FORMAT_OF_SUFFIX))})(\.\w+)?", re.I)
RANGE_BYTES = 1 << 26

CorpusLike = Union["Corpus", str, os.PathLike[str], Iterable[Any]]


class Corpus:
    """Rows of text: the lines of text files, or one field of records.

    `paths` is a file, folder, glob or fsspec URL, "-" for standard input, or a list of those; or
    a `datasets.Dataset`. For strings in memory, use `Corpus.from_texts`. A file's format and
    compression follow its extension, unless `format` is given.

    `delimiter`, `skip_rows` (lines above the header) and `quotes` describe CSV and TSV files.
    With `split_lines`, each record is a document whose lines are the rows.
    """

    def __init__(
        self,
        paths: str | os.PathLike[str] | Iterable[Any],
        *,
        field: str | None = None,
        format: str | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        delimiter: str | None = None,
        skip_rows: int = 0,
        quotes: bool = True,
        split_lines: bool = False,
    ) -> None:
        if format is not None:
            check_choice("format", format, FORMATS)
        try:
            b"\n\n\n\n".decode(encoding, "ignore")
            with contextlib.suppress(UnicodeDecodeError):
                b"\xff".decode("utf-8", errors)
        except (LookupError, TypeError, UnicodeError) as error:
            raise InputError(f"{error}; check --encoding and --errors.") from error
        delimiter = "\t" if delimiter == r"\t" else delimiter
        if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
            raise InputError(f"The delimiter must be one character, not {delimiter!r}.")
        self._field, self._format, self._split_lines = field, format, split_lines
        self._encoding, self._errors = encoding, errors
        self._delimiter, self._quotes = delimiter, quotes
        self._skip_rows = check_int("skip_rows", skip_rows, 0)
        self._texts = paths if hasattr(paths, "column_names") else None
        self._sources = [] if self._texts is not None else _sources_of(paths)
        for source in self._sources if format is None else ():
            if source.suffix in _OUR_FILES:
                raise InputError(f"{source.name} is not text: {_OUR_FILES[source.suffix]}.")
            if source.suffix not in _FORMAT_OF_SUFFIX and (field or delimiter or skip_rows):
                warn(f"{source.name} is read as plain text. If it has fields, give its --format.")

    @classmethod
    def from_texts(
        cls, texts: Iterable[Any], *, field: str | None = None, split_lines: bool = False
    ) -> "Corpus":
        """A row for each string, or for each mapping's `field`. A generator can be read once."""
        check_iterable(texts)
        corpus = cls([], field=field, split_lines=split_lines)
        corpus._texts = texts
        return corpus

    def __iter__(self) -> Iterator[str]:
        """Every row, the blank ones too."""
        pending = bytearray()
        for chunk in self.chunks():
            pending += chunk.data
            if chunk.row_end in chunk.data:
                *rows, pending = pending.split(bytes([chunk.row_end]))
                yield from (row.decode() for row in rows)

    @property
    def sources(self) -> list[Source]:
        return self._sources

    @property
    def size(self) -> int | None:
        sizes = [source.size for source in self._sources]
        return sum(filter(None, sizes)) or None

    @property
    def name(self) -> str:
        return ", ".join(source.name for source in self._sources) or "the texts"

    def _of(self, source: Source) -> "Corpus":
        part = copy.copy(self)
        part._sources = [source]
        return part

    def files(self) -> list["Corpus"]:
        return [self._of(source) for source in self._sources] or [self]

    def parts(self) -> list["Corpus"]:
        """Pieces that other machines can read: files, and ranges of those made of lines."""
        if self._texts is not None or any(s.filesystem is None for s in self._sources):
            raise InputError("A cluster reads files, not standard input or texts in memory.")
        parts = []
        for source in self._sources:
            by_line = self._format_of(source) in ("text", "jsonl") and is_utf8(self._encoding)
            parts += source.ranges(RANGE_BYTES) if by_line and not source.compression else [source]
        return [self._of(part) for part in parts]

    def _format_of(self, source: Source) -> str:
        return self._format or _FORMAT_OF_SUFFIX.get(source.suffix, "text")

    def chunks(self, advance: Advance = lambda amount: None) -> Iterator[Chunk]:
        if self._texts is not None:
            for chunk in self._record_chunks(records.python_texts(self._texts, self._field)):
                advance(len(chunk.data))
                yield chunk
        for source in self._sources:
            kind = self._format_of(source)
            pieces = read_text(source, self._encoding, self._errors, advance)
            if kind == "text":
                yield from (Chunk(piece, NEWLINE, source.name) for piece in pieces)
                continue
            lines = records.lines_of(pieces, source)
            texts: Iterator[str | None]
            if kind == "parquet":
                texts = records.parquet_texts(source, self._field, advance)
            elif kind == "jsonl":
                texts = records.json_texts(lines, source, self._field)
            else:
                texts = records.table_texts(
                    lines,
                    source,
                    self._field,
                    self._skip_rows,
                    delimiter=self._delimiter or {"csv": ",", "tsv": "\t"}[kind],
                    quoting=csv.QUOTE_MINIMAL if self._quotes else csv.QUOTE_NONE,
                )
            yield from self._record_chunks(_nulls_as_blanks(texts, source))

    def _record_chunks(self, texts: Iterable[str]) -> Iterator[Chunk]:
        for chunk in text_chunks(texts):
            if self._split_lines:
                lines = chunk.data.replace(b"\r\n", b"\n").replace(b"\xff", b"\n\n")
                chunk = Chunk(lines, NEWLINE)
            yield chunk


def _nulls_as_blanks(texts: Iterator[str | None], source: Source) -> Iterator[str]:
    nulls = 0
    for text in texts:
        nulls += text is None
        yield text or ""
    if nulls:
        warn(f"{source.name} has {nulls:,} null texts, which were read as blank rows.")


def _sources_of(paths: Any) -> list[Source]:
    is_one = isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable)
    sources = []
    for path in [paths] if is_one else sorted(paths) if isinstance(paths, set) else paths:
        if not isinstance(path, str | os.PathLike):
            raise InputTypeError(
                f"Expected a path, not {type(path).__name__}. For texts in memory, use "
                "Corpus.from_texts."
            )
        sources += find_sources(path)
    return sources


def _is_path(item: Any) -> bool:
    return isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113


def _warn_if_meant_as_paths(first: Sequence[Any]) -> None:
    """One mistyped name among paths makes them all texts."""
    names = [item for item in first if isinstance(item, str) and _FILE_NAME.fullmatch(item)]
    if names and (len(names) == len(first) or any(map(_is_path, names))):
        warn(
            f"{names[0]!r} and any other items are taken as texts, since they are not all files. "
            "Say which is meant, with Corpus(paths) or Corpus.from_texts(texts)."
        )


def as_corpus(corpus: CorpusLike) -> Corpus:
    """Where paths are expected: a path, several, a `Corpus`, or an iterator of paths or texts."""
    if isinstance(corpus, Iterator):
        first = list(islice(corpus, 8))
        corpus = chain(first, corpus)
        if not any(map(_is_path, first)):
            _warn_if_meant_as_paths(first)
            return Corpus.from_texts(corpus)
    return corpus if isinstance(corpus, Corpus) else Corpus(corpus)


def as_texts(texts: CorpusLike) -> Corpus:
    """Where texts are expected: an iterable of strings, a `Corpus`, or the paths of one."""
    are_paths = isinstance(texts, list | tuple) and texts and all(map(_is_path, texts))
    if are_paths or isinstance(texts, Corpus | str | os.PathLike):
        return as_corpus(texts)
    if isinstance(texts, list | tuple):
        _warn_if_meant_as_paths(texts[:8])
    return Corpus.from_texts(texts)
