"""Superwords: BPE's last merges, learned across the spaces between words.

Ordinary merges come first, and stop short of the full size. Then a sample of the corpus is split
into *phrases* instead of words, and encoded with those merges:

    text      She was one of the best, and one of us.
    phrases   She was one of the best | , and one of us | .
    tokens    She ␣was ␣one ␣of ␣the ␣best | , ␣and ␣one ␣of ␣us | .

The same engine then goes on merging, with these tokens as its letters and the phrases as its words.
Here (`␣one`, `␣of`) occurs twice, so `␣one␣of` is learned first. The result is one list of merges
under the pattern for phrases, which is ordinary BPE to any reader of tokenizer.json.
"""

import numpy as np

from bpe.model import BPEModel
from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array, lengths_of
from subword.native.threads import ordered_map
from subword.pipeline.chars import decode
from subword.pipeline.pretokenizer import WordFinder
from subword.training.alphabet import BREAK, Spelt
from subword.training.engine import Engine, build_engine
from subword.training.frequency import ByFrequency
from subword.training.merging import learn
from subword.training.tally import Counted
from subword.training.trainer import MergeTrainer

MOST_TOKENS = 4  # that a superword is made of, and so the most words that it can hold
# With this much text for each, the last superword is still seen some dozens of times.
_SAMPLE_BYTES_EACH, _LEAST_SAMPLE, _MOST_SAMPLE = 3000, 16_000_000, 128_000_000


def sample_room(superwords: int) -> int:
    """The bytes of text to learn so many superwords from."""
    return min(max(_SAMPLE_BYTES_EACH * superwords, _LEAST_SAMPLE), _MOST_SAMPLE)


def with_superwords(
    model: BPEModel, lines: Counted, phrases: WordFinder, wanted: int, trainer: MergeTrainer
) -> BPEModel:
    """`model` and up to `wanted` more tokens, from the pairs that are commonest in `lines`."""
    tokens = model.vocabulary.tokens
    engine = _engine(model, lines, phrases, trainer)
    known = model.vocabulary.ids
    learned = learn(engine, ByFrequency(), tokens, "", known, wanted, trainer.progress)
    return model.extended(Vocabulary(tokens + learned.tokens), learned.pairs())


def _engine(model: BPEModel, lines: Counted, phrases: WordFinder, trainer: MergeTrainer) -> Engine:
    def spell(batch: Counted) -> tuple[Spelt, Array]:
        """The batch's phrases as tokens, and how often each occurs."""
        words = phrases.split(decode(batch.text)).ordinary()
        tokens = model.encode(words)
        sizes = np.bincount(tokens["word"], minlength=len(words.ranges))
        symbols = np.insert(tokens["id"], sizes.cumsum(), BREAK)
        return Spelt(symbols, sizes + 1), batch.counts[words.ranges["text"]]

    model.prepare()
    parts = list(ordered_map(spell, lines.batches(), trainer.threads))
    spelt = [part for part, _ in parts]
    counts = np.concatenate([np.zeros(0, np.int64), *(counts for _, counts in parts)])
    size = sum(len(part.symbols) for part in spelt)
    lengths, limit = _lengths(model.vocabulary.tokens, trainer.max_token_length)
    return build_engine(spelt, counts, size, lengths, trainer.min_frequency, limit)


def _lengths(tokens: list[str], max_token_length: int | None) -> tuple[Array, int]:
    """The engine limits one sum, and there are two limits: on tokens, and on characters.

    So a token counts as its length, but as no less than a quarter of what is allowed.
    """
    lengths = lengths_of(tokens)
    allowed = MOST_TOKENS * int(lengths.max())
    allowed = min(allowed, max_token_length or allowed)
    return np.maximum(MOST_TOKENS * lengths, allowed), MOST_TOKENS * allowed
