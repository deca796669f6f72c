"""The `▁` before a text that starts with a space: here, and in the readers of a saved file."""

import functools
import json
import os
import pickle
import random
import subprocess

import pytest
import tokenizers

from bpe import BPETrainer
from subword import AddedToken, MetaspaceTokenizer, SubwordError, Tokenizer, WordCounts, load
from subword import count_words as count
from subword.pipeline.blocks import blocks
from subword.pipeline.first_mark import SENTINEL
from subword.pipeline.pretokenizer import word_finder_for
from subword.pipeline.serialization import pre_tokenizer_from_json
from subword.reading.rows import Chunk
from tests.samples import ENGLISH, ROOT, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

CODE = (ROOT / "subword/output.py").read_text("utf-8").splitlines()
SPECIALS = ["<unk>", "<|user|>", "</s>", "<mask>"]
KINDS = {
    "unigram": (UnigramTrainer, {}),
    "as it is": (BPETrainer, {"normalization": None, "digits": 1}),
    "no runs": (BPETrainer, {"normalization": "nfkc", "space_runs": False, "digits": 3}),
    "stretches": (WordPieceTrainer, {}),
}
ADDED = [
    "<think>",
    "New York",
    "     ",
    " if",
    "▁▁x",
    "صلى",
    AddedToken("<l>", lstrip=True),
    AddedToken("<r>", rstrip=True),
]
PARTS = [*"    ▁\n\tax1é", "\u00a0", "¨", "e\u0301", "ﷺ", "the", *SPECIALS[1:], *map(str, ADDED)]


def random_texts(parts, seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(parts, k=rng.randint(0, 6))) for _ in range(600)]


@functools.cache
def _trained(kind):
    trainer, options = KINDS[kind]
    splitter = MetaspaceTokenizer(prepend_scheme="text", **options)
    with quietly():
        trainer = trainer(vocab_size=900, pre_tokenizer=splitter, special_tokens=SPECIALS)
        return trainer.train_from_iterator([*lines_of(ENGLISH)[:100], *CODE]).blueprint


def saved(kind, added, folder):
    """A tokenizer, and texts for it. The sentinel comes after special tokens only."""
    tokenizer = Tokenizer(_trained(kind))
    tokenizer.add_tokens(added)
    tokenizer.save_pretrained(folder)
    holding = random_texts([*" ▁a", "</s>", SENTINEL, *SENTINEL], 1)
    return tokenizer, [*random_texts(PARTS, 0), *holding, *CODE[:60]]


@pytest.mark.parametrize("kind", ["unigram", "as it is", "no runs"])
def test_every_space_comes_back(kind):
    tokenizer = Tokenizer(_trained(kind))
    texts = ["", " ", " x", "    x", "<|user|>Hi</s> ok", " </s>  ok", "</s> x", *CODE]
    rows = tokenizer.encode_batch(texts, False).tolist()
    assert [tokenizer.decode(row) for row in rows] == texts
    assert [tokenizer.encode(text, add_special_tokens=False) for text in texts] == rows


