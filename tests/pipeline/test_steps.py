"""Each step against its twin or against tokenizers, alone."""

import json
import random

import pytest
import tokenizers

from subword import SubwordError
from subword.encoding.decoding import Decoder
from subword.pipeline import normalizers as n
from subword.pipeline import splitters as s
from subword.pipeline.finder import normalized_texts
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.serialization import pre_tokenizer_from_json, pre_tokenizer_to_json
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.splitters.roles import BEHAVIORS
from tests.families import charsmap
from tests.naive import steps as naive
from tests.naive import text as naive_text
from tests.samples import AWKWARD, EVERY_CHARACTER

PIECES = [*AWKWARD, *"▁ª¨ﬁ™ａǅʰ/ſ\u0600\x01\u0958\u094dｶﾞ\u0308", "'S", "'LL", "1234", "\r\n", "AB"]
rng = random.Random(0)
TEXTS = ["".join(rng.choices(PIECES, k=rng.randint(0, 16))) for _ in range(600)]


def words(*splitters):
    return list(map(Pipeline((), splitters).tokenize, TEXTS))


@pytest.mark.parametrize(
    ("step", "twin"),
    [
        (n.NFC(), naive_text.nfc),
        (n.NFD(), naive_text.nfd),
        (n.NFKC(), naive.nfkc),
        (n.NFKD(), naive.nfkd),
        (n.StripAccents(), naive.strip_accents),
        (n.Lowercase(), lambda text: "".join(map(naive_text.lower, text))),
        (n.Prepend("ab"), lambda text: text and "ab" + text),
        (n.Replace(Pattern("a", "String"), "xyz"), lambda text: text.replace("a", "xyz")),
        (n.Replace(Pattern("  ", "String"), ""), lambda text: text.replace("  ", "")),
    ],
    ids=lambda value: type(value).__name__,
)
def test_normalizers_equal_their_twins(step, twin):
    assert normalized_texts([step], TEXTS) == list(map(twin, TEXTS))


def test_precompiled_equals_its_twin(hub):
    hub("google-t5/t5-small")
    step = n.Precompiled.from_json(charsmap())
    expected = [naive.precompiled(text, step.precompiled_charsmap) for text in TEXTS]
    assert normalized_texts([step], TEXTS) == expected


@pytest.mark.parametrize("name", ["NFC", "NFKC", "NFKD", "Lowercase", "StripAccents", "Nmt"])
def test_normalizers_on_every_code_point_and_within_their_growth(name):
    step, reference = getattr(n, name)(), getattr(tokenizers.normalizers, name)()
    found = normalized_texts([step], EVERY_CHARACTER)
    assert "\0".join(found) == reference.normalize_str("\0".join(EVERY_CHARACTER))
    assert max(map(len, found)) <= step.growth


def test_bert_keeps_within_its_growth():
    for lower in (True, False):
        step = n.BertNormalizer(True, True, lower)
        assert max(map(len, normalized_texts([step], EVERY_CHARACTER))) <= step.growth


@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize("pattern", [Pattern(" ", "String"), Pattern("[a-e]+| ")], ids=repr)
def test_split_equals_its_twin(pattern, behavior, invert):
    expected = [naive.split(text, pattern.source, behavior, invert) for text in TEXTS]
    assert words(s.Split(pattern, behavior, invert)) == expected


def test_metaspace_equals_its_twin():
    assert words(s.Metaspace()) == list(map(naive.metaspace, TEXTS))


@pytest.mark.parametrize("name", NAMED)
def test_compiled_patterns_equal_the_regex(name):
    source = NAMED[name].source
    expected = [naive.split(text, source.replace(r"\z", r"\Z"), "Isolated") for text in TEXTS]
    assert words(s.Split(Pattern(source), "Isolated")) == expected


