"""The examples in the README and the docs run as they are written."""

import ast
import importlib
import inspect
import os
import pkgutil
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

import subword
from subword.encoding.decoding import DecodeStream
from subword.errors import OWN_PACKAGES
from tests.samples import BERTS, ROOT

needed = importlib.import_module if os.environ.get("CI") else pytest.importorskip
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch, wordpiece, hub):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    for folder in ("corpora", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    wordpiece.save_pretrained(tmp_path / "out/tokenizer")  # as `make demo` leaves it
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if re.search("google-bert/|openai-community/|answerdotai/", code):
            hub(BERTS[0])
        if "import torch" in code:
            needed("torch").set_num_threads(1)  # its threads spin when the cores are busy
        if language == "python":
            exec(code, namespace)
        elif code.startswith("subword "):
            subprocess.run(["sh", "-e", "-c", code], check=True)


MADE_BY_OTHERS = (subword.Tokenizer, DecodeStream, subword.WordCounts)
REFERENCE = dict(
    re.findall(
        r"::: (\S+)\n(?:.*members: \[(.*)\])?", (ROOT / "docs/reference.md").read_text("utf-8")
    )
)


def test_every_public_name_is_in_the_manual_and_the_reference():
    manual = "".join(page.read_text("utf-8") for page in PAGES if page.name != "reference.md")
    assert [name for name in subword.__all__ if not re.search(rf"\b{name}\b", manual)] == []
    listed = list(map(pkgutil.resolve_name, REFERENCE))
    assert [name for name in subword.__all__ if getattr(subword, name) not in listed] == []


def functions_of(public, members):
    """(name, function, the docstring that should name its arguments)."""
    if not inspect.isclass(public):
        yield public.__name__, public, public.__doc__
        return
    for name, member in inspect.getmembers(public, inspect.isroutine):
        if (getattr(member, "__module__", None) or "").split(".")[0] not in OWN_PACKAGES:
            continue
        if name.endswith("plain_values"):  # for pickles: mkdocs.yml leaves them out
            continue
        if name == "__init__" and public not in MADE_BY_OTHERS:
            yield name, member, "".join(kind.__doc__ or "" for kind in (*public.__mro__, member))
        elif name in members.split(", ") if members else name[0] != "_" or name == "__call__":
            yield name, member, inspect.getdoc(member)


@pytest.mark.parametrize("path", REFERENCE)
def test_every_public_name_documents_its_arguments(path):
    public = pkgutil.resolve_name(path)
    lacking = [] if public.__doc__ else ["a docstring"]
    for name, function, docstring in functions_of(public, REFERENCE[path]):
        arguments = inspect.signature(function).parameters.keys() - {"self"}
        lacking += [] if docstring else [name]
        if not re.search(r"(?i)\bas\s+(for|in)\s+`", docstring or ""):  # documented once, there
            lacking += [f"{name}({a})" for a in arguments if f"{a}:" not in (docstring or "")]
    assert not lacking, " ".join(lacking)


def test_no_two_classes_share_a_name():
    modules = [path for package in OWN_PACKAGES for path in (ROOT / package).rglob("*.py")]
    nodes = [node for path in modules for node in ast.parse(path.read_bytes()).body]
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert "BPETrainer" in names
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []
