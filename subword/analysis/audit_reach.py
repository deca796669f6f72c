"""Proving that no text gives an entry.

An entry stands for a text at some place in a word: `##ing` for "ing" after another character, and
also for the five characters "##ing" at the start. It is unreachable if each such *reading* is ruled
out, by the pipeline (`audit_words.py`) or by the model. For the model, one word decides:

- BPE. Where a word has the token, no merge has crossed its two ends. So the merges within it are
  those that its text gets alone, and they must give the token.
- Unigram. Any part of a best split is the best split of that part. So a piece that loses its own
  text to other pieces loses everywhere.
- WordPiece. The longest match for an entry's own text is that entry, unless the word is too long.
"""

import functools
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from subword.analysis.audit_words import SOME, PossibleWords
from subword.analysis.metrics import suffix_of
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS, NO_LIMIT, Model
from subword.errors import InputError
from subword.pipeline.chars import chars_of
from subword.pipeline.spelling import STAND_INS
from subword.pipeline.words import whole_texts
from subword.training.spares import spare_ids

DUPLICATE = "duplicate"
EMPTY = "empty"
NEVER_MERGED = "never merged"
OUTSCORED = "outscored"
TOO_LONG = "too long"


class EntryReading(NamedTuple):
    """What an entry may stand for, and whether its word must go on before and after that."""

    id: int
    text: str
    is_inner: bool = False
    goes_on: bool = False

    def between(self, neighbour: str) -> str:
        before = neighbour if self.is_inner else ""
        after = neighbour if self.goes_on else ""
        return before + self.text + after


def unmarked(token: str, model: Model) -> str:
    """The token without the marks of its place in a word."""
    return token.removeprefix(model.prefix).removesuffix(suffix_of(model)) or token


def _readings(id_: int, token: str, model: Model) -> Iterator[EntryReading]:
    suffix = suffix_of(model)
    starts = [(token, False)]
    if model.prefix and token.startswith(model.prefix):
        starts.insert(0, (token.removeprefix(model.prefix), True))
    for text, is_inner in starts:
        if suffix and text.endswith(suffix) and text != suffix:
            yield EntryReading(id_, text.removesuffix(suffix), is_inner)
        if text:
            yield EntryReading(id_, text, is_inner, goes_on=bool(suffix))
    if suffix and getattr(model, "ignore_merges", False):
        yield EntryReading(id_, token)


def reserved(blueprint: Blueprint) -> set[int]:
    """The entries that are there whether or not text gives them: special, spare and bytes."""
    model = blueprint.model
    bytes_ = list(BYTE_TOKENS) if model.byte_fallback else []
    if blueprint.spelling.in_bytes:
        bytes_ += _in_every_place(STAND_INS, model)
    ids = blueprint.vocabulary.ids
    ordinary = {id_ for token, id_ in blueprint.added.items() if not token.special}
    special = set(blueprint.named_ids()) - ordinary
    return {*special, *spare_ids(blueprint), *(ids[byte] for byte in bytes_ if byte in ids)}


def _in_every_place(characters: str, model: Model) -> list[str]:
    """Their tokens, with and without each mark."""
    return list(map("".join, product(("", model.prefix), characters, ("", suffix_of(model)))))


def unreachable(blueprint: Blueprint) -> dict[int, str]:
    """The ids that no text gives, in order, each with the reason for its likeliest reading."""
    model = blueprint.model
    vocabulary = blueprint.vocabulary
    passed_over = {*reserved(blueprint), *blueprint.added.values()}
    reasons = {}
    readings: list[EntryReading] = []
    for id_, token in enumerate(vocabulary.tokens):
        if id_ in passed_over:
            continue
        if not token:
            reasons[id_] = EMPTY
        elif vocabulary.ids[token] != id_:
            reasons[id_] = DUPLICATE
        else:
            readings += _readings(id_, token, model)
    if not readings or _merges_stand_ins(model):
        return reasons

    why_not = functools.cache(PossibleWords(blueprint.splitting.pipeline, blueprint.added).why_not)
    drops = _drops_characters(blueprint)
    lost, why_lost = _lost_in_model(model, readings)
    possible = set()
    for reading in readings:
        # Where a character may be dropped, a token's own need not have been neighbours.
        texts = list(reading.text) if drops else [reading.between(SOME)]
        reason = next(filter(None, map(why_not, texts)), None)
        if reason or reading in lost:
            reasons.setdefault(reading.id, reason or why_lost)
        else:
            possible.add(reading.id)
    return {id_: reasons[id_] for id_ in sorted(reasons.keys() - possible)}


