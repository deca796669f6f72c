"""`subword mlm`, `causal` and `encode -o`."""

import json
from pathlib import Path

import numpy as np
import pytest

from subword import Corpus, TokenDataset, causal_batches, load, mlm_batches
from tests.pretraining.helpers import joined, originals, same, write_records
from tests.samples import ENGLISH, contents, lines_of

TEXTS = lines_of(ENGLISH)[:100]


@pytest.fixture
def dataset(run, wordpiece):
    """In the scratch folder: a tokenizer, records, and their dataset."""
    wordpiece.save_pretrained("tok")
    corpus = Corpus(write_records(Path("a.jsonl"), TEXTS), documents="records")
    return TokenDataset.from_corpus(corpus, wordpiece, "data")


def written(folder):
    return {path.stem: np.load(path) for path in Path(folder).glob("*.npy")}


def test_the_files_hold_pythons_batches(run, dataset, wordpiece):
    flags = ["--examples", "documents", "--span-length", 3, "--whole-word", "--seed", 2]
    flags += ["--mask-rate", "0:0.4,9:0.1", "--batch-size", 4]
    printed = run("mlm", "tok", "a.jsonl", "--documents", "records", "-o", "a", *flags)
    options = {"examples": "documents", "span_length": 3, "whole_word": True, "seed": 2}
    batch = joined(
        mlm_batches(dataset, wordpiece, mask_rate={0: 0.4, 9: 0.1}, batch_size=4, **options)
    )
    assert same(written("a"), batch)
    assert f"{(batch['labels'] >= 0).sum() / dataset.num_tokens:.1%} of the text's" in printed

    assert "[SEP]" in run("causal", "tok", "data", "-o", "a", "--max-length", 300, "--show", 3)
    assert same(written("a"), joined(causal_batches(dataset, wordpiece, max_length=300)))


def test_records_that_run_together_are_pointed_out(run, dataset):
    assert "--documents records" in run("causal", "tok", "a.jsonl", "-o", "a")
    assert "100 documents" in run("encode", "tok", "a.jsonl", "--documents", "records", "-o", "b")


def test_flags_are_obeyed_or_refused(run, dataset):
    for message, flags in {
        "not both": ["--pack", "--examples", "documents"],
        "both or neither": ["--mask-rate", "0:0.3,5:0.1"],
        "--batch-size": ["--batch-size", 4],
        "such as 0.15": ["--mask-rate", "15%"],
        "different steps": ["--mask-rate", "0:0.3,0:0.1", "--batch-size", 4],
        "span_length": ["--span-length", 0],
        "the only input": ["a.jsonl"],
    }.items():
        assert message in run("mlm", "tok", "data", "-o", "a", *flags, fails=True)
    assert "no use" in run("mlm", "tok", "data", "-o", "b", "--documents", "lines")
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
    assert originals(written("a")) == load(name)(TEXTS).input_ids
