"""Every family against tokenizers' `Tokenizer.from_file`.

Set EVERY_CODE_POINT=1 to try all of them. By default, unassigned and private ones are thinned out.
"""

import os

import pytest
import tokenizers

from subword import load
from subword.pipeline.unicode import UNASSIGNED, having
from tests.families import ON_THE_HUB, SHAPES, hub_file, in_shape_of
from tests.samples import CORPORA, EVERY_CHARACTER, awkward_texts, lines_of, quietly

REAL = [line for path in CORPORA for line in lines_of(path)[:150]]


@pytest.fixture(scope="module", params=[*ON_THE_HUB, *SHAPES])
def pair(request, hub, tmp_path_factory):
    hub("google-t5/t5-small")
    if request.param in SHAPES:
        path = tmp_path_factory.mktemp("shape") / "tokenizer.json"
        path.write_text(in_shape_of(request.param), "utf-8")
    else:
        path = hub_file(request.param)
    reference = tokenizers.Tokenizer.from_file(str(path))
    reference.no_padding(), reference.no_truncation()
    with quietly():
        return load(path), reference


def assert_same_ids(ours, reference, texts):
    expected = [encoding.ids for encoding in reference.encode_batch_fast(texts)]
    for cache in ("cold", "warm"):
        found = ours.encode_batch(texts).tolist()
        assert [t for t, a, b in zip(texts, found, expected, strict=True) if a != b][:1] == [], (
            cache
        )


def test_awkward_text(pair, small_blocks):
    assert_same_ids(*pair, [*awkward_texts(20, 1500, 25), *awkward_texts(21, 2, 2000), ""])


def test_code_points(pair):
    characters = EVERY_CHARACTER
    if not os.environ.get("EVERY_CODE_POINT"):
        is_dull = having(UNASSIGNED)
        is_dull[0x3400:0xA000] = is_dull[0xAC00:0xF900] = is_dull[0x20000:0x2F800] = True
        is_dull[0x30000:0xE0000] = is_dull[0xF0000:] = True
        characters = [c for c in characters if not is_dull[ord(c)] or ord(c) % 101 == 0]
    texts = [
        " ".join(f"a{c}b" for c in characters[i : i + 64]) for i in range(0, len(characters), 64)
    ]
    assert_same_ids(*pair, texts)


def test_offsets_words_and_decoding_on_real_text(pair):
    ours, reference = pair
    assert_same_ids(ours, reference, REAL)
    found = ours(REAL, return_offsets_mapping=True, verbose=False)
    for row, expected in enumerate(reference.encode_batch(REAL)):
        assert found.input_ids[row] == expected.ids
        assert found.offset_mapping[row] == expected.offsets
        assert found.word_ids(row) == expected.word_ids
        for skips in (False, True):
            text = ours.decode(expected.ids, skips, clean_up_tokenization_spaces=False)
            assert text == reference.decode(expected.ids, skips)


def test_text_is_cut_into_words_for_the_cache(pair, monkeypatch):
    """If a row were one span, its words in another order would have to be worked out again."""
    ours = pair[0]
    ours.encode_batch(["one two three four five"])
    monkeypatch.setattr(type(ours.blueprint.encoder().finder), "split_spans", None)
    assert len(ours.encode_batch(["one five four three two"], False).ids) >= 5
