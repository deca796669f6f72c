"""The examples in the README and the docs run as they are written."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import subword
from tests.samples import BERTS, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_and_links(page, tmp_path, monkeypatch, wordpiece, hub):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists()
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    wordpiece.save_pretrained(tmp_path / "out/tokenizer")  # as `make demo` leaves it
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if re.search("google-bert/|openai-community/|answerdotai/", code):
            hub(BERTS[0])
        if language == "python":
            exec(code, namespace)
        elif code.startswith("subword "):
            subprocess.run(["sh", "-e", "-c", code], check=True)


def test_every_public_name_exists_and_is_documented():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    assert all(getattr(subword, name).__doc__ for name in subword.__all__)
    assert [name for name in subword.__all__ if not re.search(rf"\b{name}\b", text)] == []
