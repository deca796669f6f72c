"""Sharing one vocabulary fairly among several corpora, by weighting their counts.

Each corpus is counted once. With parallel text, the weights are found by trial: train, count each
corpus's tokens on the same content, and give more weight to those that cost more than the mean.
If German costs 1.1 times the mean, its weight is multiplied by 1.1⁵. Only counts are touched, so
this serves every trainer.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from subword.errors import InputError, InputTypeError, check_share, collecting_warnings, warn
from subword.native.arrays import Array
from subword.pipeline.chars import decode
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.words import whole_texts
from subword.reading.corpus import Corpus, CorpusLike, as_texts
from subword.reading.rows import join_rows
from subword.stored.pickles import PickledFields, reduced
from subword.tokenizer import Tokenizer
from subword.training.alphabet import character_counts
from subword.training.counting import WordCounter
from subword.training.counts import WordCounts, add_counts, check_total
from subword.training.plan import Plan
from subword.training.tally import Counted, added_up, numbered_apart
from subword.workers import Workers

_ROUNDS = 6
_POWER = 5.0  # a corpus's tokens fall by a tenth at most when its weight doubles
# The dearest over the mean. Going further would fit the parallel text, and not the languages.
_EVEN_ENOUGH = 1.03
# Some costs do not answer to weight: BERT's splitting gives a token for each Han character.
_LEAST_WEIGHT = 0.03


class Trains(Protocol):
    """What balancing needs of a `Trainer`."""

    def counts_of(self, corpus: CorpusLike, workers: Workers) -> WordCounts: ...
    def plan(self, pre_tokenizer: PreTokenizer) -> Plan: ...
    def train_on(self, counts: WordCounts, workers: Workers) -> Tokenizer: ...


class Share(NamedTuple):
    """One corpus's part in a balanced vocabulary.

    Attributes:
        size: The bytes of its words.
        weight: What its counts were multiplied by.
        tokens: The length of its parallel text or, without one, of the corpus itself.
        cost: Its tokens over the cheapest corpus's; without parallel text, for each byte.
    """

    size: int
    weight: float
    tokens: int
    cost: float

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self._asdict())


@dataclass(frozen=True)
class Balance(PickledFields):
    """What `Trainer.balance` found. Print it for a table.

    Attributes:
        tokenizer: The tokenizer that was trained with these weights.
        corpora: Each corpus's size, weight, tokens and cost, by its name.
    """

    tokenizer: Tokenizer
    corpora: dict[str, Share]

    def __str__(self) -> str:
        total = sum(share.size * share.weight for share in self.corpora.values())
        rows = [("corpus", "MB", "weight", "share", "tokens", "cost")]
        for name, (size, weight, tokens, cost) in self.corpora.items():
            part = size * weight / total
            weighting = f"{size / 1e6:,.2f}", f"{weight:.3f}", f"{part:.1%}"
            rows.append((name, *weighting, f"{tokens:,}", f"{cost:.3f}"))
        name_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = [[name.ljust(name_width), *map(str.rjust, cells, widths)] for name, *cells in rows]
        return "\n".join("  ".join(line) for line in lines)


class _Trial(NamedTuple):
    weights: Array
    tokenizer: Tokenizer
    warnings: list[str]


class _Mixture:
    """The counts of several corpora, for a trainer to train on in any proportions."""

    def __init__(self, trainer: Trains, parts: list[WordCounts]) -> None:
        self._trainer = trainer
        self._parts = parts
        self._all = add_counts(parts)
        self._spelling = self._all.pre_tokenizer.spelling
        characters = [character_counts(part.words) for part in parts]
        self._characters = {character for counts in characters for character in counts}
        self.sizes = np.array([self._size(counts) for counts in characters])
        # A fraction from 0 to 1 for each word, which depends on nothing but its spelling.
        hashes = (part.words.keys(np.arange(len(part)))[1] for part in parts)
        self._fractions = [(values & 0xFFFFFF) / (1 << 24) for values in hashes]

    def _size(self, characters: dict[str, int]) -> int:
        return sum(len(self._spelling.bytes_of(c)) * count for c, count in characters.items())

    def scaled(self, weights: Array) -> Array:
        """In the same proportions, and such that the weighted corpus is as large as the real one.

        `min_frequency` then means what it does without weights.
        """
        return np.round(weights * self.sizes.sum() / math.fsum(weights * self.sizes), 6)

    def trial(self, weights: Array, workers: Workers) -> _Trial:
        counts = replace(self._all, words=self._weighted(weights))
        with collecting_warnings() as warnings:
            tokenizer = self._trainer.train_on(counts, workers)
        return _Trial(weights, tokenizer, warnings)

    def _weighted(self, weights: Array) -> Counted:
        """At a weight of 0.2, a fifth of the words that were seen once stay, and the rest go."""
        kept = []
        for part, fractions, weight in zip(self._parts, self._fractions, weights, strict=True):
            check_total(part.words, weight)
            counts = (part.words.counts * weight + fractions).astype(np.int64)
            kept.append(part.words._replace(counts=counts).take(np.flatnonzero(counts)))
        words = added_up(numbered_apart(kept))
        if self._spelling.alphabet:
            return words
        # Characters stay, as words seen once: text that became unknown would look cheap.
        gone = sorted(self._characters - set(character_counts(words)))
        alone = Counted.of_text(join_rows(gone), np.ones(len(gone), np.int64))
        return added_up([words, alone]) if gone else words


def balance(
    trainer: Trains,
    corpora: Mapping[str, CorpusLike | Mapping[str, int]],
    parallel: Mapping[str, CorpusLike] | None,
    alpha: float | None,
    workers: Workers,
) -> Balance:
    """What `Trainer.balance` does."""
    check_balancing(corpora, parallel, alpha)
    names = sorted(corpora)  # so that their order changes nothing
    texts = _parallel_texts(parallel, names) if parallel is not None else []
    parts = [_counts_of(trainer, name, corpora[name], workers) for name in names]
    mixture = _Mixture(trainer, parts)
    if alpha is None:
        trial, tokens = _search(mixture, texts, workers)
        costs = tokens
    else:
        weights = mixture.scaled(mixture.sizes ** (float(alpha) - 1))
        trial = mixture.trial(weights, workers)
        plan = trainer.plan(parts[0].pre_tokenizer)
        tokens = np.array([_tokens(trial.tokenizer, plan.words_of(part)) for part in parts])
        costs = tokens / mixture.sizes
    for message in trial.warnings:
        warn(message)
    costs = costs / costs.min()
    shares = map(
        Share, mixture.sizes.tolist(), trial.weights.tolist(), tokens.tolist(), costs.tolist()
    )
    by_name = dict(zip(names, shares, strict=True))
    return Balance(trial.tokenizer, {name: by_name[name] for name in corpora})


def _search(mixture: _Mixture, texts: list[list[str]], workers: Workers) -> tuple[_Trial, Array]:
    """The most even of some trials, and each text's tokens in it."""
    results = []
    weights = np.ones(len(texts))
    powers = np.full(len(texts), _POWER)
    last = np.ones(len(texts))
    words: list[Counted] = []
    with workers.track("Balancing", _ROUNDS, "rounds") as advance:
        for _ in range(_ROUNDS):
            trial = mixture.trial(weights, workers.aside)
            words = words or [_words_of(text, trial.tokenizer, workers.aside) for text in texts]
            tokens = np.array([_tokens(trial.tokenizer, some) for some in words])
            results.append((trial, tokens))
            advance(1)
            if tokens.max() <= _EVEN_ENOUGH * tokens.mean():
                break
            relative = tokens / tokens.mean()
            powers[(relative - 1) * (last - 1) < 0] /= 2  # it crossed the mean: a step too long
            weights = mixture.scaled(weights * relative**powers).clip(_LEAST_WEIGHT, None)
            last = relative
    return min(results, key=lambda result: result[1].max() / result[1].min())


