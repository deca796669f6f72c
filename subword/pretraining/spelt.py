"""Special tokens that a corpus spells: they are counted, and are text, or end a document."""

import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.encoder import Encoder
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array
from subword.pipeline.blocks import Block
from subword.reading.rows import Chunk

_LONGEST_LINE = 256  # bytes, of one that holds a token and spaces
_LINE_END = re.compile(rb"[^\S\n]*[\n\xff]")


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
        data, starts = block.data[: block.size + 1], []
        for first, may_follow in self._second_bytes.items():
            places = np.flatnonzero(data[:-1] == first)
            starts += places[may_follow[data[places + 1]]].tolist()
        text, count, stop = block.data.data, 0, 0
        for start in sorted(starts):
            if start >= stop and (found := self._pattern.match(text, start, block.size)):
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
    spelt, held, starts_line = token.encode(), b"", True
    for chunk in chunks:
        data, row_end = held + chunk.data, bytes([chunk.row_end])
        whole = max(data.rfind(b"\n"), data.rfind(row_end)) + 1
        last, held = data[whole:], b""
        is_short_line = (whole or starts_line) and len(last) <= _LONGEST_LINE
        if is_short_line and spelt.startswith(last.strip()):
            data, held = data[:whole], last
        kept, position = [], 0
        for start, stop in _lines_of_only(spelt, data):
            if start or starts_line:
                kept += [data[position:start], row_end * 2]
                position = stop
        yield chunk._replace(data=b"".join((*kept, data[position:])) if kept else data)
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
