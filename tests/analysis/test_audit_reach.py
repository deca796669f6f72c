"""What the audit calls unreachable, against a search through every short text."""

import functools
import itertools
import random

import numpy as np
import pytest

from bpe.model import BPEModel
from subword import BasicTokenizer, ByteLevelTokenizer, MetaspaceTokenizer, PatternTokenizer
from subword.analysis.audit_reach import unreachable
from subword.analysis.audit_words import SOME, PossibleWords, _never_given
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.pipeline import normalizers as n
from subword.pipeline import splitters as s
from subword.pipeline.added import AddedEntry
from subword.pipeline.chars import chars_of
from subword.pipeline.patterns import Pattern
from subword.pipeline.presets import PATTERN_NAMES
from subword.pipeline.pretokenizer import Pipeline, word_finder
from subword.pipeline.spelling import STAND_INS
from subword.pipeline.splitters.roles import BEHAVIORS
from subword.pipeline.unicode import CJK, flags_of
from tests.models import helpers
from tests.samples import EVERY_CHARACTER, awkward_texts, quietly
from unigram.model import UnigramModel
from wordpiece.model import WordPieceModel


def split(source, behavior="Isolated", invert=False, kind="Regex"):
    return s.Split(Pattern(source, kind), behavior, invert)


def splitting(*steps):
    return Pipeline((), steps)


with quietly():
    # Each with the characters that its rules tell apart.
    PIPELINES = {
        "none": (Pipeline(), "ab#"),
        "bert": (BasicTokenizer.bert(), "aAé#, 猫"),
        "basic": (BasicTokenizer(do_lower_case=False), "e\u0301\xad, 猫"),
        "metaspace": (MetaspaceTokenizer(), "ae\u0301 ▁"),
        "from the right": (MetaspaceTokenizer(digits="3-right"), "a1 "),
        "nfkc": (MetaspaceTokenizer("nfkc"), "fiﬁ \xa0"),
        "t5": (splitting(s.WhitespaceSplit(), s.Metaspace()), "ab ▁\n"),
        "marks inside": (splitting(s.Digits(True), s.Metaspace(split=False)), "a1 ▁"),
        "llama": (Pipeline((n.Prepend("▁"), n.Replace(Pattern(" ", "String"), "▁"))), "ab ▁"),
        "folding": (Pipeline((n.NFD(), n.StripAccents(), n.Lowercase(), n.Nmt())), "eÉ\t\x01 "),
        "replacing": (Pipeline((n.Replace(Pattern("a+"), "B"), n.Strip(True, True))), "ab "),
        "roles": (splitting(s.Whitespace(), s.Punctuation("MergedWithPrevious")), "a_,+ "),
        "one character": (splitting(split("-", "MergedWithNext", kind="String")), "ab-"),
        "pattern": (PatternTokenizer(r"[a-z]+(?:'[a-z])?|[^\sa-z]"), "aA', "),
        "gaps": (splitting(split(r"\d{2}|a(?=b)|\bb")), "ab1 "),
        "only gaps": (splitting(split(r"ab|1(?!a)", "Removed")), "ab1"),
        "possessive": (splitting(split(r"a++1|(?>b+)a?+|(?:1 ){2}", "Removed", True)), "ab1 "),
        "caseless": (splitting(split("(?i:ss|a)", "Removed", True)), "sSßa"),
        "runs": (splitting(s.Metaspace(split=False), split("▁+", "MergedWithNext")), "ab ▁"),
        "runs apart": (splitting(s.Metaspace(split=False), split("▁?[^▁]+")), "ab ▁"),
        "ending": (splitting(split(r"\d+|b", "MergedWithPrevious", invert=True)), "ab1"),
        "digits": (splitting(split(r"\p{N}{1,2}")), "ab1"),
        "stretches": (splitting(s.WhitespaceSplit()).with_stretches(2), "ab "),
        "prefix space": (ByteLevelTokenizer(True, pattern="gpt2", nfc=True), "e\u0301 猫"),
        "phrases": (ByteLevelTokenizer().with_phrases(), "l' 1\n"),
        **{name: (ByteLevelTokenizer(pattern=name), "lÉ' 1\n") for name in PATTERN_NAMES},
    }


@functools.cache
def all_words(name):
    """The words of every text of up to five characters, or six if they are few."""
    pipeline, letters = PIPELINES[name]
    lengths = range(1, 7 if len(letters) < 5 else 6)
    texts = ["".join(text) for size in lengths for text in itertools.product(letters, repeat=size)]
    return sorted(set(word_finder(pipeline, {}).split(chars_of(texts)).strings()))


