"""A text file as it runs, with its line ends, for a pre-tokenizer that keeps them.

A file could be one long row. But a pattern that allows no cuts would then need all of it in memory,
and a cluster could not share it. So each run of whitespace that holds a line end gets one row end,
at the side where the pre-tokenizer ends a word in any case:

    text                   if a:⏎⏎␣␣b⏎
    after the line ends    if a:⏎⏎ | ␣␣b⏎
    before them            if a: | ⏎⏎␣␣b | ⏎      GPT-2's pattern, where ⏎⏎␣ is one word

Under a pre-tokenizer that marks the start of a text, as Metaspace does, each line so gets the mark.
That is meant: datasets, and most callers, encode a line at a time.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import PADDING, bytes_between, index, lowest_bit
from subword.native.jit import helper, kernel
from subword.native.strings import END_BYTE, write
from subword.pipeline.blocks import MAX_SPAN_BYTES
from subword.pipeline.pretokenizer import PreTokenizer
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk, Stream

_SPACE, _TAB, _RETURN = b" \t\r"
_WINDOW = 64  # bytes that are searched at once


class TrainingText(NamedTuple):
    """How a corpus is read for a pre-tokenizer to learn from."""

    has_line_ends: bool = False
    cuts_before: bool = False

    @classmethod
    def of(cls, pre_tokenizer: PreTokenizer) -> "TrainingText":
        spelling, words_of = pre_tokenizer.spelling, pre_tokenizer.tokenize
        if not spelling.space:
            return cls()
        words = words_of("a.\n\n  b")
        has_line_ends = any(b"\n" in spelling.bytes_of(word) for word in words)
        return cls(has_line_ends, words == words_of("a.") + words_of("\n\n  b"))

    def parts(self, corpus: Corpus) -> list[Corpus]:
        """Pieces for a cluster, whose rows together are those of the whole."""
        return corpus.parts(before_line_ends=self.has_line_ends and self.cuts_before)

    def chunks(self, corpus: Corpus, advance: Advance = lambda amount: None) -> Iterator[Chunk]:
        for stream in corpus.streams(advance):
            yield from self.rows_of(stream)

    def joins_lines(self, stream: Stream) -> bool:
        """Whether this file's rows will hold its line ends."""
        return stream.runs_on and self.has_line_ends

    def rows_of(self, stream: Stream) -> Iterator[Chunk]:
        if self.joins_lines(stream):
            return running_rows(stream.chunks, self.cuts_before)
        return stream.chunks


def running_rows(lines: Iterable[Chunk], cuts_before: bool) -> Iterator[Chunk]:
    """One file's lines, as rows that keep their line ends."""
    spaces = bytearray()  # at the end of what has been read, so their run may go on
    for data, _, source in lines:
        text = data.rstrip()
        if text or len(spaces) > MAX_SPAN_BYTES:  # past the limit, they go on to be refused
            yield Chunk(_with_row_ends([spaces, text], cuts_before), END_BYTE, source)
            spaces.clear()
        spaces += data[len(text) :]
    yield Chunk(_with_row_ends([spaces], cuts_before) + bytes([END_BYTE]), END_BYTE)


def _with_row_ends(pieces: list[bytes | bytearray], cuts_before: bool) -> bytes:
    data = np.frombuffer(bytearray().join((*pieces, bytes(PADDING))), np.uint8)
    out = np.empty(2 * len(data), np.uint8)
    return out[: _add_row_ends(data, len(data) - PADDING, cuts_before, out)].tobytes()


@helper
def _is_space(byte: int) -> bool:
    """As `bytes.isspace` has it."""
    return (byte == _SPACE) | ((byte >= _TAB) & (byte <= _RETURN))


@kernel
def _add_row_ends(data: Array, size: int, cuts_before: bool, out: Array) -> int:
    """Copy the text, with a row end for each run of whitespace that ends a line. Give the size."""
    position = copied = written = 0
    while position < size:
        line_ends = bytes_between(data, position, NEWLINE, NEWLINE)
        if not line_ends:
            position += _WINDOW
            continue
        cut = run_stop = position + lowest_bit(line_ends)
        while cuts_before and cut > 0 and _is_space(data[index(cut - 1)]):
            cut -= 1
        while run_stop < size and _is_space(data[index(run_stop)]):
            if data[index(run_stop)] == NEWLINE and not cuts_before:
                cut = run_stop + 1
            run_stop += 1
        written = write(out, written, data, copied, cut)
        position, copied = run_stop, cut
    return write(out, written, data, copied, size) - 1  # the last row goes on in the next piece
