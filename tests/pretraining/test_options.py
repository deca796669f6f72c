"""Every option is a real keyword, with the default of its group."""

import dataclasses
import inspect
import pydoc

import pytest

from subword import Masker, MLMCollator, SubwordError, TokenDataset, causal_batches, mlm_batches
from subword.pretraining.options import (
    CAUSAL_MAX_LENGTH,
    ExampleOptions,
    MaskingOptions,
    OrderOptions,
)

MASKING = dataclasses.asdict(MaskingOptions())
ORDER = dataclasses.asdict(OrderOptions()) | {"block_mask": False, "return_tensors": "np"}
COLLATING = {"seed": None, "fixed": False, "pad_to_multiple_of": None, "return_tensors": "pt"}
DEFAULTS = {
    mlm_batches: dataclasses.asdict(ExampleOptions()) | MASKING | ORDER,
    causal_batches: ORDER
    | {"max_length": CAUSAL_MAX_LENGTH, "examples": "packed", "start_token": True},
    Masker: MASKING | {"seed": 0},
    MLMCollator: MASKING | COLLATING | {"whole_word": None},
}


@pytest.fixture(scope="module")
def dataset(wordpiece):
    return TokenDataset.from_texts(["a cat", "a dog"], wordpiece)


def make(public, dataset, tokenizer, **options):
    if public in (Masker, MLMCollator):
        return public(tokenizer, **options)
    return public(dataset, tokenizer, **options)


@pytest.mark.parametrize("public", DEFAULTS)
def test_help_shows_every_option_with_its_default(public):
    parameters = dict(inspect.signature(public).parameters)
    parameters.pop("dataset", None)
    del parameters["tokenizer"]
    assert {name: each.default for name, each in parameters.items()} == DEFAULTS[public]
    shown = pydoc.render_doc(public, renderer=pydoc.plaintext)
    documented = public.__doc__
    if "as for `mlm_batches`" in documented:
        documented += mlm_batches.__doc__
    for name, parameter in parameters.items():
        assert str(parameter) in shown
        assert f"\n        {name}: " in documented or f"\n    {name}: " in documented


@pytest.mark.parametrize("public", DEFAULTS)
def test_a_misspelt_option_is_named(public, dataset, wordpiece):
    with pytest.raises(SubwordError, match="Did you mean 'seed'"):
        make(public, dataset, wordpiece, sed=1)
    hint = "Unknown option" if public is causal_batches else "is called mask_rate"
    with pytest.raises(SubwordError, match=hint):
        make(public, dataset, wordpiece, mlm_probability=0.2)


@pytest.mark.parametrize("public", [mlm_batches, causal_batches, Masker])
def test_every_option_is_checked(public, dataset, wordpiece):
    for name in DEFAULTS[public]:
        with pytest.raises(SubwordError, match=name):
            make(public, dataset, wordpiece, **{name: "nonsense"})


def test_short_pairs_are_only_for_pairs(dataset, wordpiece):
    assert mlm_batches(dataset, wordpiece, short_seq_prob=0).num_examples == 2
    for value in (0.5, None):
        with pytest.raises(SubwordError, match="short_seq_prob"):
            mlm_batches(dataset, wordpiece, short_seq_prob=value)
