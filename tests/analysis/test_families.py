"""The reports on tokenizers that mark spaces, fall back to bytes, or do not split at all."""

import functools
from dataclasses import replace

import pytest

from bpe import BPETrainer
from subword import MetaspaceTokenizer, Tokenizer, compare, corpus_report
from subword.analysis.explanation import explain
from subword.analysis.metrics import boundaries, entries
from subword.pipeline.serialization import pre_tokenizer_from_json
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
    return Tokenizer(replace(metaspace().blueprint, pre_tokenizer=pre_tokenizer_from_json(steps)))


def test_a_text_that_is_one_word_is_judged_by_the_shared_words():
    comparison = compare({"split": metaspace(), "unsplit": unsplit()}, lines_of(ENGLISH)[200:230])
    split, whole = comparison.results
    assert whole.split_words > 0.9 > split.split_words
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
    tokenizers = {name: hub(name) for name in (T5, MODERN_BERT)}
    comparison = compare(tokenizers, ["the 猫 is   ok"])
    assert [result.text_lost for result in comparison.results] == [1 / 8, 0]
    assert [result.shared_words_split for result in comparison.results] == [0, 1 / 4]
    assert [loss.returned for loss in comparison.losses] == ["<unk>"]
    for tokenizer in tokenizers.values():
        report = corpus_report(lines_of(ENGLISH)[:20], tokenizer=tokenizer)
        assert report.lengths.tolist() == [
            len(tokenizer.tokenize(s)) for s in lines_of(ENGLISH)[:20]
        ]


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
