import os
import pickle
import random
import re
import subprocess
import sys

import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    SubwordError,
    SubwordWarning,
    WordTrainer,
    count_words,
)
from tests.samples import ENGLISH, HUGS, ITALIAN, THREE_SENTENCES, contents, lines_of, quietly
from wordpiece import WordPieceTrainer

both = pytest.mark.parametrize("trainer", [BPETrainer, WordPieceTrainer])
every = pytest.mark.parametrize("trainer", [BPETrainer, WordPieceTrainer, CharTrainer, WordTrainer])


def exhausted(trainer, texts, **options):
    with quietly():
        return trainer(min_frequency=1, **options).train_from_iterator(texts)


@every
def test_order_and_threads_do_not_change_the_files(trainer, tmp_path, small_blocks):
    lines = lines_of(ENGLISH)[:300]
    for name, threads in (("a", 1), ("b", 4)):
        lines = random.Random(threads).sample(lines, len(lines))
        tokenizer = trainer(vocab_size=900, threads=threads).train_from_iterator(lines)
        tokenizer.save_pretrained(tmp_path / name)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_the_hash_seed_does_not_change_the_files(tmp_path):
    code = """if True:
        import sys, subword, wordpiece
        basic = subword.BasicTokenizer(never_split={"C++", "a-b", "x.y"})
        options = {"pre_tokenizer": basic, "special_tokens": {"[UNK]", "[X]", "[PAD]"}}
        trainer = wordpiece.WordPieceTrainer(vocab_size=900, **options)
        trainer.train(sys.argv[1]).save_pretrained(sys.argv[2])
    """
    for seed in "12":
        command = [sys.executable, "-c", code, ITALIAN, tmp_path / seed]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


@both
def test_too_small_a_size_gives_the_minimum(trainer):
    with pytest.raises(SubwordError, match=r"at least 13\b.*limit_alphabet"):
        trainer(vocab_size=12).train_from_iterator(["abcd"])
    with pytest.raises(SubwordError, match=r"at least 261\. Raise it\.$"):
        BPETrainer(vocab_size=12, pre_tokenizer=ByteLevelTokenizer()).train_from_iterator(["a"])
    assert len(trainer(vocab_size=13).train_from_iterator(["abcd abcd"])) == 13


@both
def test_too_large_a_size_warns(trainer):
    with pytest.warns(SubwordWarning, match="stopped at .* min_frequency"):
        assert "the" in trainer(vocab_size=5000).train_from_iterator(["the cat, the hat"]).vocab


