"""The cached, threaded encoder against the twins, and against Hugging Face on what we save."""

import functools
import multiprocessing
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tokenizers
from transformers import AutoTokenizer

from subword import SubwordError, load
from tests.kinds import KINDS, trained
from tests.naive import models as naive
from tests.samples import (
    BERTS,
    CORPORA,
    ENGLISH,
    EVERY_CHARACTER,
    GPT2,
    ROBERTA,
    awkward_texts,
    lines_of,
)


def their_ids(reference, texts, **options):
    return [encoding.ids for encoding in reference.encode_batch_fast(texts, **options)]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "pattern" not in kind])
def test_equals_the_twin_on_first_and_later_passes(kind, small_blocks):
    tokenizer = pickle.loads(pickle.dumps(trained(kind)))
    texts = [*awkward_texts(6), *awkward_texts(7, 3, 3000), "the" * 30, "thethea" * 60, ""]
    expected = [tokenizer.convert_tokens_to_ids(naive.tokenize(text, tokenizer)) for text in texts]
    for threads in (1, 3):
        assert tokenizer.encode_batch(texts, False, threads=threads).tolist() == expected


@pytest.mark.parametrize("kind", KINDS)
def test_what_we_save_gives_our_ids_elsewhere(kind, tmp_path, small_blocks):
    tokenizer = trained(kind)
    tokenizer.save_pretrained(tmp_path)
    texts = [*awkward_texts(8, 600), *awkward_texts(9, 3, 3000), *lines_of(ENGLISH)[:50]]
    ours = tokenizer.encode_batch(texts).tolist()
    auto, loaded = AutoTokenizer.from_pretrained(tmp_path), load(tmp_path)
    assert (
        their_ids(tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")), texts) == ours
    )
    assert loaded.encode_batch(texts).tolist() == ours
    assert (loaded.algorithm, loaded.pre_tokenizer) == (
        tokenizer.algorithm,
        tokenizer.pre_tokenizer,
    )
    assert auto.special_tokens_map == loaded.special_tokens_map == tokenizer.special_tokens_map
    assert len(auto) == len(tokenizer)
    for options in ({}, {"split_special_tokens": True}, {"return_offsets_mapping": True}):
        assert tokenizer(texts, texts[::-1], **options) == auto(texts, texts[::-1], **options).data


@pytest.mark.parametrize("name", [*BERTS, GPT2, ROBERTA])
def test_hub_models_on_the_corpora(name, hub, theirs):
    reference = theirs(name).backend_tokenizer
    for path in CORPORA:
        expected = their_ids(reference, lines_of(path), add_special_tokens=False)
        assert hub(name).encode_corpus(path).tolist() == expected


@pytest.mark.parametrize("name", BERTS)
def test_hub_models_on_every_code_point(name, hub, theirs):
    characters = EVERY_CHARACTER
    texts = [
        " ".join(f"a{c}b" for c in characters[i : i + 64]) for i in range(0, len(characters), 64)
    ]
    assert hub(name).encode_batch(texts).tolist() == their_ids(
        theirs(name).backend_tokenizer, texts
    )


def test_added_tokens_with_every_option(tmp_path):
    contents = [
        "awb",
        "C++",
        "a;b",
        "東京",
        "New York",
        " the",
        "x ",
        "  ",
        "≠",
        "é",
        "_",
        "ing",
        "'s",
    ]
    texts = awkward_texts(10, 200)
    for seed in range(60):
        rng = random.Random(seed)
        trained(
            rng.choice(["wordpiece", "cased bpe", "byte-level", "prefix space"])
        ).save_pretrained(tmp_path)
        reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
        flags = ("single_word", "lstrip", "rstrip", "normalized")
        chosen = rng.sample(contents, 2)
        strips = all(content == content.strip() for content in chosen)
        reference.add_tokens(
            [
                tokenizers.AddedToken(
                    c, **{f: rng.random() < 0.3 and (strips or "strip" not in f) for f in flags}
                )
                for c in chosen
            ]
        )
        reference.save(str(tmp_path / "tokenizer.json"))
        assert load(tmp_path).encode_batch(texts).tolist() == their_ids(reference, texts), seed


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level"])
def test_a_corpus_has_a_row_for_each_non_blank_line(kind, tmp_path, small_blocks):
    lines = ["one", "", "  \t", "two  ", "\u200b", "long line " * 200, "\u3000", "last"]
    (tmp_path / "a.txt").write_text("\n".join(lines), encoding="utf-8")
    expected = trained(kind).encode_batch([line for line in lines if line.strip()], False)
    assert trained(kind).encode_corpus(tmp_path / "a.txt").tolist() == expected.tolist()


def test_byte_level_is_lossless():
    tokenizer = trained("byte-level")
    for text in [*awkward_texts(11), "".join(EVERY_CHARACTER[::7])]:
        ids = tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)
        assert tokenizer.decode(ids) == text


