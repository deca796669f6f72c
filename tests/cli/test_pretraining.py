"""`subword mlm`, `causal` and `encode -o`."""

import json
from pathlib import Path

import numpy as np
import pytest

from subword import (
    Corpus,
    SubwordError,
    TokenDataset,
    causal_batches,
    load,
    load_arrays,
    mlm_batches,
)
from tests.pretraining.helpers import joined, originals, same, write_records
from tests.samples import ENGLISH, contents, lines_of

TEXTS = lines_of(ENGLISH)[:100]


@pytest.fixture
def dataset(run, wordpiece):
    """In the scratch folder: a tokenizer, records, and their dataset."""
    wordpiece.save_pretrained("tok")
    corpus = Corpus(write_records(Path("a.jsonl"), TEXTS), documents="records")
    return TokenDataset.from_corpus(corpus, wordpiece, "data")


def test_the_files_hold_pythons_batches(run, dataset, wordpiece):
    flags = ["--examples", "documents", "--span-length", 3, "--whole-word", "--seed", 2]
    flags += ["--mask-rate", "0:0.4,9:0.1", "--batch-size", 4]
    printed = run("mlm", "tok", "a.jsonl", "--documents", "records", "-o", "a", *flags)
    options = {"examples": "documents", "span_length": 3, "whole_word": True, "seed": 2}
    batch = joined(
        mlm_batches(dataset, wordpiece, mask_rate={0: 0.4, 9: 0.1}, batch_size=4, **options)
    )
    assert same(load_arrays("a"), batch)
    assert f"{(batch['labels'] >= 0).sum() / dataset.num_tokens:.1%} of the text's" in printed

    assert "[SEP]" in run("causal", "tok", "data", "-o", "a", "--max-length", 300, "--show", 3)
    assert same(load_arrays("a"), joined(causal_batches(dataset, wordpiece, max_length=300)))


@pytest.mark.parametrize("examples", ["packed", "documents"])
def test_causal_files_hold_little_but_the_ids(run, dataset, wordpiece, monkeypatch, examples):
    monkeypatch.setattr("subword.cli.examples._TOKENS_PER_BATCH", 1000)
    run("causal", "tok", "data", "-o", "a", "--examples", examples, "--max-length", 99, "--show", 1)
    expected = joined(causal_batches(dataset, wordpiece, examples=examples, max_length=99))
    found = load_arrays("a")
    assert same(found, expected)
    assert all(found[name].dtype == expected[name].dtype for name in expected)
    assert same(load_arrays("a", mmap=True), expected)
    assert sum(file.stat().st_size for file in Path("a").iterdir()) < 2.4 * found["labels"].size
    assert json.loads(Path("a/mlm.json").read_bytes())["version"] == 2


def test_causal_files_of_version_1_are_read_and_replaced(run, dataset, wordpiece):
    batch = joined(causal_batches(dataset, wordpiece))
    Path("a").mkdir()
    for name, values in batch.items():
        np.save(f"a/{name}.npy", values)
    manifest = {"format": "subword-mlm", "version": 1, "fields": list(batch)}
    Path("a/mlm.json").write_text(json.dumps(manifest))
    assert same(load_arrays("a"), batch)
    run("causal", "tok", "data", "-o", "a")
    assert not Path("a/labels.npy").exists()
    Path("a/mlm.json").write_text(json.dumps(manifest | {"version": 3}))
    with pytest.raises(SubwordError, match="upgrade subword"):
        load_arrays("a")


def test_articles_lose_nothing_unless_asked(run, dataset):
    printed = run("mlm", "tok", "data", "-o", "a", "--max-length", 32)
    assert sum(len(row) - 2 for row in originals(load_arrays("a"))) == dataset.num_tokens
    assert "go on in further rows" in printed
    assert "unknown tokens: 0.00%" in printed
    assert "special tokens" not in printed
    printed = run("mlm", "tok", "data", "-o", "a", "--max-length", 32, "--truncate")
    rows = originals(load_arrays("a"))
    assert len(rows) == 100
    assert f"by {dataset.num_tokens - sum(len(row) - 2 for row in rows):,} tokens" in printed


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (["mlm", "--pack"], "[CLS] the man [SEP] the room [SEP]"),
        (["mlm", "--pack", "--no-separator"], "[CLS] the man the room [SEP]"),
        (["causal"], "[CLS] the man [SEP] [CLS] the room [SEP]"),
        (["causal", "--no-start-token"], "the man [SEP] the room [SEP]"),
    ],
)
def test_what_stands_between_documents(run, dataset, wordpiece, command, expected):
    Path("a.txt").write_text("the man\n\nthe room\n")
    printed = run(*command, "tok", "a.txt", "-o", "a", "--no-shuffle-documents")
    assert wordpiece.batch_decode(originals(load_arrays("a"))) == [expected]
    if command[0] == "mlm":
        assert "1, 25.0% of the text's" in printed


