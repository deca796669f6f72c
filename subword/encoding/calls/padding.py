"""Padding examples, and making the arrays or tensors that were asked for."""

from collections.abc import Iterable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from subword.encoding.framing import Padding, pad_lists
from subword.errors import InputError, check_choice, check_int, import_torch
from subword.native.arrays import Array, lengths_of

NO_LENGTH_LIMIT = int(1e30)  # as transformers writes it
SIDES = ("right", "left")
_PADDINGS = {True: "longest", False: None, None: None, "do_not_pad": None} | {
    name: name for name in ("longest", "max_length")
}
# What pads each column that has a value for every token. `input_ids` gets the pad token.
FILLERS = {
    "attention_mask": 0,
    "token_type_ids": 0,
    "position_ids": 0,
    "special_tokens_mask": 1,
    "word_ids": -1,
}
_MADE_BY_A_CALL = ("input_ids", "token_type_ids", "attention_mask", "special_tokens_mask")


def plain(option: Any) -> Any:
    """The value of one of transformers' enums."""
    return getattr(option, "value", option)


def padding_strategy(padding: Any) -> str | None:
    if padding is False:
        return None
    check_choice("padding", plain(padding), _PADDINGS)
    return _PADDINGS[plain(padding)]


class PaddingRule:
    """How a call pads, with one of the strategies that `padding_strategy` gives."""

    def __init__(
        self, strategy: str, max_length: Any, multiple: Any, side: str, pad_id: int | None
    ) -> None:
        if strategy == "max_length" and max_length is None:
            raise InputError('padding="max_length" needs max_length: this tokenizer has no limit.')
        self.length = max_length if strategy == "max_length" else None
        self.multiple = 1 if multiple is None else check_int("pad_to_multiple_of", multiple, 1)
        self.left = side == "left"
        self.pad_id = check_pad_id(pad_id)

    def width(self, longest: int) -> int:
        return rounded_up(longest if self.length is None else self.length, self.multiple)


def rounded_up(width: int, multiple: int) -> int:
    return width + -width % multiple


def check_pad_id(pad_id: int | None) -> int:
    if pad_id is None:
        raise InputError(
            "Padding needs a pad token, and this tokenizer has none. Choose one, as in "
            "`tokenizer.pad_token = tokenizer.eos_token`."
        )
    return pad_id


def tensor_kind(return_tensors: Any) -> str | None:
    if return_tensors is None:
        return None
    check_choice("return_tensors", plain(return_tensors), (None, "np", "pt"))
    return plain(return_tensors)


def unequal_rows(name: str) -> InputError:
    return InputError(
        f"The rows of {name!r} are of unequal length, so they make no array. Pass padding=True, "
        "and truncation=True if some are longer than max_length."
    )


def _as_integers(values: Array, dtype: Any, name: str) -> Array:
    """Convert without letting a value wrap around."""
    converted = values.astype(dtype, copy=False)
    is_safe = converted is values or np.can_cast(values.dtype, dtype)
    if not is_safe and (converted != values).any():
        raise InputError(f"{name} has values that do not fit {np.dtype(dtype)}.")
    return converted


def _numpy_type(dtype: Any) -> np.dtype[Any]:
    name = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype
    try:
        return np.dtype(name)
    except TypeError:
        raise InputError(f"dtype must be a type such as np.int64, not {dtype!r}.") from None


def as_tensor(values: Array, kind: str, dtype: Any = None) -> Any:
    """Integers are int32 in NumPy and int64 in torch, unless `dtype` is given."""
    usual = np.int32 if kind == "np" else np.int64
    values = _as_integers(values, usual if dtype is None else _numpy_type(dtype), "The result")
    return values if kind == "np" else import_torch().from_numpy(values)


# Examples that a caller has encoded already, as lists or arrays


def flatten(examples: list[Any], name: str) -> tuple[Array, Array]:
    """The numbers of all the examples, one after another, and the examples' lengths."""
    try:
        lengths = lengths_of(examples)
        if all(isinstance(example, list | tuple) for example in examples):
            values = np.array(list(chain.from_iterable(examples)))
        else:
            arrays = [np.asarray(example) for example in examples if len(example)]
            values = np.concatenate(arrays) if arrays else np.zeros(0)
    except (TypeError, ValueError) as error:
        raise InputError(f"Each row of {name} must be a list of numbers.") from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"Each row of {name} must be a list of numbers.")
    if not len(values):
        values = values.astype(np.int32)
    return values, lengths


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
    dtype = _numpy_type(np.int32 if dtype is None else dtype)
    values, lengths = flatten(list(sequences), "sequences")
    width = int(lengths.max(initial=0))
    if max_length is not None:
        width = check_int("max_length", max_length, 0)
        places = np.arange(len(values)) - np.repeat(lengths.cumsum() - lengths, lengths)
        values = values[places < width]
        lengths = np.minimum(lengths, width)
    padding = Padding(lengths, width, left=padding_side == "left")
    filler = _as_integers(np.array([check_pad_id(pad_id)]), dtype, "pad_id")[0]
    ids = padding.spread(_as_integers(values, dtype, "sequences"), filler)
    return ids, padding.attention_mask()


def columns_of(examples: Any) -> dict[str, Any]:
    """Columns by name, from those or from a list of examples with the same keys."""
    if isinstance(examples, Mapping):
        return dict(examples)
    examples = list(examples)
    if not examples:
        return {"input_ids": []}
    for number, example in enumerate(examples):
        if not isinstance(example, Mapping) or example.keys() != examples[0].keys():
            raise InputError(f"Row {number} is not a mapping with the same keys as the first.")
    return {key: [example[key] for example in examples] for key in examples[0]}


def pad_encoded(
    encoded: Any, rule: PaddingRule | None, with_mask: bool, tensors: str | None = None
) -> dict[str, Any]:
    """`Tokenizer.pad`. Columns that a tokenizer does not make are passed through."""
    given = columns_of(encoded)
    if "input_ids" not in given:
        raise InputError(f"pad needs input_ids, but was given only {', '.join(given)}.")
    first: Any = next(iter(given["input_ids"]), [])
    if tensors is None and hasattr(first, "dtype"):
        tensors = "np" if isinstance(first, np.ndarray | np.generic) else "pt"
    is_batch = isinstance(from_array(first), list | tuple)
    if not is_batch:
        given = {key: [value] for key, value in given.items()}
    columns = {key: list(map(from_array, values)) for key, values in given.items()}
    if not all(isinstance(ids, list | tuple) for ids in columns["input_ids"]):
        raise InputError("Each row of input_ids must be a list of ids.")
    if with_mask and "attention_mask" not in columns:
        columns["attention_mask"] = [[1] * len(ids) for ids in columns["input_ids"]]

    if rule:
        fillers = FILLERS | {"input_ids": rule.pad_id}
        width = rule.width(max(map(len, columns["input_ids"]), default=0))
        for key in columns.keys() & _MADE_BY_A_CALL:
            columns[key] = pad_lists(columns[key], width, fillers[key], rule.left)

    if not is_batch:
        columns = {key: values[0] for key, values in columns.items()}
    if tensors:
        columns = {key: _as_tensor(key, values, tensors) for key, values in columns.items()}
    return columns


def from_array(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def _as_tensor(key: str, values: list[Any], kind: str) -> Any:
    try:
        array = np.array(values)
    except ValueError:
        raise unequal_rows(key) from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{key!r} does not hold numbers: remove it before making tensors.")
    if key in _MADE_BY_A_CALL:
        return as_tensor(array, kind)
    return array if kind == "np" else import_torch().tensor(values)
