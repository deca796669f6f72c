"""Reading a file as rows, by its format, and saying when that or an option seems mistaken."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import fields

from subword.errors import InputError, warn
from subword.native.strings import END_BYTE
from subword.progress import Advance
from subword.reading.documents import (
    CODE_SUFFIXES,
    Rule,
    record_documents,
    rule_for,
    text_documents,
)
from subword.reading.json_records import is_array, json_texts
from subword.reading.options import FORMAT_OF_SUFFIX, FORMATS, OPTIONS_IN_MEMORY, ReadingOptions
from subword.reading.plain import is_utf8, lines_of, read_text
from subword.reading.records import (
    article_texts,
    parquet_texts,
    sentence_texts,
    sequence_texts,
    table_texts,
)
from subword.reading.rows import NEWLINE, Chunk
from subword.reading.sources import Source

_OUR_FILES = {
    ".counts": "only train, count and extend take word counts, each file by its own name",
    ".npy": (
        "only mlm, causal, decode, split, mix and export take a dataset, by the name of its folder"
    ),
}
_ITS_FORMAT = "give its format= (--format)"


def _give_format(name: str) -> str:
    return f'Give format="{name}" (--format {name})'


# How files start that are plainly not prose: the pattern, what the file is, and what to do.
_TELL_TALES = [
    (rb'\s*\{\s*"[^"\n]*"\s*:', "JSON Lines", _give_format("jsonl")),
    (rb'\s*\[\s*\{\s*"', "a JSON array", _give_format("jsonl")),
    (rb'\s*<doc id="', "WikiExtractor's output", _give_format("wikiextractor")),
    (rb"\s*(#.*\n)*1(-\d+)?(\t[^\t\n]+){9}\n", "CoNLL-U", _give_format("conllu")),
    (rb"\s*>.*\n([A-Z*-]{20,}|[ACGTNacgtn]{20,})\n", "FASTA", _give_format("fasta")),
    (
        rb"WARC/\d\.\d+\n",
        "a web archive (WARC or WET)",
        "To leave out its headers, save its records' texts as JSON Lines, with warcio for example",
    ),
    (
        rb"(?i)\s*<(!doctype html|html)",
        "a web page",
        "If it lists a folder, name the files, as in {folder}/*.txt",
    ),
    (rb"(?s).{257}ustar[ \0]", "a tar archive", "Unpack it, or read tar://**::{name}"),
    (rb"version https://git-lfs\.", "a Git LFS pointer", "Fetch the file with git lfs pull"),
]
_TELL_TALE_BYTES = 1 << 12
# Where a file may be cut. The group has the line ends there.
_BETWEEN_LINES = re.compile(rb"\S(\s*[\r\n])[^\S\r\n]*+\S")  # two that have text
_BETWEEN_SEQUENCES = re.compile(rb"\S(\s*[\r\n])>")


def check_sources(sources: Sequence[Source], options: ReadingOptions) -> None:
    """Refuse files that are no corpus, and warn of options that these files have no use for."""
    for source in sources:
        if options.format is None and source.suffix in _OUR_FILES:
            raise InputError(f"{source.name} is not text: {_OUR_FILES[source.suffix]}.")
    rules = [rule_for(source, options) for source in sources]
    texts = [source for source, rule in zip(sources, rules, strict=True) if rule.format == "text"]
    unnamed = [s for s in texts if options.format is None and s.suffix not in FORMAT_OF_SUFFIX]
    if unnamed and (options.field or options.delimiter or options.skip_rows):
        warn(f"{_some(unnamed)} is read as plain text. If it has fields, {_ITS_FORMAT}.")
    elif sources:
        warn_of_unused(options, rules)
    if texts and options.documents == "records":
        warn(
            f"{_some(texts)} is plain text, so each of its lines is taken as a record. Say what a "
            'document is there with documents= (--documents): "files", "lines" or "blank-lines".'
        )


def _some(sources: Sequence[Source]) -> str:
    if len(sources) == 1:
        return sources[0].name
    return f"{sources[0].name}, like {len(sources) - 1:,} more,"


def warn_of_unused(options: ReadingOptions, rules: Sequence[Rule]) -> None:
    """Warn of each option that is given, but means nothing under any of these rules."""
    formats = {rule.format for rule in rules}
    used = {"documents"}
    for kind in formats:
        used |= OPTIONS_IN_MEMORY if kind == "memory" else FORMATS[kind].options
    if options.documents == "files" or any(rule.is_code for rule in rules):
        used.add("split_lines")
    if is_utf8(options.encoding):
        used.add("encoding")
    read_as = " and ".join(sorted(formats)).replace("memory", "texts in memory")
    hint = f" If it is something else, {_ITS_FORMAT}." if "text" in formats else ""
    for field in fields(options):
        value = getattr(options, field.name)
        if value != field.default and field.name not in used:
            given = f"{field.name}={value!r}"
            warn(f"{given} has no effect, since the corpus is read as {read_as}.{hint}")


def ranges_of(
    source: Source, options: ReadingOptions, size: int, before_line_ends: bool
) -> list[Source]:
    """Parts of about `size` bytes, if each can be read alone with the same rows and documents."""
    rule = rule_for(source, options)
    is_small = (source.size or 0) <= size
    is_one_document = rule.documents == "files" or rule.is_code
    if is_small or is_one_document or source.compression or not is_utf8(options.encoding):
        return [source]
    if rule.format == "fasta":
        return source.ranges(size, _BETWEEN_SEQUENCES)
    if rule.format == "text" or (rule.format == "jsonl" and not is_array(source, options)):
        return source.ranges(size, _BETWEEN_LINES, before_line_ends and rule.runs_on)
    return [source]


def read_rows(
    source: Source,
    options: ReadingOptions,
    rule: Rule,
    advance: Advance,
    noticed: set[str],
    breaks: bool,
) -> Iterator[Chunk]:
    """The rows of one file. `noticed` holds the tell-tales that have had their warning."""
    if rule.format == "text":
        pieces = read_text(source, options, advance, end_last_line=not rule.keeps_line_ends)
        if not (options.format or source.settled_format or source.start):
            pieces = _watched(pieces, source, noticed)
        yield from text_documents(pieces, source, rule, breaks)
    else:
        texts = _nulls_as_blanks(_texts(source, rule.format, options, advance), source)
        yield from record_documents(texts, rule, breaks)
    end_parts_documents = options.documents is None and rule.documents == "blank-lines"
    if breaks and source.ends_file and end_parts_documents:
        row_end = NEWLINE if rule.format == "text" else END_BYTE
        yield Chunk(bytes([row_end]), row_end, source.name)


def _texts(
    source: Source, kind: str, options: ReadingOptions, advance: Advance
) -> Iterator[str | None]:
    if kind == "parquet":
        return parquet_texts(source, options.field, advance)
    pieces = read_text(source, options, advance)
    if kind == "jsonl":
        return json_texts(pieces, source, options)
    lines = lines_of(pieces, source)
    if kind in ("csv", "tsv"):
        return table_texts(lines, source, options, "," if kind == "csv" else "\t")
    if kind == "wikiextractor":
        return article_texts(lines, source)
    if kind == "fasta":
        return sequence_texts(lines, source)
    return sentence_texts(lines, source)


def _watched(pieces: Iterator[bytes], source: Source, noticed: set[str]) -> Iterator[bytes]:
    """The same pieces, with a warning if the first has a tell-tale."""
    first = next(pieces, b"")
    start = first[:_TELL_TALE_BYTES]
    for pattern, what, remedy in _TELL_TALES:
        is_meant = what == "a web page" and source.suffix in CODE_SUFFIXES
        if what not in noticed and not is_meant and re.match(pattern, start):
            noticed.add(what)
            remedy = remedy.format(name=source.name, folder=source.name.rstrip("/"))
            warn(
                f"{source.name} looks like {what}, but is read as plain text. {remedy}. "
                'If plain text is meant, give format="text" (--format text).'
            )
    if first:
        yield first
    yield from pieces


def _nulls_as_blanks(texts: Iterator[str | None], source: Source) -> Iterator[str]:
    nulls = 0
    for text in texts:
        if text is None:
            nulls += 1
        yield text or ""
    if nulls:
        warn(f"{source.name} has {nulls:,} null texts, which were read as blank rows.")
