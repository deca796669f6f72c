"""A damaged file gives an error or a usable result, never a crash. CI adds bounds checks."""

import base64
import contextlib
import json
import pathlib
import random

import pytest
import tokenizers

from subword import (
    ByteLevelTokenizer,
    Corpus,
    SubwordError,
    TokenDataset,
    WordCounts,
    count_words,
    load,
    mlm_batches,
)
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import Precompiled
from tests.families import charsmap, in_shape_of, ours_from
from tests.kinds import trained
from tests.samples import awkward_texts, contents, quietly
from wordpiece import WordPieceTrainer

TEXTS = awkward_texts(18, 30)
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**31,
    2**70,
    1.5,
    "",
    "x",
    "\ud800",
    [],
    [[]],
    ["a", "b"],
    {},
    {"type": "x"},
]


def damaged_bytes(data, rng):
    place = rng.randrange(min(len(data), rng.choice([140, len(data)])))
    replacement = rng.choice([rng.randbytes(1), rng.randbytes(8), b"\xff" * 8, b"\x7f" * 8])
    return rng.choice([data[:place], data[:place] + replacement + data[place + len(replacement) :]])


def damaged_json(value, rng, depth=0):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.1 * depth:
        return rng.choice(ODD_VALUES)
    value, key = (
        value.copy(),
        rng.choice(list(value) if isinstance(value, dict) else range(len(value))),
    )
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = damaged_json(value[key], rng, depth + 1)
    return value


def fuzz(folder, use, rounds):
    """Damage one file at a time. Both outcomes must occur, or the test shows nothing."""
    rng, refused, files = random.Random(0), 0, sorted(contents(folder).items())
    for _ in range(rounds):
        name, data = rng.choice(files)
        is_json = name.endswith(".json") and rng.random() < 0.9
        broken = (
            json.dumps(damaged_json(json.loads(data), rng)).encode()
            if is_json
            else damaged_bytes(data, rng)
        )
        (folder / name).write_bytes(broken)
        try:
            with quietly():
                use()
        except SubwordError:
            refused += 1
        (folder / name).write_bytes(data)
    assert 0 < refused < rounds


def check_what_loads(folder, file=None):
    """Its ids are in its vocabulary, the cache changes none, and they are those of tokenizers."""
    tokenizer = load(folder)
    with_offsets = tokenizer(TEXTS, return_offsets_mapping=True, add_special_tokens=False)
    ids = tokenizer.encode_batch(TEXTS, False).tolist()
    assert ids == with_offsets.input_ids
    assert len(tokenizer.batch_decode(tokenizer(TEXTS, TEXTS).input_ids)) == len(TEXTS)
    if file is None or (expected := their_ids(file)) is None:
        return
    with contextlib.suppress(SubwordError):  # without the files beside it, which may mend it
        alone = ours_from(json.loads(file.read_bytes()))
        assert alone.encode_batch(TEXTS, False).tolist() == expected


def their_ids(file):
    """None if tokenizers refuses the file, or panics."""
    try:
        reference = tokenizers.Tokenizer.from_file(str(file))
        return [reference.encode(text, add_special_tokens=False).ids for text in TEXTS]
    except KeyboardInterrupt:
        raise
    except BaseException:
        return None


@pytest.mark.parametrize("kind", ["never_split", "bpe", "prefix space", "pattern word"])
def test_tokenizers(kind, tmp_path):
    trained(kind).save_pretrained(tmp_path)
    for name in ("vocab.txt", "vocab.json", "merges.txt"):
        (tmp_path / name).unlink(missing_ok=True)
    fuzz(tmp_path, lambda: check_what_loads(tmp_path, tmp_path / "tokenizer.json"), 200)


@pytest.mark.parametrize("family", ["old Llama 2", "Llama 2", "Qwen2", "ALBERT", "CLIP"])
def test_other_families(family, tmp_path, hub):
    hub("google-t5/t5-small")
    (tmp_path / "tokenizer.json").write_text(in_shape_of(family), "utf-8")
    fuzz(tmp_path, lambda: check_what_loads(tmp_path, tmp_path / "tokenizer.json"), 150)


