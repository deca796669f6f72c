"""The steps that turn tokens back into text: tokenizer.json's decoders."""

import re
from abc import abstractmethod
from dataclasses import dataclass
from itertools import groupby

from subword.pipeline.normalizers.replace import ReplaceOptions
from subword.pipeline.spelling import token_bytes
from subword.pipeline.splitters.metaspace import MetaspaceOptions
from subword.pipeline.step import DecoderStep

BYTE_TOKEN = re.compile(r"<0x[0-9a-fA-F]{2}>")
BAD_BYTE = re.compile("([\udc80-\udcff])")  # as "surrogateescape" writes one
CLOSED_UP = [(f" {end}", end) for end in (".", "?", "!", ",")] + [(" ' ", "'")]
CLOSED_UP += [(f" {end}", end) for end in ("n't", "'m", "'s", "'ve", "'re")]


def clean_up(text: str) -> str:
    """Remove the spaces before English punctuation and contractions."""
    for spaced, closed in CLOSED_UP:
        text = text.replace(spaced, closed)
    return text


def byte_of(token: str) -> bytes:
    """What a `BYTE_TOKEN` stands for."""
    return bytes.fromhex(token[3:5])


class ByToken(DecoderStep):
    """Makes a fixed piece of each token but the first, so that a table can serve."""

    @abstractmethod
    def piece(self, token: str, is_first: bool) -> bytes: ...

    def apply(self, tokens: list[str]) -> list[str]:
        return [self.piece(token, number == 0).decode() for number, token in enumerate(tokens)]


class Spaces(ByToken):
    """What happens when there is no decoder."""

    def piece(self, token: str, is_first: bool) -> bytes:
        return (token if is_first else " " + token).encode()


@dataclass(frozen=True)
class WordPieceDecoder(ByToken):
    prefix: str
    cleanup: bool
    name_in_file = "WordPiece"

    def piece(self, token: str, is_first: bool) -> bytes:
        if not is_first:
            token = token[len(self.prefix) :] if token.startswith(self.prefix) else " " + token
        if self.cleanup and " " in token and not token[1:].isalnum():
            token = clean_up(token).replace(" do not", " don't")
        return token.encode()


class MetaspaceDecoder(MetaspaceOptions, ByToken):
    """The first token loses every mark, unless none was put before it."""

    name_in_file = "Metaspace"

    def piece(self, token: str, is_first: bool) -> bytes:
        drops = is_first and self.prepend_scheme != "never"
        return token.replace(self.replacement, "" if drops else " ").encode()


class ByteLevelDecoder(ByToken):
    """A character's bytes may lie in several tokens, so the result is one string."""

    name_in_file = "ByteLevel"

    def piece(self, token: str, is_first: bool) -> bytes:
        return token_bytes(token)

    def apply(self, tokens: list[str]) -> list[str]:
        return [b"".join(map(token_bytes, tokens)).decode(errors="replace")]


@dataclass(frozen=True)
class BPEDecoder(DecoderStep):
    """The suffix that ends a word becomes a space, or nothing in the last token."""

    suffix: str

    def apply(self, tokens: list[str]) -> list[str]:
        last = [token.replace(self.suffix, "") for token in tokens[-1:]]
        return [token.replace(self.suffix, " ") for token in tokens[:-1]] + last


class ByteFallback(DecoderStep):
    """A run of tokens such as `<0xC3>` becomes text, with U+FFFD for each byte of no character."""

    def apply(self, tokens: list[str]) -> list[str]:
        out = []
        for are_bytes, run in groupby(tokens, lambda token: bool(BYTE_TOKEN.fullmatch(token))):
            if not are_bytes:
                out += list(run)
                continue
            data = b"".join(map(byte_of, run))
            parts = BAD_BYTE.split(data.decode(errors="surrogateescape"))
            out += [BAD_BYTE.sub("\ufffd", part) for part in parts if part]
        return out


class Fuse(DecoderStep):
    def apply(self, tokens: list[str]) -> list[str]:
        return ["".join(tokens)]


class ReplaceDecoder(ReplaceOptions, DecoderStep):
    name_in_file = "Replace"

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


DECODERS: tuple[type[DecoderStep], ...] = (
    WordPieceDecoder,
    ByteLevelDecoder,
    MetaspaceDecoder,
    BPEDecoder,
    ByteFallback,
    Fuse,
    ReplaceDecoder,
    StripDecoder,
)
