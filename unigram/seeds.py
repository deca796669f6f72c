"""Finding the substrings that pruning starts from.

A substring is a good seed if it is long, frequent, and not always part of one longer substring.
So its *own count* is its count less that of its commonest extension by one character, to the left
or to the right, and seeds are ranked by own count × √length. On hug×10, pug×5 and hugs×5:

    ug    20, of which 15 in hug    own count 5
    hug   15, of which 5 in hugs    own count 10
    hu    15, of which 15 in hug    own count 0

Substrings grow a character at a time. A *group* lists the places where one of them starts, and
sorting those by the next character gives the groups that are one longer. A group that is too rare
to lead to a seed is not followed.
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, code_points, offsets_of, ranges, record
from subword.native.intrinsics import index, mix, prefetch
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.training.alphabet import BREAK, Alphabet
from subword.training.tally import Counted
from subword.workers import Workers

_PLACES_PER_CALL = 1 << 18
_LOOK_AHEAD = 16

# `weight` is the position of its word's count among the distinct counts.
_CHARACTER = record(symbol=np.int32, weight=np.int32)
# Its places are `places[start:stop]`. `digest` is a hash of its text, which breaks ties.
_GROUP = record(start=np.int32, stop=np.int32, count=np.int64, digest=np.int64)
_SEED = record(rank=np.float64, digest=np.int64, place=np.int32, length=np.int32)
# By symbol: how often it stands before and after the substring of the group named beside each.
# `size` counts the places that it follows, and `fill` is where the next of those goes, or -1.
_NEIGHBOUR = record(
    before=np.int64,
    after=np.int64,
    before_group=np.int32,
    after_group=np.int32,
    size=np.int32,
    fill=np.int32,
)


class _Groups(NamedTuple):
    groups: Array
    places: Array

    def parts(self) -> Iterator["_Groups"]:
        """A share of the groups for each call of the kernel."""
        marks = np.arange(0, len(self.places), _PLACES_PER_CALL)
        edges = np.unique([*self.groups["start"].searchsorted(marks), len(self.groups)])
        return (_Groups(self.groups[start:stop], self.places) for start, stop in pairwise(edges))


class _Search:
    """The words as one text, with a BREAK on either side of each, and the best seeds so far."""

    def __init__(
        self, words: Counted, alphabet: Alphabet, wanted: int, min_count: int, max_length: int
    ) -> None:
        self._codes = code_points("".join(alphabet.symbols))
        self._weights = np.unique(words.counts)
        self._wanted = wanted
        self._min_count = min_count
        self._max_length = max_length
        self._seeds = [np.zeros(0, _SEED)]
        self._bar = 0.0  # the rank that a seed must reach
        text = np.empty(len(words.text) + 1, _CHARACTER)
        text[0] = BREAK, 0
        size, done = 1, 0
        for symbols, sizes in map(alphabet.spelt, words.batches()):
            weights = self._weights.searchsorted(words.counts[done : done + len(sizes)])
            part = text[size : size + len(symbols)]
            part["symbol"] = symbols
            part["weight"] = np.repeat(weights, sizes)
            size += len(symbols)
            done += len(sizes)
        self._text = text[:size]

    def everywhere(self) -> _Groups:
        """The group of the empty string."""
        places = np.arange(1, len(self._text), dtype=np.int32)
        return _Groups(np.array([(0, len(places), 0, 0)], _GROUP), places)

    def grow(self, part: _Groups, length: int) -> tuple[Array, _Groups]:
        """The seeds among substrings of this `length`, and the groups that are one longer."""
        groups = part.groups
        room = int(groups["stop"][-1] - groups["start"][0])
        new_groups = np.empty(room, _GROUP)
        new_places = np.empty(room, np.int32)
        seeds = np.empty(len(groups), _SEED)
        seen = np.empty(len(self._codes), np.int32)
        neighbours = np.zeros(len(self._codes), _NEIGHBOUR)
        bar = self._bar  # read once, since another thread may raise it
        least = max(self._min_count, int((bar - 1) / self._max_length**0.5))

        def work() -> tuple[int, int, int]:
            return _grow(
                self._text,
                self._weights,
                groups,
                part.places,
                length,
                least,
                bar,
                neighbours,
                seen,
                seeds,
                new_groups,
                new_places,
            )

        seed_count, group_count, place_count = interruptibly(work, room)
        return seeds[:seed_count], _Groups(new_groups[:group_count], new_places[:place_count])

    def offer(self, seeds: Array) -> None:
        self._seeds.append(seeds)
        if sum(map(len, self._seeds)) > 1.5 * self._wanted:
            self._seeds = [self._best()]
            self._bar = self._seeds[0]["rank"].min()

    def _best(self) -> Array:
        """The wanted number of seeds, in no order."""
        seeds = np.concatenate(self._seeds)
        if len(seeds) <= self._wanted:
            return seeds
        last = np.partition(seeds["rank"], -self._wanted)[-self._wanted]
        above = seeds.compress(seeds["rank"] > last)
        level = seeds.compress(seeds["rank"] == last)
        chosen = level["digest"].argsort()[: self._wanted - len(above)]
        return np.append(above, level.take(chosen))

    def ranked(self) -> list[str]:
        seeds = self._best()
        seeds = seeds.take(np.lexsort((seeds["digest"], -seeds["rank"])))
        symbols = self._text["symbol"][ranges(seeds["place"], seeds["length"])]
        text = self._codes[symbols].astype("<i4").tobytes().decode("utf-32-le")
        return [text[start:stop] for start, stop in pairwise(offsets_of(seeds["length"]).tolist())]


def find_seeds(
    words: Counted,
    alphabet: Alphabet,
    wanted: int,
    min_count: int,
    max_length: int,
    workers: Workers,
) -> list[str]:
    """The `wanted` best substrings of two characters or more, best first."""
    if not wanted:
        return []
    search = _Search(words, alphabet, wanted, min_count, max_length)
    parts = [search.everywhere()]
    with workers.track("Seeding", max_length, "lengths") as advance:
        for length in range(max_length + 1):
            grown = workers.map(partial(search.grow, length=length), parts)
            parts = []
            for seeds, longer in grown:
                search.offer(seeds)
                parts += longer.parts()
            advance(1 if length else 0)
            if not parts:
                break
    return search.ranked()


@kernel
def _grow(
    text: Array,
    weights: Array,
    groups: Array,
    places: Array,
    length: int,
    least: int,
    bar: float,
    neighbours: Array,
    seen: Array,
    seeds: Array,
    new_groups: Array,
    new_places: Array,
) -> tuple[int, int, int]:
    """Rank each group, and split it by the next character. Return how full the three outputs are.

    Only new groups with a count of at least `least` are kept.
    """
    seed_count = group_count = place_count = 0
    for number in range(len(groups)):
        group = groups[number]
        most_before, most_after, followers = _count_neighbours(
            text, weights, places, group.start, group.stop, length, number + 1, neighbours, seen
        )
        # The fraction orders equal ranks by count, and keeps those with no own count below 1.
        own_count = group.count - max(most_before, most_after)
        rank = own_count * np.sqrt(length) + group.count / (group.count + 1)
        if length > 1 and rank >= bar:
            seed = seeds[index(seed_count)]
            seed.rank, seed.digest = rank, group.digest
            seed.place, seed.length = places[index(group.start)], length
            seed_count += 1
        if most_after < least or (most_before == group.count and bar >= 1):
            continue  # what always follows one character has no own count, however it goes on

        for symbol in seen[:followers]:
            neighbour = neighbours[index(symbol)]
            neighbour.fill = place_count if neighbour.after >= least else -1
            if neighbour.fill >= 0:
                new = new_groups[index(group_count)]
                new.start, new.stop = place_count, place_count + neighbour.size
                new.count = neighbour.after
                new.digest = mix(group.digest, symbol)
                group_count += 1
                place_count += neighbour.size
        for item in range(group.start, group.stop):
            place = places[index(item)]
            symbol = text[index(place + length)].symbol
            if symbol != BREAK and neighbours[index(symbol)].fill >= 0:
                new_places[index(neighbours[index(symbol)].fill)] = place
                neighbours[index(symbol)].fill += 1
    return seed_count, group_count, place_count


@helper
def _count_neighbours(
    text: Array,
    weights: Array,
    places: Array,
    start: int,
    stop: int,
    length: int,
    group: int,
    neighbours: Array,
    seen: Array,
) -> tuple[int, int, int]:
    """The counts of the commonest symbols before and after a group, and how many kinds follow it.

    Those kinds are listed in `seen`. A count left by an earlier `group` starts again from 0.
    """
    most_before = most_after = followers = 0
    for item in range(start, stop):
        prefetch(text, places[index(min(item + _LOOK_AHEAD, len(places) - 1))])
        place = places[index(item)]
        weight = weights[index(text[index(place)].weight)]
        before = text[index(place - 1)].symbol
        after = text[index(place + length)].symbol
        if before != BREAK:
            neighbour = neighbours[index(before)]
            neighbour.before = weight + neighbour.before * (neighbour.before_group == group)
            neighbour.before_group = group
            most_before = max(most_before, neighbour.before)
        if after != BREAK:
            neighbour = neighbours[index(after)]
            if neighbour.after_group != group:
                neighbour.after_group = group
                neighbour.after = neighbour.size = 0
                seen[index(followers)] = after
                followers += 1
            neighbour.after += weight
            neighbour.size += 1
            most_after = max(most_after, neighbour.after)
    return most_before, most_after, followers