def test_a_charsmap(hub):
    """A damaged unit may point anywhere. What is read must still be from the replacements."""
    hub("google-t5/t5-small")
    rng, data, refused = random.Random(0), base64.b64decode(charsmap()["precompiled_charsmap"]), 0
    known = set(data[4 + int.from_bytes(data[:4], "little") :].decode() + "".join(TEXTS))
    for _ in range(150):
        broken = bytearray(damaged_bytes(data, rng))
        for _ in range(rng.choice([0, 300]) * (len(broken) > 2000)):
            broken[rng.randrange(4, 2000)] ^= 1 << rng.randrange(7)
        try:
            found = normalized_texts([Precompiled(base64.b64encode(broken).decode())], TEXTS)
        except SubwordError:
            refused += 1
            continue
        assert set("".join(found)) <= known | set(broken.decode(errors="ignore"))
    assert 0 < refused < 150


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level"])
def test_older_tokenizer_files(kind, tmp_path):
    trained(kind).save_pretrained(tmp_path)
    for name in ("tokenizer.json", "subword.json"):
        (tmp_path / name).unlink()
    fuzz(tmp_path, lambda: check_what_loads(tmp_path), 150)


def test_a_step_that_lengthens_text_greatly_is_given_room(small_blocks):
    """Every span's ids are far more than its bytes, on the first pass and from the cache."""
    file = json.loads(in_shape_of("Llama 2"))
    file["normalizer"] = {"type": "Replace", "pattern": {"String": "a"}, "content": "\ufdfa" * 200}
    tokenizer, text = ours_from(file), "ab " * 3000
    expected = tokenizers.Tokenizer.from_str(json.dumps(file)).encode(text[:30]).ids
    for _ in range(2):
        ids = tokenizer.encode_batch(iter([text])).ids
        assert ids[: len(expected) - 1].tolist() == expected[:-1]
        assert len(ids) - 2 == 300 * (len(expected) - 2)


def test_counts(tmp_path):
    counts = count_words(iter(TEXTS))
    counts.save(tmp_path / "a.counts")

    def use():
        loaded = WordCounts.load(tmp_path / "a.counts")
        assert loaded == counts  # the archive's checksums let no other damage through
        WordPieceTrainer().train_from_counts(loaded)

    fuzz(tmp_path, use, 400)


def test_datasets(tmp_path, wordpiece):
    TokenDataset.from_texts(
        [*TEXTS, "", *TEXTS], wordpiece, labels=range(61), documents="blank-lines"
    ).save(tmp_path)

    def use():
        dataset = TokenDataset.open(tmp_path)
        with contextlib.suppress(SubwordError):
            dataset[:]
        for examples in ("pairs", "lines", "packed"):
            list(mlm_batches(dataset, wordpiece, examples=examples, dupe_factor=1))

    fuzz(tmp_path, use, 500)


@pytest.mark.parametrize("splitter", [None, ByteLevelTokenizer()])
def test_the_scanner_on_any_bytes(tmp_path, splitter, small_blocks):
    rng, path = random.Random(0), tmp_path / "a.txt"
    for size in range(1, 700, 3):
        path.write_bytes(data := rng.randbytes(size))
        lines = [line.decode(errors="replace") for line in data.splitlines()]
        counts = count_words(
            Corpus(path, errors="replace", documents="lines"), pre_tokenizer=splitter
        )
        assert counts.total() == sum(len(counts.pre_tokenizer.tokenize(line)) for line in lines)


def test_a_save_cut_short_after_its_commit_is_finished(tmp_path, wordpiece, bpe, monkeypatch):
    wordpiece.save_pretrained(tmp_path / "whole")
    bpe.save_pretrained(tmp_path / "cut")
    replace = pathlib.Path.replace

    def die_midway(source, target):
        if source.name == "tokenizer_config.json":
            raise KeyboardInterrupt
        return replace(source, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(pathlib.Path, "replace", die_midway)
        wordpiece.save_pretrained(tmp_path / "cut")
    assert load(tmp_path / "cut").algorithm == "wordpiece"
    assert contents(tmp_path / "cut") == contents(tmp_path / "whole")
