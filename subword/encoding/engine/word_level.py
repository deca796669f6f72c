"""The baseline model: a word is one token, or unknown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from subword.encoding.engine.model import TOKEN, add_token, unknown_id
from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array
from subword.native.jit import kernel
from subword.native.trie import ROOT, longest_match
from subword.pipeline.words import Words


@dataclass(frozen=True, eq=False)
class WordModel:
    """Whole words.

    Args:
        vocabulary: The words.
        unk_token: The token for any other word.
    """

    vocabulary: Vocabulary
    unk_token: str
    file_type: ClassVar[str] = "WordLevel"
    plain_file: ClassVar[str | None] = None
    splits_words: ClassVar[bool] = False
    allows_clean_up: ClassVar[bool] = True
    drops_unknown: ClassVar[bool] = False
    algorithm: ClassVar[str] = "word"
    prefix: ClassVar[str] = ""
    byte_fallback: ClassVar[bool] = False

    def __post_init__(self) -> None:
        unknown_id(self.vocabulary, self.unk_token)

    @classmethod
    def from_json(
        cls, model: dict[str, Any], shadowed: Mapping[int, str] | None = None
    ) -> "WordModel":
        return cls(Vocabulary.from_ids(model["vocab"], shadowed), model["unk_token"])

    def to_json(self) -> dict[str, Any]:
        return {"type": self.file_type, "vocab": self.vocabulary.ids, "unk_token": self.unk_token}

    def extended(self, vocabulary: Vocabulary, learned: Sequence[Any]) -> "WordModel":
        return replace(self, vocabulary=vocabulary)

    def prepare(self) -> None:
        self.vocabulary.trie  # noqa: B018

    def joined_before(self, mark: str) -> None:
        return None

    def explain(self, word: Words) -> list[Any]:
        return []

    def encode(self, words: Words) -> Array:
        tokens = np.empty(len(words.ranges), TOKEN)
        _encode(*words, self.vocabulary.trie, self.vocabulary.ids[self.unk_token], tokens)
        return tokens


@kernel
def _encode(chars: Array, ranges: Array, edges: Array, unknown: int, tokens: Array) -> None:
    """Write one token for each word."""
    for number in range(len(ranges)):
        word = ranges[number]
        found, stop = longest_match(edges, ROOT, chars, word.start, word.stop)
        id_ = found if stop == word.stop else unknown
        if word.added >= 0:
            id_ = word.added
        add_token(tokens, number, id_, word.start, word.stop, number)
