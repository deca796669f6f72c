"""The texts that tokenizers are measured on, and the words in them that all are judged by."""

import functools
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.encoding.engine.encoder import Aligned, Encoder
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.pipeline.presets import BasicTokenizer
from subword.pipeline.pretokenizer import word_finder_for
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk, Stream, split_rows, text_chunks
from subword.tokenizer import Tokenizer
from subword.workers import Workers

_SHARE = 0.1
_MOST_HELD_OUT = 10_000_000  # characters
# The lengths of translated sentences correlate at 0.8 or more, and those of unrelated ones near 0.
_LEAST_CORRELATION = 0.5
_FEWEST_LINES_TO_CORRELATE = 10


class NotHeldOut(Corpus):
    """The lines to train on. As they are read, the others are added to `heldout`.

    A line's own hash decides, so a repeated line is never on both sides, and order is no matter.
    What is left of a text file still runs on, so it is learnt as `train` would learn it.
    """

    def __init__(self, corpus: Corpus, heldout: list[str]) -> None:
        super().__init__([])
        self._whole = corpus
        self._heldout = heldout
        self._held_size = 0
        self._bar = 2**32 * min(_SHARE, _MOST_HELD_OUT / (corpus.size or 1))

    def streams(self, advance: Advance, **options: Any) -> Iterator[Stream]:
        for chunks, runs_on in self._whole.streams(advance, **options):
            kept = text_chunks(self._kept(split_rows(chunks)))
            yield Stream(map(_as_lines, kept) if runs_on else kept, runs_on)

    def _kept(self, lines: Iterator[str]) -> Iterator[str]:
        for line in lines:
            if not line.strip() or zlib.crc32(line.encode()) >= self._bar:
                yield line
            elif self._held_size < _MOST_HELD_OUT:
                self._heldout.append(line)
                self._held_size += len(line)


def _as_lines(chunk: Chunk) -> Chunk:
    return Chunk(chunk.data.replace(bytes([chunk.row_end]), b"\n"), NEWLINE)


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
    line_starts: Array  # in the characters of all the lines, laid end to end
    words: Array  # each one's start and stop, in those characters

    @classmethod
    def of(cls, name: str, lines: list[str], workers: Workers) -> "HeldOut":
        starts = offsets_of(lengths_of(lines))[:-1]
        words = offsets_in_text(_yardstick().align(lines, workers), starts)
        if not len(words):
            raise InputError(
                f"The text {name!r} has no words to measure on. With only a few lines, none may be "
                "held out: use a larger corpus, or give other text as heldout= (--heldout)."
            )
        return cls(name, lines, sum(len(line.encode()) for line in lines), starts, words)

    def encoded_by(self, tokenizer: Tokenizer, workers: Workers) -> Aligned:
        return tokenizer.blueprint.encoder().align(self.lines, workers)


def offsets_in_text(aligned: Aligned, line_starts: Array) -> Array:
    """The tokens' offsets, counted from the start of the first line instead of from their own."""
    return aligned.offsets + np.repeat(line_starts, aligned.rows.lengths)[:, None]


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
