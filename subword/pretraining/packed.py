"""Documents joined into one stream, with tokens that mark their ends, and cut into full examples.

The plan has each document's start and length in the text. For each example it has the first
document, and how many tokens of that, counting its marks, are *done*: held by earlier examples.
"""

from collections.abc import Iterable

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.encoding.framing import NO_FRAME, Padding, Parts, frame_parts, single_windows
from subword.errors import InputError
from subword.native.arrays import Array, offsets_of
from subword.native.jit import kernel
from subword.pretraining.examples import Examples, Marks, Recipe
from subword.pretraining.npy import Spool
from subword.pretraining.options import ExampleOptions
from subword.pretraining.store import TokenStore
from subword.tokenizer import Tokenizer

_EXAMPLES_AT_ONCE = 1 << 17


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
        parts = Parts(ids, lengths, counts, skipped=done)
        return frame_parts(parts, self._frame, padding, self.recipe.pad_id), padding


class CausalExamples(PackedExamples):
    """The stream with no frame around an example, and with its own ids as the labels."""

    def batch(self, numbers: Array) -> dict[str, Array]:
        ids, padding = self._joined(numbers)
        labels = ids.astype(np.int64)
        for example in np.flatnonzero(padding.lengths < self.room):
            labels[example, padding.lengths[example] :] = IGNORED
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
