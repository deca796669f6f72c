"""Corpora open as they are published, and what may be misread is reported."""

import io
import json
import random
import tarfile
import tracemalloc

import pytest

from subword import Corpus, SubwordError, SubwordWarning
from tests.reading.files import COMPRESS, parquet, written

NEWS = '"3","Rates rise","The bank raised rates."\n"2","Cup final","The home side won."\n'
STORIES = ["The bank raised rates.", "The home side won."]
WIKI = (
    '<doc id="1" url="u" title="Pear">\nPear\n\nA pear is a fruit.\n</doc>\n'
    '<doc id="2" url="u" title="R&amp;B">\nR&amp;B\n\n1 &lt; 2\n\n</doc>\n'
)
WORD = "1\tDogs\tdog\tNOUN\t_\t_\t2\tnsubj\t_\t_\n"


@pytest.mark.parametrize("field", [3, "3"])
def test_a_table_without_a_header(tmp_path, field):
    path = written(tmp_path, "news.csv", NEWS)
    assert list(Corpus(path, header=False, field=field)) == STORIES
    with pytest.warns(SubwordWarning, match="line 1 does not look like a header.*--no-header"):
        assert list(Corpus(path, field=field)) == STORIES[1:]


def test_a_row_of_text_is_never_a_header_in_silence(tmp_path):
    path = written(tmp_path, "news.csv", NEWS)
    with pytest.raises(SubwordError, match=r"does not look like a header.*--no-header"):
        list(Corpus(path))
    for field in (STORIES[0], "Rates rise"):
        with pytest.warns(SubwordWarning, match="--no-header"):
            list(Corpus(path, field=field))
    for field in (None, "text", 4):
        with pytest.raises(SubwordError, match="number, from 1 to 3"):
            list(Corpus(path, header=False, field=field))
    with pytest.warns(SubwordWarning, match="'win cash' was taken as the header.*--no-header"):
        list(Corpus(written(tmp_path, "sms.tsv", "spam\twin cash\nham\tok\n"), field=2))
    path = written(tmp_path, "one.csv", "apple\npear\nplum\n")
    with pytest.warns(SubwordWarning, match="'apple' was taken as the header.*--no-header"):
        assert list(Corpus(path)) == ["pear", "plum"]
    assert list(Corpus(path, header=True)) == ["pear", "plum"]
    assert list(Corpus(path, header=False)) == ["apple", "pear", "plum"]


@pytest.mark.parametrize(
    ("header", "field"),
    [(",0,1", "1"), ("id,2019,summary", "summary"), ("id,Why did you go?,comment", "comment")],
)
def test_real_headers_pass(tmp_path, header, field):
    assert list(Corpus(written(tmp_path, "a.csv", f"{header}\n1,2,one\n"), field=field)) == ["one"]


def test_columns_by_number_in_every_format(tmp_path):
    files = {"a.tsv": "n\tbody\n1\tone\n", "a.jsonl": '{"n": 1, "abstract": "one"}'}
    for name, data in (files | {"a.parquet": parquet(n=[1], abstract=["one"])}).items():
        path = written(tmp_path, name, data)
        assert list(Corpus(path, field=2)) == list(Corpus(path, field="2")) == ["one"]
        with pytest.raises(SubwordError, match="no field 3"):
            list(Corpus(path, field=3))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("ascii_only", [True, False])
