"""Encoding many words at once with BPE: spell them in symbols, and then apply the merges.

A *symbol* is the token of one character. A character that has none becomes the tokens of its bytes,
or else the unknown token, or else nothing. Two oddities are tokenizers' own. An unknown token waits
for the next character that has a token, so bytes can overtake it. And offsets come from adding up
the tokens' sizes in bytes, so whatever is dropped or overtaken shifts the rest of its word.

The symbols lie in one array, with a gap before and after each word. A token is a run of symbols.
Its first and its last symbol both hold its id, and the place of the `other` one. `ranks[place]` is
the rank of the merge that would join the token that ends at `place` to the next.

Words fall into *stretches* that no merge can join: if no merge has a left token that ends in `g`
and a right one that starts with `s`, then `hug` and `s` never meet. One stretch must wait for each
merge before it can look for the next, so short stretches take turns, a merge each, and the
processor overlaps their work. A long one keeps its ranks in a tournament, and costs n log n.

Some merges are *certain*: nothing else can take either part away, so their turn need not be waited
for. Where entries hold whole characters, those that join a character's bytes are so. They are
applied first, in one pass, which leaves a third as many tokens of Chinese to search among.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.engine.model import TOKEN, add_bytes, add_token
from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array, expect_reads, record
from subword.native.intrinsics import index, unsigned_min, wide
from subword.native.jit import helper, kernel
from subword.native.least import (
    LANES,
    MOST,
    least_in_window,
    replay,
    value_and_position,
    windows_in,
)
from subword.native.pairs import Pairs, build_pairs, position_of
from subword.native.random import uniform
from subword.pipeline.chars import utf8_size
from subword.pipeline.words import Words

# A TOKEN, in which merging keeps a link in place of the word's number.
SYMBOL = record(id=np.int32, start=np.int32, stop=np.int32, other=np.uint32)
GAP = -1  # in place of an id
_INNER, _LAST = 1, 2

MOST_MERGES = MOST // 8  # so that the rank of no merge, `absent`, is below MOST too
_STRETCH = record(first=np.uint32, last=np.uint32)  # symbols
_LONGEST_SHORT = 256
_TAKING_TURNS = 256  # stretches, whose symbols stay in the processor's cache
_CLASSES = 512  # of symbols: their ids, modulo this
_APART, _LOOK_UP = -2, -1
_ENOUGH_CERTAIN, _ENOUGH_AS_SHARE = 2000, 0.03  # with neither, they do not repay their pass


class Symbols(NamedTuple):
    ids: Array  # [code point, _INNER and _LAST as they apply], or -1; the last row is for the rest
    byte_ids: Array
    unknown: int  # or -1
    fuse_unknown: bool

    def all_ids(self) -> Array:
        """Every id that a symbol can have."""
        ids = np.concatenate((self.ids[self.ids >= 0], self.byte_ids, [self.unknown]))
        return ids[ids >= 0]


def character_ids(vocabulary: Vocabulary, prefix: str, suffix: str) -> Array:
    """The `ids` of `Symbols`."""
    marks = [("", ""), (prefix, ""), ("", suffix), (prefix, suffix)]
    columns = [_characters_between(before, after, vocabulary) for before, after in marks]
    highest = max(max(column, default=0) for column in columns)
    ids = np.full((highest + 2, len(columns)), -1, np.int32)
    for number, column in enumerate(columns):
        ids[list(column), number] = list(column.values())
    return ids


def _characters_between(before: str, after: str, vocabulary: Vocabulary) -> dict[int, int]:
    """The ids of the tokens that are one character between these marks, by its code point."""
    found = {}
    for id_ in np.flatnonzero(vocabulary.lengths == len(before) + 1 + len(after)).tolist():
        token = vocabulary.tokens[id_]
        if token.startswith(before) and token.endswith(after):
            found[ord(token[len(before)])] = vocabulary.ids[token]
    return found


def spelt(words: Words, symbols: Symbols) -> Array:
    """The words' SYMBOL records, with a `GAP` before and after each word."""
    size = len(words.chars)
    gaps = len(words.ranges) + 1
    tokens = np.empty(size + gaps, TOKEN)
    count = _spell_known(words.chars, words.ranges, symbols.ids, tokens)
    if count < 0:
        if symbols.byte_ids.max() >= 0:
            tokens = np.empty(4 * size + gaps, TOKEN)
        count = _spell_any(words.chars, words.ranges, symbols, tokens)
    return tokens[:count].view(SYMBOL)


