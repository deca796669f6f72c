"""A sample of a corpus that has a bounded size, and does not depend on the order of the lines.

Each line's hash is its ticket. The sample is the distinct lines with the lowest tickets, as many as
fit, each with the number of times that it occurs. While the corpus streams by, the *bar* is the
lowest ticket that has been turned away: no line at or above it can fit any more, so it is dropped
unseen. Since the outcome is a property of the whole set of lines, samples of parts can be added.
"""

import copy
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from subword.cluster import reduce_as_tree
from subword.native.arrays import lengths_of
from subword.progress import track
from subword.reading.corpus import Corpus
from subword.reading.rows import Chunk
from subword.training.tally import Counted

LONGEST_LINE = 4096  # bytes; a longer one is cut, so that a corpus of one line is sampled too
LINE_COST = 16  # bytes charged beside a line's own, so that very short lines are not too many
_SLACK = 1.25  # by which it may outgrow its room before it is trimmed


class Sample:
    """`add` the chunks of a corpus in order, and then take `lines()`. `room` is in bytes."""

    def __init__(self, room: int) -> None:
        self._room, self._size, self._bar = room, 0, 2**32
        self._counts: dict[bytes, int] = {}
        self._unfinished = b""

    def add(self, chunk: Chunk) -> None:
        lines = (self._unfinished + chunk.data).split(bytes([chunk.row_end]))
        if max(map(len, lines)) > LONGEST_LINE:
            lines = [part for line in lines for part in _parts(line)]
        self._unfinished, bar = lines.pop(), self._bar
        self._take((line, 1) for line in lines if line and zlib.crc32(line) < bar)

    def _take(self, lines: Iterable[tuple[bytes, int]]) -> None:
        counts = self._counts
        for line, count in lines:
            if line not in counts:
                counts[line] = 0
                self._size += len(line) + LINE_COST
            counts[line] += count
        if self._size > _SLACK * self._room:
            self._trim()

    def _trim(self) -> None:
        """Lower the bar until the lines below it fit, and drop the others."""
        lines = list(self._counts)
        tickets = np.fromiter(map(zlib.crc32, lines), np.int64, len(lines))
        sizes, order = lengths_of(lines) + LINE_COST, tickets.argsort()
        too_many = order[sizes[order].cumsum() > self._room]
        self._bar = int(tickets[too_many].min(initial=self._bar))
        for number in np.flatnonzero(tickets >= self._bar).tolist():
            del self._counts[lines[number]]
        self._size = int(sizes[tickets < self._bar].sum())

    def lines(self) -> Counted:
        self._trim()
        text = np.frombuffer(bytearray(b"\xff").join([*self._counts, b""]), np.uint8)
        return Counted.of_text(text, np.array(list(self._counts.values()), np.int64))

    def __iadd__(self, other: "Sample") -> "Sample":
        self._bar = min(self._bar, other._bar)  # noqa: SLF001
        self._take(other._counts.items())  # noqa: SLF001
        return self


def _parts(line: bytes) -> Iterable[bytes]:
    """Cut before a space, or else between characters. No cut depends on what comes much later."""
    start = 0
    while len(line) - start > LONGEST_LINE:
        stop = line.rfind(b" ", start + 1, start + LONGEST_LINE)
        if stop < 0:
            stop = start + LONGEST_LINE
            while line[stop] & 0xC0 == 0x80:
                stop -= 1
        yield line[start:stop]
        start = stop
    yield line[start:]


def sample_on_cluster(corpus: Corpus, room: int, client: Any, progress: bool) -> Sample:
    """The same sample as one machine would take, from a Dask `client`'s workers."""
    with track(progress, "Sampling lines", corpus.size, "MB") as advance:
        return reduce_as_tree(
            client, _sample_part, room, corpus.parts(), _added, lambda part: advance(part.size or 0)
        )


def _sample_part(room: int, part: Corpus, number: int) -> Sample:
    sample = Sample(room)
    for chunk in part.chunks():
        sample.add(chunk)
    return sample


def _added(samples: list[Sample]) -> Sample:
    total = copy.deepcopy(samples[0])  # Dask may run a task again, on the same inputs
    for sample in samples[1:]:
        total += sample
    return total
