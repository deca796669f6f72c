"""Bits per byte, how sure their differences are, and what the verdict makes of them."""

import functools
import json
import math
import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    Corpus,
    MetaspaceTokenizer,
    SubwordError,
    WordTrainer,
    compare,
)
from subword.analysis import losses, ngram
from subword.analysis.heldout import Documents, HeldOut
from subword.analysis.ranking import best_figures
from subword.analysis.uncertainty import TIE, difference
from subword.analysis.verdict import details
from subword.workers import ALL_CORES
from tests.kinds import KINDS, trained
from tests.samples import CHINESE, ENGLISH, ITALIAN, awkward_texts, lines_of, quietly

TRAINING, HELD_OUT = lines_of(ENGLISH)[:-300], lines_of(ENGLISH)[-300:]


@functools.cache
def bpe(size=1000, on=ENGLISH, splitter=None):
    lines = TRAINING if on == ENGLISH else lines_of(on)
    trainer = BPETrainer(vocab_size=size, pre_tokenizer=splitter or ByteLevelTokenizer())
    return trainer.train_from_iterator(lines)


def compared(heldout=HELD_OUT, **tokenizers):
    return compare(tokenizers, heldout, fit_on=TRAINING, examples=0)


def test_bits_per_byte_is_the_ngrams_bits_over_the_bytes():
    texts = {"en": HELD_OUT, "it": lines_of(ITALIAN)[:50]}
    found = compared(texts, a=bpe())
    training = sorted(set(TRAINING) - set(HELD_OUT))
    for result, lines in zip(found.results, texts.values(), strict=True):
        rows = (bpe().encode_corpus(iter(each)) for each in (training, lines))
        expected = ngram.bits(*rows, 1000).sum() / len("".join(lines).encode())
        assert result.bits_per_byte == pytest.approx(expected)


def test_a_clear_lead_is_named_with_its_size_and_its_cost():
    found = compared(foreign=bpe(on=ITALIAN), own=bpe())
    gap = found.difference("own", "foreign")
    own, foreign = found["own"], found["foreign"]
    assert gap.bits_per_byte == pytest.approx(own.bits_per_byte - foreign.bits_per_byte)
    assert gap.interval[0] < gap.bits_per_byte < gap.interval[1] < 0
    assert gap.tokens == pytest.approx(own.tokens / foreign.tokens - 1)
    assert found.difference("foreign", "own").interval == (-gap.interval[1], -gap.interval[0])
    assert found.verdict.startswith("own is ahead: an n-gram model predicts the held-out text in")
    assert f"{-gap.share:.1%} fewer bits" in found.verdict
    assert f"{-gap.tokens:.1%} fewer tokens" in found.verdict
    assert {name for _, name, _ in best_figures(found)} == {"own"}
    printed = " ".join(str(found).split())
    assert printed.startswith(found.verdict)
    assert printed.index("What was compared") > printed.index("Vocabulary overlap")

    assert b"subword.analysis" not in pickle.dumps(gap)
    again = pickle.loads(pickle.dumps(found))
    assert (again.verdict, again.difference("own", "foreign")) == (found.verdict, gap)
    (listed,) = json.loads(found.to_json())["differences"]
    assert (listed["first"], listed["interval"][0]) == ("foreign", -gap.interval[1])


@pytest.mark.parametrize("size", [1000, 1003])
def test_two_nearly_equal_tokenizers_are_a_tie(size):
    found = compared(a=bpe(), b=bpe(size))
    assert found.verdict.startswith("It is a tie between")
    assert not any(field == "bits_per_byte" for _, _, field in best_figures(found))


@pytest.mark.parametrize(("share", "is_tie"), [(0.9 * TIE, True), (1.1 * TIE, False)])
def test_a_tiny_difference_is_a_tie_however_sure_it_is(share, is_tie):
    found = compared(a=bpe(), b=bpe())
    bits = found.parts["held-out"]["bits"]
    bits["b"] = [(1 + share) * each for each in bits["a"]]
    gap = found.difference("a", "b")
    assert (gap.interval[1] < 0, gap.is_tie) == (True, is_tie)
    assert ("under 0.5% is too small to count" in found.verdict) == is_tie


@pytest.mark.parametrize(("share", "is_small"), [(0.01, True), (0.04, True), (0.1, False)])
def test_a_small_lead_may_not_hold(share, is_small):
    found = compared(a=bpe(), b=bpe())
    bits = found.parts["held-out"]["bits"]
    bits["a"] = [(1 - share) * each for each in bits["b"]]
    first, *others = found.verdict.split(". ")
    assert first.startswith("a is ahead")
    assert f"{share:.1%} fewer bits" in first
    assert others == (["A lead of a few percent may not hold in a real model."] if is_small else [])


def test_a_small_lead_at_another_size_is_doubted_too():
    found = compared(a=bpe(300), b=bpe(300), c=bpe(), d=bpe())
    bits = found.parts["held-out"]["bits"]
    bits["a"] = [0.98 * each for each in bits["b"]]
    assert "may not hold" not in found.verdict
    lead, doubt = details(found)
    assert lead == "At 300 entries, a is ahead."
    assert "may not hold" in doubt


