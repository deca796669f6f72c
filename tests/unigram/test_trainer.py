import json
import math
import pickle
import random

import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    count_words,
    load,
)
from subword.encoding.engine.model import BYTE_TOKENS
from tests.naive.pieces import is_piece
from tests.samples import CORPORA, ENGLISH, HUGS, awkward_texts, contents, lines_of, quietly
from unigram import UnigramTrainer
from unigram.pruning import OBJECTIVES

TRAINING, HELD_OUT = lines_of(ENGLISH)[:-150], lines_of(ENGLISH)[-150:]
BARE = {"byte_fallback": False, "special_tokens": ["<unk>"]}
both = pytest.mark.parametrize("objective", ["length", "likelihood"])


def trained(texts, **options):
    with quietly():
        return UnigramTrainer(**options).train_from_iterator(texts)


def pieces_of(tokenizer):
    return [t for t in tokenizer.vocab if t not in (*tokenizer.all_special_tokens, *BYTE_TOKENS)]


def test_the_worked_example():
    tokenizer = UnigramTrainer(vocab_size=12, **BARE).train_from_counts(HUGS)
    assert {piece for piece in pieces_of(tokenizer) if len(piece) > 1} == {"▁hug", "▁pun", "▁pug"}


@both
def test_order_and_threads_do_not_change_the_files(objective, tmp_path, monkeypatch):
    for name, threads, size in (("a", 1, 1 << 20), ("b", 4, 3000)):
        monkeypatch.setattr("unigram.seeds._PLACES_PER_CALL", size)
        monkeypatch.setattr("subword.training.lattice._BATCH_BYTES", size)
        lines = random.Random(threads).sample(TRAINING, len(TRAINING))
        tokenizer = trained(lines, vocab_size=1500, threads=threads, objective=objective)
        tokenizer.save_pretrained(tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@both
def test_pieces_obey_the_rules_and_tokenizers_agrees(objective, tmp_path):
    tokenizer = UnigramTrainer(vocab_size=6000, objective=objective).train(CORPORA)
    assert len(tokenizer) == len(tokenizer.vocab) == 6000
    assert all(is_piece(piece, "▁") and len(piece) <= 16 for piece in pieces_of(tokenizer))
    tokenizer.save_pretrained(tmp_path)
    text = (tmp_path / "tokenizer.json").read_text("utf-8")
    assert all(score == round(score, 6) for _, score in json.loads(text)["model"]["vocab"])
    texts = [*HELD_OUT, *awkward_texts(1)]
    expected = [e.ids for e in tokenizers.Tokenizer.from_str(text).encode_batch(texts)]
    assert tokenizer.encode_batch(texts).tolist() == expected
    assert load(tmp_path).encode_batch(texts).tolist() == expected


def test_each_objective_is_best_at_its_own_aim():
    length, likelihood = (
        trained(TRAINING, vocab_size=1500, objective=name) for name in ("length", "likelihood")
    )
    bpe = BPETrainer(vocab_size=1500, pre_tokenizer=MetaspaceTokenizer(), byte_fallback=True)
    others = likelihood, bpe.train_from_iterator(TRAINING)
    fewest, *more = (len(t.encode_batch(HELD_OUT).ids) for t in (length, *others))
    assert fewest < min(more)
    words = [word for word in {*" ".join(HELD_OUT).split()} if word.endswith(("ing", "ed", "ly"))]
    cut = [
        sum(t.tokenize(w)[-1] in ("ing", "ed", "ly") for w in words) for t in (length, likelihood)
    ]
    assert cut[0] < cut[1]
    assert sum(map(math.exp, likelihood.blueprint.model.scores)) == pytest.approx(1, abs=1e-4)


def test_hedging_helps_on_unseen_text(monkeypatch):
    def tokens():
        return len(trained(TRAINING, vocab_size=5000).encode_batch(HELD_OUT).ids)

    hedged = tokens()
    monkeypatch.setitem(OBJECTIVES, "length", OBJECTIVES["length"]._replace(hedges=False))
    assert hedged < tokens()


def test_too_much_distinct_text_is_refused(monkeypatch):
    monkeypatch.setattr("subword.training.engine.MAX_NODES", 20)
    with pytest.raises(SubwordError, match="max-words"):
        UnigramTrainer().train_from_counts(HUGS)


@pytest.mark.parametrize("limit_alphabet", [None, 3])
def test_any_text_decodes_back(limit_alphabet):
    options = {"pre_tokenizer": MetaspaceTokenizer(normalization=None), "vocab_size": 600}
    specials = ["<unk>", "<s>", "</s>", "<mask>"]
    tokenizer = trained(
        ["the cat  sat"] * 3, special_tokens=specials, limit_alphabet=limit_alphabet, **options
    )
    for text in [*specials, *BYTE_TOKENS, "".join(BYTE_TOKENS), *awkward_texts(2)]:
        ids = tokenizer(text, add_special_tokens=False, split_special_tokens=True)["input_ids"]
        assert tokenizer.decode(ids) == text
        assert not set(ids) & set(tokenizer.all_special_ids)


@pytest.mark.parametrize("byte_fallback", [True, False])
@pytest.mark.parametrize("words", [BasicTokenizer(), PatternTokenizer(r"[a-z]+|\S")])
def test_words_without_spaces_are_marked(words, byte_fallback, tmp_path):
    trainer = UnigramTrainer(vocab_size=900, pre_tokenizer=words, byte_fallback=byte_fallback)
    tokenizer = trainer.train(ENGLISH)
    ids = tokenizer.encode("The  Unbelievable, cat")
    assert len(ids) > 6
    assert tokenizer.decode(ids, skip_special_tokens=True) == "the unbelievable , cat"
    counts = count_words(ENGLISH, pre_tokenizer=words)
    plain = UnigramTrainer(vocab_size=900, byte_fallback=byte_fallback)
    assert plain.train_from_counts(counts).vocab == tokenizer.vocab
    tokenizer.save_pretrained(tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    texts = [*HELD_OUT, *awkward_texts(3)]
    assert [e.ids for e in reference.encode_batch(texts)] == tokenizer.encode_batch(texts).tolist()


def test_the_shared_limits_are_obeyed():
    def longer(texts, **options):
        return {piece for piece in pieces_of(trained(texts, **BARE, **options)) if len(piece) > 1}

    assert longer(["ab ab cd"]) == {"▁a", "ab", "▁ab"}
    assert longer(["ab ab cd"], min_frequency=3) == set()
    assert longer(["ab ab cd"], min_frequency=1, max_token_length=2) == {"▁a", "ab", "▁c", "cd"}
    assert longer(["ab ab cd cd aa"], limit_alphabet=2) == {"▁a"}
    assert max(map(len, longer(["a" * 50] * 2, max_token_length=30))) == 30
    assert max(map(len, longer(["a" * 50] * 2, max_word_length=5))) == 5


def test_the_size_is_exact_or_explained():
    for size in range(6, 16):
        assert len(UnigramTrainer(vocab_size=size, **BARE).train_from_counts({"abcd": 2})) == size
    with pytest.raises(SubwordError, match=r"at least 6\b"):
        UnigramTrainer(vocab_size=5, **BARE).train_from_counts({"abcd": 2})
    with pytest.warns(SubwordWarning, match="stopped at 16 of 17 .* min_frequency"):
        UnigramTrainer(vocab_size=17, **BARE).train_from_counts({"abcd": 2})
    with pytest.raises(SubwordError, match="byte_fallback"):
        UnigramTrainer(vocab_size=100).train_from_counts({"abcd": 2})


@both
def test_huge_counts_do_not_overflow(objective):
    counts = count_words(ENGLISH, pre_tokenizer=MetaspaceTokenizer())
    trainer = UnigramTrainer(vocab_size=800, objective=objective)
    small, large = (trainer.train_from_counts(counts * weight) for weight in (4, 2**33))
    assert len(small.vocab.keys() & large.vocab.keys()) > 780


@pytest.mark.parametrize("max_word_length", [100, None])
@pytest.mark.parametrize("letters", ["a", "acgt"])
def test_one_huge_word(letters, max_word_length):
    word = "".join(random.Random(0).choices(letters, k=100_000))
    tokens = trained([word], vocab_size=1000, max_word_length=max_word_length).tokenize(word)
    assert "".join(tokens) == "▁" + word
    assert len(tokens) < 26_000


def test_mistakes_are_named():
    mistakes = {
        "objective must be one of": {"objective": "speed"},
        "max_token_length": {"max_token_length": 2000},
        "True or False": {"byte_fallback": "no"},
        "every byte already": {"pre_tokenizer": ByteLevelTokenizer(), "byte_fallback": True},
        "unknown token": {"special_tokens": ["<s>"]},
        "prefix": {"continuing_subword_prefix": "@@", "pre_tokenizer": BasicTokenizer()},
    }
    for message, options in mistakes.items():
        with pytest.raises(SubwordError, match=message):
            UnigramTrainer(**options).train_from_counts(HUGS)
    with pytest.raises(SubwordError, match="empty"):
        UnigramTrainer().train_from_iterator(["[MASK]"])


def test_it_pickles_and_shows_progress(capsys):
    trainer = pickle.loads(pickle.dumps(UnigramTrainer(vocab_size=600, progress=True)))
    trainer.train(ENGLISH)
    assert [line.split(":")[0] for line in capsys.readouterr().err.splitlines()][-2:] == [
        "Seeding",
        "Pruning",
    ]


def test_a_letter_that_only_longer_pieces_use_keeps_its_entry():
    vocab = UnigramTrainer(vocab_size=2000).train(ENGLISH).vocab
    assert "▁quite" in vocab
    assert "q" in vocab


def test_the_bytes_may_fill_the_vocabulary():
    trainer = UnigramTrainer(vocab_size=256, special_tokens=[], pre_tokenizer=ByteLevelTokenizer())
    assert trainer.train_from_iterator(["ab"] * 3).tokenize("ab") == ["a", "b"]
