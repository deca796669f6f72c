"""How often a corpus uses each entry, and whether in more than one document.

An entry's first and last documents tell that, so nothing that is kept grows with the corpus. The
text and its documents are those that training sees.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError
from subword.native.arrays import Array
from subword.pipeline.blocks import blank_rows
from subword.reading.corpus import Corpus
from subword.training.documents import NumberedBlock, numbered_blocks
from subword.training.running import TrainingText
from subword.workers import Workers

_NO_DOCUMENT = 2**62


class Usage(NamedTuple):
    counts: Array  # by id
    in_several: Array  # by id: whether several documents use it
    documents: int


def usage(blueprint: Blueprint, corpus: Corpus, workers: Workers) -> Usage:
    encoder = blueprint.encoder()

    def encode(numbered: NumberedBlock) -> tuple[Array, Array, Array]:
        """The ids, the document of each, and that of each row with text."""
        ids, row_ends, row_stops = encoder.encode_block(numbered.block)
        places = np.repeat(numbered.documents, np.diff(row_ends, prepend=0, append=len(ids)))
        return ids, places, numbered.documents[:-1][~blank_rows(numbered.block, row_stops)]

    size = len(blueprint.vocabulary)
    counts = np.zeros(size, np.int64)
    firsts = np.full(size, _NO_DOCUMENT)
    lasts = np.zeros(size, np.int64)
    documents = latest = 0
    text = TrainingText.of(blueprint.pre_tokenizer)
    with workers.track("Counting uses", corpus.size, "MB") as advance:
        todo = numbered_blocks(corpus, text, encoder.finder.cuts, advance)
        for ids, places, rows in workers.map(encode, todo):
            np.add.at(counts, ids, 1)
            np.minimum.at(firsts, ids, places)
            np.maximum.at(lasts, ids, places)
            documents += int(np.count_nonzero(np.diff(rows, prepend=latest)))
            latest = rows.max(initial=latest)
    if not documents:
        raise InputError("The corpus is empty: it has no line with text.")
    return Usage(counts, firsts < lasts, documents)
