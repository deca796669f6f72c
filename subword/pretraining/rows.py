"""Encoding text into the rows of a dataset."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.encoder import without_blank_rows
from subword.native.arrays import Array, offsets_of
from subword.native.threads import ordered_map
from subword.pipeline.blocks import Block, blank_rows, blocks
from subword.pretraining.sentences import LineEnds, SentenceStarts
from subword.pretraining.spelt import SpeltTokens, with_breaks_at
from subword.pretraining.store import Extents
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import Chunk, text_chunks

_NONE = np.zeros(0, np.int64)


class RowEncoder(NamedTuple):
    """Plain data, so that it can be sent to a cluster's workers."""

    blueprint: Blueprint
    split_special_tokens: bool
    threads: int | None

    @property
    def end_token(self) -> str | None:
        """What ends a document, on a line by itself. None where it is to give its id."""
        roles = self.blueprint.roles
        return roles.get("eos_token", roles.get("sep_token")) if self.split_special_tokens else None

    def of_texts(self, texts: list[str]) -> Iterator[tuple[Array, Extents]]:
        """A row for each text, blank or not, a block at a time."""
        return self._encode(text_chunks(texts), keeps_blank_rows=True)

    def of_corpus(
        self, corpus: Corpus, advance: Advance = lambda amount: None
    ) -> Iterator[tuple[Array, Extents]]:
        """The rows that are not blank, and the ends of documents, a block at a time."""
        chunks = corpus.chunks(advance, breaks=True, whole_code=True)
        if self.end_token:
            chunks = with_breaks_at(self.end_token, chunks)
        return self._encode(chunks, keeps_blank_rows=False)

    def _encode(
        self, chunks: Iterable[Chunk], keeps_blank_rows: bool
    ) -> Iterator[tuple[Array, Extents]]:
        encoder = self.blueprint.encoder(self.split_special_tokens)
        lines, spelt = LineEnds(self.blueprint, encoder), SpeltTokens(self.blueprint)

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
            return *without_blank_rows(block, encoded), line_ends, count

        starts, todo = SentenceStarts(lines), blocks(chunks, encoder.finder.cuts)
        for ids, row_ends, breaks, line_ends, count in ordered_map(encode, todo, self.threads):
            sentence_starts = starts.among(ids, row_ends, line_ends)
            yield ids, Extents(len(ids), row_ends, breaks, sentence_starts, count)


def _past_blank_rows(places: Array, row_ends: Array, blank: Array) -> Array:
    """Where places among the ids will be, once the blank rows' ids are taken out."""
    rows = row_ends.searchsorted(places)
    taken_out = offsets_of(np.diff(row_ends, prepend=0) * blank)
    return (places - taken_out[rows])[~np.append(blank, False)[rows]]
