"""`decode_stream` and `token_bytes` against `decode`."""

import random
from dataclasses import replace

import numpy as np
import pytest

from subword import SubwordError, SubwordWarning, Tokenizer
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from tests.kinds import trained
from tests.samples import BERTS, GPT2, awkward_texts, quietly
from tests.small import SMALL, small

HUB = [BERTS[0], GPT2, "google-t5/t5-small"]


@pytest.fixture(scope="module", params=[*SMALL, *HUB])
def tokenizer(request, hub):
    return small(request.param, hub) if request.param in SMALL else hub(request.param)


def streamed(tokenizer, ids, *options):
    stream = tokenizer.decode_stream(*options)
    return [*map(stream.step, ids), stream.finish()]


def test_pieces_join_to_the_decoded_text(tokenizer):
    rng = random.Random(0)
    texts = [*awkward_texts(1, 60), "I do n't , it ' s he 's  . we 've ' ' 're !"]
    for ids in tokenizer.encode_batch(texts).tolist():
        shuffled = rng.sample(ids, len(ids))
        for row in (ids, shuffled, rng.choices(range(len(tokenizer)), k=12)):
            options = rng.random() < 0.5, rng.choice([None, False, True])
            with quietly():
                expected = tokenizer.decode(row, *options)
                assert "".join(streamed(tokenizer, row, *options)) == expected


def test_token_bytes_are_what_tokens_add_in_the_middle(tokenizer):
    anchor = tokenizer.encode("a", add_special_tokens=False)
    start = tokenizer.decode(anchor, False, False).encode()
    for ids in tokenizer.encode_batch(awkward_texts(2, 60)).tolist():
        added = b"".join(map(tokenizer.token_bytes, ids))
        assert (start + added).decode() == tokenizer.decode(anchor + ids, False, False)


def replacing(pattern, content, kind="String"):
    return {"type": "Replace", "pattern": {kind: pattern}, "content": content}


def stripping(start, stop):
    return {"type": "Strip", "content": " ", "start": start, "stop": stop}


FALLBACK, FUSE, BYTE_LEVEL = ({"type": name} for name in ("ByteFallback", "Fuse", "ByteLevel"))
METASPACE = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always"}
SUFFIX = {"type": "BPEDecoder", "suffix": "</w>"}
STEPS = [
    *(FALLBACK, FALLBACK, FUSE, BYTE_LEVEL, METASPACE, SUFFIX, SUFFIX | {"suffix": ""}),
    METASPACE | {"prepend_scheme": "never"},
    {"type": "WordPiece", "prefix": "##", "cleanup": True},
    *(replacing("▁", " "), replacing("aa", "a"), replacing("a a", ""), replacing("", "-")),
    *(replacing("</w>", " "), replacing(" +", " ", "Regex")),
    *(stripping(1, 0), stripping(2, 2), stripping(0, 1)),
]
TOKENS = [
    *(f"<0x{byte:02X}>" for byte in b" a'\xc3\xa9\xe2\x96\x81\xed\xa0\xf0\x9f\xff"),
    *("", " ", "  ", "a", "aa", " a ", "▁", "▁a", "a▁▁", "##a", "##", "a</w>", "</w>", "</", "w>"),
    *("Ġ", "Ġa", "Ã", "©", "©</w>", "í", "ł", "â", "'", "s", ".", "n", "t", "do", "not", "東"),
]


def with_decoder(*steps):
    blueprint = replace(
        trained("word").blueprint,
        model=WordModel(Vocabulary(TOKENS), "a"),
        added={},
        roles={},
        post_processor=None,
        decoder_json={"type": "Sequence", "decoders": list(steps)},
    )
    return Tokenizer(blueprint)


def test_any_sequence_of_steps():
    rng = random.Random(1)
    for _ in range(500):
        steps = rng.choices(STEPS, k=rng.randint(0, 4))
        tokenizer = with_decoder(*steps)
        assert all(type(tokenizer.token_bytes(id_)) is bytes for id_ in range(len(TOKENS)))
        for _ in range(10):
            ids = rng.choices(rng.sample(range(len(TOKENS)), 6), k=rng.randint(0, 12))
            cleans = rng.random() < 0.3
            found = "".join(streamed(tokenizer, ids, False, cleans))
            assert found == tokenizer.decode(ids, False, cleans), (steps, ids)


@pytest.mark.parametrize(
    "steps",
    [
        [replacing("▁", " "), FALLBACK, FUSE, stripping(1, 1)],
        [FALLBACK, FUSE, replacing("▁", " ")],
        [FALLBACK, METASPACE],
    ],
)
@pytest.mark.parametrize("run", [["<0xC3>", "<0xA9>"], ["<0xE2>"], ["<0x20>"], ["▁"]])
def test_a_long_run_is_not_held_back(steps, run):
    ids = [TOKENS.index(token) for token in ["a", *run * 200]]
    pieces = streamed(with_decoder(*steps), ids, False, True)
    assert max(map(len, pieces)) <= 11  # each rule of the clean-up may hold a space
    assert len("".join(pieces)) >= 200


def test_text_comes_as_soon_as_it_is_certain():
    llama = with_decoder(replacing("▁", " "), FALLBACK, FUSE, stripping(1, 0))
    ids = [TOKENS.index(token) for token in ("▁a", "<0xC3>", "<0xA9>", "▁a", "<0xC3>")]
    assert streamed(llama, np.array(ids)) == ["a", "", "é", " a", "", "\ufffd"]
    assert list(map(llama.token_bytes, ids[:3])) == [b" a", b"\xc3", b"\xa9"]

    ids = [TOKENS.index(token) for token in ("a</w>", "a", "a</w>")]
    assert streamed(with_decoder(SUFFIX), ids) == ["a", " a", "a", ""]
    assert with_decoder(SUFFIX).token_bytes(ids[0]) == b"a "
    clip = with_decoder(BYTE_LEVEL, replacing("</w>", " "))
    assert clip.token_bytes(TOKENS.index("©</w>")) == b"\xa9 "


def test_mistakes():
    tokenizer = trained("byte-level")
    first, second = tokenizer.convert_tokens_to_ids(["Ã", "©"])
    stream = tokenizer.decode_stream()
    assert stream.step(first) == ""
    for wrong in (len(tokenizer), -100, "a", [first], 1.0):
        for call in (stream.step, tokenizer.token_bytes):
            with pytest.raises(SubwordError, match="id"):
                call(wrong)
    assert (stream.step(second), stream.finish(), stream.finish()) == ("é", "", "")
    with pytest.raises(SubwordError, match="finished"):
        stream.step(first)
    with pytest.warns(SubwordWarning, match="not applied"):
        tokenizer.decode_stream(clean_up_tokenization_spaces=True)
