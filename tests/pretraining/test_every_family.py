"""Datasets and whole-word masking, with the tokenizers of each family."""

import functools
import json
import pickle
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from subword import Masker, TokenDataset, causal_batches, mlm_batches
from tests.families import MODERNBERT, ON_THE_HUB, SHAPES, XLMR, hub_file, in_shape_of, ours_from
from tests.naive import pretraining as naive
from tests.pretraining.helpers import joined, originals, pieces_of
from tests.samples import CHINESE, ENGLISH, ITALIAN, ROBERTA, lines_of

TEXTS = [*lines_of(ENGLISH)[:40], *lines_of(ITALIAN)[:20], "rain,wind (cold): it's 12345 km"]
ONE_OF_EACH_SHAPE = [name for name in ON_THE_HUB if not ("MiniLM" in name or "flan" in name)]


@pytest.fixture(scope="module")
def family(hub):
    @functools.cache
    def fetch(name):
        hub("google-t5/t5-small")  # skips the test if the Hub is out of reach
        text = in_shape_of(name) if name in SHAPES else Path(hub_file(name)).read_bytes()
        tokenizer = ours_from(json.loads(text))
        tokenizer.add_special_tokens({"mask_token": "<M>", "pad_token": "<P>", "eos_token": "<E>"})
        return tokenizer

    return fetch


def whole_words(tokenizer, ids):
    """The sets of places that whole-word masking takes together, from the ids alone."""
    masker = Masker(tokenizer, 0.001, whole_word=True)
    rows = np.unique(masker(np.tile(ids, (20 * len(ids), 1)))["is_masked"], axis=0)
    return {tuple(np.flatnonzero(row).tolist()) for row in rows}


@pytest.mark.parametrize("name", [*ONE_OF_EACH_SHAPE, *SHAPES])
def test_datasets_and_batches(family, name, tmp_path):
    tokenizer = family(name)
    (tmp_path / "a.txt").write_text("\n\n".join(TEXTS) + "\n\non the\nmat\n", "utf-8")
    TokenDataset.from_corpus(tmp_path / "a.txt", tokenizer, tmp_path / "out")
    dataset = TokenDataset.open(tmp_path / "out", tokenizer, max_length=2000)
    expected = [tokenizer.encode(text) for text in TEXTS]
    rows = dataset[: len(TEXTS)]
    assert originals(rows | {"labels": rows["input_ids"]}) == expected

    options = {"examples": "documents", "max_length": 2000, "whole_word": True}
    batches = pickle.loads(pickle.dumps(mlm_batches(dataset, tokenizer, **options)))
    pieces = naive.joined(pieces_of(joined(batches)))
    for ids in expected:
        pieces.remove(ids)
    text = tokenizer.decode(pieces.pop(), skip_special_tokens=True).replace("</w>", " ")
    assert (text.split(), pieces) == (["on", "the", "mat"], [])
    stream = naive.joined(originals(joined(causal_batches(dataset, tokenizer))))
    assert stream.count(tokenizer.eos_token_id) == len(TEXTS) + 1


@pytest.mark.parametrize("name", [*ONE_OF_EACH_SHAPE, *SHAPES])
@pytest.mark.parametrize("span_length", [None, 1])
def test_words_are_masked_whole(family, name, span_length):
    """Words are those of `word_ids()` or, where the text is not split, start at each ▁."""
    tokenizer = family(name)
    masker = Masker(tokenizer, 0.4, whole_word=True, span_length=span_length)
    masked = whole = tokens = 0
    for text in TEXTS:
        encoding = tokenizer(text, add_special_tokens=False)
        words = np.array(encoding.word_ids())
        if "Llama 2" in name:
            words = np.cumsum([token.startswith("▁") for token in encoding.tokens()])
        targets = masker(np.tile(encoding.input_ids, (5, 1)))["is_masked"]
        for word in np.unique(words):
            masked += targets[:, words == word].any(1).sum()
            whole += targets[:, words == word].all(1).sum()
        tokens += targets.size * 0.4 - targets.sum()
    assert whole > 0.995 * masked > 1000
    assert abs(tokens) < 0.03 * masked


@pytest.mark.parametrize("name", [ROBERTA, MODERNBERT, XLMR])
@pytest.mark.parametrize("text", ["rain,wind", "a cat's (red) hat, 12b", "x  = y.z+1\nok"])
def test_byte_level_words_are_those_of_word_ids(hub, name, text):
    tokenizer = hub(name)
    encoding = tokenizer(text)
    groups = groupby(enumerate(encoding.word_ids()), lambda pair: pair[1])
    words = [tuple(place for place, _ in group) for word, group in groups if word is not None]
    shortest = min(map(len, words))  # at the lowest rate, only those are chosen
    assert whole_words(tokenizer, encoding.input_ids) == {w for w in words if len(w) == shortest}


@pytest.mark.parametrize("name", [MODERNBERT, XLMR])
@pytest.mark.parametrize("span_length", [None, 3])
def test_text_without_spaces_keeps_the_rate(hub, name, span_length):
    tokenizer = hub(name)
    dataset = TokenDataset.from_texts(lines_of(CHINESE), tokenizer)
    options = {"examples": "packed", "whole_word": True, "span_length": span_length}
    batch = joined(mlm_batches(dataset, tokenizer, **options))
    rate = (batch["labels"] >= 0).sum() / (batch["attention_mask"].sum() - 2 * len(batch["labels"]))
    assert rate == pytest.approx(0.15, abs=0.01)
