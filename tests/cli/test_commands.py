import io
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from subword import TokenDataset, WordCounts, count_words, load
from subword.cli.app import app
from tests.samples import ENGLISH, ITALIAN, contents, lines_of

SUBWORD = [sys.executable, "-m", "subword"]
COMMANDS = app.commands


@pytest.fixture
def saved(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path / "tok")
    return tmp_path / "tok"


def test_help_does_not_import_numba():
    code = "import sys, subword.cli; sys.exit(bool({'numba', 'numpy'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert b"compare" in subprocess.check_output([*SUBWORD, "--help"])


@pytest.mark.parametrize("name", COMMANDS)
def test_help_at_80_columns_is_whole_and_plain(run, monkeypatch, name):
    monkeypatch.setenv("COLUMNS", "80")
    printed = run(name, "--help")
    assert max(map(len, printed.splitlines())) <= 80
    assert not re.findall(r"<\w|\b(?:bool|str|int|float)\b|list\[|…", printed)
    words = set(re.findall(r"[\w-]+", printed))
    flowing = " ".join(printed.split())
    for parameter in COMMANDS[name].params:
        if parameter.param_type_name == "option":
            assert {*parameter.opts, *parameter.secondary_opts} <= words
            assert parameter.help in flowing
    assert COMMANDS[name].help in " ".join(run("--help").split())


def test_help_lists_flags_under_their_headings(run):
    sections = {part.partition(":")[0]: part for part in run("train", "--help").split("\n\n")}
    assert "--scheduler ADDRESS" in sections["Running"]
    assert "--skip-rows N" in sections["Reading"]


@pytest.mark.parametrize("algorithm", ["wordpiece", "bpe", "char", "word"])
def test_train(run, algorithm):
    options = ["--cased", "--never-split", "C++", "--special-token", "<unk>", "--prefix", "@@"]
    printed = run(
        "train", ITALIAN, "-o", "tok", "--algorithm", algorithm, "--vocab-size", 900, *options
    )
    assert "Counting words: 0.3 MB" in printed
    tokenizer = load("tok")
    assert (tokenizer.algorithm, tokenizer.tokenize("C++ è")) == (algorithm, ["C++", "è"])


def test_count_then_train(run, tmp_path):
    run("count", ENGLISH, "-o", "en.counts", "--cased")
    printed = run(
        "count",
        "en.counts",
        ITALIAN,
        "--weight",
        1,
        "--weight",
        3,
        "--max-words",
        9000,
        "-o",
        "mix",
    )
    mixed = WordCounts.load("mix")
    expected = WordCounts.load("en.counts") + 3 * count_words(
        ITALIAN, pre_tokenizer=mixed.pre_tokenizer
    )
    assert mixed == expected.limited(9000)
    assert f"dropped {len(expected) - 9000:,}" in printed
    assert "--no-header" in run("train", "en.counts", "-o", "a", "--no-header", fails=True)
    run("train", "en.counts", "-o", "a", "--vocab-size", 700)
    run("train", ENGLISH, "-o", "b", "--vocab-size", 700, "--cased")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


def test_encode_and_decode(run, saved, tmp_path, wordpiece, small_blocks):
    printed = run("encode", saved, ENGLISH, "--add-special-tokens", "-q")
    rows = wordpiece.encode_batch(lines_of(ENGLISH)).tolist()
    assert printed == "".join(" ".join(map(str, row)) + "\n" for row in rows)
    (tmp_path / "ids.txt").write_text(printed)
    assert run(
        "decode", saved, "ids.txt", "--skip-special-tokens"
    ).splitlines() == wordpiece.batch_decode(rows, True)
    assert run("decode", saved, "[2,", "3]") == "[CLS] [SEP]\n"
    assert run("encode", saved, "--text", "The the", "--tokens", "-q") == "the the\n"
    run("encode", saved, ENGLISH, "-o", "data")
    assert len(TokenDataset.open("data", wordpiece)) == len(rows)


def test_mlm(run, saved, tmp_path):
    options = ["--next-sentence", "--whole-word", "--max-length", 64, "--dupe-factor", 2]
    printed = run("mlm", saved, ENGLISH, "-o", "a", "--show", 1, *options)
    labels = np.load("a/next_sentence_label.npy")
    assert f"random next sentence: {labels.mean():.1%}" in printed
    assert "[MASK]→" in printed
    assert np.load("a/labels.npy").shape == np.load("a/input_ids.npy").shape == (len(labels), 64)
    run("encode", saved, ENGLISH, "-o", "data")
    run("mlm", saved, "data", "-o", "b", *options)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert "go on in further rows" in run(
        "mlm", saved, "data", "-o", "b", "--field-names", "google", "--show", 1
    )
    assert not {"labels.npy", "next_sentence_label.npy"} & set(contents(tmp_path / "b"))
    assert set(contents(tmp_path)) == {"a", "b", "data", "tok"}