def test_a_lost_byte_costs_about_as_much_as_a_token_that_was_never_seen():
    def bits(lines):
        training, heldout = (bpe().encode_corpus(iter(each)) for each in (TRAINING, lines))
        return ngram.bits(training, heldout, 1000).mean()

    lines = [line for line in HELD_OUT if " the " in line]
    spelt = bits(line.replace(" the ", "\x01 the ", 1) for line in lines) - bits(lines)
    assert spelt == pytest.approx(losses._BITS_FOR_A_BYTE, rel=0.2)


def test_an_example_keeps_its_indentation():
    line = "    if it is so"
    (example,) = compare({"a": bpe()}, [line]).examples
    assert example.text == line
    assert len(example.pieces["a"]) == len(bpe().tokenize(line))


@pytest.mark.parametrize("count", [10, 40])
def test_the_interval_holds_the_truth_95_times_in_100(count):
    rng = np.random.default_rng(0)
    held = 0
    for _ in range(400):
        sizes = rng.uniform(500, 1500, count)
        theirs = sizes * rng.normal(2, 0.5, count)  # the pairing takes this spread away
        bits = {"a": theirs + sizes * rng.normal(0.1, 0.05, count), "b": theirs}
        low, high = difference({"sizes": sizes, "bits": bits, "tokens": bits}, "a", "b").interval
        held += low <= 0.1 <= high
    assert 0.91 <= held / 400 <= 0.98


