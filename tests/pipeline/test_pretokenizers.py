import itertools
import pickle

import pytest
from tokenizers import normalizers, pre_tokenizers

from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
)
from subword.pipeline.presets import PATTERN_NAMES
from subword.pipeline.serialization import pre_tokenizer_from_json, pre_tokenizer_to_json
from tests.naive import text as naive
from tests.samples import EVERY_CHARACTER, NEVER_SPLIT, awkward_texts

SWITCHES = list(itertools.product([True, False], [True, False], [None, True, False]))


def spelt(words):
    return [word[0] if isinstance(word, tuple) else word for word in words]


def hugging_face(text, lower, cjk, strip, nfc=False):
    text = normalizers.NFC().normalize_str(text) if nfc else text
    text = normalizers.BertNormalizer(True, cjk, strip, lower).normalize_str(text)
    return [word for word, _ in pre_tokenizers.BertPreTokenizer().pre_tokenize_str(text)]


def test_examples():
    basic = BasicTokenizer(never_split=["C++"])
    assert basic.tokenize("Hello, 世界 (C++)") == ["hello", ",", "世", "界", "(", "C++", ")"]
    assert basic.tokenize("a [MASK]", never_split=["[MASK]"]) == ["a", "[MASK]"]
    assert basic.tokenize("a [MASK]") == ["a", "[", "mask", "]"]
    assert BasicTokenizer(tokenize_chinese_chars=False).tokenize("世界") == ["世界"]
    assert BasicTokenizer(strip_accents=False).tokenize("CAFE\u0301") == ["café"]
    assert BasicTokenizer(strip_accents=False, nfc=False).tokenize("E\u0301") == ["e\u0301"]
    assert pickle.loads(pickle.dumps(basic)) == basic


@pytest.mark.parametrize(
    ("lower", "cjk", "strip", "nfc"),
    [(True, True, None, False), (False, False, None, False), (True, True, False, True)],
)
def test_every_code_point_agrees_with_hugging_face(lower, cjk, strip, nfc):
    basic = BasicTokenizer.bert(lower, (), cjk, strip, nfc)
    for start in range(0, len(EVERY_CHARACTER), 4096):
        text = " ".join(f"a{c}b" for c in EVERY_CHARACTER[start : start + 4096])
        assert basic.tokenize(text) == hugging_face(text, lower, cjk, strip, nfc)


def test_every_code_point_agrees_with_gpt2s_pattern():
    split = pre_tokenizers.ByteLevel(add_prefix_space=False).pre_tokenize_str
    characters = EVERY_CHARACTER[:0x34000] + EVERY_CHARACTER[0x34000::97]
    for start in range(0, len(characters), 4096):
        text = "".join(f"a{c}1{c}." for c in characters[start : start + 4096])
        assert ByteLevelTokenizer(pattern="gpt2").tokenize(text) == [
            word for word, _ in split(text)
        ]


@pytest.mark.parametrize(("lower", "cjk", "strip"), SWITCHES)
@pytest.mark.parametrize("nfc", [True, False])
def test_equals_its_twin_and_hugging_face(lower, cjk, strip, nfc):
    plain = BasicTokenizer.bert(lower, (), cjk, strip, nfc)
    keeping = [each(lower, NEVER_SPLIT, cjk, strip, nfc) for each in (BasicTokenizer, plain.bert)]
    for text in awkward_texts(1, 150):
        assert plain.tokenize(text) == hugging_face(text, lower, cjk, strip, nfc)
        for basic in keeping:
            assert basic.tokenize(text) == spelt(naive.words(text, basic))


def test_the_default_cleaning_equals_its_twin_on_every_character():
    text, basic = "a".join(EVERY_CHARACTER[:0x11000]), BasicTokenizer(False, nfc=False)
    assert basic.normalize(text) == naive.normalize(text, basic)