def test_a_json_array(tmp_path, indent, ascii_only, small_blocks, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 50)
    texts = ["one", 'a "b"\\\n語😀' * 9, "", "two"]
    records = [{"n": 10**30, "more": [{"text": 1.5}], "text": text} for text in texts]
    for items in (records, texts):
        data = "\ufeff\n" + json.dumps(items, indent=indent, ensure_ascii=ascii_only)
        (part,) = Corpus(written(tmp_path, "a.json", data)).parts()
        assert list(part) == texts


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ('[{"text": "a"}, {"text": "b"}', "after 2 records: Broken JSON"),
        ('[{"text": "a"}, {"text": "b', "after 1 records: Broken JSON"),
        ('[{"text": "a"}]\n[{"text": "b"}]', "Broken JSON"),
        ('[{"text": "a\\x"}]', "Broken JSON"),
        ('[{"text": "a"},]', "after 1 records: Broken JSON"),
        ('[{"text": "a"} {"text": "b"}]', "after 1 records: Broken JSON"),
        ('[{"text": oops}' + ', {"text": "b"}' * 99 + "]", "after 0 records: Broken JSON"),
        ('[{"text": "a"}, [1]]', "record 2: It is not a JSON object"),
        ('[{"text": "a"}, {"id": 1}]', "record 2.*no field 'text'"),
        ('[{"text": "' + "a" * 500, "has a record of over"),
    ],
)
def test_a_bad_json_array(tmp_path, data, message, small_blocks, monkeypatch):
    monkeypatch.setattr("subword.reading.plain.MAX_RECORD_BYTES", 200)
    with pytest.raises(SubwordError, match=rf"a\.json.*{message}"):
        list(Corpus(written(tmp_path, "a.json", data)))


@pytest.mark.parametrize("form", ["{}\n", "[{}]"])
def test_numbers_and_depth_in_json(tmp_path, form, small_blocks):
    for other in ("9" * 5000, "NaN", "-Infinity", "1.5e-400", "false", "[" * 200 + "]" * 200):
        for spaces in range(37):  # a read ends at each place in it
            record = "{" + " " * spaces + f'"other": {other}, "text": "one"}}'
            assert list(Corpus(written(tmp_path, "a.json", form.format(record)))) == ["one"]
    deep = '{"text": "one", "other": ' + "[" * 500_000 + "]" * 500_000 + "}"
    with pytest.raises(SubwordError, match=r"a\.json, \w+ 1: It is nested too deeply"):
        list(Corpus(written(tmp_path, "a.json", form.format(deep))))


def test_an_empty_json_array(tmp_path):
    assert list(Corpus(written(tmp_path, "a.json", " [\n] "))) == []


CHATS = [
    {"messages": [{"role": "user", "content": "Hi"}, {"role": "bot", "content": "Hello\nyou"}]},
    {"messages": []},
    {"messages": [{"role": "bot"}, {"role": "bot", "content": None}, {"content": "Bye"}]},
]


@pytest.mark.parametrize("ending", ["", ".gz"])
def test_chat_records(tmp_path, ending, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 10)
    files = {
        "a.jsonl": "\n".join(map(json.dumps, CHATS)).encode(),
        "a.json": json.dumps(CHATS).encode(),
        "a.parquet": parquet(messages=[chat["messages"] for chat in CHATS]),
    }
    texts = ["Hi\nHello\nyou", "", "Bye"]
    assert list(Corpus.from_texts(CHATS, field="messages.content")) == texts
    for name, data in files.items():
        path = written(tmp_path, name + ending, COMPRESS[ending](data))
        for field in (None, "messages", "messages.contnet"):
            with pytest.raises(SubwordError, match=rf"{name}.* 1: .*--field messages\.content\)"):
                list(Corpus(path, field=field))
        for field in ("messages.content", "Messages.CONTENT"):
            assert [row for part in Corpus(path, field=field).parts() for row in part] == texts


@pytest.mark.parametrize(
    ("record", "field", "text"),
    [
        ({"a": {"b": {"c": "one"}}}, "a.b.c", "one"),
        ({"a": {"b": "nested"}, "a.b": "flat"}, "a.b", "flat"),
        ({"a.b": {"c": "one"}}, "a.b.c", "one"),
        ({"a": [["one", "two"], ["three"]]}, "a", "one\ntwo\nthree"),
        ({"m": [{"c": "one"}, {"c": [{"url": "u"}, {"text": "two"}]}]}, "m.c.text", "one\ntwo"),
    ],
)
def test_paths_to_a_field(record, field, text):
    assert list(Corpus.from_texts([record], field=field)) == [text]


