"""A tokenizer's call: encode, truncate, add special tokens, pad, and name the results."""

import functools
import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.encoding.calls.batch import BatchEncoding, Places
from subword.encoding.calls.samples import Samples
from subword.encoding.calls.template import Template
from subword.encoding.calls.tensors import (
    as_tensor,
    check_pad_id,
    padded_width,
    plain,
    unequal_rows,
)
from subword.encoding.calls.trimming import TokenSpaces
from subword.encoding.calls.truncation import Truncation
from subword.encoding.engine.encoder import Aligned, Encoder
from subword.encoding.engine.ragged import split_list
from subword.encoding.framing import PAD, SAMPLE, Layout, example_lengths, lay_out
from subword.errors import InputError, InputTypeError, check_choice
from subword.native.arrays import Array

INPUT_NAMES = ("input_ids", "token_type_ids", "attention_mask")
SHORT_TEXT = 2000  # characters
_TRUNCATIONS = {True: "longest_first", False: None, None: None, "do_not_truncate": None} | {
    name: name for name in ("longest_first", "only_first", "only_second")
}


def truncation_strategy(truncation: Any) -> str | None:
    if truncation is None:
        return None
    check_choice("truncation", plain(truncation), _TRUNCATIONS)
    return _TRUNCATIONS[plain(truncation)]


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
    if "token_type_ids" in input_names if token_type_ids is None else token_type_ids:
        fields.append("token_type_ids")
    if "attention_mask" in input_names if attention_mask is None else attention_mask:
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
def _note_long_row(limit: int) -> None:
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
    lists_if_uneven: bool = False  # rows that make no array are not an error

    def __call__(self, samples: Samples) -> BatchEncoding:
        is_one_text = not (samples.is_batch or samples.paired) and samples.word_offsets is None
        may_grow = self.padding == "max_length" or self.pad_to_multiple_of is not None
        is_plain = not (may_grow or (self.truncation and self.truncation.stride))
        if (
            is_one_text
            and is_plain
            and self.fields[-1] in INPUT_NAMES
            and len(samples.texts[0]) < SHORT_TEXT
        ):
            return self._one_text(samples) or self._any(samples)
        return self._any(samples)

    def _one_text(self, samples: Samples) -> BatchEncoding | None:
        """Plain lists beat arrays for one text. None if it needs more than its special tokens."""
        ids = self.encoder.encode_short(samples.texts)
        input_ids, type_ids = self.template.around(ids.tolist())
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
        longest, width, pad_id = int(lengths.max(initial=0)), 0, 0
        if self.verbose and not self.truncation and longest > self.model_max_length:
            _note_long_row(self.model_max_length)
        if self.padding:
            width = padded_width(self.padding, longest, self.max_length, self.pad_to_multiple_of)
            pad_id = check_pad_id(self.pad_id)
        rows = lay_out(encoded.ids, windows, template, width, pad_id, self.pad_left)

        result = BatchEncoding()
        result.locate = lambda: self._places(samples, windows, rows, aligned)
        width = max(width, longest)
        is_even = width * len(windows) == len(rows.ids)
        if self.tensors and not (is_even or self.lists_if_uneven):
            raise unequal_rows("input_ids")
        as_tensors = self.tensors and is_even
        for name in self.fields:
            if name in ("length", "overflow_to_sample_mapping"):
                values = np.diff(rows.offsets) if name == "length" else windows[:, SAMPLE]
                result[name] = self._tensor(values) if as_tensors else values.tolist()
                continue
            if name == "offset_mapping":
                assert aligned is not None
                values = self._spans(samples, rows, aligned)
            else:
                values = _field(name, rows)
            if as_tensors:
                result[name] = self._tensor(values.reshape(len(windows), width, *values.shape[1:]))
                continue
            flat = (
                values.tolist() if values.ndim == 1 else list(zip(*values.T.tolist(), strict=True))
            )
            has_rows = samples.is_batch or "overflow_to_sample_mapping" in self.fields
            result[name] = split_list(flat, rows.offsets) if has_rows else flat
        return result

    def _tensor(self, values: Array) -> Any:
        assert self.tensors is not None
        return as_tensor(values, self.tensors, self.dtype)

    def _spans(self, samples: Samples, rows: Layout, aligned: Aligned) -> Array:
        """The span of characters at each position of the rows."""
        spans = _by_position(aligned.spans, rows, 0)
        template = self.template
        if not template.trims_offsets:
            return spans
        leading, trailing = self.token_spaces.of(aligned, samples.texts)
        leading, trailing = _by_position(leading, rows, 0), _by_position(trailing, rows, 0)
        starts, stops = spans.T
        if template.keeps_prefix_space:
            is_first = (starts == 0) | (np.diff(rows.sources, prepend=PAD) != 1)
            is_first[rows.offsets[:-1][rows.offsets[:-1] < len(is_first)]] = True
            is_first[1:] |= rows.sources[:-1] < 0
            leading[is_first & (leading == 1)] = 0
        starts[:] = np.minimum(starts + leading, stops)
        stops[:] = np.where(stops >= trailing, np.maximum(stops - trailing, starts), stops)
        return spans

    def _places(
        self, samples: Samples, windows: Array, rows: Layout, aligned: Aligned | None
    ) -> Places:
        aligned = aligned or self.encoder.align(samples.texts)
        lengths, words, offsets = aligned.rows.lengths, aligned.words, samples.word_offsets
        sequence_of_text, vanished, word_counts = np.arange(len(samples.texts)), [], None
        if offsets is not None:
            word_counts = np.diff(offsets)
            sequence_of_text = np.repeat(np.arange(len(word_counts)), word_counts)
            word_of_text = np.arange(len(samples.texts)) - offsets[sequence_of_text]
            words = np.repeat(word_of_text, lengths)
            vanished = [
                (int(sequence_of_text[text]), int(word_of_text[text]), samples.texts[text])
                for text in np.flatnonzero((lengths == 0) & (sequence_of_text < samples.count))
            ]
        sequences = np.repeat(sequence_of_text, lengths)
        starts_word = np.ones(len(words), bool)
        starts_word[1:] = (words[1:] != words[:-1]) | (sequences[1:] != sequences[:-1])
        return Places(
            rows=rows,
            samples=windows[:, SAMPLE],
            is_batch=samples.is_batch,
            text_lengths=samples.text_lengths(),
            tokens=self.token_spaces.tokens,
            sequences=_by_position((sequences >= samples.count).astype(np.int8), rows, -1),
            words=_by_position(words, rows, -1),
            starts_word=_by_position(starts_word, rows, False),
            spans=self._spans(samples, rows, aligned),
            uncut=(sequences, aligned.spans),
            word_counts=word_counts,
            vanished=vanished,
        )


def _by_position(values: Array, rows: Layout, filler: int) -> Array:
    """Spread each token's value over the rows. SPECIAL and PAD, being negative, get `filler`."""
    table = np.empty((len(values) - PAD, *values.shape[1:]), values.dtype)
    table[:PAD], table[PAD:] = values, filler
    return table.take(rows.sources, axis=0)


def _field(name: str, rows: Layout) -> Array:
    if name == "input_ids":
        return rows.ids
    if name == "token_type_ids":
        return rows.type_ids
    return (rows.sources != PAD if name == "attention_mask" else rows.sources < 0).view(np.int8)
