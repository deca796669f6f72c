"""Superwords: BPE's last merges, learned across the spaces between words.

Ordinary merges come first, and stop short of the full size. Then a sample of the corpus is split
into *phrases* instead of words, and encoded with those merges:

    text      She was one of the best, and one of us.
    phrases   She was one of the best | , | ␣and one of us | .
    tokens    She ␣was ␣one ␣of ␣the ␣best | , | ␣and ␣one ␣of ␣us | .

The same engine then goes on merging, with these tokens as its letters and the phrases as its words.
Here (`␣one`, `␣of`) occurs twice, so `␣one␣of` is learned first. The result is one list of merges
under the pattern for phrases, which is ordinary BPE to any reader of tokenizer.json.
"""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bpe.model import BPEModel
from bpe.sample import Sample
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.native.arrays import Array, lengths_of
from subword.pipeline.chars import decode
from subword.pipeline.presets import ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.stored.pickles import field_values
from subword.training.alphabet import BREAK, Spelt
from subword.training.counting import WordCounter
from subword.training.counts import WordCounts
from subword.training.documents import documents_of, in_documents, numbered_blocks
from subword.training.engine import Engine, build_engine
from subword.training.frequency import ByFrequency
from subword.training.merging import merge_until
from subword.training.plan import Plan
from subword.training.running import TrainingText
from subword.training.tally import Counted
from subword.training.whole_characters import merge_rule
from subword.workers import Workers

MOST_TOKENS = 4  # that a superword is made of, and so the most words that it can hold
# With this much text for each, the last superword is still seen some dozens of times.
_SAMPLE_BYTES_EACH, _LEAST_SAMPLE, _MOST_SAMPLE = 3000, 16_000_000, 128_000_000


def sample_room(superwords: int) -> int:
    """The bytes of text to learn so many superwords from."""
    return min(max(_SAMPLE_BYTES_EACH * superwords, _LEAST_SAMPLE), _MOST_SAMPLE)


@dataclass(frozen=True, eq=False, repr=False)
class _SampledCounts(WordCounts):
    """Counts with a sample of their text. Adding or weighting gives plain ones."""

    sample: Sample

    @classmethod
    def of(cls, counts: WordCounts, sample: Sample) -> "_SampledCounts":
        return cls(
            counts.words, counts.pre_tokenizer, counts.special_tokens, counts.lost_accents, sample
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """Only between a cluster's machines."""
        return type(self), tuple(field_values(self).values())


@dataclass(frozen=True, kw_only=True)
class SamplingCounter(WordCounter):
    """Counts and samples in one pass, since a stream has no second.

    It counts words even under a superword tokenizer's own pre-tokenizer, which takes phrases.
    """

    room: int  # bytes

    def count_here(
        self, corpus: Corpus, text: TrainingText, workers: Workers, advance: Advance
    ) -> WordCounts:
        by_words = replace(self, pre_tokenizer=_byte_level(self.pre_tokenizer).without_phrases())
        if self.min_documents == 1:
            sample = Sample(self.room)
            counts = by_words.count_chunks(sample.sampling(text.chunks(corpus, advance)), workers)
        else:
            sample = Sample(self.room, self.min_documents)
            blocks = numbered_blocks(corpus, text, by_words.cuts, advance)
            counts = by_words.count_numbered(sample.sampling_numbered(blocks), workers)
        return _SampledCounts.of(replace(counts, pre_tokenizer=self.pre_tokenizer), sample)

    def added(self, parts: list[Any]) -> WordCounts:
        sample = copy.deepcopy(parts[0].sample)  # Dask may run a task again, on the same inputs
        for part in parts[1:]:
            sample += part.sample
        return _SampledCounts.of(super().added(parts), sample)


def lines_of(counts: WordCounts) -> Counted:
    """The sample that a `SamplingCounter` took. Other counts are refused."""
    if not isinstance(counts, _SampledCounts):
        raise InputError(
            "superwords learns from the order of words, which counts have lost. Train on the text "
            "itself, without weights, balancing or a limit on distinct words."
        )
    return counts.sample.lines()


def across_words(pre_tokenizer: PreTokenizer) -> PreTokenizer:
    """The same, but for taking a phrase as one word."""
    return _byte_level(pre_tokenizer).with_phrases()


def _byte_level(pre_tokenizer: PreTokenizer) -> ByteLevelTokenizer:
    if not isinstance(pre_tokenizer, ByteLevelTokenizer):
        raise InputError(
            "superwords needs a ByteLevelTokenizer (--byte-level), whose pattern can be loosened "
            f"to let tokens cross spaces, not {pre_tokenizer!r}."
        )
    return pre_tokenizer


def with_superwords(
    model: BPEModel, lines: Counted, plan: Plan, wanted: int, workers: Workers
) -> BPEModel:
    """`model` and up to `wanted` more tokens, from the pairs that are commonest in `lines`."""
    tokens = model.vocabulary.tokens
    engine = _engine(model, lines, plan, workers)
    learned = merge_until(engine, ByFrequency(), tokens, "", model.vocabulary.ids, wanted, workers)
    reached = len(tokens) + len(learned.tokens)
    if reached < plan.vocab_size:
        warn(
            f"Training stopped at {reached:,} of {plan.vocab_size:,} entries, with "
            f"{len(learned.tokens):,} of {wanted:,} superwords: no pair is left that occurs "
            f"min_frequency={max(plan.min_frequency, 1)} times{in_documents(plan.min_documents)} "
            "and is short enough. Use more text, or a smaller vocab_size."
        )
    return model.extended(Vocabulary(tokens + learned.tokens), learned.pairs())


def _engine(model: BPEModel, lines: Counted, plan: Plan, workers: Workers) -> Engine:
    phrases = word_finder_for(plan.pre_tokenizer, plan.special_tokens)

    def spell(batch: Counted) -> tuple[Spelt, Array]:
        """The batch's phrases as tokens, and how many of them each line has."""
        words = phrases.split(decode(batch.text)).ordinary()
        tokens = model.encode(words)
        sizes = np.bincount(tokens["word"], minlength=len(words.ranges))
        symbols = np.insert(tokens["id"], sizes.cumsum(), BREAK)
        per_line = np.bincount(words.ranges["text"], minlength=len(batch.counts))
        return Spelt(symbols, sizes + 1), per_line

    model.prepare()
    parts = list(workers.map(spell, lines.batches()))
    spelt = [part for part, _ in parts]
    per_line = np.concatenate([np.zeros(0, np.int64), *(per_line for _, per_line in parts)])
    counts = lines.counts.repeat(per_line)
    documents = documents_of(lines, plan.min_documents)
    if documents is not None:
        documents = documents.repeat(per_line, axis=0)
    size = sum(len(part.symbols) for part in spelt)
    lengths, limit = _lengths(model.vocabulary.tokens, plan.max_token_length)
    rule = merge_rule(model.vocabulary.tokens) if plan.keeps_characters_whole else None
    return build_engine(spelt, counts, size, lengths, plan.min_frequency, limit, rule, documents)


def _lengths(tokens: list[str], max_token_length: int | None) -> tuple[Array, int]:
    """The engine limits one sum, and there are two limits: on tokens, and on characters.

    So a token counts as its length, but as no less than a quarter of what is allowed.
    """
    lengths = lengths_of(tokens)
    allowed = MOST_TOKENS * int(lengths.max())
    allowed = min(allowed, max_token_length or allowed)
    return np.maximum(MOST_TOKENS * lengths, allowed), MOST_TOKENS * allowed
