import math
import random
from collections import Counter

import pytest

from tests.naive import training as naive
from tests.samples import quietly
from wordpiece import WordPieceTrainer, scores

SCORES = ["likelihood", "ratio"]
# Words for each letter, "!": the usual one, then rarer ones. "?" is any letter.
SHAPES = ["a! ba! ca!", "!a !ab !ac", "a!b ca!b", "!? a!?", "a! a!?", "!! a!!", "a! a!b"]


def letter(number):
    return chr(0x40000 + number)  # unassigned, so nothing changes or splits it


def history(score, counts, **options):
    with quietly():
        return WordPieceTrainer(score=score, prune=False, **options).merge_history(counts)


def crowded_counts(seed):
    """Many letters, seen equally often, beside a few others that merge now and then."""
    rng, counts = random.Random(seed), Counter()
    letters = [letter(n) for n in range(rng.randint(20, 40))]
    for _ in range(rng.randint(1, 2)):
        count, shapes = rng.randint(2, 6), rng.choice(SHAPES).split()
        for own in letters:
            shape = rng.choices(shapes, [5] + [1] * (len(shapes) - 1))[0]
            part = rng.choice([count, 1])
            for spelling, times in (shape, part), (shapes[0], count - part):
                counts[spelling.replace("!", own).replace("?", rng.choice(letters))] += times
    for words in letters, "a", "b", "c":
        alone = rng.choice([0, 0, 1, 3, 30, 300, 100_000])
        counts.update(dict.fromkeys(words, alone))
    return +counts


@pytest.mark.parametrize("score", SCORES)
def test_merges_equal_the_twins_when_many_pairs_tie(score):
    for seed in range(120):
        counts, prefix = crowded_counts(seed), "" if seed % 4 else "##"
        found = history(score, counts, continuing_subword_prefix=prefix, min_frequency=1)
        assert found == naive.merges(counts, math.inf, score, prefix, 1)


TIED = {
    "sharing a symbol": lambda n: {"a" + letter(i): 2 for i in range(n)},
    "between two symbols": lambda n: {"a" + letter(i) + "b": 2 for i in range(n)},
    "sharing nothing": lambda n: {letter(i) + letter(n + i): 2 for i in range(n)},
    "common": lambda n: {letter(i) + letter(n + i): 3000 for i in range(n)},
    "in one word": lambda n: {"".join(map(letter, range(n))): 2},
    "at a loss": lambda n: (
        {letter(i) + end: 3 for i in range(n) for end in ("", "a")} | {"ba": 10**8}
    ),
}


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("shape", TIED)
def test_tied_pairs_are_not_scored_again_after_each_merge(shape, score, monkeypatch):
    run, work = scores._run, []

    def counted(engine, *arguments):
        outcome = run(engine, *arguments)
        work.append(engine.totals["work"][0])
        return outcome

    monkeypatch.setattr(scores, "_run", counted)
    merges = len(history(score, TIED[shape](2000), max_word_length=None))
    assert merges >= 1999
    assert merges < sum(work) < 40 * merges
