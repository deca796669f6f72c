"""A tokenizer's call: encode, truncate, add special tokens, pad, and name the results."""

import functools
import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.encoding.calls.batch import BatchEncoding, Places
from subword.encoding.calls.padding import (
    as_tensor,
    check_pad_id,
    padded_width,
    unequal_rows,
)
from subword.encoding.calls.samples import Samples, Truncation, read_samples
from subword.encoding.calls.template import Template, TokenSpaces
from subword.encoding.engine.encoder import Aligned, Encoder
from subword.encoding.engine.ragged import split_list
from subword.encoding.framing import PAD, SAMPLE, Layout, example_lengths, lay_out, lay_out_list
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
    fields = ["input_ids"]
    if token_type_ids is None:
        token_type_ids = "token_type_ids" in input_names
    if attention_mask is None:
        attention_mask = "attention_mask" in input_names
    if token_type_ids:
        fields.append("token_type_ids")
    if attention_mask:
        fields.append("attention_mask")
    if special_tokens_mask:
        fields.append("special_tokens_mask")
    if offset_mapping:
        fields.append("offset_mapping")
    if length:
        fields.append("length")
    if overflow:
        fields.append("overflow_to_sample_mapping")
    return fields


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
    pad_id: int | None
    model_max_length: int
    truncation: Truncation | None
    padding: str | None
    max_length: int | None
    pad_to_multiple_of: int | None
    pad_left: bool
    fields: list[str]
    tensors: str | None
    dtype: Any
    verbose: bool
    lists_if_uneven: bool = False  # examples that make no array are not an error

    def __call__(self, samples: Samples) -> BatchEncoding:
        is_one_text = not (samples.is_batch or samples.paired) and samples.word_offsets is None
        may_grow = self.padding == "max_length" or self.pad_to_multiple_of is not None
        is_plain = not (may_grow or (self.truncation and self.truncation.stride))
        has_only_inputs = self.fields[-1] in INPUT_NAMES
        if is_one_text and is_plain and has_only_inputs and len(samples.texts[0]) < SHORT_TEXT:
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
        ids = self.encoder.encode_short(samples.texts)
        input_ids, type_ids = lay_out_list(ids.tolist(), self.template)
        if self.max_length is not None and len(input_ids) > self.max_length:
            return None
        if self.padding:
            check_pad_id(self.pad_id)  # so that the first batch is not the first to fail
        values = {
            "input_ids": input_ids,
            "token_type_ids": type_ids,
            "attention_mask": [1] * len(input_ids),
        }
        result = BatchEncoding({name: values[name] for name in self.fields})
        if self.tensors:
            for name in self.fields:
                result[name] = self._tensor(np.array([values[name]], np.int32))
        result.locate = lambda: self._places_of_one(samples, ids)
        return result

    def _places_of_one(self, samples: Samples, ids: Array) -> Places:
        windows = samples.windows(np.array([0, len(ids)]))
        return self._places(samples, windows, lay_out(ids, windows, self.template), None)

    def _any(self, samples: Samples) -> BatchEncoding:
        if samples.paired and not self.template.takes_pairs:
            raise InputError("This tokenizer's post-processor has no template for a pair of texts.")
        try:
            aligned = self.encoder.align(samples.texts) if "offset_mapping" in self.fields else None
            encoded = aligned.rows if aligned else self.encoder.encode_texts(samples.texts)
        except InputTypeError:
            samples.name_the_bad_text()
            raise
        template = self.template
        windows = samples.windows(encoded.row_offsets)
        lengths = example_lengths(windows, template)
        if self.truncation:
            windows = self.truncation(windows, template, lengths)
            lengths = example_lengths(windows, template)
        longest = int(lengths.max(initial=0))
        width = pad_id = 0
        if self.verbose and not self.truncation and longest > self.model_max_length:
            _note_long_example(self.model_max_length)
        if self.padding:
            width = padded_width(self.padding, longest, self.max_length, self.pad_to_multiple_of)
            pad_id = check_pad_id(self.pad_id)
        examples = lay_out(encoded.ids, windows, template, width, pad_id, self.pad_left)

        result = BatchEncoding()
        result.locate = lambda: self._places(samples, windows, examples, aligned)
        width = max(width, longest)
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
                values = self._offsets(samples, examples, aligned)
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

    def _tensor(self, values: Array) -> Any:
        assert self.tensors is not None
        return as_tensor(values, self.tensors, self.dtype)

    def _offsets(self, samples: Samples, examples: Layout, aligned: Aligned) -> Array:
        """The offsets at each position of the examples."""
        offsets = _by_position(aligned.offsets, examples, 0)
        template = self.template
        if not template.trims_offsets:
            return offsets
        leading, trailing = self.token_spaces.of(aligned, samples.texts)
        leading = _by_position(leading, examples, 0)
        trailing = _by_position(trailing, examples, 0)
        starts, stops = offsets.T
        if template.keeps_prefix_space:
            is_first = (starts == 0) | (np.diff(examples.sources, prepend=PAD) != 1)
            is_first[examples.offsets[:-1][examples.offsets[:-1] < len(is_first)]] = True
            is_first[1:] |= examples.sources[:-1] < 0
            leading[is_first & (leading == 1)] = 0
        starts[:] = np.minimum(starts + leading, stops)
        stops[:] = np.where(stops >= trailing, np.maximum(stops - trailing, starts), stops)
        return offsets

    def _places(
        self, samples: Samples, windows: Array, examples: Layout, aligned: Aligned | None
    ) -> Places:
        aligned = aligned or self.encoder.align(samples.texts)
        lengths = aligned.rows.lengths
        words = aligned.words
        word_offsets = samples.word_offsets
        sequence_of_text = np.arange(len(samples.texts))
        vanished = []
        word_counts = None
        if word_offsets is not None:
            word_counts = np.diff(word_offsets)
            sequence_of_text = np.repeat(np.arange(len(word_counts)), word_counts)
            word_of_text = np.arange(len(samples.texts)) - word_offsets[sequence_of_text]
            words = np.repeat(word_of_text, lengths)
            vanished = [
                (int(sequence_of_text[text]), int(word_of_text[text]), samples.texts[text])
                for text in np.flatnonzero((lengths == 0) & (sequence_of_text < samples.count))
            ]
        sequences = np.repeat(sequence_of_text, lengths)
        starts_word = np.ones(len(words), bool)
        starts_word[1:] = (words[1:] != words[:-1]) | (sequences[1:] != sequences[:-1])
        before_text = starts_word & (aligned.rows.ids == self.token_spaces.mark_id)
        before_text &= np.append(~starts_word[1:], False)
        starts_word[before_text] = False
        starts_word[1:] |= before_text[:-1]
        return Places(
            ids=examples.ids,
            type_ids=examples.type_ids,
            sources=examples.sources,
            edges=examples.offsets,
            samples=windows[:, SAMPLE],
            is_batch=samples.is_batch,
            text_lengths=samples.text_lengths(),
            tokens=self.token_spaces.tokens,
            sequences=_by_position((sequences >= samples.count).astype(np.int8), examples, -1),
            words=_by_position(words, examples, -1),
            starts_word=_by_position(starts_word, examples, False),
            offsets=self._offsets(samples, examples, aligned),
            uncut=(sequences, aligned.offsets),
            word_counts=word_counts,
            vanished=vanished,
            before_text=_by_position(before_text, examples, False),
        )


def _by_position(values: Array, examples: Layout, filler: int) -> Array:
    """Each token's value, at its positions. SPECIAL and PAD, being negative, get `filler`."""
    table = np.empty((len(values) - PAD, *values.shape[1:]), values.dtype)
    table[:PAD] = values
    table[PAD:] = filler
    return table.take(examples.sources, axis=0)


def _field(name: str, examples: Layout) -> Array:
    if name == "input_ids":
        return examples.ids
    if name == "token_type_ids":
        return examples.type_ids
    if name == "attention_mask":
        return (examples.sources != PAD).view(np.int8)
    return (examples.sources < 0).view(np.int8)  # the special tokens' mask
