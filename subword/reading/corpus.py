"""The one reader behind every command."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, Self, Union

import numpy as np

from subword.errors import InputError, InputTypeError, warn
from subword.native.arrays import Array
from subword.progress import Advance
from subword.reading import formats
from subword.reading.documents import record_documents, rule_for
from subword.reading.finding import find_sources
from subword.reading.options import FORMAT_OF_SUFFIX, ReadingOptions
from subword.reading.records import python_texts
from subword.reading.rows import Chunk, Stream, check_iterable, split_rows
from subword.reading.sources import Source
from subword.reading.web import without_secrets
from subword.stored.pickles import Pickled, Values, field_values

_SUFFIXES = "|".join(map(re.escape, FORMAT_OF_SUFFIX))
_FILE_NAME = re.compile(rf".{{1,255}}({_SUFFIXES})(\.\w+)?", re.I)
RANGE_BYTES = 1 << 26

CorpusLike = Union["Corpus", str, os.PathLike[str], Iterable[Any]]


class Corpus(Pickled):
    """Rows of text: the lines of text files, or one field of records.

    Files are found at once, and read as a stream each time that the corpus is used. For strings
    in memory, use `Corpus.from_texts`.

    Args:
        paths: A file, folder, glob or fsspec URL, "-" for standard input, or a list of those;
            or a `datasets.Dataset`.
        field: The name of the field that holds the text, or its column's number, from 1, or a
            path such as "messages.content", whose texts are joined by line ends. By default it
            is the one called text, or the only one.
        format: "text", "jsonl" (which also takes a JSON array), "csv", "tsv", "parquet",
            "wikiextractor", "conllu" or "fasta". By default it follows each file's extension.
        encoding: The files' encoding.
        errors: What becomes of bad bytes, and of halves of characters in JSON: "strict" stops,
            "replace" puts U+FFFD in their place, and "ignore" drops them.
        delimiter: The character between the columns of a CSV or TSV file.
        skip_rows: How many lines of a CSV or TSV file stand above the table.
        quotes: Whether quotation marks enclose the fields of a CSV or TSV file.
        header: Whether a CSV or TSV file's first row names its columns. By default it does, and
            there is a warning if it does not look so.
        documents: What a document is: the rows between "blank-lines", or each of the "records",
            "files" or "lines". With "files", a text file is one row that keeps its line ends.
            By default a record is one, and so is a file of source code or markup; in other text,
            blank lines and the file's end part them.
        split_lines: Make each line of a record a row, and each record a document. With
            `documents="files"`, make each line of a file a row.
    """

    def __init__(
        self,
        paths: str | os.PathLike[str] | Iterable[Any],
        *,
        field: str | int | None = None,
        format: str | None = None,
        encoding: str = "utf-8",
        errors: str = "strict",
        delimiter: str | None = None,
        skip_rows: int = 0,
        quotes: bool = True,
        header: bool | None = None,
        documents: str | None = None,
        split_lines: bool = False,
    ) -> None:
        self._options = ReadingOptions(
            field=field,
            format=format,
            encoding=encoding,
            errors=errors,
            delimiter=delimiter,
            skip_rows=skip_rows,
            quotes=quotes,
            header=header,
            documents=documents,
            split_lines=split_lines,
        )
        self._texts: Any = None
        self._was_read = False
        self._sources: list[Source] = []
        if hasattr(paths, "column_names"):
            self._hold(paths)
        else:
            self._sources = _sources_of(paths)
            formats.check_sources(self._sources, self._options)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[Any],
        *,
        field: str | int | None = None,
        documents: str | None = None,
        split_lines: bool = False,
    ) -> "Corpus":
        """A corpus with a record for each string or mapping.

        Args:
            texts: Strings, mappings or a `datasets.Dataset`. A generator can be read only once.
            field: The key of the mappings that holds the text, or a path such as
                "messages.content". By default it is the one called text, or the only one.
            documents: What a document is: each of the "records", as by default, or of the "lines";
                or the rows between "blank-lines".
            split_lines: Make each line of a record a row, and each record a document.
        """
        corpus = cls([], field=field, documents=documents, split_lines=split_lines)
        corpus._hold(texts)
        return corpus

    def _hold(self, texts: Any) -> None:
        check_iterable(texts)
        if self.documents == "files":
            raise InputError(
                'Texts in memory are no files. For a document from each, give documents="records".'
            )
        formats.warn_of_unused(self._options, [rule_for(None, self._options)])
        self._texts = texts

    def plain_values(self) -> Values:
        """The files as they were found, so that a worker reads the same ones."""
        return {
            "options": field_values(self._options),
            "sources": [field_values(source) for source in self._sources],
            "texts": self._texts,
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        corpus = cls.__new__(cls)
        Corpus.__init__(corpus, [], **values["options"])
        corpus._sources = [Source(**source) for source in values["sources"]]  # noqa: SLF001
        corpus._texts = values["texts"]  # noqa: SLF001
        return corpus

    def __iter__(self) -> Iterator[str]:
        """Every row, the blank ones too."""
        return split_rows(self.chunks())

    @property
    def sources(self) -> list[Source]:
        """The files, in the order in which they are read."""
        return self._sources

    @property
    def size(self) -> int | None:
        """The bytes of the files as they are stored, or None if that is not known."""
        sizes = [source.size for source in self._sources]
        return sum(filter(None, sizes)) or None

    @property
    def name(self) -> str:
        """What messages call the corpus."""
        return ", ".join(source.name for source in self._sources) or "the texts"

    @property
    def documents(self) -> str | None:
        """What was said to be a document: "blank-lines", "records", "files", "lines" or None."""
        return self._options.documents

    @property
    def adds_blank_rows(self) -> bool:
        """Whether blank rows are put in to end documents, where the files have no blank line."""
        return self._options.split_lines or self.documents == "files"

    def document_starts(self, is_blank: Array, rows_by_file: Iterable[int]) -> Array:
        """Which rows start a document.

        Args:
            is_blank: For each row, whether it is blank.
            rows_by_file: How many rows each of `files()` has.
        """
        may_start = np.append(True, is_blank)
        first = 0
        sources: Sequence[Source | None] = self._sources
        for source, count in zip(sources or (None,), rows_by_file, strict=True):
            rule = rule_for(source, self._options)
            rows = slice(first, first + count)
            if rule.is_code:
                may_start[rows] = np.cumsum(~is_blank[rows]) == 1
            elif rule.has_one_row_each:
                may_start[rows] = True
            elif self.documents is None:
                may_start[first] = True
            first += count
        return may_start[:-1] & ~is_blank

    def _of(self, source: Source) -> "Corpus":
        part = object.__new__(type(self))  # a copy would go through every source
        vars(part).update(vars(self), _sources=[source])
        return part

    def files(self) -> list["Corpus"]:
        """A corpus for each file, with the same options."""
        return [self._of(source) for source in self._sources] or [self]

    def parts(self, *, before_line_ends: bool = False) -> list["Corpus"]:
        """Pieces that other machines can read: files, and ranges of those made of lines.

        Args:
            before_line_ends: Cut running text before a line's end, and not after it.
        """
        if self._texts is not None or any(s.filesystem is None for s in self._sources):
            raise InputError("A cluster reads files, not standard input or texts in memory.")
        return [
            self._of(part)
            for source in self._sources
            for part in formats.ranges_of(source, self._options, RANGE_BYTES, before_line_ends)
        ]

    def chunks(
        self,
        advance: Advance = lambda amount: None,
        *,
        breaks: bool = False,
        whole_code: bool = False,
    ) -> Iterator[Chunk]:
        """The rows as a stream of UTF-8.

        Args:
            advance: Called with each number of bytes that has been read.
            breaks: Put a blank row after every document, also where the files have none.
            whole_code: Give a file of source code or markup as one row, with its line ends.
        """
        for stream in self.streams(advance, breaks=breaks, whole_code=whole_code):
            yield from stream.chunks

    def streams(
        self, advance: Advance, *, breaks: bool = False, whole_code: bool = False
    ) -> Iterator[Stream]:
        """The same, a file at a time.

        Args:
            advance: As for `chunks`.
            breaks: As for `chunks`.
            whole_code: As for `chunks`.
        """
        if self._texts is not None:
            yield Stream(self._chunks_in_memory(advance, breaks))
        noticed: set[str] = set()
        for source in self._sources:
            rule = rule_for(source, self._options, whole_code)
            chunks = formats.read_rows(source, self._options, rule, advance, noticed, breaks)
            yield Stream(chunks, rule.runs_on)

    def _chunks_in_memory(self, advance: Advance, breaks: bool) -> Iterator[Chunk]:
        if self._was_read and isinstance(self._texts, Iterator):
            warn("The texts come from an iterator that has been read before. Give a list.")
        self._was_read = True
        texts = python_texts(self._texts, self._options.field)
        for chunk in record_documents(texts, rule_for(None, self._options), breaks):
            advance(len(chunk.data))
            yield chunk


def _sources_of(paths: Any) -> list[Source]:
    if isinstance(paths, str | os.PathLike) or not isinstance(paths, Iterable):
        paths = [paths]
    elif isinstance(paths, set | frozenset):
        paths = sorted(paths)
    sources = []
    for path in paths:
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
            f"{without_secrets(names[0])!r} and any other items are taken as texts, since they "
            "are not all files. Say which is meant, with Corpus(paths) or "
            "Corpus.from_texts(texts)."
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