@pytest.mark.parametrize("value", ['{"b": "in a string"}', {"b": 1}, [{"b": "one"}, {"b": 2}], {}])
def test_a_path_that_leads_to_no_text(value):
    with pytest.raises(SubwordError, match=r"Row 0: The field 'a.*--field"):
        list(Corpus.from_texts([{"a": value}], field="a.b"))


FASTA = "; a comment\n>one a > b\nMKTAY\nIAKQ* \n\n>none\n>two\nacgt NN\nAC"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_fasta(tmp_path, line_end, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 7)
    data = ("\ufeff" + FASTA.replace("\n", line_end)).encode()
    for name in ("a.fa", "a.FASTA", "a.faa", "a.fna"):
        for ending, compress in COMPRESS.items():
            corpus = Corpus(written(tmp_path, name + ending, compress(data)))
            parts = corpus.parts()
            assert (len(parts) > 1) == (ending == "")
            assert list(corpus) == ["MKTAYIAKQ*", "", "acgtNNAC"]
            assert [row for part in parts for row in part] == list(corpus)


def test_what_is_not_fasta(tmp_path, monkeypatch):
    path = written(tmp_path, "train.fa", "سلام\n")
    with pytest.raises(SubwordError, match=r"train\.fa, line 1.*--format text"):
        list(Corpus(path))
    assert list(Corpus(path, format="text")) == ["سلام"]
    with pytest.raises(SubwordError, match="line 2"):
        list(Corpus(written(tmp_path, "joined.fa", ">a\nAC>b\nGT\n")))
    monkeypatch.setattr("subword.reading.plain.MAX_RECORD_BYTES", 200)
    with pytest.raises(SubwordError, match="has a record of over"):
        list(Corpus(written(tmp_path, "long.fa", ">a\n" + "ACGT\n" * 99)))


def test_a_stray_quotation_mark_in_a_tsv(tmp_path):
    path = written(tmp_path, "a.tsv", 'id\ttext\n1\t"So\n2\the\n\n3\tsaid"\n')
    with pytest.raises(SubwordError, match=r"line 2.* up to 5.*--no-quotes.*csv --delimiter '\\t'"):
        list(Corpus(path))
    assert list(Corpus(path, quotes=False)) == ['"So', "he", "", 'said"']
    assert list(Corpus(path, format="csv", delimiter=r"\t")) == ["So\n2\the\n\n3\tsaid"]
    sheet = 'id\ttext\n1\t"So\nhe ""said"""\n2\t"a\tb"\n3\t"end\n"\n'
    assert list(Corpus(written(tmp_path, "b.tsv", sheet))) == ['So\nhe "said"', "a\tb", "end\n"]


@pytest.mark.parametrize("lines", [['"So', "he", 'said"'], ['"So', '"'], ['"', "", '"']])
def test_a_stray_quotation_mark_in_a_tsv_of_one_column(tmp_path, lines):
    path = written(tmp_path, "a.tsv", "\n".join(["text", *lines, "end"]))
    with pytest.warns(SubwordWarning, match=r"a\.tsv, line 2: quotation marks join"):
        joined = list(Corpus(path))
    assert len(joined) == 2
    assert list(Corpus(path, quotes=False)) == [*lines, "end"]
    assert list(Corpus(path, format="csv", delimiter="\t")) == joined


def test_a_spreadsheets_tsv_of_one_column(tmp_path):
    path = written(tmp_path, "a.tsv", 'text\r\n"He ""said"""\r\n"a\tb"\r\n')
    assert list(Corpus(path)) == ['He "said"', "a\tb"]


