"""A trie over code points, kept as a hash table of its edges.

An edge's key is (node, code point). The node it leads to is its own slot number plus one, and its
value is the id of the string that ends there, or -1.
"""

from collections.abc import Mapping

import numpy as np

from subword.native.arrays import Array, code_points, lengths_of, offsets_of
from subword.native.intmap import empty_map, find, pair_key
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


def node_of(edges: Array, text: str) -> int:
    """The node that `text` leads to from the root, or NOWHERE."""
    return _walk(edges, code_points(text)) if text else ROOT


@helper
def step(edges: Array, node: int, code: int) -> int:
    slot = find(edges, pair_key(node, code))
    return slot + 1 if edges[slot].key else NOWHERE


@helper
def id_at(edges: Array, node: int) -> int:
    return edges[node - 1].value if node > ROOT else -1


@helper
def longest_match(edges: Array, node: int, chars: Array, start: int, stop: int) -> tuple[int, int]:
    """The id and the end of the longest string that `chars[start:stop]` begins with, or -1.

    `chars` are records with a `code`; a negative code matches nothing.
    """
    found, found_stop = -1, start
    for position in range(start, stop):
        if node == NOWHERE or chars[position].code < 0:
            break
        node = step(edges, node, chars[position].code)
        if id_at(edges, node) >= 0:
            found, found_stop = id_at(edges, node), position + 1
    return found, found_stop


@kernel
def _insert(edges: Array, codes: Array, offsets: Array, values: Array) -> bool:
    """False if the table gets more than half full."""
    room = len(edges) // 2
    for string in range(len(values)):
        node = ROOT
        for position in range(offsets[string], offsets[string + 1]):
            key = pair_key(node, codes[position])
            slot = find(edges, key)
            if edges[slot].key == 0:
                if room == 0:
                    return False
                room -= 1
                edges[slot].key = key
                edges[slot].value = -1
            node = slot + 1
        if node != ROOT:
            edges[node - 1].value = values[string]
    return True


@kernel
def _walk(edges: Array, codes: Array) -> int:
    node = ROOT
    for position in range(len(codes)):
        if node != NOWHERE:
            node = step(edges, node, codes[position])
    return node
