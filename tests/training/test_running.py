"""A pre-tokenizer that keeps spaces learns from a text file as it runs."""

import random

import pytest

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    Corpus,
    MetaspaceTokenizer,
    WordTrainer,
    compare,
    count_words,
    extend,
)
from subword.reading.rows import NEWLINE, Chunk, split_rows
from subword.training.counting import WordCounter
from subword.training.counts import add_counts
from subword.training.running import TrainingText, running_rows
from subword.workers import Workers
from tests.naive import running as naive
from tests.reading.files import written
from tests.samples import quietly

PIECES = ["if", "a", ":", ".", "語", "12", " ", "    ", "\t", "\n", "\n", "\n\n"]
CODE = "".join(f"def f(a):\n    if a:\n        return {n}\n\n    return 2\n\n\n" for n in range(40))
LLAMA3, METASPACE = ByteLevelTokenizer(pattern="llama3"), MetaspaceTokenizer(None)


def random_text(seed):
    return "".join(random.Random(seed).choices(PIECES, k=400)) + "\n"


@pytest.mark.parametrize("cuts_before", [False, True])
def test_rows_equal_their_twin_however_the_text_comes(cuts_before):
    for seed in range(1, 30):
        data = random_text(seed).encode()
        chunks = [Chunk(data[at : at + seed], NEWLINE) for at in range(0, len(data), seed)]
        rows = list(split_rows(running_rows(chunks, cuts_before)))
        assert rows == naive.running_rows(data.decode(), cuts_before)


@pytest.mark.parametrize("pattern", ["gpt2", "llama3", "qwen2", "cl100k", "o200k"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_words_are_those_of_the_whole_text(tmp_path, small_blocks, pattern, line_end):
    splitter = ByteLevelTokenizer(pattern=pattern)
    for seed in range(4):
        text = random_text(seed)
        path = written(tmp_path, "a.txt", text.replace("\n", line_end))
        whole = dict(count_words(Corpus.from_texts([text]), pre_tokenizer=splitter))
        assert dict(count_words(path, pre_tokenizer=splitter, threads=seed + 1)) == whole


@pytest.mark.parametrize("splitter", [ByteLevelTokenizer(pattern="gpt2"), LLAMA3, METASPACE])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_parts_count_as_the_whole_does(tmp_path, monkeypatch, splitter, line_end):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 50)
    corpus = Corpus(written(tmp_path, "a.txt", (random_text(0) + "end").replace("\n", line_end)))
    parts = TrainingText.of(splitter).parts(corpus)
    assert len(parts) > 10
    total = add_counts([WordCounter(splitter, ()).count(part, Workers(1)) for part in parts])
    assert dict(total) == dict(count_words(corpus, pre_tokenizer=splitter))


def test_metaspace_marks_the_start_of_each_line(tmp_path):
    path = written(tmp_path, "a.txt", "a b.\n\na b.")
    assert dict(count_words(path, pre_tokenizer=METASPACE)) == {"▁a": 2, "▁b.\n\n": 1, "▁b.\n": 1}
    by_lines = count_words(Corpus(path, documents="lines"), pre_tokenizer=METASPACE)
    assert dict(by_lines) == {"▁a": 2, "▁b.": 2}
    words = WordTrainer(pre_tokenizer=METASPACE).train(path)
    assert words.tokenize("a b.") == ["▁a", "▁b."]


def test_a_pattern_with_no_cuts_needs_only_a_line_at_a_time(tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr("subword.pipeline.blocks.MAX_SPAN_BYTES", 500)
    splitter = ByteLevelTokenizer(pattern=r"[^,\n]+|\n+")
    counts = count_words(written(tmp_path, "a.txt", " a b\n\n" * 500), pre_tokenizer=splitter)
    assert dict(counts) == {"ĠaĠb": 500, "ĊĊ": 500}


@pytest.mark.parametrize("name", ["a.txt", "a.py"])
def test_every_way_of_training_learns_line_ends(tmp_path, name):
    path, options = written(tmp_path, name, CODE), {"pre_tokenizer": LLAMA3, "vocab_size": 300}
    with quietly():
        plain = BPETrainer(**options).train_from_iterator(["other words"] * 2)
        trained = [
            BPETrainer(**options).train(path),
            BPETrainer(**options, superwords=0.02).train(path),
            extend(plain, path, new_tokens=40).tokenizer,
            plain.train_new_from_iterator(Corpus(path), 300),
            *compare(
                corpus=path, algorithms="bpe", vocab_sizes=300, pre_tokenizer=LLAMA3
            ).tokenizers.values(),
        ]
    for tokenizer in trained:
        assert any("Ċ" in token and len(token) > 1 for token in tokenizer.get_vocab())
