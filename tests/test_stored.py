"""Files that earlier releases wrote still open, whole. A new version gets a new folder."""

import json
import shutil
from pathlib import Path

import pytest

from subword import BasicTokenizer, SubwordError, TokenDataset, WordCounts, load, load_arrays

STORED = Path(__file__).parent / "stored" / "version1"
TEXT = "Hugs, C++ pün"


@pytest.mark.parametrize(
    ("name", "tokens"),
    [
        ("wordpiece", "[CLS] hug ##s , C++ pun [SEP]"),
        ("bpe", "[CLS] hug ##s , C++ pun [SEP]"),
    ],
)
def test_tokenizers(name, tokens):
    assert load(STORED / name).tokenize(TEXT, add_special_tokens=True) == tokens.split()


def test_counts():
    counts = WordCounts.load(STORED / "words.counts")
    assert dict(counts) == {"pun": 12, "hug": 10, "pug": 5, "hugs": 5, "bun": 4, ",": 1}
    assert counts.pre_tokenizer == BasicTokenizer(never_split=["C++"])


def test_a_dataset_still_knows_its_tokenizer():
    tokenizer = load(STORED / "wordpiece")
    dataset = TokenDataset.open(STORED / "dataset", tokenizer)
    assert dataset[:]["input_ids"].tolist() == tokenizer([TEXT, "", "bun"], padding=True).input_ids
    assert (dataset[:]["labels"].tolist(), dataset.num_documents) == ([1, 0, 2], 2)


def test_arrays():
    assert load_arrays(STORED / "train")["input_ids"].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("name", "header", "open_"),
    [("wordpiece", "subword.json", load), ("dataset", "manifest.json", TokenDataset.open)],
)
def test_a_later_version_is_refused(tmp_path, name, header, open_):
    folder = shutil.copytree(STORED / name, tmp_path / name)
    (folder / header).write_text(
        json.dumps(json.loads((folder / header).read_bytes()) | {"version": 2})
    )
    with pytest.raises(SubwordError, match="upgrade subword"):
        open_(folder)
