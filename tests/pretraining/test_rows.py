"""How text becomes a dataset's rows, documents and sentences."""

import dataclasses
import functools
import gzip
import json
import pickle
import random
import subprocess
import sys
from itertools import pairwise

import datasets
import numpy as np
import pytest

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    Corpus,
    MetaspaceTokenizer,
    PatternTokenizer,
    SubwordError,
    TokenDataset,
    WordTrainer,
    causal_batches,
    corpus_report,
)
from tests.kinds import ROBERTAS, trained
from tests.naive import running as naive
from tests.reading.files import written
from tests.samples import ENGLISH, contents, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

ARTICLES = ["The cat sat.\n\nIt was warm.\n  It slept.\n", "War began.\r\nIt ended.", "One line."]
CODE = "def f():\n\n    return 1\n\n\nprint(f())\n"
PIECES = ["the", "cat.", "語", " ", "  ", "\n", "\n\n", "\r\n", "word " * 20]


@functools.cache
def lossless(kind="gpt2"):
    options = {"pre_tokenizer": MetaspaceTokenizer(None), "byte_fallback": True}
    if kind != "metaspace":
        options = {"pre_tokenizer": ByteLevelTokenizer(pattern=kind)}
    trainer = BPETrainer(vocab_size=600, special_tokens=ROBERTAS, template="end", **options)
    return trainer.train_from_iterator([*lines_of(ENGLISH)[:200], *ARTICLES * 30])


def records(folder, texts):
    return written(folder, "a.jsonl", "".join(json.dumps({"text": t}) + "\n" for t in texts))


def documents_of(store):
    """Each document's rows, as lists of ids."""
    offsets = np.array(store.row_offsets)
    ids = store.gather(offsets[:-1], np.diff(offsets))[0].tolist()
    rows = [ids[start:stop] for start, stop in pairwise(offsets)]
    return [rows[first:stop] for first, stop in pairwise(store.document_offsets)]


def in_sentences(store):
    """The same ids and documents, with a row for each sentence."""
    offsets = store.sentence_offsets()
    documents = offsets.searchsorted(store.row_offsets[store.document_offsets])
    return dataclasses.replace(store, row_offsets=offsets, document_offsets=documents)


def texts_of(store, tokenizer):
    return [list(map(tokenizer.decode, rows)) for rows in documents_of(store)]


def test_a_record_an_item_and_a_file_each_end_a_document(tmp_path):
    table = datasets.Dataset.from_dict({"text": ["a", "b"]})
    table.to_parquet(tmp_path / "a.parquet")
    files = [written(tmp_path, name, text) for name, text in (("1.txt", "a"), ("2.txt", "b\n"))]
    for source, make in (
        (records(tmp_path, "ab"), Corpus),
        (written(tmp_path, "a.csv", "text\na\nb\n"), Corpus),
        (tmp_path / "a.parquet", Corpus),
        (table, Corpus),
        (files, Corpus),
        (["a", "b"], Corpus.from_texts),
    ):
        for documents, right in ((None, [["a"], ["b"]]), ("blank-lines", [["a", "b"]])):
            corpus = make(source, documents=documents)
            assert list(corpus) == ["a", "b"]
            assert corpus_report(corpus).documents == len(right)
            on_disk = TokenDataset.from_corpus(corpus, lossless(), tmp_path / "data")
            for dataset in (on_disk, TokenDataset.from_texts(corpus, lossless())):
                assert texts_of(dataset.store, lossless()) == right
    texts = ["a", "b", "", "c"]
    assert TokenDataset.from_texts(texts, lossless()).num_documents == 3
    assert TokenDataset.from_texts(texts, lossless(), documents="blank-lines").num_documents == 2


