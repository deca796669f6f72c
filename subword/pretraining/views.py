"""A *view* is a store whose ids lie in other stores, its *sources*. Splits and mixtures are views.

It is a list of *selections*, laid end to end. Each is some documents of one source, given as
*stretches*: a first document, the one after the last, and a number of tokens. Those are all that
the documents have, unless the last of them is cut short. A source is never a view itself.

A view has offsets of its own, in temporary files, and the shards of all its sources. So whatever
reads a store reads a view, and only `_copy` knows where the ids really are.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from subword.errors import check_int
from subword.native.arrays import Array, offsets_of, ranges
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.search import find_last_up_to
from subword.pretraining.npy import Spool, lots_of
from subword.pretraining.store import Strand, TokenStore
from subword.stored.pickles import Values

_AT_ONCE = 1 << 15


class Selection(NamedTuple):
    source: TokenStore
    stretches: Array
    section: int = 0  # the selections of one section are interleaved when they are read
    repeats: float = 1.0
    splits: int = 0  # how many splits led to it

    @property
    def tokens(self) -> int:
        return int(self.stretches[:, 2].sum())

    def documents(self) -> Iterator[tuple[Array, Array]]:
        """The documents' numbers in the source, and their tokens here, some at a time."""
        for lot in lots_of(self.stretches):
            firsts, stops, tokens = lot.T
            limits = self.source.document_starts(firsts) + tokens
            for owners, numbers in _expanded(firsts, stops):
                ends = np.minimum(self.source.document_starts(numbers + 1), limits[owners])
                yield numbers, ends - self.source.document_starts(numbers)


def selections_of(store: TokenStore) -> list[Selection]:
    if isinstance(store, View):
        return store.selections
    if not store.num_documents:
        return [Selection(store, np.zeros((0, 3), np.int64))]
    return [Selection(store, np.array([[0, store.num_documents, store.num_tokens]]))]


def _expanded(firsts: Array, stops: Array) -> Iterator[tuple[Array, Array]]:
    """The numbers of some ranges, some at a time: which range each is of, and the numbers."""
    edges = offsets_of(stops - firsts)
    shifts = firsts - edges[:-1]
    for start in range(0, edges[-1], _AT_ONCE):
        stop = min(start + _AT_ONCE, edges[-1])
        owners = np.repeat(np.arange(len(firsts)), np.diff(edges.clip(start, stop)))
        yield owners, np.arange(start, stop) + shifts[owners]


class View(TokenStore):
    """Stretch s starts at `starts[s]` here, and at `origins[s]` among the ids of all sources."""

    saved: TokenStore | None = None  # its folder, if it was opened from one

    def __init__(self, selections: list[Selection], repeats: tuple[float, ...] = ()) -> None:
        self.selections = selections
        self.repeats = repeats  # of each dataset that was mixed
        self.sources = sources = list(dict.fromkeys(each.source for each in selections))
        self._shards = [(source, n) for source in sources for n in range(source.num_shards)]
        self._strands = []
        bases = dict(zip(sources, offsets_of([s.num_tokens for s in sources]), strict=False))
        with (
            Spool() as rows,
            Spool() as documents,
            Spool() as sentences,
            Spool() as starts,
            Spool() as origins,
        ):
            layout = _Layout(rows, documents, sentences, starts, origins)
            for selection in selections:
                first = documents.rows
                for lot in lots_of(selection.stretches):
                    layout.add(selection.source, lot, bases[selection.source])
                if documents.rows > first:
                    numbers = range(first, documents.rows)
                    self._strands.append(Strand(numbers, selection.section, selection.repeats))
            layout.finish()
            self.starts = starts.mapped()
            self.origins = origins.mapped()
            super().__init__(
                tokenizer=sources[0].tokenizer,
                shard_offsets=offsets_of([n for s in sources for n in np.diff(s.shard_offsets)]),
                row_offsets=rows.mapped(),
                document_offsets=documents.mapped(),
                sentence_starts=sentences.mapped(),
                labels=np.concatenate(layout.labels) if layout.labels else None,
                longest_row=layout.longest_row,
                spelt_special_tokens=sum(source.spelt_special_tokens for source in sources),
                open_shards={},
            )

    @property
    def name(self) -> str:
        return " or ".join(source.name for source in self.sources)

    @property
    def strands(self) -> list[Strand]:
        if len({strand.section for strand in self._strands}) == len(self._strands):
            return super().strands  # there is nothing to interleave
        return self._strands

    def shard(self, number: int) -> Array:
        source, own_number = self._shards[number]
        return source.shard(own_number)

    def origins_of(self, places: Array) -> Array:
        stretches = self.starts[:-1].searchsorted(places, "right") - 1
        return np.asarray(places + self.origins[stretches] - self.starts[stretches])

    def _copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        if not self.num_tokens:
            return
        origins = np.empty(len(starts), np.int64)
        if not _find_origins(self.starts, self.origins, starts, lengths, origins):
            # A range goes on from one stretch into the next, so it is copied in parts.
            firsts = self.starts.searchsorted(starts, "right") - 1
            counts = np.maximum(self.starts.searchsorted(starts + lengths) - firsts, 0)
            stretches = ranges(firsts, counts)
            stops = np.minimum((starts + lengths).repeat(counts), self.starts[stretches + 1])
            shifts = (places - starts).repeat(counts)
            starts = np.maximum(starts.repeat(counts), self.starts[stretches])
            origins = starts + self.origins[stretches] - self.starts[stretches]
            lengths = stops - starts
            places = starts + shifts
        super()._copy(origins, lengths, places, out)

    def outline(self) -> Values:
        """All but the sources and the stretches."""
        selections = [
            {
                "source": self.sources.index(selection.source),
                "stretches": len(selection.stretches),
                "section": selection.section,
                "repeats": selection.repeats,
                "splits": selection.splits,
            }
            for selection in self.selections
        ]
        return {"selections": selections, "repeats": list(self.repeats)}

    def plain_values(self) -> Values:
        if self.saved is not None:
            return self.saved.plain_values()
        return {
            "outline": self.outline(),
            "sources": [source.plain_values() for source in self.sources],
            "stretches": np.concatenate([selection.stretches for selection in self.selections]),
        }