@pytest.mark.parametrize("add_prefix_space", [False, True])
@pytest.mark.parametrize("pattern", ["gpt2", "qwen35"])
def test_byte_level_equals_its_twin(add_prefix_space, pattern):
    splitter = ByteLevelTokenizer(add_prefix_space, pattern=pattern)
    for text in awkward_texts(2):
        assert splitter.tokenize(text) == naive.words(text, splitter)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("(C++), [unused7]. 去東京", "( C++ ) , [unused7] . 去 東京"),
        ("xC++ C++x _C++", "xc + + c + + x _ c + +"),
        ("c++ 用C++用", "C++ 用 C++ 用"),
        ("JR東京 東京2020 東京に行く", "jr 東京 東京 2020 東京 に 行 く"),
        ("strawberries awb", "strawberries awb"),
    ],
)
def test_never_split(text, words):
    assert BasicTokenizer(never_split=NEVER_SPLIT).tokenize(text) == words.split()


@pytest.mark.parametrize("words", ["C++", [""], [" a"], ["\u200b"], ["US", "us"], [3], ["\ud800"]])
def test_bad_never_split_is_refused(words):
    with pytest.raises(SubwordError, match="never_split"):
        BasicTokenizer(never_split=words)


def test_a_flood_of_marks_is_sorted():
    text = "a" + "\u0301\u0323" * 100_000
    assert BasicTokenizer(False).tokenize(text) == [normalizers.NFC().normalize_str(text)]


def test_pattern():
    splitter = PatternTokenizer(r"[\u4e00-\u9fff]|[a-z0-9]+", never_split=["C++"])
    assert splitter.tokenize("我 喜欢 AI！ C++.") == ["我", "喜", "欢", "ai", "C++"]
    with pytest.raises(SubwordError, match="not a valid pattern"):
        PatternTokenizer("(")


@pytest.mark.parametrize(
    "pattern",
    [
        r"\w+",
        "^a",
        "a$",
        "a++",
        "a{1,2}+",
        "(?P<x>a)",
        r"\p{L}+",
        r"\d",
        "(?i)a",
        "[[:alpha:]]",
        "a*",
        "(?=a)|[a-z]+",
        "a{2}?",
    ],
)
def test_a_pattern_that_may_not_export_warns(pattern):
    with pytest.warns(SubwordWarning, match="Hugging Face"):
        PatternTokenizer(pattern)


@pytest.mark.parametrize(
    ("pattern", "option"),
    [
        ("[A-Z]", "do_lower_case"),
        ("[a-z]+|É", "do_lower_case"),
        ("é", "strip_accents"),
        ("[가-힣]+", "strip_accents"),
    ],
)
def test_a_pattern_for_letters_that_are_normalised_away_warns(pattern, option):
    with pytest.warns(SubwordWarning, match=f"{option}=False") as caught:
        PatternTokenizer(pattern, **{option: True})
    assert caught[0].filename == __file__
    assert PatternTokenizer(pattern).tokenize("AÉé가")
    assert PatternTokenizer("[A-Za-zé]+", **{option: True}).tokenize("Aé") in (["aé"], ["Ae"])


@pytest.mark.parametrize(
    "named",
    [
        *map(MetaspaceTokenizer, ("nfkc", "NFC", None)),
        MetaspaceTokenizer(prepend_scheme="always"),
        MetaspaceTokenizer(space_runs=False),
        BasicTokenizer(),
        BasicTokenizer(strip_accents=True),
        BasicTokenizer(False, nfc=False, clean_text=False),
        BasicTokenizer.bert(),
        BasicTokenizer.bert(False, nfc=True),
        PatternTokenizer("Cl|[A-Z]", clean_text=True),
        *(
            ByteLevelTokenizer(switch, pattern=pattern, nfc=not switch)
            for pattern in (*PATTERN_NAMES, r"\S+")
            for switch in (True, False)
        ),
    ],
    ids=repr,
)
def test_a_named_pipeline_comes_back_from_its_file(named):
    assert pre_tokenizer_from_json(pre_tokenizer_to_json(named), ()) == named


def test_the_new_pipelines_words_and_options():
    assert MetaspaceTokenizer("nfkc").tokenize("Hello,  ｗorld") == ["▁Hello,", "▁▁world"]
    assert MetaspaceTokenizer(None).tokenize("ｗ") == ["▁ｗ"]
    assert ByteLevelTokenizer(True, pattern="Llama3").tokenize("a1234") == ["Ġa", "123", "4"]
    for wrong in (lambda: MetaspaceTokenizer("nfd"), lambda: ByteLevelTokenizer(pattern="gpt4")):
        with pytest.raises(SubwordError, match="one of"):
            wrong()
