"""Next-sentence pairs, by the recipe of BERT's create_pretraining_data.py.

For each document, in each pass: gather sentences up to a target length, and part them into A and
B at a random sentence. Half the time, and always if there is only one sentence, B is taken from
another document instead, and the unused sentences are read again. Then trim the longer of the
two, at either end at random, until both fit.

A pair is a window (see `encoding/framing.py`) that starts with its label: 1 if B is random.
"""

from itertools import pairwise, product

import numpy as np

from subword.encoding.framing import (
    FIRST_LENGTH,
    FIRST_START,
    SAMPLE,
    SECOND_LENGTH,
    SECOND_START,
)
from subword.errors import InputError
from subword.native.arrays import Array
from subword.native.intrinsics import bits_below, count_bits, random_bits
from subword.native.jit import helper, kernel
from subword.native.random import below, random_key, uniform
from subword.pretraining.npy import Spool
from subword.pretraining.text import RunningText

_SENTENCES_PER_CALL = 1 << 18
_DRAWS_PER_PAIR = 8
_LAYOUT = (
    "Put a sentence on each line, and a blank line between documents; or make each document a "
    "record, or a string of a list, with a sentence on each of its lines."
)


def plan_pairs(
    text: RunningText, room: int, short_seq_prob: float, passes: int, seed: int
) -> Array:
    """The pairs of all passes, as windows on the text."""
    rows, documents = np.array(text.store.row_offsets), np.array(text.store.document_offsets)
    if (rows[1:] < rows[:-1]).any() or (documents[1:] < documents[:-1]).any():
        raise text.store.damaged()
    sentences = rows[np.diff(rows, prepend=-1) > 0]  # rows and documents without tokens go
    documents = np.unique(sentences.searchsorted(rows[documents]))
    if len(documents) < 3:
        raise InputError(
            "Next-sentence pairs need at least two documents, and the corpus has "
            f"{len(documents) - 1}. {_LAYOUT}"
        )
    if text.gap:  # the text has a line end after the empty rows too, which the plan leaves out
        skipped = np.flatnonzero(np.diff(rows)) - np.arange(len(sentences) - 1)
        sentences += np.arange(len(sentences))
    marks = np.arange(0, documents[-1], _SENTENCES_PER_CALL)
    edges = np.unique([*documents.searchsorted(marks), len(documents) - 1]).tolist()
    with Spool(5) as pairs:
        for number, (first, stop) in product(range(passes), pairwise(edges)):
            out = np.empty((documents[stop] - documents[first], 5), np.int64)
            rules = (room, text.gap, short_seq_prob, random_key("pairs", seed, number))
            out = out[: _plan(sentences, documents, first, stop, *rules, out)]
            for column in (FIRST_START, SECOND_START) if text.gap else ():
                out[:, column] += skipped[sentences.searchsorted(out[:, column], "right") - 1]
            pairs.append(out)
        return pairs.mapped()


def check_labels(text: RunningText, pairs: Array, room: int, max_random_next: float) -> None:
    """Refuse pairs from which a model would learn only to answer "random"."""
    share = np.count_nonzero(pairs[:, SAMPLE]) / len(pairs)
    if share <= max_random_next:
        return
    lengths = np.diff(text.store.row_offsets)
    sentences = np.count_nonzero(lengths)
    if np.count_nonzero(lengths + text.gap >= room) > sentences / 2:
        reason = "most lines fill a row alone, and leave no room for the next"
        remedy = " A greater max_length (--max-length) makes room too."
    else:
        reason = "too few lines have a next line in their document, and room for it"
        remedy = ""
    raise InputError(
        f"{share:.0%} of the pairs would have a random second segment, so their labels would "
        f"teach nothing: {reason}. {_LAYOUT}{remedy} For masked text with no pairs, use "
        'examples="packed" (--pack).'
    )


@helper
def _reach(sentences: Array, first: int, limit: int, target: int) -> int:
    """The end of the sentences from `first` that reach `target` tokens: at least one."""
    stop = first + 1
    while stop < limit and sentences[stop] - sentences[first] < target:
        stop += 1
    return stop


@helper
def _heads(key: int, tosses: int) -> int:
    """How many of so many coin tosses come up heads."""
    heads = 0
    for done in range(0, tosses, 64):
        heads += count_bits(random_bits(key, done) & bits_below(tosses - done))
    return heads


@helper
def _trim(window: Array, a: int, a_length: int, b: int, b_length: int, room: int, key: int) -> None:
    """As if one token at a time went from A if it is longer, or else from B."""
    a_kept = min(a_length, max(room - b_length, (room + 1) // 2))
    b_kept = min(b_length, room - a_kept)
    window[FIRST_START] = a + _heads(random_bits(key, 0), a_length - a_kept)
    window[SECOND_START] = b + _heads(random_bits(key, 1), b_length - b_kept)
    window[FIRST_LENGTH], window[SECOND_LENGTH] = a_kept, b_kept


@kernel
def _plan(
    sentences: Array,
    documents: Array,
    first_document: int,
    stop_document: int,
    room: int,
    gap: int,
    short_seq_prob: float,
    pass_key: int,
    out: Array,
) -> int:
    """Write one pass's pairs of some documents, and return their number.

    Each sentence ends with `gap` tokens that a segment does not end with.
    """
    count = 0
    for document in range(first_document, stop_document):
        key, draw = random_bits(pass_key, document), _DRAWS_PER_PAIR
        target = 2 + below(key, 1, room - 1) if uniform(key, 0) < short_seq_prob else room
        first, limit = documents[document], documents[document + 1]
        while first < limit:
            stop = _reach(sentences, first, limit, target)
            middle = first + 1 + below(key, draw, stop - first - 1)
            a, a_length = sentences[first], sentences[middle] - sentences[first] - gap
            is_random = stop - first == 1 or uniform(key, draw + 1) < 0.5
            b_first, b_stop, first = middle, stop, stop
            if is_random:
                other = below(key, draw + 2, len(documents) - 2)
                other += other >= document
                b_first = documents[other] + below(
                    key, draw + 3, documents[other + 1] - documents[other]
                )
                b_stop = _reach(sentences, b_first, documents[other + 1], target - a_length)
                first = middle
            b, b_length = sentences[b_first], sentences[b_stop] - sentences[b_first] - gap
            out[count, SAMPLE] = is_random
            _trim(out[count], a, a_length, b, b_length, room, random_bits(key, draw + 4))
            count, draw = count + 1, draw + _DRAWS_PER_PAIR
    return count
