"""The texts that tokenizers are measured on, and the words in them that all are judged by."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from subword.encoding.engine.encoder import Aligned, Encoder
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.pipeline.presets import BasicTokenizer
from subword.pipeline.pretokenizer import word_finder_for
from subword.reading.corpus import Corpus
from subword.workers import Workers

DEFAULT_NAME = "held-out"
FEWEST_PARTS = 10  # that a bootstrap can draw from
_MOST_PARTS = 200
_STRETCHES = 40
_SHORTEST_STRETCH = 100  # characters
# The lengths of translated sentences correlate at 0.8 or more, and those of unrelated ones near 0.
_LEAST_CORRELATION = 0.5
_FEWEST_LINES_TO_CORRELATE = 10


@dataclass
class Documents:
    """Rows, of which none is blank, and whether each starts a document."""

    rows: list[str] = field(default_factory=list)
    are_first: list[bool] = field(default_factory=list)
    characters: int = 0

    @classmethod
    def read(cls, corpus: Corpus) -> "Documents":
        by_file = [list(file) for file in corpus.files()]
        rows = [row for file in by_file for row in file]
        is_blank = np.array([not row.strip() for row in rows], bool)
        are_first = corpus.document_starts(is_blank, map(len, by_file))
        rows = list(compress(rows, ~is_blank))
        return cls(rows, are_first[~is_blank].tolist(), sum(map(len, rows)))

    def add(self, row: str, is_first: bool) -> None:
        self.rows.append(row)
        self.are_first.append(is_first)
        self.characters += len(row)


def are_enough(sizes: Array) -> bool:
    """Whether parts of these sizes are worth `FEWEST_PARTS` equal ones."""
    return bool(sizes.sum() ** 2 >= FEWEST_PARTS * (sizes**2).sum())


@functools.cache
def _yardstick() -> Encoder:
    """Gives one token for each word of a cased `BasicTokenizer`."""
    finder = word_finder_for(BasicTokenizer(do_lower_case=False), ())
    return Encoder(finder, WordModel(Vocabulary(["?"]), "?"))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """A named text. Its `words` are the same for all tokenizers, whatever each calls a word."""

    name: str
    lines: list[str]  # none is blank
    size: int  # in bytes
    line_offsets: Array  # in the characters of all the lines, laid end to end
    words: Array  # each one's start and stop, in those characters
    part_offsets: Array  # likewise, of the parts that the bootstrap draws
    has_few_documents: bool  # so the parts are equal stretches, and not whole documents

    @classmethod
    def of(cls, name: str, documents: Documents, workers: Workers) -> "HeldOut":
        lines = documents.rows
        offsets = offsets_of(lengths_of(lines))
        words = align(_yardstick(), lines, workers).offsets
        if not len(words):
            raise InputError(
                f"The text {name!r} has no words to measure on. With only a few lines, none may be "
                "held out: use a larger corpus, or give other text as heldout= (--heldout)."
            )
        total = offsets[-1]
        parts = offsets[[*documents.are_first, True]]
        has_few_documents = not are_enough(np.diff(parts))
        if has_few_documents:
            stretches = np.clip(total // _SHORTEST_STRETCH, 1, _STRETCHES)
            parts = np.linspace(0, total, stretches + 1).astype(np.int64)
        elif len(parts) > _MOST_PARTS:  # neighbours are drawn together
            parts = np.unique(parts[parts.searchsorted(np.linspace(0, total, _MOST_PARTS + 1))])
        size = sum(len(line.encode()) for line in lines)
        return cls(name, lines, size, offsets, words, parts, has_few_documents)

    def by_part(self, places: Array, amounts: Array | None = None) -> Array:
        """The amounts at these characters, or else their number, added up for each part."""
        parts = self.part_offsets[1:-1].searchsorted(places, "right")
        return np.bincount(parts, amounts, len(self.part_offsets) - 1)

    def spread(self, by_line: Array) -> Array:
        """The same for amounts that each lie evenly over a line."""
        so_far = np.append(0, np.cumsum(by_line))
        return np.diff(np.interp(self.part_offsets, self.line_offsets, so_far))


def align(encoder: Encoder, lines: Sequence[str], workers: Workers) -> Aligned:
    """With offsets that count from the start of the first line, and not from each token's own."""
    aligned = encoder.align(lines, workers)
    starts = offsets_of(lengths_of(lines))
    if starts[-1] <= np.iinfo(np.int32).max:  # every tokenizer's offsets are held at once
        starts = starts.astype(np.int32)
    shifts = np.repeat(starts[:-1], aligned.rows.lengths)
    return aligned._replace(offsets=aligned.offsets + shifts[:, None])


def why_not_parallel(texts: Sequence[HeldOut]) -> str | None:
    """None if the texts look like translations of each other, line for line."""
    first, *others = texts
    for other in others:
        both = f"{first.name} and {other.name}"
        if len(first.lines) != len(other.lines):
            return f"{both} have {len(first.lines):,} and {len(other.lines):,} lines"
        lengths = np.log([lengths_of(first.lines), lengths_of(other.lines)])
        can_tell = len(first.lines) >= _FEWEST_LINES_TO_CORRELATE and np.ptp(lengths, axis=1).all()
        if can_tell and np.corrcoef(lengths)[0, 1] < _LEAST_CORRELATION:
            return f"the lengths of the lines in {both} do not go together"
    return None