def _words_of(text: list[str], tokenizer: Tokenizer, workers: Workers) -> Counted:
    counter = WordCounter(tokenizer.blueprint.splitting, tuple(tokenizer.all_special_tokens))
    return counter.count(Corpus.from_texts(text), workers).words


def _tokens(tokenizer: Tokenizer, words: Counted) -> int:
    """An unknown token counts as the characters that it hides, or losing text would look cheap."""
    model = tokenizer.blueprint.model
    unknown = model.vocabulary.ids.get(model.unk_token or "", -1)
    total = 0
    for batch in words.batches():
        tokens = model.encode(whole_texts(decode(batch.text)))
        sizes = np.where(tokens["id"] == unknown, tokens["stop"] - tokens["start"], 1)
        total += int(batch.counts[tokens["word"]] @ sizes)
    return max(total, 1)


def check_balancing(corpora: Any, parallel: Any, alpha: float | None) -> None:
    """Refuse what cannot be balanced, before any text is read."""
    for name, given in (("corpora", corpora), ("parallel", {} if parallel is None else parallel)):
        is_named = isinstance(given, Mapping) and all(isinstance(key, str) for key in given)
        if not is_named or isinstance(given, WordCounts):
            raise InputTypeError(f"{name} must be a mapping by name, such as {{'de': 'de.txt'}}.")
    if len(corpora) < 2:
        raise InputError("Balancing needs two corpora or more, each with a name of its own.")
    if (parallel is None) == (alpha is None):
        raise InputError(
            "Give either parallel (--parallel), the same content for each corpus, or alpha "
            "(--alpha), such as 0.3; not both."
        )
    if parallel is None:
        check_share("alpha", alpha)
    elif set(parallel) != set(corpora):
        raise InputError(
            f"The corpora are named {', '.join(sorted(corpora))}, but the parallel texts "
            f"{', '.join(sorted(parallel))}. Each corpus needs one, under its own name."
        )


def _parallel_texts(parallel: Mapping[str, CorpusLike], names: list[str]) -> list[list[str]]:
    texts = {name: [row for row in as_texts(parallel[name]) if row.strip()] for name in names}
    fewest, *_, most = sorted(names, key=lambda name: len(texts[name]))
    if not texts[fewest]:
        raise InputError(f"The parallel text for {fewest} is empty.")
    if len(texts[fewest]) != len(texts[most]):
        warn(
            f"The parallel text for {fewest} has {len(texts[fewest]):,} lines, and that for {most} "
            f"has {len(texts[most]):,}. Unless they say the same, the weights will be wrong."
        )
    return list(texts.values())


def _counts_of(trainer: Trains, name: str, corpus: Any, workers: Workers) -> WordCounts:
    counts = trainer.counts_of(corpus, workers)
    if not counts:
        raise InputError(f"The corpus {name} is empty: it has no words to train on.")
    words = trainer.plan(counts.pre_tokenizer).cut_words(counts)
    return replace(counts, words=words)  # cut once, and not in every trial
