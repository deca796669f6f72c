"""Encoding text into the rows of a dataset.

Beside its ids, a dataset keeps two things about its text:

- The special tokens that it spells. They are counted, and are text, or end a document.
- Where the lines of a record start. A record is encoded whole, so that its ids are those of a call,
  but pairs need its lines too. Threads find each block's *line ends*, as places among its ids.
  `SentenceStarts` then goes through the blocks in order, and keeps those that have text on both
  sides, within their row.
"""

import functools
import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.blocks import EncodedBlock
from subword.encoding.engine.encoder import Encoder, without_blank_rows
from subword.encoding.engine.model import BYTE_TOKENS
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.blocks import Block, blank_rows, blocks
from subword.pipeline.chars import END, decode
from subword.pipeline.spelling import STAND_INS
from subword.pretraining.store import Extents
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk, text_chunks
from subword.workers import Workers

_NONE = np.zeros(0, np.int64)
_NO_PLACE = 1 << 62
_PROBES = ["a\nb", "a.\n\n'b", "1 \n 2", "\na,\r\n \n\tb\n", "語\n語"]
_LONGEST_LINE = 256  # bytes, of one that holds a token and spaces
_LINE_END = re.compile(rb"[^\S\n]*[\n\xff]")


class RowEncoder(NamedTuple):
    """Plain data, so that it can be sent to a cluster's workers."""

    blueprint: Blueprint
    split_special_tokens: bool

    @property
    def end_token(self) -> str | None:
        """What ends a document, on a line by itself. None where it is to give its id."""
        if not self.split_special_tokens:
            return None
        roles = self.blueprint.roles
        return roles.get("eos_token", roles.get("sep_token"))

    def of_texts(self, texts: list[str], workers: Workers) -> tuple[Array, Extents]:
        """A row for each text, blank or not, all at once."""
        ids = [np.zeros(0, np.int32)]
        row_ends = [_NONE]
        starts = [_NONE]
        tokens = spelt = 0
        for block_ids, part in self._encode(text_chunks(texts), workers, keeps_blank_rows=True):
            ids.append(block_ids)
            row_ends.append(tokens + part.row_ends)
            starts.append(tokens + part.sentence_starts)
            tokens += part.tokens
            spelt += part.spelt_special_tokens
        whole = Extents(tokens, np.concatenate(row_ends), _NONE, np.concatenate(starts), spelt)
        return np.concatenate(ids), whole

    def of_corpus(
        self, corpus: Corpus, workers: Workers, advance: Advance
    ) -> Iterator[tuple[Array, Extents]]:
        """The rows that are not blank, and the ends of documents, a block at a time."""
        chunks = corpus.chunks(advance, breaks=True, whole_code=True)
        if self.end_token:
            chunks = with_breaks_at(self.end_token, chunks)
        return self._encode(chunks, workers, keeps_blank_rows=False)

    def _encode(
        self, chunks: Iterable[Chunk], workers: Workers, keeps_blank_rows: bool
    ) -> Iterator[tuple[Array, Extents]]:
        encoder = self.blueprint.encoder(self.split_special_tokens)
        lines = LineEnds(self.blueprint, encoder)
        spelt = SpeltTokens(self.blueprint)

        def encode(block: Block) -> tuple[Array, Array, Array, Array, int]:
            encoded, line_ends = lines.encode(block)
            count = spelt.count(block) if self.split_special_tokens else 0
            if count and spelt.are_among(encoded.ids):
                other = LineEnds(self.blueprint, spelt.encoder_without_them)
                encoded, line_ends = other.encode(block)
            if keeps_blank_rows:
                return encoded.ids, encoded.row_ends, _NONE, line_ends, count
            if len(line_ends):
                blank = blank_rows(block, encoded.row_stops)
                line_ends = _past_blank_rows(line_ends, encoded.row_ends, blank)
            ids, row_ends, breaks = without_blank_rows(block, encoded)
            return ids, row_ends, breaks, line_ends, count

        starts = SentenceStarts(lines)
        todo = blocks(chunks, encoder.finder.cuts)
        for ids, row_ends, breaks, line_ends, count in workers.map(encode, todo):
            sentence_starts = starts.among(ids, row_ends, line_ends)
            yield ids, Extents(len(ids), row_ends, breaks, sentence_starts, count)


def _past_blank_rows(places: Array, row_ends: Array, blank: Array) -> Array:
    """Where places among the ids will be, once the blank rows' ids are taken out."""
    rows = row_ends.searchsorted(places)
    taken_out = offsets_of(np.diff(row_ends, prepend=0) * blank)
    return (places - taken_out[rows])[~np.append(blank, False)[rows]]


# Special tokens that the text spells


