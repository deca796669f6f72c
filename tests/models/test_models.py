"""The models alone, on words that no pipeline has touched."""

import json
import math
import random
import signal
import threading

import numpy as np
import pytest

from bpe.model import BPEModel
from subword.encoding.engine.model import Choice, MergeStep
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.pipeline.chars import chars_of
from subword.pipeline.words import whole_texts
from tests.families import ours_from
from tests.models.helpers import (
    encoded,
    encoded_by_peer,
    random_bpe,
    random_unigram,
    random_word_level,
    random_wordpiece,
    random_words,
    rows_of,
    words_of,
)
from tests.naive import models as naive
from unigram.model import UnigramModel
from unigram.parsing import parsed_score, parsed_scores

MAKERS = [random_bpe, random_unigram, random_wordpiece, random_word_level]
BPE = {"type": "BPE", "unk_token": "?", "vocab": {"?": 0, "a": 1, "aa": 2}, "merges": ["a a"]}
UNIGRAM = {"type": "Unigram", "unk_id": 0, "vocab": [["?", 0.0], ["a", -1.5], ["aa", -2]]}
WORDPIECE = {
    "type": "WordPiece",
    "unk_token": "?",
    "vocab": {"?": 0, "a": 1, "##a": 2},
    "continuing_subword_prefix": "##",
    "max_input_chars_per_word": 10**9,
}


def some_words(seed, count):
    return list(filter(None, random_words(random.Random(seed), count)))


@pytest.mark.parametrize("make", MAKERS)
def test_ids_and_offsets_equal_those_of_tokenizers(make):
    for seed in range(120):
        model, texts = make(seed), some_words(seed, 40)
        file = json.loads(json.dumps(model.to_json()))
        expected = encoded_by_peer(file, texts)
        assert encoded(model, texts) == expected, seed
        assert encoded(type(model).from_json(file), texts) == expected, seed


@pytest.mark.parametrize("make", MAKERS)
def test_so_do_those_of_long_words_among_many_short_ones(make):
    for seed in range(25):
        rng = random.Random(seed)
        texts = ["".join(rng.choices("aab", k=size)) for size in (255, 256, 257, 258, 1500)]
        texts += ["a" * 700, *some_words(seed, 300)]
        rng.shuffle(texts)
        model = make(seed)
        assert encoded(model, texts) == encoded_by_peer(model.to_json(), texts), seed


@pytest.mark.parametrize(
    ("make", "twin"), [(random_bpe, naive.bpe_ids), (random_unigram, naive.unigram_ids)]
)
def test_ids_equal_the_twins(make, twin):
    for seed in range(200, 240):
        model, texts = make(seed), random_words(random.Random(seed), 15)
        found = [[id_ for id_, _, _ in row] for row in encoded(model, texts)]
        assert found == [twin(text, model) for text in texts], seed


@pytest.mark.parametrize("make", MAKERS)
def test_an_added_token_is_one_token_whatever_its_id(make):
    for seed in range(20):
        model, texts = make(seed), some_words(seed, 12)
        words, expected = words_of(texts), encoded(model, texts)
        for number, id_ in zip(range(0, len(texts), 2), [0, 1, 511, 512, 10**6], strict=False):
            words.ranges["added"][number] = id_
            expected[number] = [(id_, 0, len(texts[number]))]
        assert rows_of(model.encode(words), words) == expected, seed


@pytest.mark.parametrize("make", MAKERS)
def test_no_words_have_no_tokens(make):
    assert encoded(make(0), []) == []


def test_certain_merges_give_the_twins_tokens_without_waiting_their_turn():
    """`A` and `B` mostly lead a character, and `x` and `y` mostly go on with one, as bytes do."""
    with_certain = 0
    for seed in range(200):
        rng = random.Random(seed)
        merges = [("A", "x"), ("B", "x"), ("B", "y"), ("Bx", "y"), ("By", "y"), ("Bx", "x")]
        parts = ["a", "b", "Ax", "Bxy", "Byy", "Bxx", *rng.choice([[], [], ["A"], ["y"], ["Bx"]])]
        for _ in range(15):
            merges.append((rng.choice(parts), rng.choice(parts[:8])))
            parts.append("".join(merges[-1]))
        merges += rng.sample(merges, seed % 3)
        if seed % 4 == 0:
            rng.shuffle(merges)
        tokens = dict.fromkeys([*"ABxyab", *map("".join, merges)])
        model = BPEModel(Vocabulary(tokens), merges, None, "")
        with_certain += model._certain is not None
        words = ["".join(rng.choices([*parts, *"ABxy"], k=rng.randint(1, 6))) for _ in range(30)]
        found = model.encode(whole_texts(chars_of(words)))
        ids = [id_ for word in words for id_ in naive.bpe_ids(word, model)]
        assert found["id"].tolist() == ids
        assert (found["stop"] - found["start"]).tolist() == model.vocabulary.lengths[ids].tolist()
    assert with_certain > 150


def test_merges_have_the_ids_of_their_tokens_however_they_are_written():
    for model in map(random_bpe, range(60)):
        ids, skipped = model.vocabulary.ids, len(model.prefix)
        expected = [[ids[a], ids[b], ids[a + b[skipped:]]] for a, b in model.merges]
        for written in (list, " ".join):
            file = model.to_json() | {"merges": list(map(written, model.merges))}
            loaded = BPEModel.from_json(file)
            assert loaded.merge_ids.T.tolist() == expected
            assert loaded.merges == model.merges
    spaced = BPE | {"vocab": {"?": 0, " ": 1, "  ": 2}, "merges": [[" ", " "]]}
    assert BPEModel.from_json(spaced).merge_ids.tolist() == [[1], [1], [2]]


