import copy
import csv
import io
import json
import os
import pickle
import sys
import threading
import unicodedata
from pathlib import Path
from types import SimpleNamespace

import pyarrow
import pyarrow.parquet
import pytest

from subword import BasicTokenizer, Corpus, SubwordError, SubwordWarning, corpus_report, count_words
from tests.reading.files import COMPRESS, written
from tests.samples import CHINESE, ITALIAN, lines_of, quietly

ROWS = [*lines_of(ITALIAN)[:40], '"Quoted", he said; twice', *lines_of(CHINESE)[:5]]
TEXT = "".join(row + "\n" for row in ROWS)


def table(delimiter, header=("id", "Text")):
    writer = csv.writer(out := io.StringIO(), delimiter=delimiter, lineterminator="\n")
    writer.writerows([header, *([number, row][-len(header) :] for number, row in enumerate(ROWS))])
    return out.getvalue()


FORMATS = {
    ".txt": TEXT,
    ".jsonl": "".join(
        json.dumps({"id": 1, "TEXT": row}, ensure_ascii=False) + "\n" for row in ROWS
    ),
    ".json": json.dumps([{"TEXT": row} for row in ROWS], ensure_ascii=False, indent=1) + "\n",
    ".csv": table(","),
    ".tsv": table("\t"),
}
SAVINGS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "blank rows": lambda text: "\n" + text.replace("\n", "\n\n"),
    "no last line end": lambda text: text[:-1],
}


def rows(corpus):
    return [row for row in corpus if row]


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_files_as_people_save_them(tmp_path, suffix, saving, small_blocks):
    for ending, compress in COMPRESS.items():
        name = f"my [語] file.v1{suffix}{ending}"
        for spelling in (name, name.upper()):
            path = written(tmp_path, spelling, compress(SAVINGS[saving](FORMATS[suffix]).encode()))
            assert rows(Corpus(path)) == ROWS


def test_line_ends_split_between_reads_are_one(tmp_path, small_blocks):
    lines = ["x" * length for length in range(1, 80)]
    assert list(Corpus(written(tmp_path, "a.txt", "\r\n".join(lines)))) == lines


@pytest.mark.parametrize("basic", [BasicTokenizer(), BasicTokenizer(False)])
def test_decomposed_accents_give_the_same_words(tmp_path, basic):
    path = written(tmp_path, "a.txt", unicodedata.normalize("NFD", TEXT))
    assert count_words(path, pre_tokenizer=basic) == count_words(iter(ROWS), pre_tokenizer=basic)


def test_parquet_and_records(tmp_path):
    columns = {"n": list(range(len(ROWS))), "body": ROWS}
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.PARQUET", row_group_size=7)
    assert list(Corpus(tmp_path / "a.PARQUET", field="Body")) == ROWS
    assert list(Corpus.from_texts({"text": row, "n": 1} for row in ROWS)) == ROWS
    assert list(Corpus(written(tmp_path, "only.csv", table(",", ["sentence"])))) == ROWS
    with pytest.raises(SubwordError, match=r"a\.PARQUET, row 1.*--field"):
        list(Corpus(tmp_path / "a.PARQUET", field="n"))


def test_a_record_is_a_row_unless_split(tmp_path):
    path = written(tmp_path, "a.jsonl", '{"text": "a\\nb"}\n{"text": null}\n{"text": "c"}')
    with pytest.warns(SubwordWarning, match="1 null"):
        assert list(Corpus(path)) == ["a\nb", "", "c"]
    assert list(Corpus.from_texts(["a\r\nb", "c"], split_lines=True)) == ["a", "b", "", "c", ""]


def test_folders_globs_and_standard_input(tmp_path, monkeypatch):
    (tmp_path / "d/e").mkdir(parents=True)
    for name in ("d/b.txt", "d/a.csv", "d/e/c.txt"):
        written(tmp_path, name, "text\n" * name.endswith("csv") + name)
    assert list(Corpus(tmp_path / "d")) == ["d/a.csv", "d/b.txt", "d/e/c.txt"]
    assert list(Corpus(f"{tmp_path}/**/*.txt")) == ["d/b.txt", "d/e/c.txt"]
    assert list(Corpus(f"{tmp_path}/d/**")) == list(Corpus(tmp_path / "d"))
    written(tmp_path, "d/.DS_Store", b"\xff")
    with pytest.warns(SubwordWarning, match="DS_Store"):
        Corpus(tmp_path / "d")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMATS[".jsonl"].encode())))
    assert list(Corpus("-", format="jsonl")) == ROWS


MENDED = {
    "utf16.txt": (TEXT.encode("utf-16"), "line 1.*--encoding", {"encoding": "utf-16"}),
    "utf16le.txt": ("plain\n".encode("utf-16-le"), "binary.*--encoding", None),
    "late.txt": (TEXT.encode() + b"caf\xe9\n", "line 47.*--errors", None),
    "cut.txt": ("a\n語".encode()[:-1], "line 2", None),
    "image.png": (b"\x89PNG\r\n\x1a\n\0\0", "leave it out", None),
    "semicolons.csv": (table(";"), "--delimiter", {"delimiter": ";"}),
    "title.csv": ("My corpus\n" + table(","), "--skip-rows", {"skip_rows": 1}),
    "title2.csv": ("Corpus,\n" + table(","), "--skip-rows", {"skip_rows": 1}),
    "title3.csv": ("Corpus\n" + table(",", ["text"]), "--skip-rows", {"skip_rows": 1}),
    "comma.csv": ("id,text\n1,a\n2,b, c\n", "line 3.*quotes", None),
    "bare.tsv": ("text\n" + TEXT, "line 42.*--no-quotes", {"quotes": False}),
    "other.csv": (table(",", ["id", "body"]), "'id', 'body'.*--field", {"field": "body"}),
    "broken.jsonl": ('{"text": "a"}\n\n{"text": "b\n', "line 3.*Broken JSON", None),
    "missing.jsonl": ('{"text": "a"}\n{"id": "b"}\n', "line 2.*no field 'text'.*--field", None),
    "number.jsonl": ('{"text": 3}\n', "line 1.*must be a string", None),
    "surrogate.jsonl": ('{"text": "\\ud800"}\n', "line 1.*surrogate", None),
    "lists.jsonl": ('{"text": "a"}\n["b"]', "line 2.*one object on each line", None),
    "cut.parquet": (b"PAR1 and no more", "Parquet", None),
    **{
        f"cut{end}": (pack(TEXT.encode())[:-20], "cut off", None)
        for end, pack in COMPRESS.items()
        if end
    },
}


@pytest.mark.parametrize("name", MENDED)
def test_a_bad_file_is_named_with_its_way_out(tmp_path, name):
    data, message, options = MENDED[name]
    written(tmp_path, "fine.txt", "fine")
    path = written(tmp_path, name, data)
    with pytest.raises(SubwordError, match=f"{name}.*{message}"):
        count_words(tmp_path)
    if options:
        assert rows(Corpus(path, **options)) == ROWS


def test_errors_go_to_the_codec(tmp_path):
    path = written(tmp_path, "a.txt", b"caf\xe9\n")
    assert list(Corpus(path, errors="replace")) == ["caf\ufffd"]
    assert list(Corpus(path, encoding="cp1252")) == ["café"]
    for options in (
        {"encoding": "klingon"},
        {"errors": "shrug"},
        {"errors": "namereplace"},
        {"encoding": "hex"},
    ):
        with pytest.raises(SubwordError, match=r"--(encoding|errors)"):
            Corpus(path, **options)


def test_ranges_cover_a_file_and_keep_its_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 500)
    parts = Corpus(written(tmp_path, "a.txt", "\ufeff" + TEXT.replace("\n", "\r\n"))).parts()
    assert len(parts) > 10
    assert [row for part in parts for row in part] == ROWS
    with pytest.raises(SubwordError, match="line 47"):
        list(Corpus(written(tmp_path, "b.txt", TEXT.encode() + b"\xff")).parts()[-1])


