"""Encoding a whole corpus, on threads or on a cluster."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from subword.cluster import map_in_order
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.encoder import Lines
from subword.encoding.engine.ragged import RaggedIds, join_parts
from subword.progress import Advance, track
from subword.reading.corpus import Corpus


class CorpusEncoder(NamedTuple):
    """Plain data, so that it can be sent to a cluster's workers."""

    blueprint: Blueprint
    split_special_tokens: bool | None
    threads: int | None

    def lines(self, corpus: Corpus, advance: Advance = lambda amount: None) -> Iterator[Lines]:
        encoder = self.blueprint.encoder(self.split_special_tokens)
        return encoder.encode_lines(corpus.chunks(advance), self.threads)

    def for_workers(self) -> "CorpusEncoder":
        """A worker runs several tasks at once, so each takes one thread by default."""
        return self._replace(threads=self.threads or 1)

    def in_memory(self, corpus: Corpus, progress: bool = False, client: Any = None) -> RaggedIds:
        with track(progress, "Encoding", corpus.size, "MB") as advance:
            parts: Iterator[Any]
            if client is None:
                parts = (lines[:2] for lines in self.lines(corpus, advance))
            else:
                parts = self._on_cluster(corpus, advance, client)
            return join_parts(parts, corpus.size or 0)

    def _on_cluster(self, corpus: Corpus, advance: Advance, client: Any) -> Iterator[Any]:
        parts = corpus.parts()
        results = map_in_order(client, _encode_part, self.for_workers(), parts)
        for part, rows in zip(parts, results, strict=True):
            advance(part.size or 0)
            yield rows.ids, rows.row_offsets[1:]


def _encode_part(job: CorpusEncoder, part: Corpus, number: int) -> RaggedIds:
    return job.in_memory(part)
