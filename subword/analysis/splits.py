"""Showing how tokenizers split the same text: example sentences, and words they disagree on."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest
from typing import NamedTuple

import numpy as np

from subword.analysis.heldout import HeldOut
from subword.analysis.metrics import are_blank, unknown_id
from subword.analysis.shown import readable
from subword.encoding.engine.encoder import Aligned
from subword.native.arrays import Array, code_points
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer

_LONGEST = 40  # characters of a disagreement
_CUT, _CUT_AFTER_UNKNOWN = 1, 2
_EXAMPLE_BYTES = 110
_NEIGHBOURS = 40


@dataclass(frozen=True)
class Piece(PickledFields):
    """A token, as it is shown.

    Args:
        text: The token. A byte-level one is given as the text that it stands for.
        starts_word: Whether it is the first of a word.
        is_unknown: Whether it is the unknown token.
    """

    text: str
    starts_word: bool
    is_unknown: bool


@dataclass(frozen=True)
class Example(PickledFields):
    """A line, as each tokenizer splits it.

    Args:
        heldout: The name of the text that it is from.
        text: The line, or its start.
        pieces: Its tokens, by tokenizer.
    """

    heldout: str
    text: str
    pieces: dict[str, list[Piece]]


@dataclass(frozen=True)
class Disagreement(PickledFields):
    """A frequent word that the tokenizers cut at different places.

    Args:
        heldout: The name of the text that it is from.
        word: The word, or several if a token joins them.
        count: How often it is split in just these ways there.
        pieces: Its tokens, by tokenizer.
    """

    heldout: str
    word: str
    count: int
    pieces: dict[str, list[Piece]]


def _pieces_of(tokenizer: Tokenizer, text: str) -> list[Piece]:
    rows, words, _ = tokenizer.blueprint.encoder().align([text])
    return _pieces(tokenizer, rows.ids, words)


def _pieces(tokenizer: Tokenizer, ids: Array, words: Array) -> list[Piece]:
    unknown = unknown_id(tokenizer)
    spelling = tokenizer.blueprint.spelling
    pieces = []
    for place, id_ in enumerate(ids.tolist()):
        token = tokenizer.id_to_token(id_)
        # Some pipelines take a whole phrase or line as one word.
        starts_word = place == 0 or words[place] != words[place - 1]
        starts_word = bool(starts_word) or spelling.starts_with_space(token)
        pieces.append(Piece(readable(token, spelling), starts_word, id_ == unknown))
    return pieces


def _shortened(text: str) -> str:
    """Indentation stays, since the first word may be split otherwise without it."""
    text = text.rstrip()
    short = text.encode()[:_EXAMPLE_BYTES].decode(errors="ignore")
    head = short.rpartition(" ")[0]
    return head if short != text and 2 * len(head) > len(short) else short


def examples(heldout: HeldOut, tokenizers: Mapping[str, Tokenizer], count: int) -> list[Example]:
    """Lines spread evenly over the text. Of a few neighbours, the one split in most ways."""
    lines = [line for line in heldout.lines if 2 * len(line.encode()) > _EXAMPLE_BYTES]
    lines = lines or heldout.lines
    places = min(count, len(lines))
    found = {}
    for number in range(places):
        start = len(lines) * number // places
        stop = start + min(_NEIGHBOURS, len(lines) // count + 1)
        nearby = []
        for text in map(_shortened, lines[start:stop]):
            pieces = {name: _pieces_of(each, text) for name, each in tokenizers.items()}
            nearby.append(Example(heldout.name, text, pieces))
        best = max(nearby, key=lambda example: len(set(map(len, example.pieces.values()))))
        found[best.text] = best
    return list(found.values())


class _Tokens(NamedTuple):
    """One tokenizer's. Places are counted without whitespace, whichever token takes that."""

    ids: Array
    words: Array
    stops: Array
    cuts: Array  # for each place, 0 if no token starts or stops there

    @classmethod
    def of(cls, tokenizer: Tokenizer, aligned: Aligned, text: HeldOut, places: Array) -> "_Tokens":
        offsets = places[aligned.offsets]
        is_solid = (offsets[:, 0] < offsets[:, 1]) & ~are_blank(tokenizer, aligned.rows.ids)
        ids = aligned.rows.ids[is_solid]
        starts, stops = offsets[is_solid].T
        cuts = np.zeros(places[-1] + 1, np.int8)
        cuts[starts] = cuts[stops] = cuts[places[text.line_offsets]] = _CUT
        cuts[stops[ids == unknown_id(tokenizer)]] = _CUT_AFTER_UNKNOWN
        return cls(ids, aligned.words[is_solid], np.maximum.accumulate(stops), cuts)


def _hashes(values: Array, bounds: Array) -> Array:
    """One for the values between each two bounds."""
    table = np.random.default_rng(0).integers(0, 2**63, values.max(initial=0) + 1)
    return np.diff(np.append(0, np.cumsum(table[values]))[bounds])


def disagreements(
    text: HeldOut, tokenizers: Mapping[str, Tokenizer], encoded: Mapping[str, Aligned], count: int
) -> list[Disagreement]:
    """The commonest stretches that are not cut at the same places, as they are split in the text.

    A stretch is a word, or as few as it takes for every tokenizer to cut at both its ends. Each
    pair of tokenizers takes turns, or one that is far from the rest would fill the list.
    """
    if len(tokenizers) < 2:
        return []
    whole = "".join(text.lines)
    codes = code_points(whole)
    is_solid = ~np.char.isspace(codes.view("U1"))
    solid = np.flatnonzero(is_solid)
    places = np.append(0, np.cumsum(is_solid))
    tokens = {
        name: _Tokens.of(each, encoded[name], text, places) for name, each in tokenizers.items()
    }
    is_bound = np.zeros(len(solid) + 1, bool)
    is_bound[places[text.words]] = is_bound[places[text.line_offsets]] = True
    for each in tokens.values():
        is_bound &= each.cuts > 0
    bounds = np.flatnonzero(is_bound)

    token_bounds = {name: each.stops.searchsorted(bounds, "right") for name, each in tokens.items()}
    kinds = _hashes(codes[solid], bounds) + codes[solid[bounds[:-1]]]
    for name, each in tokens.items():
        kinds = 31 * kinds + _hashes(each.ids, token_bounds[name])

    by_pair = []
    for first, second in combinations(tokens.values(), 2):
        differs = np.logical_or.reduceat((first.cuts != second.cuts)[1:], bounds[:-1])
        stretches = np.flatnonzero(differs & (np.diff(bounds) <= _LONGEST))
        _, firsts, seen = np.unique(kinds[stretches], return_index=True, return_counts=True)
        commonest = np.lexsort((firsts, -seen))[: 3 * count]
        by_pair.append(zip(stretches[firsts[commonest]], seen[commonest].tolist(), strict=True))

    found: dict[str, Disagreement] = {}
    for stretch, times in filter(None, chain.from_iterable(zip_longest(*by_pair))):
        word = whole[solid[bounds[stretch]] : solid[bounds[stretch + 1] - 1] + 1]
        if len(found) < count and word.lower() not in found:
            pieces = {}
            for name, each in tokens.items():
                own = slice(*token_bounds[name][stretch : stretch + 2])
                pieces[name] = _pieces(tokenizers[name], each.ids[own], each.words[own])
            found[word.lower()] = Disagreement(text.name, word, times, pieces)
    return sorted(found.values(), key=lambda item: -item.count)
