"""A tokenizer's call: encode, truncate, add special tokens, pad, and name the results."""

import functools
import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.padding import NO_LENGTH_LIMIT, PaddingRule, as_tensor, unequal_rows
from subword.encoding.calls.places import Places, TokenSpaces, find_places, token_offsets
from subword.encoding.calls.samples import Samples, Truncation, read_samples
from subword.encoding.engine.encoder import Aligned, Encoder
from subword.encoding.engine.ragged import RaggedIds, split_list
from subword.encoding.framing import (
    PAD,
    SAMPLE,
    Layout,
    Template,
    example_lengths,
    lay_out,
    lay_out_list,
)
from subword.errors import InputError, InputTypeError
from subword.native.arrays import Array

INPUT_NAMES = ("input_ids", "token_type_ids", "attention_mask")
SHORT_TEXT = 2000  # characters


def wanted_fields(
    input_names: Collection[str],
    token_type_ids: bool | None,
    attention_mask: bool | None,
    special_tokens_mask: bool,
    offset_mapping: bool,
    length: bool,
    overflow: bool,
) -> list[str]:
    """The keys of a result, in order, from a call's `return_` options. None follows the model."""
    if token_type_ids is None:
        token_type_ids = "token_type_ids" in input_names
    if attention_mask is None:
        attention_mask = "attention_mask" in input_names
    wanted = {
        "input_ids": True,
        "token_type_ids": token_type_ids,
        "attention_mask": attention_mask,
        "special_tokens_mask": special_tokens_mask,
        "offset_mapping": offset_mapping,
        "length": length,
        "overflow_to_sample_mapping": overflow,
    }
    return [name for name in wanted if wanted[name]]


@functools.cache
def _note_long_example(limit: int) -> None:
    logging.getLogger("subword").warning(
        "A row is longer than model_max_length (%d). Pass truncation=True to cut it.", limit
    )


@dataclass(slots=True)
class Call:
    """The checked options of one call."""

    encoder: Encoder
    template: Template
    token_spaces: TokenSpaces
    truncation: Truncation | None
    padding: PaddingRule | None
    fields: list[str]
    tensors: str | None
    dtype: Any
    logs_above: int = NO_LENGTH_LIMIT  # without truncation, a longer example is logged
    lists_if_uneven: bool = False  # examples that make no array are not an error

    def __call__(self, samples: Samples) -> BatchEncoding:
        is_one_text = not (samples.is_batch or samples.paired) and samples.word_offsets is None
        has_only_inputs = self.fields[-1] in INPUT_NAMES
        if is_one_text and has_only_inputs and len(samples.texts[0]) < SHORT_TEXT:
            return self._one_text(samples) or self._any(samples)
        return self._any(samples)

    def with_targets(
        self, text: Any, text_pair: Any, target: Any, target_pair: Any, is_split: bool
    ) -> BatchEncoding:
        """The encoded texts, with the targets' ids as `labels`; or, without texts, the targets."""
        if target is None:
            raise InputError("text_pair_target is the second text of text_target: pass both.")
        targets = self(read_samples(target, target_pair, is_split))
        if text is None:
            if text_pair is not None:
                raise InputError("text_pair is the second text of text: pass both.")
            return targets
        result = self(read_samples(text, text_pair, is_split))
        labels = targets["input_ids"]
        result["labels"] = labels.astype(np.int64) if self.tensors == "np" else labels
        return result

    def _one_text(self, samples: Samples) -> BatchEncoding | None:
        """In lists, in under half the time of `_any`. None if it needs more than special tokens."""
        cut = self.truncation
        rule = self.padding
        if (cut and cut.stride) or (rule and (rule.length or rule.multiple > 1)):
            return None
        ids = self.encoder.encode_short(samples.texts)
        input_ids, type_ids = lay_out_list(ids.tolist(), self.template)
        if len(input_ids) > (cut.max_length if cut else self.logs_above):
            return None
        values = {
            "input_ids": input_ids,
            "token_type_ids": type_ids,
            "attention_mask": [1] * len(input_ids),
        }
        result = BatchEncoding({name: values[name] for name in self.fields})
        if self.tensors:
            for name in self.fields:
                result[name] = self._tensor(np.array([values[name]], np.int32))
        result.locate = lambda: self._places(samples, None, None)
        return result

    def _any(self, samples: Samples) -> BatchEncoding:
        if samples.paired and not self.template.takes_pairs:
            raise InputError("This tokenizer's post-processor has no template for a pair of texts.")
        try:
            aligned = self.encoder.align(samples.texts) if "offset_mapping" in self.fields else None
            encoded = aligned.rows if aligned else self.encoder.encode_texts(samples.texts)
        except InputTypeError:
            samples.name_the_bad_text()
            raise
        windows, examples, width = self._examples(samples, encoded)

        result = BatchEncoding()
        kept = None if self.tensors else (windows, examples)  # the caller may write in arrays
        result.locate = lambda: self._places(samples, aligned, kept)
        is_even = width * len(windows) == len(examples.ids)
        if self.tensors and not (is_even or self.lists_if_uneven):
            raise unequal_rows("input_ids")
        as_tensors = self.tensors and is_even
        for name in self.fields:
            if name in ("length", "overflow_to_sample_mapping"):
                values = np.diff(examples.offsets) if name == "length" else windows[:, SAMPLE]
                result[name] = self._tensor(values) if as_tensors else values.tolist()
                continue
            if name == "offset_mapping":
                assert aligned is not None
                values = token_offsets(samples, examples, aligned, self.template, self.token_spaces)
            else:
                values = _field(name, examples)
            if as_tensors:
                result[name] = self._tensor(values.reshape(len(windows), width, *values.shape[1:]))
                continue
            if values.ndim == 1:
                flat = values.tolist()
            else:
                flat = list(zip(*values.T.tolist(), strict=True))
            is_nested = samples.is_batch or "overflow_to_sample_mapping" in self.fields
            result[name] = split_list(flat, examples.offsets) if is_nested else flat
        return result

    def _examples(self, samples: Samples, encoded: RaggedIds) -> tuple[Array, Layout, int]:
        """The windows, their examples, and the length of the longest with its padding."""
        template = self.template
        windows = samples.windows(encoded.row_offsets)
        lengths = example_lengths(windows, template)
        if self.truncation:
            windows = self.truncation(windows, lengths)
            lengths = example_lengths(windows, template)
        longest = int(lengths.max(initial=0))
        if not self.truncation and longest > self.logs_above:
            _note_long_example(self.logs_above)
        rule = self.padding
        if not rule:
            return windows, lay_out(encoded.ids, windows, template), longest
        width = rule.width(longest)
        examples = lay_out(encoded.ids, windows, template, width, rule.pad_id, rule.left)
        return windows, examples, max(width, longest)

    def _places(
        self, samples: Samples, aligned: Aligned | None, kept: tuple[Array, Layout] | None
    ) -> Places:
        """What the call did not work out, or did not keep, is worked out here."""
        aligned = aligned or self.encoder.align(samples.texts)
        windows, examples = kept or self._examples(samples, aligned.rows)[:2]
        return find_places(samples, windows, examples, aligned, self.template, self.token_spaces)

    def _tensor(self, values: Array) -> Any:
        assert self.tensors is not None
        return as_tensor(values, self.tensors, self.dtype)


def _field(name: str, examples: Layout) -> Array:
    if name == "input_ids":
        return examples.ids
    if name == "token_type_ids":
        return examples.type_ids
    if name == "attention_mask":
        return (examples.sources != PAD).view(np.int8)
    return (examples.sources < 0).view(np.int8)  # the special tokens' mask
