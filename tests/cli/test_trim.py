"""`subword trim`."""

import json
import re

import pytest

from subword import load, trim
from tests.kinds import trained
from tests.samples import ENGLISH, contents, lines_of


@pytest.fixture
def old(tmp_path):
    trained("never_split").save_pretrained(tmp_path / "old")
    (tmp_path / "a.txt").write_text("\n".join(lines_of(ENGLISH)[:10]), "utf-8")
    return trained("never_split")


def test_trimming_saves_the_old_ids(run, old, tmp_path):
    printed = run("trim", "old", "a.txt", "-o", "new", "--rename", "[SEP]=</s>", "-q")
    expected, old_ids = trim(old, "a.txt")
    expected.rename_tokens({"[SEP]": "</s>"})
    assert f"{len(expected)} of {len(old):,} entries" in printed
    assert load("new").vocab == expected.vocab
    listed = json.loads((tmp_path / "new/subword_new_tokens.json").read_bytes())["tokens"]
    assert [entry["old_ids"] for entry in listed] == [[id_] for id_ in old_ids]


def test_the_advised_size_keeps_the_text_known(run, old):
    printed = run("trim", "old", "a.txt", "-o", "new", "--vocab-size", 20)
    size = re.search(r"becomes unknown. vocab_size=(\d+)", printed)[1]
    assert "warning" not in run("trim", "old", "a.txt", "-o", "new", "--vocab-size", size)
    new = load("new")
    assert len(new) == int(size)
    assert new.unk_token_id not in new.encode_corpus("a.txt").ids


def test_renaming_alone_keeps_every_id(run, old, tmp_path):
    run("trim", "old", "a.txt", "-o", "new")
    run("trim", "old", "-o", "new", "--rename", "[unused7]=<a=b>", "--rename", "[UNK]=<unk>")
    assert not (tmp_path / "new/subword_new_tokens.json").exists()
    run("trim", "new", "-o", "newer", "--rename", "<a=b>=<c>")
    names = {"[unused7]": "<c>", "[UNK]": "<unk>"}
    assert load("newer").vocab == {names.get(t, t): id_ for t, id_ in old.vocab.items()}


@pytest.mark.parametrize("flag", ["--vocab-size 50", "--threads 1", "--field text"])
def test_a_flag_for_a_corpus_must_be_left_out(run, old, flag):
    command = ["trim", "old", "-o", "new", "--rename", "[SEP]=</s>"]
    assert re.search(f"{flag.split()[0]} .*Leave it out", run(*command, *flag.split(), fails=True))
    assert "</s> was [SEP]" in run(*command)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("old a.txt -o old", "would destroy"),
        ("old/tokenizer.json -o old --rename [SEP]=</s>", "would destroy"),
        ("old -o new", "Give a corpus"),
        ("old -o new --rename [SEP]", "OLD=NEW"),
        ("old -o new --rename [SEP]=a1 --rename [SEP]=a2", "Two --rename"),
        ("old -o new --rename [sep]=</s>", "not in the vocabulary"),
        ("old a.counts -o new", "needs the text"),
    ],
)
def test_mistakes_change_nothing(run, old, tmp_path, arguments, message):
    (tmp_path / "a.counts").touch()
    before = contents(tmp_path / "old")
    assert message in run("trim", *arguments.split(), fails=True)
    assert contents(tmp_path / "old") == before
    assert not (tmp_path / "new").exists()
