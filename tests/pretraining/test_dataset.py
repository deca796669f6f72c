import json
import pickle
import threading
from pathlib import Path
from types import SimpleNamespace

import datasets
import numpy as np
import pytest

from subword import (
    CharTrainer,
    SubwordError,
    SubwordWarning,
    TokenDataset,
    load,
    load_arrays,
    mlm_batches,
    pad_sequences,
    save_arrays,
    to_arrays,
)
from subword.pretraining import folders
from tests.samples import ENGLISH, contents, lines_of

TEXTS = ["the cat", "a", "", "one two three four"]


def test_rows_are_padded_as_the_call_pads_them(wordpiece):
    dataset = TokenDataset.from_texts(TEXTS, wordpiece, labels=[1, 0, 0, 1])
    expected = wordpiece(TEXTS, padding=True, return_tensors="np")
    assert len(dataset) == len(list(dataset)) == 4
    for rows in (slice(None), slice(3, 0, -2), [2, -1], 1, np.int64(-1), slice(0, 0)):
        for name in ("input_ids", "attention_mask"):
            assert dataset[rows][name].dtype == np.int32
            assert np.array_equal(dataset[rows][name], expected[name][rows])
        assert np.array_equal(dataset[rows]["labels"], np.array([1, 0, 0, 1])[rows])
    short = TokenDataset.from_texts(TEXTS, wordpiece, max_length=4)
    assert short[3]["input_ids"].tolist() == wordpiece.encode(TEXTS[3], max_length=4)
    with pytest.raises(IndexError, match="no row 4"):
        dataset[4]
    with pytest.raises(SubwordError, match="4 texts, but 1 labels"):
        TokenDataset.from_texts(TEXTS, wordpiece, labels=[1])


def test_on_disk_it_is_plain_npy(wordpiece, tmp_path, small_blocks):
    dataset = TokenDataset.from_corpus(ENGLISH, wordpiece, tmp_path)
    expected = wordpiece.encode_batch(lines_of(ENGLISH), False)
    ids = np.load(tmp_path / "ids.npy")
    assert (ids.dtype, ids.tolist()) == (np.uint16, expected.ids.tolist())
    assert np.array_equal(np.load(tmp_path / "row_offsets.npy"), expected.row_offsets)
    sizes = [len(part.strip().split("\n")) for part in ENGLISH.read_text("utf-8").split("\n\n")]
    assert np.diff(np.load(tmp_path / "document_offsets.npy")).tolist() == sizes
    manifest = json.loads((tmp_path / "manifest.json").read_bytes())
    assert (manifest["version"], manifest["longest_row"]) == (1, expected.lengths.max())
    assert isinstance(dataset.store.shard(0), np.memmap)
    assert len(pickled := pickle.dumps(dataset)) < 1000
    assert np.array_equal(pickle.loads(pickled).row(5), expected[5])


def test_saving_and_the_smallest_type(tmp_path):
    tokenizer = CharTrainer(min_frequency=1).train_from_iterator(TEXTS)
    dataset = TokenDataset.from_texts(TEXTS, tokenizer, labels=[0.5, 1, 2, 3])
    dataset.save(tmp_path / "a")
    TokenDataset.open(tmp_path / "a").save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert np.load(tmp_path / "b/ids.npy").dtype == np.uint8
    again = TokenDataset.open(tmp_path / "b")
    assert again.num_documents == 3
    assert all(np.array_equal(again[:][name], values) for name, values in dataset[:].items())


def test_only_its_own_tokenizer_is_accepted(wordpiece, bpe, tmp_path):
    TokenDataset.from_texts(TEXTS, wordpiece).save(tmp_path / "data")
    wordpiece.save_pretrained(tmp_path / "tokenizer")
    assert len(TokenDataset.open(tmp_path / "data", load(tmp_path / "tokenizer"))) == 4
    for other in (bpe, load(tmp_path / "tokenizer", do_lower_case=False)):
        with pytest.raises(SubwordError, match="another tokenizer"):
            TokenDataset.open(tmp_path / "data", other)


def test_pad_sequences():
    ids, mask = pad_sequences([[1, 2, 3], [4, 5], [6, 7, 8, 9]])
    assert (ids.shape, ids.dtype, mask.sum(1).tolist()) == ((3, 4), np.int32, [3, 2, 4])
    ids, mask = pad_sequences(
        [[0, 0, 1], [], np.array([7])], pad_id=9, max_length=2, padding_side="left"
    )
    assert (ids.tolist(), mask.tolist()) == ([[0, 0], [9, 9], [9, 7]], [[1, 1], [0, 0], [0, 1]])
    assert pad_sequences([])[0].shape == (0, 0)
    for bad in ([1, 2], [["a"]], [[2**40]], [[0.5]], [[1, None]]):
        with pytest.raises(SubwordError):
            pad_sequences(bad)