def test_what_could_be_misread_is_reported(tmp_path):
    with pytest.warns(SubwordWarning, match="line 2.*--no-quotes"):
        list(Corpus(written(tmp_path, "a.tsv", 'id\ttext\n1\t"So he\n2\tsaid\tso"\n')))
    with pytest.warns(SubwordWarning, match="--format"):
        Corpus(written(tmp_path, "part-00000", "{}"), field="text")
    for name, data in {"a.gz": b"", "a.txt": "a".encode("utf-16"), "a.counts": b"PK"}.items():
        with pytest.raises(SubwordError, match=name):
            list(Corpus(written(tmp_path, name, data), errors="replace"))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=written, args=(tmp_path, "pipe", TEXT), daemon=True).start()
    assert list(Corpus(tmp_path / "pipe")) == ROWS


def test_paths_and_texts_are_told_apart():
    assert corpus_report([str(ITALIAN)]).lines == len(lines_of(ITALIAN))
    assert dict(count_words(iter([".", "a"]))) == {".": 1, "a": 1}
    with pytest.raises(SubwordError, match="No file found"):
        count_words(iter(["missing.txt", str(ITALIAN)]))


@pytest.mark.parametrize("switch", ["quotes", "split_lines"])
def test_a_switch_is_true_or_false(switch):
    with pytest.raises(SubwordError, match=f"{switch} must be True or False"):
        Corpus(ITALIAN, **{switch: None})


def test_a_pickle_has_the_files_that_were_found_and_no_trace_of_use(tmp_path, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 500)
    written(tmp_path, "a.jsonl", FORMATS[".jsonl"])
    files = Corpus(tmp_path, field="TEXT")
    written(tmp_path, "later.jsonl", '{"TEXT": "not found"}')
    for corpus in (files, Corpus.from_texts(ROWS)):
        unused = pickle.dumps(corpus)
        assert list(corpus) == list(pickle.loads(unused)) == list(copy.deepcopy(corpus)) == ROWS
        assert pickle.dumps(corpus) == unused
        assert b"subword.reading" not in unused
    parts = pickle.loads(pickle.dumps(files.parts()))
    assert len(parts) > 10
    assert [row for part in parts for row in part] == ROWS


@pytest.mark.parametrize(
    ("release", "documents", "records"), [("version1", 2, 4), ("version2", 1, 3)]
)
def test_a_stored_corpus_keeps_its_rule_for_documents(release, documents, records):
    path = Path(__file__).parents[1] / "stored" / release / "pickles" / "corpus_of_texts.pickle"
    stored = pickle.loads(path.read_bytes())
    assert corpus_report(pickle.loads(pickle.dumps(stored))).documents == documents
    assert corpus_report(list(stored)).documents == records


@pytest.mark.parametrize("is_first", [True, False])
def test_a_stored_corpus_reads_each_file_as_it_did(tmp_path, is_first):
    conllu = ["# text = Hi", "\t".join("1_________")]
    lines = {
        "a.FA": [">seq", "ACGT" * 6, "ACGT"],
        "a.fna.gz": ["سلام"],
        "a.conllu": conllu,
        "a.py": ["a", "", "b"],
        "a.tsv": ["id\ttext", '1\t"So', '2\the"'],
        "a.jsonl": ['{"text": "a", "text": "b"}'],
    }
    rows = lines | {"a.jsonl": ["b"]} | ({} if is_first else {"a.tsv": ["So\n2\the"]})
    sources = []
    for name, each in lines.items():
        pack = COMPRESS[".gz" if name.endswith(".gz") else ""]
        found = vars(Corpus(written(tmp_path, name, pack("\n".join(each).encode()))).sources[0])
        kept = {key: found[key] for key in ("name", "filesystem", "path", "size")}
        sources.append(SimpleNamespace(**kept))
    options = {"format": None, "quotes": True, "split_lines": False}
    if is_first:
        attributes = {f"_{name}": value for name, value in options.items()}
    else:
        attributes = {"_options": SimpleNamespace(**options, documents="blank-lines")}
    stored = Corpus.__new__(Corpus)
    stored.__setstate__(attributes | {"_sources": sources, "_texts": None})
    with quietly():
        for corpus in (stored, pickle.loads(pickle.dumps(stored))):
            assert [list(file) for file in corpus.files()] == list(rows.values())
