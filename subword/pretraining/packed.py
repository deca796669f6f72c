"""Examples that hold several documents: as one stream, or each whole in a frame of its own.

The stream has tokens that mark the documents' ends, and is cut into full examples. Its plan has
each document's start and length in the text. For each example it has the first document, and how
many tokens of that, counting its marks, are *done*: held by earlier examples.

A *part* is a document, or a stretch of one that is longer than an example. Parts are packed by best
fit, one example at a time. An example's gap takes the part that fits it best: one that fills it, or
the longer of two that fill it together, or else the longest that fits. While every part that fits
is under half of the gap, none can finish the example, so they are taken in the corpus's order,
which keeps all lengths in supply.

With a width of 10 and the parts 3, 8, 4, 6, 2, 5, the examples are 8 + 2, then 6 + 4, then 5 + 3.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.encoding.framing import NO_FRAME, Padding, Sequences, frame_parts, single_windows
from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.pretraining.examples import Examples, Marks, Recipe, RunningText
from subword.pretraining.npy import Spool
from subword.pretraining.options import ExampleOptions
from subword.pretraining.store import TokenStore
from subword.tokenizer import Tokenizer

_EXAMPLES_AT_ONCE = 1 << 17
_PARTS_AT_ONCE = 1 << 17  # packed together; only the last example of each lot is left unfilled


class PackedExamples(Examples):
    """The stream, a roomful to each example. Only the last may be shorter.

    With no marks, the text runs on from one document to the next as it does from line to line.
    """

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        marks = recipe.marks
        documents: Iterable[tuple[Array, Array]]
        if marks is None:
            marks = Marks()
            self._text = recipe.text
            documents = [self._text.extents(np.array([0, len(recipe.store.row_offsets) - 1]))]
        else:
            self._text = recipe.text.within_documents()
            documents = self._text.documents()
        self._frame = np.array(marks.before, np.int32), np.array(marks.after, np.int32)
        each = len(marks.before) + len(marks.after)
        self._plan(documents, each)
        self.num_marks = each * len(self._extents)
        if self._size and not marks.after_last:
            self._size -= len(marks.after)
            self.num_marks -= len(marks.after)

    def _plan(self, documents: Iterable[tuple[Array, Array]], marks: int) -> None:
        """`documents` gives their starts and lengths, some at a time. Each has so many `marks`."""
        self._size = 0  # of the stream
        with Spool(2) as extents, Spool(2) as examples:
            for starts, lengths in documents:
                edges = offsets_of(lengths + marks) + self._size
                self._size = int(edges[-1])
                while examples.rows < len(self):
                    stop = min(examples.rows + _EXAMPLES_AT_ONCE, len(self))
                    places = np.arange(examples.rows, stop) * self.room
                    firsts = edges.searchsorted(places, "right") - 1
                    done = places - edges[firsts]
                    examples.append(np.stack((extents.rows + firsts, done), axis=1))
                extents.append(np.stack((starts, lengths), axis=1))
            examples.append([[extents.rows, 0]])
            self._extents = extents.mapped()
            self._examples = examples.mapped()

    @staticmethod
    def marks_for(store: TokenStore, tokenizer: Tokenizer, options: ExampleOptions) -> Marks | None:
        """A separator. The last document is ended by its example's frame, if there is one."""
        if not options.separator:
            return None
        _, closing = _frame_of(tokenizer)
        end = _first_of(tokenizer.sep_token_id, tokenizer.eos_token_id, *closing)
        between = end or _start_of(tokenizer)[:1]
        if not between and len(store.document_offsets) > 2:
            raise InputError(
                "Packed text needs a token to put between documents, and this tokenizer has none. "
                'Set tokenizer.sep_token, use examples="documents" (--examples documents), or let '
                "the documents run together with separator=False (--no-separator)."
            )
        return Marks(after=between, after_last=bool(end) and not closing)

    def __len__(self) -> int:
        return -(-self._size // self.room)

    def batch(self, numbers: Array) -> dict[str, Array]:
        ids, padding = self._joined(numbers)
        return self.recipe.lay_out(ids.ravel(), single_windows(padding.starts, padding.lengths))

    def _joined(self, numbers: Array) -> tuple[Array, Padding]:
        """These examples' stretches of the stream, padded to the room."""
        counts, done = np.empty((2, len(numbers)), np.int64)
        _count(self._examples, numbers, counts, done)
        starts, lengths = np.empty((2, counts.sum()), np.int64)
        before, after = map(len, self._frame)
        room = self.room
        _cut(self._extents, self._examples, numbers, counts, before, after, room, starts, lengths)
        ids, _ = self._text.gather(starts, lengths)
        padding = Padding(np.minimum(self._size - numbers * room, room), room)
        parts = Sequences(ids, lengths, counts, skipped=done)
        return frame_parts(parts, self._frame, padding, self.recipe.pad_id), padding


class CausalExamples(PackedExamples):
    """The stream with no frame around an example, and with its own ids as the labels."""

    def batch(self, numbers: Array) -> dict[str, Array]:
        ids, padding = self._joined(numbers)
        labels = ids.astype(np.int64)
        if padding.is_needed:
            labels[~padding.filled] = IGNORED
        return {"input_ids": ids, "attention_mask": padding.attention_mask(), "labels": labels}


def causal_marks(tokenizer: Tokenizer, start_token: bool) -> Marks:
    """The template's start, and an end token. With no end token, any start token will do."""
    opening, closing = _frame_of(tokenizer)
    after = _first_of(tokenizer.eos_token_id, tokenizer.sep_token_id, *closing)
    before: tuple[int, ...] = ()
    if start_token:
        before = opening if after else _start_of(tokenizer)
    if not before and not after:
        raise InputError(
            "Causal batches need a token to start or end each document, and have none. "
            "Train with <|endoftext|> among the special tokens, or set tokenizer.eos_token."
        )
    return Marks(before, after)


def _first_of(*ids: int | None) -> tuple[int, ...]:
    """The first id that is not None, if there is one."""
    return tuple(id_ for id_ in ids if id_ is not None)[:1]


def _frame_of(tokenizer: Tokenizer) -> tuple[tuple[int, ...], tuple[int, ...]]:
    before, after = tokenizer.blueprint.template.frame or NO_FRAME
    return tuple(before.tolist()), tuple(after.tolist())


def _start_of(tokenizer: Tokenizer) -> tuple[int, ...]:
    """What the template puts first, or else any start token."""
    before, _ = _frame_of(tokenizer)
    return before or _first_of(tokenizer.bos_token_id, tokenizer.cls_token_id)


@kernel
def _count(examples: Array, numbers: Array, counts: Array, done: Array) -> None:
    """Find how many documents each of example has a part of, and what is done of the first."""
    for place in range(len(numbers)):
        example = numbers[place]
        counts[place] = examples[example + 1, 0] - examples[example, 0]
        counts[place] += examples[example + 1, 1] > 0  # the next one's first has begun in it
        done[place] = examples[example, 1]


@kernel
def _cut(
    extents: Array,
    examples: Array,
    numbers: Array,
    counts: Array,
    before: int,
    after: int,
    width: int,
    starts: Array,
    lengths: Array,
) -> None:
    """Write the range of text that each part holds, given the numbers of marks around it."""
    part = 0
    for place in range(len(numbers)):
        first = examples[numbers[place], 0]
        column = before - examples[numbers[place], 1]  # where the document's text starts
        for document in range(first, first + counts[place]):
            length = extents[document, 1]
            skipped = max(-column, 0)
            starts[part] = extents[document, 0] + skipped
            lengths[part] = max(min(length, width - column) - skipped, 0)
            column += length + after + before
            part += 1


# Whole documents


class DocumentExamples(Examples):
    """`position_ids` start again at each part, and are 0 in the padding."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self._text = recipe.text.within_documents()
        width = recipe.options.max_length
        # A part has its start and length. An example has its first part, their count, and its size.
        with Spool(2) as parts, Spool(3) as examples:
            for starts, lengths in _parts(self._text, self.room):
                sizes = lengths + (width - self.room)
                order, ends = pack(sizes, width)
                firsts = np.append(0, ends[:-1])
                totals = np.add.reduceat(sizes[order], firsts)
                examples.append(np.stack((parts.rows + firsts, ends - firsts, totals), axis=1))
                parts.append(np.stack((starts[order], lengths[order]), axis=1))
            self._parts = parts.mapped()
            self._examples = examples.mapped()

    def __len__(self) -> int:
        return len(self._examples)

    def batch(self, numbers: Array) -> dict[str, Array]:
        recipe = self.recipe
        firsts, counts, sizes = self._examples.take(numbers, axis=0).T.copy()
        starts, lengths = np.empty((2, counts.sum()), np.int64)
        _list_parts(self._parts, firsts, counts, starts, lengths)
        ids, _ = self._text.gather(starts, lengths)
        parts = Sequences(ids, lengths, counts, skipped=np.zeros(len(numbers), np.int64))

        frame = recipe.template.frame or NO_FRAME
        padding = Padding(sizes, recipe.options.max_length, recipe.pad_left)
        positions = padding.blank(0)
        batch = {
            "input_ids": frame_parts(parts, frame, padding, recipe.pad_id, positions),
            "attention_mask": padding.attention_mask(),
            "position_ids": padding.shaped(positions),
        }
        if recipe.has_type_ids:
            batch["token_type_ids"] = np.zeros(batch["input_ids"].shape, np.int32)
        return batch


@kernel
def _list_parts(parts: Array, firsts: Array, counts: Array, starts: Array, lengths: Array) -> None:
    """Write the start and length of each part of some examples."""
    place = 0
    for example in range(len(firsts)):
        for part in range(firsts[example], firsts[example] + counts[example]):
            starts[place], lengths[place] = parts[part, 0], parts[part, 1]
            place += 1


def _parts(text: RunningText, room: int) -> Iterator[tuple[Array, Array]]:
    """The documents' starts and lengths, some at a time. One over `room` is cut into several."""
    for starts, lengths in text.documents():
        firsts = offsets_of(-(-lengths // room))
        for first in range(0, firsts[-1], _PARTS_AT_ONCE):
            numbers = np.arange(first, min(first + _PARTS_AT_ONCE, firsts[-1]))
            documents = firsts.searchsorted(numbers, "right") - 1
            done = (numbers - firsts[documents]) * room
            yield starts[documents] + done, np.minimum(lengths[documents] - done, room)


def pack(sizes: Array, width: int) -> tuple[Array, Array]:
    """The parts' numbers, example after example, and where each example ends among them.

    Sizes are from 1 to `width`.
    """
    counts = np.bincount(sizes, minlength=width + 1)
    by_size = np.argsort(sizes.astype(np.min_scalar_type(width)), kind="stable")
    shorter = np.maximum.accumulate(np.arange(width + 1) * (counts > 0))
    order, ends = np.empty((2, len(sizes)), np.int64)
    examples = _pack(sizes.copy(), by_size, offsets_of(counts), counts, shorter, order, ends)
    return order, ends[:examples]


@helper
def _longest(shorter: Array, limit: int) -> int:
    """The longest size up to `limit` that is left, or 0. The links are shortened on the way."""
    size = limit
    while shorter[index(size)] != size:
        shorter[size] = shorter[index(shorter[size])]
        size = shorter[size]
    return size


@helper
def _best_fit(counts: Array, shorter: Array, gap: int, longest: int) -> int:
    size = longest
    while 2 * size >= gap:
        if size == gap or counts[index(gap - size)] > (2 * size == gap):
            return size
        size = _longest(shorter, size - 1)
    return longest


@kernel
def _pack(
    sizes: Array,
    by_size: Array,
    heads: Array,
    counts: Array,
    shorter: Array,
    order: Array,
    ends: Array,
) -> int:
    """Fill examples until no part is left, and return their number.

    Of each size, `counts[size]` parts are left, from `by_size[heads[size]]` on. `shorter[size]`
    is that size if there are any, and otherwise a smaller one. A part that is taken gets size 0.
    """
    placed = examples = oldest = 0
    while placed < len(sizes):
        gap = len(counts) - 1
        size = _longest(shorter, gap)
        while size > 0:
            while sizes[index(oldest)] == 0:
                oldest += 1
            if 2 * size < gap and sizes[oldest] <= gap:
                size = sizes[oldest]
            else:
                size = _best_fit(counts, shorter, gap, size)
            part = order[placed] = by_size[heads[size]]
            heads[size] += 1
            counts[size] -= 1
            sizes[part] = 0
            if counts[size] == 0:
                shorter[size] = size - 1
            placed += 1
            gap -= size
            size = _longest(shorter, gap)
        ends[examples] = placed
        examples += 1
    return examples
