"""BPE encoding: start from characters, and keep applying the earliest-learned merge that fits.

With the merges (`##u`, `##g`) and then (`h`, `##ug`), "hugs" goes from `h ##u ##g ##s` through
`h ##ug ##s` to `hug ##s`. Where a merge fits twice, the leftmost goes first.

A word's pieces lie in an array, at the offsets of their first characters. Each holds the rank of
the merge that would join it to the next piece. A short word is searched for its best rank; a long
one keeps its ranks in a heap, so that it costs n log n.
"""

import functools
import json
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from subword.encoding.engine.model import TOKEN, add_token, unknown_id
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.frozen import Frozen
from subword.native.arrays import Array, record
from subword.native.heap import Heap, empty_heap, put, remove
from subword.native.intmap import build_map, look_up, prefetch_pair
from subword.native.intrinsics import wide
from subword.native.jit import helper, kernel
from subword.native.trie import ROOT, longest_match, state_after
from subword.pipeline.words import Words

_PIECE = record(id=np.int32, rank=np.int32, previous=np.int32, next=np.int32)
_NO_MERGE = 2**31 - 1
_SHORT_WORD = 48
_NOT_IMPLEMENTED = ("dropout", "end_of_word_suffix", "byte_fallback")


class _Tables(NamedTuple):
    edges: Array  # the vocabulary's trie
    inner_root: int  # its state after the prefix
    ranks: Array  # (left id, right id) -> rank
    results: Array  # rank -> id
    unknown: int  # -1: characters without a token are dropped
    fuse_unknown: bool
    ignore_merges: bool


@dataclass(frozen=True, eq=False)
class BPEModel(Frozen):
    vocabulary: Vocabulary
    merges: list[tuple[str, str]]
    unk_token: str | None
    prefix: str = "##"
    fuse_unk: bool = False
    ignore_merges: bool = False  # a word that is in the vocabulary is taken whole
    byte_fallback: bool = False
    file_type: ClassVar[str] = "BPE"

    def __post_init__(self) -> None:
        if self.unk_token is not None:
            unknown_id(self.vocabulary, self.unk_token)
        self.prefix.encode()

    @property
    def algorithm(self) -> str:
        return "bpe" if self.merges or self.prefix or self.unk_token is None else "char"

    @classmethod
    def from_json(cls, vocabulary: Vocabulary, model: dict[str, Any]) -> "BPEModel":
        for option in _NOT_IMPLEMENTED:
            if model.get(option):
                raise InputError(
                    f"BPE's {option} is not implemented"
                    + "; byte-level BPE needs no fallback" * (option == "byte_fallback")
                )
        merges = [tuple(m.split(" ") if isinstance(m, str) else m) for m in model["merges"]]
        loaded = cls(
            vocabulary,
            merges,  # type: ignore[arg-type]
            model.get("unk_token"),
            model.get("continuing_subword_prefix") or "",
            bool(model.get("fuse_unk")),
            bool(model.get("ignore_merges")),
        )
        loaded._merge_ids  # noqa: B018  (a bad merge is an error now, not at first use)
        return loaded

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.file_type,
            "dropout": None,
            "unk_token": self.unk_token,
            "continuing_subword_prefix": self.prefix or None,
            "end_of_word_suffix": None,
            "fuse_unk": self.fuse_unk,
            "byte_fallback": False,
            "ignore_merges": self.ignore_merges,
            "vocab": self.vocabulary.ids,
            "merges": self.merges,
        }

    def plain_files(self) -> dict[str, str]:
        lines = "".join(f"{left} {right}\n" for left, right in self.merges)
        if not lines.count(" ") == lines.count("\n") == len(self.merges) or "\r" in lines:
            return {}  # merges.txt cannot hold tokens with spaces or line ends
        return {
            "vocab.json": json.dumps(self.vocabulary.ids, ensure_ascii=False) + "\n",
            "merges.txt": "#version: 0.2\n" + lines,
        }

    @functools.cached_property
    def _merge_ids(self) -> Array:
        """Left, right and result, by rank."""
        ids, skip = self.vocabulary.ids, len(self.prefix)
        rows: list[int] = []
        for merge in self.merges:
            if len(merge) != 2 or not merge[1].startswith(self.prefix):
                raise InputError(f"the merge {merge} is not a token and one that continues it")
            left, right = merge
            try:
                rows += ids[left], ids[right], ids[left + right[skip:]]
            except KeyError as error:
                raise InputError(
                    f"the merge {merge} needs {error}, which is missing from the vocabulary"
                ) from None
        return np.array(rows, np.int32).reshape(-1, 3).T.copy()

    @functools.cached_property
    def _tables(self) -> _Tables:
        lefts, rights, results = self._merge_ids
        edges = self.vocabulary.trie
        unknown = -1 if self.unk_token is None else self.vocabulary.ids[self.unk_token]
        options = (unknown, self.fuse_unk, self.ignore_merges)
        return _Tables(
            edges, state_after(edges, self.prefix), build_map(lefts, rights), results, *options
        )

    def _run(self, words: Words) -> tuple[Array, Array]:
        """The tokens, and the ranks of the merges applied to the last word, followed by -1."""
        room = len(words.chars) + 1
        tokens, applied = np.empty(room, TOKEN), np.empty(room, np.int32)
        longest = int((words.ranges["stop"] - words.ranges["start"]).max(initial=0))
        scratch = np.empty(longest, _PIECE), empty_heap(longest)
        return tokens[: _encode(*words, self._tables, *scratch, tokens, applied)], applied

    def encode(self, words: Words) -> Array:
        return self._run(words)[0]

    def extended(self, vocabulary: Vocabulary, merges: list[tuple[str, str]]) -> "BPEModel":
        known = set(self.merges)
        more = [merge for merge in dict.fromkeys(merges) if merge not in known]
        return replace(self, vocabulary=vocabulary, merges=self.merges + more)

    def explain(self, word: Words) -> list[tuple[str, str, int]]:
        ranks = self._run(word)[1].tolist()
        return [(*self.merges[rank], rank) for rank in ranks[: ranks.index(-1)]]