@pytest.mark.parametrize("name", ["a.py", "A.C", "a.md.gz", "a.html"])
def test_source_code_is_one_document_and_comes_back(tmp_path, small_blocks, name):
    code = "<html>\n" * name.endswith("html") + CODE * 30
    data = code.replace("\n", "\r\n").encode()
    (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
    corpus = Corpus([tmp_path / name, written(tmp_path, "b.txt", "a\nb\n\nc")])
    on_disk = TokenDataset.from_corpus(corpus, lossless(), tmp_path / "data")
    assert texts_of(on_disk.store, lossless()) == [[code], ["a", "b"], ["c"]]
    in_memory = TokenDataset.from_texts(corpus, lossless())
    assert texts_of(in_memory.store, lossless()) == [[code], ["a", "b", ""], ["c"]]
    # All else goes on reading it by lines.
    assert list(corpus) == [*code.splitlines(), "a", "b", "", "c"]
    report, lines = corpus_report(corpus), sum(map(bool, corpus))
    assert (report.documents, report.lines) == (3, lines)
    assert len(lossless().encode_corpus(corpus)) == lines


def random_records(seed):
    rng = random.Random(seed)
    return ["".join(rng.choices(PIECES, k=rng.choice([0, 2, 9, 60]))) for _ in range(30)]


@pytest.mark.parametrize("kind", ["llama3", "metaspace", "gpt2", "wordpiece", "no line end"])
def test_sentences_equal_their_twin(tmp_path, small_blocks, kind):
    if kind == "no line end":  # and no word goes on across one
        trainer = WordTrainer(pre_tokenizer=MetaspaceTokenizer(None), min_frequency=1)
        tokenizer = trainer.train_from_iterator(["the cat. word"])
        texts = ["the cat. \n the word \n cat.", "word"] * 20
    else:
        tokenizer = trained(kind) if kind == "wordpiece" else lossless(kind)
        texts = random_records(0)
    full = [text for text in texts if text.strip()]
    on_disk = TokenDataset.from_corpus(records(tmp_path, texts), tokenizer, tmp_path / "data")
    for dataset in (on_disk, TokenDataset.from_texts(full, tokenizer, labels=range(len(full)))):
        rows = tokenizer.encode_batch(full, False).tolist()
        assert documents_of(dataset.store) == [[row] for row in rows]
        found = documents_of(in_sentences(dataset.store))
        assert [[id_ for line in lines for id_ in line] for lines in found] == rows
        for text, lines in zip(full, found, strict=True):
            right = naive.sentences(text)
            assert len(lines) == len(right)
            if kind == "wordpiece":
                assert lines == tokenizer.encode_batch(right, False).tolist()
            elif kind != "no line end":
                assert [tokenizer.decode(ids).strip() for ids in lines] == [
                    s.strip() for s in right
                ]


def test_sentences_are_saved_and_pickled(tmp_path):
    dataset = TokenDataset.from_texts(ARTICLES, lossless("llama3"))
    right = [naive.sentences(article) for article in ARTICLES]
    dataset.save(tmp_path / "a")
    opened = TokenDataset.open(tmp_path / "a")
    opened.save(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    for each in (dataset, opened):
        store = pickle.loads(pickle.dumps(each)).store
        assert texts_of(in_sentences(store), lossless("llama3")) == right
    TokenDataset.from_texts(["a"], lossless()).save(tmp_path / "a")
    assert "sentence_starts.npy" not in contents(tmp_path / "a")
    np.save(tmp_path / "b/sentence_starts.npy", dataset.store.sentence_starts[::-1] + 30)
    with pytest.raises(SubwordError, match="damaged"):
        TokenDataset.open(tmp_path / "b").store.sentence_offsets()


def test_causal_rows_give_the_records_back(tmp_path):
    dataset = TokenDataset.from_corpus(records(tmp_path, ARTICLES), lossless(), tmp_path / "data")
    batch = next(causal_batches(dataset, lossless(), max_length=200, shuffle=False))
    text = lossless().decode(batch["input_ids"][batch["attention_mask"] == 1])
    assert text == "".join(f"{article}</s>" for article in ARTICLES)


def test_special_tokens_in_the_text_are_text(tmp_path, small_blocks):
    tokenizer, texts = lossless(), ["was <s>$20</s>, <b>", "a <mask> " * 100]
    path = written(tmp_path, "a.txt", "\n\n".join(texts))
    for make in (
        functools.partial(TokenDataset.from_texts, texts, tokenizer),
        functools.partial(TokenDataset.from_corpus, path, tokenizer, tmp_path / "data"),
    ):
        make().save(tmp_path / "copy")
        dataset = TokenDataset.open(tmp_path / "copy")
        assert dataset.spelt_special_tokens == 102
        assert texts_of(dataset.store, tokenizer) == [[text] for text in texts]
        assert not set(tokenizer.all_special_ids) & {*dataset.row(0), *dataset.row(1)}
        with_ids = make(split_special_tokens=False)
        assert with_ids.row(0).tolist() == tokenizer.encode(texts[0], add_special_tokens=False)
        assert with_ids.spelt_special_tokens == 0


@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "google-t5/t5-small"])
def test_no_model_makes_a_control_id_of_plain_text(hub, name):
    tokenizer = hub(name)
    ids = TokenDataset.from_texts(["was <s>$20</s><pad>"], tokenizer).row(0)
    assert set(tokenizer.all_special_ids) & set(ids) <= {tokenizer.unk_token_id}
    assert "$20" in tokenizer.decode(ids)


