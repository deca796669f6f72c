"""The reports on tokenizers that mark spaces, fall back to bytes, or do not split at all."""

import functools
import json
from dataclasses import replace

import pytest
import tokenizers
from click.testing import CliRunner

from bpe import BPETrainer
from subword import MetaspaceTokenizer, Tokenizer, compare
from subword.analysis.explanation import explain
from subword.analysis.metrics import boundaries, entries
from subword.cli.app import app
from subword.pipeline.serialization import pre_tokenizer_from_json
from tests.families import ON_THE_HUB, SHAPES, hub_file, in_shape_of, ours_from
from tests.samples import ENGLISH, lines_of, quietly

T5 = "google-t5/t5-small"
MODERN_BERT = "answerdotai/ModernBERT-base"
LLAMA_2 = [
    {"type": "Prepend", "prepend": "▁"},
    {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
]


@functools.cache
def metaspace():
    trainer = BPETrainer(vocab_size=900, pre_tokenizer=MetaspaceTokenizer(), byte_fallback=True)
    return trainer.train_from_iterator(lines_of(ENGLISH)[:200])


def unsplit():
    """The same vocabulary in Llama 2's shape, where a whole text is one word."""
    steps = {"normalizer": {"type": "Sequence", "normalizers": LLAMA_2}, "pre_tokenizer": None}
    pre_tokenizer = pre_tokenizer_from_json(steps, ())
    return Tokenizer(replace(metaspace().blueprint, pre_tokenizer=pre_tokenizer))


def test_a_text_that_is_one_word_is_judged_by_the_shared_words():
    comparison = compare({"split": metaspace(), "unsplit": unsplit()}, lines_of(ENGLISH)[200:230])
    split, whole = comparison.results
    assert 0 < split.shared_words_split < 0.9
    assert (whole.shared_words_split, whole.text_lost) == (split.shared_words_split, 0)
    assert (comparison.disagreements, comparison.overlaps[0].share) == ([], 1)
    assert comparison.examples[0].pieces["split"] == comparison.examples[0].pieces["unsplit"]


@pytest.mark.parametrize("make", [metaspace, unsplit])
def test_byte_fallback_loses_nothing_and_an_added_space_cuts_nothing(make):
    assert compare({"t": make()}, ["the 猫 é"])["t"].text_lost == 0
    assert make().tokenize("猫猫")[0] == "▁"
    assert boundaries(make(), ["the", "猫猫"]) == [frozenset(), {1}]
    assert {"the", "##ing"} <= entries(make())
    assert not any("0x" in entry for entry in entries(make()))


def test_hub_families(hub):
    comparison = compare({name: hub(name) for name in (T5, MODERN_BERT)}, ["the 猫 is   ok"])
    assert [result.text_lost for result in comparison.results] == [1 / 8, 0]
    assert [result.shared_words_split for result in comparison.results] == [0, 1 / 4]
    assert [loss.returned for loss in comparison.losses] == ["<unk>"]


def printed(*arguments):
    with quietly():
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.mark.parametrize("family", [*SHAPES, *ON_THE_HUB])
def test_the_commands_agree_with_tokenizers(family, hub, tmp_path, monkeypatch):
    if family in SHAPES:
        hub(T5)  # ALBERT's shape borrows its normalizer
        ours = ours_from(json.loads(in_shape_of(family)))
        theirs = tokenizers.Tokenizer.from_str(in_shape_of(family))
    else:
        ours, theirs = hub(family), tokenizers.Tokenizer.from_file(hub_file(family))
    theirs.no_truncation(), theirs.no_padding()
    monkeypatch.setattr("subword.load", {"t": ours}.get)  # once, and not for each command
    texts = [*lines_of(ENGLISH)[:4], "ﬁne  Café, 猫 12", "one " * 600 + "more"]
    (path := tmp_path / "a.txt").write_text("\n".join(texts), "utf-8")
    rows = [each.ids for each in theirs.encode_batch(texts, add_special_tokens=False)]

    for text, ids in zip(texts[-2:], rows[-2:], strict=True):
        explained = printed("explain", "t", text, "--json")
        assert [id_ for word in explained["words"] for id_ in word["ids"]] == ids
        assert explained["ids"] == theirs.encode(text).ids
    assert str(rows[-2][0]) in printed("explain", "t", texts[-2])
    stats = printed("stats", path, "--tokenizer", "t", "--json")
    assert (stats["tokens"], stats["max_length"]) == (sum(map(len, rows)), max(map(len, rows)))
    (result,) = printed("compare", "--tokenizer", "t", "--heldout", path, "--json")["results"]
    assert result["tokens"] == stats["tokens"]
    assert result["text_lost"] * len("".join("".join(texts).split())) < 5.5  # of ﬁ, é, 猫, 1 and 2


def test_a_suffix_is_neither_text_nor_part_of_an_entry(tmp_path):
    vocab = {"?": 0, "a": 1, "a</w>": 2, "aa</w>": 3}
    model = tokenizers.models.BPE(vocab, [("a", "a</w>")], unk_token="?", end_of_word_suffix="</w>")
    tokenizer = ours_from(json.loads(tokenizers.Tokenizer(model).to_str()))
    assert compare({"t": tokenizer}, ["wa"])["t"].text_lost == 1 / 2
    assert entries(tokenizer) - {"?"} == {"a", "aa"}


def test_explain_gives_unigrams_scores(hub):
    found = explain(hub(T5), "ﬁne ok </s>")
    fine, ok, end = found.words
    assert (found.normalized, fine.original, fine.word) == ("fine ok </s>", "ﬁne", "▁fine")
    assert [token for token, _ in ok.scores] == ok.tokens == ["▁", "ok"]
    assert ok.scores[0][1] == pytest.approx(-2.01, abs=0.01)
    assert (ok.merges, end.is_added, end.scores) == ([], True, [])


@pytest.mark.parametrize("source", [lambda: ENGLISH, lambda: iter(lines_of(ENGLISH))])
def test_each_algorithm_splits_text_its_own_way(source):
    options = {"vocab_sizes": [700], "algorithms": ["wordpiece", "unigram"], "examples": 0}
    comparison = compare(corpus=source(), **options)
    spaces = [tokenizer.blueprint.spelling.space for tokenizer in comparison.tokenizers.values()]
    assert (spaces, comparison["unigram"].vocab_size) == (["", "▁"], 700)
    assert comparison["unigram"].lines == 104  # held out once, though the corpus is read twice


def test_a_given_pre_tokenizer_serves_all_and_superwords_get_the_text():
    options = {"corpus": ENGLISH, "vocab_sizes": [700], "examples": 0}
    splitter = MetaspaceTokenizer(normalization=None)
    with quietly():
        shared = compare(algorithms=["bpe", "unigram"], pre_tokenizer=splitter, **options)
    assert [each.pre_tokenizer for each in shared.tokenizers.values()] == [splitter] * 2
    assert "ĠofĠthe" in compare(superwords=0.3, **options).tokenizers["bpe"].vocab


def test_the_command_sets_the_algorithms_side_by_side():
    algorithms = [f"--algorithm={name}" for name in ("Unigram", "bpe", "wordpiece")]
    options = ("--vocab-size", 700, "--objective", "likelihood", "--superwords", 0.2, "--json")
    found = printed("compare", ENGLISH, *algorithms, *options)
    assert [result["tokenizer"] for result in found["results"]] == ["unigram", "bpe", "wordpiece"]
    assert "objective='likelihood'" in found["setup"]["settings"]["unigram"]
    assert "superwords=0.2" in found["setup"]["settings"]["bpe"]