def test_scores_are_parsed_in_bulk_as_they_are_singly():
    rng = np.random.default_rng(0)
    usual = -20 * rng.random(9000)
    edges = np.concatenate((10.0 ** np.arange(-6, 12), 2.0 ** np.arange(-15, 32)))
    near = [np.nextafter(edges, 0), edges, np.nextafter(edges, np.inf)]
    spread = rng.normal(size=3000) * 10.0 ** rng.integers(-25, 25, 3000)
    scores = np.concatenate([usual, usual.astype(np.float32), usual.round(6), spread, *near, [0]])
    parsed = parsed_scores(scores)
    assert parsed.tolist() == list(map(parsed_score, scores.tolist()))
    assert (parsed != scores).sum() > 1000


def test_explaining_gives_the_steps_in_order():
    merges = [("u", "g"), ("h", "ug"), ("h", "u")]
    bpe = BPEModel(Vocabulary([*"hugs", "ug", "hug", "hu"]), merges, None, "")
    steps = [MergeStep("u", "g", 0), MergeStep("h", "ug", 1), MergeStep("h", "u", 2)]
    assert bpe.explain(words_of(["huhugs"])) == steps
    unigram = UnigramModel(Vocabulary(["?", *"hug", "hu", "ug"]), [0, -3, -3, -3, -4, -2], "?")
    assert unigram.explain(words_of(["hugs"])) == [
        Choice("h", -3), Choice("ug", -2), Choice("s", -14),
    ]  # fmt: skip


def test_an_extended_unigram_keeps_its_scores_and_uses_the_new_tokens():
    model = UnigramModel.from_json(UNIGRAM)
    larger = model.extended(Vocabulary([*model.vocabulary.tokens, "aaa"]), [("aa", "a")])
    assert larger.scores[:3].tolist() == [0, -1.5, -2]
    assert encoded(larger, ["aaa", "aa"]) == [[(3, 0, 3)], [(2, 0, 2)]]


def test_a_unigram_without_an_unknown_token_names_the_character():
    with pytest.raises(InputError, match="no token for '猫'"):
        encoded(UnigramModel.from_json(UNIGRAM | {"unk_id": None}), ["aa", "a猫"])


@pytest.mark.parametrize(
    ("model", "damage", "message"),
    [
        (BPE, {"vocab": {"?": 0, "a": 1, "aa": -2}}, "negative ids"),
        (BPE, {"vocab": {"?": 0, "a": 1, "aa": 2**40}}, "far beyond"),
        (BPE, {"vocab": {"?": 0, "a": 1, "aa": 1}}, "one id to two tokens"),
        (BPE, {"vocab": {"?": 0, "a": 1, "aa": 2.0}}, "whole numbers"),
        (BPE, {"vocab": {"?": 0, "a": 1}}, "needs 'aa'"),
        (BPE, {"merges": ["a a a"]}, "is not a token and one that continues it"),
        (BPE, {"merges": ["a", "a a a"]}, r"\('a',\) is not a token"),
        (BPE, {"merges": [["a", "a"], ["a"]]}, "is not a token and one that continues it"),
        (BPE, {"merges": ["a a", "a "]}, "needs ''"),
        (BPE, {"merges": ["a a", ["b", "a"]]}, "needs 'b'"),
        (BPE, {"merges": {"a": "a"}}, "not a list"),
        (BPE, {"continuing_subword_prefix": "##"}, "one that continues it"),
        (BPE, {"unk_token": "x"}, "not in the vocabulary"),
        (BPE, {"fuse_unk": "yes"}, "True or False"),
        (BPE, {"dropout": 0.1}, "pass dropout= to encode_batch"),
        (UNIGRAM, {"unk_id": 3}, "at most 2"),
        (UNIGRAM, {"unk_id": -1}, "at least 0"),
        (UNIGRAM, {"vocab": []}, "not a list of tokens"),
        (UNIGRAM, {"vocab": [["?", "0"]]}, "not a list of tokens"),
        (UNIGRAM, {"vocab": [["?", 0, 1]]}, "not a list of tokens"),
        (UNIGRAM, {"vocab": [["\ud800", 0]]}, "not a list of tokens"),
        (UNIGRAM, {"vocab": [["?", math.nan]]}, "scores nan"),
        (UNIGRAM, {"vocab": [["?", -1e308]]}, "scores -1e"),
        (UNIGRAM, {"vocab": [["?", 10**400]]}, "too large"),
        (UNIGRAM, {"vocab": [["?", 0], ["a" * 5000, 0]]}, "5,000 characters"),
        (WORDPIECE, {"max_input_chars_per_word": -1}, "at least 0"),
        (WORDPIECE, {"unk_token": None}, "not in the vocabulary"),
    ],
)
def test_a_damaged_model_is_refused_as_it_is_read(model, damage, message):
    with pytest.raises(InputError, match=message):
        ours_from({"model": model | damage})


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.parametrize(
    ("file", "kernel"),
    [
        (BPE, "bpe.encoding._merge_by_tournament"),
        (UNIGRAM, "unigram.search._choose_best"),
        (WORDPIECE, "wordpiece.model._encode"),
    ],
)
def test_ctrl_c_does_not_wait_for_a_huge_word(file, kernel, monkeypatch, ctrl_c):
    tokenizer, stopped, threads = ours_from({"model": file}), threading.Event(), []

    def endless(*_):
        threads.append(threading.current_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        stopped.wait(60)
        raise RuntimeError

    monkeypatch.setattr(kernel, endless)
    with pytest.raises(KeyboardInterrupt):
        tokenizer.encode_batch(["a" * 600_000], threads=1)
    stopped.set()
    assert threads[0] is not threading.main_thread()  # which a kernel would make deaf
