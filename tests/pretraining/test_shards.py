"""Exports, byte by byte against each format, and through its own reader where that is installed."""

import copy
import errno
import json
import os
import struct
import threading
import uuid
from itertools import accumulate, pairwise

import numpy as np
import pytest

from subword import SubwordError, TokenDataset, causal_batches, load
from subword.output import settle
from subword.pretraining import shards
from subword.replacing import finish
from tests.files.readers import needed
from tests.killing import killed_at_each_step, visible
from tests.kinds import trained
from tests.naive import pretraining as naive
from tests.pretraining.helpers import joined, originals
from tests.samples import ENGLISH, lines_of

TEXTS = lines_of(ENGLISH)[:40]
FORMATS = list(shards.WRITERS)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(shards, "_TOKENS_AT_ONCE", 97)
    monkeypatch.setattr(shards, "_DOCUMENTS_AT_ONCE", 7)
    monkeypatch.setattr(shards, "_LLMC_SHARD", 1000)


@pytest.fixture(scope="module", params=[2, 4])
def case(request, wordpiece, tmp_path_factory):
    """The bytes of an id, a dataset, and its documents between their marks."""
    tokenizer, texts = wordpiece, TEXTS
    if request.param == 4:
        path = tmp_path_factory.mktemp("wide") / "vocab.txt"
        more = [f"w{number}" for number in range(len(wordpiece), 2**16 + 1)]
        tokens = wordpiece.convert_ids_to_tokens(list(range(len(wordpiece))))
        path.write_text("\n".join(tokens + more), "utf-8")
        tokenizer = load(path)
        texts = [*TEXTS, tokenizer.id_to_token(2**16)]
    dataset = TokenDataset.from_texts(["", *texts], tokenizer)
    return request.param, dataset, tokenizer(texts).input_ids


def packed(code, values):
    values = list(values)
    return struct.pack(f"<{len(values)}{code}", *values)


def id_bytes(size, ids):
    return packed("H" if size == 2 else "I", ids)


def test_megatrons_bytes(case, tmp_path):
    size, dataset, documents = case
    paths = dataset.export(tmp_path, to="megatron")
    assert paths == [str(tmp_path / "tokens.bin"), str(tmp_path / "tokens.idx")]
    lengths, count = list(map(len, documents)), len(documents)
    assert (tmp_path / "tokens.bin").read_bytes() == id_bytes(size, naive.joined(documents))
    assert (tmp_path / "tokens.idx").read_bytes() == (
        b"MMIDIDX\0\0"
        + struct.pack("<QBQQ", 1, 8 if size == 2 else 4, count, count + 1)
        + packed("i", lengths)
        + packed("q", (size * start for start in accumulate([0, *lengths[:-1]])))
        + packed("q", range(count + 1))
    )


def test_llmcs_bytes(case, tmp_path):
    size, dataset, documents = case
    dataset.export(tmp_path, to="llmc")
    start = (20240520, 1) if size == 2 else (20240801, 7)
    assert [file.read_bytes() for file in sorted(tmp_path.glob("*.bin"))] == [
        packed("i", [*start, len(ids), *[0] * 253]) + id_bytes(size, ids)
        for ids in naive.in_rows(naive.joined(documents), 1000)
    ]


def test_datatroves_bytes(case, tmp_path):
    size, dataset, documents = case
    dataset.export(tmp_path, to="datatrove")
    ids = naive.joined(documents)
    assert (tmp_path / "tokens.ds").read_bytes() == id_bytes(size, ids)
    ends = accumulate(map(len, documents))
    assert (tmp_path / "tokens.ds.index").read_bytes() == packed("Q", ends)
    name, count, for_people = (tmp_path / "tokens.ds.metadata").read_text().split("\n")
    assert (name.split("|")[1], count) == (str(size), str(len(ids)))
    assert for_people == f"{len(ids) / 1000:.3g} kT"


@pytest.mark.filterwarnings("ignore")
def test_megatron_reads_it(case, tmp_path):
    _, dataset, documents = case
    dataset.export(tmp_path, to="megatron")
    found = needed("megatron.core.datasets.indexed_dataset").IndexedDataset(f"{tmp_path}/tokens")
    assert [found[number].tolist() for number in range(len(found))] == documents
    assert found.document_indices.tolist() == list(range(len(documents) + 1))


def test_datatrove_reads_it(case, tmp_path):
    size, dataset, documents = case
    dataset.export(tmp_path, to="datatrove")
    found = needed("datatrove.utils.dataset").DatatroveFolderDataset(
        str(tmp_path), seq_len=499, token_size=size, return_positions=True
    )
    rows = [found[number] for number in range(len(found))]
    expected = naive.in_rows(naive.joined(documents), 500)[:-1]
    assert [row["input_ids"].tolist() for row in rows] == expected
    assert rows[0]["positions"].tolist() == naive.joined(range(len(d)) for d in documents)[:500]


