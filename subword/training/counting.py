"""Counting the words of a corpus.

Threads count raw spans, each in a table of its own. Only the distinct spans are then normalised
and split into words: 110 MB of English has 24 million words, but few distinct ones.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from subword.cluster import reduce_as_tree
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens
from subword.errors import InputTypeError, check_int
from subword.native.threads import ordered_map
from subword.pipeline.blocks import Block, blocks
from subword.pipeline.chars import decode
from subword.pipeline.presets.basic import BasicTokenizer
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.progress import Advance, track
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import Chunk, join_rows
from subword.training.counts import MAX_CHARACTERS, WordCounts, add_counts, check_total
from subword.training.marks import LostAccents, find_accents
from subword.training.running import TrainingText
from subword.training.tally import Counted, Tally

# Past either, a thread's spans are turned into words, so that its table stays small.
_MOST_SPANS = 400_000
_MOST_SPAN_BYTES = 1 << 24
Watch = Callable[[Chunk], None]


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
        threads: By default one for each core, up to 16.
        progress: Whether to show progress on standard error.
        client: A Dask client, whose workers then count.
    """
    counter = Counter(check_pre_tokenizer(pre_tokenizer), read_special_tokens(special_tokens)[0])
    return counter.run(as_corpus(corpus), threads, progress, client)


def _count_part(shared: tuple[Any, ...], part: Corpus, number: int) -> WordCounts:
    *options, threads = shared
    return Counter(*options).count(part, threads, lambda amount: None)


class Counter:
    """One run of counting. With `by_lines`, no line end of a text file is counted."""

    def __init__(
        self, pre_tokenizer: PreTokenizer, specials: tuple[str, ...], by_lines: bool = False
    ) -> None:
        self._pre_tokenizer, self._specials = pre_tokenizer, specials
        self._finder = word_finder_for(pre_tokenizer, specials)
        self._text = TrainingText() if by_lines else TrainingText.of(pre_tokenizer)
        self._idle: list[Tally] = []
        self._words, self._lock = Tally(), threading.Lock()
        self._accented, self._lost = Tally(), LostAccents()

    def run(
        self,
        corpus: Corpus,
        threads: int | None,
        progress: bool,
        client: Any = None,
        watch: Watch | None = None,
    ) -> WordCounts:
        """Count here, or on a Dask `client`'s workers, whose text `watch` does not see."""
        with track(progress, "Counting words", corpus.size, "MB") as advance:
            if client is None or not (parts := self._text.parts(corpus)):
                return self.count(corpus, threads, advance, watch)
            shared = (
                self._pre_tokenizer,
                self._specials,
                not self._text.has_line_ends,
                threads or 1,
            )
            return reduce_as_tree(
                client, _count_part, shared, parts, add_counts, lambda part: advance(part.size or 0)
            )

    def count(
        self, corpus: Corpus, threads: int | None, advance: Advance, watch: Watch | None = None
    ) -> WordCounts:
        """`watch` is shown each chunk of the text, on the thread that reads it."""

        def chunks() -> Iterator[Chunk]:
            for chunk in self._text.chunks(corpus, advance):
                if watch:
                    watch(chunk)
                yield chunk

        todo = blocks(chunks(), self._finder.cuts)
        for _ in ordered_map(self._count_block, todo, threads):
            pass
        return self._finish(self._joined_spans(), threads)

    def count_mapping(self, texts: Mapping[str, int], threads: int | None) -> WordCounts:
        """Each text stands for so many copies of itself."""
        counts = [check_int(f"The count of {t!r}", n, 0, MAX_CHARACTERS) for t, n in texts.items()]
        spans = Counted.of_text(join_rows(list(texts)), np.array(counts, np.int64))
        check_total(spans)
        return self._finish(spans.take(np.flatnonzero(spans.counts)), threads, were_cut=False)

    def _joined_spans(self) -> Counted:
        """Threads meet mostly the same spans, and joining one is quicker than splitting it."""
        spans = self._idle.pop() if self._idle else Tally()
        while self._idle:
            spans.add(self._idle.pop().counted())
        return spans.counted()

    def _finish(self, spans: Counted, threads: int | None, were_cut: bool = True) -> WordCounts:
        self._words.expect(len(spans.counts), 0)
        for _ in ordered_map(
            lambda some: self._add_words(some, were_cut), spans.batches(), threads
        ):
            pass
        lost = self._lost.with_examples(self._accented.counted())
        return WordCounts(self._words.counted(), self._pre_tokenizer, self._specials, *lost)

    def _count_block(self, block: Block) -> None:
        try:
            spans = self._idle.pop()
        except IndexError:
            spans = Tally()
        spans.add_spans(block, self._finder.cuts)
        if len(spans) < _MOST_SPANS and spans.text_bytes < _MOST_SPAN_BYTES:
            self._idle.append(spans)
            return
        for batch in spans.counted().batches():
            self._add_words(batch)

    def _add_words(self, spans: Counted, were_cut: bool = True) -> None:
        if self._pre_tokenizer.strips_accents:
            lost, accented = find_accents(decode(spans.text), spans.counts)
            with self._lock:
                self._lost = LostAccents.sum([self._lost, lost])
                self._accented.add(accented)
        finder, text = self._finder, spans.text
        words = (finder.split_spans(text) if were_cut else finder.split(decode(text))).ordinary()
        counted = Counted(*words.utf8(), spans.counts[words.ranges["text"]])
        with self._lock:
            self._words.add(counted)
