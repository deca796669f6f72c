"""Every algorithm on byte-level words, and entries that keep to whole characters."""

import functools
import math
import pickle
import random
from dataclasses import replace

import numpy as np
import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    SubwordError,
    SubwordWarning,
    Tokenizer,
    count_words,
    extend,
    load,
)
from subword.encoding.vocabulary import Vocabulary
from subword.pipeline.spelling import token_bytes
from subword.training.tally import Counted
from subword.training.whole_characters import as_text
from tests.naive import training as naive
from tests.samples import CHINESE, GPT2, ITALIAN, awkward_texts, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer
from wordpiece.model import WordPieceModel

BYTES = ByteLevelTokenizer()
KOREAN = [
    f"a {chr(0xAC00 + number)}" for number in range(200)
]  # a space and a first byte is common
TEXTS = [*lines_of(ITALIAN)[:150], *lines_of(CHINESE)[:150], *awkward_texts(0, 100), *KOREAN]
PROBES = [*awkward_texts(1, 60), "x" * 1500, "猫" * 500, " " * 900, "🦀\x00"]
every_trainer = pytest.mark.parametrize("trainer", [BPETrainer, WordPieceTrainer, UnigramTrainer])


@functools.cache
def trained(trainer, **options):
    options = {"vocab_size": 1500, "special_tokens": ("<|end|>",)} | options
    with quietly():
        return trainer(pre_tokenizer=BYTES, **options).train_from_iterator(TEXTS)


def mixed(tokens):
    data = [token_bytes(token) for token in tokens if len(token) > 1]
    return [each for each in data if not naive.is_whole_or_a_start(each)]


def check_lossless(tokenizer, folder):
    tokenizer.save_pretrained(folder)
    reference = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    copies = load(folder), pickle.loads(pickle.dumps(tokenizer))
    for text in PROBES:
        ids = tokenizer.encode(text, add_special_tokens=False)
        assert ids == reference.encode(text, add_special_tokens=False).ids
        assert all(copy.encode(text, add_special_tokens=False) == ids for copy in copies)
        assert tokenizer.decode(ids) == reference.decode(ids, skip_special_tokens=False) == text


@every_trainer
@pytest.mark.parametrize("long_words", ["stretches", "whole", "drop"])
def test_no_text_is_lost_here_or_in_tokenizers(trainer, long_words, tmp_path):
    tokenizer = trained(trainer, long_words=long_words)
    assert len(tokenizer) == 1500
    check_lossless(tokenizer, tmp_path)


@pytest.mark.parametrize("trainer", [WordPieceTrainer, UnigramTrainer])
def test_transformers_gives_the_same_ids(trainer, tmp_path):
    from transformers import AutoTokenizer

    tokenizer = trained(trainer, special_tokens=trainer.special_tokens)
    tokenizer.save_pretrained(tmp_path)
    reference = AutoTokenizer.from_pretrained(tmp_path)
    texts = [text for text in PROBES if "[" not in text]
    ids = tokenizer(texts).input_ids
    assert reference(texts).input_ids == ids
    assert reference.batch_decode(ids, skip_special_tokens=True) == texts


@every_trainer
def test_a_like_and_an_extension_are_as_lossless_and_as_whole(trainer, tmp_path):
    old, more = trained(trainer), lines_of(CHINESE)[150:300]
    like = old.train_new_from_iterator(more, 900)
    longer = extend(old, iter(more), 200, terms=["고양이"]).tokenizer
    assert (len(like), like.algorithm) == (900, old.algorithm)
    assert len(longer.tokenize("고양이 고양이")) == 2
    for name, tokenizer in (("like", like), ("longer", longer)):
        assert not mixed(tokenizer.vocab)
        check_lossless(tokenizer, tmp_path / name)


@every_trainer
def test_entries_are_whole_characters_unless_that_is_switched_off(trainer):
    assert not mixed(trained(trainer, vocab_size=600).vocab)
    assert mixed(trained(trainer, vocab_size=600, whole_characters=False).vocab)
    with pytest.warns(SubwordWarning, match="no effect"):
        trainer(vocab_size=600, whole_characters=False).train_from_iterator(TEXTS[:150])


@pytest.mark.parametrize("score", ["frequency", "likelihood", "ratio"])
def test_merges_of_whole_characters_equal_the_twins(score):
    def allows(token):
        return naive.is_whole_or_a_start(token_bytes(token))

    trainer = WordPieceTrainer(pre_tokenizer=BYTES, score=score, prune=False)
    for seed in range(15):
        rng = random.Random(seed)
        texts = ["".join(rng.choices("ab éè猫猩犬😀😁", k=12)) for _ in range(12)]
        counts = count_words(iter(texts), pre_tokenizer=BYTES)
        with quietly():
            history = trainer.merge_history(counts)
        assert history == naive.merges(dict(counts), math.inf, score, "", allows=allows)


def test_an_old_vocabulary_with_mixed_entries_is_extended_with_none(hub):
    old = hub(GPT2)
    new, pieces = extend(old, iter(lines_of(CHINESE)[:150]), 300)
    for data in mixed(new.convert_ids_to_tokens(list(pieces))):
        assert len(data) <= 3
        assert all(0x80 <= byte < 0xC0 for byte in data)  # the end of one character

    terms = ["한국어", "的一是", "ありがとうございました"]
    new, pieces = extend(old, terms=terms)
    assert [len(new.tokenize(space + term)) for term in terms for space in ("", " ")] == [1] * 6
    for id_, ids in pieces.items():
        assert "".join(old.convert_ids_to_tokens(ids)) == new.id_to_token(id_)


def test_words_that_were_cut_within_a_character_still_give_text():
    text = np.frombuffer(
        bytearray("ĠcafÃ©".encode() + b"\xff" + "©aÃ".encode() + b"\xff"), np.uint8
    )
    assert as_text(Counted.of_text(text, np.ones(2, int))).strings() == [" café", "\ufffda\ufffd"]


def test_wordpiece_without_an_unknown_token_refuses_what_it_cannot_spell():
    model = WordPieceModel(Vocabulary(["<|end|>", "a"]), None, "")
    tokenizer = Tokenizer(replace(trained(WordPieceTrainer).blueprint, model=model))
    assert tokenizer.tokenize("aa") == ["a", "a"]
    with pytest.raises(SubwordError, match="no unknown token"):
        tokenizer.tokenize("ab")