def random_model(kind, rng, symbols):
    """Entries of up to three symbols, at random, so that many are out of reach."""
    prefix = rng.choice(["", "##"]) if kind in ("bpe", "wordpiece") else ""
    suffix = rng.choice(["", "", "</w>"]) if kind == "bpe" else ""
    tokens = [a + c + b for c in symbols for a in {"": 0, prefix: 0} for b in {"": 0, suffix: 0}]
    if kind == "bpe":
        merges = []
        while len(merges) < 40:
            left, right = rng.choices(tokens, k=2)
            joined = left + right.removeprefix(prefix)
            is_short = len(joined.removeprefix(prefix).removesuffix(suffix)) <= 3
            if right.startswith(prefix) and is_short:
                merges.append((left, right))
                tokens.append(joined)
        if rng.random() < 0.3:
            rng.shuffle(merges)
        vocabulary = Vocabulary(dict.fromkeys(["<unk>", *tokens, symbols[0] * 2]))
        return BPEModel(vocabulary, merges, "<unk>", prefix, suffix=suffix)
    for _ in range(40):
        tokens.append(rng.choice(["", prefix]) + "".join(rng.choices(symbols, k=rng.randint(2, 3))))
    vocabulary = Vocabulary(["<unk>", *tokens])
    if kind == "wordpiece":
        return WordPieceModel(vocabulary, "<unk>", prefix)
    if kind == "word":
        return WordModel(vocabulary, "<unk>")
    return UnigramModel(vocabulary, [-rng.randint(1, 9) for _ in vocabulary.tokens], "<unk>")


def listed(pipeline, model):
    return unreachable(Blueprint(pipeline, model, {}, None, None))


def given(model, words):
    return set(model.encode(helpers.words_of(words))["id"].tolist())


@pytest.mark.parametrize("name", PIPELINES)
def test_no_text_gives_what_is_listed(name):
    pipeline, letters = PIPELINES[name]
    words = all_words(name)
    symbols = sorted(set("".join(words)) | set(letters))
    rng = random.Random(name)
    count = 0
    for kind in ["bpe", "bpe", "wordpiece", "unigram", "word"]:
        model = random_model(kind, rng, symbols)
        found = listed(pipeline, model)
        assert not found.keys() & given(model, words)
        count += len(found)
    assert count


@pytest.mark.parametrize("kind", ["bpe", "wordpiece", "unigram"])
@pytest.mark.parametrize("name", ["none", "one character", "bert"])
def test_under_simple_rules_all_that_no_text_gives_is_listed(name, kind):
    pipeline, letters = PIPELINES[name]
    symbols = sorted(set(letters) - {"#"})
    words = [*all_words(name), *(f"?{word}?" for word in all_words(name) if name == "none")]
    for seed in range(10):
        model = random_model(kind, random.Random(seed), symbols)
        never = set(range(1, len(model.vocabulary))) - given(model, words)
        found = set(listed(pipeline, model))
        assert found <= never
        # BPE may also merge a token further wherever it arises, and a word may have to end.
        if kind != "bpe" or (name == "none" and not model.suffix):
            assert found == never


@pytest.mark.parametrize(
    "make", [helpers.random_bpe, helpers.random_unigram, helpers.random_wordpiece]
)
def test_dropped_characters_bytes_ties_and_whole_words_fool_no_proof(make):
    letters = helpers.LETTERS + "z犬"
    short = [
        "".join(text) for size in range(1, 5) for text in itertools.product(letters, repeat=size)
    ]
    for seed in range(25):
        model = make(seed)
        own = [token.replace("##", "").replace("</w>", "") for token in model.vocabulary.tokens]
        words = [*short, *(a + text + b for text in own for a in ("", "z") for b in ("", "z"))]
        assert not listed(Pipeline(), model).keys() & given(model, words)


def parts_of(words):
    """Each part as it is, and with `SOME` where its word goes on."""
    parts = set()
    for word in words:
        for start, stop in itertools.combinations(range(min(len(word), 8) + 1), 2):
            before = SOME if start else ""
            after = SOME if stop < len(word) else ""
            parts |= {word[start:stop], before + word[start:stop] + after}
    return parts


@pytest.mark.parametrize("name", PIPELINES)
def test_every_part_of_every_word_is_possible(name):
    pipeline, _ = PIPELINES[name]
    awkward = word_finder(pipeline, {}).split(chars_of(awkward_texts(0, 60, 12))).strings()
    parts = parts_of({*all_words(name)[::7], *awkward})
    words = PossibleWords(pipeline.pipeline)
    assert [part for part in parts if words.why_not(part)] == []


def random_regex(rng, depth=0):
    parts = []
    for _ in range(rng.randint(1, 3)):
        part = rng.choice(["a", "b", "1", "[ab]", "[^a]", r"\d", "."])
        if depth < 2 and rng.random() < 0.3:
            part = f"{rng.choice(['(?:', '(?:', '(', '(?>'])}{random_regex(rng, depth + 1)})"
        parts.append(part + rng.choice(["", "", "", "+", "*", "?", "{2}", "{1,2}", "++", "+?"]))
        if rng.random() < 0.15:
            parts.append(rng.choice(["(?=a)", "(?!b)", "(?<=1)", "(?<!a)", "^", "$", r"\b"]))
    other = f"|{random_regex(rng, depth + 1)}" if depth < 2 and rng.random() < 0.4 else ""
    return "".join(parts) + other


