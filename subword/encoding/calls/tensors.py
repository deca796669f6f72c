"""Padding options, and turning results into the arrays or tensors that were asked for."""

from typing import Any

import numpy as np

from subword.errors import InputError, check_choice, check_int, import_torch
from subword.native.arrays import Array

NO_LENGTH_LIMIT = int(1e30)  # as transformers writes it
SIDES = ("right", "left")
_PADDINGS = {True: "longest", False: None, None: None, "do_not_pad": None} | {
    name: name for name in ("longest", "max_length")
}


def plain(option: Any) -> Any:
    """The value of one of transformers' enums."""
    return getattr(option, "value", option)


def padding_strategy(padding: Any) -> str | None:
    if padding is False:
        return None
    check_choice("padding", plain(padding), _PADDINGS)
    return _PADDINGS[plain(padding)]


def padded_width(strategy: str, longest: int, max_length: int | None, multiple: int | None) -> int:
    if strategy == "max_length":
        if max_length is None:
            raise InputError('padding="max_length" needs max_length: this tokenizer has no limit.')
        longest = max_length
    if multiple is None:
        return longest
    return longest + -longest % check_int("pad_to_multiple_of", multiple, 1)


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


def as_integers(values: Array, dtype: Any, name: str) -> Array:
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
    values = as_integers(values, usual if dtype is None else _numpy_type(dtype), "The result")
    return values if kind == "np" else import_torch().from_numpy(values)