@pytest.mark.parametrize("form", ["{}\n", "[{}]"])
def test_a_key_that_comes_twice(tmp_path, form):
    def read(record, field=None):
        return list(Corpus(written(tmp_path, "a.json", form.format(record)), field=field))

    for record, field in [
        ('{"text": "a", "t\\u0065xt": "b"}', None),
        ('{"TEXT": "a", "TEXT": null}', None),
        ('{"m": [{"c": "a"}, {"c": "b", "c": "c"}]}', "m.c"),
        ('{"m": {"c": "a"}, "m": {"c": "b"}}', "m.c"),
    ]:
        with pytest.raises(SubwordError, match=r"a\.json, \w+ 1: .* comes 2 times"):
            read(record, field)
    assert read('{"id": 1, "id": "2", "text": "a", "text": "a", "m": {"text": "b"}}') == ["a"]
    assert read('{"m": {"c": "a", "d": "1", "d": "2"}}', "m.c") == ["a"]
    assert read('{"text": ["a", "b"]}') == ["a\nb"]


def test_a_json_array_is_streamed(tmp_path):
    path = written(tmp_path, "a.json", json.dumps([{"text": "word " * 2000}] * 2000))
    assert next(iter(Corpus(path)))
    tracemalloc.start()
    try:
        assert sum(1 for _ in Corpus(path)) == 2000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 4
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("form", ["{}\n", "[{}]"])
def test_half_a_character_in_json(tmp_path, form):
    path = written(tmp_path, "s.json", form.format('{"text": "a \\ud83d b"}'))
    assert list(Corpus(path, errors="replace")) == ["a \ufffd b"]
    assert list(Corpus(path, errors="ignore")) == ["a  b"]
    with pytest.raises(SubwordError, match=r"lone surrogate.*--errors replace"):
        list(Corpus(path))


def test_an_array_gives_the_texts_of_json_lines(tmp_path, small_blocks):
    rng = random.Random(0)
    parts = ["\ud83d", "\ude00", "😀", "\\", "ud83d", '"', "한", "a", " ", "\0", "\uffff"]
    texts = ["".join(rng.choices(parts, k=rng.randrange(40))) for _ in range(200)]
    records = [json.dumps({"other": "\udc00", "text": text}) for text in texts]
    array = written(tmp_path, "a.json", f"[{','.join(records)}]")
    lines = written(tmp_path, "a.jsonl", "\n".join(records))
    for errors in ("replace", "ignore", "backslashreplace"):
        assert list(Corpus(array, errors=errors)) == list(Corpus(lines, errors=errors))


@pytest.mark.parametrize("later", [{"text": "two"}, {"id": "a2", "text": "two"}, {"b": "two"}])
def test_a_field_that_was_only_chosen_for_want_of_another(tmp_path, later, monkeypatch):
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 5)
    path = written(tmp_path, "a.jsonl", '{"id": "a1"}\n' + json.dumps(later))
    for corpus in (Corpus(path), Corpus(path).parts()[-1]):
        with pytest.raises(SubwordError, match=r"line 2.*line 1 has no field 'text'.*only.*'id'"):
            list(corpus)
    with pytest.raises(SubwordError, match=r"Row 1.*row 0 has no field 'text'"):
        list(Corpus.from_texts([{"id": "a1"}, later]))
    assert list(Corpus.from_texts([{"body": "a"}, {"body": "b", "n": 1}])) == ["a", "b"]


def test_wikiextractor(tmp_path):
    path = written(tmp_path, "AA/wiki_00", WIKI)
    lines = ["Pear", "A pear is a fruit.", "", "R&B", "1 < 2", ""]
    assert list(Corpus(tmp_path, format="wikiextractor")) == lines
    articles = ["Pear\n\nA pear is a fruit.", "R&B\n\n1 < 2"]
    assert list(Corpus(path, format="wikiextractor", documents="records")) == articles
    for bad, message in {
        WIKI[:-7]: "cut off",
        WIKI.replace("</doc>\n", "", 1): "line 5.*no </doc>",
        '{"text": "a"}': "--format jsonl",
    }.items():
        with pytest.raises(SubwordError, match=f"wiki_01.*{message}"):
            list(Corpus(written(tmp_path, "wiki_01", bad), format="wikiextractor"))


