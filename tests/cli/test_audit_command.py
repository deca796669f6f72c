"""`subword audit`, and that its advice works."""

import json
import re
from pathlib import Path

import pytest

import subword
from tests.samples import BERTS, CHINESE, ENGLISH, lines_of

SECRET = "zqxhunterxqz"


def report(run, *arguments):
    return json.loads(run("audit", *arguments, "--json"))


def test_the_commands_give_what_python_does(run, bpe):
    bpe.save_pretrained("tok")
    Path("a.csv").write_text("id,body\n1,the cat\n2,the dog\n")
    found = subword.audit(bpe, ["the cat", "the dog"], rare_below=2)
    arguments = ["tok", "a.csv", "--field", "body", "--rare-below", 2]
    expected = json.loads(json.dumps(found.to_dict()))
    assert report(run, *arguments) == {"format": "subword-audit", "version": 1, **expected}
    assert run("audit", *arguments, "-q").split() == str(found).split()
    assert run("explain", "tok", "A café").split() == str(subword.explain(bpe, "A café")).split()


def test_without_a_corpus(run, bpe):
    bpe.save_pretrained("tok")
    assert "give a corpus" in run("audit", "tok")
    assert "--field says how to read a corpus" in run("audit", "tok", "--field", "a", fails=True)
    assert "--rare-below" in run("audit", "tok", "--rare-below", 3, fails=True)


def test_a_corpus_of_one_document_is_told_how_to_be_several(run, bpe):
    bpe.save_pretrained("tok")
    Path("a.txt").write_text("the cat\nthe dog\n")
    (advice,) = re.findall(r"\((--documents\s+\w+)\)", run("audit", "tok", "a.txt"))
    assert report(run, "tok", "a.txt", *advice.split())["documents"] == 2


@pytest.mark.parametrize("command", [["train", "--algorithm", "bpe"], ["trim", "tok"]])
def test_a_smaller_vocabulary_has_fewer_rare_entries(run, bpe, command):
    bpe.save_pretrained("tok")
    assert "(--vocab-size)" in run("audit", "tok", ENGLISH)
    run(*command, ENGLISH, "--vocab-size", 1000, "-o", "small")
    before = report(run, "tok", ENGLISH)["rare"]
    assert 3 * len(report(run, "small", ENGLISH)["rare"]) < len(before)


def test_trimming_drops_dead_entries_and_keeps_the_steps(run, bpe):
    bpe.save_pretrained("tok")
    assert "(subword trim)" in " ".join(run("audit", "tok", ENGLISH).split())
    run("trim", "tok", ENGLISH, "-o", "new")
    old = report(run, "tok", ENGLISH)
    dead = {old["tokens"][id_] for id_ in set(old["unused"]) - set(old["steps"])}
    assert dead
    assert set(old["tokens"]) - set(subword.load("new").vocab) == dead


def test_trimming_drops_unreachable_entries(run, hub):
    hub(BERTS[0]).save_pretrained("tok")
    assert "(subword trim)" in " ".join(run("audit", "tok").split())
    run("trim", "tok", CHINESE, "-o", "new")
    assert report(run, "new")["unreachable"] == []


@pytest.mark.parametrize(
    "flags", ["--algorithm wordpiece", "--algorithm unigram", "--superwords 0.3"]
)
def test_training_anew_leaves_no_entry_that_cuts_across_characters(run, flags):
    Path("a.txt").write_text(CHINESE.read_text("utf-8")[:5000], "utf-8")
    train = ["train", "a.txt", "--byte-level", *flags.split(), "--vocab-size", 800]
    run(*train, "--no-whole-characters", "-o", "old")
    assert "train anew" in " ".join(run("audit", "old").split())
    run(*train, "-o", "new")
    found = report(run, "new")
    assert found["partial_characters"]
    assert found["mixed"] == []


@pytest.mark.parametrize("flags", [[], ["--byte-level"], ["--metaspace"]])
def test_min_documents_keeps_a_secret_out(run, flags):
    documents = [*lines_of(ENGLISH)[:60], f"password {SECRET}\n" * 40]
    Path("a.txt").write_text("\n\n".join(documents), "utf-8")
    train = ["train", "a.txt", "--vocab-size", 800, *flags]
    run(*train, "-o", "old")
    printed = run("audit", "old", "a.txt")
    assert SECRET in printed.partition("From a single document")[2]
    (advice,) = re.findall(r"\((--min-documents\s+\d+)\)", printed)
    run(*train, *advice.split(), "-o", "new")
    assert "zqx" not in " ".join(subword.load("new").vocab)