@helper
def _spell(chars: Array, start: int, stop: int, tables: _Tables, pieces: Array) -> int:
    """Make a piece of each character. Return the offset of the first."""
    first, last = stop - start, -1
    for offset in range(stop - start):
        root = tables.inner_root if offset else ROOT
        id_ = longest_match(tables.edges, root, chars, start + offset, start + offset + 1)[0]
        pieces[offset].rank = _NO_MERGE
        if id_ < 0:
            id_ = tables.unknown
            if id_ < 0 or (tables.fuse_unknown and last >= 0 and pieces[last].id == id_):
                continue
        piece = pieces[offset]
        piece.id, piece.previous, piece.next = id_, last, stop - start
        if last >= 0:
            pieces[last].next = offset
        first, last = min(first, offset), offset
    return first


@helper
def _rank(pieces: Array, offset: int, length: int, tables: _Tables, heap: Heap) -> None:
    """Note the rank of the merge that would join a piece to the next."""
    piece, rank = pieces[offset], -1
    if piece.next < length:
        rank = look_up(tables.ranks, piece.id, pieces[piece.next].id)
    piece.rank = _NO_MERGE if rank < 0 else rank
    if length > _SHORT_WORD:
        put(heap, offset, -piece.rank, offset)


@helper
def _best(pieces: Array, length: int, heap: Heap) -> int:
    if length > _SHORT_WORD:
        return heap.entries[1].item
    best = wide(_NO_MERGE) << 8
    for offset in range(length):
        best = min(best, wide(pieces[offset].rank) << 8 | offset)
    return best & 0xFF


@kernel
def _encode(
    chars: Array,
    ranges: Array,
    tables: _Tables,
    pieces: Array,
    heap: Heap,
    tokens: Array,
    applied: Array,
) -> int:
    count = 0
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        whole, length, steps = wide(ranges[number].added), stop - start, 0
        applied[0] = -1
        if whole < 0 and tables.ignore_merges:
            found, found_stop = longest_match(tables.edges, ROOT, chars, start, stop)
            whole = found if found_stop == stop else -1
        if whole >= 0:
            count = add_token(tokens, count, whole, start, stop, number)
            continue

        first = offset = _spell(chars, start, stop, tables, pieces)
        while offset < length:
            _rank(pieces, offset, length, tables, heap)
            offset = wide(pieces[offset].next)
        while first < length:
            offset = _best(pieces, length, heap)
            piece = pieces[offset]
            if piece.rank == _NO_MERGE:
                break
            applied[steps], applied[steps + 1], steps = piece.rank, -1, steps + 1
            if length > _SHORT_WORD:
                remove(heap, piece.next)
            pieces[piece.next].rank = _NO_MERGE
            piece.id, piece.next = tables.results[piece.rank], pieces[piece.next].next
            if piece.next < length:
                pieces[piece.next].previous = offset
            if piece.previous >= 0:
                prefetch_pair(tables.ranks, pieces[piece.previous].id, piece.id)
            _rank(pieces, offset, length, tables, heap)
            if piece.previous >= 0:
                _rank(pieces, wide(piece.previous), length, tables, heap)

        offset = first
        while offset < length:
            after = wide(pieces[offset].next)
            count = add_token(
                tokens, count, pieces[offset].id, start + offset, start + after, number
            )
            heap.places[offset], offset = 0, after
        heap.entries[0].item = 0
    return count
