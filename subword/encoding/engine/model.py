"""What the shared encoder asks of an algorithm: the tokens of some words."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Protocol, runtime_checkable

import numpy as np

from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, record
from subword.native.intrinsics import index
from subword.native.jit import helper
from subword.pipeline.chars import utf8_byte, utf8_size
from subword.pipeline.words import Words

# A token covers `chars[start:stop]`, within the word with the number `word`.
TOKEN = record(id="i4", start="i4", stop="i4", word="i4")
BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))
NO_LIMIT = 2**31 - 1  # on the length of a word or a token


class MergeStep(NamedTuple):
    """A step of BPE: two tokens were joined by the merge of this rank."""

    left: str
    right: str
    rank: int


class Choice(NamedTuple):
    """A step of Unigram: this token is part of the best split, and adds this to its score."""

    token: str
    score: float


class Model(Protocol):
    """Immutable, and pickled without its compiled tables."""

    file_type: ClassVar[str]  # model.type in tokenizer.json
    plain_file: ClassVar[str | None]  # what older tools read: "vocab.txt" or "merges.txt"
    splits_words: ClassVar[bool]  # False if each word is one token
    allows_clean_up: ClassVar[bool]  # whether decoding obeys `clean_up_tokenization_spaces`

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

    @property
    def drops_unknown(self) -> bool:
        """Whether a character without a token is left out, with no trace and no error."""

    @classmethod
    def from_json(cls, model: dict[str, Any], shadowed: Mapping[int, str] | None = None) -> "Model":
        """Read the `model` of tokenizer.json. `shadowed` is as in `Vocabulary.from_ids`."""

    def to_json(self) -> dict[str, Any]:
        """The `model` of tokenizer.json."""

    def prepare(self) -> None:
        """Build now the tables that `encode` would build on its first call."""

    def encode(self, words: Words) -> Array:
        """TOKEN records in order. An added token is one token, with its own id.

        A character gives at most one token or, with byte fallback, one for each of its bytes.
        """

    def joined_before(self, mark: str) -> frozenset[str] | None:
        """The characters after which a cut just before `mark` may change a word's ids.

        None if no such cut is safe.
        """

    def extended(self, vocabulary: Vocabulary, learned: Sequence[tuple[str, str]]) -> "Model":
        """The same model over a larger vocabulary.

        `learned` lists the pairs that were joined to make the new tokens, in order.
        """

    def explain(self, word: Words) -> Sequence[MergeStep] | Sequence[Choice]:
        """The steps that decide one word's tokens, in order; none if the tokens say it all."""


@runtime_checkable
class Sampler(Protocol):
    """A model that can also split words at random."""

    sampled_by: ClassVar[str]  # the option of `encode_batch` that gives the `amount`

    def sample(self, words: Words, amount: float, keys: Array) -> Array:
        """Like `encode`. Each word draws from the random stream of its item of `keys`."""


@helper
def add_token(tokens: Array, count: int, id_: int, start: int, stop: int, word: int) -> int:
    """Write a TOKEN record, and return the new count."""
    token = tokens[index(count)]
    token.id, token.start, token.stop, token.word = id_, start, stop, word
    return count + 1


def unknown_id(vocabulary: Vocabulary, unk_token: str | None) -> int:
    """The id of the unknown token, which must be in the vocabulary."""
    if unk_token not in vocabulary.ids:
        raise InputError(f"the unknown token {unk_token!r} is not in the vocabulary")
    return vocabulary.ids[unk_token]


def byte_ids(vocabulary: Vocabulary, byte_fallback: bool) -> Array:
    """For each byte, the id that it falls back on, or -1."""
    ids = vocabulary.ids if byte_fallback else {}
    return np.array([ids.get(token, -1) for token in BYTE_TOKENS], np.int32)


@helper
def add_bytes(
    tokens: Array, count: int, byte_ids: Array, code: int, start: int, stop: int, word: int
) -> int:
    """Write a token for each byte of a character. Return the new count, or -1 if one is missing."""
    size = utf8_size(code)
    for which in range(size):
        id_ = byte_ids[utf8_byte(code, size, which)]
        if id_ < 0:
            return -1
        count = add_token(tokens, count, id_, start, stop, word)
    return count


def characters_before(mark: str, tokens: Sequence[str]) -> frozenset[str]:
    """The characters that stand just before `mark` within some token."""
    pairs = (pairwise(token) for token in tokens if mark in token[1:])
    return frozenset(first for token in pairs for first, second in token if second == mark)
