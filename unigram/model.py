"""Unigram encoding: of all the ways to split a word into tokens, take the one that scores most.

With the scores `h` -3, `u` -3, `g` -3, `hu` -4 and `ug` -2, "hug" can be `h u g` (-9), `hu g` (-7)
or `h ug` (-5), which wins. Of splits that tie, the one with the longest last token wins.

A character that is not a token counts as unknown, at 10 below the lowest score. Unknown
neighbours become one token or, with byte fallback, the tokens of their bytes.
"""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from subword.encoding.engine.model import (
    BYTE_TOKENS,
    TOKEN,
    Choice,
    add_bytes,
    add_token,
    byte_ids,
    characters_before,
    unknown_id,
)
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_int, check_switch
from subword.frozen import Frozen
from subword.native.arrays import Array
from subword.native.intrinsics import wide
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.native.trie import ROOT, build_trie, longest_match
from subword.pipeline.chars import chars_of, text_of
from subword.pipeline.words import Words, whole_texts
from unigram.parsing import parsed_scores
from unigram.search import MISSING, ScoredTrie, best_splits, random_splits

_JOINING_BONUS = 0.0001  # enough to beat the pair, and too little to favour another split
_UNKNOWN_PENALTY = 10.0
_LARGEST_SCORE = 1e200  # no word is long enough for a sum of these to overflow
LONGEST_TOKEN = 1024  # characters. Searching costs up to so many steps for each of a word's.


@dataclass(frozen=True, eq=False)
class UnigramModel(Frozen):
    """Tokens with scores.

    Args:
        vocabulary: The tokens. Each of them matches text, even `<unk>` and `<0x41>`.
        scores: A score for each id, usually a log probability. It is kept as a float64 array.
        unk_token: The token for characters that have none. With None, they are an error.
        byte_fallback: Spell such characters in the tokens `<0x00>` to `<0xFF>` instead.
    """

    vocabulary: Vocabulary
    scores: Sequence[float] | Array
    unk_token: str | None
    byte_fallback: bool = False
    file_type: ClassVar[str] = "Unigram"
    plain_file: ClassVar[str | None] = None
    splits_words: ClassVar[bool] = True
    allows_clean_up: ClassVar[bool] = True
    drops_unknown: ClassVar[bool] = False
    algorithm: ClassVar[str] = "unigram"
    sampled_by: ClassVar[str] = "alpha"
    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        try:
            scores = np.array(self.scores, np.float64)
        except OverflowError:
            raise InputError("a token's score is too large") from None
        if not len(self.vocabulary) or scores.shape != (len(self.vocabulary),):
            raise InputError("a Unigram model needs some tokens, and one score for each")
        if not np.abs(scores).max() <= _LARGEST_SCORE:
            id_ = int(np.argmin(np.abs(scores) <= _LARGEST_SCORE))
            raise InputError(f"the token {self.vocabulary.tokens[id_]!r} scores {scores[id_]}")
        longest = self.vocabulary.lengths.max()
        if longest > LONGEST_TOKEN:
            raise InputError(
                f"a token has {longest:,} characters, and Unigram's may have {LONGEST_TOKEN:,}"
            )
        object.__setattr__(self, "scores", scores)
        check_switch("byte_fallback", self.byte_fallback)
        if self.unk_token is not None:
            unknown_id(self.vocabulary, self.unk_token)

    @classmethod
    def from_json(
        cls, model: dict[str, Any], shadowed: Mapping[int, str] | None = None
    ) -> "UnigramModel":
        """The file lists every id's token, so it has no use for `shadowed`."""
        tokens, scores = _read_entries(model["vocab"])
        vocabulary = Vocabulary(tokens)
        unknown = model.get("unk_id")
        unk_token = None
        if unknown is not None:
            unk_token = tokens[check_int("unk_id", unknown, 0, len(tokens) - 1)]
            if vocabulary.ids[unk_token] != unknown:
                raise InputError(f"its unknown token {unk_token!r} is listed again after unk_id")
        return cls(vocabulary, scores, unk_token, model.get("byte_fallback", False))

    def to_json(self) -> dict[str, Any]:
        entries = zip(self.vocabulary.tokens, np.asarray(self.scores).tolist(), strict=True)
        return {
            "type": self.file_type,
            "unk_id": None if self.unk_token is None else self.vocabulary.ids[self.unk_token],
            "vocab": list(map(list, entries)),
            "byte_fallback": bool(self.byte_fallback),
        }

    @functools.cached_property
    def _trie(self) -> ScoredTrie:
        scores = parsed_scores(np.asarray(self.scores))
        unknown_score = float(scores.min()) - _UNKNOWN_PENALTY
        return ScoredTrie(self.vocabulary.trie, np.append(-np.inf, scores), unknown_score)

    @functools.cached_property
    def _sampling_trie(self) -> ScoredTrie:
        """Without the byte tokens: however low it scores, `<0x41>` could be drawn for that text."""
        if not self.byte_fallback:
            return self._trie
        ids = dict(self.vocabulary.ids)
        for token in BYTE_TOKENS:
            ids.pop(token, None)
        return self._trie._replace(edges=build_trie(ids))

    @functools.cached_property
    def _byte_ids(self) -> Array:
        return byte_ids(self.vocabulary, self.byte_fallback)

    def prepare(self) -> None:
        self._trie  # noqa: B018

    def encode(self, words: Words) -> Array:
        trie = self._trie
        tokens = interruptibly(lambda: best_splits(words, trie), len(words.chars))
        return self._finished(tokens, words, trie.edges)

    def sample(self, words: Words, alpha: float, keys: Array) -> Array:
        trie = self._sampling_trie
        tokens = interruptibly(lambda: random_splits(words, trie, alpha, keys), len(words.chars))
        return self._finished(tokens, words, trie.edges)

    def _finished(self, tokens: Array, words: Words, edges: Array) -> Array:
        """The same, with unknown characters joined or spelt in bytes."""
        ids = tokens["id"]
        chars = words.chars
        if self.unk_token is None:
            missing = tokens["start"][ids == MISSING]
            if len(missing):
                character = chr(chars["code"][missing[0]])
                raise InputError(f"The tokenizer has no token for {character!r}, and no unk_id.")
            return tokens
        unknown = self.vocabulary.ids[self.unk_token]
        if not ((ids == MISSING) | (ids == unknown)).any():
            return tokens
        out = np.empty(4 * len(chars) if self.byte_fallback else len(tokens), TOKEN)
        count = _spell_unknown(tokens, chars, words.ranges, edges, self._byte_ids, unknown, out)
        return out[:count]

    def joined_before(self, mark: str) -> frozenset[str] | None:
        """Where two splits tie exactly, a cut can still change which of them rounding favours."""
        if mark not in self.vocabulary.ids or mark == self.unk_token:
            return None
        if (self.unk_token or "").startswith(mark):  # it would fuse with unknown text before it
            return None
        return characters_before(mark, self.vocabulary.tokens)

    def extended(
        self, vocabulary: Vocabulary, learned: Sequence[tuple[str, str]]
    ) -> "UnigramModel":
        """A new token scores just above the pair that it joins; any other new one, the least."""
        old = np.asarray(self.scores)
        ids = vocabulary.ids
        scores = np.pad(old, (0, len(vocabulary) - len(old)), constant_values=old.min())
        joined: dict[str, float] = {}  # with the steps on the way, which need not be tokens
        for pair in learned:
            parts = (joined[part] if part in joined else scores[ids[part]] for part in pair)
            token = "".join(pair)
            score = round(sum(parts) + _JOINING_BONUS, 6)
            joined[token] = max(score, joined.get(token, score))
        for token in joined.keys() & (ids.keys() - self.vocabulary.ids.keys()):
            scores[ids[token]] = joined[token]
        return replace(self, vocabulary=vocabulary, scores=scores)

    def keeping_whole(self, tokens: Sequence[str]) -> "UnigramModel":
        """The same, but each of these entries scores just above its best split, if it did not."""
        ids = np.array([self.vocabulary.ids[token] for token in tokens])
        words = whole_texts(chars_of(tokens))
        model = self
        while len(found := model.encode(words)) > len(tokens):  # one may be part of another
            scores = np.array(model.scores)
            is_split = np.bincount(found["word"]) > 1
            sums = np.bincount(found["word"], scores[found["id"]])
            scores[ids[is_split]] = (sums[is_split] + _JOINING_BONUS).round(6)
            model = replace(self, scores=scores)
        return model

    def explain(self, word: Words) -> list[Choice]:
        """An unknown character is a step of its own, whatever it is then spelt in."""
        if word.ranges["added"][0] >= 0:
            return []
        text = text_of(word.chars)
        unknown_score = self._trie.unknown_score
        return [
            Choice(text[start:stop], unknown_score if id_ == MISSING else float(self.scores[id_]))
            for id_, start, stop, _ in best_splits(word, self._trie).tolist()
        ]


