"""The formats, and the options of reading. `Corpus` documents each option."""

import contextlib
from dataclasses import dataclass
from typing import NamedTuple

from subword.errors import InputError, InputTypeError, check_choice, check_int, check_switch


class FileFormat(NamedTuple):
    suffixes: tuple[str, ...]
    options: set[str]  # those that it has a use for, beside `documents`


_TEXT = {"format", "encoding", "errors"}
_RECORDS = {"format", "field", "split_lines"}
_TABLE = {*_TEXT, *_RECORDS, "delimiter", "skip_rows", "quotes", "header"}
FORMATS = {
    "text": FileFormat((".txt", ".text"), _TEXT),
    "jsonl": FileFormat((".jsonl", ".ndjson", ".json"), _TEXT | _RECORDS),
    "csv": FileFormat((".csv",), _TABLE),
    "tsv": FileFormat((".tsv",), _TABLE),
    "parquet": FileFormat((".parquet", ".pq"), _RECORDS),
    "wikiextractor": FileFormat((), {*_TEXT, "split_lines"}),
    "conllu": FileFormat((".conllu",), {*_TEXT, "split_lines"}),
    "fasta": FileFormat((".fa", ".fasta", ".faa", ".fna"), {*_TEXT, "split_lines"}),
}
FORMAT_OF_SUFFIX = {suffix: name for name in FORMATS for suffix in FORMATS[name].suffixes}
OPTIONS_IN_MEMORY = {"field", "split_lines"}
DOCUMENTS = ("blank-lines", "records", "files", "lines")
Field = str | int | None


@dataclass
class ReadingOptions:
    """The options of a `Corpus`, checked."""

    field: Field = None
    format: str | None = None
    encoding: str = "utf-8"
    errors: str = "strict"
    delimiter: str | None = None
    skip_rows: int = 0
    quotes: bool = True
    split_lines: bool = False
    header: bool | None = None
    documents: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.field, str | None):
            self.field = check_int("field, as a column's number,", self.field, 1)
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
        if self.documents is not None:
            check_choice("documents", self.documents, DOCUMENTS)
        _check_codec(self.encoding, self.errors)
        self.delimiter = _checked_delimiter(self.delimiter)
        self.skip_rows = check_int("skip_rows", self.skip_rows, 0)
        self.quotes = check_switch("quotes", self.quotes)
        self.split_lines = check_switch("split_lines", self.split_lines)
        if self.header is not None:
            self.header = check_switch("header", self.header)


def _check_codec(encoding: str, errors: str) -> None:
    try:
        b"\n\n\n\n".decode(encoding, "ignore")
    except (LookupError, TypeError, UnicodeError) as error:
        raise InputError(f"{error}; check encoding= (--encoding).") from error
    try:
        with contextlib.suppress(UnicodeDecodeError):
            b"\xff".decode("utf-8", errors)
    except (LookupError, TypeError, UnicodeError) as error:
        raise InputError(f"{error}; check errors= (--errors).") from error


def _checked_delimiter(delimiter: str | None) -> str | None:
    if not isinstance(delimiter, str | None):
        raise InputTypeError(f"The delimiter must be a string, not {delimiter!r}.")
    delimiter = "\t" if delimiter == r"\t" else delimiter
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InputError(f"The delimiter must be one character, not {delimiter!r}.")
    return delimiter
