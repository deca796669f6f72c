"""Span masking, and mask rates that follow a schedule."""

import pickle

import numpy as np
import pytest

from subword import Masker, MLMCollator, SubwordError, TokenDataset, mlm_batches
from subword.native.random import random_key
from tests.kinds import trained
from tests.naive import pretraining as naive
from tests.pretraining.helpers import joined, same, unmasked
from tests.samples import ENGLISH, awkward_texts, lines_of


@pytest.fixture(scope="module")
def dataset(wordpiece):
    return TokenDataset.from_texts(lines_of(ENGLISH), wordpiece, documents="records")


def rate_of(batch):
    return (batch["labels"] >= 0).sum() / (unmasked(batch) > 4).sum()


@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(
    ("rate", "cap", "mean"), [(0.15, None, 3), (0.6, 5, 2.5), (0.3, 1, 1), (1.0, None, 50)]
)
def test_spans_equal_their_twin(whole_word, rate, cap, mean):
    tokenizer, texts = trained("wordpiece"), [*awkward_texts(15, 40), "internationalizationing", ""]
    ids = tokenizer(texts, texts[::-1], padding=True, return_tensors="np").input_ids
    result = Masker(tokenizer, rate, whole_word, 7, max_predictions=cap, span_length=mean)(ids)
    stream = random_key(random_key("mask", 7), 0)
    for number, row in enumerate(ids.tolist()):
        key = naive.random_bits(stream, number)
        expected = naive.mask_runs(row, tokenizer, key, rate, whole_word, cap or 999, mean)
        assert (result["input_ids"][number].tolist(), result["labels"][number].tolist()) == expected


@pytest.mark.parametrize("examples", ["packed", "documents"])
@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(("rate", "mean"), [(0.15, 4), (0.3, 2), (0.5, 10)])
def test_the_rate_is_right(dataset, wordpiece, examples, whole_word, rate, mean):
    options = {"mask_rate": rate, "whole_word": whole_word, "span_length": mean}
    batch = joined(mlm_batches(dataset, wordpiece, examples=examples, **options))
    assert rate_of(batch) == pytest.approx(rate, abs=0.005)


@pytest.mark.parametrize("mean", [1, 2.5, 6])
def test_spans_have_their_mean_length_and_favour_no_place(wordpiece, mean):
    targets = Masker(wordpiece, span_length=mean)(np.full((4000, 400), 99))["is_masked"]
    starts = targets & ~np.roll(targets, 1, axis=1)
    assert targets.sum() / starts.sum() == pytest.approx(mean, rel=0.02)
    assert targets.mean(0) == pytest.approx([0.15] * 400, abs=0.025)


@pytest.mark.parametrize("span_length", [None, 3])
def test_a_schedule_is_followed_and_resumed(dataset, wordpiece, span_length):
    def run(mask_rate, **options):
        options |= {"examples": "packed", "span_length": span_length, "epochs": 2}
        return mlm_batches(dataset, wordpiece, mask_rate=mask_rate, **options)

    points = {30: 0.1, 2: 0.38}
    steps = list(run(points))
    expected = np.interp(range(len(steps)), [2, 30], [0.38, 0.1])
    assert len(steps) > 32
    assert list(map(rate_of, steps)) == pytest.approx(expected, abs=0.01)
    resumed = pickle.loads(pickle.dumps(run(points, start_step=7)))
    assert same(joined(resumed), joined(steps[7:]))
    assert rate_of(next(run(lambda step: 0.5 / (step + 1), start_step=1))) == pytest.approx(
        0.25, abs=0.01
    )


def test_a_masker_counts_its_calls_as_steps(wordpiece):
    masker, row = Masker(wordpiece, {0: 0.5, 2: 0.1}), [99] * 100
    assert [masker(row)["is_masked"].sum() for _ in range(4)] == [50, 30, 10, 10]
    assert masker(row, step=0)["is_masked"].sum() == 50


def test_mistakes(wordpiece):
    mistakes = {
        "at least 1": lambda: Masker(wordpiece, span_length=0.5),
        "not nan": lambda: Masker(wordpiece, span_length=float("nan")),
        "needs a step": lambda: Masker(wordpiece, {}),
        "from 0 to 1": lambda: Masker(wordpiece, {0: 0.1, 5: 15}),
        "at step 3": lambda: Masker(wordpiece, lambda step: 0.5 + step)([99], step=3),
        "not told the step": lambda: MLMCollator(wordpiece, mask_rate={0: 0.3, 9: 0.1}),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(SubwordError, match=message):
            mistake()
