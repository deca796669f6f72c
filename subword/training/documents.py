"""`min_documents`: which document each row is in, and which strings enough documents hold.

Counting notes, for each distinct word, the first `min_documents` documents that hold it. That is
enough to answer exactly for any substring. Either one of its words has a full list, or all their
lists are complete, and can be united:

    min_documents=3    hug 1 2 5    hugs 4    pug 4 7        `ug`: yes    `pu`: only 4 and 7
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from subword.errors import InputError
from subword.native.arrays import Array
from subword.pipeline.blocks import Block, blank_rows, blocks
from subword.pipeline.scanner import Cuts
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import Chunk
from subword.training.lattice import Lattice
from subword.training.running import TrainingText
from subword.training.tally import Counted
from subword.workers import Workers

MOST_DOCUMENTS = 100  # each takes eight bytes for every distinct word
_BLANK_LINE = re.compile(rb"\n[^\S\n]*\n")


class NumberedBlock(NamedTuple):
    block: Block
    stops: Array  # where each row ends; the last is what follows the last row end, if anything
    documents: Array  # by row, from 1

    def chunk(self) -> Chunk:
        """The rows as they were read. A block may spell a row's first space otherwise."""
        data = self.block.data[: self.block.size].tobytes().replace(b"\xc0\xa0", b" ")
        return Chunk(data, self.block.row_end)


def document_rule(file: Corpus) -> tuple[bool, bool]:
    """Whether each row of a file starts a document, and whether one after a blank row does."""
    starts = file.document_starts(np.array([False, False, True, False]), [4])
    return bool(starts[1]), bool(starts[3])


def whole_document_parts(corpus: Corpus, text: TrainingText) -> list[Corpus]:
    """Pieces for a cluster, of which no two share a document."""
    parts = []
    for file in corpus.files():
        ranges = text.parts(file)  # which refuses what a cluster cannot read
        has_one_row_each, _ = document_rule(file)
        parts += ranges if has_one_row_each else [file]
    return parts


def numbered_blocks(
    corpus: Corpus, text: TrainingText, cuts: Cuts, advance: Advance
) -> Iterator[NumberedBlock]:
    """The same rows as `text.chunks` gives. A file's end always ends a document."""
    last = 0
    for stream, file in zip(corpus.streams(advance), corpus.files(), strict=False):
        has_one_row_each, is_parted_by_blanks = document_rule(file)
        last += 1
        is_due = False  # whether the next row that is not blank starts a document
        for block in blocks(text.rows_of(stream), cuts):
            stops = np.flatnonzero(block.data[: block.size] == block.row_end)
            is_blank = np.append(blank_rows(block, stops), False)
            stops = np.append(stops, block.size)
            ends_document = is_blank.copy()
            if text.joins_lines(stream):
                found = _BLANK_LINE.finditer(block.data[: block.size].data)
                rows = stops.searchsorted([blank_line.start() for blank_line in found])
                if text.cuts_before:  # the blank line leads the next document's first row
                    is_due |= is_parted_by_blanks and 0 in rows
                    rows = rows[rows > 0] - 1
                ends_document[rows] = True
            ends_document = has_one_row_each | (is_parted_by_blanks & ends_document)
            starts = np.append(is_due, ends_document[:-1]) & ~is_blank
            is_due = bool(starts[-1] and block.data[block.size - 1] == block.row_end)
            if is_due:  # the last row has not begun
                starts[-1] = False
            documents = last + starts.cumsum()
            last = int(documents[-1])
            yield NumberedBlock(block, stops, documents)


def documents_of(words: Counted, least: int) -> Array | None:
    """The first `least` documents of each word; None if one is enough."""
    if least == 1:
        return None
    if words.document_limit < least:
        noted = "do not say which documents their words are from"
        if words.document_limit:
            noted = f"note only {words.document_limit} of each word's documents"
        raise InputError(
            f"min_documents={least} cannot be met: the counts {noted}. Train on the text itself, "
            f"or count it with min_documents={least} (--min-documents {least})."
        )
    assert words.documents is not None
    return np.ascontiguousarray(words.documents[:, :least])


def in_documents(least: int) -> str:
    """For a message that says how often something must occur."""
    return f" in min_documents={least} documents" if least > 1 else ""


def widespread(strings: list[str], words: Counted, least: int, workers: Workers) -> list[str]:
    """Those of the strings that the words of `least` documents hold."""
    documents = documents_of(words, least)
    if documents is None or not strings:
        return strings
    found = Lattice(strings, "", words, workers).documents(documents)
    return [string for string, last in zip(strings, found[:, -1].tolist(), strict=True) if last]
