"""From a list of merges, as a file or a trainer gives it, to ids.

The merges are joined into one text, and followed through the vocabulary's trie. Making a string of
each part and each result, to look it up, would take longer than the rest of loading.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NoReturn

import numpy as np

from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.native.arrays import Array, code_points, lengths_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.native.trie import ROOT, step, value_at


def ids_of_merges(merges: Sequence[Any], vocabulary: Vocabulary, prefix: str) -> Array:
    """Three rows: the ids of the left token, the right token and the result, by rank.

    A merge is two tokens, or one string with a space between them.
    """
    codes, spaces = _joined(merges)
    ids = np.empty((3, len(merges)), np.int32)
    _look_up(codes, spaces, code_points(prefix), vocabulary.trie, vocabulary.ids.get("", -1), ids)
    if ids.min(initial=0) < 0:
        first_faulty = int(np.argmax(ids.min(axis=0) < 0))
        _refuse(_pair(merges[first_faulty]), vocabulary, prefix)
    return ids


def _pair(merge: Any) -> tuple[str, ...]:
    return tuple(merge.split(" ") if isinstance(merge, str) else merge)


def _joined(merges: Sequence[Any]) -> tuple[Array, Array]:
    """The code points of all the parts, with a space after each, and where those spaces are."""
    kinds = set(map(type, merges))
    if kinds == {str}:
        codes = code_points(" ".join(merges) + " ")
        spaces = np.flatnonzero(codes == ord(" "))
        if np.array_equal(spaces[1::2], (lengths_of(merges) + 1).cumsum() - 1):
            return codes, spaces
    pairs = list(map(_pair, merges)) if str in kinds else merges
    if set(map(len, pairs)) - {2}:
        raise _not_a_pair(next(tuple(pair) for pair in pairs if len(pair) != 2))
    parts = list(chain.from_iterable(pairs))
    return code_points(" ".join(parts) + " "), (lengths_of(parts) + 1).cumsum() - 1


def _not_a_pair(merge: tuple[str, ...]) -> InputError:
    return InputError(f"the merge {merge} is not a token and one that continues it")


def _refuse(merge: tuple[str, ...], vocabulary: Vocabulary, prefix: str) -> NoReturn:
    left, right = merge
    if not right.startswith(prefix):
        raise _not_a_pair(merge)
    needed = left, right, left + right.removeprefix(prefix)
    missing = next(token for token in needed if token not in vocabulary.ids)
    raise InputError(f"the merge {merge} needs {missing!r}, which is missing from the vocabulary")


@helper
def _follow(edges: Array, state: int, codes: Array, start: int, stop: int) -> int:
    for position in range(start, stop):
        state = step(edges, state, codes[index(position)])
    return state


@kernel
def _look_up(
    codes: Array, spaces: Array, prefix: Array, edges: Array, empty_id: int, ids: Array
) -> None:
    """Write each merge's three ids. Any that is missing is -1, as is a result without a prefix."""
    start = 0
    for rank in range(ids.shape[1]):
        middle, stop = spaces[2 * rank] + 1, spaces[2 * rank + 1]
        left = _follow(edges, ROOT, codes, start, middle - 1)
        right = _follow(edges, ROOT, codes, middle, stop)
        result = _follow(edges, left, codes, middle + len(prefix), stop)
        for row, state in enumerate((left, right, result)):
            ids[row, rank] = empty_id if state == ROOT else value_at(edges, state)
        for offset in range(len(prefix)):
            if middle + offset >= stop or codes[middle + offset] != prefix[offset]:
                ids[2, rank] = -1
        start = stop + 1
