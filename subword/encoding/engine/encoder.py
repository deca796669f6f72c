"""Texts to ids, without special tokens: the scanner, the cache and a model, on threads."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from subword.encoding.engine.blocks import BlockEncoder, EncodedBlock
from subword.encoding.engine.cache import WordCache
from subword.encoding.engine.model import Model
from subword.encoding.engine.ragged import RaggedIds, join_parts
from subword.encoding.framing import Frame, frame_rows
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel_with_gil
from subword.native.strings import END_BYTE
from subword.pipeline.blocks import BLOCK_BYTES, Block, block_of, blocks, is_blank
from subword.pipeline.chars import decode
from subword.pipeline.finder import WordFinder
from subword.pipeline.unicode import Unicode, unicode_table
from subword.pipeline.words import Words
from subword.reading.rows import Chunk, text_chunks
from subword.workers import ALL_CORES, Workers

_FEW_TEXTS = 2048
_ZERO = np.zeros(1, np.int64)


class Lines(NamedTuple):
    """The non-blank rows of one block."""

    ids: Array
    row_ends: Array
    breaks: Array  # for each blank row, how many of those rows came before it


class Aligned(NamedTuple):
    """For each token: its id, its word's number in its text, and its characters' offsets."""

    rows: RaggedIds
    words: Array
    offsets: Array


class Encoder:
    """Safe to share between threads, and to fork."""

    def __init__(self, finder: WordFinder, model: Model) -> None:
        self.finder = finder.for_model(model.joined_before)
        self.model = model
        self._cache = WordCache()
        self._idle: list[BlockEncoder] = []

    def prepare(self) -> None:
        """Build the tables now, so that a first call is not slow, and forked workers share them."""
        self.finder.cuts  # noqa: B018
        self.model.prepare()

    def encode_block(self, block: Block) -> EncodedBlock:
        try:
            worker = self._idle.pop()
        except IndexError:
            # Not a method: a cycle would keep the cache alive after the tokenizer is dropped.
            encode_spans = functools.partial(_encode_spans, self.finder, self.model)
            worker = BlockEncoder(self.finder.cuts, encode_spans, self._cache)
        encoded = worker.encode(block)
        # Not after an interrupt, which may leave it half written, nor with a huge word's arrays.
        if block.size <= 2 * BLOCK_BYTES:
            self._idle.append(worker)
        return encoded

    def _framed(self, frame: Frame | None, block: Block) -> tuple[Array, Array]:
        """A block's ids, and where its rows end."""
        ids, row_ends, _ = self.encode_block(block)
        if frame is None or not block.size:
            return ids, row_ends
        return frame_rows(ids, row_ends, frame, block.continues_a_row), row_ends

    def encode_short(self, texts: Sequence[str], frame: Frame | None = None) -> Array:
        """The ids of a few short texts, one after another."""
        return self._framed(frame, block_of(texts, self.finder.cuts))[0]

    def encode_texts(
        self,
        texts: Iterable[str],
        workers: Workers = ALL_CORES,
        frame: Frame | None = None,
    ) -> RaggedIds:
        """A row for each text. `frame` holds the ids to put before and after each."""
        encode = functools.partial(self._framed, frame)
        if isinstance(texts, list) and len(texts) <= _FEW_TEXTS and _are_short(texts):
            ids, row_ends = encode(block_of(texts, self.finder.cuts))
            return RaggedIds(ids, np.concatenate((_ZERO, row_ends)))
        todo = blocks(text_chunks(texts), self.finder.cuts)
        return join_parts(workers.map(encode, todo), _expected_bytes(texts))

    def encode_lines(self, chunks: Iterable[Chunk], workers: Workers) -> Iterator[Lines]:
        return workers.map(self._lines, blocks(chunks, self.finder.cuts))

    def _lines(self, block: Block) -> Lines:
        return without_blank_rows(block, self.encode_block(block))

    def align(self, texts: Sequence[str], workers: Workers = ALL_CORES) -> Aligned:
        """Encode with word numbers and offsets. These depend on the place, so nothing is cached."""
        chunks = text_chunks(texts) if texts else [Chunk(b"", END_BYTE)]
        ids, lengths, words, offsets = zip(*workers.map(self.align_rows, chunks), strict=True)
        rows = RaggedIds(np.concatenate(ids), offsets_of(np.concatenate(lengths)))
        return Aligned(rows, np.concatenate(words), np.concatenate(offsets))

    def align_rows(self, rows: Chunk) -> tuple[Array, Array, Array, Array]:
        """The ids, the rows' lengths, and each token's word and offsets."""
        data = np.frombuffer(bytearray(rows.data), np.uint8)
        found = self.finder.split(decode(data))
        tokens = self.model.encode(found)
        texts = np.count_nonzero(data == rows.row_end)
        word_texts = found.ranges["text"]
        token_texts = word_texts.take(tokens["word"])
        words = tokens["word"] - word_texts.searchsorted(np.arange(texts)).take(token_texts)
        origins = found.chars["origin"]
        offsets = np.empty((len(tokens), 2), np.int32)
        offsets[:, 0] = origins[tokens["start"]]
        offsets[:, 1] = origins[tokens["stop"] - 1] + 1
        return tokens["id"], np.bincount(token_texts, minlength=texts), words, offsets


def _encode_spans(finder: WordFinder, model: Model, data: Array) -> tuple[Words, Array]:
    words = finder.split_spans(data)
    return words, model.encode(words)


def without_blank_rows(block: Block, encoded: EncodedBlock) -> Lines:
    """It works in place, so `encoded` is of no use afterwards."""
    ids, row_ends, row_stops = encoded
    size, rows, breaks = _drop_blank_rows(
        block.data, block.continues_a_row, unicode_table(), ids, row_ends, row_stops
    )
    return Lines(ids[:size], row_ends[:rows], row_stops[:breaks])


def _are_short(texts: list[str]) -> bool:
    try:
        return sum(map(len, texts)) <= BLOCK_BYTES
    except TypeError:  # the slower way names the row
        return False


def _expected_bytes(texts: Iterable[str]) -> int:
    """A guess from a sample, with a few bytes for each row's special tokens."""
    if not isinstance(texts, list):
        return 0
    sample = texts[:: len(texts) // 512 + 1]
    strings = [text for text in sample if isinstance(text, str)]
    starts = " ".join(text[:100] for text in strings) + " "
    width = len(starts.encode(errors="ignore")) / len(starts)
    return int(sum(len(text) * width + 4 for text in strings) * len(texts) / len(sample))


@helper
def _copy(source: Array, start: int, stop: int, out: Array, size: int) -> int:
    for offset in range(stop - start):
        out[index(size + offset)] = source[index(start + offset)]
    return size + stop - start


@kernel_with_gil
def _drop_blank_rows(
    data: Array,
    continues_a_row: bool,
    table: Unicode,
    ids: Array,
    row_ends: Array,
    row_stops: Array,
) -> tuple[int, int, int]:
    """In place; the breaks overwrite `row_stops`. Return how many ids, rows and breaks."""
    position = start = size = rows = breaks = 0
    for row in range(len(row_ends)):
        stop = row_ends[row]
        row_stop = row_stops[row]
        if is_blank(data, position, row_stop, table) and not (row == 0 and continues_a_row):
            row_stops[breaks] = rows
            breaks += 1
        else:  # ids move only after blank rows that had some, as byte-level ones do
            size = stop if size == start else _copy(ids, start, stop, ids, size)
            row_ends[rows] = size
            rows += 1
        position = row_stop + 1
        start = stop
    return _copy(ids, start, len(ids), ids, size), rows, breaks
