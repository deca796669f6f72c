"""A real Dask cluster of two worker processes, on loopback."""

import gzip
import os
import signal
import subprocess
import sys
import time

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    Corpus,
    SubwordError,
    SubwordWarning,
    TokenDataset,
    compare,
    count_words,
    mlm_batches,
)
from tests.samples import CORPORA, ITALIAN, contents
from wordpiece import WordPieceTrainer

TRAINER = WordPieceTrainer(vocab_size=5000)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        # Otherwise a killed worker is given up if a busy machine needs 15 s to restart it.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 40_000)
    (tmp_path / "more.txt.gz").write_bytes(gzip.compress(ITALIAN.read_bytes()))
    (tmp_path / "empty.txt").touch()
    return Corpus([*CORPORA, tmp_path / "empty.txt", tmp_path / "more.txt.gz"])


def kill_a_worker_midway(client, flag):
    """The first worker to start its fourth task dies on the spot, with the results it holds."""

    class Killer(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == 4 and not flag.exists():
                flag.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    # Not wait_for_workers, which breaks a LocalCluster if it overtakes the news of a death.
    deadline = time.monotonic() + 300
    while len(client.nthreads()) < 2:
        assert time.monotonic() < deadline
        time.sleep(0.1)
    client.register_plugin(Killer(), name="killer")


@pytest.mark.parametrize("killed", [False, True])
def test_the_same_vocabulary_and_ids_as_one_process(client, corpus, tmp_path, killed):
    assert len(corpus.parts()) > 20
    expected = TRAINER.train(corpus)
    if killed:
        kill_a_worker_midway(client, tmp_path / "counting")
    assert list(TRAINER.train(corpus, client=client).vocab) == list(expected.vocab)

    one = TokenDataset.from_corpus(corpus, expected, tmp_path / "one")
    if killed:
        kill_a_worker_midway(client, tmp_path / "encoding")
    many = TokenDataset.from_corpus(corpus, expected, tmp_path / "many", client=client)
    assert (tmp_path / "counting").exists() == (tmp_path / "encoding").exists() == killed
    shards = [np.load(path) for path in sorted((tmp_path / "many").glob("ids-*.npy"))]
    assert np.array_equal(np.concatenate(shards), np.load(tmp_path / "one/ids.npy"))
    for name in ("row_offsets.npy", "document_offsets.npy"):
        assert contents(tmp_path / "many")[name] == contents(tmp_path / "one")[name]
    for examples in ("packed", "pairs"):
        streams = (
            mlm_batches(data, expected, examples=examples, dupe_factor=1) for data in (one, many)
        )
        assert all(
            np.array_equal(a["input_ids"], b["input_ids"]) for a, b in zip(*streams, strict=True)
        )
    assert (
        expected.encode_corpus(corpus, client=client).tolist()
        == expected.encode_corpus(corpus).tolist()
    )


def test_running_text_and_records_as_in_one_process(client, corpus, tmp_path):
    splitter = ByteLevelTokenizer(pattern="gpt2")
    here = count_words(corpus, pre_tokenizer=splitter)
    assert here["Ċ"]
    assert dict(count_words(corpus, pre_tokenizer=splitter, client=client)) == dict(here)
    trainer = BPETrainer(vocab_size=2000, pre_tokenizer=splitter, superwords=0.1)
    tokenizer = trainer.train(corpus)
    assert trainer.train(corpus, client=client).get_vocab() == tokenizer.get_vocab()

    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "A [MASK].\\n\\nB."}\n' * 5000)
    for name, workers in (("one", None), ("many", client)):
        dataset = TokenDataset.from_corpus(path, tokenizer, tmp_path / name, client=workers)
        assert dataset.num_documents == dataset.spelt_special_tokens == 5000
        assert len(dataset.store.sentence_offsets()) == 10_001
    one, many = contents(tmp_path / "one"), contents(tmp_path / "many")
    assert one["sentence_starts.npy"] == many["sentence_starts.npy"]


def test_chats_and_sequences(client, tmp_path, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 1000)
    chats = b'{"messages": [{"content": "hi"}, {"content": "you"}]}\n' * 100
    for name, data in {"a.jsonl": chats, "a.fasta": b">name\nmkt\nayi\n" * 100}.items():
        (tmp_path / name).write_bytes(data)
        (tmp_path / f"{name}.gz").write_bytes(gzip.compress(data))
    counts = count_words(Corpus(tmp_path, field="messages.content"), client=client)
    assert dict(counts) == {"hi": 200, "you": 200, "mktayi": 200}


def test_errors_and_warnings_come_back(client, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n{"text": null}\n')
    with pytest.warns(SubwordWarning, match="null"):
        assert dict(count_words(tmp_path, client=client)) == {"a": 1}
    (tmp_path / "bad.txt").write_bytes(b"a\n\xff")
    with pytest.raises(SubwordError, match=r"bad\.txt, line 2"):
        count_words(tmp_path, client=client)
    with pytest.raises(SubwordError, match="reads files"):
        count_words(iter(["a text"]), client=client)


def test_a_worker_with_several_threads_loses_no_warning(tmp_path):
    for number in range(8):
        (tmp_path / f"{number}.jsonl").write_text('{"text": "a"}\n' * 5000 + '{"text": null}\n')
    options = {"n_workers": 1, "threads_per_worker": 4, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", protocol="tcp", processes=False, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
        pytest.warns(SubwordWarning, match="1 null") as caught,
    ):
        assert dict(count_words(tmp_path, client=client)) == {"a": 40_000}
    assert [w.filename for w in caught if w.category is SubwordWarning] == [__file__] * 8


def test_from_the_command_line(client, tmp_path):
    command = [sys.executable, "-m", "subword", "train", *CORPORA, "--vocab-size", "5000"]
    subprocess.run(
        [*command, "-o", tmp_path / "a", "--scheduler", client.scheduler.address], check=True
    )
    TRAINER.train(CORPORA).save_pretrained(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_a_comparison_leaves_out_the_same_lines(client, corpus):
    heldout = ITALIAN.read_text("utf-8").split("\n")[:300]
    options = {"corpus": corpus, "vocab_sizes": [6000], "algorithms": ["bpe"], "examples": 0}
    here, there = (compare(heldout=heldout, client=each, **options) for each in (None, client))
    assert here.setup.leaked_lines > 300
    assert (there.setup, there.parts) == (here.setup, here.parts)


@pytest.mark.parametrize("documents", [None, "lines"])
def test_min_documents_learns_the_same(client, documents, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 100_000)
    corpus = Corpus(CORPORA[:2], documents=documents)
    trainer = BPETrainer(vocab_size=600, superwords=0.1, min_documents=4)
    assert trainer.train(corpus, client=client).vocab == trainer.train(corpus).vocab
    here, there = (count_words(corpus, min_documents=4, client=each) for each in (None, client))
    noted = [counts.words.commonest(len(counts)).documents > 0 for counts in (here, there)]
    assert np.array_equal(*noted)
