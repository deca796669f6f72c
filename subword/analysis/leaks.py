"""Keeping held-out text apart from the text that tokenizers and the n-gram model learn from."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any

import numpy as np

from subword.analysis.heldout import Documents, HeldOut
from subword.analysis.metrics import entries
from subword.cluster import reduce_as_tree
from subword.errors import InputError
from subword.native.arrays import Array
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk, Stream, split_rows, text_chunks
from subword.tokenizer import Tokenizer
from subword.training.documents import document_rule
from subword.workers import Workers

SAMPLE_BYTES = 4_000_000
_SHARE = 0.1
_MOST_HELD_OUT = 10_000_000  # characters
_HASHES = 2**32
_TELLTALES = 5
_RARE_TELLTALES = 20
_RARE = 3  # occurrences


class FitSample:
    """The distinct rows with the lowest hashes, so the order in which they come is no matter."""

    def __init__(self) -> None:
        self.bar = _HASHES  # no row with a higher hash can be among them
        self._rows: set[tuple[int, bytes]] = set()
        self._size = 0

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, hashed: int, row: bytes) -> None:
        self._rows.add((hashed, row[:SAMPLE_BYTES]))
        self._size += len(row)
        if self._size > 2 * SAMPLE_BYTES:
            self._rows = set(self.lowest())
            self._size = SAMPLE_BYTES

    def lowest(self) -> Iterator[tuple[int, bytes]]:
        """Hashes and rows. The last row is cut to fit."""
        room = SAMPLE_BYTES
        for hashed, row in sorted(self._rows):
            yield hashed, row[:room]
            room -= len(row)
            if room <= 0:
                self.bar = hashed
                return

    def rows(self) -> list[str]:
        return [row.decode(errors="ignore") for _, row in self.lowest()]


@dataclass
class Sifted:
    """What one pass over a corpus finds."""

    sample: FitSample = field(default_factory=FitSample)  # of the rows to train on
    taken_out: Documents = field(default_factory=Documents)
    distinct_taken: set[str] = field(default_factory=set)  # the rows of `taken_out`, stripped
    leaked_lines: int = 0


class NotHeldOut(Corpus):
    """The rows to train on. Reading them fills `found`.

    Lines that are in `heldout` are left out. If that is None, a tenth of the rows is taken out
    instead. A row's own hash then decides, so a repeated row is never on both sides, whatever
    whitespace is at its ends. What is left of a text file still runs on, so it is learnt as `train`
    would learn it.
    """

    def __init__(self, corpus: Corpus, heldout: set[str] | None) -> None:
        super().__init__([])
        self.whole = corpus
        self.found = Sifted()
        self._heldout = heldout
        self._is_part = False
        self._bar = 0.0
        if heldout is None:
            self._bar = _HASHES * min(_SHARE, _MOST_HELD_OUT / (corpus.size or 1))

    @property
    def size(self) -> int | None:
        return self.whole.size

    def document_starts(self, is_blank: Array, rows_by_file: Iterable[int]) -> Array:
        return self.whole.document_starts(is_blank, rows_by_file)

    def files(self) -> list[Corpus]:
        return list(map(self._for_part, self.whole.files()))

    def parts(self, **options: Any) -> list[Corpus]:
        return list(map(self._for_part, self.whole.parts(**options)))

    def _for_part(self, corpus: Corpus) -> "NotHeldOut":
        part = NotHeldOut(corpus, self._heldout)
        part._bar = self._bar
        part._is_part = True
        return part

    def streams(self, advance: Advance, **options: Any) -> Iterator[Stream]:
        self.found = Sifted()
        streams = self.whole.streams(advance, **options)
        for stream, file in zip(streams, self.whole.files(), strict=False):
            kept = text_chunks(self._kept(split_rows(stream.chunks), file))
            yield stream._replace(chunks=map(_as_lines, kept) if stream.runs_on else kept)
        self._check_that_some_is_left()

    def sift(self, workers: Workers) -> None:
        """Read it only to fill `found`."""
        with workers.track("Looking for held-out lines", self.size, "MB") as advance:
            if workers.client is None:
                for _ in self.chunks(advance):
                    pass
                return
            self.found = reduce_as_tree(
                workers.client,
                _sift_part,
                None,
                self.parts(),
                _added,
                lambda part: advance(part.size or 0),
            )
        self._check_that_some_is_left()

    def _kept(self, rows: Iterator[str], file: Corpus) -> Iterator[str]:
        found = self.found
        after_any, after_blank = document_rule(file)
        starts_document = True
        for row in rows:
            stripped = row.strip()
            if not stripped:
                starts_document |= after_blank
                yield row
                continue
            if self._heldout:
                row = self._without_leaks(row, self._heldout)
                stripped = row.strip()
                if not stripped:
                    continue
            hashed = zlib.crc32(stripped.encode())
            if hashed >= self._bar:
                if hashed <= found.sample.bar:
                    found.sample.add(hashed, row.encode())
                yield row
            elif found.taken_out.characters < _MOST_HELD_OUT:
                found.taken_out.add(row, starts_document)
                found.distinct_taken.add(stripped)
                starts_document = after_any
            elif stripped not in found.distinct_taken and not self._is_part:  # a part cannot know
                yield row

    def _without_leaks(self, row: str, heldout: set[str]) -> str:
        if "\n" not in row and row.strip() not in heldout:
            return row
        lines = row.split("\n")
        kept = [line for line in lines if line.strip() not in heldout]
        self.found.leaked_lines += len(lines) - len(kept)
        return "\n".join(kept)

    def _check_that_some_is_left(self) -> None:
        if self.found.leaked_lines and not self.found.sample and not self._is_part:
            raise InputError(
                f"Every line of {self.whole.name} is in the held-out text too, so nothing is left "
                "to learn from. Hold out other text."
            )


def _as_lines(chunk: Chunk) -> Chunk:
    return Chunk(chunk.data.replace(bytes([chunk.row_end]), b"\n"), NEWLINE)


def _sift_part(_: None, part: NotHeldOut, number: int) -> Sifted:
    part.sift(Workers(1))
    return part.found


def _added(parts: list[Sifted]) -> Sifted:
    total = Sifted(leaked_lines=sum(part.leaked_lines for part in parts))
    for hashed, row in chain.from_iterable(part.sample.lowest() for part in parts):
        total.sample.add(hashed, row)
    return total


def lines_in(texts: Iterable[HeldOut]) -> set[str]:
    """For `NotHeldOut`: the lines of their rows, without the whitespace at the ends."""
    lines = (line for text in texts for row in text.lines for line in row.split("\n"))
    return set(map(str.strip, lines)) - {""}


def may_have_seen(
    tokenizer: Tokenizer, heldout: Sequence[str], other: Sequence[str], workers: Workers
) -> bool:
    """Whether its vocabulary could hardly have come about without the held-out text.

    That is so if each entry of letters occurs in one of the two texts, and many only in the
    held-out one. A vocabulary from elsewhere has entries that are in neither. If the other text is
    the shorter, it may lack any entry by chance, so only those that are rare count.
    """
    held_text = _normalized(tokenizer, heldout)
    other_text = _normalized(tokenizer, other)
    held_words, other_words = (" ".join(set(text.split())) for text in (held_text, other_text))
    used = np.unique(tokenizer.blueprint.encoder().encode_texts(list(other), workers).ids)
    unexplained = entries(tokenizer, {*tokenizer.blueprint.added.values(), *used.tolist()})
    only_held_out = []
    for entry in (entry.removeprefix("##") for entry in unexplained):
        if len(entry) > 1 and entry.isalpha() and entry not in other_words:
            if entry not in held_words:
                return False
            only_held_out.append(entry)
    if len(other_text) >= len(held_text):
        return len(only_held_out) >= _TELLTALES
    rare = (entry for entry in only_held_out if held_text.count(entry) <= _RARE)
    return len(list(islice(rare, _RARE_TELLTALES))) == _RARE_TELLTALES


def _normalized(tokenizer: Tokenizer, rows: Sequence[str]) -> str:
    return tokenizer.pre_tokenizer.normalize("\n".join(rows))
