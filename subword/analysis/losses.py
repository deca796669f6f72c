"""What does not survive encoding and decoding, and the bits that it takes to put it back.

A line and what it comes back as are compared as bags, so nothing needs aligning: of characters
without their case, of characters with it, and of whitespace, each with the character after its run.
An item of a bag is a key that holds the line's number, a character and any whitespace.
"""

import math
import re
from collections.abc import Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from subword.analysis.heldout import HeldOut, align
from subword.analysis.metrics import Loss, suffix_of, unknown_id
from subword.encoding.engine.encoder import Aligned
from subword.encoding.engine.ragged import split_list
from subword.native.arrays import Array, code_points, lengths_of, offsets_of
from subword.tokenizer import Tokenizer
from subword.workers import Workers

# About what the n-gram model asks for a token that it has never seen, so that dropping a byte
# saves next to nothing over spelling it.
_BITS_FOR_A_BYTE = 24
_BITS = 21  # of a character, in a key
_CHARACTER = (1 << _BITS) - 1
_END = 0xD800  # after each line: no text has it
_LINES_AT_A_TIME = 1024
_EXAMPLES = 3
_CANDIDATES = 20
_SHOWN = 40  # characters of an example
_SHORT_PIECE = re.compile(r"(?<!\S)\S{1,16}(?!\S)|\S{1,5}")  # a word, or a bit of a longer one


class Lost(NamedTuple):
    """The shares that `Result` has, the charge for them, and the characters that are lost most."""

    text: float
    case: float
    layout: float
    bits_by_line: Array
    examples: list[Loss]


class _Bags(NamedTuple):
    caseless: Array
    cased: Array
    whitespace: Array
    capitals: int


class _Changes(NamedTuple):
    """Keys, each as often as it applies."""

    lost: Array
    lost_or_recased: Array
    whitespace_lost: Array
    whitespace_added: Array
    totals: Array  # of the characters but whitespace, the capitals, and the whitespace


def _folded(character: str) -> str:
    """One character for all cases of a letter. "ß" would become two, and count twice."""
    folded = character.casefold()
    return folded if len(folded) == 1 else character.lower()[0]


def _bags(lines: Sequence[str]) -> _Bags:
    lengths = lengths_of(lines)
    codes = np.insert(code_points("".join(lines)), offsets_of(lengths)[1:], _END)
    numbers = np.repeat(np.arange(len(lines)), lengths + 1) << _BITS
    counts = np.bincount(codes)
    used = np.flatnonzero(counts)
    characters = list(map(chr, used))
    folding = np.zeros(len(counts), np.int32)
    folding[used] = [-1 if each.isspace() else ord(_folded(each)) for each in characters]
    capitals = int(counts[used] @ [each != each.lower() for each in characters])

    folded = folding[codes]
    is_solid = folded >= 0
    caseless = (numbers | folded)[is_solid]
    spaces = np.flatnonzero(~is_solid)
    after_the_run = caseless[spaces - np.arange(len(spaces))]
    whitespace = after_the_run << _BITS | codes[spaces]
    return _Bags(caseless, (numbers | codes)[is_solid], whitespace, capitals)


def _left_over(keys: Array, others: Array) -> Array:
    """Those that are left when each of the others has cancelled an equal one."""
    if np.array_equal(keys, others):
        return keys[:0]
    distinct, counts = np.unique(keys, return_counts=True)
    others = np.sort(others)
    cancelled = others.searchsorted(distinct, "right") - others.searchsorted(distinct)
    return np.repeat(distinct, np.maximum(counts - cancelled, 0))


def _changes(lines: Sequence[str], returned: Sequence[str]) -> _Changes:
    """Whitespace before a character that is lost, or new, goes with that character."""
    found = []
    for first in range(0, len(lines), _LINES_AT_A_TIME):
        batch = slice(first, first + _LINES_AT_A_TIME)
        before = after = _bags(lines[batch])
        if lines[batch] != returned[batch]:
            after = _bags(returned[batch])
        lost = _left_over(before.caseless, after.caseless)
        changed = np.append(lost, _left_over(after.caseless, before.caseless))
        gone = _left_over(before.whitespace, after.whitespace) >> _BITS
        added = _left_over(after.whitespace, before.whitespace) >> _BITS
        keys = (
            lost,
            _left_over(before.cased, after.cased),
            gone[~np.isin(gone, changed)],
            added[~np.isin(added, changed)],
        )
        solid = len(before.caseless) - len(lines[batch])
        totals = np.array([[solid, before.capitals, len(before.whitespace)]])
        found.append([*(each + (first << _BITS) for each in keys), totals])
    return _Changes(*map(np.concatenate, zip(*found, strict=True)))


