"""The decoders that make a fixed piece of each token but the first, so that a table can serve."""

from abc import abstractmethod
from dataclasses import dataclass

from subword.pipeline.spelling import token_bytes
from subword.pipeline.splitters.metaspace import MetaspaceOptions
from subword.pipeline.step import DecoderStep

_CLOSED_UP = [(f" {end}", end) for end in (".", "?", "!", ",")] + [(" ' ", "'")]
_CLOSED_UP += [(f" {end}", end) for end in ("n't", "'m", "'s", "'ve", "'re")]


def clean_up(text: str) -> str:
    """Remove the spaces before English punctuation and contractions."""
    for spaced, closed in _CLOSED_UP:
        text = text.replace(spaced, closed)
    return text


class ByToken(DecoderStep):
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
