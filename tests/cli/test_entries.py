"""The flags that say which entries are learnt."""

from subword import load
from tests.samples import CHINESE, ENGLISH

SMALL = "--vocab-size", 600, "-q", "-o"


def test_byte_level_words_and_whole_characters(run):
    for algorithm in ("wordpiece", "unigram"):
        run("train", CHINESE, "--byte-level", "--algorithm", algorithm, *SMALL, "whole")
        assert load("whole").algorithm == algorithm
    run("train", CHINESE, "--like", "whole", "--no-whole-characters", *SMALL, "free")
    assert load("free").vocab != load("whole").vocab
    for name, flag in (("a", "--whole-characters"), ("b", "--no-whole-characters")):
        run("extend", "whole", CHINESE, "-n", 300, flag, "-q", "-o", name)
    assert load("a").vocab != load("b").vocab


def test_required_tokens_and_their_remedies(run):
    required = "--required-token", "zyx", "--required-token", "C+11"
    digits = "--metaspace", "--digits", 1, "--special-token", "[UNK]"
    for flags, remedy in (
        ((), "--never-split"),
        (("--byte-level",), "--special-token"),
        (digits, "--special-token"),
    ):
        assert remedy in run("train", ENGLISH, *flags, *required, *SMALL, "out", fails=True)
        run("train", ENGLISH, *flags, *required, remedy, "C+11", *SMALL, "out")
        assert [len(load("out").tokenize(word)) for word in ("zyx", "C+11")] == [1, 1]


def test_min_documents_from_text_and_from_counts(run):
    least, lines = ("--min-documents", 20), ("--documents", "lines")
    run("count", ENGLISH, *lines, "-q", "-o", "a.counts")
    assert "(--min-documents 20)" in run("train", "a.counts", *least, *SMALL, "out", fails=True)
    assert "cannot be met" in run("count", "a.counts", *least, "-o", "b.counts", fails=True)
    run("train", "a.counts", *SMALL, "plain")
    run("count", ENGLISH, *lines, *least, "-q", "-o", "a.counts")
    run("train", "a.counts", *least, *SMALL, "counted")
    run("train", ENGLISH, *lines, *least, "--weight", 1, *SMALL, "weighted")
    run("train", ENGLISH, *lines, *least, *SMALL, "read")
    vocabularies = [load(name).vocab for name in ("counted", "weighted", "read", "plain")]
    assert vocabularies[0] == vocabularies[1] == vocabularies[2] != vocabularies[3]

    more = "-n", 200, "-q", "-o"
    run("extend", "plain", "a.counts", *least, *more, "counted")
    run("extend", "plain", ENGLISH, *lines, *least, *more, "read")
    run("extend", "plain", "a.counts", *more, "any")
    assert load("counted").vocab == load("read").vocab != load("any").vocab