def _decoded(tokenizer: Tokenizer, ids: list[int]) -> str:
    """CLIP's decoder leaves each `</w>` in, and its letter would make up for a lost one."""
    text = tokenizer.blueprint.decoder.decode(ids)
    suffix = suffix_of(tokenizer.blueprint.model)
    return text.replace(suffix, " ") if suffix else text


def _returned(tokenizer: Tokenizer, lines: Sequence[str], aligned: Aligned) -> list[str]:
    """An unknown token brings nothing back. A space that every text gets is taken off."""
    ids = aligned.rows.ids
    unknown = unknown_id(tokenizer)
    survives = ids != unknown
    whole = "".join(lines)
    for place in np.flatnonzero(~survives):
        start, stop = aligned.offsets[place]  # a text may spell the unknown token itself
        survives[place] = whole[start:stop].strip() == tokenizer.id_to_token(unknown)
    rows = split_list(ids[survives].tolist(), offsets_of(survives)[aligned.rows.row_offsets])
    returned = [_decoded(tokenizer, row) for row in rows]
    if _round_trip(tokenizer, "a").startswith(" "):
        return [line.removeprefix(" ") for line in returned]
    return returned


def _round_trip(tokenizer: Tokenizer, text: str) -> str:
    return _decoded(tokenizer, tokenizer.encode_array(text, add_special_tokens=False).tolist())


def _bits_to_choose(chosen_by_line: Array, among: int) -> Array:
    """The bits that say which of so many places are meant, shared among those that are."""
    chosen = int(chosen_by_line.sum())
    ways = math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)
    return chosen_by_line * (ways / math.log(2) / max(chosen, 1))


def what_is_lost(name: str, tokenizer: Tokenizer, text: HeldOut, aligned: Aligned) -> Lost:
    """With BERT's uncased tokenizer, "Café ☃" comes back as "cafe [UNK]".

    Of five characters, é and ☃ are lost, and so is the case of its one capital.
    """
    returned = _returned(tokenizer, text.lines, aligned)
    changes = _changes(text.lines, returned)
    characters, capitals, whitespace = changes.totals.sum(axis=0).tolist()

    def by_line(keys: Array, weights: Array | None = None) -> Array:
        return np.bincount(keys >> _BITS, weights, len(text.lines))

    recased = np.maximum(by_line(changes.lost_or_recased) - by_line(changes.lost), 0)
    gone = by_line(changes.whitespace_lost)
    added = by_line(changes.whitespace_added)
    utf8_sizes = 1 + np.searchsorted([0x80, 0x800, 0x10000], changes.lost & _CHARACTER, "right")
    bits = (
        _BITS_FOR_A_BYTE * by_line(changes.lost, utf8_sizes)
        + _bits_to_choose(recased, characters + int(recased.sum()))
        + _bits_to_choose(gone, characters + len(text.lines) + int(gone.sum()))
        + _bits_to_choose(added, whitespace - int(gone.sum()) + int(added.sum()))
    )
    return Lost(
        text=len(changes.lost) / max(characters, 1),
        case=float(recased.sum() / max(capitals, recased.sum(), 1)),
        layout=float(gone.sum() / max(whitespace, 1)),
        bits_by_line=bits,
        examples=_examples(name, tokenizer, text, changes.lost),
    )


def _examples(name: str, tokenizer: Tokenizer, text: HeldOut, lost: Array) -> list[Loss]:
    codes, firsts, counts = np.unique(lost & _CHARACTER, return_index=True, return_counts=True)
    examples: dict[str, Loss] = {}
    for kind in np.lexsort((firsts, -counts))[:_CANDIDATES]:
        character = chr(codes[kind])
        word = _word_that_loses(tokenizer, text.lines[lost[firsts[kind]] >> _BITS], character)
        if word:
            shown = _shortened(word), _shortened(_round_trip(tokenizer, word).strip())
            examples.setdefault(word, Loss(text.name, name, character, int(counts[kind]), *shown))
        if len(examples) == _EXAMPLES:
            break
    return list(examples.values())


def _word_that_loses(tokenizer: Tokenizer, line: str, character: str) -> str | None:
    """A short piece if one will do. A word may also be lost only because it is so long."""
    pieces = chain(_SHORT_PIECE.findall(line), line.split())
    words = list(islice((w for w in pieces if character in map(_folded, w)), _LINES_AT_A_TIME))
    aligned = align(tokenizer.blueprint.encoder(), words, Workers(1))
    lost = _changes(words, _returned(tokenizer, words, aligned)).lost
    numbers = lost[lost & _CHARACTER == ord(character)] >> _BITS
    return words[numbers[0]] if len(numbers) else None


def _shortened(word: str) -> str:
    return word if len(word) <= _SHOWN else word[:_SHOWN] + "…"
