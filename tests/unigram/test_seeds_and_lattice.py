import random

import numpy as np
import pytest

from subword import BasicTokenizer
from subword.training.alphabet import Alphabet
from subword.training.lattice import Lattice
from subword.workers import Workers
from tests.naive import unigram_training as naive
from tests.samples import letter_counts
from tests.training.test_pieces import counted
from unigram.pruning import cheapest_splits
from unigram.seeds import find_seeds


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr("unigram.seeds._PLACES_PER_CALL", 40)
    monkeypatch.setattr("subword.training.lattice._BATCH_BYTES", 60)


@pytest.mark.parametrize("seed", range(60))
def test_seeds_equal_their_twin(seed):
    rng, counts = random.Random(seed), letter_counts(seed)
    counts = {word.replace("b", "東"): count for word, count in counts.items()}
    limits = rng.choice([3, 30, 10_000]), rng.choice([0, 2, 5]), rng.choice([1, 2, 4, 16])
    alphabet = Alphabet(counted(counts), BasicTokenizer(), "", rng.choice([None, 2]))
    seeds = find_seeds(counted(counts), alphabet, *limits, Workers(1))

    ranks = naive.seed_ranks(counts, alphabet.symbols, *limits[1:])
    assert [ranks[text] for text in seeds] == sorted(ranks.values(), reverse=True)[: limits[0]]
    assert len(set(seeds)) == len(seeds)
    shuffled = dict(rng.sample(list(counts.items()), len(counts)))
    assert find_seeds(counted(shuffled), alphabet, *limits, Workers(3)) == seeds


@pytest.mark.parametrize("seed", range(40))
def test_the_lattice_equals_its_twin(seed):
    rng = random.Random(seed)
    counts = {word[:7]: count for word, count in letter_counts(seed).items()}
    found = naive.substring_counts(counts, "abcdefgh")
    places = naive.substring_counts(dict.fromkeys(counts, 1), "abcdefgh")
    pieces = [text for text in found if rng.random() < (0.9 if len(text) == 1 else 0.4)] or ["z"]
    workers = Workers(rng.choice([1, 2]))
    lattice = Lattice(pieces, "", counted(counts), workers)
    for _ in range(3):
        costs = {piece: rng.choice([1, 2, 3, 5, 900]) for piece in pieces}
        assert lattice.occurrences().tolist() == [found[piece] for piece in pieces]
        assert lattice.places().tolist() == [places[piece] for piece in pieces]
        usage = cheapest_splits(lattice, np.array([*costs.values()]), workers)
        assert usage.tolist() == naive.usage(counts, costs)
        is_kept = [len(piece) == 1 or piece == pieces[0] or rng.random() < 0.6 for piece in pieces]
        lattice.keep(np.array(is_kept))
        pieces = [piece for piece, kept in zip(pieces, is_kept, strict=True) if kept]