@helper
def _symbol_of(ids: Array, code: int, is_inner: bool, is_last: bool) -> int:
    """A character's token at this place in a word, or -1."""
    return wide(ids[index(min(code, len(ids) - 1)), _INNER * is_inner + _LAST * is_last])


@kernel
def _spell_known(chars: Array, ranges: Array, ids: Array, tokens: Array) -> int:
    """Write the symbols and gaps, and return their count; or -1, if a character has no token."""
    tokens[0].id, count = GAP, 1
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
        else:
            for position in range(start, stop):
                code = wide(chars[index(position)].code)
                id_ = _symbol_of(ids, code, position > start, position == stop - 1)
                if id_ < 0:
                    return -1
                count = add_token(tokens, count, id_, position, position + 1, number)
        tokens[index(count)].id, count = GAP, count + 1
    return count


@kernel
def _spell_any(chars: Array, ranges: Array, symbols: Symbols, tokens: Array) -> int:
    """Write the symbols and gaps, and return their count."""
    tokens[0].id, count = GAP, 1
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
            tokens[count].id, count = GAP, count + 1
            continue
        # At first, a token's `stop` holds its size in bytes.
        first, waiting = count, 0
        for position in range(start, stop):
            code = wide(chars[index(position)].code)
            id_ = _symbol_of(symbols.ids, code, position > start, position == stop - 1)
            if id_ < 0:
                size = add_bytes(tokens, count, symbols.byte_ids, code, 0, 1, number)
                if size >= 0 or symbols.unknown < 0:
                    count = max(count, size)
                    continue
            if waiting and (id_ >= 0 or not symbols.fuse_unknown):
                count, waiting = add_token(tokens, count, symbols.unknown, 0, waiting, number), 0
            if id_ >= 0:
                count = add_token(tokens, count, id_, 0, utf8_size(code), number)
            else:
                waiting += utf8_size(code)
        if waiting:
            count = add_token(tokens, count, symbols.unknown, 0, waiting, number)

        position, used = start, 0  # bytes of that character that earlier tokens have taken
        for place in range(first, count):
            token = tokens[index(place)]
            token.start, used = position, used + token.stop
            while used > 0 and used >= utf8_size(chars[index(position)].code):
                position, used = position + 1, used - utf8_size(chars[index(position)].code)
            token.stop = position + (used > 0)
        tokens[count].id, count = GAP, count + 1
    return count


class Certain(NamedTuple):
    pairs: Pairs
    results: Array  # by position in `pairs`
    is_right: Array  # by id, of some pair. The last item is for gaps and added tokens


class Merges(NamedTuple):
    ranks: Pairs
    results: Array  # rank -> id
    # For two neighbouring symbols, by class: their rank; or _APART, if no merge joins tokens that
    # touch so; or _LOOK_UP, if symbols share classes.
    first_ranks: Array
    classed: int  # the ids from this one on have no class


