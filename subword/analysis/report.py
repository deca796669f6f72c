"""What a corpus holds: its lines, its documents, their lengths and its commonest tokens."""

import heapq
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np

from subword.analysis.metrics import percentiles
from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS
from subword.errors import InputError, check_choice, check_int
from subword.native.arrays import Array, offsets_of
from subword.pipeline.blocks import Block, blank_rows, blocks
from subword.pipeline.chars import decode
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.reading.corpus import Corpus, CorpusLike, as_texts
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.alphabet import character_counts
from subword.training.counting import check_pre_tokenizer
from subword.training.tally import Counted, Tally
from subword.workers import Workers


@dataclass(frozen=True)
class Line(PickledFields):
    """A place in a corpus.

    Args:
        source: The file's name.
        line: The line's number, from 1. In a table, it is the record's. Where `Corpus` joins or
            splits lines, it is that of the row that results.
        length: Its length, in the report's unit.
    """

    source: str
    line: int
    length: int


@dataclass(frozen=True)
class CorpusReport(PickledFields):
    """What a corpus holds. Lengths are those of its non-blank lines, without special tokens.

    Args:
        unit: What was counted: "words", "characters" or "tokens".
        lines: The non-blank lines, or records.
        documents: The documents, as the `documents` option of `Corpus` defines them.
        tokens: The number of units in all.
        distinct: The number of different ones.
        min_length: The length of the shortest line.
        mean_length: The mean length.
        max_length: The length of the longest line.
        percentiles: The least length that 50, 90, 95 and 99% of the lines do not exceed.
        empty_count: The lines that are blank, or have no unit.
        empty_lines: The first few of those.
        long_above: The length above which a line is unusually long.
        long_count: The lines that are.
        long_lines: The longest few of those.
        commonest: The most frequent units, with their counts.
        cut_at: The `max_length` that was asked about, if any.
        lines_cut: The share of the lines that it would shorten.
        tokens_cut: The share of the units that it would lose.
        lengths: The length of every line, as an array.
    """

    unit: str
    lines: int
    documents: int
    tokens: int
    distinct: int
    min_length: int
    mean_length: float
    max_length: int
    percentiles: dict[int, int]
    empty_count: int
    empty_lines: list[Line]
    long_above: int
    long_count: int
    long_lines: list[Line]
    commonest: list[tuple[str, int]]
    cut_at: int | None
    lines_cut: float | None
    tokens_cut: float | None
    lengths: Array = field(repr=False, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """All but `lengths`, as plain data."""
        return {name: value for name, value in asdict(self).items() if name != "lengths"}


class _MeasuredBlock(NamedTuple):
    lengths: Array  # of a block's rows, and then of what follows the last
    blank: Array
    found: Any


class _TokenUnit:
    def __init__(self, blueprint: Blueprint) -> None:
        self._encoder = blueprint.encoder()
        self._tokens = blueprint.vocabulary.tokens
        self._counts = np.zeros(len(self._tokens), np.int64)
        self.cuts = self._encoder.finder.cuts

    def measure(self, block: Block) -> _MeasuredBlock:
        ids, row_ends, row_stops = self._encoder.encode_block(block)
        lengths = np.diff(row_ends, prepend=0, append=len(ids))
        blank = blank_rows(block, row_stops)
        ids = ids[np.repeat(np.append(~blank, True), lengths)]
        return _MeasuredBlock(lengths, blank, np.bincount(ids, minlength=len(self._counts)))

    def add(self, found: Array) -> None:
        self._counts += found

    def counts(self) -> dict[str, int]:
        return {self._tokens[id_]: int(self._counts[id_]) for id_ in np.flatnonzero(self._counts)}


class _WordUnit:
    """Words, or their characters. A special token or a never_split word is one of either."""

    def __init__(self, pre_tokenizer: PreTokenizer, by_characters: bool) -> None:
        self._finder = word_finder_for(pre_tokenizer, DEFAULT_SPECIAL_TOKENS)
        self._by_characters = by_characters
        self._words = Tally()
        self._added: Counter[int] = Counter()
        self.cuts = self._finder.cuts

    def measure(self, block: Block) -> _MeasuredBlock:
        data = np.append(block.data[: block.size], np.uint8(block.row_end))
        row_stops = np.flatnonzero(data == block.row_end)
        blank = blank_rows(block, row_stops[:-1])
        words = self._finder.split(decode(data, block.row_end))
        words = words._replace(ranges=words.ranges[np.append(~blank, True)[words.ranges["text"]]])
        added = words.ranges["added"]
        sizes = words.ranges["stop"] - words.ranges["start"]
        weights = np.where(added < 0, sizes, 1) if self._by_characters else None
        lengths = np.bincount(words.ranges["text"], weights, len(row_stops)).astype(np.int64)
        ordinary = words.ordinary()
        counted = Counted(*ordinary.utf8(), np.ones(len(ordinary.ranges), np.int64))
        return _MeasuredBlock(lengths, blank, (counted, added[added >= 0]))

    def add(self, found: tuple[Counted, Array]) -> None:
        ordinary, added = found
        self._words.add(ordinary)
        self._added.update(added.tolist())

    def counts(self) -> dict[str, int]:
        words = self._words.counted()
        if self._by_characters:
            counts = character_counts(words)
        else:
            counts = dict(zip(words.strings(), words.counts.tolist(), strict=True))
        added = {self._finder.contents[token]: count for token, count in self._added.items()}
        return Counter(counts) + Counter(added)


def corpus_report(
    corpus: CorpusLike,
    *,
    by: str = "words",
    tokenizer: Tokenizer | None = None,
    pre_tokenizer: PreTokenizer | None = None,
    max_length: int | None = None,
    top: int = 10,
    threads: int | None = None,
    progress: bool = False,
) -> CorpusReport:
    """Count a corpus's lines and documents, and measure them in words, characters or tokens.

    Args:
        corpus: A list of texts, a path or a `Corpus`.
        by: The unit, "words" or "characters", if there is no `tokenizer`.
        tokenizer: Count its tokens instead.
        pre_tokenizer: What finds the words, if there is no `tokenizer`; by default BERT's way.
        max_length: Ask what truncation to this length would cut, leaving room for a tokenizer's
            special tokens.
        top: How many units and places to list.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.
    """
    check_choice("by", by, ("words", "characters"))
    check_int("top", top, 0)
    unit: _TokenUnit | _WordUnit
    if tokenizer is None:
        unit = _WordUnit(check_pre_tokenizer(pre_tokenizer), by == "characters")
        specials = 0
    else:
        unit = _TokenUnit(check_tokenizer(tokenizer))
        if by != "words" or pre_tokenizer is not None:
            raise InputError(
                "A tokenizer has its own unit and splitting: give no by or pre_tokenizer."
            )
        by = "tokens"
        specials = tokenizer.num_special_tokens_to_add()
    if max_length is not None:
        max_length = check_int("max_length", max_length, specials)
    rows = _read(as_texts(corpus), unit, Workers(threads, progress))
    return _summary(by, rows, unit.counts(), top, max_length, specials)


class _MeasuredRows(NamedTuple):
    """The arrays but `file_starts` have an item for every row of a corpus, blank or not."""

    lengths: Array
    blank: Array
    is_empty: Array  # as the user wrote it
    starts_document: Array
    file_names: list[str]
    file_starts: Array

    def line(self, row: int) -> Line:
        file = int(self.file_starts.searchsorted(row, "right")) - 1
        length = 0 if self.blank[row] else int(self.lengths[row])
        return Line(self.file_names[file], int(row - self.file_starts[file]) + 1, length)


def _read(corpus: Corpus, unit: _TokenUnit | _WordUnit, workers: Workers) -> _MeasuredRows:
    files = corpus.files()
    all_lengths = [np.zeros(0, np.int64)]
    all_blank = [np.zeros(0, bool)]
    sizes = np.zeros(len(files), np.int64)
    carried = 0  # the length so far of a row that crosses blocks
    with workers.track("Measuring", corpus.size, "MB") as advance:
        for number, file in enumerate(files):
            todo = blocks(file.chunks(advance), unit.cuts)
            for lengths, blank, found in workers.map(unit.measure, todo):
                unit.add(found)
                lengths[0] += carried
                all_lengths.append(lengths[:-1])
                all_blank.append(blank)
                sizes[number] += len(blank)
                carried = lengths[-1]
    lengths = np.concatenate(all_lengths)
    blank = np.concatenate(all_blank)
    if blank.all():
        raise InputError("The corpus is empty: it has no line with text.")
    is_empty = np.where(blank, not corpus.adds_blank_rows, lengths == 0)
    starts_document = corpus.document_starts(blank, sizes.tolist())
    names = [file.name for file in files]
    return _MeasuredRows(lengths, blank, is_empty, starts_document, names, offsets_of(sizes)[:-1])


def _summary(
    unit: str,
    rows: _MeasuredRows,
    counts: dict[str, int],
    top: int,
    max_length: int | None,
    specials: int,
) -> CorpusReport:
    lengths = rows.lengths[~rows.blank]
    tokens = int(lengths.sum())
    low, high = np.percentile(lengths, [25, 75])
    # Tukey's "far out", and twice the usual.
    long_above = int(max(high + 3 * (high - low), 2 * high))
    long = np.flatnonzero((rows.lengths > long_above) & ~rows.blank)
    longest_first = long[np.argsort(-rows.lengths[long], kind="stable")]
    empty = np.flatnonzero(rows.is_empty)
    lines_cut = tokens_cut = None
    if max_length is not None:
        room = max_length - specials
        lines_cut = float((lengths > room).mean())
        tokens_cut = int(np.maximum(lengths - room, 0).sum()) / max(tokens, 1)
    return CorpusReport(
        unit=unit,
        lines=len(lengths),
        documents=int(rows.starts_document.sum()),
        tokens=tokens,
        distinct=len(counts),
        min_length=int(lengths.min()),
        mean_length=float(lengths.mean()),
        max_length=int(lengths.max()),
        percentiles=percentiles(lengths),
        empty_count=len(empty),
        empty_lines=list(map(rows.line, empty[:top])),
        long_above=long_above,
        long_count=len(long),
        long_lines=list(map(rows.line, longest_first[:top])),
        commonest=heapq.nsmallest(top, counts.items(), key=lambda item: (-item[1], item[0])),
        cut_at=max_length,
        lines_cut=lines_cut,
        tokens_cut=tokens_cut,
        lengths=lengths,
    )
