"""Unigram encoding: of all the ways to split a word into tokens, take the one that scores most.

With the scores `h` -3, `u` -3, `g` -3, `hu` -4 and `ug` -2, "hug" can be `h u g` (-9), `hu g` (-7)
or `h ug` (-5), which wins. Viterbi's search finds it from left to right. It knows the best split of
all that comes before a position, and offers each token that starts there to the position where
that token ends. Only a better score replaces an offer, so a tie keeps the longer last token.

A character that is not a token is offered as unknown, at 10 below the lowest score. Unknown
neighbours become one token or, with byte fallback, the tokens of their bytes.
"""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from subword.encoding.engine.model import (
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
from subword.native.arrays import Array, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.native.trie import NOWHERE, ROOT, child, longest_match, value_at
from subword.pipeline.words import Words
from unigram.parsing import parsed_scores

_UNKNOWN_PENALTY = 10.0
_LARGEST_SCORE = 1e200  # no word is long enough for a sum of these to overflow
# The best split of the characters before a position: its score, and its last token.
_BEST = record(score=np.float64, id=np.int32, start=np.int32)


class _Tables(NamedTuple):
    edges: Array  # the vocabulary's trie
    scores: Array
    byte_ids: Array
    unknown: int  # or -1
    unknown_score: float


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
    algorithm: ClassVar[str] = "unigram"
    prefix: ClassVar[str] = ""

    def __post_init__(self) -> None:
        scores = np.array(self.scores, np.float64)
        if not len(self.vocabulary) or scores.shape != (len(self.vocabulary),):
            raise InputError("a Unigram model needs some tokens, and one score for each")
        if not np.abs(scores).max() <= _LARGEST_SCORE:
            id_ = int(np.argmin(np.abs(scores) <= _LARGEST_SCORE))
            raise InputError(f"the token {self.vocabulary.tokens[id_]!r} scores {scores[id_]}")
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
        vocabulary, unk_token = Vocabulary(tokens), None
        if (unknown := model.get("unk_id")) is not None:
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

    def plain_files(self) -> dict[str, str]:
        return {}

    @functools.cached_property
    def _tables(self) -> _Tables:
        scores = parsed_scores(np.asarray(self.scores))
        return _Tables(
            self.vocabulary.trie,
            scores,
            byte_ids(self.vocabulary, self.byte_fallback),
            -1 if self.unk_token is None else self.vocabulary.ids[self.unk_token],
            float(scores.min()) - _UNKNOWN_PENALTY,
        )

    def prepare(self) -> None:
        self._tables  # noqa: B018

    def encode(self, words: Words) -> Array:
        size, tables = len(words.chars), self._tables
        tokens = np.empty(size * (4 if self.byte_fallback else 1), TOKEN)
        best = np.empty(size + 1, _BEST)
        count = interruptibly(lambda: _encode(*words, tables, best, tokens), size)
        if count < 0:
            character = chr(words.chars["code"][~count])
            raise InputError(f"The tokenizer has no token for {character!r}, and no unknown token.")
        return tokens[:count]

    def joined_before(self, mark: str) -> frozenset[str] | None:
        """Where two splits tie exactly, a cut can still change which of them rounding favours."""
        if mark not in self.vocabulary.ids or mark == self.unk_token:
            return None
        if (self.unk_token or "").startswith(mark):  # it would fuse with unknown text before it
            return None
        return characters_before(mark, self.vocabulary.tokens)

    def extended(
        self, vocabulary: Vocabulary, learned: Sequence[tuple[str, float]]
    ) -> "UnigramModel":
        """A token that is neither old nor in `learned`, such as an added one, scores the least."""
        old = np.asarray(self.scores)
        scores = np.pad(old, (0, len(vocabulary) - len(old)), constant_values=old.min())
        for token, score in learned:
            scores[vocabulary.ids[token]] = score
        return replace(self, vocabulary=vocabulary, scores=scores)

    def explain(self, word: Words) -> list[Choice]:
        """An unknown run is one step, whatever it is then spelt in."""
        if (word.ranges["added"] >= 0).any():
            return []
        tables, text = self._tables, word.strings()[0]
        steps, first = [], int(word.ranges["start"][0])
        spans = {(start, stop) for _, start, stop, _ in self.encode(word).tolist()}
        for start, stop in sorted(spans):
            piece = text[start - first : stop - first]
            id_ = self.vocabulary.ids.get(piece)
            score = tables.unknown_score * len(piece) if id_ is None else self.scores[id_]
            steps.append(Choice(piece, float(score)))
        return steps


def _read_entries(entries: Any) -> tuple[list[str], list[float]]:
    with contextlib.suppress(TypeError, ValueError):
        tokens, scores = [token for token, _ in entries], [score for _, score in entries]
        "".join(tokens).encode()  # refuses what is not text, and lone surrogates
        if tokens and set(map(type, scores)) <= {int, float}:
            return tokens, scores
    raise InputError("its vocabulary is not a list of tokens with their scores")


@helper
def _offer(best: Array, stop: int, score: float, id_: int, start: int) -> None:
    """Note a split that ends at `stop`, if it is better than the best so far."""
    entry = best[index(stop)]
    if score > entry.score:
        entry.score, entry.id, entry.start = score, id_, start


@helper
def _search(chars: Array, start: int, stop: int, tables: _Tables, best: Array) -> int:
    """Fill `best` for one word. Return a position that needs a missing unknown token, or -1."""
    best[start].score = 0.0
    for position in range(start + 1, stop + 1):
        best[index(position)].score = -np.inf
    for position in range(start, stop):
        so_far, state, is_known = best[index(position)].score, wide(ROOT), False
        for end in range(position + 1, stop + 1):
            state = child(tables.edges, state, chars[index(end - 1)].code)
            if state == NOWHERE:
                break
            id_ = value_at(tables.edges, state)
            if id_ >= 0:
                _offer(best, end, so_far + tables.scores[id_], id_, position)
                is_known |= end == position + 1
        if not is_known:
            _offer(best, position + 1, so_far + tables.unknown_score, tables.unknown, position)
            if best[position + 1].id < 0:
                return position
    return -1


@helper
def _add_unknown(
    tokens: Array, count: int, chars: Array, start: int, stop: int, word: int, tables: _Tables
) -> int:
    """Write the tokens of an unknown run. Each byte's token covers the whole run."""
    id_, end = longest_match(tables.edges, ROOT, chars, start, stop)
    if end == stop:
        return add_token(tokens, count, id_, start, stop, word)
    size = count
    for position in range(start, stop):
        size = add_bytes(tokens, size, tables.byte_ids, chars[position].code, start, stop, word)
        if size < 0:
            return add_token(tokens, count, tables.unknown, start, stop, word)
    return size


@kernel
def _encode(chars: Array, ranges: Array, tables: _Tables, best: Array, tokens: Array) -> int:
    """Write each word's best split. Return the count, or `~position` of what cannot be spelt."""
    count = 0
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
            continue
        stuck = _search(chars, start, stop, tables, best)
        if stuck >= 0:
            return ~stuck
        # Turn the links round: an entry's `start` becomes the end of the token that follows it.
        position, following = stop, stop
        while position >= start:
            previous = wide(best[position].start) if position > start else -1
            best[position].start, following, position = following, position, previous
        while start < stop:
            end = wide(best[start].start)
            if best[end].id != tables.unknown:
                count = add_token(tokens, count, best[end].id, start, end, number)
            else:
                while end < stop and best[best[end].start].id == tables.unknown:
                    end = wide(best[end].start)
                count = _add_unknown(tokens, count, chars, start, end, number, tables)
            start = end
    return count