@pytest.mark.parametrize("added", [[], ADDED], ids=["plain", "added"])
@pytest.mark.parametrize("kind", KINDS)
def test_tokenizers_gives_our_ids_offsets_and_text(kind, added, tmp_path):
    tokenizer, texts = saved(kind, added, tmp_path)
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    cached = tokenizer.encode_batch(texts).tolist()
    assert cached == [row.ids for row in theirs.encode_batch(texts)]
    assert [tokenizer.decode(row) for row in cached] == theirs.decode_batch(cached, False)
    words = [texts[start : start + 3] for start in range(0, 300, 3)]
    for ours, rows in (
        (functools.partial(tokenizer, texts), theirs.encode_batch(texts)),
        (
            functools.partial(tokenizer, texts[1:], texts[:-1]),
            theirs.encode_batch(list(zip(texts[1:], texts, strict=False))),
        ),
        (
            functools.partial(tokenizer, words, is_split_into_words=True),
            theirs.encode_batch(words, is_pretokenized=True),
        ),
    ):
        found = ours(return_offsets_mapping=True)
        for number, row in enumerate(rows):
            assert found.input_ids[number] == row.ids
            assert found.offset_mapping[number] == row.offsets, row.tokens
            assert found.word_ids(number) == row.word_ids

    for again in (load(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert again.pre_tokenizer == tokenizer.pre_tokenizer
        assert again.encode_batch(texts).tolist() == cached


@pytest.mark.parametrize("kind", KINDS)
def test_tokenizers_1_gives_our_ids_and_saves_our_steps(kind, tmp_path):
    python = os.environ.get("TOKENIZERS_1_PYTHON")
    if not python:
        assert not os.environ.get("CI")
        pytest.skip("set TOKENIZERS_1_PYTHON to a Python that has tokenizers 1.0")
    tokenizer, texts = saved(kind, ADDED, tmp_path / "ours")
    code = """if True:
        import json, sys, tokenizers
        loaded = tokenizers.Tokenizer.from_file(sys.argv[1])
        loaded.save(sys.argv[2])
        compiled = loaded.compile()
        rows = [list(map(int, compiled.encode(text).ids)) for text in json.load(sys.stdin)]
        print(json.dumps([rows, [compiled.decode(row, skip_special_tokens=False) for row in rows]]))
    """
    command = [python, "-c", code, tmp_path / "ours/tokenizer.json", tmp_path / "again.json"]
    rows, decoded = json.loads(subprocess.check_output(command, input=json.dumps(texts).encode()))
    for text, row, back in zip(texts, rows, decoded, strict=True):
        assert row == tokenizer.encode(text), text
        assert back == tokenizer.decode(row), text
    assert load(tmp_path / "again.json").pre_tokenizer == tokenizer.pre_tokenizer


def test_a_file_that_got_a_token_of_spaces_elsewhere_keeps_its_steps(tmp_path):
    _, texts = saved("as it is", [], tmp_path / "ours")
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "ours/tokenizer.json"))
    theirs.add_tokens(["  "])
    theirs.save(str(tmp_path / "more.json"))
    rows = load(tmp_path / "more.json").encode_batch(texts).tolist()
    assert rows == [row.ids for row in theirs.encode_batch(texts)]


def test_a_token_of_spaces_is_found_anywhere_and_added_once():
    tokenizer = Tokenizer(_trained("unigram"))
    assert [tokenizer.add_tokens(["     "]) for _ in range(2)] == [1, 0]
    assert tokenizer.tokenize("     a     ") == ["     ", "a", "     "]


def test_no_file_may_name_the_scheme():
    step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "text"}
    with pytest.raises(SubwordError, match="prepend_scheme"):
        pre_tokenizer_from_json({"pre_tokenizer": step}, ())


def test_counting_makes_the_words_of_encoding(tmp_path):
    splitter = MetaspaceTokenizer(prepend_scheme="text")
    (tmp_path / "a.txt").write_text(" a a\n   b  b\n")
    lines = [" a a\n", "   b  b\n"]
    expected = {"▁▁a": 1, "▁a\n": 1, "▁▁▁▁b": 1, "▁▁b\n": 1}
    assert [word for line in lines for word in splitter.tokenize(line)] == list(expected)
    for corpus in (iter(lines), tmp_path / "a.txt"):
        counts = count(corpus, pre_tokenizer=splitter)
        assert dict(counts) == expected
    counts.save(tmp_path / "counts")
    assert WordCounts.load(tmp_path / "counts").pre_tokenizer == splitter
    trainer = BPETrainer(vocab_size=400, pre_tokenizer=splitter, min_frequency=1)
    with quietly():
        vocab = trainer.train_from_counts(dict.fromkeys(lines, 1)).vocab
        assert vocab == trainer.train_from_counts(counts).vocab


@pytest.mark.parametrize("seed", range(20))
def test_a_block_respells_just_the_spaces_that_start_rows(seed):
    rng = random.Random(seed)
    data = bytes(rng.choices(b"a  \n", k=rng.randint(1, 400))) + b"\n"
    cuts = word_finder_for(MetaspaceTokenizer(prepend_scheme="text"), ()).cuts
    (block,) = blocks([Chunk(data, ord("\n"))], cuts)
    assert block.data[: block.size].tobytes() == (b"\n" + data).replace(b"\n ", b"\n\xc0\xa0")[1:]


def test_a_row_of_many_blocks_gets_one_mark():
    counts = count(iter([" a" * 300_000]), pre_tokenizer=MetaspaceTokenizer(prepend_scheme="text"))
    assert dict(counts) == {"▁▁a": 1, "▁a": 299_999}