def test_datasets_reads_it(case, tmp_path):
    _, dataset, documents = case
    dataset.export(tmp_path, to="arrow")
    found = needed("datasets").load_from_disk(str(tmp_path))
    assert found[:] == {"input_ids": documents}
    assert found.with_format("numpy")[0]["input_ids"].dtype == np.int64


def exported(dataset, folder, **options):
    dataset.export(folder, to="datatrove", **options)
    ids = np.fromfile(folder / "tokens.ds", "<u2").tolist()
    ends = np.fromfile(folder / "tokens.ds.index", "<u8").tolist()
    return [ids[start:stop] for start, stop in pairwise([0, *ends])]


@pytest.mark.parametrize("block", [1, 2, 97])
@pytest.mark.parametrize("start_token", [False, True])
def test_it_is_the_stream_of_causal_batches(wordpiece, tmp_path, monkeypatch, block, start_token):
    monkeypatch.setattr(shards, "_TOKENS_AT_ONCE", block)
    for tokenizer in (wordpiece, trained("byte-level")):
        lines = ["", "a", "b c", "", "", TEXTS[3][:200], "d", "", "e"]
        dataset = TokenDataset.from_texts(lines, tokenizer, documents="blank-lines")
        batches = causal_batches(dataset, tokenizer, shuffle=False, start_token=start_token)
        documents = exported(dataset, tmp_path, start_token=start_token)
        assert len(documents) == 3
        assert naive.joined(documents) == naive.joined(originals(joined(batches)))


def test_a_mixtures_documents_are_interleaved(wordpiece, tmp_path):
    sources = [TokenDataset.from_texts(texts, wordpiece) for texts in (["a"] * 9, ["b"])]
    documents = exported(TokenDataset.mix(sources, weights=[3, 1]), tmp_path)
    assert "".join(wordpiece.batch_decode(documents, skip_special_tokens=True)) == "aaba" * 3


def test_the_end_token_comes_from_the_tokenizer_if_need_be(tmp_path):
    tokenizer = copy.deepcopy(trained("word"))
    dataset = TokenDataset.from_texts(["a"], tokenizer)
    with pytest.raises(SubwordError, match=r"set tokenizer\.eos_token"):
        dataset.export(tmp_path, to="llmc")
    tokenizer.add_special_tokens({"eos_token": "<end>"})
    assert exported(dataset, tmp_path, tokenizer=tokenizer)[0][-1] == len(tokenizer) - 1
    with pytest.raises(SubwordError, match="another tokenizer"):
        dataset.export(tmp_path, to="llmc", tokenizer=trained("byte-level"))


def test_what_does_not_fit_is_an_error(wordpiece, tmp_path, monkeypatch):
    TokenDataset.from_texts(TEXTS, wordpiece).save(tmp_path / "data")
    monkeypatch.setattr(shards, "_LONGEST_DOCUMENT", 50)
    for to in ("megatron", "arrow"):
        with pytest.raises(SubwordError, match="at most 50"):
            TokenDataset.open(tmp_path / "data").export(tmp_path / "out", to=to)
    np.load(tmp_path / "data/ids.npy", mmap_mode="r+")[0] = 60_000
    for to in FORMATS:
        with pytest.raises(SubwordError, match="damaged"):
            TokenDataset.open(tmp_path / "data").export(tmp_path / "out", to=to)
    assert not (tmp_path / "out").exists()


def test_only_an_earlier_export_is_replaced(wordpiece, tmp_path):
    dataset = TokenDataset.from_texts(TEXTS, wordpiece)
    for to in FORMATS:
        dataset.export(tmp_path, to=to)
        listed = json.loads((tmp_path / "shards.json").read_bytes())["files"]
        assert set(visible(tmp_path)) == {"shards.json", *listed}
    (tmp_path / "tokens.bin").write_text("mine")
    with pytest.raises(SubwordError, match=r"tokens\.bin does not belong"):
        dataset.export(tmp_path, to="megatron")


@pytest.mark.parametrize("to", FORMATS)
def test_a_full_disk_leaves_the_old_files(wordpiece, tmp_path, to):
    resource = pytest.importorskip("resource")
    TokenDataset.from_texts(["a"], wordpiece).export(tmp_path, to=to)
    old, dataset = visible(tmp_path), TokenDataset.from_texts(TEXTS, wordpiece)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(SubwordError, match=f"Cannot write.*{os.strerror(errno.EFBIG)}"):
            dataset.export(tmp_path, to=to)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert visible(tmp_path) == old
    assert len(list(tmp_path.iterdir())) == len(old)


