"""For random pipelines and awkward text: cut equals uncut, and both equal tokenizers."""

import json
import os
import random

import pytest
import tokenizers

from subword import count_words
from subword.pipeline.spelling import STAND_INS
from subword.pipeline.splitters.digits import DIGIT_GROUPS
from subword.pipeline.splitters.named import EVERY_PATTERN
from subword.pipeline.splitters.roles import BEHAVIORS
from subword.pipeline.splitters.space_runs import APART, LEADING
from tests.families import BYTE_TOKENS, CLIP_PATTERN, charsmap, ours_from
from tests.samples import AWKWARD

ROUNDS = int(os.environ.get("RANDOM_PIPELINES", 240))
STRINGS = [" ", "-", "a", "▁", "  ", "e ", " t", "ab", "é", "\u0301", "."]
REGEXES = [
    *(
        " {2,}",
        r"\s+",
        r"\s",
        r"\p{N}{1,3}",
        r"\p{N}{1,3}+",
        r"\p{L}+",
        r"\w+|[^\w\s]+",
        "a b",
        ".",
    ),
    *(r"[a-c]+\s?", r" ?[^ ]+", r"(?i)the|x", r"^\s+", r"\s+$", r"e(?= )", r"e(?!\S)", r"(?<=a) "),
    *(r"\bt", "(?=b)", "x*", r"\d+|\W", r"[^\p{L}-]{2}?c", r"▁+", r"\S+\z", CLIP_PATTERN),
    *(r"[\s\S]{1,3}", r"[\u0000-\u0008\u00ad\u200b]", r"[\u0020\u0061-\u0063]"),
]
TOKENS = [
    "awb",
    "C++",
    "東京",
    "New York",
    "the the",
    " the",
    "x ",
    "  ",
    "≠",
    "é e",
    "<s>",
    "e",
    "'s",
]
PIECES = [
    *AWKWARD,
    *"      ▁▁ª¨ﬁ™\u0600\x01ａ",
    "New",
    "York",
    "the the",
    "1234",
    "\r\n",
    "é e",
    "'S",
]


def random_pattern(rng):
    return {"String": rng.choice(STRINGS)} if rng.random() < 0.4 else {"Regex": rng.choice(REGEXES)}


def switches(rng, *names):
    return {name: rng.random() < 0.5 for name in names}


