"""`subword split` and `mix`, and `export` for a dataset."""

import json
import shutil
from pathlib import Path

import pytest

from subword import TokenDataset, causal_batches, load_arrays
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


def test_a_source_is_never_written_over(run):
    run("mix", "a", "b", "-o", "both")
    before = contents(Path("a"))
    assert "is an input too" in run("mix", "a", "b", "-o", "a", fails=True)
    assert "would destroy the ids" in run("mix", "both", "b", "-o", "a", fails=True)
    assert contents(Path("a")) == before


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
