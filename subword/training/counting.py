"""Counting the words of a corpus.

Threads count raw spans, each in a table of its own. Only the distinct spans are then normalised
and split into words: 110 MB of English has 24 million words, but few distinct ones.
"""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.cluster import reduce_as_tree
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens
from subword.errors import InputTypeError, check_int
from subword.pipeline.blocks import Block, blocks
from subword.pipeline.chars import decode
from subword.pipeline.presets import BasicTokenizer
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.pipeline.scanner import Cuts
from subword.progress import Advance
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import Chunk, join_rows
from subword.training.counts import MAX_CHARACTERS, WordCounts, add_counts, check_total
from subword.training.documents import (
    MOST_DOCUMENTS,
    NumberedBlock,
    numbered_blocks,
    whole_document_parts,
)
from subword.training.marks import LostAccents, find_accents
from subword.training.running import TrainingText
from subword.training.tally import Counted, Tally
from subword.workers import Workers

# Past either, a thread's spans are turned into words, so that its table stays small.
_MOST_SPANS = 760_000  # just under what a table of 32 MB holds
_MOST_SPAN_BYTES = 1 << 24


def check_pre_tokenizer(pre_tokenizer: Any) -> PreTokenizer:
    if not isinstance(pre_tokenizer, PreTokenizer | None):
        raise InputTypeError(
            "pre_tokenizer must be a BasicTokenizer, PatternTokenizer, ByteLevelTokenizer or "
            f"MetaspaceTokenizer, not {pre_tokenizer!r}."
        )
    return pre_tokenizer or BasicTokenizer()