def random_normalizer(rng):
    plain = ["NFC", "NFD", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"]
    bert = switches(rng, "clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
    content = rng.choice(["▁", " ", "", "x", "a b"])
    return rng.choice(
        [
            *({"type": name} for name in plain),
            {"type": "Strip", **switches(rng, "strip_left", "strip_right")},
            {"type": "Replace", "pattern": random_pattern(rng), "content": content},
            {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
            {"type": "Prepend", "prepend": rng.choice(["▁", " ", "ab"])},
            {"type": "BertNormalizer", **bert},
            charsmap(),
        ]
    )


def random_splitter(rng):
    behavior, scheme = rng.choice(list(BEHAVIORS)), rng.choice(["always", "first", "never"])
    metaspace = {"replacement": "▁", "prepend_scheme": scheme, **switches(rng, "split")}
    named = {"Regex": rng.choice(list(EVERY_PATTERN))}
    groups = {"Regex": rng.choice(list(DIGIT_GROUPS.values())).source}
    runs = rng.choice([LEADING, APART])
    byte_level = switches(rng, "add_prefix_space", "use_regex", "trim_offsets")
    split = {"type": "Split", "behavior": behavior, **switches(rng, "invert")}
    return rng.choice(
        [
            *({"type": name} for name in ("BertPreTokenizer", "Whitespace", "WhitespaceSplit")),
            *[{"type": "Metaspace", **metaspace}, {"type": "ByteLevel", **byte_level}] * 2,
            {"type": "Punctuation", "behavior": behavior},
            {"type": "Digits", **switches(rng, "individual_digits")},
            {"type": "CharDelimiterSplit", "delimiter": rng.choice(" -a")},
            *[split | {"pattern": random_pattern(rng)}] * 2,
            split | {"pattern": random_pattern(rng), "behavior": "Isolated"},
            *[split | {"pattern": named, "behavior": "Isolated"}] * 2,
            split | {"pattern": groups, "behavior": "Isolated"},
            split | {"pattern": {"Regex": runs.source}, "behavior": runs.behavior},
        ]
    )


def telling_model(rng):
    """Its ids show every character. With a prefix, they also show where each word starts."""
    letters = sorted({*"".join(PIECES), *STAND_INS})
    if rng.random() < 0.3:
        merges = [["▁", "▁"], ["▁", "a"], ["t", "h"], ["e", "▁"]]
        tokens, prefix = [*letters, *map("".join, merges)], None
    else:
        tokens, merges, prefix = [*letters, *("##" + c for c in letters)], [], "##"
    vocab = {token: id_ for id_, token in enumerate(["<unk>", *tokens, *BYTE_TOKENS])}
    options = {
        "continuing_subword_prefix": prefix,
        "byte_fallback": not prefix,
        "unk_token": "<unk>",
    }
    return {"type": "BPE", "vocab": vocab, "merges": merges, **options}


def random_tokens(rng):
    tokens = []
    for content in rng.sample(TOKENS, rng.choice([0, 0, 1, 2])):
        flags = {name: rng.random() < 0.3 for name in ("single_word", "lstrip", "rstrip")}
        if content != content.strip():  # tokenizers can panic on these
            flags |= {"lstrip": False, "rstrip": False}
        tokens.append({"id": 0, "content": content, "special": False, **flags})
        tokens[-1] |= switches(rng, "normalized")
    return tokens


def random_file(rng):
    normalizers = [random_normalizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    splitters = [random_splitter(rng) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
    if rng.random() < 0.1:
        bert = switches(rng, "clean_text", "handle_chinese_chars", "lowercase")
        normalizers = [*[{"type": "NFC"}][: rng.randrange(2)], {"type": "BertNormalizer", **bert}]
        splitters = [{"type": "BertPreTokenizer"}]
    return {
        "normalizer": {"type": "Sequence", "normalizers": normalizers},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
        "model": telling_model(rng),
        "added_tokens": random_tokens(rng),
    }


def their_ids(reference, text):
    """None where it panics, as it does when a step inserts text into an emptied string."""
    try:
        return reference.encode(text).ids
    except BaseException as error:
        if type(error).__name__ != "PanicException":
            raise
        return None


@pytest.mark.parametrize("first_seed", range(0, ROUNDS, 60))
def test_cut_equals_uncut_equals_tokenizers(first_seed, hub, small_blocks):
    hub("google-t5/t5-small")
    compared = 0
    for seed in range(first_seed, first_seed + 60):
        rng = random.Random(seed)
        file = random_file(rng)
        ours, reference = ours_from(file), tokenizers.Tokenizer.from_str(json.dumps(file))
        texts = ["".join(rng.choices(PIECES, k=rng.randint(0, 14))) for _ in range(120)]
        texts.append(" ".join(texts))
        uncut = ours.blueprint.encoder().align(texts).rows.tolist()
        cut = ours.encode_batch(iter(texts), threads=1).tolist()
        for text, whole, in_spans in zip(texts, uncut, cut, strict=True):
            assert in_spans == whole, (seed, text)
            if (expected := their_ids(reference, text)) is not None:
                assert whole == expected, (seed, text)
                compared += 1
        if not ours.pre_tokenizer.spelling.space:  # or else counting cuts before each mark
            counted = count_words(iter(texts), pre_tokenizer=ours.pre_tokenizer, special_tokens=())
            never_split = ours.pre_tokenizer.never_split
            words = [w for t in texts for w in ours.pre_tokenizer.tokenize(t)]
            assert never_split or counted.total() == len(words), seed
    assert compared > 6000