@pytest.mark.parametrize(
    "source",
    [
        *(r"\w", r"[\w]", r"[^\w]", r"\W", r"\b.", r"\B.", "a{2}?", "a{,2}", r"\d{1,3}+", r"\h+"),
        *("[[:alpha:]]+", "x(?i)a|b", "(?i:é|s)", "^.", ".$", r"\n^", r".\Z", r"\x{e9}", "[]a]"),
        *(
            r"\p{^L}",
            r"\p{L}+",
            "[a-c&&[^b]]",
            r"[\--b-]",
            "a*?b",
            "(?<x>a)b",
            "(?>a+)a",
            "a{",
            "b*",
        ),
    ],
)
def test_a_regex_is_read_as_tokenizers_reads_it(source):
    reference = tokenizers.pre_tokenizers.Split(tokenizers.Regex(source), "isolated")
    pipeline = Pipeline((), (s.Split(Pattern(source), "Isolated"),))
    for text in [*TEXTS[:200], "xAB xb aaaaa a{ 1234567 ² a\u200cb ß \U000323b0a ]-"]:
        assert pipeline.tokenize(text) == [word for word, _ in reference.pre_tokenize_str(text)]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "UnicodeScripts"}, "UnicodeScripts pre-tokenizer is not implemented"),
        ({"type": "Punctuation", "behavior": "Other"}, "Punctuation cannot have behavior"),
        ({"type": "Metaspace", "replacement": "ab"}, "Metaspace cannot have replacement"),
        ({"type": "Digits", "individual_digits": 1}, "Digits cannot have"),
        ({"type": "Sequence", "pretokenizers": [{"type": "Whitespace"}] * 65}, "65 steps"),
        (
            {
                "type": "Sequence",
                "pretokenizers": [{"type": "ByteLevel", "add_prefix_space": False}] * 10,
            },
            "times as long",
        ),
        *(
            (
                {
                    "type": "Split",
                    "pattern": {"Regex": source},
                    "behavior": "Isolated",
                    "invert": False,
                },
                m,
            )
            for source, m in [
                (r"(a)\1", "position 3"),
                ("[a-c--b]", "position 4"),
                ("(", "not valid"),
                ("((a{999}){999}){999}", "repeats too many"),
                ("a" * 100_001, "too long"),
            ]
        ),
    ],
)
def test_what_cannot_be_honoured_is_named(entry, message):
    with pytest.raises(SubwordError, match=message):
        pre_tokenizer_from_json({"pre_tokenizer": entry}, ())


def test_steps_come_back_from_their_json():
    replace = n.Replace(Pattern(" {2,}"), " ")
    split = s.Split(Pattern("-", "String"), "Contiguous", True)
    pipeline = Pipeline((n.Strip(True, False), replace), (split, s.Digits(True), s.Metaspace("_")))
    file = json.loads(json.dumps(pre_tokenizer_to_json(pipeline)))
    assert pre_tokenizer_from_json(file, ()) == pipeline


DECODERS = [
    {"type": "ByteLevel", "add_prefix_space": True, "trim_offsets": True},
    {"type": "WordPiece", "prefix": "##", "cleanup": True},
    *({"type": "Metaspace", "replacement": "▁", "prepend_scheme": x} for x in ("first", "never")),
    {"type": "BPEDecoder", "suffix": "</w>"},
    {"type": "ByteFallback"},
    {"type": "Fuse"},
    {"type": "Replace", "pattern": {"String": "▁"}, "content": " "},
    {"type": "Replace", "pattern": {"Regex": r"\s+|x*"}, "content": "_"},
    {"type": "Strip", "content": " ", "start": 2, "stop": 0},
]
TOKENS = [
    "a",
    "▁▁a",
    "▁",
    "##ab",
    "ab</w>",
    "Ġa",
    "Ã",
    "©",
    "<0xC3>",
    "<0xA9>",
    "<0x41>",
    " .",
    "東",
]


def test_decoders_in_any_sequence_equal_tokenizers():
    model = {"type": "WordLevel", "unk_token": "a", "vocab": {t: i for i, t in enumerate(TOKENS)}}
    for seed in range(200):
        rng = random.Random(seed)
        # Only as the first step: tokenizers panics if it strips the end of an empty token.
        first = [{"type": "Strip", "content": "b", "start": 0, "stop": 1}][: seed % 2]
        entry = {"type": "Sequence", "decoders": first + rng.choices(DECODERS, k=rng.randint(1, 3))}
        reference = tokenizers.Tokenizer.from_str(json.dumps({"model": model, "decoder": entry}))
        ours = Decoder(entry, TOKENS, ())
        for _ in range(10):
            ids = [0, *rng.choices(range(len(TOKENS)), k=rng.randint(0, 6))][
                rng.randrange(2) :
            ] or [1]
            expected = reference.decode(ids)
            # tokenizers also replaces the good bytes beside a bad one.
            if "\ufffd" not in expected or {"type": "ByteFallback"} not in entry["decoders"]:
                assert ours.decode(ids) == expected, (seed, ids)
