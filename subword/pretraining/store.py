"""A dataset's arrays: flat ids in shards, and the offsets of rows and of documents."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import copy_window, index, prefetch
from subword.native.jit import kernel
from subword.pretraining.npy import Spool, lots_of
from subword.stored.pickles import Values, field_values

_FEW_SHARDS = 4
_RANGES_AHEAD = 8


def id_type(vocabulary_size: int) -> np.dtype:
    return np.min_scalar_type(vocabulary_size - 1)


class Extents(NamedTuple):
    """All but the ids of a part of a dataset. Places and rows count from the part's start."""

    tokens: int
    row_ends: Array
    breaks: Array  # the rows that start a document
    sentence_starts: Array  # among the ids: where a row's second and later sentences start
    spelt_special_tokens: int


class Strand(NamedTuple):
    """What one source gives to a mixture. Any other store is one strand."""

    documents: range
    section: int = 0  # the strands of one section are interleaved when they are read
    repeats: float = 1.0


@dataclass(eq=False)
class TokenStore:
    """One in memory. A `FolderStore` and a `View` differ in where their shards come from.

    A row may hold several lines. `sentence_starts` has the later ones' places among the ids.
    """

    tokenizer: dict[str, Any]  # from `describe_tokenizer`
    shard_offsets: Array
    row_offsets: Array
    document_offsets: Array
    sentence_starts: Array
    labels: Array | None
    longest_row: int
    spelt_special_tokens: int
    open_shards: dict[int, Array]

    @classmethod
    def in_memory(cls, ids: Array, **fields: Any) -> "TokenStore":
        """With `ids` as its one shard."""
        ids.flags.writeable = False  # as a mapped shard is, to share its kernel
        return cls(shard_offsets=offsets_of([len(ids)]), open_shards={0: ids}, **fields)

    def plain_values(self) -> Values:
        values = field_values(self)
        del values["shard_offsets"], values["open_shards"]
        return values | {"ids": self.shard(0)}

    @property
    def name(self) -> str:
        """For messages."""
        return "in memory"

    @property
    def num_shards(self) -> int:
        return len(self.shard_offsets) - 1

    @functools.cached_property
    def num_tokens(self) -> int:
        return int(self.row_offsets[-1])

    @property
    def num_documents(self) -> int:
        return len(self.document_offsets) - 1

    @property
    def strands(self) -> list[Strand]:
        return [Strand(range(self.num_documents))]

    @functools.cached_property
    def is_mixed(self) -> bool:
        return len(self.strands) > 1

    def rows_of(self, strand: Strand) -> range:
        edges = self.document_offsets
        return range(edges[strand.documents.start], edges[strand.documents.stop])

    def document_starts(self, numbers: Array) -> Array:
        """Where these documents start among the ids."""
        rows = np.asarray(self.document_offsets)[numbers]
        if rows.view(np.uint64).max(initial=0) >= len(self.row_offsets):
            raise self.damaged()
        return np.asarray(self.row_offsets)[rows]

    def origins_of(self, places: Array) -> Array:
        """For places among the ids, numbers that are equal where a view repeats the same place."""
        return places

    def sentence_offsets(self) -> Array:
        """Like `row_offsets`, with the start of each later line of a row that has text.

        A lossless tokenizer's line ends and blank lines stay at the end of the line before them.
        """
        left = np.asarray(self.sentence_starts)
        last = 0
        with Spool() as offsets:
            for rows in lots_of(self.row_offsets):
                starts, left = np.split(left, [left.searchsorted(rows[-1], "right")])
                lot = np.insert(rows, rows.searchsorted(starts), starts)
                if (np.diff(lot, prepend=last) < 0).any():
                    raise self.damaged()
                offsets.append(lot)
                last = lot[-1]
            if len(left):
                raise self.damaged()
            return offsets.mapped()

    def shard(self, number: int) -> Array:
        return self.open_shards[number]

    def cut(self, starts: Array, lengths: Array, room: int) -> tuple[Array, Array]:
        """Ranges shortened to `room`, from the tokenizer's truncation side."""
        kept = np.minimum(lengths, room)
        if self.tokenizer["truncation_side"] == "left":
            return starts + lengths - kept, kept
        return starts, kept

    def damaged(self) -> InputError:
        return InputError(
            f"The dataset {self.name} is damaged. Make it again with `subword encode`."
        )

    def gather(self, starts: Array, lengths: Array, dtype: Any = np.int32) -> tuple[Array, Array]:
        """Ranges of the flat ids, one after another, and where each starts among them."""
        places = offsets_of(lengths)
        self._check_ranges(starts, lengths)
        out = np.empty(places[-1], dtype)
        self._copy(starts, lengths, places[:-1], out)
        if out.view(f"u{out.itemsize}").max(initial=0) >= self.tokenizer["size"]:
            raise self.damaged()
        return out, places[:-1]

    def copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        """Write ranges of the flat ids at `places` of `out`, which are in order.

        What lies between them may be overwritten. The ids are not checked.
        """
        self._check_ranges(starts, lengths)
        self._copy(starts, lengths, places, out)

    def _check_ranges(self, starts: Array, lengths: Array) -> None:
        # Seen as unsigned, a negative number is too large.
        ends = np.concatenate((starts, lengths, starts + lengths)).view(np.uint64)
        if ends.max(initial=0) > self.num_tokens:
            raise self.damaged()

    def _copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        numbers = self._shards_of(starts, lengths)
        for number in numbers:
            shard = np.asarray(self.shard(number))
            may_spill = len(numbers) == 1 and shard.itemsize == out.itemsize
            _gather(shard, self.shard_offsets[number], starts, lengths, places, may_spill, out)

    def _shards_of(self, starts: Array, lengths: Array) -> Sequence[int]:
        count = self.num_shards
        if count <= _FEW_SHARDS:  # trying them all is quicker than finding out
            return range(count)
        firsts = self.shard_offsets.searchsorted(starts, "right") - 1
        ends = np.maximum(self.shard_offsets.searchsorted(starts + lengths), firsts)
        begun = np.bincount(firsts, minlength=count + 1) - np.bincount(ends, minlength=count + 1)
        return np.flatnonzero(begun.cumsum()).tolist()


@kernel
def _gather(
    shard: Array,
    base: int,
    starts: Array,
    lengths: Array,
    places: Array,
    may_spill: bool,
    out: Array,
) -> None:
    """Copy whatever part of each range lies in this shard, which starts at `base`.

    If it `may_spill` past a range's end, it copies 64 bytes at a time, with no loop for the rest.
    """
    window = 64 // shard.itemsize
    for number in range(len(starts)):
        ahead = starts[min(number + _RANGES_AHEAD, len(starts) - 1)] - base
        if 0 <= ahead < len(shard):  # shuffled documents lie far apart
            prefetch(shard, ahead)
            prefetch(shard, ahead + 32)
        start = starts[number] - base
        shift = places[number] - start
        first = max(start, 0)
        stop = min(start + lengths[number], len(shard))
        if may_spill and stop + window <= min(len(shard), len(out) - shift):
            for position in range(first, stop, window):
                copy_window(shard, position, out, position + shift)
        else:
            for position in range(first, stop):
                out[index(position + shift)] = shard[index(position)]
