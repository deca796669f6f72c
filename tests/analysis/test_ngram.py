import itertools
import random

import numpy as np
import pytest

from subword import RaggedIds
from subword.analysis import ngram
from subword.native.arrays import lengths_of, offsets_of
from tests.naive import ngram as naive


def ragged(rows):
    return RaggedIds(np.fromiter(itertools.chain(*rows), np.int32), offsets_of(lengths_of(rows)))


@pytest.mark.parametrize("order", [1, 2, 3, 4, 5])
def test_the_kernel_equals_its_twin(order, monkeypatch):
    monkeypatch.setattr(ngram, "_AT_A_TIME", 37)
    for seed in range(25):
        rng = random.Random(seed)
        size = rng.choice([1, 2, 5, 40])
        training, heldout = (
            [rng.choices(range(size), k=rng.randrange(12)) for _ in range(rng.randrange(rows))]
            for rows in (20, 6)
        )
        heldout += training[:1]
        found = ngram.bits(ragged(training), ragged(heldout), size, order)
        assert found.tolist() == pytest.approx(naive.bits(training, heldout, size, order))


@pytest.mark.parametrize("order", [1, 2, 3])
def test_the_chances_of_all_rows_add_up_to_one(order):
    rows = [list(row) for n in range(13) for row in itertools.product(range(2), repeat=n)]
    found = ngram.bits(ragged([[0], [], [1, 0], [0], [1]]), ragged(rows), 2, order)
    assert 0.99 < (2**-found).sum() <= 1
