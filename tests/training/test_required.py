"""`required_tokens`."""

import functools
import random

import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    MetaspaceTokenizer,
    SubwordError,
    WordTrainer,
)
from tests.samples import CHINESE, ENGLISH, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

TEXTS = [*lines_of(ENGLISH)[:200], *["by default"] * 40]
REQUIRED = ["def", "Zyx", "Zyxomma", "ZyxZyx", "the", "ñandú", "q"]
SPLITTERS = {
    "basic": BasicTokenizer(),
    "bytes": ByteLevelTokenizer(),
    "metaspace": MetaspaceTokenizer(),
}
KINDS = [
    *((t, name) for t in (BPETrainer, WordPieceTrainer, UnigramTrainer) for name in SPLITTERS),
    (WordTrainer, "basic"),
    (WordTrainer, "metaspace"),
]


@functools.cache
def trained(trainer, splitting, **options):
    trainer = trainer(
        vocab_size=700, pre_tokenizer=SPLITTERS[splitting], required_tokens=REQUIRED, **options
    )
    return trainer.train_from_iterator(TEXTS)


def check_whole(tokenizer, tokens):
    for token in tokens:
        for text in (token, f"{token} {token}"):
            ids = tokenizer.encode(text, add_special_tokens=False)
            assert len(ids) == len(text.split())
            assert tokenizer.decode(ids).lower() == text.lower()


@pytest.mark.parametrize(("trainer", "splitting"), KINDS)
def test_each_is_one_token_and_the_size_is_exact(trainer, splitting, tmp_path):
    tokenizer = trained(trainer, splitting)
    assert len(tokenizer) == 700
    check_whole(tokenizer, REQUIRED)
    assert len(tokenizer.tokenize("by default")) == 2
    tokenizer.save_pretrained(tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    text = " ".join([*REQUIRED, "default", "undefined"])
    assert reference.encode(text).ids == tokenizer.encode(text)


def test_characters_superwords_likelihood_and_a_like_have_them_too():
    characters = CharTrainer(required_tokens=REQUIRED).train_from_iterator(TEXTS)
    assert [len(characters.tokenize(token)) for token in REQUIRED] == [1] * len(REQUIRED)
    assert characters.tokenize("default") == list("default")
    superwords = trained(BPETrainer, "bytes", superwords=0.2)
    like = trained(BPETrainer, "bytes").train_new_from_iterator(
        TEXTS, 700, required_tokens=REQUIRED
    )
    for tokenizer in (superwords, like, trained(UnigramTrainer, "basic", objective="likelihood")):
        assert len(tokenizer) == 700
        check_whole(tokenizer, REQUIRED)


def test_one_with_spaces_is_taken_as_it_is():
    trainer = BPETrainer(
        vocab_size=300, pre_tokenizer=ByteLevelTokenizer(), required_tokens=[" " * 8, " zyx"]
    )
    vocab = trainer.train_from_iterator(TEXTS).vocab
    assert ["Ġ" * 8 in vocab, "Ġzyx" in vocab, "Ġ" * 9 in vocab] == [True, True, False]


@pytest.mark.parametrize("trainer", [BPETrainer, WordPieceTrainer, UnigramTrainer])
@pytest.mark.parametrize("splitter", [MetaspaceTokenizer(), ByteLevelTokenizer(True)], ids=repr)
def test_line_ends_are_one_token_after_a_word_too(trainer, splitter):
    trainer = trainer(vocab_size=400, pre_tokenizer=splitter, required_tokens=["\n\n\n"])
    tokenizer = trainer.train_from_iterator(TEXTS)
    ids = tokenizer.encode("a\n\n\n", add_special_tokens=False)
    assert [tokenizer.token_bytes(id_) for id_ in ids] == [b" a", b"\n\n\n"]
    assert (len(tokenizer.tokenize("\n\n\n")), len(tokenizer)) == (1, 400)


def test_the_steps_displace_rare_merges_and_not_runs_of_spaces():
    options = {"pre_tokenizer": MetaspaceTokenizer(), "required_tokens": ["Zyxomma", " " * 12]}
    tokenizer = BPETrainer(vocab_size=500, **options).train_from_iterator(TEXTS + ["a     b"] * 99)
    assert tokenizer.tokenize("a     Zyxomma") == ["▁a", "▁▁▁▁", "▁Zyxomma"]
    assert tokenizer.tokenize("a" + " " * 12) == ["▁a", "▁" * 12]
    assert "▁▁Zyxomma" not in tokenizer.vocab


@pytest.mark.parametrize("seed", range(20))
def test_bpe_has_room_for_the_steps_at_any_size(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices("abc", k=rng.randint(2, 8))) for _ in range(205)]
    size = rng.randint(50, 90)
    trainer = BPETrainer(
        vocab_size=size,
        initial_alphabet="",
        required_tokens=words[:5],
        continuing_subword_prefix=rng.choice(["", "##"]),
    )
    tokenizer = trainer.train_from_iterator(words[5:] * 2)
    assert len(tokenizer) == size
    check_whole(tokenizer, words[:5])


def test_chosen_characters_give_way_and_then_the_size_is_refused():
    def train(size):
        options = {"pre_tokenizer": MetaspaceTokenizer(), "required_tokens": ["abcdefgh"]}
        return BPETrainer(vocab_size=size, **options).train_from_iterator(lines_of(CHINESE)[:50])

    with pytest.raises(SubwordError, match="take 1 more"):
        train(277)
    for size in (278, 290):
        assert len(train(size)) == size
        check_whole(train(size), ["abcdefgh"])


def test_what_cannot_be_one_token_is_refused_with_a_remedy():
    with pytest.raises(SubwordError, match=r"3 words.*never_split"):
        WordPieceTrainer(required_tokens=["C++"]).train(ENGLISH)
    with pytest.raises(SubwordError, match=r"2 words.*special tokens"):
        BPETrainer(pre_tokenizer=ByteLevelTokenizer(), required_tokens=["C++"])
    for options in (
        {"pre_tokenizer": BasicTokenizer(never_split=["C++"])},
        {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ["C++"]},
    ):
        trainer = BPETrainer(vocab_size=400, required_tokens=["C++"], **options)
        assert trainer.train_from_iterator(TEXTS).tokenize("C++") == ["C++"]
    mistakes = {
        "list of strings": {"required_tokens": "def"},
        "lost in splitting": {"required_tokens": ["\u200b"]},
        "max_token_length .* of 4": {"required_tokens": ["abcd"], "max_token_length": 3},
        "max_word_length": {"required_tokens": ["abcd"], "max_word_length": 3},
        "special and required tokens": {"required_tokens": ["abcd"], "vocab_size": 13},
    }
    for message, options in mistakes.items():
        with pytest.raises(SubwordError, match=message), quietly():
            WordPieceTrainer(**options).train_from_iterator(["abcd"])