def _read_entries(entries: Any) -> tuple[list[str], list[float]]:
    with contextlib.suppress(TypeError, ValueError):
        tokens = [token for token, _ in entries]
        scores = [score for _, score in entries]
        "".join(tokens).encode()  # refuses what is not text, and lone surrogates
        if tokens and set(map(type, scores)) <= {int, float}:
            return tokens, scores
    raise InputError("its vocabulary is not a list of tokens with their scores")


@helper
def _is_unknown(id_: int, unknown: int) -> bool:
    return (id_ == MISSING) | (id_ == unknown)


@kernel
def _spell_unknown(
    tokens: Array,
    chars: Array,
    ranges: Array,
    edges: Array,
    byte_ids: Array,
    unknown: int,
    out: Array,
) -> int:
    """Copy the tokens, with each unknown run as one or as its bytes. Return the count.

    Each byte's token covers the whole run. A run that is in the vocabulary keeps that id.
    """
    count, number = 0, 0
    while number < len(tokens):
        token = tokens[number]
        number += 1
        id_, word = wide(token.id), wide(token.word)
        start, stop = wide(token.start), wide(token.stop)
        if ranges[word].added < 0 and _is_unknown(id_, unknown):
            while number < len(tokens) and tokens[number].word == word:
                if not _is_unknown(tokens[number].id, unknown):
                    break
                stop = wide(tokens[number].stop)
                number += 1
            id_, end = longest_match(edges, ROOT, chars, start, stop)
            if end < stop:
                id_ = unknown
                size = count  # with the bytes so far, or -1 once one has no token
                end = start
                while end < stop and size >= 0:
                    size = add_bytes(out, size, byte_ids, chars[end].code, start, stop, word)
                    end += 1
                if size >= 0:
                    count = size
                    continue
        count = add_token(out, count, id_, start, stop, word)
    return count
