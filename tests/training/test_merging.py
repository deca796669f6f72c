import json
import math
import random

import pytest
import tokenizers
from tokenizers import models, normalizers, pre_tokenizers, trainers

from bpe import BPETrainer
from subword import BasicTokenizer, ByteLevelTokenizer
from tests.naive import training as naive
from tests.samples import CORPORA, ENGLISH, HUGS, letter_counts, lines_of, quietly
from wordpiece import WordPieceTrainer

SCORES = ["frequency", "likelihood", "ratio"]
SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def trainer_for(score, **options):
    if score == "bpe":
        return BPETrainer(**options)
    return WordPieceTrainer(score=score, prune=False, **options)


@pytest.mark.parametrize("score", ["bpe", *SCORES])
def test_merges_equal_the_twins(score):
    for seed in range(120):
        rng, counts = random.Random(seed), letter_counts(seed)
        prefix, least, longest = (
            rng.choice(["##", ""]),
            rng.choice([1, 2, 5]),
            rng.choice([None, 4]),
        )
        trainer = trainer_for(
            score, continuing_subword_prefix=prefix, min_frequency=least, max_token_length=longest
        )
        with quietly():
            history = trainer.merge_history(counts)
        name = "frequency" if score == "bpe" else score
        assert history == naive.merges(counts, math.inf, name, prefix, least, longest or math.inf)


@pytest.mark.parametrize("score", SCORES)
def test_merges_equal_the_twins_on_real_words(score, monkeypatch):
    monkeypatch.setattr("subword.training.merging._MERGES_PER_CALL", 7)
    words = BasicTokenizer().tokenize(" ".join(lines_of(ENGLISH)[:30]))
    counts = {word: 3 * words.count(word) for word in set(words) if word.isalpha()}
    history = trainer_for(score, vocab_size=450).merge_history(counts)
    assert history == naive.merges(counts, len(history), score)


def test_a_rare_letter_that_comes_in_runs_is_not_overlooked():
    counts = {"ab": 1000, "z" * 40: 10}
    with quietly():
        assert trainer_for("likelihood").merge_history(counts)[0].pair == ("##z", "##z")


@pytest.mark.parametrize("score", ["likelihood", "ratio"])
def test_merges_equal_the_twins_on_runs_and_skewed_counts(score):
    for seed in range(60):
        rng = random.Random(seed)
        words = ["".join(rng.choices("abcd", k=rng.randint(1, 5))) for _ in range(12)]
        words += [rng.choice("axyz") * rng.randint(2, 40) for _ in range(3)]
        counts = {word: int(10 ** rng.uniform(0, 4)) for word in words}
        with quietly():
            assert trainer_for(score).merge_history(counts) == naive.merges(counts, math.inf, score)


def test_likelihood_is_the_gain_in_log_likelihood():
    f, c, a, b, n = naive.f, 20, 36, 25, 113
    gain = f(c) + f(a - c) - f(a) + f(b - c) - f(b) + f(n) - f(n - c)
    assert naive.score_of("likelihood", c, a, b, n, False) == pytest.approx(gain)
    gain = f(c) + f(a - 2 * c) - f(a) + f(n) - f(n - c)
    assert naive.score_of("likelihood", c, a, a, n, True) == pytest.approx(gain)


@pytest.mark.parametrize(
    ("score", "first"), [("bpe", "##ug"), ("frequency", "##ug"), ("ratio", "##gs")]
)
def test_the_textbook_example(score, first):
    assert trainer_for(score, vocab_size=20).train_from_counts(HUGS).id_to_token(19) == first


@pytest.mark.parametrize("score", ["bpe", "frequency", "likelihood"])
def test_counts_beyond_32_bits(score):
    with quietly():
        vocab = trainer_for(score).train_from_counts({"the": 2**33, "xy": 9}).vocab
    assert vocab["the"] < vocab["xy"]


@pytest.mark.parametrize("path", CORPORA, ids=lambda path: path.name)
@pytest.mark.parametrize("kind", ["bert", "bert without CJK splitting", "byte-level"])
def test_bpe_merges_equal_hugging_faces(path, kind):
    reference, alphabet = tokenizers.Tokenizer(models.BPE()), []
    if kind == "byte-level":
        splitter, alphabet = ByteLevelTokenizer(pattern="gpt2"), pre_tokenizers.ByteLevel.alphabet()
        reference.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    else:
        splitter = BasicTokenizer.bert(tokenize_chinese_chars=kind == "bert")
        reference.normalizer = normalizers.BertNormalizer(handle_chinese_chars=kind == "bert")
        reference.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    options = {"vocab_size": 6000, "min_frequency": 2, "special_tokens": SPECIALS}
    their_trainer = trainers.BpeTrainer(initial_alphabet=alphabet, show_progress=False, **options)
    reference.train([str(path)], their_trainer)
    with quietly():
        ours = BPETrainer(
            pre_tokenizer=splitter,
            continuing_subword_prefix="",
            max_word_length=None,
            whole_characters=False,
            **options,
        ).train(path)
    expected = json.loads(reference.to_str())["model"]
    assert [list(pair) for pair in ours.blueprint.model.merges] == expected["merges"]
    assert ours.get_vocab() == expected["vocab"]
