"""Tokens that are found in the text before it is split: special tokens and `never_split` words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.native.arrays import Array, record
from subword.native.jit import helper, kernel
from subword.native.trie import ROOT, build_trie, longest_match
from subword.pipeline.chars import append, marker_of, transformed
from subword.pipeline.unicode import (
    CJK,
    WHITESPACE,
    WORDLIKE,
    Unicode,
    flags_of,
    traits_of,
    unicode_table,
)

_RULE = record(id=np.int32, single_word=bool, lstrip=bool, rstrip=bool, ignored=bool)
_FILTER_SIZE = 1024


@dataclass(frozen=True)
class AddedEntry:
    """An added token as a tokenizer holds it: an entry of tokenizer.json's `added_tokens`.

    Unlike the `AddedToken` that users pass, it is frozen and has every flag decided. The defaults
    are a special token's.

    Args:
        content: Its text.
        single_word: Whether it is passed over where a letter, digit or underscore touches it.
        lstrip: Whether it swallows the whitespace before it.
        rstrip: Whether it swallows the whitespace after it.
        normalized: Whether it is looked for after normalisation, and not in the raw text.
        special: Whether `skip_special_tokens` and `split_special_tokens` apply to it.
    """

    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool = False
    special: bool = True

    @classmethod
    def never_split(cls, word: str) -> "AddedEntry":
        # CJK text has no spaces, so a word that starts or ends in it needs no boundary.
        bounded = not (flags_of(word[0] + word[-1]) & CJK).any()
        return cls(word, single_word=bounded, normalized=True, special=False)


class Matcher:
    """Replaces the leftmost, longest matches of some added tokens by markers."""

    def __init__(self, patterns: Mapping[str, tuple[AddedEntry, int]], skip_special: bool) -> None:
        self._edges = build_trie({pattern: number for number, pattern in enumerate(patterns)})
        self._rules = np.array(
            [
                (id_, token.single_word, token.lstrip, token.rstrip, token.special and skip_special)
                for token, id_ in patterns.values()
            ],
            _RULE,
        )
        self._may_start = np.zeros(_FILTER_SIZE, bool)
        self._may_start[[ord(pattern[0]) % _FILTER_SIZE for pattern in patterns]] = True

    def apply(self, chars: Array) -> Array:
        if not _may_match(chars, self._edges, self._may_start):
            return chars
        table = unicode_table()
        room = 2 * len(chars)
        return transformed(_match, chars, room, table, self._edges, self._rules, self._may_start)


@helper
def _match_at(chars: Array, position: int, edges: Array, may_start: Array) -> tuple[int, int]:
    """The longest pattern that starts here, or a negative number; and where it stops."""
    if may_start[chars[position].code & (_FILTER_SIZE - 1)]:
        return longest_match(edges, ROOT, chars, position, len(chars))
    return -1, position + 1


@kernel
def _may_match(chars: Array, edges: Array, may_start: Array) -> bool:
    """Whether a pattern is there. Mostly none is, and looking is quicker than copying."""
    for position in range(len(chars)):
        if _match_at(chars, position, edges, may_start)[0] >= 0:
            return True
    return False


@helper
def _has(chars: Array, position: int, table: Unicode, flag: int) -> bool:
    if position < 0 or chars[position].code < 0:
        return False
    return traits_of(table, chars[position].code).flags & flag != 0


@helper
def _accepts(rule: Any, chars: Array, start: int, stop: int, table: Unicode) -> bool:
    touched = _has(chars, start - 1, table, WORDLIKE) | _has(chars, stop, table, WORDLIKE)
    return not rule.ignored and not (rule.single_word and touched)


@kernel
def _match(
    chars: Array, out: Array, table: Unicode, edges: Array, rules: Array, may_start: Array
) -> int:
    """Copy the characters, with two markers for each match that its rule accepts."""
    position = size = swallowed = 0
    while position < len(chars):
        found, stop = _match_at(chars, position, edges, may_start)
        if found >= 0 and _accepts(rules[found], chars, position, stop, table):
            rule, first, swallowed = rules[found], chars[position].origin, stop
            while rule.lstrip and _has(out, size - 1, table, WHITESPACE):
                size -= 1
                first = out[size].origin
            while rule.rstrip and _has(chars, swallowed, table, WHITESPACE):
                swallowed += 1  # the next match may still start in these spaces
            size = append(out, size, marker_of(rule.id), first)
            size = append(out, size, marker_of(rule.id), chars[swallowed - 1].origin)
        # A match that its rule rejects is passed over whole, as Hugging Face does.
        while True:
            if position >= swallowed:
                size = append(out, size, chars[position].code, chars[position].origin)
            position += 1
            if position >= stop:
                break
    return size
