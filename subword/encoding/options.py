"""The options of a tokenizer's call and of `pad`, checked and completed by its settings."""

from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.call import Call, truncation_strategy
from subword.encoding.calls.padding import pad_encoded
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT, SIDES, padding_strategy, tensor_kind
from subword.encoding.calls.truncation import Truncation
from subword.errors import InputError, check_choice, check_int, warn


def read_call(
    blueprint: Blueprint,
    fields: list[str],
    add_special_tokens: bool,
    split_special_tokens: bool | None,
    padding: bool | str,
    truncation: bool | str | None,
    max_length: int | None,
    stride: int,
    overflow: bool,
    pad_to_multiple_of: int | None,
    padding_side: str | None,
    return_tensors: str | None,
    dtype: Any,
    verbose: bool,
) -> Call:
    """The options of `Tokenizer.__call__`, ready to run on some texts."""
    pads = padding_strategy(padding)
    if max_length is not None and truncation is None and padding is False:
        truncation = True
    limit = _length_limit(blueprint, max_length)
    strategy = truncation_strategy(truncation)
    cut = None
    if strategy and limit is not None:
        from_left = blueprint.truncation_side == "left"
        cut = Truncation(strategy, limit, check_int("stride", stride, 0), from_left, overflow)
        if pads and pad_to_multiple_of and limit % pad_to_multiple_of:
            raise InputError(f"max_length={limit} is not a multiple of pad_to_multiple_of.")
    elif strategy and max_length is None:
        _without_effect("truncation", "max_length, since this tokenizer has no limit")
    elif not strategy and max_length is not None and pads != "max_length":
        _without_effect("max_length", 'truncation=True or padding="max_length"')
    if stride and not (cut and overflow):
        _without_effect("stride", "truncation and return_overflowing_tokens=True")
    if not pads and (pad_to_multiple_of or padding_side):
        _without_padding(pad_to_multiple_of, padding_side)
    if dtype is not None and return_tensors is None:
        _without_effect("dtype", "return_tensors")
    return Call(
        encoder=blueprint.encoder(split_special_tokens),
        template=blueprint.template if add_special_tokens else blueprint.bare_template,
        token_spaces=blueprint.token_spaces,
        pad_id=blueprint.role_id("pad_token") if pads else None,
        model_max_length=blueprint.model_max_length,
        truncation=cut,
        padding=pads,
        max_length=limit,
        pad_to_multiple_of=pad_to_multiple_of,
        pad_left=_side(blueprint, padding_side) == "left",
        fields=fields,
        tensors=tensor_kind(return_tensors),
        dtype=dtype,
        verbose=verbose,
    )


def padded(
    blueprint: Blueprint,
    encoded_inputs: Any,
    padding: bool | str,
    max_length: int | None,
    pad_to_multiple_of: int | None,
    padding_side: str | None,
    return_attention_mask: bool | None,
    return_tensors: str | None,
    verbose: bool,
) -> BatchEncoding:
    """`Tokenizer.pad`."""
    pads = padding_strategy(padding)
    if verbose and max_length is not None and pads != "max_length":
        _without_effect("max_length", 'padding="max_length"')
    if verbose and not pads and (pad_to_multiple_of or padding_side):
        _without_padding(pad_to_multiple_of, padding_side)
    if return_attention_mask is None:
        return_attention_mask = "attention_mask" in blueprint.model_input_names
    return pad_encoded(
        blueprint.role_id("pad_token"),
        encoded_inputs,
        pads,
        _length_limit(blueprint, max_length),
        pad_to_multiple_of,
        _side(blueprint, padding_side),
        return_attention_mask,
        tensor_kind(return_tensors),
    )


def _length_limit(blueprint: Blueprint, max_length: int | None) -> int | None:
    if max_length is None:
        limit = blueprint.model_max_length
        return None if limit == NO_LENGTH_LIMIT else limit
    if max_length == NO_LENGTH_LIMIT:
        return None
    return check_int("max_length", max_length, 0)


def _side(blueprint: Blueprint, padding_side: str | None) -> str:
    if padding_side is not None:
        check_choice("padding_side", padding_side, SIDES)
    return padding_side or blueprint.padding_side


def _without_effect(option: str, needed: str) -> None:
    """A warning and not an error, since programs written for transformers pass such options."""
    warn(f"{option} has no effect without {needed}.")


def _without_padding(pad_to_multiple_of: int | None, padding_side: str | None) -> None:
    if padding_side is not None:
        check_choice("padding_side", padding_side, SIDES)
    _without_effect("pad_to_multiple_of" if pad_to_multiple_of else "padding_side", "padding=True")
