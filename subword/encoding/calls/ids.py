"""Reading the ids that callers give, in lists, arrays or tensors."""

from collections.abc import Iterable, Mapping
from typing import Any

from subword.errors import InputError, InputTypeError, check_int


def listed(value: Any) -> Any:
    """Arrays, tensors and other iterables as lists; their scalars as Python's."""
    if type(value) in (list, int):  # the checks below would take a sixth of a short decode
        return value
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str | bytes | Mapping):
        raise InputTypeError(f"Expected ids, not {type(value).__name__}.")
    return list(value) if isinstance(value, Iterable) and not isinstance(value, list) else value


def whole_numbers(ids: list[Any]) -> list[int]:
    if set(map(type, ids)) <= {int}:
        return ids
    return [check_int("An id", listed(id_), -(2**63), 2**63) for id_ in ids]


def checked_ids(ids: list[Any], size: int) -> list[int]:
    """The ids as Python's integers, if all are in a vocabulary of this size."""
    ids = whole_numbers(ids)
    if ids and (min(ids) < 0 or max(ids) >= size):
        wrong = next(id_ for id_ in ids if not 0 <= id_ < size)
        hint = " It marks positions without a label: remove those first." * (wrong == -100)
        raise InputError(f"The id {wrong} is not in the vocabulary (0 to {size - 1}).{hint}")
    return ids