class SpeltTokens:
    """Finds a tokenizer's special tokens in raw text."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        tokens = [token.content.encode() for token in blueprint.added if token.special]
        self._pattern = re.compile(b"|".join(map(re.escape, sorted(tokens, key=len, reverse=True))))
        self._second_bytes = {token[0]: np.zeros(256, bool) for token in tokens}  # by the first
        for first, *rest in tokens:
            self._second_bytes[first][rest[0] if rest else slice(None)] = True

    def count(self, block: Block) -> int:
        """The regex is tried only where two bytes fit: alone, it is slower than encoding."""
        data = block.data[: block.size + 1]
        starts = []
        for first, may_follow in self._second_bytes.items():
            places = np.flatnonzero(data[:-1] == first)
            starts += places[may_follow[data[places + 1]]].tolist()
        text = block.data.data
        count = stop = 0
        for start in sorted(starts):
            if start < stop:
                continue
            found = self._pattern.match(text, start, block.size)
            if found:
                count += 1
                stop = found.end()
        return count

    def are_among(self, ids: Array) -> bool:
        """Whether the model has found one by itself. Unigram does, since they are its pieces."""
        return bool(np.isin(ids, list(self._pieces.values())).any())

    @functools.cached_property
    def _pieces(self) -> dict[str, int]:
        """Not the unknown token, nor a single character: there is no other way to spell those."""
        model = self._blueprint.model
        contents = {token.content for token in self._blueprint.added if token.special}
        pieces = (contents & model.vocabulary.ids.keys()) - {model.unk_token}
        return {piece: model.vocabulary.ids[piece] for piece in pieces if len(piece) > 1}

    @functools.cached_property
    def encoder_without_them(self) -> Encoder:
        encoder = self._blueprint.encoder(split_special_tokens=True)
        own = encoder.model.vocabulary
        ids = {token: id_ for token, id_ in own.ids.items() if token not in self._pieces}
        try:
            model = replace(encoder.model, vocabulary=Vocabulary(own.tokens, ids))  # type: ignore[type-var]
            model.prepare()
        except InputError:  # a merge makes one, so it is an ordinary token too
            return encoder
        return Encoder(encoder.finder, model)


def with_breaks_at(token: str, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The rows, with a blank one in place of each line that holds only `token`."""
    spelt = token.encode()
    held = b""  # the end of a chunk, which may be the start of such a line
    starts_line = True
    for chunk in chunks:
        data = held + chunk.data
        row_end = bytes([chunk.row_end])
        whole = max(data.rfind(b"\n"), data.rfind(row_end)) + 1
        last = data[whole:]
        held = b""
        is_short_line = (whole or starts_line) and len(last) <= _LONGEST_LINE
        if is_short_line and spelt.startswith(last.strip()):
            data, held = data[:whole], last
        kept = []
        position = 0
        for start, stop in _lines_of_only(spelt, data):
            if start or starts_line:
                kept += [data[position:start], row_end * 2]
                position = stop
        kept.append(data[position:])
        yield chunk._replace(data=b"".join(kept))
        if data:
            starts_line = len(data) == whole


def _lines_of_only(spelt: bytes, data: bytes) -> Iterator[tuple[int, int]]:
    """The start of each such line, and the start of the next."""
    if spelt[:1] not in data:  # which is quickly seen, and often so
        return
    array = np.frombuffer(data, np.uint8)
    places = np.flatnonzero(array[: max(len(data) - len(spelt), 0)] == spelt[0])
    for offset in range(1, len(spelt)):  # quicker than `bytes.find`
        places = places[array[places + offset] == spelt[offset]]
    for start in places.tolist():
        place = start + len(spelt)
        while start and data[start - 1] in b" \t":
            start -= 1
        end = _LINE_END.match(data, place, start + _LONGEST_LINE + 1)
        if end and (not start or data[start - 1] in b"\n\xff"):
            yield start, end.end()


# The lines of a record


class LineEnds:
    """Encodes blocks, and finds their line ends in the quickest way that the tokenizer allows."""

    def __init__(self, blueprint: Blueprint, encoder: Encoder) -> None:
        self._blueprint = blueprint
        self._encoder = encoder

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
        spelling = self._blueprint.spelling
        tokens = self._blueprint.vocabulary.tokens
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
        _, lengths, _, offsets = self._encoder.align_rows(Chunk(data.tobytes(), END_BYTE))
        codes = decode(data)["code"]
        row_starts = np.append(0, np.flatnonzero(codes == END)[:-1] + 1)
        last_chars = np.repeat(row_starts, lengths) + offsets[:, 1] - 1
        return last_chars.searchsorted(np.flatnonzero(codes == NEWLINE))


class SentenceStarts:
    """Is shown the blocks in order, since a long row goes on from one to the next."""

    def __init__(self, lines: LineEnds) -> None:
        self._lines = lines
        self._has_text = False
        self._waiting = _NO_PLACE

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
    if waiting != _NO_PLACE:
        waiting -= len(ids)
    return count, has_text, waiting