def _merges_stand_ins(model: Any) -> bool:
    """Whether a merge takes the unknown token or a byte's, which stand for other text."""
    stand_ins = {model.unk_token, *(BYTE_TOKENS if model.byte_fallback else ())}
    return any(not stand_ins.isdisjoint(merge) for merge in getattr(model, "merges", ()))


def _drops_characters(blueprint: Blueprint) -> bool:
    """Whether BPE leaves out some character that a word may hold."""
    model = blueprint.model
    ids = model.vocabulary.ids
    if model.unk_token is not None or not hasattr(model, "merges"):
        return False
    if not blueprint.spelling.in_bytes:
        return not (model.byte_fallback and all(token in ids for token in BYTE_TOKENS))
    in_utf8 = STAND_INS[:0xC0] + STAND_INS[0xC2:0xF5]
    return any(token not in ids for token in _in_every_place(in_utf8, model))


def _lost_in_model(model: Any, readings: list[EntryReading]) -> tuple[set[EntryReading], str]:
    """The readings that give other tokens in every word, and what that is called."""
    if hasattr(model, "scores"):
        return _outscored(model, readings), OUTSCORED
    if hasattr(model, "merges"):
        return set() if model.ignore_merges else _not_given_alone(model, readings), NEVER_MERGED
    limit = getattr(model, "max_word_length", NO_LIMIT)
    return {reading for reading in readings if len(reading.between(SOME)) > limit}, TOO_LONG


def _stranger(model: Model) -> str:
    """A character that is in no token, to stand beside a reading that needs a neighbour."""
    taken = set("".join(model.vocabulary.tokens))
    return next(c for c in map(chr, range(0x10FFFF, 0, -1)) if c not in taken)


def last_merges(model: Any, ids: list[int]) -> dict[int, int]:
    """The rank of the merge that BPE makes each of these tokens by, if its text gives it."""
    merging = replace(model, ignore_merges=False) if model.ignore_merges else model
    stranger = _stranger(model)
    ranks = {}
    for id_ in ids:
        for reading in _readings(id_, model.vocabulary.tokens[id_], model):
            steps = merging.explain(whole_texts(chars_of([reading.between(stranger)])))
            if steps and model.merge_ids[2, steps[-1].rank] == id_:
                ranks[id_] = steps[-1].rank
                break
    return ranks


def _not_given_alone(model: Model, readings: list[EntryReading]) -> set[EntryReading]:
    stranger = _stranger(model)
    tokens = model.encode(whole_texts(chars_of([each.between(stranger) for each in readings])))
    wanted = np.array([reading.id for reading in readings])
    is_given = np.zeros(len(readings), bool)
    is_given[tokens["word"][tokens["id"] == wanted[tokens["word"]]]] = True
    return {readings[number] for number in np.flatnonzero(~is_given)}


def _outscored(model: Any, readings: list[EntryReading]) -> set[EntryReading]:
    """A piece must lose by more than rounding could make up, even far into a long word."""
    try:
        suspects: Collection[EntryReading] = _not_given_alone(model, readings)
    except InputError:  # it has no unknown token, and some piece loses to unknown characters
        suspects = readings
    largest_sum = NO_LIMIT * (np.abs(model.scores).max() + 10)
    lost = set()
    for reading in suspects:
        best = model.explain(whole_texts(chars_of([reading.text])))
        lead = sum(choice.score for choice in best) - model.scores[reading.id]
        # A run of unknown characters that spells a piece is given as that piece.
        is_known = any(c.token in model.vocabulary.ids and c.token != model.unk_token for c in best)
        if is_known and lead > (len(best) + 1) * np.spacing(largest_sum):
            lost.add(reading)
    return lost
