import json
import re
from pathlib import Path

import pytest

from tests.samples import CHINESE, ENGLISH, ITALIAN, lines_of

SMALL = ("--vocab-size", 400, "--examples", 0)


def test_a_repeated_pattern_compares_them_all(run):
    patterns = ("--pattern", "gpt2", "--pattern", "llama3", "--pattern", "gpt2")
    found = json.loads(run("compare", ENGLISH, *SMALL, "--byte-level", *patterns, "--json"))
    settings = found["setup"]["settings"]
    assert list(settings) == ["bpe gpt2", "bpe llama3"]
    assert "pattern='llama3'" in settings["bpe llama3"]
    assert len({result["tokens"] for result in found["results"]}) == 2
    assert all(name in found["verdict"] for name in settings)


def test_repeated_digits_are_paired_with_each_pattern(run):
    flags = ("--pattern", "gpt2", "--pattern", "clean", "--digits", 1, "--digits", "3-right")
    found = json.loads(run("compare", ENGLISH, *SMALL, "--byte-level", *flags, "--json"))
    settings = found["setup"]["settings"]
    assert len(settings) == 4
    assert re.search("pattern='clean'.*digits='3-right'", settings["bpe clean digits=3-right"])
    assert "digits" in run(
        "compare", ENGLISH, "--metaspace", "--digits", 1, "--digits", 4, fails=True
    )


def test_the_advice_for_the_same_words_compares_three_algorithms_that_lose_nothing(run):
    command = ("compare", ENGLISH, *SMALL, "--json")
    (flag,) = re.findall(r"--[a-z-]+", json.loads(run(*command))["notes"][-1])
    found = json.loads(run(*command, flag))
    charges = {result["tokenizer"]: result["loss_charge"] for result in found["results"]}
    assert charges == {"bpe": 0, "wordpiece": 0, "unigram": 0}
    assert flag not in " ".join(found["notes"])


def test_each_pattern_is_checked(run):
    patterns = ("--pattern", "gpt2", "--pattern", r"\w+")
    assert "add --byte-level" in run("compare", ENGLISH, *patterns, fails=True)


def test_given_tokenizers_get_a_verdict_by_following_the_advice(run):
    Path("held.txt").write_text("\n".join(lines_of(ENGLISH)[:100]), "utf-8")
    for name, corpus in (("own", ENGLISH), ("foreign", ITALIAN)):
        run("train", corpus, "--byte-level", "--vocab-size", 400, "-o", name)
    command = ("compare", "--tokenizer", "own", "--tokenizer", "foreign", "--heldout", "held.txt")
    (flag,) = re.findall(r"\((--[a-z-]+)\)", run(*command))
    assert run(*command, flag, ENGLISH).startswith("own is ahead")
    Path("a.txt").write_text("Some text.")
    assert "an input too" in run(*command, flag, "a.txt", "--html", "a.txt", fails=True)


@pytest.mark.parametrize("flags", [(), ("--cased",)])
def test_the_advice_on_chinese_works(run, flags):
    command = ("compare", CHINESE, "--algorithm", "bpe", "--examples", 0, "--json", *flags)
    before = json.loads(run(*command))
    after = json.loads(run(*command, *re.findall(r"--[a-z-]+", before["notes"][0])))
    assert after["results"][0]["tokens"] < 0.9 * before["results"][0]["tokens"]


def test_the_page_has_the_commands_warnings_and_those_of_training(run):
    Path("held").mkdir()
    for name in ("a.txt", "held/b.txt", "held/c.txt"):
        Path(name).write_text(f"Some text, {name}.")
    printed = run("compare", "a.txt", "--heldout", "held/b.txt", "held/c.txt", "--html", "p.html")
    page = Path("p.html").read_text("utf-8")
    for warning in ("lies beside", "Training stopped"):
        assert printed.count(warning) == page.count(warning) > 0


def test_the_training_flags_reach_every_trainer(run):
    flags = ("--byte-level", "--digits", 3, "--min-documents", 2, "--required-token", "zebra")
    found = json.loads(run("compare", ENGLISH, ITALIAN, *SMALL, *flags, "--json"))
    assert len(found["setup"]["settings"]) == 3
    for settings in found["setup"]["settings"].values():
        assert all(word in settings for word in ("digits=3", "min_documents=2", "zebra"))