def test_kinds_of_batch(wordpiece):
    texts = ["one two", "", "three"]
    expected = [wordpiece.encode(text) for text in texts]
    for batch in (lambda: np.array(texts), lambda: iter(texts), lambda: tuple(texts)):
        assert wordpiece.encode_batch(batch()).tolist() == expected
        assert wordpiece(batch())["input_ids"] == expected
    rows = wordpiece.encode_batch(texts)
    assert (rows.ids.dtype, len(rows), rows[-1].tolist()) == (np.int32, 3, expected[-1])
    assert rows[::2].tolist() == expected[::2]
    assert wordpiece.encode_array("three").tolist() == expected[-1]
    assert len(wordpiece.encode_batch([])) == len(wordpiece.encode_batch(iter([]))) == 0
    assert wordpiece([], padding=True, return_tensors="np")["input_ids"].shape == (0, 0)


@pytest.mark.parametrize("bad", [None, "a\ud800", 3, b"a"])
def test_a_bad_text_is_named_by_row(wordpiece, bad):
    texts = ["fine"] * 7 + [bad]
    calls = [
        lambda: wordpiece(texts),
        lambda: wordpiece(["a"] * 8, texts, return_offsets_mapping=True),
        lambda: wordpiece([["a", text] for text in texts], is_split_into_words=True),
        lambda: wordpiece.encode_batch(iter(texts)),
    ]
    for call in calls:
        with pytest.raises(SubwordError, match="row 7"):
            call()


def test_threads_with_different_options_do_not_meet(wordpiece):
    texts = lines_of(ENGLISH)[:200]

    def call(length):
        return wordpiece(texts, max_length=length, truncation=True)["input_ids"]

    lengths = [8, 16, 32, 64] * 10
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, lengths)) == list(map(call, lengths))


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_other_processes_after_a_threaded_call(wordpiece, method):
    texts = lines_of(ENGLISH) * 8
    encode = functools.partial(wordpiece.encode_batch, threads=2)
    expected = encode(texts)
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert np.array_equal(pool.apply_async(encode, [texts]).get(120).ids, expected.ids)


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level"])
@pytest.mark.parametrize("shape", ["many rows", "many new words", "mostly blank rows"])
def test_a_block_with_more_than_the_cache_takes_at_once(kind, shape, tmp_path):
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinsh", k=rng.randint(1, 7))) for _ in range(60_000)]
    lines = {
        "many rows": [word[:1] for word in words],
        "many new words": [" ".join(words[:50_000]), *words[50_000:]],
        "mostly blank rows": [word * (rng.random() < 0.02) for word in words],
    }[shape]
    trained(kind).save_pretrained(tmp_path / "saved")
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "saved/tokenizer.json"))
    expected = [e.ids for e in reference.encode_batch(lines, add_special_tokens=False)]
    assert load(tmp_path / "saved").encode_batch(lines, False, threads=1).tolist() == expected
    (tmp_path / "a.txt").write_text("\n".join(lines))
    found = load(tmp_path / "saved").encode_corpus(tmp_path / "a.txt", threads=1)
    assert found.tolist() == [ids for ids in expected if ids]