@pytest.mark.parametrize("command", ["mlm", "causal"])
def test_the_share_of_unknown_tokens(run, dataset, command):
    Path("a.txt").write_text("the कलम the the\n" * 9, "utf-8")
    printed = run(command, "tok", "a.txt", "-o", "a")
    assert "unknown tokens: 25.00%" in printed
    assert printed.count("cannot spell this text") == 1


@pytest.mark.parametrize("command", ["mlm", "causal"])
def test_spelt_special_tokens_are_text_and_are_counted(run, dataset, wordpiece, command):
    def separators():
        return originals(load_arrays("a"))[0].count(wordpiece.sep_token_id)

    Path("a.txt").write_text("the [SEP] man [SEP] room\n")
    for flags in ([], ["--split-special-tokens"]):
        assert "taken as plain text: 2" in run(command, "tok", "a.txt", "-o", "a", *flags)
        assert separators() == 1
    assert "plain text" not in run(command, "tok", "a.txt", "-o", "a", "--no-split-special-tokens")
    assert separators() == 3


def test_paragraphs_make_no_pairs(run, dataset):
    Path("a.txt").write_text("\n\n".join(TEXTS), "utf-8")
    command = "mlm", "tok", "a.txt", "--next-sentence", "-o", "a"
    assert "a sentence on each line" in run(*command, fails=True)
    assert not Path("a").exists()
    assert "random next sentence: 100.0%" in run(*command, "--max-random-next", 1)
    Path("a.txt").write_text("\n\n".join(text.replace(". ", ".\n") for text in TEXTS), "utf-8")
    run(*command)
    assert load_arrays("a")["next_sentence_label"].mean() < 0.8
    write_records(Path("b.jsonl"), [text.replace(". ", ".\n") for text in TEXTS])
    run("mlm", "tok", "b.jsonl", "--next-sentence", "-o", "b")
    assert same(load_arrays("b"), load_arrays("a"))


def test_flags_are_obeyed_or_refused(run, dataset):
    for message, flags in {
        "not both": ["--pack", "--examples", "documents"],
        "both or neither": ["--mask-rate", "0:0.3,5:0.1"],
        "--batch-size": ["--batch-size", 4],
        "such as 0.15": ["--mask-rate", "15%"],
        "different steps": ["--mask-rate", "0:0.3,0:0.1", "--batch-size", 4],
        "span_length": ["--span-length", 0],
        "truncate is for": ["--truncate", "--pack"],
        "separator is for": ["--no-separator"],
        "max_random_next": ["--next-sentence", "--max-random-next", 2],
        "is encoded": ["--no-split-special-tokens"],
        "the only input": ["a.jsonl"],
    }.items():
        assert message in run("mlm", "tok", "data", "-o", "a", *flags, fails=True)
    assert "no use" in run("mlm", "tok", "data", "-o", "b", "--documents", "lines", fails=True)
    assert not Path("a").exists()


@pytest.mark.parametrize(
    ("command", "names"),
    [
        (["mlm"], ["labels.npy", "mlm.json", "segment_ids.npy"]),
        (["mlm", "--examples", "documents"], ["position_ids.npy"]),
        (["causal"], ["input_ids.npy"]),
        (["encode"], ["ids.npy", "manifest.json"]),
    ],
)
def test_the_users_files_are_never_replaced(run, dataset, command, names):
    Path("d").mkdir()
    for name in names:
        Path("d", name).write_text(json.dumps({"mine": name}))
    before = contents(Path("d"))
    message = run(*command, "tok", "a.jsonl", "-o", "d", fails=True)
    assert all(name in message for name in names)
    assert contents(Path("d")) == before


@pytest.mark.parametrize(
    ("command", "name"), [("mlm", "segment_ids.npy"), ("encode", "row_labels.npy")]
)
def test_a_file_beside_our_own_is_not_taken_for_one(run, dataset, command, name):
    for _ in range(2):
        run(command, "tok", "a.jsonl", "-o", "d")
    np.save(f"d/{name}", [1])
    assert f"{name} does not belong" in run(command, "tok", "a.jsonl", "-o", "d", fails=True)


@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "answerdotai/ModernBERT-base"])
def test_real_tokenizers(run, hub, name):
    hub(name)
    write_records(Path("a.jsonl"), TEXTS)
    run("encode", name, "a.jsonl", "--documents", "records", "-o", "data")
    run("mlm", name, "data", "--whole-word", "--max-length", 1024, "--no-shuffle", "-o", "a")
    assert originals(load_arrays("a")) == load(name)(TEXTS).input_ids
