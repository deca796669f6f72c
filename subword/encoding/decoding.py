"""Ids back to text: tokenizer.json's `decoder`."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

from subword.pipeline.decoders import DECODERS, ByteLevelDecoder, ByToken, Spaces
from subword.pipeline.step import check_steps, steps_from_json


class Decoder:
    """Runs the steps. If there is one that works by token, its pieces are kept in a table."""

    def __init__(
        self, decoder: Mapping[str, Any] | None, tokens: list[str], added: Collection[str]
    ):
        steps = steps_from_json(decoder, "decoders", DECODERS, "decoder")
        check_steps(steps)
        self._steps = (Spaces(),) if decoder is None else steps
        self._tokens = tokens
        only = self._steps[0] if len(self._steps) == 1 else None
        self._by_token = only if isinstance(only, ByToken) else None
        # Added tokens are not spelt in bytes.
        self._literal = added if isinstance(only, ByteLevelDecoder) else ()

    def _piece(self, token: str, is_first: bool) -> bytes:
        assert self._by_token is not None
        return token.encode() if token in self._literal else self._by_token.piece(token, is_first)

    @functools.cached_property
    def _pieces(self) -> list[bytes]:
        return [self._piece(token, False) for token in self._tokens]

    def decode(self, ids: list[int]) -> str:
        if not ids or not self._by_token:
            return self.join(list(map(self._tokens.__getitem__, ids)))
        pieces = list(map(self._pieces.__getitem__, ids))
        pieces[0] = self._piece(self._tokens[ids[0]], True)
        return b"".join(pieces).decode(errors="replace")

    def join(self, tokens: list[str]) -> str:
        if self._by_token:
            pieces = (self._piece(token, number == 0) for number, token in enumerate(tokens))
            return b"".join(pieces).decode(errors="replace")
        for step in self._steps:
            tokens = step.apply(tokens)
        return "".join(tokens)
