"""Tokens and their ids."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

from subword.errors import InputError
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
        self.ids = (
            dict(zip(self.tokens, range(len(self.tokens)), strict=True)) if ids is None else ids
        )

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
        for token, id_ in [*((t, i) for i, t in (shadowed or {}).items()), *ids.items()]:
            tokens[id_] = token + ""
        return cls(tokens, ids)

    def __len__(self) -> int:
        return len(self.tokens)

    def __getstate__(self) -> dict[str, Any]:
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
