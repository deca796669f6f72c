"""Where words start in an example, for whole-word masking.

In most vocabularies a token says so itself, by a prefix such as `##` or a space such as `▁`. In a
byte-level one it depends on the token before: `wind` starts a word in `rain,wind`, and not in
`rewind`. There each token is reduced to the *shape* of its head and of its tail, such as `x` for a
letter and `,` for punctuation, and the tokenizer's own splitter is asked once about each pair of
shapes.
"""

import codecs
import functools
import unicodedata
import weakref
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.pretraining.targets import CONTINUES_WORD, STARTS_WORD

_STAND_INS = {"Lu": "X", "L": "x", "M": "\u093e", "N": "0"}
_TRAILING_BYTES = bytes(range(0x80, 0xC0))
_TAIL_LENGTH = 3  # some splitters take digits in threes
_SAME_TAIL = -1  # for a token that only finishes a character


class Junctions(NamedTuple):
    """`joins[tails[a], heads[b]]` says whether the id b goes on with the word of the id a."""

    tails: Array
    heads: Array
    joins: Array

    def continues(self, ids: Array) -> Array:
        out = np.empty(ids.shape, bool)
        _look_up(ids, self.tails, self.heads, self.joins, out)
        return out


# Making them reads the whole vocabulary, and a program often makes several maskers.
_JUNCTIONS = weakref.WeakKeyDictionary[Blueprint, Junctions]()


@kernel
def _look_up(ids: Array, tails: Array, heads: Array, joins: Array, out: Array) -> None:
    """Say of each token whether it goes on with the word of the one before it."""
    for example in range(len(ids)):
        tail = 0
        for place in range(ids.shape[1]):
            id_ = index(ids[example, place])
            out[example, place] = joins[index(tail), index(heads[id_])]
            if tails[id_] != _SAME_TAIL:
                tail = tails[id_]


def marked_as_continuing(ids: Array, kinds: Array) -> Array:
    """Where a token itself says that it goes on with a word."""
    out = np.empty(ids.shape, bool)
    _read_marks(ids.ravel(), kinds, out.ravel())
    return out


@kernel
def _read_marks(ids: Array, kinds: Array, out: Array) -> None:
    """Say of each id whether it is of the kind that goes on with a word."""
    for place in range(len(ids)):
        out[place] = kinds[index(ids[place])] == CONTINUES_WORD


def word_marks(blueprint: Blueprint) -> tuple[Array | None, Junctions | None]:
    """Each id's kind, if that tells where words start; or else the junctions, if those do."""
    tokens, model, spelling = blueprint.vocabulary.tokens, blueprint.model, blueprint.spelling
    added = list(blueprint.added.values())
    if suffix := getattr(model, "suffix", ""):  # only some models mark the end of a word
        is_open = np.array([not token.endswith(suffix) for token in tokens], np.int16)
        can_join = np.ones(len(tokens), np.int16)
        is_open[added] = can_join[added] = 0
        return None, Junctions(is_open, can_join, np.array([[False, False], [False, True]]))
    if spelling.in_bytes:
        if blueprint not in _JUNCTIONS:
            _JUNCTIONS[blueprint] = _byte_level_junctions(blueprint)
        return None, _JUNCTIONS[blueprint]
    if spelling.space:
        continues = [not spelling.starts_with_space(token) for token in tokens]
    elif model.prefix:
        continues = [token.startswith(model.prefix) and token != model.prefix for token in tokens]
    elif not model.splits_words:
        continues = [False] * len(tokens)
    else:
        return None, None
    kinds = np.where(continues, CONTINUES_WORD, STARTS_WORD).astype(np.uint8)
    kinds[added] = STARTS_WORD
    return kinds, None


def _byte_level_junctions(blueprint: Blueprint) -> Junctions:
    spelling = blueprint.spelling
    added = set(blueprint.added.values())
    tails: dict[str, int] = {"": 0}  # "" is an added token's: nothing joins it
    heads: dict[str | None, int] = {"": 0, None: 1}  # None is the inside of a character
    numbers = np.zeros((2, len(blueprint.vocabulary)), np.int16)
    for id_, token in enumerate(blueprint.vocabulary.tokens):
        if id_ not in added:
            head, tail = _shapes(spelling.bytes_of(token))
            numbers[0, id_] = tails.setdefault(tail, len(tails)) if tail else _SAME_TAIL
            numbers[1, id_] = heads.setdefault(head, len(heads))

    def joins(tail: str, head: str | None) -> bool:
        if not tail or not head:
            return head is None
        words = reversed(blueprint.pre_tokenizer.tokenize(tail + head))
        return len(head.encode()) not in accumulate(len(spelling.bytes_of(w)) for w in words)

    table = np.array([[joins(tail, head) for head in heads] for tail in tails])
    return Junctions(numbers[0], numbers[1], table)


def _shapes(token: bytes) -> tuple[str | None, str]:
    """The shapes of a token's head and tail. Any whitespace starts a word, as the head ""."""
    whole = token.lstrip(_TRAILING_BYTES)
    # A character that is cut short is taken to be of a kind with its neighbours in Unicode.
    text, used = codecs.utf_8_decode(whole, "replace")
    if used < len(whole):
        text += (whole[used:] + b"\x9c\x9c\x9c").decode(errors="replace")[0]
    tail = _shape(text[-_TAIL_LENGTH:])
    if whole != token:
        return None, tail
    if text[:1] == "'" and text.isascii() and len(text) <= len("'ll"):  # perhaps a contraction
        return text, tail
    return "" if text[:1].isspace() else _shape(text[:1]), tail


def _shape(text: str) -> str:
    return "".join(map(_stand_in, text))


@functools.cache
def _stand_in(character: str) -> str:
    if character.isspace():
        return "\n" if character in "\r\n" else " "
    category = unicodedata.category(character)
    return _STAND_INS.get(category) or _STAND_INS.get(category[0], ",")
