import random
from collections import Counter

import numpy as np
import pytest

from subword.pipeline.spelling import BYTES, Spelling
from subword.training.pieces import cut_for_pieces, cut_long_words, with_marks
from subword.training.tally import Counted
from tests.naive import pieces as naive
from tests.samples import awkward_texts

METASPACE = Spelling(space="▁")


def counted(counts):
    text = np.frombuffer(bytearray(b"".join(word.encode() + b"\xff" for word in counts)), np.uint8)
    return Counted.of_text(text, np.array(list(counts.values()), np.int64))


def listed(words):
    return sorted(zip(words.strings(), words.counts.tolist(), strict=True))


def awkward_counts(seed):
    rng = random.Random(seed)
    texts = filter(None, awkward_texts(seed, 100, 8))
    return {text.replace(" ", "▁" * rng.randint(1, 3)): rng.choice([1, 2, 2**33]) for text in texts}


@pytest.mark.parametrize(
    "parts",
    [
        "▁hello ,",
        "▁don ' t",
        "▁3.14%",
        "▁mp 3",
        "▁ ▁a",
        "▁▁▁ ▁a ▁ ▁b ▁▁",
        ":\n ▁▁ ▁( ▁",
        "▁( a )",
        "▁abc где",
        "▁東京へカレー 。",
        "▁e\u0301e .\u0301",
        "▁\u0301a",
        "▁हिन्दी ।",
        "▁ปี ๒๕ ,",
        "▁می\u200cخواهم ؟",
        "▁བོད་སྐད",
    ],
)
def test_words_are_cut_by_the_rules_for_pieces(parts):
    words = counted({parts.replace(" ", ""): 1})
    assert listed(cut_for_pieces(words, "▁")) == sorted(Counter(parts.split(" ")).items())


@pytest.mark.parametrize("seed", range(5))
def test_cutting_for_pieces_equals_its_twin(seed):
    counts = awkward_counts(seed)
    expected = naive.cut_for_pieces(counts, "▁")
    assert listed(cut_for_pieces(counted(counts), "▁")) == sorted(expected.items())


@pytest.mark.parametrize("spelling", [METASPACE, BYTES])
@pytest.mark.parametrize("limit", [1, 3, 10, 1000])
def test_cutting_long_words_equals_its_twin(spelling, limit):
    counts = awkward_counts(limit)
    if spelling.in_bytes:
        counts = {naive.in_stand_ins(word): count for word, count in counts.items()}
    expected = naive.cut_long_words(counts, limit, spelling)
    assert listed(cut_long_words(counted(counts), limit, spelling)) == sorted(expected.items())


def test_a_word_longer_than_a_batch_loses_nothing():
    words = counted({"ก" * 100_001: 2, "ก": 1})
    assert listed(cut_long_words(words, 100, METASPACE)) == [("ก", 3), ("ก" * 100, 2000)]


def test_no_words_give_no_parts():
    assert listed(cut_for_pieces(counted({}), "▁")) == []
    assert listed(cut_long_words(counted({}), 5, METASPACE)) == []


def test_marks_are_put_in_as_metaspace_does():
    words = counted({"a": 1, "▁": 2, " b c": 3, "▁▁d": 4})
    expected = {"▁": 6, "▁a": 1, "▁b": 3, "▁c": 3, "▁d": 4}
    assert listed(with_marks(words, "▁")) == sorted(expected.items())
