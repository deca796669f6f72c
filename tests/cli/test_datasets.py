"""`subword split` and `mix`, and `export` for a dataset."""

import errno
import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from subword import SubwordError, TokenDataset, causal_batches, load_arrays
from tests.killing import killed_at_each_step
from tests.pretraining.helpers import joined, same
from tests.samples import ENGLISH, ROOT, contents, lines_of

LINES = lines_of(ENGLISH)[:120]


@pytest.fixture(autouse=True)
def datasets(run, wordpiece):
    wordpiece.save_pretrained("tok")
    for name, lines in (("a", LINES[:100]), ("b", LINES[100:])):
        Path(f"{name}.txt").write_text("\n".join(lines), "utf-8")
        run("encode", "tok", f"{name}.txt", "--documents", "lines", "-o", name)


def test_from_datasets_to_examples_and_shards(run, wordpiece):
    run("split", "a", "--share", 0.2, "--seed", 3, "-o", "a")
    printed = run("mix", "a/train", "b", "--weights", "1,1", "-o", "mixed")
    train, validation = TokenDataset.open("a").split(0.2, seed=3)
    mixture = TokenDataset.mix([train, TokenDataset.open("b")], weights=[1, 1])
    assert f"of the tokens, {mixture.repeats[1]:.2f} times" in printed
    assert "of the tokens, once" in printed
    assert len(run("decode", "tok", "a/validation").splitlines()) == len(validation)
    run("causal", "tok", "mixed", "-o", "examples")
    assert same(load_arrays("examples"), joined(causal_batches(mixture, wordpiece)))
    run("mlm", "tok", "mixed", "--pack", "-o", "examples")
    tokens = mixture.num_tokens + mixture.num_documents
    printed = run("export", "mixed", "--to", "llmc", "--no-start-token", "-o", "shards")
    assert f"{tokens:,} tokens of 2 bytes" in printed


def test_another_split_warns_of_what_was_made_of_the_earlier(run):
    printed = [run("split", "a", "--share", 0.2, "--seed", seed, "-o", "a") for seed in (1, 1, 2)]
    assert ["replaced another split" in each for each in printed] == [False, False, True]


def test_a_source_is_never_written_over(run):
    run("mix", "a", "b", "-o", "both")
    before = contents(Path("a"))
    assert "is an input too" in run("mix", "a", "b", "-o", "a", fails=True)
    assert "would destroy the ids" in run("mix", "both", "b", "-o", "a", fails=True)
    assert contents(Path("a")) == before


def sides_in(folder):
    """The number of tokens in train and in validation. None for one that does not open."""

    def tokens(name):
        try:
            return TokenDataset.open(folder / name).num_tokens
        except SubwordError:
            return None

    return tokens("train"), tokens("validation")


@pytest.fixture
def stages(run):
    """All that a second split may leave in the folder of a first, in order."""
    run("split", "a", "--share", 0.2, "-o", "old")
    run("split", "a", "--share", 0.5, "-o", "new")
    old = sides_in(Path("old"))
    new = sides_in(Path("new"))
    assert len({*old, *new}) == 4
    return [old, (old[0], None), (new[0], None), new]


def test_a_killed_split_leaves_no_sides_of_two_splits(run, stages):
    def split(folder):
        run("split", "a", "--share", 0.5, "-o", folder)

    found = []
    for folder in killed_at_each_step(Path("old"), split):
        found.append(sides_in(folder))
        split(folder)
        assert sides_in(folder) == stages[-1]
    assert list(dict.fromkeys(found)) == stages


def test_a_full_disk_leaves_no_sides_of_two_splits(run, stages, monkeypatch):
    def fsync(descriptor):
        if next(calls) >= steps:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    for steps in itertools.count():
        calls = itertools.count()
        folder = shutil.copytree("old", Path(f"full-{steps}"))
        printed = run("split", "a", "--share", 0.5, "-o", folder, fails=None)
        assert sides_in(folder) in stages
        if "No space left" not in printed:
            break
    assert steps > 0
    assert sides_in(folder) == stages[-1]


def test_a_split_that_is_refused_changes_neither_side(run):
    shutil.copytree("a", "out/train")
    shutil.copytree("b", "out/validation")
    run("mix", "a", "out/validation", "-o", "both")
    before = sides_in(Path("out"))
    assert "Nothing was changed" in run("split", "both", "--share", 0.2, "-o", "out", fails=True)
    assert sides_in(Path("out")) == before


def test_bad_flags(run):
    for message, command in {
        "such as 0.8,0.2": "mix a b --weights 80%,20%",
        "2 datasets, but 1 weights": "mix a b --weights 1",
        "is not a dataset": "mix a b.txt",
        "above 0 and below 1": "split a --share 1",
    }.items():
        assert message in run(*command.split(), "-o", "out", fails=True)
    assert not Path("out").exists()


@pytest.mark.parametrize("command", ["split a --share 0.2", "export a --to megatron"])
def test_the_advice_on_one_long_document_works(run, monkeypatch, command):
    monkeypatch.setattr("subword.pretraining.shards._LONGEST_DOCUMENT", 3000)
    run("encode", "tok", "a.txt", "-o", "a")
    assert "(--documents lines)" in run(*command.split(), "-o", "out", fails=True)
    run("encode", "tok", "a.txt", "--documents", "lines", "-o", "a")
    run(*command.split(), "-o", "out")


def test_the_advice_on_a_changed_source_works(run):
    run("mix", "a", "b", "-o", "both")
    shutil.copytree("a", "b", dirs_exist_ok=True)
    assert "mix it again" in run("decode", "tok", "both", fails=True)
    run("mix", "a", "b", "-o", "both")
    assert len(run("decode", "tok", "both").splitlines()) == 200


def test_a_stored_dataset_is_mixed_and_exported_with_its_tokenizer(run):
    stored = ROOT / "tests/stored/version2"
    run("mix", stored / "datasets/gpt", "-o", "old")
    command = "export", "old", "--to", "megatron", "-o", "out"
    assert "(--tokenizer)" in run(*command, fails=True)
    run(*command, "--tokenizer", stored / "tokenizers/gpt")
    assert json.loads(Path("out/shards.json").read_bytes())["documents"] > 0
