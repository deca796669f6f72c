"""Tokens and their ids."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from subword.errors import InputError, InputTypeError, check_int
from subword.native.arrays import Array, lengths_of
from subword.native.trie import build_trie

_MOST_GAPS = 1 << 16


class Vocabulary:
    """`tokens[id]` and `ids[token]`. Neither is changed once made.

    A file may list a token twice, or leave an id out. The last of equal tokens is the one that
    encoding gives, as in Hugging Face; the others keep their ids, and a missing id holds "".
    """

    def __init__(self, tokens: Iterable[str], ids: dict[str, int] | None = None) -> None:
        self.tokens = list(tokens)
        if ids is None:
            ids = dict(zip(self.tokens, range(len(self.tokens)), strict=True))
        self.ids = ids

    @classmethod
    def from_ids(cls, ids: Any, shadowed: Mapping[int, str] | None = None) -> "Vocabulary":
        """`shadowed` gives the spelling of ids that a duplicate has taken the token from."""
        if not isinstance(ids, dict) or not ids or set(map(type, ids.values())) != {int}:
            raise InputError("its vocabulary is not a mapping from tokens to whole numbers")
        "".join(ids).encode()  # refuses lone surrogates
        if not shadowed and list(ids.values()) == list(range(len(ids))):  # as most files are
            return cls(ids, ids)
        size = max(ids.values()) + 1
        if min(ids.values()) < 0 or size > len(ids) + _MOST_GAPS:
            raise InputError("its vocabulary has negative ids, or ids far beyond its size")
        if len(set(ids.values())) < len(ids):
            raise InputError("its vocabulary gives one id to two tokens")
        tokens = [""] * size
        for id_, token in (shadowed or {}).items():
            tokens[id_] = token + ""  # refuses what is no string
        for token, id_ in ids.items():
            tokens[id_] = token
        return cls(tokens, ids)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getstate__(self) -> dict[str, Any]:
        """For a cluster's workers, which build their own trie."""
        return {"tokens": self.tokens, "ids": self.ids}

    def shadowed(self) -> dict[int, str]:
        """The ids that encoding never gives, because another id has the same token."""
        if len(self.ids) == len(self.tokens):
            return {}
        return {id_: token for id_, token in enumerate(self.tokens) if self.ids.get(token) != id_}

    @functools.cached_property
    def lengths(self) -> Array:
        """Each token's number of characters."""
        return lengths_of(self.tokens)

    @functools.cached_property
    def trie(self) -> Array:
        return build_trie(self.ids)


# The ids that callers give, in lists, arrays or tensors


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
        message = f"The id {wrong} is not in the vocabulary (0 to {size - 1})."
        if wrong == -100:
            message += " It marks positions without a label: remove those first."
        raise InputError(message)
    return ids