def test_a_special_token_that_is_a_piece_or_a_merge():
    splitter, texts = PatternTokenizer(r"\S+"), ["a < s > /", "as as"] * 2
    for trainer in (UnigramTrainer, WordTrainer, WordPieceTrainer, BPETrainer):
        with quietly():
            made = trainer(special_tokens=ROBERTAS, pre_tokenizer=splitter, vocab_size=600)
            tokenizer = made.train_from_iterator(texts)
        ids = TokenDataset.from_texts(["a <s> </s>"], tokenizer).row(0)
        assert set(tokenizer.all_special_ids) & set(ids) <= {tokenizer.unk_token_id}
    tokenizer.add_special_tokens({"mask_token": "as"})
    assert tokenizer.decode(TokenDataset.from_texts(["as"], tokenizer).row(0)) == "as"


def test_a_line_of_only_the_end_token_ends_a_document(tmp_path, small_blocks):
    tokenizer = lossless()
    for length in range(1, 40):  # wherever the reads end
        word = "a" * length
        text = f"</s>\n{word}\n</s>\nb </s>\n</s> c\n  </s> \r\n</s>\nd\n</s>"
        dataset = TokenDataset.from_corpus(
            written(tmp_path, "a.txt", text), tokenizer, tmp_path / "d"
        )
        assert texts_of(dataset.store, tokenizer) == [[word], ["b </s>", "</s> c"], ["d"]]
        assert dataset.spelt_special_tokens == 2
    path = records(tmp_path, ["a\n</s>\nb\n</s>", "</s>", "c"])
    dataset = TokenDataset.from_corpus(path, tokenizer, tmp_path / "d")
    assert texts_of(dataset.store, tokenizer) == [["a\n"], ["b\n"], ["c"]]
    listed = TokenDataset.from_texts(["a", "[SEP]", "a"], trained("bpe"), documents="blank-lines")
    assert (len(listed), listed.num_documents, len(listed.row(1))) == (3, 2, 0)


def test_rows_are_cut_only_to_a_max_length_that_was_given(monkeypatch):
    tokenizer = pickle.loads(pickle.dumps(lossless()))
    tokenizer.model_max_length = 8
    texts = ["the cat " * 50, "a"]
    dataset = TokenDataset.from_texts(texts, tokenizer)
    assert dataset[:]["attention_mask"].sum() == dataset.num_tokens + 2
    monkeypatch.setattr("subword.pretraining.dataset._memory_bytes", lambda: 1000)
    with pytest.raises(SubwordError, match="smaller max_length"):
        dataset[:]
    assert TokenDataset.from_texts(texts, tokenizer, max_length=5)[:]["input_ids"].shape == (2, 5)


def test_the_command_says_how_many_special_tokens_were_spelt(tmp_path):
    lossless().save_pretrained(tmp_path / "tokenizer")
    path = records(tmp_path, ["was <s>$20</s>"])
    command = [sys.executable, "-m", "subword", "encode", "tokenizer", path, "-o", "data"]
    for flags, is_text in (([], True), (["--no-split-special-tokens"], False)):
        done = subprocess.run([*command, *flags], cwd=tmp_path, capture_output=True, check=True)
        assert (b"taken as plain text: 2 " in done.stdout + done.stderr) == is_text
        assert (lossless().eos_token_id in TokenDataset.open(tmp_path / "data").row(0)) != is_text
