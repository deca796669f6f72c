"""A sample of a corpus that has a bounded size, and does not depend on the order of the lines.

A line's hash puts it in one of some hundreds of *tiers*. The sample is as many of the lowest tiers
as fit, with the number of times that each of their lines occurs. While the corpus streams by, the
highest tier is dropped whenever the room is outgrown, and its later lines are passed over. Since
the outcome is a property of the whole set of lines, samples of parts can be added.
"""

import zlib
from bisect import bisect
from collections.abc import Iterable
from itertools import chain

import numpy as np

from subword.reading.rows import Chunk
from subword.training.tally import Counted

LONGEST_LINE = 4096  # bytes; a longer one is cut, so that a corpus of one line is sampled too
LINE_COST = 16  # bytes charged beside a line's own, so that very short lines are not too many
# The hash at which each tier ends. A tier is a 32nd of the sample that it tops, at any size.
TIER_ENDS = [2**32 * 31**steps // 32**steps for steps in reversed(range(500))]


class Sample:
    """`add` the chunks of a corpus in order, and then take `lines()`. `room` is in bytes."""

    def __init__(self, room: int) -> None:
        self.room, self.size = room, 0
        self.tiers: list[dict[bytes, int]] = [{} for _ in TIER_ENDS]
        self._unfinished = b""

    def add(self, chunk: Chunk) -> None:
        lines = (self._unfinished + chunk.data).split(bytes([chunk.row_end]))
        for place in reversed([n for n, line in enumerate(lines) if len(line) > LONGEST_LINE]):
            lines[place : place + 1] = _parts(lines[place])
        self._unfinished = lines.pop()
        end = TIER_ENDS[len(self.tiers) - 1] if self.tiers else 0
        for line in filter(None, lines):
            if (hash_ := zlib.crc32(line)) < end:
                self._count(self.tiers[bisect(TIER_ENDS, hash_)], line, 1)
        self._fit()

    def _count(self, tier: dict[bytes, int], line: bytes, count: int) -> None:
        earlier = tier.get(line, 0)
        tier[line] = earlier + count
        if not earlier:
            self.size += len(line) + LINE_COST

    def _fit(self, most_tiers: int = len(TIER_ENDS)) -> None:
        while self.size > self.room or len(self.tiers) > most_tiers:
            dropped = self.tiers.pop()
            self.size -= sum(map(len, dropped)) + LINE_COST * len(dropped)

    def __iadd__(self, other: "Sample") -> "Sample":
        for tier, more in zip(self.tiers, other.tiers, strict=False):
            for line, count in more.items():
                self._count(tier, line, count)
        self._fit(len(other.tiers))
        return self

    def lines(self) -> Counted:
        text = np.frombuffer(bytearray(b"\xff").join(chain(*self.tiers, [b""])), np.uint8)
        counts = chain.from_iterable(tier.values() for tier in self.tiers)
        return Counted.of_text(text, np.fromiter(counts, np.int64))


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