@every
def test_mistakes_are_named(trainer):
    mistakes = {
        "empty": lambda: trainer().train_from_iterator([" ", "[MASK]"]),
        "Did you mean 'vocab_size'": lambda: trainer(vocabsize=5),
        "not a single str": lambda: trainer().train_from_iterator("one text"),
        "row 1": lambda: trainer().train_from_iterator(["a", None]),
        "count of 'a'": lambda: trainer().train_from_counts({"a": -1}),
        "2\\*\\*53": lambda: trainer().train_from_counts({"abc": 2**53}),
        "unknown token": lambda: trainer(special_tokens=["[PAD]"]).train(ENGLISH),
        "not a role": lambda: trainer(special_tokens={"mystery": "?"}).train(ENGLISH),
        "No file found": lambda: trainer().train("missing.txt"),
        "progress must be True or False": lambda: trainer(progress=print),
        "whole number": lambda: trainer(vocab_size=3.5),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(SubwordError, match=message):
            mistake()


def test_only_subwords_are_byte_level():
    with pytest.raises(SubwordError, match="BPETrainer"):
        CharTrainer(pre_tokenizer=ByteLevelTokenizer())
    with pytest.raises(SubwordError, match="other bytes"):
        BPETrainer(pre_tokenizer=ByteLevelTokenizer(), special_tokens=["é"])
    for advised in ("<|systeme|>", "<｜système｜>"):
        trainer = BPETrainer(
            vocab_size=300, pre_tokenizer=ByteLevelTokenizer(), special_tokens=[advised]
        )
        tokenizer = trainer.train(ENGLISH)
        assert (tokenizer.encode(advised, add_special_tokens=False), tokenizer.decode([0])) == (
            [0],
            advised,
        )


@both
@pytest.mark.parametrize("letters", ["a", "abcdefghijklmnop"])
def test_one_huge_word(trainer, letters):
    word = "".join(random.Random(0).choices(letters, k=200_000))
    with quietly():
        tokenizer = trainer(vocab_size=2000, max_word_length=None).train_from_iterator([word])
    tokens = tokenizer.tokenize(word)
    assert "".join(tokens).replace("##", "") == word
    assert len(tokens) < 180_000


def test_tokens_that_grow_without_bound_are_warned_of():
    options = {"vocab_size": 1500, "score": "ratio", "max_word_length": None}
    with pytest.warns(SubwordWarning, match="max_token_length") as caught:
        WordPieceTrainer(**options).train_from_counts({"a" * 3000: 2})
    assert len(caught) == 1


@both
def test_long_words_are_left_out_and_counted(trainer):
    with pytest.warns(SubwordWarning, match=r"3 words \(1 distinct\) are longer"):
        tokenizer = trainer(vocab_size=12, max_word_length=4, long_words="drop").train_from_counts(
            {"ßßß zzzzz": 3, "ab": 2}
        )
    assert "z" not in tokenizer.vocab
    assert "ß" in tokenizer.vocab


@both
def test_no_piece_of_a_kept_token_is_counted(trainer):
    basic = BasicTokenizer(never_split=["C++"])
    tokenizer = exhausted(
        trainer, ["go [MASK] go [SEP] c++"], pre_tokenizer=basic, initial_alphabet=""
    )
    assert list(tokenizer.vocab)[5:] == ["C++", "g", "o", "##g", "##o", "go"]


@both
def test_letters_have_both_forms_and_marks_one(trainer):
    tokenizer = exhausted(trainer, ["zoo keeper, 東"])
    assert "[UNK]" not in tokenizer.tokenize("ooze")
    assert not {"##,", "##東"} & set(tokenizer.vocab)


@both
def test_neighbours_of_a_cut_letter_are_no_pair(trainer):
    tokenizer = exhausted(trainer, ["axb ayb azb"], limit_alphabet=2)
    assert list(tokenizer.vocab)[5:] == ["a", "b", "##a", "##b"]


@both
def test_max_token_length_is_inclusive(trainer):
    tokenizer = exhausted(trainer, ["abcdefgh abc"], max_token_length=3)
    assert max(len(token.removeprefix("##")) for token in list(tokenizer.vocab)[5:]) == 3


def test_progress_is_no_callback():
    with pytest.raises(SubwordError, match="progress must be True or False"):
        BPETrainer(progress=print)
    with pytest.raises(SubwordError, match="progress must be True or False"):
        count_words(ENGLISH, progress=print)


def test_roles():
    spelt = exhausted(BPETrainer, ["a"], special_tokens=["<s>", "<PAD>", "</s>", "<unk>", "[X]"])
    assert spelt.special_tokens_map == {
        "bos_token": "<s>",
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "sep_token": "</s>",
        "pad_token": "<PAD>",
        "cls_token": "<s>",
    }
    assert spelt.tokenize("a [X]", add_special_tokens=True) == ["<s>", "a", "[X]", "</s>"]
    named = exhausted(BPETrainer, ["a"], special_tokens={"pad_token": "P", "unk": "U"})
    assert (named.pad_token_id, named.unk_token_id, named.encode("a é")[1]) == (0, 1, 1)


def test_the_character_baseline():
    specials = ["<PAD>", "<UNK>", "<BOS>", "<EOS>"]
    tokenizer = CharTrainer(special_tokens=specials).train_from_iterator(THREE_SENTENCES)
    assert len(tokenizer) == 27
    assert tokenizer.encode(THREE_SENTENCES[0], add_special_tokens=False) == [
        14,
        9,
        16,
        15,
        10,
        13,
        4,
    ]
    assert (
        len(
            CharTrainer(special_tokens=specials, min_frequency=2).train_from_iterator(
                THREE_SENTENCES
            )
        )
        == 9
    )
    assert exhausted(CharTrainer, ["我 喜欢 AI！"]).tokenize("我 喜欢 AI！") == list("我喜欢ai！")


def test_the_word_baseline():
    tokenizer = WordTrainer(vocab_size=7).train_from_iterator(["c c c b b a a d"])
    assert list(tokenizer.vocab)[5:] == ["a", "c"]
    assert tokenizer.tokenize("c cc d") == ["c", "[UNK]", "[UNK]"]


def test_bpe_learns_chinese_words_without_splitting():
    basic = BasicTokenizer(tokenize_chinese_chars=False)
    with quietly():
        trainer = BPETrainer(pre_tokenizer=basic, continuing_subword_prefix="")
        assert "机器学习" in trainer.train_from_iterator(THREE_SENTENCES).vocab


@every
def test_three_ways_in_agree(trainer):
    made = pickle.loads(pickle.dumps(trainer(vocab_size=600)))
    expected = made.train(ENGLISH).vocab
    assert made.train_from_iterator(iter(lines_of(ENGLISH))).vocab == expected
    assert made.train_from_counts(count_words(ENGLISH)).vocab == expected
    assert made.train_from_counts({ENGLISH.read_text("utf-8"): 1, "unseen": 0}).vocab == expected


def test_texts_may_come_in_batches():
    texts = list(HUGS) * 2
    trainer = BPETrainer(vocab_size=22, initial_alphabet="")
    expected = trainer.train_from_iterator(texts).vocab
    batches = [texts[:3], (), tuple(texts[3:9]), texts[9]]
    assert trainer.train_from_iterator(batches).vocab == expected
    assert trainer.train_from_iterator(iter(batches)).vocab == expected
    with pytest.raises(SubwordError, match="row 1 must be a string"):
        trainer.train_from_iterator([["hug", 7]])


def test_progress_never_counts_past_the_size(capsys, monkeypatch):
    monkeypatch.setattr("subword.progress._SECONDS_BETWEEN_LINES", 0)
    WordPieceTrainer(vocab_size=3000, progress=True).train(ENGLISH)
    lines = [line for line in capsys.readouterr().err.splitlines() if "Counting" not in line]
    assert {"Merging: 100%", "Pruning: 100%"} <= set(lines)
    assert all(re.fullmatch(r"\w+: (\d\d?%|100%|done in .* s)", line) for line in lines)