@pytest.mark.parametrize(
    ("documents", "parts", "are_whole"),
    [([500] * 12, 12, True), ([10] * 1000, 200, True), ([9000, *[10] * 50], 40, False)],
)
def test_the_bootstrap_draws_documents_if_there_are_enough(documents, parts, are_whole, tmp_path):
    (tmp_path / "a.txt").write_text("\n".join("a b c\n" * (size // 5) for size in documents))
    text = HeldOut.of("t", Documents.read(Corpus(tmp_path / "a.txt")), ALL_CORES)
    assert (len(text.part_offsets) - 1, text.has_few_documents) == (parts, not are_whole)
    assert set(text.part_offsets) <= {0, *np.cumsum(documents)} or not are_whole


def test_one_long_row_has_an_interval_like_that_of_its_lines():
    both = {"foreign": bpe(on=ITALIAN), "own": bpe()}
    found = compared([" ".join(HELD_OUT)], **both)
    widths = [np.ptp(x.difference(*both).interval) for x in (found, compared(**both))]
    assert 0.5 < widths[0] / widths[1] < 2
    assert "few documents" in str(found)


def test_too_little_text_tells_nothing():
    found = compared(["A single short line."], foreign=bpe(on=ITALIAN), own=bpe())
    assert found.difference("own", "foreign").interval == (-math.inf, math.inf)
    assert found.verdict.startswith("There is too little held-out text")
    assert not best_figures(found)
    assert "Infinity" not in found.to_json()


def test_nothing_is_best_across_sizes():
    found = compared(small=bpe(300), large=bpe(2000))
    assert found.verdict.startswith("No two are of one size")
    assert not best_figures(found)
    found = compared(foreign=bpe(on=ITALIAN), own=bpe(1003), large=bpe(2000))
    assert found.verdict.startswith("At 1,000 entries, own is ahead")
    assert found.notes[0] == "large has no rival of its size."
    assert {name for _, name, _ in best_figures(found)} == {"own"}


def test_one_that_stops_short_of_the_size_is_not_beaten_by_size_alone():
    with quietly():
        found = compare(corpus=ENGLISH, vocab_sizes=[1000], algorithms=["bpe", "char"], examples=0)
    assert found.verdict.startswith("bpe is ahead")
    assert f"1,000 entries against {found['char'].vocab_size}" in found.verdict
    assert not best_figures(found)


def test_several_texts_are_judged_together_and_one_by_one():
    texts = {"en": HELD_OUT, "it": lines_of(ITALIAN)[-60:]}
    fit_on = TRAINING + lines_of(ITALIAN)[:-60]
    found = compare({"own": bpe(), "letters": bpe(on=CHINESE)}, texts, fit_on=fit_on)
    assert "Of the 2 texts taken one by one, own is ahead on" in found.notes[0]
    english, italian = (found.difference("own", "letters", name) for name in texts)
    assert found.difference("own", "letters") == english != italian


def indented(lines):
    return [" " * 4 * (number % 3) + line for number, line in enumerate(lines)]


@pytest.mark.parametrize(
    ("trainer", "lost"),
    [
        (BPETrainer(pre_tokenizer=BasicTokenizer()), "case and layout"),
        (BPETrainer(pre_tokenizer=BasicTokenizer(do_lower_case=False)), "layout"),
        (WordTrainer(pre_tokenizer=MetaspaceTokenizer()), "characters"),
        (
            BPETrainer(pre_tokenizer=MetaspaceTokenizer(), byte_fallback=False, limit_alphabet=30),
            "characters",
        ),
    ],
)
def test_losing_never_gains(trainer, lost):
    training = indented(TRAINING)
    with quietly():
        lossy = replace(trainer, vocab_size=1000).train_from_iterator(training)
    found = compare({"lossy": lossy, "whole": bpe()}, indented(HELD_OUT), fit_on=training)
    assert found["lossy"].bits_per_byte > found["whole"].bits_per_byte
    assert re.match(f"whole is ahead, [a-z ]+ the charge for lost {lost}", found.verdict)
    assert {name for _, name, _ in best_figures(found)} == {"whole"}


def test_one_that_loses_more_does_not_win_even_with_fewer_bits():
    shouted = [line.upper() for line in HELD_OUT]
    found = compared(shouted, uncased=bpe(splitter=BasicTokenizer()), whole=bpe())
    assert found["uncased"].bits_per_byte < found["whole"].bits_per_byte
    assert re.match("None is ahead.* uncased loses case.* cannot win", found.verdict)
    assert not best_figures(found)


def test_the_algorithms_in_their_own_ways_get_a_verdict_on_each_group():
    algorithms = ["bpe", "wordpiece", "unigram"]
    found = compare(corpus=ENGLISH, algorithms=algorithms, vocab_sizes=[600, 2000], examples=0)
    assert found.verdict.startswith("At 2,000 entries, unigram is ahead, but only by the")
    assert ". " not in found.verdict
    assert found.notes[0].startswith("Of those that lose more, ")
    assert found.notes[1].startswith("At 600 entries")


def test_on_chinese_the_default_adds_tokenizers_that_join_characters():
    with quietly():
        found = compare(corpus=CHINESE, vocab_sizes=[4000], examples=0)
        named = compare(corpus=CHINESE, vocab_sizes=[4000], algorithms=["bpe"], examples=0)
        joining = BasicTokenizer(tokenize_chinese_chars=False)
        advised = compare(corpus=CHINESE, algorithms=["bpe"], pre_tokenizer=joining, examples=0)
    assert list(found.tokenizers) == ["bpe", "wordpiece", "bpe byte-level", "unigram"]
    assert found["unigram"].tokens < found["bpe"].tokens == found["wordpiece"].tokens
    assert all(name in found.verdict for name in ("bpe byte-level", "unigram"))
    assert re.match("bpe and wordpiece lose characters.* cannot win", found.notes[0])
    shares = {(each.first, each.second): each.share for each in found.overlaps}
    assert shares["bpe", "unigram"] > 0.3  # the characters
    assert any(len(item.word) > 1 for item in found.disagreements)
    assert "BasicTokenizer(tokenize_chinese_chars=False)" in named.notes[0]
    assert not any("CJK" in note for note in advised.notes)


def test_without_text_to_fit_on_there_are_only_lengths():
    found = compare({"foreign": bpe(on=ITALIAN), "own": bpe()}, HELD_OUT)
    assert found["own"].bits_per_byte is None
    assert re.match(r"own needs \d+\.\d% fewer tokens than foreign\. .*fit_on=", found.verdict)
    with pytest.raises(SubwordError, match="fit_on="):
        found.difference("own", "foreign")


def test_what_cannot_be_compared_is_refused():
    found = compared(a=bpe())
    assert found.verdict.startswith("a has no rival")
    with pytest.raises(SubwordError, match="one of 'a', not 'b'"):
        found.difference("a", "b")
    with pytest.raises(SubwordError, match="one of 'held-out', not 'it'"):
        found.difference("a", "a", "it")
    with pytest.raises(SubwordError, match="no text in"):
        compare({"a": bpe()}, HELD_OUT, fit_on=[" "])
    splitter = ByteLevelTokenizer()
    for options in ({"pre_tokenizers": [splitter]}, {"pre_tokenizers": {"a": "gpt2"}}):
        with pytest.raises(SubwordError, match="pre_tokenizer"):
            compare(corpus=ENGLISH, **options)
    with pytest.raises(SubwordError, match="not both"):
        compare(corpus=ENGLISH, pre_tokenizer=splitter, pre_tokenizers={"a": splitter})


@pytest.mark.parametrize("heldout", [awkward_texts(5, 60), ["a", "\u200b", "\0 \U0010ffff"]])
def test_every_kind_of_tokenizer_on_awkward_text(heldout):
    kinds = {kind: trained(kind) for kind in KINDS}
    found = compare(kinds, heldout, fit_on=awkward_texts(6, 60), examples=1)
    assert all(0 <= each.loss_charge < each.bits_per_byte < math.inf for each in found.results)
    assert all(0 <= each.layout_lost <= 1 and 0 <= each.case_lost <= 1 for each in found.results)
    assert all(item.word in "\n".join(heldout) for item in found.disagreements)
    assert json.loads(found.to_json())["verdict"] == found.verdict
