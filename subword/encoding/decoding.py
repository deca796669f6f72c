"""Ids back to text: tokenizer.json's `decoder`."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

from subword.errors import InputError
from subword.pipeline.spelling import token_bytes

_CLOSED_UP = [(f" {end}", end) for end in (".", "?", "!", ",")] + [(" ' ", "'")]
_CLOSED_UP += [(f" {end}", end) for end in ("n't", "'m", "'s", "'ve", "'re")]


def clean_up(text: str) -> str:
    """Remove the spaces before English punctuation and contractions."""
    for spaced, closed in _CLOSED_UP:
        text = text.replace(spaced, closed)
    return text


class Decoder:
    """Each token is a fixed piece of bytes, except the first, which has no space before it."""

    def __init__(
        self, decoder: Mapping[str, Any] | None, tokens: list[str], added: Collection[str]
    ):
        self._kind = "Spaces" if decoder is None else decoder["type"]
        if self._kind not in ("Spaces", "WordPiece", "ByteLevel", "Fuse"):
            raise InputError(f"the {self._kind} decoder is not implemented")
        self._tokens, self._added = tokens, added
        self._prefix, self._cleans_up = None, False
        if decoder is not None and self._kind == "WordPiece":
            self._prefix, self._cleans_up = decoder["prefix"] + "", bool(decoder["cleanup"])

    def _piece(self, token: str, is_first: bool) -> bytes:
        if self._kind == "ByteLevel" and token not in self._added:
            return token_bytes(token)
        if not is_first and self._kind in ("Spaces", "WordPiece"):
            continues = self._prefix is not None and token.startswith(self._prefix)
            token = token[len(self._prefix or "") :] if continues else " " + token
        if self._cleans_up and " " in token and not token[1:].isalnum():
            token = clean_up(token).replace(" do not", " don't")
        return token.encode()

    @functools.cached_property
    def _pieces(self) -> list[bytes]:
        return [self._piece(token, False) for token in self._tokens]

    def decode(self, ids: list[int]) -> str:
        if not ids:
            return ""
        pieces = list(map(self._pieces.__getitem__, ids))
        pieces[0] = self._piece(self._tokens[ids[0]], True)
        return b"".join(pieces).decode(errors="replace")

    def join(self, tokens: list[str]) -> str:
        pieces = (self._piece(token, number == 0) for number, token in enumerate(tokens))
        return b"".join(pieces).decode(errors="replace")