def test_an_unquoted_glob_of_held_out_files_is_pointed_out(run, tmp_path):
    (tmp_path / "held").mkdir()
    for name in ("a", "b"):
        (tmp_path / f"held/{name}.txt").write_text(f"Some text, {name}.")
    command = ("compare", ENGLISH, "--vocab-size", 300, "--heldout")
    assert "b.txt lies beside" in run(*command, "held/a.txt", "held/b.txt")
    assert "lies beside" not in run(*command, "held/*.txt")


def test_compare_stats_explain_and_extend(run, saved, tmp_path):
    printed = run("compare", ENGLISH, "--vocab-size", 800, "--html", "page.html")
    assert all(part in printed for part in ("bpe", "wordpiece", "Rényi", "overlap", "##"))
    assert "<svg" in (tmp_path / "page.html").read_text("utf-8")
    found = json.loads(
        run("compare", "--tokenizer", saved, "--heldout", ENGLISH, "--heldout", ITALIAN, "--json")
    )
    assert [result["heldout"] for result in found["results"]] == [ENGLISH.name, ITALIAN.name]
    assert json.loads(run("stats", ENGLISH, "--json"))["lines"] == len(lines_of(ENGLISH))
    assert "lines cut at 64" in run("stats", ENGLISH, "--tokenizer", saved, "--max-length", 64)
    assert "[bold]\\x1b" in run("explain", saved, "[bold]\x1b")
    run("extend", saved, ITALIAN, "-n", 20, "-o", "more")
    listed = json.loads((tmp_path / "more/subword_new_tokens.json").read_bytes())["tokens"]
    assert [item["id"] for item in listed] == list(range(5000, 5020))


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train missing.txt -o tok", "No file found at missing.txt"),
        ("train bad.txt -o tok", "bad.txt, line 2"),
        ("train empty.txt -o tok", "empty"),
        ("train good.txt -o good.txt", "is a file"),
        ("train good.txt -o tok --vocab-size 6", "at least"),
        ("train good.txt -o tok --algorithm bpe --score ratio", "WordPiece's"),
        ("train good.txt -o tok --weight 1 --weight 2", "2 weights"),
        ("train good.txt -o tok --pattern (", "not a valid pattern"),
        ("count good.txt -o good.txt", "an input too"),
        ("compare good.txt", "--heldout"),
        ("mlm tok good.txt -o out --next-sentence", "two documents"),
        ("mlm tok missing.txt -o out --mask-rate 15", "from 0 to 1"),
        ("encode tok bad.txt -o out", "bad.txt, line 2"),
        ("encode good.txt good.txt", "unknown token"),
        ("decode tok 5 -100", "-100"),
        ("stats zip://*::good.txt", "Cannot read"),
        ("compare --tokenizer tok --heldout good.txt --html good.txt", "an input too"),
        ("compare --tokenizer tok --heldout good.txt --score ratio", "need a corpus"),
        ("train good.txt -o tok --documents record", "documents must be one of"),
        ("decode tok --skip-specials 5", "No such option: --skip-specials"),
        ("decode tok good.txt", "good.txt, line 1"),
        ("decode tok 5 --encoding cp1252", "--encoding is for files"),
        ("encode tok --text a --no-quotes", "--no-quotes says how to read a corpus"),
        ("encode tok good.txt --scheduler unused", "--scheduler is for writing"),
        ("extend tok --terms good.txt -o out --scheduler unused", "not to --terms"),
        ("compare --tokenizer tok --heldout good.txt --scheduler unused", "need a corpus"),
        ("compare --tokenizer tok --heldout good.txt --cased", "need a corpus"),
    ],
)
def test_errors_are_one_line_and_change_nothing(run, saved, tmp_path, command, message):
    for name, data in {"good.txt": b"the cat\n", "bad.txt": b"a\n\xe9\n", "empty.txt": b""}.items():
        (tmp_path / name).write_bytes(data)
    before = contents(tmp_path), contents(saved)
    last_line = run(*command.split(), fails=True).splitlines()[-1]
    assert last_line.startswith("error: ")
    assert message in last_line
    assert (contents(tmp_path), contents(saved)) == before


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("mlm tok c.txt -o m --show 1", rb"\u2192"),
        ("train c.txt -o 模型 --vocab-size 100", rb"Wrote \u6a21\u578b"),
        ("stats c.txt --json", rb'"\u732b"'),
    ],
)
def test_what_the_outputs_encoding_lacks_is_escaped(run, saved, monkeypatch, command, printed):
    (saved.parent / "c.txt").write_text("the cat 猫 sat on the mat\n" * 3, "utf-8")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", output := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        run(*command.split())
    output.flush()
    assert printed in output.buffer.getvalue()


