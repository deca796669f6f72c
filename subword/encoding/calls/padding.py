"""Padding rows that are already encoded."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from subword.encoding.calls.batch import BatchEncoding
from subword.encoding.calls.tensors import (
    SIDES,
    as_integers,
    as_tensor,
    check_pad_id,
    padded_width,
    unequal_rows,
)
from subword.errors import InputError, check_choice, check_int, import_torch
from subword.native.arrays import Array, lengths_of


def flatten(rows: list[Any], name: str) -> tuple[Array, Array]:
    """The values of rows of numbers, one after another, and the rows' lengths."""
    try:
        lengths = lengths_of(rows)
        if all(isinstance(row, list | tuple) for row in rows):
            values = np.array(list(chain.from_iterable(rows)))
        else:
            values = np.concatenate([np.asarray(row) for row in rows if len(row)] or [np.zeros(0)])
    except (TypeError, ValueError) as error:
        raise InputError(f"Each row of {name} must be a list of numbers.") from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"Each row of {name} must be a list of numbers.")
    return values if len(values) else values.astype(np.int32), lengths


def filled_places(lengths: Array, width: int, side: str = "right") -> Array:
    """True where a padded row has a value."""
    places = np.arange(width)
    return (places if side == "right" else places[::-1]) < lengths[:, None]


def spread(values: Array, filled: Array, filler: float) -> Array:
    padded = np.full((*filled.shape, *values.shape[1:]), filler, values.dtype)
    padded[filled] = values
    return padded


def pad_sequences(
    sequences: Iterable[Any],
    *,
    pad_id: int = 0,
    max_length: int | None = None,
    padding_side: str = "right",
    dtype: Any = np.int32,
) -> tuple[Array, Array]:
    """Rows of ids as one array, and its int32 attention mask, which comes from their lengths.

    >>> pad_sequences([[1, 2, 3], [4, 5]])[0].tolist()
    [[1, 2, 3], [4, 5, 0]]

    Args:
        sequences: The rows, as lists or arrays.
        pad_id: The id that fills the rows.
        max_length: The width, to which longer rows are cut. By default, the longest row's.
        padding_side: "right" or "left".
        dtype: The type of the array of ids.
    """
    check_choice("padding_side", padding_side, SIDES)
    values, lengths = flatten(list(sequences), "sequences")
    width = int(lengths.max(initial=0))
    if max_length is not None:
        width = check_int("max_length", max_length, 0)
        values = values[
            np.arange(len(values)) - np.repeat(lengths.cumsum() - lengths, lengths) < width
        ]
    filled = filled_places(lengths, width, padding_side)
    filler = as_integers(np.array([pad_id]), dtype, "pad_id")[0]
    return spread(as_integers(values, dtype, "sequences"), filled, filler), filled.astype(np.int32)


def columns_of(rows: Any) -> dict[str, Any]:
    """Columns by name, from those or from a list of rows with the same keys."""
    if isinstance(rows, Mapping):
        return dict(rows)
    rows = list(rows)
    for number, row in enumerate(rows):
        if not isinstance(row, Mapping) or row.keys() != rows[0].keys():
            raise InputError(f"Row {number} is not a mapping with the same keys as the first.")
    return {key: [row[key] for row in rows] for key in rows[0]} if rows else {"input_ids": []}


def _from_array(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def pad_encoded(
    pad_id: int | None,
    encoded: Any,
    strategy: str | None,
    max_length: int | None,
    multiple: int | None,
    side: str,
    with_mask: bool,
    tensors: str | None,
) -> BatchEncoding:
    """`Tokenizer.pad`. Columns that a tokenizer does not make are passed through."""
    columns = columns_of(encoded)
    if "input_ids" not in columns:
        raise InputError(f"pad needs input_ids, but was given only {', '.join(columns)}.")
    sample: Any = next(iter(columns["input_ids"]), [])
    if tensors is None and hasattr(sample, "dtype"):
        tensors = "np" if isinstance(sample, np.ndarray | np.generic) else "pt"
    is_batch = isinstance(_from_array(sample), list | tuple)
    rows = {key: list(map(_from_array, v if is_batch else [v])) for key, v in columns.items()}
    if not all(isinstance(ids, list | tuple) for ids in rows["input_ids"]):
        raise InputError("Each row of input_ids must be a list of ids.")
    if with_mask and "attention_mask" not in rows:
        rows["attention_mask"] = [[1] * len(ids) for ids in rows["input_ids"]]

    fillers = {"input_ids": 0, "token_type_ids": 0, "attention_mask": 0, "special_tokens_mask": 1}
    if strategy:
        fillers["input_ids"] = check_pad_id(pad_id)
        width = padded_width(
            strategy, max(map(len, rows["input_ids"]), default=0), max_length, multiple
        )
        for key in fillers.keys() & rows.keys():
            pads = ((list(row), [fillers[key]] * (width - len(row))) for row in rows[key])
            rows[key] = [row + pad if side == "right" else pad + row for row, pad in pads]

    result = BatchEncoding({key: values if is_batch else values[0] for key, values in rows.items()})
    for key, values in result.items() if tensors else ():
        try:
            array = np.array(values)
        except ValueError:
            raise unequal_rows(key) from None
        if array.dtype.kind not in "biuf":
            raise InputError(f"{key!r} does not hold numbers: remove it before making tensors.")
        if key in fillers:
            result[key] = as_tensor(array, tensors or "np")
        else:
            result[key] = array if tensors == "np" else import_torch().tensor(values)
    return result
