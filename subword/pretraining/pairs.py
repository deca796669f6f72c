"""Next-sentence pairs, by the recipe of BERT's create_pretraining_data.py.

For each document, in each pass: gather sentences up to a target length, and part them into A and
B at a random sentence. Half the time, and always if there is only one sentence, B is taken from
another document instead, and the unused sentences are read again. Then trim the longer of the
two, at either end at random, until both fit.

A pair is a window (see `encoding/framing.py`) that starts with its label: 1 if B is random.
"""

from collections.abc import Iterable, Iterator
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
from subword.pretraining.examples import Examples, Recipe
from subword.pretraining.npy import Spool, lots_of, spooled
from subword.pretraining.running import RunningText
from subword.pretraining.store import TokenStore

_SENTENCES_PER_CALL = 1 << 18
_DRAWS_PER_PAIR = 8
_USUAL_PASSES = 10
_STARTS = [FIRST_START, SECOND_START]
_LENGTHS = [FIRST_LENGTH, SECOND_LENGTH]
_LAYOUT = (
    "Put a sentence on each line, and a blank line between documents; or make each document a "
    "record, or a string of a list, with a sentence on each of its lines. A list of sentences, "
    'with blank ones between documents, needs documents="blank-lines".'
)


class PairExamples(Examples):
    """Each pass over the text draws other pairs, so an epoch needs no copies."""

    sequences = 2
    keeps_all = follows_text = False

    def __init__(self, recipe: Recipe, key: int | None = None) -> None:
        super().__init__(recipe)
        options = recipe.options
        self.copies = 1
        self._text = recipe.text.within_documents()
        if recipe.drawn_pairs is not None:
            self._pairs = recipe.drawn_pairs
            return
        passes = options.dupe_factor or _USUAL_PASSES
        self._pairs, self.edges = plan_pairs(
            self._text, self.room, options.short_seq_prob, passes, recipe.seed
        )
        _check_labels(self._text, self._pairs, self.room, options.max_random_next)

    def __len__(self) -> int:
        return len(self._pairs)

    def sizes(self, numbers: Array) -> Array:
        return np.asarray(self._pairs[numbers][:, _LENGTHS].sum(axis=1))

    def batch(self, numbers: Array) -> dict[str, Array]:
        windows = np.asarray(self._pairs).take(numbers, axis=0)
        ids, places = self._text.gather(windows[:, _STARTS].ravel(), windows[:, _LENGTHS].ravel())
        windows[:, _STARTS] = places.reshape(-1, 2)
        batch = self.recipe.lay_out(ids, windows)
        batch["next_sentence_label"] = windows[:, SAMPLE].copy()
        return batch


def plan_pairs(
    text: RunningText, room: int, short_seq_prob: float, passes: int, seed: int
) -> tuple[Array, list[int]]:
    """The pairs of all passes, as windows on the text, and the edges of each strand's pairs.

    A random segment comes from the same strand, if that has another document.
    """
    store = text.store
    sentences, documents = _sentences_and_documents(store)
    origins = spooled(store.origins_of(sentences[lot]) for lot in lots_of(documents[:-1]))
    if not _differ(origins):
        raise InputError(
            "Next-sentence pairs need at least two documents, and the corpus has "
            f"{min(len(origins), 1)}. {_LAYOUT}"
        )
    firsts = np.array([*(strand.documents.start for strand in store.strands), store.num_documents])
    strands = documents.searchsorted(sentences.searchsorted(store.document_starts(firsts))).tolist()
    sentences, gaps, skipped = _with_line_ends(text, sentences)
    marks = documents.searchsorted(np.arange(0, documents[-1], _SENTENCES_PER_CALL))
    edges = [0]
    with Spool(5) as pairs:
        for low, high in pairwise(strands):
            lots = np.unique([low, *marks.clip(low, high), high]).tolist()
            others = (low, high) if _differ(origins[low:high]) else (0, len(origins))
            for number, lot in product(range(passes), pairwise(lots)):
                out = np.empty((documents[lot[1]] - documents[lot[0]], 5), np.int64)
                key = random_key("pairs", seed, number)
                count = _plan(
                    sentences, gaps, documents, origins, lot, others, room, short_seq_prob, key, out
                )
                out = out[:count]
                if text.gap:
                    for column in _STARTS:
                        within = sentences.searchsorted(out[:, column], "right") - 1
                        out[:, column] += skipped[within]
                pairs.append(out)
            edges.append(pairs.rows)
        return pairs.mapped(), edges


