"""What an audit finds in real vocabularies and corpora, and how it and `explain` are shown."""

import json
import pickle
import random
import tracemalloc
from collections import Counter

import pytest

import subword
from bpe import BPETrainer
from bpe.model import BPEModel
from subword import ByteLevelTokenizer, Corpus, SubwordError
from subword.encoding.blueprint import Blueprint
from subword.encoding.vocabulary import Vocabulary
from subword.pipeline.pretokenizer import Pipeline
from tests.analysis.test_page import HOSTILE, browser  # noqa: F401
from tests.families import MODERNBERT
from tests.samples import BERTS, ENGLISH, GPT2, HUGS, lines_of, quietly


def named(found, ids):
    return {found.tokens[id_] for id_ in ids}


@pytest.fixture(scope="module")
def hugs():
    """Its merges make `##ug`, `##un` and `hug`."""
    trainer = BPETrainer(vocab_size=22, pre_tokenizer=subword.BasicTokenizer.bert())
    return trainer.train_from_counts(HUGS)


def test_gpt2(hub):
    found = subword.audit(hub(GPT2), ENGLISH)
    assert found.unreachable == []
    assert "ĠSolidGoldMagikarp" in named(found, set(found.unused) - set(found.steps))
    assert len(found.reserved) == 257
    assert {"âĢ", "ĠâĢ"} <= named(found, found.partial_characters)
    assert {"âĢ", "ĠâĢ"} & named(found, found.mixed) == {"ĠâĢ"}


@pytest.mark.parametrize(
    ("name", "count", "example"),
    [(BERTS[0], 337, "##一"), ("google-t5/t5-small", 2, "▁Its"), (MODERNBERT, 221, "ĊĠĠ")],
)
def test_published_vocabularies_have_unreachable_entries(hub, name, count, example):
    found = subword.audit(hub(name), ENGLISH)
    assert len(found.unreachable) == count
    assert example in named(found, found.unreachable)
    assert set(found.unreachable) <= set(found.unused)


def test_unused_characters_are_not_called_dead(hugs):
    rows = [line.split() for line in str(subword.audit(hugs, ["hug"])).splitlines() if line]
    (characters,) = (row[2:] for row in rows if row[0] == "characters")
    (dead,) = (row[2:] for row in rows if row[0] == "dead")
    assert "b" in characters
    assert dead == ["##un"]


def test_steps_are_told_from_dead_entries(hugs):
    found = subword.audit(hugs, ["hug hug", "hug s", "s"], rare_below=3)
    assert named(found, found.steps) == {"h", "##u", "##g", "##ug"}
    assert {"##ug", "##un"} <= named(found, found.unused)
    assert named(found, found.rare) == {"s"}
    assert found.single_document == []
    steps, dead = (
        next(line.split() for line in str(found).splitlines() if line.startswith(kind))
        for kind in ("steps", "dead")
    )
    assert "##ug" in steps
    assert "##ug" not in dead


@pytest.mark.parametrize("ignore_merges", [False, True])
def test_of_two_ways_to_a_token_only_the_one_that_bpe_takes_has_steps(ignore_merges):
    merges = [("b", "c"), ("a", "b"), ("ab", "c"), ("a", "bc")]
    vocabulary = Vocabulary(["?", "a", "b", "c", "bc", "ab", "abc"])
    model = BPEModel(vocabulary, merges, "?", "", ignore_merges=ignore_merges)
    found = subword.audit(subword.Tokenizer(Blueprint(Pipeline(), model, {}, None, None)), ["abc"])
    assert named(found, found.steps) == {"a", "b", "c", "bc"}


def test_a_step_to_an_entry_of_other_documents_is_not_from_a_single_one(hugs):
    found = subword.audit(hugs, ["hug", "pug", "hug"])
    assert named(found, found.single_document) == {"p"}


def test_special_spare_and_byte_entries_are_in_no_list():
    options = {"pre_tokenizer": subword.MetaspaceTokenizer(), "spare_tokens": 2}
    with quietly():
        tokenizer = BPETrainer(vocab_size=400, **options).train_from_iterator(["a cat"] * 3)
    tokenizer.add_tokens(["zebra"])
    found = subword.audit(tokenizer, ["a cat [UNK]", "é"])
    assert {"<0xFF>", "<0xC3>", "[unused1]", *tokenizer.all_special_tokens} <= named(
        found, found.reserved
    )
    lists = found.unreachable + found.unused + found.rare + found.single_document
    assert not set(lists) & set(found.reserved)
    assert "zebra" in named(found, set(found.unused) - set(found.unreachable))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("kind", ["list", "files", "records", "code"])