def build_merges(merge_ids: Array, symbol_ids: Array, size: int) -> Merges:
    """The tables for merges of ids below `size`, where words start as `symbol_ids`."""
    lefts, rights, results = merge_ids
    ranks = build_pairs(lefts, rights)
    table = np.full(_CLASSES**2, _APART, np.int32)
    firsts = _ends(lefts, results, symbol_ids, size)
    lasts = _ends(rights, results, symbol_ids, size)
    if firsts is None or lasts is None:
        return Merges(ranks, results, table, 0)
    befores, afters = lasts[lefts], firsts[rights]  # the symbols that each merge makes one
    cells = befores % _CLASSES * _CLASSES + afters % _CLASSES
    # Does each symbol have a class of its own? The last class is the gap's.
    classed = int(np.concatenate((symbol_ids, befores, afters)).max(initial=0)) + 1
    if classed < _CLASSES:
        table[cells] = ranks.absent
        of_symbols = np.flatnonzero((befores == lefts) & (afters == rights))
        table[cells[of_symbols]] = of_symbols
    else:
        table[cells] = _LOOK_UP
    return Merges(ranks, results, table, classed)


def certain_merges(merge_ids: Array, classed: int, size: int) -> Certain | None:
    """Those that add a symbol which is never a left part to a token which is never a right part.

    The result must have no class, and take part only in later merges, or it would change the order.
    """
    lefts, rights, results = merge_ids
    ranks = np.arange(len(results))
    first_as_left, first_as_right = np.full((2, size), len(ranks))
    np.minimum.at(first_as_left, lefts, ranks)
    np.minimum.at(first_as_right, rights, ranks)
    is_certain = (first_as_right[lefts] == len(ranks)) & (first_as_left[rights] == len(ranks))
    is_certain &= (rights < classed) & (results >= classed)
    if np.count_nonzero(is_certain) <= min(_ENOUGH_CERTAIN, _ENOUGH_AS_SHARE * len(ranks)):
        return None
    last_ranks = np.zeros(size, np.int64)  # a merge that is listed twice has its later rank
    np.maximum.at(last_ranks, results, ranks)
    is_certain &= np.minimum(first_as_left, first_as_right)[results] > last_ranks[results]
    is_right = np.zeros(size + 1, bool)
    is_right[rights[is_certain]] = True
    pairs = build_pairs(lefts[is_certain], rights[is_certain])
    return Certain(pairs, results[is_certain], is_right)


def _ends(parts: Array, results: Array, symbol_ids: Array, size: int) -> Array | None:
    """Each token's symbol on the side of `parts`. None if that depends on how it was made."""
    ends = np.arange(size)
    ends[results] = parts
    for _ in range(size.bit_length()):  # each pass doubles the steps taken from result to part
        nearer = ends
        ends = ends[ends]
        if np.array_equal(ends, nearer):
            break
    is_sure = np.array_equal(ends[results], ends[parts]) and (ends[symbol_ids] == symbol_ids).all()
    return ends if is_sure else None


def merged(symbols: Array, merges: Merges, certain: Certain | None) -> Array:
    """The TOKEN records that these symbols become, in the same memory."""
    if certain:
        symbols = symbols[: _merge_certain(symbols, certain)]
    expect_reads(len(symbols), merges.ranks.slots, merges.ranks.shifts, merges.results)
    ranks, stretches = _ranked(symbols, merges)
    couples = np.empty(len(stretches), np.uint32)
    stretches = stretches[: _merge_couples(symbols, ranks, stretches, merges, couples)]
    playing = np.empty(_TAKING_TURNS, _STRETCH)
    finds = np.empty(_TAKING_TURNS, np.int64)
    long = _merge_in_turns(symbols, ranks, stretches, merges, playing, finds)
    if long:
        _merge_singly(symbols, ranks, stretches[:long], merges, 0.0, np.zeros(long, np.int64))
    return _tokens_of(symbols)


def merged_by_word(
    symbols: Array, merges: Merges, dropout: float, keys: Array
) -> tuple[Array, Array]:
    """Like `merged`, and the ranks applied, in order. `keys` has a random key for each word.

    At each step, every merge that fits is passed over with the probability `dropout`. A word is
    finished when all are.
    """
    gaps = np.flatnonzero(symbols["id"] == GAP)
    words = np.empty(len(gaps) - 1, _STRETCH)
    words["first"] = gaps[:-1] + 1
    words["last"] = gaps[1:] - 1
    ranks, _ = _ranked(symbols, merges)
    applied = _merge_singly(symbols, ranks, words, merges, dropout, keys)
    return _tokens_of(symbols), applied