def view_from(outline: Values, sources: list[TokenStore], stretches: Array) -> View:
    edges = offsets_of([entry["stretches"] for entry in outline["selections"]])
    if stretches.dtype != np.int64 or stretches.shape != (edges[-1], 3):
        raise ValueError("the stretches are not those of the outline")
    selections = []
    for entry, start, stop in zip(outline["selections"], edges, edges[1:], strict=False):
        selection = Selection(
            sources[entry["source"]],
            np.asarray(stretches[start:stop]),
            int(entry["section"]),
            max(1.0, float(entry["repeats"])),
            check_int("splits", entry["splits"], 0),
        )
        for lot in lots_of(selection.stretches):
            if lot.min() < 0 or (lot[:, 1] <= lot[:, 0]).any():
                raise ValueError("a stretch has no documents")
        selections.append(selection)
    return View(selections, tuple(map(float, outline["repeats"])))


@dataclass
class _Layout:
    """Writes a view's offsets, from its stretches in order."""

    rows: Spool
    documents: Spool
    sentences: Spool
    starts: Spool
    origins: Spool
    labels: list[Array] = field(default_factory=list)
    tokens: int = 0
    longest_row: int = 0

    def add(self, source: TokenStore, stretches: Array, base: int) -> None:
        firsts, stops, tokens = stretches.T
        rows = np.asarray(source.row_offsets)
        documents = np.asarray(source.document_offsets)
        origins = source.document_starts(firsts)
        ends = origins + tokens
        whole_ends = source.document_starts(stops)
        is_cut = ends < whole_ends
        last_starts = source.document_starts(stops - 1)
        if (tokens < 0).any() or (ends > whole_ends).any() or (ends <= last_starts)[is_cut].any():
            raise source.damaged()
        first_rows = documents[firsts]
        stop_rows = documents[stops]
        stop_rows[is_cut] = rows.searchsorted(ends[is_cut])
        if (stop_rows <= first_rows).any() or stop_rows.max() >= len(rows):
            raise source.damaged()

        starts = self.tokens + offsets_of(tokens)[:-1]
        shifts = starts - origins
        row_shifts = self.rows.rows + offsets_of(stop_rows - first_rows)[:-1] - first_rows
        self.starts.append(starts)
        self.origins.append(origins + base)
        self.tokens += int(tokens.sum())
        for owners, numbers in _expanded(firsts, stops):
            self.documents.append(documents[numbers] + row_shifts[owners])
        for owners, numbers in _expanded(first_rows, stop_rows):
            lengths = np.minimum(rows[numbers + 1], ends[owners]) - rows[numbers]
            if lengths.min() < 0:
                raise source.damaged()
            self.longest_row = max(self.longest_row, int(lengths.max()))
            self.rows.append(rows[numbers] + shifts[owners])
            if source.labels is not None:
                self.labels.append(source.labels[numbers])
        sentences = np.asarray(source.sentence_starts)
        within = sentences.searchsorted(origins), sentences.searchsorted(ends)
        if (within[1] < within[0]).any():
            raise source.damaged()
        for owners, numbers in _expanded(*within):
            self.sentences.append(sentences[numbers] + shifts[owners])

    def finish(self) -> None:
        self.documents.append([self.rows.rows])
        self.rows.append([self.tokens])
        self.starts.append([self.tokens])


@kernel
def _find_origins(edges: Array, origins: Array, starts: Array, lengths: Array, out: Array) -> bool:
    """Write where each range lies in the sources. False if one does not lie in one stretch."""
    find_last_up_to(edges, len(origins), starts, out)
    for place in range(len(starts)):
        stretch = index(out[place])
        if starts[place] + lengths[place] > edges[stretch + 1]:
            return False
        out[place] = starts[place] - edges[stretch] + origins[stretch]
    return True