def test_a_hugging_face_dataset_in_batches():
    rows = np.arange(1000).reshape(100, 10)
    source = datasets.Dataset.from_dict({"input_ids": rows.tolist(), "label": [1] * 100})
    for formatted in (source, source.with_format("numpy")):
        arrays = to_arrays(formatted, batch_size=30)
        assert np.array_equal(arrays["input_ids"], rows)
        assert {name: (a.shape, a.dtype.name) for name, a in arrays.items()} == {
            "input_ids": ((100, 10), "int32"),
            "attention_mask": ((100, 10), "int32"),
            "label": ((100,), "int64"),
        }


def test_ragged_empty_and_text_columns(wordpiece):
    source = datasets.Dataset.from_dict(
        {"input_ids": [[], [0], [0, 0, 5]], "labels": [[], [1], [1, 2, 3]], "text": list("abc")}
    )
    with pytest.warns(SubwordWarning, match="text"):
        arrays = to_arrays(source, batch_size=1, pad_id=7)
    assert arrays["input_ids"].tolist() == [[7, 7, 7], [0, 7, 7], [0, 0, 5]]
    assert arrays["attention_mask"].sum(1).tolist() == [0, 1, 3]
    assert arrays["labels"][1].tolist() == [1, -100, -100]
    assert len(to_arrays(source.select([]), ["input_ids"])["input_ids"]) == 0
    for columns in (["text"], ["missing"]):
        with pytest.raises(SubwordError, match=columns[0]):
            to_arrays(source, columns)
    options = {"return_offsets_mapping": True, "return_special_tokens_mask": True}
    expected = wordpiece(TEXTS, padding=True, return_tensors="np", **options)
    arrays = to_arrays(wordpiece(TEXTS, **options))
    assert {k: v.tolist() for k, v in arrays.items()} == {
        k: v.tolist() for k, v in expected.items()
    }


def test_saving_and_loading_arrays(tmp_path):
    save_arrays({"input_ids": np.eye(2), "old": [1]}, tmp_path / "train")
    save_arrays({"input_ids": [[5]]}, tmp_path / "train_small")
    save_arrays({"input_ids": np.eye(3)}, tmp_path / "train")
    assert {path.name for path in tmp_path.glob("*.npy")} == {
        "train_input_ids.npy",
        "train_small_input_ids.npy",
    }
    assert {k: v.shape for k, v in load_arrays(tmp_path / "train").items()} == {"input_ids": (3, 3)}
    np.save(tmp_path / "theirs_x.npy", [1])
    assert list(load_arrays(tmp_path / "theirs", mmap=True)) == ["x"]
    for bad in ({"a/b": [1]}, {"ragged": [[1], []]}):
        with pytest.raises(SubwordError):
            save_arrays(bad, tmp_path / "train")
    with pytest.raises(FileNotFoundError):
        load_arrays(tmp_path / "none")


def test_columns_and_prefixes_that_clash(tmp_path):
    splits = datasets.DatasetDict(train=datasets.Dataset.from_dict({"a": [1]}))
    for source, message in (({"a": [1, 2], "b": [1]}, "unequal"), (splits, "one of the splits")):
        with pytest.raises(SubwordError, match=message):
            to_arrays(source)
    save_arrays({"input_ids": [1]}, tmp_path / "train")
    with pytest.raises(SubwordError, match="belongs to"):
        save_arrays({"ids": [2]}, tmp_path / "train_input")


def test_a_worker_does_not_read_a_replaced_dataset(wordpiece, bpe, tmp_path):
    pickled = pickle.dumps(TokenDataset.from_corpus(ENGLISH, wordpiece, tmp_path))
    TokenDataset.from_corpus(ENGLISH, bpe, tmp_path)
    with pytest.raises(SubwordError, match="replaced"):
        pickle.loads(pickled)


def test_the_tokenizers_sides_are_kept(wordpiece):
    tokenizer = pickle.loads(pickle.dumps(wordpiece))
    tokenizer.padding_side = tokenizer.truncation_side = "left"
    expected = tokenizer(TEXTS, padding=True, truncation=True, max_length=4).input_ids
    dataset = TokenDataset.from_texts(TEXTS, tokenizer, max_length=4)
    assert dataset[:]["input_ids"].tolist() == expected


