import random

import numpy as np
import pytest

from subword import count_words
from subword.training.lattice import Lattice
from subword.workers import Workers
from tests.naive import training as naive
from tests.samples import ENGLISH, letter_counts, lines_of, quietly
from wordpiece import WordPieceTrainer
from wordpiece.pruning import GreedySplits


@pytest.mark.parametrize("prefix", ["##", ""])
def test_worth_equals_the_twins(prefix, monkeypatch):
    monkeypatch.setattr("subword.training.lattice._BATCH_BYTES", 60)
    for seed in range(60):
        rng, counts = random.Random(seed), letter_counts(seed)
        with quietly():
            trainer = WordPieceTrainer(prune=False, continuing_subword_prefix=prefix)
            tokens = list(trainer.train_from_counts(counts).vocab)
        merged = [t for t in tokens[5:] if len(t.removeprefix(prefix)) > 1]
        words = count_words(iter(counts)).words
        words = words._replace(counts=np.array([counts[word] for word in words.strings()]))
        splits = GreedySplits(Lattice(tokens, prefix, words, Workers(1)), Workers(1))
        kept = set(tokens)
        for changes in (len(merged) // 2, 0, min(len(merged), 1), len(merged) // 4):
            kept ^= set(rng.sample(merged, changes))
            worth, size = splits.measure(np.isin(tokens, list(kept)))
            saved, expected_size = naive.worth(counts, set(tokens), kept, prefix)
            assert size == expected_size
            assert [worth[tokens.index(token)] for token in merged] == [saved[t] for t in merged]


@pytest.mark.parametrize("score", ["likelihood", "frequency"])
def test_pruning_needs_fewer_held_out_tokens(score):
    lines = lines_of(ENGLISH)
    training, heldout = [line for i, line in enumerate(lines) if i % 10], lines[::10]
    pruned, plain = (
        WordPieceTrainer(vocab_size=1500, score=score, prune=prune).train_from_iterator(training)
        for prune in (None, False)
    )
    assert len(pruned) == len(plain) == 1500
    assert len(pruned.encode_batch(heldout).ids) < 0.99 * len(plain.encode_batch(heldout).ids)
    assert {t for t in plain.vocab if len(t.removeprefix("##")) == 1} <= set(pruned.vocab)


def test_ratio_is_not_pruned_by_default():
    default, plain = (
        WordPieceTrainer(vocab_size=400, score="ratio", prune=prune).train(ENGLISH)
        for prune in (None, False)
    )
    assert default.vocab == plain.vocab
