"""The decoders that are used in a Sequence, or that look at a token's neighbours."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Self

from subword.pipeline.patterns import Pattern
from subword.pipeline.step import DecoderStep

_BYTE_TOKEN = re.compile(r"<0x[0-9a-fA-F]{2}>")


@dataclass(frozen=True)
class BPEDecoder(DecoderStep):
    """The suffix that ends a word becomes a space, or nothing in the last token."""

    suffix: str

    def apply(self, tokens: list[str]) -> list[str]:
        last = [token.replace(self.suffix, "") for token in tokens[-1:]]
        return [token.replace(self.suffix, " ") for token in tokens[:-1]] + last


class ByteFallback(DecoderStep):
    """A run of tokens such as `<0xC3>` becomes text or, if it is not UTF-8, U+FFFD for each."""

    def apply(self, tokens: list[str]) -> list[str]:
        out = []
        for are_bytes, run in groupby(tokens, lambda token: bool(_BYTE_TOKEN.fullmatch(token))):
            if not are_bytes:
                out += list(run)
                continue
            data = bytes(int(token[3:5], 16) for token in run)
            try:
                out.append(data.decode())
            except UnicodeDecodeError:
                out += ["\ufffd"] * len(data)
        return out


class Fuse(DecoderStep):
    def apply(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]


@dataclass(frozen=True)
class ReplaceDecoder(DecoderStep):
    pattern: Pattern
    content: str
    name_in_file = "Replace"

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(Pattern.from_json(entry["pattern"]), entry["content"])

    def check(self) -> None:
        self.pattern.compiled  # noqa: B018

    @property
    def growth(self) -> int:
        return self.pattern.growth_with(self.content)

    def apply(self, tokens: list[str]) -> list[str]:
        return [self.pattern.replace(token, self.content) for token in tokens]


@dataclass(frozen=True)
class StripDecoder(DecoderStep):
    """Takes up to so many of one character from the start, and from the end, of each token."""

    content: str
    start: int
    stop: int
    name_in_file = "Strip"
    characters = ("content",)

    def apply(self, tokens: list[str]) -> list[str]:
        return list(map(self._stripped, tokens))

    def _stripped(self, token: str) -> str:
        token = token[min(self.start, len(token) - len(token.lstrip(self.content))) :]
        return token[: max(len(token) - self.stop, len(token.rstrip(self.content)))]
