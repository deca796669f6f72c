"""Sampled segmentation: `encode_batch(dropout=)` and `(alpha=)`."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from bpe.model import BPEModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from tests.families import ours_from
from tests.models.helpers import (
    encoded,
    random_bpe,
    random_unigram,
    random_words,
    sampled,
)
from tests.naive import models as naive
from tests.samples import CORPORA, lines_of
from unigram.model import UnigramModel

TEXTS = ["", *lines_of(CORPORA[0])[:300], "", "[SEP] 猫", ""]


@pytest.fixture(scope="module")
def unigram(bpe):
    tokens = [token.removeprefix("##") for token in bpe.get_vocab()]
    vocab = [[token, -2 - number / 500] for number, token in enumerate(dict.fromkeys(tokens))]
    model = {"type": "Unigram", "unk_id": 0, "vocab": [["<unk>", 0.0], *vocab]}
    return ours_from({"model": model, "pre_tokenizer": {"type": "Whitespace"}})


@pytest.fixture(params=["dropout", "alpha"])
def case(request, bpe, unigram):
    return (bpe if request.param == "dropout" else unigram), {request.param: 0.2}


def shares_of(samples):
    counts = Counter(samples)
    return {sample: count / counts.total() for sample, count in counts.items()}


def distance(one, other):
    return sum(abs(one.get(key, 0) - other.get(key, 0)) for key in {*one, *other}) / 2


def ids_of(row):
    return tuple(id_ for id_, _, _ in row)


def test_dropout_equals_its_twin():
    for seed in range(60):
        model, texts = random_bpe(seed), random_words(random.Random(seed), 15)
        dropout = [0.1, 0.5, 0.9][seed % 3]
        expected = [naive.bpe_ids(text, model, dropout, key) for key, text in enumerate(texts)]
        assert [list(ids_of(row)) for row in sampled(model, texts, dropout)] == expected, seed


def test_dropout_passes_over_each_merge_with_its_probability():
    merges = [("a", "b"), ("b", "c"), ("ab", "c")]
    model = BPEModel(Vocabulary(["a", "b", "c", *map("".join, merges)]), merges, None, "")
    found = shares_of(map(ids_of, sampled(model, ["abc"] * 20_000, 0.4)))
    expected = {(5,): 0.6 * 0.6, (3, 2): 0.6 * 0.4, (0, 4): 0.4 * 0.6, (0, 1, 2): 0.4 * 0.4}
    assert distance(found, expected) < 0.01


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_alpha_draws_each_split_in_proportion_to_its_weight(alpha):
    scores = {"a": -2, "b": -3, "ab": -2.5, "ba": -4, "aba": -6, "aababa": -9, "abab": -5}
    model = UnigramModel(Vocabulary(scores), list(scores.values()), None)
    weights = {
        tuple(map(model.vocabulary.ids.get, split)): math.exp(alpha * sum(map(scores.get, split)))
        for split in naive.all_splits("aababa", scores)
    }
    expected = {split: weight / sum(weights.values()) for split, weight in weights.items()}
    found = shares_of(map(ids_of, sampled(model, ["aababa"] * 20_000, alpha)))
    assert found.keys() <= expected.keys()
    assert distance(found, expected) < 0.015


def test_alpha_equals_its_twin():
    for seed in range(40):
        model, texts = random_unigram(seed), random_words(random.Random(seed), 15)
        alpha = [0, 0.1, 1][seed % 3]
        expected = [naive.unigram_ids(text, model, alpha, key) for key, text in enumerate(texts)]
        assert [list(ids_of(row)) for row in sampled(model, texts, alpha)] == expected, seed


@pytest.mark.parametrize("letters", ["<0x41>", "z"])
def test_text_that_spells_a_byte_token_is_not_drawn_as_that_byte(letters):
    tokens = ["<unk>", *letters, *(f"<0x{byte:02X}>" for byte in range(256))]
    vocab = [[token, -6000.0 if token.startswith("<0x") else -1.0] for token in tokens]
    model = {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": True}
    tokenizer = ours_from({"model": model, "decoder": {"type": "ByteFallback"}})
    rows = tokenizer.encode_batch(["<0x41>"] * 50, alpha=0, seed=0).tolist()
    assert set(tokenizer.batch_decode(rows)) == {"<0x41>"}


def test_the_extremes(bpe, unigram):
    assert bpe.encode_batch(TEXTS, dropout=0).tolist() == bpe.encode_batch(TEXTS).tolist()
    assert bpe.encode_batch(TEXTS, dropout=1e-12).tolist() == bpe.encode_batch(TEXTS).tolist()
    letters = bpe.encode_batch(["the [SEP]"], False, dropout=1).ids.tolist()
    assert bpe.convert_ids_to_tokens(letters) == ["t", "##h", "##e", "[SEP]"]
    model, words = unigram.blueprint.model, ["the", "something", "picture"]
    assert sampled(model, words, 1e6) == encoded(model, words)


def test_a_seed_gives_the_same_rows_however_they_are_shared_out(case, request):
    tokenizer, option = case
    expected = tokenizer.encode_batch(TEXTS, **option, seed=1, threads=1).tolist()
    request.getfixturevalue("small_blocks")
    for threads, texts in [(1, TEXTS), (3, TEXTS), (2, iter(TEXTS))]:
        assert tokenizer.encode_batch(texts, **option, seed=1, threads=threads).tolist() == expected
    assert tokenizer.encode_batch(TEXTS[:9], **option, seed=1).tolist() == expected[:9]
    assert tokenizer.encode_batch(TEXTS, **option, seed=2).tolist() != expected


def test_every_occurrence_is_drawn_afresh_and_leaves_no_trace(case):
    tokenizer, option = case
    texts = ["something " * 40] * 20
    plain = tokenizer.encode_batch(texts).tolist()
    rows = tokenizer.encode_batch(texts, **option, seed=0).tolist()
    assert len(set(map(tuple, rows))) == len(texts)
    unseeded = (tokenizer.encode_batch(texts, **option).ids for _ in range(2))
    assert not np.array_equal(*unseeded)
    assert tokenizer.encode_batch(texts).tolist() == plain


def test_a_sample_spells_the_same_text_in_the_same_frame(case):
    tokenizer, option = case
    for framed in (True, False):
        rows = tokenizer.encode_batch(TEXTS, framed, **option, seed=3)
        plain = tokenizer.encode_batch(TEXTS, framed)
        assert rows.ids.dtype == np.int32
        assert not np.array_equal(rows.ids, plain.ids)
        for one, other in zip(rows.tolist(), plain.tolist(), strict=True):
            spellings = ("".join(tokenizer.convert_ids_to_tokens(ids)) for ids in (one, other))
            assert len({spelling.replace("##", "") for spelling in spellings}) == 1
    assert tokenizer.encode_batch([], **option).tolist() == []


def test_an_option_that_cannot_be_obeyed_is_refused(bpe, unigram, wordpiece):
    for tokenizer, options, message in [
        (bpe, {"alpha": 0.1}, "alpha does not apply to a BPE tokenizer: pass dropout"),
        (unigram, {"dropout": 0.1, "alpha": 0.1}, "dropout does not apply to a Unigram"),
        (wordpiece, {"dropout": 0.1}, "WordPiece tokenizer cannot sample"),
        (bpe, {"dropout": 1.5}, "dropout must be a number from 0 to 1"),
        (bpe, {"dropout": 0.1, "seed": 0.5}, "seed must be a whole number"),
        (bpe, {"seed": 1}, "seed is for sampling"),
        *((unigram, {"alpha": bad}, "alpha must be") for bad in (-1, math.nan, math.inf, "1")),
    ]:
        with pytest.raises(InputError, match=message):
            tokenizer.encode_batch(["a"], **options)
    with pytest.raises(InputError, match="row 1"):
        bpe.encode_batch(["a", None], dropout=0.1)