def count_words(
    corpus: CorpusLike,
    *,
    pre_tokenizer: PreTokenizer | None = None,
    special_tokens: Iterable[str] | Mapping[str, str] = DEFAULT_SPECIAL_TOKENS,
    min_documents: int = 1,
    threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> WordCounts:
    """Count a corpus's words once, to train from many times.

    A pre-tokenizer that keeps spaces gets a text file's line ends too.

    Args:
        corpus: A path, several, a `Corpus` or an iterator of texts.
        pre_tokenizer: What splits text into words; by default `BasicTokenizer()`. Its
            `never_split` words are not counted.
        special_tokens: Tokens that are not counted: a list, or a mapping from role to token.
        min_documents: The highest `min_documents` that a trainer may ask of these counts.
        threads: By default one for each core, up to 16.
        progress: Whether to show progress on standard error.
        client: A Dask client, whose workers then count.
    """
    specials = read_special_tokens(special_tokens)[0]
    least = check_int("min_documents", min_documents, 1, MOST_DOCUMENTS)
    counter = WordCounter(check_pre_tokenizer(pre_tokenizer), specials, min_documents=least)
    return counter.count(as_corpus(corpus), Workers(threads, progress, client))


@dataclass(frozen=True)
class WordCounter:
    """A way to count. Equal ones give equal counts, so they can share the work."""

    pre_tokenizer: PreTokenizer
    special_tokens: tuple[str, ...]
    by_lines: bool = False  # no line end of a text file is counted
    min_documents: int = 1  # above 1, so many of each word's documents are noted

    def count(self, corpus: Corpus, workers: Workers) -> WordCounts:
        """Count here, or in parts on a cluster."""
        text = TrainingText() if self.by_lines else TrainingText.of(self.pre_tokenizer)
        parts = []
        if workers.client is not None:
            is_plain = self.min_documents == 1
            parts = text.parts(corpus) if is_plain else whole_document_parts(corpus, text)
        with workers.track("Counting words", corpus.size, "MB") as advance:
            if not parts:
                return self.count_here(corpus, text, workers, advance)
            return reduce_as_tree(
                workers.client,
                _count_part,
                (self, text, workers.in_task),
                parts,
                self.added,
                lambda part: advance(part.size or 0),
            )

    def count_here(
        self, corpus: Corpus, text: TrainingText, workers: Workers, advance: Advance
    ) -> WordCounts:
        """Count what one machine reads."""
        if self.min_documents == 1:
            return self.count_chunks(text.chunks(corpus, advance), workers)
        return self.count_numbered(numbered_blocks(corpus, text, self.cuts, advance), workers)

    @property
    def cuts(self) -> Cuts:
        return word_finder_for(self.pre_tokenizer, self.special_tokens).cuts

    def count_chunks(self, chunks: Iterable[Chunk], workers: Workers) -> WordCounts:
        tallies = _Tallies(self.pre_tokenizer, self.special_tokens, workers)
        return tallies.count_chunks(chunks)

    def count_numbered(self, numbered: Iterable[NumberedBlock], workers: Workers) -> WordCounts:
        tallies = _Tallies(self.pre_tokenizer, self.special_tokens, workers, self.min_documents)
        return tallies.count_numbered(numbered)

    def added(self, parts: list[WordCounts]) -> WordCounts:
        """The sum of what `count_here` gave on several machines."""
        return add_counts(parts)

    def count_mapping(self, texts: Mapping[str, int], workers: Workers) -> WordCounts:
        """Each text stands for so many copies of itself."""
        counts = [check_int(f"The count of {t!r}", n, 0, MAX_CHARACTERS) for t, n in texts.items()]
        spans = Counted.of_text(join_rows(list(texts)), np.array(counts, np.int64))
        check_total(spans)
        tallies = _Tallies(self.pre_tokenizer, self.special_tokens, workers)
        return tallies.finish(spans.take(np.flatnonzero(spans.counts)), were_cut=False)


def _count_part(
    shared: tuple[WordCounter, TrainingText, Workers], part: Corpus, number: int
) -> WordCounts:
    counter, text, workers = shared
    return counter.count_here(part, text, workers, lambda amount: None)


class _Tallies:
    """The tables of one run of counting."""

    def __init__(
        self,
        pre_tokenizer: PreTokenizer,
        specials: tuple[str, ...],
        workers: Workers,
        document_limit: int = 0,
    ) -> None:
        self._document_limit = document_limit
        self._pre_tokenizer = pre_tokenizer
        self._specials = specials
        self._workers = workers
        self._finder = word_finder_for(pre_tokenizer, specials)
        self._idle: list[Tally] = []  # of spans: each thread takes one, and puts it back
        self._lock = threading.Lock()  # for the three below
        self._words = Tally(document_limit)
        self._accented = Tally()
        self._lost = LostAccents()

    def count_chunks(self, chunks: Iterable[Chunk]) -> WordCounts:
        for _ in self._workers.map(self._count_block, blocks(chunks, self._finder.cuts)):
            pass
        return self.finish(self._joined_spans())

    def count_numbered(self, numbered: Iterable[NumberedBlock]) -> WordCounts:
        for _ in self._workers.map(lambda each: self._count_block(each.block, each), numbered):
            pass
        return self.finish(self._joined_spans())

    def _joined_spans(self) -> Counted:
        """Threads meet mostly the same spans, and joining one is quicker than splitting it."""
        spans = self._idle.pop() if self._idle else Tally(self._document_limit)
        while self._idle:
            spans.add(self._idle.pop().counted())
        return spans.counted()

    def finish(self, spans: Counted, were_cut: bool = True) -> WordCounts:
        """Turn the last spans into words, and give all the counts."""
        self._words.expect(len(spans.counts), len(spans.text))
        for _ in self._workers.map(lambda some: self._add_words(some, were_cut), spans.batches()):
            pass
        lost = self._lost.with_examples(self._accented.counted())
        return WordCounts(self._words.counted(), self._pre_tokenizer, self._specials, lost)

    def _count_block(self, block: Block, numbered: NumberedBlock | None = None) -> None:
        try:
            spans = self._idle.pop()
        except IndexError:
            spans = Tally(self._document_limit)
        spans.add_spans(block, self._finder.cuts)
        if numbered is not None:
            spans.note_documents(block, self._finder.cuts, numbered.stops, numbered.documents)
        if len(spans) < _MOST_SPANS and spans.text_bytes < _MOST_SPAN_BYTES:
            self._idle.append(spans)
            return
        batches = spans.counted().batches()
        del spans  # memory peaks while the table of words grows, and these slots need not add to it
        for batch in batches:
            self._add_words(batch)

    def _add_words(self, spans: Counted, were_cut: bool = True) -> None:
        if self._pre_tokenizer.strips_accents:
            lost, accented = find_accents(decode(spans.text), spans.counts)
            with self._lock:
                self._lost = LostAccents.sum([self._lost, lost])
                self._accented.add(accented)
        if were_cut:
            words = self._finder.split_spans(spans.text).ordinary()
        else:
            words = self._finder.split(decode(spans.text)).ordinary()
        counted = Counted(*words.utf8(), *spans.values(words.ranges["text"]))
        with self._lock:
            self._words.add(counted)