def test_uses_and_documents_are_those_of_each_document_alone(wordpiece, kind, tmp_path):
    rng = random.Random(0)
    lines = lines_of(ENGLISH)
    texts = ["\n".join(rng.choices(lines, k=rng.randint(1, 3))) for _ in range(12)]
    (tmp_path / "a.txt").write_text("\n \n\n".join(texts[:6]), "utf-8")
    (tmp_path / "b.txt").write_text("\n\n".join(texts[6:]), "utf-8")
    (tmp_path / "c.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    for number, text in enumerate(texts):
        (tmp_path / f"{number}.py").write_text(text.replace("\n", "\n\n"), "utf-8")
    paths = {"files": "*.txt", "records": "c.jsonl", "code": "*.py"}
    found = subword.audit(wordpiece, texts if kind == "list" else tmp_path / paths[kind], threads=2)
    rows = [wordpiece.encode(text, add_special_tokens=False) for text in texts]
    counts = Counter(id_ for row in rows for id_ in row)
    documents = Counter(id_ for row in rows for id_ in set(row))
    assert found.documents == len(texts)
    assert found.counts == [counts[id_] for id_ in range(len(wordpiece))]
    assert found.rare == sorted(id_ for id_, count in counts.items() if count < 5)
    assert found.single_document == sorted(id_ for id_, count in documents.items() if count == 1)


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize("documents", [None, "blank-lines"])
@pytest.mark.parametrize("pattern", ["gpt2", "qwen35"])
def test_line_ends_and_indentation_are_used(pattern, documents, tmp_path):
    text = "if a:\n    b.\n\n  cc cc\n \n\ndd\n" * 20 + "\nzz\nzz\n"
    (path := tmp_path / "a.txt").write_text(text)
    with quietly():
        trainer = BPETrainer(vocab_size=400, pre_tokenizer=ByteLevelTokenizer(pattern=pattern))
        tokenizer = trainer.train(path)
    found = subword.audit(tokenizer, Corpus(path, documents=documents))
    counts = Counter(tokenizer.encode(text, add_special_tokens=False))
    assert found.counts == [counts[id_] for id_ in range(len(tokenizer))]
    assert found.documents == 42
    assert named(found, found.single_document) == {"zz"}


def test_memory_does_not_grow_with_the_corpus(hugs, monkeypatch):
    monkeypatch.setattr("subword.pipeline.blocks.BLOCK_BYTES", 4096)

    def peak(count):
        tracemalloc.start()
        found = subword.audit(hugs, ("hug pun " * 4 for _ in range(count)), threads=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.documents == count
        return most

    peak(1)
    assert peak(60_000) < peak(10_000) + 250_000


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: subword.audit("gpt2"), "okenizer"),
        (lambda t: subword.audit(t, [" ", ""]), "empty"),
        (lambda t: subword.audit(t, rare_below=3), "give one"),
        (lambda t: subword.audit(t, ["a"], rare_below=0), "rare_below"),
        (lambda t: subword.explain(t, ["a"]), "The text must be a string"),
        (lambda t: subword.explain("gpt2", "a"), "okenizer"),
    ],
)
def test_bad_arguments(hugs, call, message):
    with pytest.raises(SubwordError, match=message):
        call(hugs)


@pytest.fixture(scope="module")
def hostile():
    """An audit and an explanation whose tokens are markup and terminal codes."""
    words = ["<img/src=x/onerror=alert(1)>", "[bold]\x1b[31m", "\u202e&amp;"]
    splitter = subword.MetaspaceTokenizer()
    with quietly():
        tokenizer = subword.WordTrainer(pre_tokenizer=splitter).train_from_iterator(words)
    return subword.audit(tokenizer, words), subword.explain(tokenizer, " ".join([HOSTILE, *words]))


def test_users_text_stays_text_in_a_terminal(hostile):
    for shown in hostile:
        assert r"[bold]\x1b[31m" in str(shown)
        assert not {"\x1b", "\u202e"} & set(str(shown))


def test_users_text_stays_text_in_a_notebook_of_any_theme(hostile, browser):  # noqa: F811
    page = browser.new_page()
    for shown in hostile:
        page.set_content(f'<body style="color:rgb(1, 2, 3)">{shown._repr_html_()}</body>')
        assert page.locator("img, script").count() == 0
        assert "<img/src=x/onerror=alert(1)>" in page.inner_text("body")
        assert r"\u202e&amp;" in page.inner_text("body")
        colours = "[...document.querySelectorAll('body *')].map(e => getComputedStyle(e).color)"
        assert set(page.evaluate(colours)) == {"rgb(1, 2, 3)"}
    page.close()


def test_pickles_name_no_inner_module(hugs, hostile):
    for shown in [*hostile, subword.explain(hugs, "hugs")]:
        assert b"analysis" not in pickle.dumps(shown)
        assert b"encoding" not in pickle.dumps(shown)
        again = pickle.loads(pickle.dumps(shown))
        assert again == shown
        assert str(again) == str(shown)
