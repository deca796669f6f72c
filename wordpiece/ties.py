"""Groups of pairs that are sure to have the same score, so that only one of each needs scoring.

Every merge changes the number of symbols, and so every likelihood. Scoring each of thousands of
tied pairs again after each of their merges would take quadratic time.

The pairs of a group are seen equally often, and so are their left symbols, and their right ones.
They may also have one *shared* symbol, whose count can then fall without parting them.
When any other of its counts changes, the caller must make a pair `leave`.

A group is a skew heap, in the order in which ties are settled. Its root is the *leader*.
"""

from typing import NamedTuple

import numpy as np

from subword.native.arrays import Array, record
from subword.native.intrinsics import index, mix, wide
from subword.native.jit import helper, routine
from subword.training.engine import NONE, Engine, tie_of

_MEMBER = record(above=np.int32, first=np.int32, second=np.int32, shared=np.int32)
_RECENT_SIZE = 1 << 12


class Ties(NamedTuple):
    is_tied: Array  # by pair
    members: Array  # by pair, for those that are tied
    recent: Array  # pairs, by a hash of their counts. One that gets overwritten is matched later


def empty_ties(pairs: int) -> Ties:
    recent = np.full(_RECENT_SIZE, NONE, np.int32)
    return Ties(np.zeros(pairs, bool), np.empty(pairs, _MEMBER), recent)


@helper
def follows(ties: Ties, number: int) -> bool:
    """Whether another pair stands for this one."""
    return ties.is_tied[index(number)] and ties.members[index(number)].above != NONE


@helper
def shared_symbol(ties: Ties, number: int, otherwise: int) -> int:
    """The symbol that the pair's group shares, or NONE; `otherwise` if it has no group."""
    return ties.members[index(number)].shared if ties.is_tied[index(number)] else otherwise


@helper
def is_parted_by(ties: Ties, number: int, symbol: int) -> bool:
    """Whether a change in the count of one of its symbols takes the pair out of a group."""
    return shared_symbol(ties, number, symbol) != symbol


@helper
def _signature(engine: Engine, number: int, shared: int) -> tuple[int, int, int]:
    """The pair's count and its symbols'. A shared symbol gives its id, and a repeated one 0."""
    pair = engine.pairs[number]
    left = -1 - shared if pair.left == shared else engine.symbols[pair.left].count
    right = -1 - shared if pair.right == shared else engine.symbols[pair.right].count
    return pair.count, left, 0 if pair.right == pair.left else right


@helper
def find_match(engine: Engine, ties: Ties, number: int, shared: int) -> int:
    """A pair lately asked about that can be in a group with this one, or NONE.

    Neither may be a follower. Of two that match, the one that would lead is kept in `recent`.
    """
    count, left, right = _signature(engine, number, shared)
    slot = index(mix(mix(count, left), right) & (_RECENT_SIZE - 1))
    other, ties.recent[slot] = wide(ties.recent[slot]), number
    if (
        other in (NONE, number)
        or follows(ties, other)
        or shared_symbol(ties, other, shared) != shared
    ):
        return NONE
    if _signature(engine, other, shared) != (count, left, right):
        return NONE
    if tie_of(engine, other) < tie_of(engine, number):
        ties.recent[slot] = other
    return other


@routine
def _meld(engine: Engine, members: Array, one: int, other: int) -> int:
    """Make one heap of two, either of which may be NONE. Return its root."""
    root = above = NONE
    while one != NONE or other != NONE:
        if one == NONE or (other != NONE and tie_of(engine, other) < tie_of(engine, one)):
            one, other = other, one
        member = members[one]
        member.above = above
        if above == NONE:
            root = one
        else:
            members[above].first = one
        if other == NONE:
            break
        above, one, member.second = one, wide(member.second), member.first
    return root


@helper
def join(engine: Engine, ties: Ties, one: int, other: int, shared: int) -> int:
    """Put two matching pairs, and those that follow them, in a group. Return which now follows."""
    for number in (one, other):
        if not ties.is_tied[number]:
            ties.is_tied[number], member = True, ties.members[number]
            member.first, member.second, member.shared = NONE, NONE, shared
    return other if _meld(engine, ties.members, one, other) == one else one


@helper
def leave(engine: Engine, ties: Ties, number: int) -> int:
    """Take a tied pair out of its group. Return the new leader if there is one, or else NONE."""
    ties.is_tied[number], member = False, ties.members[number]
    rest = _meld(engine, ties.members, member.first, member.second)
    if member.above == NONE:
        return rest
    above = ties.members[member.above]
    if above.first == number:
        above.first = rest
    else:
        above.second = rest
    if rest != NONE:
        ties.members[rest].above = member.above
    return NONE
