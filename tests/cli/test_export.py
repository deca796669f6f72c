"""`subword export`, and that what the docs' recipes train can be exported."""

import re
import shlex
import shutil
from contextlib import suppress

import pytest

from subword import SubwordError, Tokenizer, load
from tests.samples import ENGLISH, ROOT, quietly

TRAIN = ("train", ENGLISH, "--vocab-size", 600, "-q", "-o", "trained")


def formats_taking(tokenizer, folder):
    taken = set()
    for to in ("tiktoken", "sentencepiece", "gguf"):
        with suppress(SubwordError), quietly():
            tokenizer.export(folder, to=to)
            taken.add(to)
    return taken


def is_lossless(tokenizer):
    text = "Two  spaces,\ta tab,\r\nand 鸚."
    return tokenizer.decode(tokenizer.encode(text, add_special_tokens=False)) == text


def test_every_lossless_recipe_can_be_exported(run, tmp_path):
    for folder in ("corpora", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = (ROOT / "docs/choosing.md").read_text("utf-8")
    trained = []
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            namespace = {}
            exec(code, namespace)
            trained += [value for value in namespace.values() if isinstance(value, Tokenizer)]
            continue
        for line in code.replace("\\\n", "").splitlines():
            if line.startswith("subword train") and "--like" not in line:  # that keeps its NFC
                words = shlex.split(line)[1:]
                run(*words, "-q")
                trained.append(load(words[words.index("-o") + 1]))
    lossless = list(filter(is_lossless, trained))
    assert len(lossless) >= 5
    for tokenizer in lossless:
        assert formats_taking(tokenizer, tmp_path / "exported"), tokenizer


@pytest.mark.parametrize(
    ("flags", "formats"),
    [
        ("--byte-level", "tiktoken gguf"),
        ("--byte-level --superwords 0.3", "tiktoken"),
        ("--byte-level --pattern clean", "tiktoken"),
        ("--algorithm unigram", "sentencepiece"),
        ("--algorithm unigram --metaspace --digits 1", "sentencepiece"),
        ("--algorithm unigram --no-byte-fallback", "sentencepiece gguf"),
        ("--algorithm bpe --metaspace", "sentencepiece"),
        ("--algorithm bpe --normalization none", "sentencepiece gguf"),
        ("--bert", "gguf"),
    ],
)
def test_the_table_in_the_docs(run, tmp_path, flags, formats):
    run(*TRAIN, *flags.split())
    assert formats_taking(load("trained"), tmp_path / "exported") == set(formats.split())


@pytest.mark.parametrize(
    ("flags", "to", "advice"),
    [
        ("", "tiktoken", "--algorithm bpe --byte-level"),
        ("", "sentencepiece", "--metaspace"),
        ("", "gguf", "--bert"),
        ("--algorithm unigram", "gguf", "--no-byte-fallback"),
        ("--algorithm bpe --metaspace", "gguf", "--normalization none"),
    ],
)
def test_a_refusal_says_what_to_train(run, flags, to, advice):
    run(*TRAIN, *flags.split())
    assert f"({advice})" in run("export", "trained", "--to", to, "-o", "out", fails=True)
    run(*TRAIN, *flags.split(), *advice.split())
    assert "600 entries" in run("export", "trained", "--to", to, "-o", "out")


def test_a_rank_file_asks_for_its_pattern_and_the_advice_works(run, tmp_path):
    run(*TRAIN, "--byte-level")
    run("export", "trained", "--to", "tiktoken", "-o", "out")
    ids = run("encode", "trained", "--text", "The studio", "-q")
    assert run("encode", "out", "--text", "The studio", "-q") == ids
    (tmp_path / "out/tiktoken.json").unlink()
    message = run("encode", "out", "--text", "The studio", fails=True)
    advice = re.search(r"\{.*\}", message)[0]
    (tmp_path / "out/tiktoken.json").write_text(advice.replace("NAME", "qwen35"))
    assert run("encode", "out", "--text", "The studio", "-q") == ids


def test_the_format_says_whether_it_is_a_dataset(run, tmp_path):
    run(*TRAIN, "--byte-level")
    run("encode", "trained", "--text", "The studio", "-o", "data", "-q")
    tokens = len(load("trained").encode("The studio"))
    assert f" {tokens} tokens" in run("export", "data", "--to", "llmc", "-o", "out", "-q")
    flags = ("--tokenizer", "trained", "--no-start-token")
    assert f" {tokens - 1} tokens" in run("export", "data", "--to", "llmc", "-o", "out", *flags)
    refused = run("export", "trained", "--to", "gguf", "-o", "out", *flags, fails=True)
    assert "Leave them out" in refused
    assert "has none of" in run("export", "data", "--to", "gguf", "-o", "out", fails=True)
