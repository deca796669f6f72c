"""How often a corpus uses each entry, and whether in more than one document.

An entry's first and last documents tell that, so nothing that is kept grows with the corpus.
"""

import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.pipeline.blocks import Block, blank_rows, blocks
from subword.progress import Advance
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk
from subword.training.running import TrainingText, running_rows
from subword.workers import Workers

_NO_DOCUMENT = 2**62
_ROW_END_BESIDE_A_BLANK_LINE = re.compile(rb"\xff(?=[^\S\n]*\n[^\S\n]*\n)|\n[^\S\n]*\n\xff")


class Usage(NamedTuple):
    counts: Array  # by id
    in_several: Array  # by id: whether several documents use it
    documents: int


def usage(blueprint: Blueprint, corpus: Corpus, workers: Workers) -> Usage:
    encoder = blueprint.encoder()
    size = len(blueprint.vocabulary)

    def measure(block: Block) -> tuple[Array, Array, Array, Array]:
        """A document's number is that of the blank rows before it, here within the block."""
        ids, row_ends, row_stops = encoder.encode_block(block)
        blank = blank_rows(block, row_stops)
        numbers = np.repeat(offsets_of(blank), np.diff(row_ends, prepend=0, append=len(ids)))
        first = np.full(size, _NO_DOCUMENT)
        last = np.full(size, -_NO_DOCUMENT)
        np.minimum.at(first, ids, numbers)
        np.maximum.at(last, ids, numbers)
        return np.bincount(ids, minlength=size), first, last, blank

    counts = np.zeros(size, np.int64)
    firsts = np.full(size, _NO_DOCUMENT)
    lasts = np.full(size, -_NO_DOCUMENT)
    blanks = documents = 0
    was_blank = True
    with workers.track("Counting uses", corpus.size, "MB") as advance:
        chunks = _rows(corpus, TrainingText.of(blueprint.pre_tokenizer), advance)
        for found, first, last, blank in workers.map(measure, blocks(chunks, encoder.finder.cuts)):
            counts += found
            firsts = np.minimum(firsts, first + blanks)
            lasts = np.maximum(lasts, last + blanks)
            blanks += int(blank.sum())
            follows_blank = np.append(was_blank, blank)
            documents += int((follows_blank[:-1] & ~blank).sum())
            was_blank = follows_blank[-1]
    if not documents:
        raise InputError("The corpus is empty: it has no line with text.")
    return Usage(counts, firsts < lasts, documents)


def _rows(corpus: Corpus, text: TrainingText, advance: Advance) -> Iterator[Chunk]:
    """The text with the line ends that training sees, and a blank row after each document."""
    for chunks, runs_on in corpus.streams(advance, breaks=True, whole_code=True):
        first = next(chunks, None)
        if first is None:
            continue
        chunks = chain([first], chunks)
        if not (runs_on and text.has_line_ends and first.row_end == NEWLINE):
            yield from chunks
            continue
        if corpus.documents is None:  # the blank line that was put after the file is not its text
            chunks = (chunk for chunk, _ in pairwise(chunks))
        for chunk in running_rows(chunks, text.cuts_before):
            data = _ROW_END_BESIDE_A_BLANK_LINE.sub(b"\\g<0>\xff", chunk.data)
            yield chunk._replace(data=data)
