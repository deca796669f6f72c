"""A user's regex is run on few words, and gives what it would on the whole text."""

import random
from collections import Counter

import numpy as np
import pytest
import regex
import tokenizers

from subword import ByteLevelTokenizer, PatternTokenizer, count_words
from subword.pipeline.chars import chars_of
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import word_finder_for
from subword.pipeline.shapes import first_of_each_shape
from subword.pipeline.words import whole_texts
from tests.naive import shapes as naive
from tests.samples import quietly

_rng = random.Random(0)
LETTERS = "aabcsssSſßtﬆiİıAéя東12²  \t\n-,'[]{}_\u200d\u0301\U00020000\U00020001\U000e0001"
TEXTS = ["".join(_rng.choices(LETTERS, k=_rng.randint(1, 12))) for _ in range(2500)]
CUT_AT_SPACES = [
    r"\p{L}+|\p{N}|[^\s\p{L}\p{N}]",
    r"\w+|[^\w\s]+",
    r"(?u)\b\w\w+\b",
    r"\B[\w-]|a\b",
    r"\[[^\]\s]+\]|ab?|\d{1,2}+",
    r"(?i:ss|'a)|\S",
    r"(?i)[a-c]t?|st|i",
    r"(?i:\p{L})t|\d",
    r"\w+(?= )|\d$",
]
NOT_CUT = [
    r"(\w)\1|\S",
    r"(?<=a )b|c",
    r"^\S+",
    r"\b \w",
    r"[]a[]+",
    r"(?:ab){e<=1}",
    r"[[:alpha:]]+",
]


def test_shapes_equal_the_twins():
    letters = np.array([_rng.randrange(3) for _ in range(0x400)], np.int32)
    texts = ["", *TEXTS[:400], ""]
    found = first_of_each_shape(whole_texts(chars_of(texts)), letters)
    assert tuple(part.tolist() for part in found) == naive.first_of_each_shape(texts, letters)


@pytest.mark.parametrize("pattern", CUT_AT_SPACES + NOT_CUT)
def test_the_words_are_the_matches_in_the_whole_text(pattern):
    with quietly():
        splitter = PatternTokenizer(pattern, do_lower_case=False, nfc=False)
    matches = Counter(match[0] for text in TEXTS for match in regex.finditer(pattern, text))
    assert count_words(iter(TEXTS), pre_tokenizer=splitter, special_tokens=()) == matches
    cuts = word_finder_for(splitter, ()).cuts
    assert bool(cuts.classes[cuts.ranges[ord(",")]]) == (pattern in CUT_AT_SPACES)


@pytest.mark.parametrize(
    "pattern", [r" ?\p{L}+|\d|\s+(?!\S)", r"\b\w+\b", r"\B.|\w{2}", r"^.|\W$", "a*", r"(?<=[ab])\S"]
)
def test_a_byte_level_pattern_splits_as_tokenizers_does(pattern):
    steps = tokenizers.pre_tokenizers
    split = steps.Split(tokenizers.Regex(pattern), "isolated")
    theirs = steps.Sequence([split, steps.ByteLevel(add_prefix_space=False, use_regex=False)])
    words = Counter(word for text in TEXTS for word, _ in theirs.pre_tokenize_str(text))
    assert count_words(iter(TEXTS), pre_tokenizer=ByteLevelTokenizer(pattern=pattern)) == words


@pytest.mark.parametrize("pattern", [r"(?i:ss|st|i)|\p{L}t", r"(?i)ß|t", r"(?i)[^a\s]c|\p{Lu}"])
def test_shapes_change_no_match_where_case_is_ignored(pattern):
    pattern = Pattern(pattern)
    expected = [match[0] for text in TEXTS for match in pattern.compiled.finditer(text)]
    spans, _ = pattern.matches(whole_texts(chars_of(TEXTS)))
    assert ["\0".join(TEXTS)[start:stop] for start, stop in spans] == expected


def test_the_regex_sees_one_word_of_each_shape(monkeypatch):
    seen, matches_in = [], Pattern._matches_in

    def watched(self, words):
        seen.extend(words.strings())
        return matches_in(self, words)

    monkeypatch.setattr(Pattern, "_matches_in", watched)
    words = whole_texts(chars_of([f"x{number}" for number in range(2000)]))
    assert Pattern(r"(?i:'s)|\p{L}|\d{1,2}").matches(words)[1].sum() == 2 * 100 + 3 * 1900
    assert seen == ["x0", "x10", "x100", "x1000"]
