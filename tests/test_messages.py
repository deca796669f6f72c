"""Warnings, progress and printing."""

import ast
import json
import os
import re
import subprocess
import sys
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from bpe import BPETrainer
from subword import (
    Corpus,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    count_words,
    extend,
)
from subword.cli.app import app
from subword.cluster import _run
from subword.errors import warn
from tests.advice import FLAG
from tests.samples import ROOT
from wordpiece import WordPieceTrainer


@pytest.mark.parametrize(
    "call",
    [
        lambda path: BPETrainer(vocab_size=1000).train_from_iterator(["a b"]),
        lambda path: WordPieceTrainer(vocab_size=1000).train_from_iterator(["a b"]),
        lambda path: PatternTokenizer(r"\w+"),
        lambda path: count_words(path),
        lambda path: list(Corpus(path)),
        lambda _: BPETrainer(vocab_size=1000).train_from_iterator(["a b"]),
        lambda _: BPETrainer().train_balanced({"a": {"ab": 2}, "b": {"cd": 2}}, alpha=0.5),
        lambda _: PatternTokenizer(r"\w+"),
    ],
)
def test_a_warning_points_at_the_callers_line(call, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": null}')
    with pytest.warns(SubwordWarning) as caught:
        call(tmp_path)
    assert {(w.filename, w.lineno) for w in caught} == {(__file__, call.__code__.co_firstlineno)}


def test_tasks_on_a_workers_threads_each_keep_their_own_warnings():
    together = threading.Barrier(4, timeout=60)

    def task(name):
        together.wait()
        warn(name)
        together.wait()

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda name: _run(task, name), "abcd"))
    assert results == [(None, [name]) for name in "abcd"]


@pytest.mark.parametrize("progress", [print, "no", 2, None])
def test_progress_is_true_or_false(progress):
    with pytest.raises(SubwordError, match="progress must be True or False"):
        count_words(iter(["a"]), progress=progress)


def test_output_survives_any_encoding(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)

    def run(*arguments, encoding="cp1252"):
        command = [sys.executable, "-m", "subword", "explain", tmp_path, *arguments]
        environment = os.environ | {"PYTHONIOENCODING": encoding}
        return subprocess.run(command, env=environment, capture_output=True, check=True)

    printed = run("猫")
    assert rb"\u732b" in printed.stdout
    assert b"PYTHONIOENCODING=utf-8" in printed.stderr
    assert "猫".encode() in run("猫", encoding="utf-8").stdout
    found = json.loads(run("café 猫 😀", "--json").stdout.decode())
    assert all(word in str(found) for word in ("café", "猫", "😀"))


def test_slots_that_are_added_tokens_are_said_not_to_count(hub):
    with pytest.warns(SubwordWarning, match="no free .unused. slots.*added tokens"):
        extend(hub("answerdotai/ModernBERT-base"), terms=["zzyzx"], fill_unused=True)


@pytest.fixture(scope="module")
def source():
    """The nodes of all the product's code."""
    packages = ("subword", "bpe", "unigram", "wordpiece")
    paths = [path for package in packages for path in (ROOT / package).rglob("*.py")]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def mentioned(pattern, source):
    """What the pattern finds in the sentences of messages and of help."""
    docstrings = {node.value for node in source if isinstance(node, ast.Expr)}
    values = [n.value for n in source if isinstance(n, ast.Constant) and n not in docstrings]
    sentences = [value for value in values if isinstance(value, str) and " " in value]
    found = {name for sentence in sentences for name in re.findall(pattern, sentence)}
    assert found
    return found


def test_every_flag_and_command_that_is_mentioned_exists(source):
    commands = app.commands
    options = [option for command in commands.values() for option in command.params]
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}
    assert mentioned(FLAG, source) - flags <= {"--help"}
    assert mentioned(r"`subword (\w+)", source) <= set(commands)


def test_every_keyword_that_is_mentioned_exists(source):
    names = {node.arg for node in source if isinstance(node, ast.arg)}
    fields = [node.target for node in source if isinstance(node, ast.AnnAssign)]
    names |= {field.id for field in fields if isinstance(field, ast.Name)}
    # Options that are looked up by name, as those of tokenizer_config.json are.
    names |= {node.value for node in source if isinstance(node, ast.Constant)}
    others = {"train_sampling_strategy"}  # of transformers' Trainer
    assert mentioned(r"(?<![\w<'\"])([a-z][a-z_]+)=(?!=)", source) - names == others


def test_every_extra_that_is_advised_exists(source):
    calls = [node for node in source if isinstance(node, ast.Call)]
    extras = [call.args[1] for call in calls if ast.unparse(call.func) == "import_extra"]
    advised = {extra.value for extra in extras if isinstance(extra, ast.Constant)}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    assert {"http"} <= advised <= set(project["optional-dependencies"])
