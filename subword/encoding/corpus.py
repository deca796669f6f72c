"""Encoding a whole corpus, on threads or on a cluster."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from subword.cluster import map_in_order
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.encoder import Lines
from subword.encoding.engine.ragged import RaggedIds, join_parts
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.workers import Workers


class CorpusEncoder(NamedTuple):
    """Plain data, so that it can be sent to a cluster's workers."""

    blueprint: Blueprint
    split_special_tokens: bool | None

    def lines(
        self, corpus: Corpus, workers: Workers, advance: Advance = lambda amount: None
    ) -> Iterator[Lines]:
        encoder = self.blueprint.encoder(self.split_special_tokens)
        return encoder.encode_lines(corpus.chunks(advance), workers)

    def in_memory(self, corpus: Corpus, workers: Workers) -> RaggedIds:
        with workers.track("Encoding", corpus.size, "MB") as advance:
            parts: Iterator[Any]
            if workers.client is None:
                parts = (lines[:2] for lines in self.lines(corpus, workers, advance))
            else:
                parts = self._on_cluster(corpus, workers, advance)
            return join_parts(parts, corpus.size or 0)

    def _on_cluster(self, corpus: Corpus, workers: Workers, advance: Advance) -> Iterator[Any]:
        parts = corpus.parts()
        results = map_in_order(workers.client, _encode_part, (self, workers.in_task), parts)
        for part, rows in zip(parts, results, strict=True):
            advance(part.size or 0)
            yield rows.ids, rows.row_offsets[1:]


def _encode_part(shared: tuple[CorpusEncoder, Workers], part: Corpus, number: int) -> RaggedIds:
    encoder, workers = shared
    return encoder.in_memory(part, workers)