def _differ(origins: Array) -> bool:
    """Whether there are two documents, and not only a mixture's copies of one."""
    return len(origins) > 0 and bool(origins.min() < origins.max())


def _sentences_and_documents(store: TokenStore) -> tuple[Array, Array]:
    """The offsets of the sentences that have tokens, and of their documents among them."""

    def distinct(lots: Iterable[Array]) -> Iterator[Array]:
        last = -1
        for lot in lots:
            steps = np.diff(lot, prepend=last)
            if steps.min() < 0:
                raise store.damaged()
            yield lot[steps > 0]
            last = lot[-1]

    sentences = spooled(distinct(lots_of(store.sentence_offsets())))
    first_rows = lots_of(spooled(distinct(lots_of(store.document_offsets))))
    starts = (store.row_offsets[rows] for rows in first_rows)
    return sentences, spooled(distinct(map(sentences.searchsorted, starts)))


def _with_line_ends(text: RunningText, sentences: Array) -> tuple[Array, Array, Array]:
    """Where the sentences start in the plan, the line ends before each, and all that were skipped.

    The text has a line end after each row. Within a row, a line has its own among its ids. It has
    one after an empty row too. The plan leaves those out, and they are added after.
    """
    rows = np.asarray(text.store.row_offsets)
    done = 0
    with Spool() as starts, Spool() as gaps, Spool() as skipped:
        for lot in lots_of(sentences):
            numbers = rows.searchsorted(lot, "right") - 1
            ends = text.gap * ((rows[numbers] == lot) & (lot > 0))
            before = done + ends.cumsum()
            done = before[-1]
            starts.append(lot + before)
            gaps.append(ends)
            skipped.append(text.gap * numbers - before)
        return starts.mapped(), gaps.mapped(), skipped.mapped()


def _check_labels(text: RunningText, pairs: Array, room: int, max_random_next: float) -> None:
    """Refuse pairs from which a model would learn only to answer "random"."""
    share = np.count_nonzero(pairs[:, SAMPLE]) / len(pairs)
    if share <= max_random_next:
        return
    lengths = np.diff(text.store.sentence_offsets())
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
    gaps: Array,
    documents: Array,
    origins: Array,
    lot: tuple[int, int],
    others: tuple[int, int],
    room: int,
    short_seq_prob: float,
    pass_key: int,
    out: Array,
) -> int:
    """Write one pass's pairs of a `lot` of documents, and return their number.

    A random segment is from the range `others`, and from a document with another origin.
    `gaps[s]` tokens were put before sentence s, and a segment does not end with those.
    """
    count = 0
    low, high = others
    for document in range(lot[0], lot[1]):
        key = random_bits(pass_key, document)
        draw = _DRAWS_PER_PAIR
        target = 2 + below(key, 1, room - 1) if uniform(key, 0) < short_seq_prob else room
        first, limit = documents[document], documents[document + 1]
        while first < limit:
            stop = _reach(sentences, first, limit, target)
            middle = first + 1 + below(key, draw, stop - first - 1)
            a = sentences[first]
            a_length = sentences[middle] - gaps[middle] - a
            is_random = stop - first == 1 or uniform(key, draw + 1) < 0.5
            b_first, b_stop, first = middle, stop, stop
            if is_random:
                other = low + below(key, draw + 2, high - low - 1)
                other += other >= document
                while origins[other] == origins[document]:
                    other = other + 1 if other + 1 < high else low
                size = documents[other + 1] - documents[other]
                b_first = documents[other] + below(key, draw + 3, size)
                b_stop = _reach(sentences, b_first, documents[other + 1], target - a_length)
                first = middle
            b = sentences[b_first]
            b_length = sentences[b_stop] - gaps[b_stop] - b
            out[count, SAMPLE] = is_random
            _trim(out[count], a, a_length, b, b_length, room, random_bits(key, draw + 4))
            count += 1
            draw += _DRAWS_PER_PAIR
    return count
