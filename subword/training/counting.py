"""Counting the words of a corpus.

Threads count raw spans, each in a table of its own. Only the distinct spans are then normalised
and split into words: 110 MB of English has 24 million words, but few distinct ones.
"""

import functools
import threading
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from subword.cluster import reduce_as_tree
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens
from subword.errors import InputTypeError, check_int
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.threads import ordered_map
from subword.pipeline.basic import BasicTokenizer
from subword.pipeline.blocks import Block, blocks
from subword.pipeline.chars import END, decode
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.pipeline.unicode import ACCENT, LETTER, unicode_table
from subword.progress import Advance, track
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import join_rows
from subword.training.counts import MAX_CHARACTERS, WordCounts, add_counts, check_total
from subword.training.tally import Counted, Tally

# Past either, a thread's spans are turned into words, so that its table stays small.
_MOST_SPANS = 400_000
_MOST_SPAN_BYTES = 1 << 24
_CYRILLIC = 0x400


def check_pre_tokenizer(pre_tokenizer: Any) -> PreTokenizer:
    if not isinstance(pre_tokenizer, PreTokenizer | None):
        raise InputTypeError(
            "pre_tokenizer must be a BasicTokenizer, PatternTokenizer or ByteLevelTokenizer, "
            f"not {pre_tokenizer!r}."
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
    """Count the words of a path, several, a `Corpus` or an iterator of texts.

    Special tokens and `never_split` words are not counted. `client` is a Dask client.
    """
    settings = check_pre_tokenizer(pre_tokenizer), read_special_tokens(special_tokens)[0]
    corpus = as_corpus(corpus)
    with track(progress, "Counting words", corpus.size, "MB") as advance:
        if client is None or not (parts := corpus.parts()):
            return Counter(*settings).count(corpus, threads, advance)
        shared = (*settings, threads or 1)
        return reduce_as_tree(
            client, _count_part, shared, parts, add_counts, lambda part: advance(part.size or 0)
        )


def _count_part(shared: tuple[Any, ...], part: Corpus, number: int) -> WordCounts:
    pre_tokenizer, specials, threads = shared
    return Counter(pre_tokenizer, specials).count(part, threads, lambda amount: None)


class Counter:
    """One run of counting."""

    def __init__(self, pre_tokenizer: PreTokenizer, specials: tuple[str, ...]) -> None:
        self._pre_tokenizer, self._specials = pre_tokenizer, specials
        self._finder = word_finder_for(pre_tokenizer, specials)
        self._idle: list[Tally] = []
        self._words, self._marks_lost, self._lock = Tally(), 0, threading.Lock()

    def count(self, corpus: Corpus, threads: int | None, advance: Advance) -> WordCounts:
        todo = blocks(corpus.chunks(advance), self._finder.cuts)
        for _ in ordered_map(self._count_block, todo, threads):
            pass
        return self._finish(self._joined_spans(), threads)

    def count_mapping(self, texts: Mapping[str, int], threads: int | None) -> WordCounts:
        """Each text stands for so many copies of itself."""
        counts = [check_int(f"The count of {t!r}", n, 0, MAX_CHARACTERS) for t, n in texts.items()]
        spans = Counted.of_text(join_rows(list(texts)), np.array(counts, np.int64))
        check_total(spans)
        return self._finish(spans.take(np.flatnonzero(spans.counts)), threads)

    def _joined_spans(self) -> Counted:
        """Threads meet mostly the same spans, and joining one is quicker than splitting it."""
        spans = self._idle.pop() if self._idle else Tally()
        while self._idle:
            spans.add(self._idle.pop().counted())
        return spans.counted()

    def _finish(self, spans: Counted, threads: int | None) -> WordCounts:
        self._words.expect(len(spans.counts), 0)
        for _ in ordered_map(self._add_words, spans.batches(), threads):
            pass
        words = self._words.counted()
        return WordCounts(words, self._pre_tokenizer, self._specials, self._marks_lost)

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

    def _add_words(self, spans: Counted) -> None:
        chars = decode(spans.text)
        strips = self._pre_tokenizer.strips_accents
        lost = _marks_lost(chars, spans.counts, unicode_table().kinds, _has_mark()) if strips else 0
        words = self._finder.split(chars).ordinary()
        counted = Counted(*words.utf8(), spans.counts[words.ranges["text"]])
        with self._lock:
            self._words.add(counted)
            self._marks_lost += lost


@functools.cache
def _has_mark() -> Array:
    """By kind of character: whether it is a mark, or a letter with one (which Hangul is not)."""
    table = unicode_table()
    traits, flags = table.traits, table.traits["flags"]
    last_part = table.parts[np.maximum(traits["first_part"] + traits["part_count"] - 1, 0)]
    ends_in_mark = (traits["part_count"] > 1) & (flags[table.kinds[last_part]] & ACCENT != 0)
    return (flags & ACCENT != 0) | (ends_in_mark & (flags & LETTER != 0))


@kernel
def _marks_lost(chars: Array, counts: Array, kinds: Array, has_mark: Array) -> int:
    """How many characters from Cyrillic on have a mark, if each text occurs `counts` times."""
    lost = text = 0
    for position in range(len(chars)):
        code = chars[position].code
        lost += counts[text] * (has_mark[kinds[index(max(code, 0))]] & (code >= _CYRILLIC))
        text = index(text + (code == END))
    return lost