def test_a_write_that_fails_on_the_disk_meanwhile_is_an_error(wordpiece, tmp_path, monkeypatch):
    failed = threading.Event()

    def fsync(_):
        if threading.current_thread() is not threading.main_thread():
            failed.set()
            raise OSError(errno.EIO, os.strerror(errno.EIO))

    def write(stream, folder):
        (folder / "tokens.bin").write_text("ids")
        assert failed.wait(60)

    monkeypatch.setattr(os, "fsync", fsync)
    monkeypatch.setitem(shards.WRITERS, "megatron", write)
    with pytest.raises(SubwordError, match=os.strerror(errno.EIO)):
        TokenDataset.from_texts(["a"], wordpiece).export(tmp_path, to="megatron")
    assert not list(tmp_path.iterdir())


def loads(folder, to):
    """Whether the format's reader would take what lies there."""
    names = visible(folder)
    if to == "megatron":
        return {"tokens.bin", "tokens.idx"} <= names.keys()
    if to == "llmc":  # it checks the header of each shard that the glob finds
        found = [names.get(file.name) for file in folder.glob("tokens_*.bin")]
        return bool(found) and all(found)
    if to == "datatrove":
        assert [file for file in folder.rglob("*.ds") if file.exists()] in (
            [],
            [folder / "tokens.ds"],
        )
        return "tokens.ds" in names
    return {"state.json", "dataset_info.json", "data-00000-of-00001.arrow"} <= names.keys()


@pytest.mark.parametrize(
    ("before", "after", "texts"),
    [
        *((to, to, 20) for to in FORMATS),
        *(("llmc", to, 5) for to in ("llmc", "datatrove")),
        ("datatrove", "llmc", 20),
    ],
)
@pytest.mark.parametrize("has_links", [True, False])
def test_a_killed_export_is_the_old_one_or_the_new(
    wordpiece, tmp_path, monkeypatch, before, after, texts, has_links
):
    """Without links it may also be unreadable, until subword next looks at the folder."""

    def refuse(*_):
        raise PermissionError

    def files_in(folder):
        return {name: data for name, data in visible(folder).items() if name != "shards.json"}

    old, new = (TokenDataset.from_texts(t, wordpiece) for t in (TEXTS[-12:], TEXTS[:texts]))
    monkeypatch.setattr(shards, "_LLMC_SHARD", old.num_tokens // 2)
    old.export(tmp_path / "old", to=before)
    monkeypatch.setattr(shards.uuid, "uuid4", lambda: uuid.UUID(int=os.getpid()))  # hex[:16] is 0s
    new.export(tmp_path / "new", to=after)
    wholes = [files_in(tmp_path / "old"), files_in(tmp_path / "new")]
    if not has_links:
        monkeypatch.setattr(os, "symlink", refuse)
    outcomes = []
    for folder in killed_at_each_step(tmp_path / "old", lambda f: new.export(f, after, threads=1)):
        if has_links:
            assert files_in(folder) in wholes
        elif loads(folder, before) or loads(folder, after):
            found = {name: data for name, data in files_in(folder).items() if data}
            assert found in wholes
        settle(folder)
        outcomes.append(wholes.index(files_in(folder)))
        finish(folder)  # as the next writer does
        assert files_in(folder) == wholes[outcomes[-1]]
        assert not any(file.is_symlink() for file in folder.iterdir())
    assert outcomes == sorted(outcomes)
    assert outcomes.count(0) > 0
    assert outcomes.count(1) > 4
    assert len(list(folder.iterdir())) == len(wholes[1]) + 1


def read_by_its_own_reader(folder, to):
    if to == "megatron":
        rows = needed("megatron.core.datasets.indexed_dataset").IndexedDataset(f"{folder}/tokens")
        return [id_ for row in range(len(rows)) for id_ in rows[row].tolist()]
    if to == "datatrove":
        rows = needed("datatrove.utils.dataset").DatatroveFolderDataset(str(folder), 7)
        return [id_ for row in range(len(rows)) for id_ in rows[row]["input_ids"].tolist()]
    return naive.joined(needed("datasets").load_from_disk(str(folder))["input_ids"])


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("to", ["megatron", "datatrove", "arrow"])
def test_the_real_readers_take_what_a_killed_export_leaves(wordpiece, tmp_path, to):
    wholes = []
    for name, texts in (("old", TEXTS[-12:]), ("new", TEXTS[:20])):
        dataset = TokenDataset.from_texts(texts, wordpiece)
        dataset.export(tmp_path / name, to=to)
        wholes.append(read_by_its_own_reader(tmp_path / name, to))
    (tmp_path / "old" / "notes.txt").write_text("mine")
    for folder in killed_at_each_step(tmp_path / "old", lambda f: dataset.export(f, to, threads=1)):
        assert read_by_its_own_reader(folder, to) in wholes
        dataset.export(folder, to)
        assert read_by_its_own_reader(folder, to) == wholes[1]
        assert (folder / "notes.txt").read_text() == "mine"
