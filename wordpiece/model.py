"""WordPiece encoding: take the longest token that the word starts with, and repeat.

With the tokens `un`, `##aff`, `##a` and `##able`, "unaffable" becomes `un ##aff ##able`. If some
position has no match, or the word is too long, the whole word is one unknown token.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from subword.encoding.engine.model import NO_LIMIT, TOKEN, add_token, unknown_id
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_int
from subword.frozen import Frozen
from subword.native.arrays import Array, expect_reads
from subword.native.intrinsics import wide
from subword.native.jit import kernel
from subword.native.threads import interruptibly
from subword.native.trie import ROOT, longest_match, state_after
from subword.pipeline.words import Words

_NO_UNKNOWN = ""  # tokenizers needs a string, and looks it up only for a word that it cannot spell
_MISSING = -1


@dataclass(frozen=True, eq=False)
class WordPieceModel(Frozen):
    """Tokens, of which those that continue a word have a prefix.

    Args:
        vocabulary: The tokens.
        unk_token: The token for a word that cannot be spelt. With None, such a word is an error.
        prefix: What marks a token that continues a word.
        max_word_length: A word of more characters is unknown.
    """

    vocabulary: Vocabulary
    unk_token: str | None
    prefix: str = "##"
    max_word_length: int = 100
    file_type: ClassVar[str] = "WordPiece"
    plain_file: ClassVar[str | None] = "vocab.txt"
    splits_words: ClassVar[bool] = True
    allows_clean_up: ClassVar[bool] = True
    drops_unknown: ClassVar[bool] = False
    algorithm: ClassVar[str] = "wordpiece"
    byte_fallback: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.unk_token is not None:
            unknown_id(self.vocabulary, self.unk_token)
        self.prefix.encode()  # refuses what is not text, and lone surrogates

    @classmethod
    def from_json(
        cls, model: dict[str, Any], shadowed: Mapping[int, str] | None = None
    ) -> "WordPieceModel":
        vocabulary = Vocabulary.from_ids(model["vocab"], shadowed)
        limit = check_int("max_input_chars_per_word", model["max_input_chars_per_word"], 0, 2**64)
        prefix = model["continuing_subword_prefix"]
        if not isinstance(prefix, str):
            raise InputError(f"its continuing_subword_prefix must be a string, not {prefix!r:.40}")
        unk_token = model["unk_token"]
        if unk_token == _NO_UNKNOWN and _NO_UNKNOWN not in vocabulary.ids:
            unk_token = None
        else:
            unknown_id(vocabulary, unk_token)  # which refuses a null
        return cls(vocabulary, unk_token, prefix, min(limit, NO_LIMIT))

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.file_type,
            "unk_token": self.unk_token or _NO_UNKNOWN,
            "continuing_subword_prefix": self.prefix,
            "max_input_chars_per_word": self.max_word_length,
            "vocab": self.vocabulary.ids,
        }

    def extended(self, vocabulary: Vocabulary, learned: Sequence[Any]) -> "WordPieceModel":
        return replace(self, vocabulary=vocabulary)

    def prepare(self) -> None:
        self.vocabulary.trie  # noqa: B018

    def joined_before(self, mark: str) -> None:
        return None

    def explain(self, word: Words) -> list[Any]:
        return []

    @functools.cached_property
    def _inner_root(self) -> int:
        return state_after(self.vocabulary.trie, self.prefix)

    def encode(self, words: Words) -> Array:
        chars, ranges = words
        edges = self.vocabulary.trie
        inner_root = self._inner_root
        unknown = _MISSING if self.unk_token is None else self.vocabulary.ids[self.unk_token]
        tokens = np.empty(len(chars), TOKEN)
        expect_reads(len(chars), edges.view(np.int32))
        limit = self.max_word_length
        count = interruptibly(
            lambda: _encode(chars, ranges, edges, inner_root, unknown, limit, tokens), len(chars)
        )
        if unknown == _MISSING and (tokens["id"][:count] == _MISSING).any():
            raise InputError("The tokenizer cannot spell some word, and has no unknown token.")
        return tokens[:count]


@kernel
def _encode(
    chars: Array,
    ranges: Array,
    edges: Array,
    inner_root: int,
    unknown: int,
    max_word_length: int,
    tokens: Array,
) -> int:
    """Write each word's longest matches, or else the unknown token. Return the count."""
    count = 0
    for number in range(len(ranges)):
        word, first = ranges[number], count
        start, end = wide(word.start), wide(word.stop)
        position, root = start, ROOT
        while word.added < 0 and end - start <= max_word_length and position < end:
            found, stop = longest_match(edges, root, chars, position, end)
            if found < 0:
                break
            count = add_token(tokens, count, found, position, stop, number)
            position, root = stop, inner_root
        if position < end:
            id_ = word.added if word.added >= 0 else unknown
            count = add_token(tokens, first, id_, start, end, number)
    return count