def _ranked(symbols: Array, merges: Merges) -> tuple[Array, Array]:
    ranks = np.empty(len(symbols) + LANES, np.int32)
    stretches = np.empty(len(symbols) // 2 + 1, _STRETCH)
    return ranks, stretches[: _rank(symbols, merges, ranks, stretches)]


def _merge_singly(
    symbols: Array, ranks: Array, stretches: Array, merges: Merges, dropout: float, keys: Array
) -> Array:
    longest = int((stretches["last"] + 1 - stretches["first"]).max(initial=0))
    tree = np.zeros(2 * (longest // LANES + 1), np.int64)
    passed = np.empty(longest, np.int64)
    applied = np.empty(len(symbols), np.int32)
    count = _merge_by_tournament(
        symbols, ranks, stretches, merges, dropout, keys, tree, passed, applied
    )
    return applied[:count]


def _tokens_of(symbols: Array) -> Array:
    tokens = symbols.view(TOKEN)  # fresh memory is slow to touch
    return tokens[: _write_tokens(symbols, tokens)]


@kernel
def _merge_certain(symbols: Array, certain: Certain) -> int:
    """Make one symbol of each pair that is certain to be merged. Return how many are left."""
    count, left = 1, GAP
    for place in range(1, len(symbols)):
        symbol = symbols[place]
        if certain.is_right[index(unsigned_min(symbol.id, len(certain.is_right) - 1))]:
            found = position_of(certain.pairs, left, symbol.id)
            if found != certain.pairs.absent:
                left = wide(certain.results[index(found)])
                symbols[index(count - 1)].id = left
                symbols[index(count - 1)].stop = symbol.stop
                continue
        left = wide(symbol.id)
        symbols[index(count)] = symbol
        count += 1
    return count


@kernel
def _rank(symbols: Array, merges: Merges, ranks: Array, stretches: Array) -> int:
    """Make a token of each symbol, and rank it. List and count the stretches of two or more."""
    count, first, left, was_apart = 0, 0, GAP, -1
    symbols[0].other = 0
    for place in range(1, len(symbols)):
        right, symbols[place].other = wide(symbols[place].id), place
        rank = wide(merges.first_ranks[(left & _CLASSES - 1) * _CLASSES + (right & _CLASSES - 1)])
        if (rank == _LOOK_UP) | (max(left, right) >= merges.classed):
            rank = position_of(merges.ranks, left, right) if left | right >= 0 else _APART
        is_apart = rank >> 63
        ranks[place - 1] = (rank | is_apart) & merges.ranks.absent
        stretch = stretches[index(count)]
        stretch.first, stretch.last = first, place - 1
        count -= is_apart & ~was_apart
        first, left, was_apart = max(first, place & is_apart), right, is_apart
    return count


@helper
def _make_token(symbols: Array, first: int, last: int, id_: int) -> None:
    symbols[index(first)].id, symbols[first].other = id_, last
    symbols[index(last)].id, symbols[last].other = id_, first


@helper
def _join(symbols: Array, ranks: Array, merges: Merges, find: int) -> tuple[int, int]:
    """Apply the merge that was found. Return the two other places whose ranks have changed."""
    rank, place = value_and_position(find)
    first, last = wide(symbols[index(place)].other), wide(symbols[index(place + 1)].other)
    result, before = wide(merges.results[index(rank)]), index(first - 1)
    _make_token(symbols, first, last, result)
    ranks[place] = merges.ranks.absent
    ranks[last] = position_of(merges.ranks, result, symbols[last + 1].id)
    ranks[before] = position_of(merges.ranks, symbols[before].id, result)
    return before, last


@kernel
def _merge_couples(
    symbols: Array, ranks: Array, stretches: Array, merges: Merges, couples: Array
) -> int:
    """Merge the stretches of two symbols, which need no search. Keep and count the others.

    In a script that a byte-level vocabulary hardly knows, most stretches are one such character.
    """
    kept = count = 0
    for number in range(len(stretches)):
        first, last = wide(stretches[number].first), wide(stretches[number].last)
        stretches[index(kept)].first, stretches[kept].last = first, last
        couples[index(count)] = first
        kept += last > first + 1
        count += (last == first + 1) & (ranks[first] != merges.ranks.absent)
    for number in range(count):
        first = wide(couples[number])
        _make_token(symbols, first, first + 1, merges.results[index(ranks[first])])
    return kept


@kernel
def _merge_in_turns(
    symbols: Array, ranks: Array, stretches: Array, merges: Merges, playing: Array, finds: Array
) -> int:
    """Merge the short stretches. Move the long ones to the front, and return how many they are."""
    taken = long = count = 0
    while count or taken < len(stretches):
        while count < len(playing) and taken < len(stretches):
            stretch = stretches[index(taken)]
            if stretch.last >= stretch.first + _LONGEST_SHORT:
                stretches[long], long = stretch, long + 1
            else:
                playing[index(count)], count = stretch, count + 1
            taken += 1
        count, before = 0, count
        for turn in range(before):
            first, last = wide(playing[turn].first), wide(playing[turn].last)
            playing[index(count)].first, playing[count].last = first, last
            find = least_in_window(ranks, first, last)
            while first + LANES < last:
                first += LANES
                find = min(find, least_in_window(ranks, first, last))
            finds[count] = find
            count += find >> 32 != merges.ranks.absent
        for turn in range(count):
            _join(symbols, ranks, merges, finds[turn])
    return long


@kernel
def _merge_by_tournament(
    symbols: Array,
    ranks: Array,
    stretches: Array,
    merges: Merges,
    dropout: float,
    keys: Array,
    tree: Array,
    passed: Array,
    applied: Array,
) -> int:
    """Merge one stretch after another. Note the ranks applied, and return how many they are."""
    count = 0
    for number in range(len(stretches)):
        start, stop = wide(stretches[number].first), wide(stretches[number].last)
        for window in range(windows_in(start, stop)):
            replay(tree, ranks, start, stop, start + LANES * window)
        draws = waiting = 0
        while start < stop and tree[1] >> 32 != merges.ranks.absent:
            find = tree[1]
            rank, place = value_and_position(find)
            draws += 1
            if dropout and uniform(keys[number], draws) < dropout:
                passed[waiting], waiting, ranks[place] = find, waiting + 1, merges.ranks.absent
                replay(tree, ranks, start, stop, place)
                continue
            while waiting:
                waiting -= 1
                old_rank, old_place = value_and_position(passed[waiting])
                ranks[old_place] = old_rank
                replay(tree, ranks, start, stop, old_place)
            before, last = _join(symbols, ranks, merges, find)
            applied[count], count = rank, count + 1
            window = -1
            for changed in (max(before, start), place, min(last, stop - 1)):
                if (changed - start) // LANES != window:
                    window = (changed - start) // LANES
                    replay(tree, ranks, start, stop, changed)
    return count


@kernel
def _write_tokens(symbols: Array, tokens: Array) -> int:
    """Write a TOKEN record for each run of symbols that is not a gap, and return their count."""
    count, word, place = 0, -1, 0
    while place < len(symbols):
        first = symbols[index(place)]
        id_, last = wide(first.id), wide(first.other)
        add_token(tokens, count, id_, first.start, symbols[last].stop, word)
        count, word, place = count + (id_ != GAP), word + (id_ == GAP), last + 1
    return count