def test_every_part_of_a_random_regexs_words_is_possible():
    texts = chars_of(
        ["".join(t) for size in range(6) for t in itertools.product("ab1", repeat=size)]
    )
    for seed in range(80):
        rng = random.Random(seed)
        step = split(random_regex(rng), rng.choice(list(BEHAVIORS)), rng.random() < 0.5)
        words = PossibleWords(splitting(step))
        parts = parts_of(set(word_finder(splitting(step), {}).split(texts).strings()))
        assert [part for part in parts if words.why_not(part)] == [], step


def spelt(data):
    return "".join(STAND_INS[byte] for byte in data)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("bert", SOME + ",", "split apart"),
        ("bert", SOME + "猫", "split apart"),
        ("bert", "A", "normalised away"),
        ("metaspace", "a▁b", "split apart"),
        ("metaspace", "e\u0301", "normalised away"),
        ("nfkc", "ﬁ", "normalised away"),
        ("llama", "a b", "normalised away"),
        ("pattern", SOME + ",", "split apart"),
        ("runs", "▁▁a", None),
        ("runs", "▁a▁", "split apart"),
        ("gaps", "111", "split apart"),
        ("stretches", "aba", "split apart"),
        ("llama3", "1234", "split apart"),
        ("llama3", "123", None),
        ("gpt2", "'l", None),  # only within 'll
        ("gpt2", "a1", "split apart"),
        ("gpt2", "猫", "not UTF-8"),
        ("gpt2", spelt(b"a\xff"), "not UTF-8"),
        ("gpt2", spelt(b"a\x80"), "not UTF-8"),
        ("gpt2", spelt(b"\xed\xa0"), "not UTF-8"),  # a surrogate
        ("gpt2", spelt(b"\xe0\x80"), "not UTF-8"),  # too long a form
        ("gpt2", spelt(b"\x80\x80\x80\x80"), "not UTF-8"),
        ("gpt2", spelt(b"\x80\x80\x80a\xf4\x8f"), None),
    ],
)
def test_the_reason(name, text, reason):
    assert PossibleWords(PIPELINES[name][0].pipeline).why_not(text) == reason


def test_a_dropped_character_lets_its_neighbours_meet():
    pipeline = splitting(split("[a-z]+|[0-9]x[0-9]|[0-9]", "Removed", True))
    vocabulary = Vocabulary(["?", "1", "11"])
    dropping = BPEModel(vocabulary, [("1", "1")], None, "")
    assert given(dropping, pipeline.tokenize("1x1")) == {2}
    assert 2 not in listed(pipeline, dropping)
    assert 2 in listed(pipeline, BPEModel(vocabulary, [("1", "1")], "?", ""))


@pytest.mark.parametrize("seed", range(12))
def test_an_added_token_cuts_the_entries_that_hold_it(seed):
    rng = random.Random(seed)
    pipeline = rng.choice([Pipeline(), Pipeline((n.Lowercase(),)), splitting(s.Metaspace())])
    pieces = ["".join(text) for size in (1, 2, 3) for text in itertools.product("ab▁", repeat=size)]
    model = WordPieceModel(Vocabulary(["?", *pieces]), "?", "")
    entries = [AddedEntry("ab", normalized=seed % 2 == 0, special=False)]
    for content in rng.sample(["ba", "b ", "aA", "aba", " a"], 2):
        entries.append(AddedEntry(content, *(rng.random() < 0.3 for _ in range(5))))
    blueprint = Blueprint(pipeline, model, {}, None, None).with_added(entries)
    texts = ["".join(text) for size in range(6) for text in itertools.product("abA ", repeat=size)]
    for as_text in (False, True):
        words = word_finder(pipeline, blueprint.added, as_text).split(chars_of(texts))
        assert not unreachable(blueprint).keys() & set(model.encode(words)["id"].tolist())


def test_a_piece_that_only_rounding_could_save_is_not_listed():
    vocabulary = Vocabulary(["a", "b", "ab", "ba", "aa"])
    model = UnigramModel(vocabulary, [-1, -1, -2 - 1e-12, -2.1, -2], None)
    assert listed(Pipeline(), model) == {3: "outscored"}
    assert 2 in given(model, ["a" * 100_000 + "bab"])


def test_a_word_may_be_too_long_for_wordpiece():
    model = WordPieceModel(Vocabulary(["?", "aaa", "aaaa", "##aa", "##aaa"]), "?", "##", 3)
    assert listed(Pipeline(), model) == {2: "too long", 4: "too long"}


@pytest.mark.parametrize("lower", [True, False])
def test_every_cjk_character_that_berts_normalizer_gives_has_its_spaces(lower):
    codes = n.BertNormalizer(True, True, lower).apply(chars_of(EVERY_CHARACTER))["code"]
    places = np.flatnonzero(flags_of("".join(map(chr, np.maximum(codes, 0)))) & CJK)
    assert set(codes[places - 1]) == set(codes[places + 1]) == {ord(" ")}


@pytest.mark.parametrize("form", [n.NFC(), n.NFKC()])
def test_whatever_composing_gives_is_possible(form):
    codes = form.apply(chars_of(EVERY_CHARACTER))["code"]
    assert not np.frombuffer(_never_given((form,)), bool)[codes[codes >= 0]].any()
