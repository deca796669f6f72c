"""NFC and NFKC as SentencePiece's table of replacements, whose layout `Precompiled` describes.

SentencePiece replaces the longest key at each position. A normal form sorts any number of marks, so
no table is all of it. This one has every character that changes, every way to spell a composed one,
and two marks of one script in the wrong order. No key is in normal form, so text that is stays.
"""

import functools
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from itertools import groupby, permutations, product
from typing import Any

import numpy as np

from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import NFC, NFD
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import compositions, unicode_table

_BLOCK = 256  # units. A node's children lie in one, since each is at the node's base XOR its byte
_LEAF = 1 << 31
_ENDS_A_KEY = 1 << 8


@functools.cache
def charsmap_of(form: Normalizer) -> bytes:
    keys = sorted({*_changed_characters(form), *_spellings(form), *_marks_out_of_order()})
    results = normalized_texts([form], keys)
    return compiled({key: to for key, to in zip(keys, results, strict=True) if key != to})


def _changed_characters(form: Normalizer) -> dict[str, str]:
    table = unicode_table()
    has_parts = (table.traits["part_count"] > 0) | (table.traits["compatible_count"] > 0)
    characters = list(map(chr, np.flatnonzero(has_parts[table.kinds]).tolist()))
    results = normalized_texts([form], characters)
    return {old: new for old, new in zip(characters, results, strict=True) if old != new}


def _spellings(form: Normalizer) -> Iterator[str]:
    """Of each composed character: its two halves, and its letter with its marks in any order."""
    variants = defaultdict(list)
    for old, new in _changed_characters(form).items():
        variants[new].append(old)
    firsts, seconds, wholes = (list(map(chr, column)) for column in compositions().T.tolist())
    for first, second in zip(firsts, seconds, strict=True):
        yield from map("".join, product([first, *variants[first]], [second, *variants[second]]))

    apart = []
    for parts in normalized_texts([NFD()], wholes):
        if _is_mark(parts[-1]):
            apart += [parts[0] + "".join(marks) for marks in permutations(parts[1:])]
        else:  # the letters of a Hangul syllable, or of a vowel sign
            yield parts
    yield from apart
    # And with only the first marks composed, as keyboards for Vietnamese type it.
    halves = [(text[:cut], text[cut:]) for text in apart for cut in range(2, len(text))]
    composed = normalized_texts([NFC()], [start for start, _ in halves])
    yield from (start + rest for start, (_, rest) in zip(composed, halves, strict=True))


def _is_mark(character: str) -> bool:
    return bool(_combining_classes()[ord(character)])


@functools.cache
def _combining_classes() -> Any:
    table = unicode_table()
    return table.traits["combining"][table.kinds]


def _marks_out_of_order() -> Iterator[str]:
    """Such as Arabic's shadda before its vowel, which is how it is typed."""
    classes = _combining_classes()
    for _, marks in groupby(np.flatnonzero(classes).tolist(), lambda code: code // 128):
        for first, second in permutations(marks, 2):
            if classes[first] > classes[second]:
                yield chr(first) + chr(second)


def compiled(replacements: Mapping[str, str]) -> bytes:
    """The size of the trie, the trie, and the replacements."""
    stored = bytearray()
    starts: dict[str, int] = {}
    root: dict[int, Any] = {}
    for key, replacement in sorted(replacements.items()):
        if replacement not in starts:
            starts[replacement] = len(stored)
            stored += replacement.encode() + b"\0"
        node = root
        for byte in key.encode():
            node = node.setdefault(byte, {})
        node[0] = starts[replacement]
    trie = np.array(_double_array(root), "<u4").tobytes()
    return len(trie).to_bytes(4, "little") + trie + stored


def _double_array(root: dict[int, Any]) -> list[int]:
    """Each node takes a base of its own in the last block, or else starts a new block."""
    units = [0] + [_LEAF] * (_BLOCK - 1)  # no byte leads to a leaf, so it also marks a free unit
    free = dict.fromkeys(range(1, _BLOCK))
    bases = {0}
    waiting = deque([(0, root)])
    while waiting:
        position, node = waiting.popleft()
        first = next(iter(node))
        for place in free:
            base = place ^ first
            if base not in bases and all(base ^ byte in free for byte in node):
                break
        else:
            base = len(units)
            free = dict.fromkeys(range(base, base + _BLOCK))
            units += [_LEAF] * _BLOCK
        bases.add(base)
        units[position] |= (position ^ base) << 10
        for byte, child in node.items():
            del free[base ^ byte]
            if byte:
                units[base ^ byte] = byte
                waiting.append((base ^ byte, child))
            else:
                units[position] |= _ENDS_A_KEY
                units[base] = _LEAF | child
    return units
