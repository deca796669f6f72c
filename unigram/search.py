"""Viterbi's search, and sampling, over many words at once.

The words' code points lie in one array, with a gap after each word. A *place* is an index into it.
Each place holds a choice: the last token of a split of all that comes before it in its word, and
that split's score. Going through the places in order, every token that starts at a place extends
that place's split, and is offered to the place where it ends. Then the choices are followed back.
"""

import math
from typing import NamedTuple

import numpy as np

from subword.encoding.engine.model import TOKEN, add_token
from subword.native.arrays import Array, record
from subword.native.intrinsics import index, pick, wide
from subword.native.jit import helper, kernel
from subword.native.random import uniform
from subword.native.trie import ROOT, dead_end, prefetch_step, step, value_at
from subword.pipeline.words import Words

MISSING = -1  # in place of the id of a character that has no token
_GAP = -1
_SHORT = 4  # characters: most tokens that occur in a word are no longer
_PLACES_AT_ONCE = 256
_CHOICE = record(score=np.float64, token=np.int64)  # the token is `id << 32 | length`


class ScoredTrie(NamedTuple):
    edges: Array  # of the vocabulary
    scores: Array  # by `id + 1`. MISSING scores minus infinity,
    unknown_score: float  # or this, if it is one character.


def best_splits(words: Words, trie: ScoredTrie) -> Array:
    """The TOKEN records of each word's best split."""
    codes, choices, size = _laid_out(words)
    _choose_best(codes, size, trie, choices, np.empty((_SHORT, _PLACES_AT_ONCE), np.uint32))
    return _chosen(words, choices, size)


def random_splits(words: Words, trie: ScoredTrie, alpha: float, keys: Array) -> Array:
    """Splits drawn in proportion to `exp(alpha * score)`. `keys` has a random key for each word."""
    codes, choices, size = _laid_out(words)
    _choose_at_random(codes, size, trie, choices, alpha, keys)
    return _chosen(words, choices, size)


def _laid_out(words: Words) -> tuple[Array, Array, int]:
    room = len(words.chars) + len(words.ranges) + _SHORT + 1
    codes = np.empty(room, np.int32)
    choices = np.empty(room, _CHOICE)
    size = _lay_out(words.chars, words.ranges, codes, choices)
    return codes, choices, size


def _chosen(words: Words, choices: Array, size: int) -> Array:
    tokens = np.empty(size, TOKEN)
    return tokens[_read_back(words.ranges, choices, tokens) :]


@kernel
def _lay_out(chars: Array, ranges: Array, codes: Array, choices: Array) -> int:
    """Copy the words, of which an added token is an empty one. Return the number of places."""
    size = 0
    for number in range(len(ranges)):
        word = ranges[number]
        choices[index(size)].score = 0.0
        for position in range(word.start, word.stop if word.added < 0 else word.start):
            codes[index(size)] = chars[index(position)].code
            size += 1
            choices[index(size)].score = -np.inf
        codes[index(size)] = _GAP
        size += 1
    for place in range(size, size + _SHORT):
        codes[place] = _GAP
    return size


@helper
def _offer(
    choices: Array, place: int, length: int, state: int, trie: ScoredTrie, least: float
) -> None:
    """Offer a state's token, which starts at `place`. Only a better score replaces a choice."""
    id_ = value_at(trie.edges, state)
    choice = choices[index(place + length)]
    score = choices[index(place)].score + max(trie.scores[index(id_ + 1)], least)
    choice.token = pick(score > choice.score, id_ << 32 | length, choice.token)
    choice.score = max(choice.score, score)


@kernel
def _choose_best(codes: Array, size: int, trie: ScoredTrie, choices: Array, states: Array) -> None:
    """Make the choices with the highest scores.

    Many places take their first steps down the trie together, whether or not those lead anywhere.
    With no branch to guess, the processor can wait for all their slots at once.
    """
    edges = trie.edges
    for first in range(0, size, _PLACES_AT_ONCE):
        count = min(size - first, _PLACES_AT_ONCE)
        for depth in range(_SHORT):
            for number in range(count):
                state = wide(states[index(depth - 1), number]) if depth else ROOT
                states[depth, number] = step(edges, state, codes[index(first + number + depth)])
        for number in range(count):
            prefetch_step(edges, states[-1, number], codes[first + number + _SHORT])
        for number in range(count):
            place = index(first + number)
            if codes[place] == _GAP:
                continue
            _offer(choices, place, 1, states[0, number], trie, trie.unknown_score)
            for length in range(2, _SHORT + 1):
                _offer(choices, place, length, states[length - 1, number], trie, -np.inf)
            state = wide(states[-1, number])
            length = _SHORT
            while state != dead_end(edges):
                state = step(edges, state, codes[index(place + length)])
                length += 1
                _offer(choices, place, length, state, trie, -np.inf)


@kernel
def _choose_at_random(
    codes: Array, size: int, trie: ScoredTrie, choices: Array, alpha: float, keys: Array
) -> None:
    """Draw the choices. A score is here the logarithm of the total weight of all the splits.

    An offer replaces the choice with its share of the weight so far, so in the end each offer has
    been kept with its share of the whole.
    """
    word = draws = 0
    for place in range(size):
        if codes[place] == _GAP:
            word += 1
            draws = 0
            continue
        state, length = ROOT, 0
        while state != dead_end(trie.edges):
            state = step(trie.edges, state, codes[place + length])
            length += 1
            id_ = value_at(trie.edges, state)
            if id_ == MISSING and length > 1:
                continue
            choice = choices[place + length]
            draws += 1
            score = choices[place].score + alpha * max(trie.scores[id_ + 1], trie.unknown_score)
            odds = math.exp(-abs(score - choice.score))  # of the lighter against the heavier
            if uniform(keys[word], draws) * (1 + odds) < (1.0 if score > choice.score else odds):
                choice.token = id_ << 32 | length
            choice.score = max(score, choice.score) + math.log1p(odds)


@kernel
def _read_back(ranges: Array, choices: Array, tokens: Array) -> int:
    """Write the chosen tokens at the end of `tokens`, and return where the first is.

    `tokens` has an item for each place.
    """
    first = place = len(tokens)
    for number in range(len(ranges) - 1, -1, -1):
        start = wide(ranges[number].start)
        stop = wide(ranges[number].stop)
        place -= 1  # the gap
        if ranges[number].added >= 0:
            first -= 1
            add_token(tokens, first, ranges[number].added, start, stop, number)
            continue
        while stop > start:
            token = choices[index(place)].token
            length = token & 0xFFFFFFFF
            first -= 1
            add_token(tokens, first, token >> 32, stop - length, stop, number)
            place -= length
            stop -= length
    return first
