"""Holding text out, and training the tokenizers of a comparison on the rest."""

import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from subword.algorithms import model_class, trainer_class
from subword.encoding.tokenizer import Tokenizer
from subword.errors import check_choice
from subword.reading.corpus import Corpus
from subword.training.counts import WordCounts

ENCODERS = ("merges", "longest-match")
_SHARE = 0.1
_MOST_HELD_OUT = 10_000_000  # characters


@dataclass(frozen=True)
class Contender:
    name: str
    family: str  # the same for one method at several sizes
    tokenizer: Tokenizer
    seconds: float | None = None


def hold_out(corpus: Corpus, heldout: list[str]) -> Corpus:
    """The lines to train on. As they are read, the others are added to `heldout`.

    A line's own hash decides, so a repeated line is never on both sides, and order is no matter.
    """
    bar = 2**32 * min(_SHARE, _MOST_HELD_OUT / (corpus.size or 1))

    def training() -> Iterator[str]:
        size = 0
        for line in corpus:
            if zlib.crc32(line.encode()) >= bar:
                yield line
            elif size < _MOST_HELD_OUT and line.strip():
                heldout.append(line)
                size += len(line)

    return Corpus.from_texts(training())


@dataclass(frozen=True)
class Method:
    family: str
    trainer: Any
    encodes_by_merges: bool = False  # although it is trained as WordPiece

    def train(self, counts: WordCounts, name: str, counting_seconds: float) -> Contender:
        began = time.perf_counter()
        tokenizer = self.trainer.train_from_counts(counts)
        seconds = counting_seconds + time.perf_counter() - began
        if self.encodes_by_merges:
            old = tokenizer.blueprint.model
            history = replace(self.trainer, progress=False).merge_history(counts)
            merges = list(dict.fromkeys(merge.pair for merge in history))
            model = model_class("bpe")(old.vocabulary, merges, old.unk_token, old.prefix)
            tokenizer = Tokenizer(replace(tokenizer.blueprint, model=model))
        return Contender(name, self.family, tokenizer, seconds)


def methods(
    algorithms: Iterable[str], scores: Iterable[str], encoders: Iterable[str], **options: Any
) -> list[Method]:
    """The algorithms as they are, and every pairing of a score with an encoder, unpruned."""
    found = [Method(name, trainer_class(name)(**options)) for name in algorithms]
    scores, encoders = list(scores), list(encoders)
    for score in scores or ["frequency", "likelihood"] * bool(encoders):
        trainer = trainer_class("wordpiece")(score=score, prune=False, **options)
        for encoder in encoders or ENCODERS:
            check_choice("encoder", encoder, ENCODERS)
            found.append(Method(f"{score}+{encoder}", trainer, encoder == "merges"))
    return found
