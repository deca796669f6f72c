"""What the shared encoder asks of an algorithm: the tokens of some words."""

from typing import Any, ClassVar, Protocol

from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, record
from subword.native.intrinsics import index
from subword.native.jit import helper
from subword.pipeline.words import Words

# A token covers `chars[start:stop]`, within the word with the number `word`.
TOKEN = record(id="i4", start="i4", stop="i4", word="i4")


class Model(Protocol):
    """Immutable, and pickled without its compiled tables."""

    file_type: ClassVar[str]

    @property
    def algorithm(self) -> str: ...
    @property
    def vocabulary(self) -> Vocabulary: ...
    @property
    def unk_token(self) -> str | None: ...
    @property
    def prefix(self) -> str:
        """What marks a token that continues a word; "" if nothing does."""

    @property
    def byte_fallback(self) -> bool:
        """Whether a character without a token is spelt in the tokens `<0x00>` to `<0xFF>`."""

    def encode(self, words: Words) -> Array:
        """TOKEN records in order. An added token is one token, with its own id."""

    def extended(self, vocabulary: Vocabulary, merges: list[tuple[str, str]]) -> "Model":
        """The same model over a vocabulary that these further merges have added to."""

    def explain(self, word: Words) -> list[tuple[str, str, int]]:
        """The merges applied to one word, in order: left, right and rank."""

    def to_json(self) -> dict[str, Any]:
        """The `model` of tokenizer.json."""

    def plain_files(self) -> dict[str, str]:
        """The contents of the older files, by name."""


@helper
def add_token(tokens: Array, count: int, id_: int, start: int, stop: int, word: int) -> int:
    token = tokens[index(count)]
    token.id, token.start, token.stop, token.word = id_, start, stop, word
    return count + 1


def unknown_id(vocabulary: Vocabulary, unk_token: str | None) -> int:
    if unk_token not in vocabulary.ids:
        raise InputError(f"the unknown token {unk_token!r} is not in the vocabulary")
    return vocabulary.ids[unk_token]
