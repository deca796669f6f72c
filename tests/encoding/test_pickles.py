"""Pickles and copies of tokenizers, of their parts and of their results."""

import copy
import dataclasses
import json
import pickle

import pytest

from subword import (
    AddedToken,
    BasicTokenizer,
    BatchEncoding,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    PatternTokenizer,
    Tokenizer,
    load,
)
from subword.files.fingerprints import fingerprint
from tests.kinds import KINDS, trained
from tests.samples import awkward_texts, quietly
from wordpiece import WordPieceTrainer

ONLY_IN_PYTHON = r"(?P<letter>[a-z])(?P=letter)|\w"


def unpickled(held):
    return pickle.loads(pickle.dumps(held))


def assert_same_tokenizer(found, expected):
    for field in dataclasses.fields(expected.blueprint):
        if field.name != "model":
            assert getattr(found.blueprint, field.name) == getattr(expected.blueprint, field.name)
    assert fingerprint(found.blueprint) == fingerprint(expected.blueprint)
    assert found.blueprint.vocabulary.tokens == expected.blueprint.vocabulary.tokens
    assert found.all_special_tokens == expected.all_special_tokens
    texts = awkward_texts(3)
    assert found.encode_batch(texts).tolist() == expected.encode_batch(texts).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_a_tokenizer_comes_back_whole(kind):
    assert_same_tokenizer(unpickled(trained(kind)), trained(kind))


def test_every_setting_comes_back_and_the_order_of_added_tokens(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    with quietly():
        tokenizer = load(
            tmp_path,
            image_token="<image>",
            extra_special_tokens=["<extra>"],
            model_max_length=7,
            padding_side="left",
            truncation_side="left",
            model_input_names=["input_ids"],
            split_special_tokens=True,
            clean_up_tokenization_spaces=True,
            chat_template={"default": "{{ messages }}"},
        )
    tokenizer.add_tokens(["<late>", "a"], special_tokens=True)
    tokenizer = Tokenizer(tokenizer.blueprint.with_settings(other_settings={"legacy": False}))
    assert_same_tokenizer(unpickled(tokenizer), tokenizer)


def test_a_template_may_name_tokens_beyond_the_model(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    with quietly():
        tokenizer = load(tmp_path, bos_token="<new>", add_bos_token=True)
    assert tokenizer.encode("a")[0] == wordpiece.vocab_size
    assert_same_tokenizer(unpickled(tokenizer), tokenizer)


def test_a_token_that_is_listed_twice_keeps_both_ids(tmp_path):
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\na\nb\na\n")
    with quietly():
        tokenizer = load(tmp_path / "vocab.txt")
    assert unpickled(tokenizer).convert_ids_to_tokens([5, 6, 7]) == ["a", "b", "a"]


@pytest.mark.filterwarnings("error")
def test_a_python_regex_comes_back_without_another_warning():
    with quietly():
        splitter = PatternTokenizer(ONLY_IN_PYTHON)
        tokenizer = WordPieceTrainer(vocab_size=100, pre_tokenizer=splitter).train_from_iterator(
            ["hello"]
        )
    assert_same_tokenizer(unpickled(tokenizer), tokenizer)
    assert unpickled(splitter.with_metaspace()).tokenize("ello") == ["▁e", "▁ll", "▁o"]


@pytest.mark.parametrize(
    "held",
    [
        BasicTokenizer(never_split=["C++"]),
        BasicTokenizer.bert(False),
        BasicTokenizer().with_metaspace(),
        ByteLevelTokenizer(True, pattern="o200k", nfc=True),
        MetaspaceTokenizer(None, prepend_scheme="always"),
        AddedToken("covid", lstrip=True),
    ],
    ids=repr,
)
def test_options_come_back(held):
    assert unpickled(held) == copy.copy(held) == copy.deepcopy(held) == held


@pytest.mark.parametrize("copied", [copy.copy, copy.deepcopy])
def test_a_copy_shares_the_compiled_tables(wordpiece, copied):
    assert copied(wordpiece).blueprint is wordpiece.blueprint


def test_results_come_back(wordpiece):
    texts = ["Hello, world!", "A sentence."]
    result = wordpiece(texts, padding=True)
    again = unpickled(result)
    assert again == result
    assert (again.word_ids(1), again.tokens(1)) == (result.word_ids(1), result.tokens(1))
    assert unpickled(again.word_to_chars(1, 1))._asdict() == {"start": 2, "end": 10}
    assert not unpickled(BatchEncoding(result)).is_fast
    ragged = wordpiece.encode_batch(texts)
    assert unpickled(ragged).tolist() == ragged.tolist()


@pytest.mark.parametrize("kind", ["never_split", "bpe", "pattern word"])
def test_a_pickle_is_the_same_after_use(kind):
    tokenizer = unpickled(trained(kind))
    before = pickle.dumps(tokenizer)
    assert len(pickle.dumps(tokenizer("a text", return_offsets_mapping=True))) < 3000
    assert pickle.dumps(tokenizer) == before
    assert unpickled(tokenizer.vocab) == json.loads(json.dumps(tokenizer.vocab))
