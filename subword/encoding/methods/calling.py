"""Encoding with transformers' arguments and results."""

from typing import Any

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.call import Call, truncation_strategy, wanted_fields
from subword.encoding.calls.ids import listed
from subword.encoding.calls.padding import pad_encoded
from subword.encoding.calls.samples import read_samples
from subword.encoding.calls.tensors import NO_LENGTH_LIMIT, SIDES, padding_strategy, tensor_kind
from subword.encoding.calls.truncation import Truncation
from subword.encoding.methods.settings import Settings
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_keywords,
    keywords_of,
    warn,
)

# The options that add a field beside `input_ids`, and change nothing else.
_OTHER_FIELDS = (
    "return_token_type_ids",
    "return_attention_mask",
    "return_special_tokens_mask",
    "return_offsets_mapping",
    "return_length",
)


class Calling(Settings):
    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        text_pair_target: Any = None,
        add_special_tokens: bool = True,
        padding: bool | str = False,
        truncation: bool | str | None = None,
        max_length: int | None = None,
        stride: int = 0,
        is_split_into_words: bool = False,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_tensors: str | None = None,
        return_token_type_ids: bool | None = None,
        return_attention_mask: bool | None = None,
        return_overflowing_tokens: bool = False,
        return_special_tokens_mask: bool = False,
        return_offsets_mapping: bool = False,
        return_length: bool = False,
        verbose: bool = True,
        *,
        split_special_tokens: bool | None = None,
        dtype: Any = None,
        **unknown: Any,
    ) -> BatchEncoding:
        """Encode a text, a pair or a batch of either, as a transformers tokenizer does.

        Args:
            text: A string, or a list of strings or of pairs.
            text_pair: The second text of a pair, or one for each text of a batch.
            text_target: Texts whose ids are returned as `labels`.
            text_pair_target: The second texts of those.
            add_special_tokens: Put the template's special tokens around each row.
            padding: True or "longest" pads to the longest row, and "max_length" to `max_length`.
            truncation: True or "longest_first", "only_first" or "only_second": which text of a
                pair to cut.
            max_length: The length to cut or pad to; by default, `model_max_length`. Given alone,
                it switches truncation on.
            stride: How many tokens each overflowing window shares with the one before.
            is_split_into_words: Each text is a list of words.
            pad_to_multiple_of: Round the padded width up to a multiple of this.
            padding_side: "right" or "left", in place of the tokenizer's own.
            return_tensors: "np" for NumPy arrays, or "pt" for torch tensors. By default, lists.
            return_token_type_ids: Return them or not. By default, as `model_input_names` says.
            return_attention_mask: Return it or not. By default, as `model_input_names` says.
            return_overflowing_tokens: Return what truncation cuts off, as further rows.
            return_special_tokens_mask: Return a 1 for each inserted token and for padding.
            return_offsets_mapping: Return each token's start and end, in characters.
            return_length: Return each row's length, with its padding.
            verbose: Log a warning for a row that is longer than `model_max_length`.
            split_special_tokens: Read a special token that a text holds as ordinary text.
            dtype: The type of the arrays. By default, int32 in NumPy and int64 in torch. NumPy
                `labels` are always int64.
            **unknown: Any other keyword is an error that suggests the right one.
        """
        if unknown:
            check_keywords(unknown, keywords_of(Calling.__call__))
        blueprint, pads = self._blueprint, padding_strategy(padding)
        if max_length is not None and truncation is None and padding is False:
            truncation = True
        limit, cut = _length_limit(blueprint, max_length), None
        if (strategy := truncation_strategy(truncation)) and limit is not None:
            from_left = blueprint.truncation_side == "left"
            overlap = check_int("stride", stride, 0)
            cut = Truncation(strategy, limit, overlap, from_left, return_overflowing_tokens)
            if pads and pad_to_multiple_of and limit % pad_to_multiple_of:
                raise InputError(f"max_length={limit} is not a multiple of pad_to_multiple_of.")
        elif strategy and max_length is None:
            _without_effect("truncation", "max_length, since this tokenizer has no limit")
        elif not strategy and max_length is not None and pads != "max_length":
            _without_effect("max_length", 'truncation=True or padding="max_length"')
        if stride and not (cut and return_overflowing_tokens):
            _without_effect("stride", "truncation and return_overflowing_tokens=True")
        if not pads and (pad_to_multiple_of or padding_side):
            _without_padding(pad_to_multiple_of, padding_side)
        if dtype is not None and return_tensors is None:
            _without_effect("dtype", "return_tensors")
        call = Call(
            encoder=blueprint.encoder(split_special_tokens),
            template=blueprint.template if add_special_tokens else blueprint.bare_template,
            token_spaces=blueprint.token_spaces,
            pad_id=blueprint.role_id("pad_token"),
            model_max_length=blueprint.model_max_length,
            truncation=cut,
            padding=pads,
            max_length=limit,
            pad_to_multiple_of=pad_to_multiple_of,
            pad_left=_side(blueprint, padding_side) == "left",
            fields=wanted_fields(
                blueprint.model_input_names,
                return_token_type_ids,
                return_attention_mask,
                return_special_tokens_mask,
                return_offsets_mapping,
                return_length,
                return_overflowing_tokens,
            ),
            tensors=tensor_kind(return_tensors),
            dtype=dtype,
            verbose=verbose,
        )
        if text_target is None:
            if text_pair_target is not None:
                raise InputError("text_pair_target is the second text of text_target: pass both.")
            return call(read_samples(text, text_pair, is_split_into_words))
        targets = call(read_samples(text_target, text_pair_target, is_split_into_words))
        if text is None:
            if text_pair is not None:
                raise InputError("text_pair is the second text of text: pass both.")
            return targets
        result = call(read_samples(text, text_pair, is_split_into_words))
        labels = targets["input_ids"]
        result["labels"] = labels.astype(np.int64) if call.tensors == "np" else labels
        return result

    def encode(
        self, text: Any, text_pair: Any = None, add_special_tokens: bool = True, **options: Any
    ) -> Any:
        """The `input_ids` of a call: a list, unless tensors are asked for.

        Args:
            text: As for a call.
            text_pair: As for a call.
            add_special_tokens: As for a call.
            **options: The other options of a call.
        """
        for name in options:
            if options[name] and (name in _OTHER_FIELDS or name == "text_target"):
                warn(f"{name} has no effect on encode or tokenize. Call the tokenizer itself.")
        return self(text, text_pair, add_special_tokens=add_special_tokens, **options)["input_ids"]

    def tokenize(
        self, text: Any, pair: Any = None, add_special_tokens: bool = False, **options: Any
    ) -> list[str]:
        """The tokens of a text, as the vocabulary spells them.

        Args:
            text: A string, or a list of words with `is_split_into_words=True`.
            pair: The second text of a pair.
            add_special_tokens: Put the template's special tokens around it.
            **options: The other options of a call.
        """
        for name in ("return_tensors", "return_overflowing_tokens"):
            if options.get(name):
                raise InputError(f"tokenize gives one list of strings, so it takes no {name}.")
        ids = self.encode(text, pair, add_special_tokens, **{"verbose": False, **options})
        if ids and isinstance(ids[0], list):
            raise InputTypeError("tokenize takes one text. For several, call the tokenizer.")
        tokens = self._blueprint.vocabulary.tokens  # an id never changes its token
        return [tokens[id_] for id_ in ids]

    def pad(
        self,
        encoded_inputs: Any,
        padding: bool | str = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        padding_side: str | None = None,
        return_attention_mask: bool | None = None,
        return_tensors: str | None = None,
        verbose: bool = True,
    ) -> BatchEncoding:
        """Pad rows that are already encoded. It never cuts one.

        Args:
            encoded_inputs: A list of results of calls, or a mapping of lists, with `input_ids`.
            padding: As for a call.
            max_length: The width for `padding="max_length"`.
            pad_to_multiple_of: As for a call.
            padding_side: As for a call.
            return_attention_mask: Add one, if there is none. By default, as `model_input_names`
                says.
            return_tensors: As for a call. By default, the kind that the rows are.
            verbose: Warn of an option that has no effect.
        """
        blueprint, pads = self._blueprint, padding_strategy(padding)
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

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        """How many special tokens a call puts in a row.

        Args:
            pair: Count them for a pair of texts.
        """
        return self._blueprint.template.special_count(pair)

    def get_special_tokens_mask(
        self, token_ids_0: Any, token_ids_1: Any = None, already_has_special_tokens: bool = False
    ) -> list[int]:
        """1 for each special token that the ids have or, if they have none yet, would be given.

        Args:
            token_ids_0: The ids of a text.
            token_ids_1: The ids of the second text of a pair.
            already_has_special_tokens: Whether the ids are a finished row.
        """
        if not already_has_special_tokens:
            return self._blueprint.template.special_mask(token_ids_0, token_ids_1)
        if token_ids_1 is not None:
            raise InputError("Ids that already have special tokens are one sequence, not two.")
        special = set(self.all_special_ids)
        return [int(id_ in special) for id_ in listed(token_ids_0)]


def _length_limit(blueprint: Blueprint, max_length: int | None) -> int | None:
    if max_length is None or max_length == NO_LENGTH_LIMIT:
        limit = max_length or blueprint.model_max_length
        return None if limit == NO_LENGTH_LIMIT else limit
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
