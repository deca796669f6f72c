"""What a document is, against an obvious twin, in one piece and in a cluster's parts."""

import json
import random
import re
import warnings
from itertools import groupby

import pytest

from subword import (
    ByteLevelTokenizer,
    Corpus,
    SubwordError,
    SubwordWarning,
    corpus_report,
    count_words,
)
from subword.reading.options import DOCUMENTS
from tests.reading.files import written

PIECES = ["a", "語", " ", "\u3000", "\n", "\n\n", "\r\n", "word " * 9]


def between_blanks(rows):
    return [list(run) for full, run in groupby(rows, lambda row: bool(row.strip())) if full]


def lines(text):
    return re.split("\r?\n", text)


def expected(files, is_text, documents, split_lines):
    """`files` has the records of each. A text file's are its lines."""
    records = [record for file in files for record in file]
    rows = lines if split_lines or documents == "lines" else lambda record: [record]
    if documents is None and is_text:
        return [document for file in files for document in between_blanks(file)]
    if documents == "blank-lines":
        ends = [""] * (split_lines and not is_text)
        return between_blanks([row for record in records for row in rows(record) + ends])
    if documents == "lines":
        found = [[line] for record in records for line in lines(record)]
    elif documents in (None, "records"):
        found = map(rows, records)
    elif is_text and not split_lines:
        found = [["\n".join(file)] for file in files]
    else:
        found = [[row for record in file for row in rows(record)] for file in files]
    return [full for document in found if (full := [row for row in document if row.strip()])]


def documents_of(parts):
    chunks = [chunk for part in parts for chunk in part.chunks(breaks=True)]
    data = b"".join(chunk.data.replace(bytes([chunk.row_end]), b"\xff") for chunk in chunks)
    return between_blanks(row.decode() for row in data.split(b"\xff"))


@pytest.mark.parametrize("documents", [None, *DOCUMENTS])
@pytest.mark.parametrize("split_lines", [False, True])
@pytest.mark.parametrize("is_text", [False, True])
def test_documents_equal_their_twin(
    tmp_path, monkeypatch, small_blocks, documents, split_lines, is_text
):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 60)
    rng, options = random.Random(0), {"documents": documents, "split_lines": split_lines}
    for _ in range(15):
        files = [
            ["".join(rng.choices(PIECES, k=rng.randrange(6))) for _ in range(8)]
            + ["the", "end\nof it"]
            for _ in range(3)
        ]
        if is_text:
            stored, files = map("\n".join, files), [lines("\n".join(file)) for file in files]
        else:
            stored = ["".join(json.dumps({"text": t}) + "\n" for t in file) for file in files]
        suffix = "txt" if is_text else "jsonl"
        paths = [written(tmp_path, f"{n}.{suffix}", data) for n, data in enumerate(stored)]
        with warnings.catch_warnings(action="ignore"):  # text has no records to split
            corpus = Corpus(paths, **options)
        right = expected(files, is_text, documents, split_lines)
        assert documents_of([corpus]) == documents_of(corpus.parts()) == right
        assert corpus_report(corpus).documents == len(right)
        assert [row for row in corpus if row.strip()] == [row for rows in right for row in rows]
        if not is_text and documents != "files":
            texts = [record for file in files for record in file]
            assert documents_of([Corpus.from_texts(texts, **options)]) == right


def test_a_record_keeps_its_line_ends_and_gets_no_blank_row():
    texts = ["a\r\n\r\nb\n", "c"]
    assert list(Corpus.from_texts(texts, documents="records")) == texts


def test_whole_files_let_line_ends_be_learnt(tmp_path, small_blocks):
    path = written(tmp_path, "a.py", "if a:\r\n    b\r\n\r\n" * 100)
    gpt2 = ByteLevelTokenizer(pattern="gpt2")
    counts = count_words(Corpus(path, documents="files"), pre_tokenizer=gpt2)
    assert (counts["ĊĠĠĠ"], counts["Ċ"], counts["ĊĊ"]) == (100, 198, 1)


def test_documents_that_the_corpus_does_not_have(tmp_path):
    with pytest.warns(SubwordWarning, match="each of its lines is taken as a record"):
        Corpus(written(tmp_path, "a.txt", "a"), documents="records")
    with pytest.raises(SubwordError, match='documents="records"'):
        Corpus.from_texts(["a"], documents="files")
    with pytest.raises(SubwordError, match="documents must be one of"):
        Corpus([], documents="record")