def test_a_pickle_notices_that_rows_were_reordered(wordpiece, tmp_path):
    TokenDataset.from_texts(["a", "b"], wordpiece).save(tmp_path)
    pickled = pickle.dumps(TokenDataset.open(tmp_path))
    TokenDataset.from_corpus(iter(["b", "a"]), wordpiece, tmp_path)
    with pytest.raises(SubwordError, match="replaced"):
        pickle.loads(pickled)
    TokenDataset.from_texts(["a", "b"], wordpiece).save(tmp_path)
    assert wordpiece.decode(pickle.loads(pickled).row(0)) == "a"


def test_a_closed_shard_is_not_taken_from_a_later_dataset(wordpiece, tmp_path):
    dataset = TokenDataset.from_corpus(iter(["a", "b"]), wordpiece, tmp_path)
    dataset.store.open_shards.clear()
    TokenDataset.from_corpus(iter(["b", "a"]), wordpiece, tmp_path)
    with pytest.raises(SubwordError, match="replaced"):
        dataset.row(0)


def test_a_writer_waits_for_a_dataset_that_is_being_opened(wordpiece, tmp_path, monkeypatch):
    TokenDataset.from_texts(["a"], wordpiece).save(tmp_path)
    later = TokenDataset.from_texts(["b c", "d"], wordpiece)
    writer = threading.Thread(target=later.save, args=[tmp_path])
    open_npy = folders.open_npy

    def open_while_writing(path):
        if writer.ident is None:
            writer.start()
            writer.join(1)
        return open_npy(path)

    monkeypatch.setattr(folders, "open_npy", open_while_writing)
    assert wordpiece.decode(TokenDataset.open(tmp_path).row(0)) == "a"
    writer.join()
    assert len(TokenDataset.open(tmp_path)) == 2


def test_on_windows_an_open_dataset_is_left_as_it_is(wordpiece, tmp_path, monkeypatch):
    TokenDataset.from_texts(["a"], wordpiece).save(tmp_path)
    before = contents(tmp_path)
    later = TokenDataset.from_texts(["b", "c"], wordpiece)
    in_use = {tmp_path / "ids.npy"}

    def unless_in_use(move):
        def refusing(source, target):
            if in_use & {source, target}:
                raise PermissionError(13, "The file is being used by another process")
            return move(source, target)

        return refusing

    monkeypatch.setattr("subword.output.sys", SimpleNamespace(platform="win32"))
    for name in ("rename", "replace"):
        monkeypatch.setattr(Path, name, unless_in_use(getattr(Path, name)))
    with pytest.raises(SubwordError, match=r"ids\.npy is in use"):
        later.save(tmp_path)
    assert contents(tmp_path) == before
    in_use.clear()
    later.save(tmp_path)
    assert len(TokenDataset.open(tmp_path)) == 2


def test_special_tokens_may_be_appended(wordpiece, tmp_path):
    TokenDataset.from_texts(TEXTS, wordpiece).save(tmp_path)
    tokenizer = pickle.loads(pickle.dumps(wordpiece))
    tokenizer.add_special_tokens({"mask_token": "<blank>"})
    dataset = TokenDataset.open(tmp_path, tokenizer)
    batches = mlm_batches(dataset, tokenizer, max_length=16)
    assert any(len(wordpiece) in batch["input_ids"] for _ in range(9) for batch in batches)
    tokenizer.add_tokens(["three four"])
    with pytest.raises(SubwordError, match="another tokenizer"):
        TokenDataset.open(tmp_path, tokenizer)


def test_several_folders_are_refused(tmp_path):
    with pytest.raises(SubwordError, match="one folder, not from a list"):
        TokenDataset.open([tmp_path, tmp_path])


def test_a_writer_waits_for_arrays_that_are_being_loaded(tmp_path, monkeypatch):
    prefix = tmp_path / "train"
    save_arrays({"input_ids": [1], "labels": [1]}, prefix)
    writer = threading.Thread(target=save_arrays, args=[{"input_ids": [2], "labels": [2]}, prefix])
    open_npy = folders.open_npy

    def open_while_writing(path, mapped):
        array = open_npy(path, mapped)
        if writer.ident is None:
            writer.start()
            writer.join(0.5)
        return array

    monkeypatch.setattr("subword.pretraining.arrays.open_npy", open_while_writing)
    assert [column[0] for column in load_arrays(prefix).values()] == [1, 1]
    writer.join()
    assert [column[0] for column in load_arrays(prefix).values()] == [2, 2]


def test_a_prefix_needs_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SubwordError, match="has no start"):
        save_arrays({"labels": [1]}, ".")
    assert not contents(tmp_path)


def test_unsigned_numbers_beyond_int64_keep_their_values():
    hashes = np.array([2**63 + 5, 1], np.uint64)
    assert to_arrays({"hash": hashes})["hash"].tolist() == hashes.tolist()
