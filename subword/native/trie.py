"""A trie over code points, kept as a hash table of its edges.

An edge's key is (node, code point). The node it leads to is its own slot number plus one, and its
value is the id of the string that ends there, or -1. An edge is placed by a hash of the whole
string so far, not of its key: the processor can then fetch all of a word's edges at once, instead
of waiting for each in turn. So a *state* is a node in its low half, and that hash in its high half.
"""

from collections.abc import Mapping

import numpy as np

from subword.native.arrays import Array, code_points, lengths_of, offsets_of
from subword.native.intmap import empty_map, pair_key, probe
from subword.native.intrinsics import index, mix, wide
from subword.native.jit import helper, kernel

ROOT = 0
NOWHERE = -1


def build_trie(ids: Mapping[str, int]) -> Array:
    codes, offsets = code_points("".join(ids)), offsets_of(lengths_of(list(ids)))
    values = np.fromiter(ids.values(), np.int32, len(ids))
    edges = empty_map(min(len(codes), 3 * len(ids)))
    while not _insert(edges, codes, offsets, values):
        edges = empty_map(len(edges))
    return edges


def state_after(edges: Array, text: str) -> int:
    """The state that `text` leads to from the root, or NOWHERE."""
    return _walk(edges, code_points(text)) if text else ROOT


@helper
def _extended(digest: int, code: int) -> int:
    return mix(digest, code) & 0x7FFFFFFF


@helper
def _slot_of(edges: Array, node: int, code: int, digest: int) -> int:
    return probe(edges, pair_key(node, code), digest)


@helper
def longest_match(edges: Array, state: int, chars: Array, start: int, stop: int) -> tuple[int, int]:
    """The id and the end of the longest string that `chars[start:stop]` begins with, or -1.

    `chars` are records with a `code`; a negative code matches nothing.
    """
    found, found_stop = -1, wide(start)
    node, digest = state & 0x7FFFFFFF, state >> 32
    for position in range(start, stop if state != NOWHERE else start):
        code = chars[index(position)].code
        digest = _extended(digest, code)
        slot = _slot_of(edges, node, code, digest)
        if edges[slot].key == 0:
            break
        node, value = slot + 1, edges[slot].value
        found, found_stop = (value, position + 1) if value >= 0 else (found, found_stop)
    return found, found_stop


@kernel
def _insert(edges: Array, codes: Array, offsets: Array, values: Array) -> bool:
    """False if the table gets more than half full."""
    room = len(edges) // 2
    for string in range(len(values)):
        node = digest = 0
        for position in range(offsets[string], offsets[string + 1]):
            digest = _extended(digest, codes[position])
            slot = _slot_of(edges, node, codes[position], digest)
            if edges[slot].key == 0:
                if room == 0:
                    return False
                room -= 1
                edges[slot].key = pair_key(node, codes[position])
                edges[slot].value = -1
            node = slot + 1
        if node:
            edges[node - 1].value = values[string]
    return True


@kernel
def _walk(edges: Array, codes: Array) -> int:
    node = digest = 0
    for position in range(len(codes)):
        digest = _extended(digest, codes[position])
        node = _slot_of(edges, node, codes[position], digest) + 1
        if edges[node - 1].key == 0:
            return NOWHERE
    return digest << 32 | node