def test_conllu(tmp_path):
    data = f"# newdoc id = 1\n# text = Dogs\n# text_en = x\n{WORD}\n# newdoc\n# text = Bark\n{WORD}"
    assert list(Corpus(written(tmp_path, "a", data), format="conllu")) == ["Dogs", "", "Bark"]
    with pytest.raises(SubwordError, match=r"line 10.*# text ="):
        list(Corpus(written(tmp_path, "a", f"{data}\n{WORD}"), format="conllu"))


def tar_of(text):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        (member := tarfile.TarInfo("a.txt")).size = len(text)
        archive.addfile(member, io.BytesIO(text))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("part-00000", '{"id": 1, "text": "one"}\n', "JSON Lines.*--format jsonl"),
        ("dump.txt", '[\n  {\n    "text": "one"}]', "JSON array.*--format jsonl"),
        ("wiki_00", WIKI, "WikiExtractor.*--format wikiextractor"),
        ("a.ud", f"# text = Dogs bark\n{WORD}", "CoNLL-U.*--format conllu"),
        ("a.txt", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.seq", ">one\n" + "ACGT" * 15 + "\n", "FASTA.*--format fasta"),
        ("a.warc.wet", "WARC/1.0\r\nWARC-Type: warcinfo\r\n", "WARC or WET"),
        ("a.tar", tar_of(b"word\n" * 2000), "tar archive"),
    ],
    ids=lambda value: str(value)[:10],
)
def test_what_is_plainly_not_prose_gets_one_warning(tmp_path, name, data, message):
    paths = [written(tmp_path, f"{folder}/{name}", data) for folder in "ab"]
    with pytest.warns(SubwordWarning, match=message) as caught:
        rows = list(Corpus(paths, errors="replace"))
    assert len(caught) == 1
    assert list(Corpus(paths, errors="replace", format="text")) == rows


def test_a_tar_archive_opens_as_the_warning_says(tmp_path):
    assert list(Corpus(f"tar://**::{written(tmp_path, 'a.tar', tar_of(b'one'))}")) == ["one"]


@pytest.mark.parametrize("start", ["{curly} prose", "[1] A note", "# A title", "<b>Bold", "1\tOne"])
def test_prose_gets_none(tmp_path, start):
    assert list(Corpus(written(tmp_path, "a", start))) == [start]


@pytest.mark.parametrize(
    ("name", "option"),
    [
        ("a.txt", {"field": "body"}),
        ("a.txt", {"split_lines": True}),
        ("a.txt", {"skip_rows": 1}),
        ("a.jsonl", {"header": False}),
        ("a.jsonl", {"delimiter": ";"}),
        ("a.jsonl", {"quotes": False}),
        ("a.parquet", {"encoding": "cp1252"}),
        ("a.parquet", {"errors": "replace"}),
    ],
)
def test_an_option_that_no_file_can_use_is_reported(tmp_path, name, option):
    with pytest.warns(SubwordWarning, match=f"{next(iter(option))}=.* has no effect"):
        Corpus(written(tmp_path, name, ""), **option)
    Corpus([tmp_path / name, written(tmp_path, "b.csv", "")], **option)


def test_options_for_texts_in_memory():
    with pytest.warns(SubwordWarning, match="field='body' has no effect"):
        assert list(Corpus.from_texts(["a"], field="body")) == ["a"]
    assert list(corpus := Corpus.from_texts(iter("a"))) == ["a"]
    with pytest.warns(SubwordWarning, match="read before"):
        assert list(corpus) == []


@pytest.mark.parametrize(
    "option",
    [{"field": 0}, {"field": ["a"]}, {"header": "no"}, {"quotes": "no"}, {"delimiter": 1}],
)
def test_a_wrong_option_is_refused(option):
    with pytest.raises(SubwordError, match=next(iter(option))):
        Corpus([], **option)