def test_closed_streams_are_empty_ones(run, saved, monkeypatch, wordpiece):
    with monkeypatch.context() as patch:
        for stream in ("stdin", "stdout", "stderr"):
            patch.setattr(sys, stream, None)
        run("encode", saved, "--text", "a")
        run("encode", saved, ITALIAN, "-", "-o", "data")
    assert len(TokenDataset.open("data", wordpiece)) == len(lines_of(ITALIAN))


def test_reading_flags(run, saved, tmp_path):
    (tmp_path / "a.csv").write_text('1,"the\nman"\n2,a\n')
    command = ["encode", saved, "a.csv", "--no-header", "--field", 2, "--tokens", "-q"]
    assert run(*command) == "the man\na\n"
    assert run(*command, "--documents", "lines") == "the\nman\na\n"


def test_a_missing_extra_says_how_to_install_it(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert 'pip install ".[report]"' in run("compare", ENGLISH, "--html", "a.html", fails=True)


def test_the_first_run_says_that_it_compiles(saved, tmp_path):
    command = [*SUBWORD, "explain", saved, "a"]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    notices = [
        subprocess.run(command, env=environment, capture_output=True, check=True).stderr
        for _ in "12"
    ]
    assert [notice.count(b"Compiling") for notice in notices] == [1, 0]


def test_decoding_compiles_no_kernel_of_the_encoder(saved, tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache := tmp_path / "cache")}
    subprocess.run([*SUBWORD, "decode", saved, "100"], env=environment, check=True)
    [compiled] = (path.name for path in cache.rglob("*") if path.is_file())
    assert "copy_strings" in compiled


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGTERM", "SIGKILL"])
@pytest.mark.usefixtures("ctrl_c")
def test_a_stopped_writer_leaves_the_earlier_output(saved, wordpiece, tmp_path, stop):
    TokenDataset.from_corpus(ITALIAN, wordpiece, tmp_path / "data")
    before = contents(tmp_path / "data")
    command = [*SUBWORD, "encode", saved, "-", "-o", tmp_path / "data"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdin.write(ENGLISH.read_bytes() * 40)  # returns once most of it has been read
        process.send_signal(getattr(signal, stop))
        assert b"Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == {"SIGINT": 130, "SIGTERM": 143, "SIGKILL": -9}[stop]
    after = contents(tmp_path / "data")
    assert {name: data for name, data in after.items() if data} == before
    for leftover in after.keys() - before.keys():
        assert stop == "SIGKILL"
        assert not (tmp_path / "data" / leftover / "manifest.json").exists()


@pytest.mark.skipif(os.name == "nt", reason="limits the size of files")
@pytest.mark.parametrize("command", [["train"], ["encode", "tok"], ["mlm", "tok", "--pack"]])
def test_a_full_disk_leaves_the_earlier_output(run, saved, tmp_path, command):
    import resource

    run(*command, ITALIAN, "-o", "out")
    before, limits = contents(tmp_path / "out"), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        printed = run(*command, ENGLISH, "-o", "out", fails=True)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Cannot write" in printed
    assert contents(tmp_path / "out") == before


def test_a_dataset_is_decoded(run, wordpiece, bpe):
    wordpiece.save_pretrained("tok")
    bpe.save_pretrained("other")
    run("encode", "tok", "--text", "the cat", "--text", "sat down", "-o", "data")
    assert run("decode", "tok", "data").startswith("the cat\nsat down\n")
    assert "another tokenizer" in run("decode", "other", "data", fails=True)
    assert "not both" in run("decode", "tok", "data", "5", fails=True)


def test_on_windows_only_paths_are_expanded(run, wordpiece, monkeypatch, tmp_path):
    wordpiece.save_pretrained("tok")
    for name in "ab":
        Path(f"{name}.txt").write_text(name)
        run("count", f"{name}.txt", "-o", f"{name}.counts")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USER", "someone")
    monkeypatch.setattr("subword.cli.app.sys", _OnWindows(sys, platform="win32"))
    monkeypatch.setattr("click.core.os", _OnWindows(os, name="nt"))
    printed = run("encode", "tok", "--tokens", "--text", "$USER", "--text", "*.txt", "-q")
    assert [line[0] for line in printed.splitlines()] == ["$", "*"]
    assert "2 words, 2 distinct" in run("count", "*.counts", "-o", "~/both.counts")
    assert Path("both.counts").exists()


class _OnWindows:
    """A module, but for the attribute that names the system."""

    def __init__(self, module, **changed):
        vars(self).update(changed, _module=module)

    def __getattr__(self, name):
        return getattr(self._module, name)
