"""Finding where the lines of a record start among its ids.

A record is encoded whole, so that its ids are those of a call. Pairs need its lines too. Threads
find each block's *line ends*, as places among its ids. `SentenceStarts` then goes through the
blocks in order, and keeps those that have text on both sides, within their row.
"""

import functools
import string

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.blocks import EncodedBlock
from subword.encoding.engine.encoder import Encoder
from subword.encoding.engine.model import BYTE_TOKENS
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.blocks import Block
from subword.pipeline.chars import END, decode
from subword.pipeline.spelling import STAND_INS
from subword.reading.rows import NEWLINE, Chunk

_PROBES = ["a\nb", "a.\n\n'b", "1 \n 2", "\na,\r\n \n\tb\n", "語\n語"]
_NONE = np.zeros(0, np.int64)
_NO_PLACE = 1 << 62


class LineEnds:
    """Encodes blocks, and finds their line ends in the quickest way that the tokenizer allows."""

    def __init__(self, blueprint: Blueprint, encoder: Encoder) -> None:
        self._blueprint, self._encoder = blueprint, encoder

    def encode(self, block: Block) -> tuple[EncodedBlock, Array]:
        places = _NONE
        if block.row_end != NEWLINE:
            places = np.flatnonzero(block.data[: block.size] == NEWLINE)
        if not len(places):
            return self._encoder.encode_block(block), _NONE
        if self._lines_stand_alone:
            return self._line_by_line(block, places)
        encoded = self._encoder.encode_block(block)
        if self._spells_line_ends:
            return encoded, np.flatnonzero(self._holds_line_end.take(encoded.ids)) + 1
        return encoded, self._by_offsets(block).clip(max=len(encoded.ids))

    def _ids(self, text: str) -> list[int]:
        return self._encoder.encode_short([text]).tolist()

    @functools.cached_property
    def _lines_stand_alone(self) -> bool:
        """Whether a text's ids are those of its lines, one after another, as with BERT."""
        if any("\n" in token.content for token in self._blueprint.added):
            return False
        return all(
            self._ids(text) == [id_ for line in text.split("\n") for id_ in self._ids(line)]
            for text in _PROBES
        )

    @functools.cached_property
    def _spells_line_ends(self) -> bool:
        return bool(self._holds_line_end[self._ids("a\nb")].any())

    @functools.cached_property
    def _holds_line_end(self) -> Array:
        blueprint = self._blueprint
        mark = STAND_INS[NEWLINE] if blueprint.spelling.in_bytes else "\n"
        holds = np.array([mark in token for token in blueprint.vocabulary.tokens])
        holds[self._fallback_ids("\n")] = True
        return holds

    @functools.cached_property
    def is_text(self) -> Array:
        """For each id, whether it is more than whitespace."""
        spelling, tokens = self._blueprint.spelling, self._blueprint.vocabulary.tokens
        spaces = string.whitespace + spelling.space
        if spelling.in_bytes:
            spaces += "".join(STAND_INS[ord(space)] for space in string.whitespace)
        is_text = np.array([bool(token.strip(spaces)) for token in tokens])
        is_text[self._fallback_ids(string.whitespace)] = False
        return is_text

    def _fallback_ids(self, characters: str) -> list[int]:
        ids = self._blueprint.vocabulary.ids
        tokens = [BYTE_TOKENS[ord(character)] for character in characters]
        return [ids[token] for token in tokens if token in ids]

    def _line_by_line(self, block: Block, places: Array) -> tuple[EncodedBlock, Array]:
        data = block.data.copy()
        data[places] = END_BYTE
        ids, ends, stops = self._encoder.encode_block(block._replace(data=data))
        ends_row = block.data[stops] == END_BYTE
        return EncodedBlock(ids, ends[ends_row], stops[ends_row]), ends[~ends_row]

    def _by_offsets(self, block: Block) -> Array:
        """For a tokenizer that makes a space, or the unknown token, of a line end."""
        data = np.append(block.data[: block.size], np.uint8(END_BYTE))
        _, lengths, _, spans = self._encoder.align_rows(Chunk(data.tobytes(), END_BYTE))
        codes = decode(data)["code"]
        row_starts = np.append(0, np.flatnonzero(codes == END)[:-1] + 1)
        last_chars = np.repeat(row_starts, lengths) + spans[:, 1] - 1
        return last_chars.searchsorted(np.flatnonzero(codes == NEWLINE))


class SentenceStarts:
    """Is shown the blocks in order, since a long row goes on from one to the next."""

    def __init__(self, lines: LineEnds) -> None:
        self._lines = lines
        self._has_text, self._waiting = False, _NO_PLACE

    def among(self, ids: Array, row_ends: Array, line_ends: Array) -> Array:
        """Where a row's later sentences start. One that began in an earlier block is negative."""
        is_whole = len(row_ends) and row_ends[-1] == len(ids)
        if is_whole and not len(line_ends) and self._waiting == _NO_PLACE:
            self._has_text = False
            return _NONE
        out = np.empty(len(line_ends) + 1, np.int64)
        count, self._has_text, self._waiting = _keep_starts(
            ids, row_ends, line_ends, self._lines.is_text, self._has_text, self._waiting, out
        )
        return out[:count]


@kernel
def _keep_starts(
    ids: Array,
    row_ends: Array,
    line_ends: Array,
    is_text: Array,
    has_text: bool,
    waiting: int,
    out: Array,
) -> tuple[int, bool, int]:
    """Write the last line end before each line that has text, but for a row's first such line.

    Return their number, whether the unfinished row has text, and the line end that waits for some.
    """
    position = line = count = 0
    for row in range(len(row_ends) + 1):
        row_end = row_ends[row] if row < len(row_ends) else len(ids)
        while True:
            ends_line = line < len(line_ends) and line_ends[line] <= row_end
            stop = line_ends[line] if ends_line else row_end
            while position < stop and not is_text[index(ids[index(position)])]:
                position += 1
            if position < stop:
                if waiting != _NO_PLACE:
                    out[count] = waiting
                    count += 1
                has_text, waiting, position = True, _NO_PLACE, stop
            if not ends_line:
                break
            if has_text:
                waiting = stop
            line += 1
        if row < len(row_ends):
            has_text, waiting = False, _NO_PLACE
    return count, has_text, waiting if waiting == _NO_PLACE else waiting - len(ids)
