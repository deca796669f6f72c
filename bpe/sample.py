"""A sample of a corpus that has a bounded size, and does not depend on the order of the lines.

A line's hash puts it in one of some hundreds of *tiers*. The sample is as many of the lowest tiers
as fit, with the number of times that each of their lines occurs. While the corpus streams by, the
highest tier is dropped whenever the room is outgrown, and its later lines are passed over. Since
the outcome is a property of the whole set of lines, samples of parts can be added.
"""

import zlib
from bisect import bisect
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from subword.native.arrays import Array
from subword.reading.rows import Chunk
from subword.training.documents import NumberedBlock
from subword.training.tally import Counted

LONGEST_LINE = 4096  # bytes; a longer one is cut, so that a corpus of one line is sampled too
LINE_COST = 16  # bytes charged beside a line's own, so that very short lines are not too many
# The hash at which each tier ends. A tier is a 32nd of the sample that it tops, at any size.
TIER_ENDS = [2**32 * 31**steps // 32**steps for steps in reversed(range(500))]


class Sample:
    """`add` the chunks of a corpus in order, and then take `lines()`. `room` is in bytes.

    Up to `document_limit` documents are noted for each line, as in `Counted`.
    """

    def __init__(self, room: int, document_limit: int = 0) -> None:
        self.room = room
        self.size = 0
        self.document_limit = document_limit
        self.documents: dict[bytes, list[int]] = {}
        self.last_document = 0
        self.tiers: list[dict[bytes, int]] = [{} for _ in TIER_ENDS]
        self._unfinished = b""

    def sampling(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The same chunks, each added as it goes by."""
        for chunk in chunks:
            self.add(chunk)
            yield chunk

    def sampling_numbered(self, blocks: Iterable[NumberedBlock]) -> Iterator[NumberedBlock]:
        for block in blocks:
            self.add(block.chunk(), block.documents)
            yield block

    def add(self, chunk: Chunk, documents: Array | None = None) -> None:
        """`documents` has that of each row that ends in the chunk, and of what follows the last."""
        numbers = [] if documents is None else documents.tolist()
        lines = (self._unfinished + chunk.data).split(bytes([chunk.row_end]))
        for place in reversed([n for n, line in enumerate(lines) if len(line) > LONGEST_LINE]):
            parts = list(_parts(lines[place]))
            lines[place : place + 1] = parts
            numbers[place : place + 1] = numbers[place : place + 1] * len(parts)
        self._unfinished = lines.pop()
        end = TIER_ENDS[len(self.tiers) - 1] if self.tiers else 0
        for line in filter(None, lines):
            hash_ = zlib.crc32(line)
            if hash_ < end:
                self._count(self.tiers[bisect(TIER_ENDS, hash_)], line, 1)
        for line, number in zip(lines, numbers, strict=False):
            if line and zlib.crc32(line) < end:
                self._note(line, number)
        self._fit()

    def _note(self, line: bytes, document: int) -> None:
        noted = self.documents.setdefault(line, [])
        if len(noted) < self.document_limit and document not in noted:
            noted.append(document)
        self.last_document = max(self.last_document, document)

    def _count(self, tier: dict[bytes, int], line: bytes, count: int) -> None:
        earlier = tier.get(line, 0)
        tier[line] = earlier + count
        if not earlier:
            self.size += len(line) + LINE_COST

    def _fit(self, most_tiers: int = len(TIER_ENDS)) -> None:
        while self.size > self.room or len(self.tiers) > most_tiers:
            dropped = self.tiers.pop()
            self.size -= sum(map(len, dropped)) + LINE_COST * len(dropped)
            if self.documents:
                for line in dropped:
                    del self.documents[line]

    def __iadd__(self, other: "Sample") -> "Sample":
        earlier = self.last_document
        for tier, more in zip(self.tiers, other.tiers, strict=False):
            for line, count in more.items():
                self._count(tier, line, count)
                for document in other.documents.get(line, ()):
                    self._note(line, earlier + document)
        self._fit(len(other.tiers))
        return self

    def lines(self) -> Counted:
        text = np.frombuffer(bytearray(b"\xff").join(chain(*self.tiers, [b""])), np.uint8)
        counts = chain.from_iterable(tier.values() for tier in self.tiers)
        lines = Counted.of_text(text, np.fromiter(counts, np.int64))
        if not self.document_limit:
            return lines
        documents = np.zeros((len(lines.counts), self.document_limit), np.int64)
        for row, line in zip(documents, chain(*self.tiers), strict=True):
            row[: len(self.documents[line])] = self.documents[line]
        return lines._replace(documents=documents)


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
