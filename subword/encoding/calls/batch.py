"""What calling a tokenizer gives: named arrays or lists, and where each token came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from typing import Any, NamedTuple, Self

import numpy as np

from subword.encoding.calls.padding import as_tensor, from_array
from subword.encoding.calls.places import Places
from subword.encoding.engine.ragged import split_list
from subword.encoding.framing import PAD
from subword.errors import InputError, InputTypeError, RowError, check_choice, warn
from subword.native.arrays import Array
from subword.stored.pickles import Pickled, Values, reduced

IGNORED = -100  # the label that PyTorch's losses skip


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: int
    end: int

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self._asdict())


def _optional(values: Array) -> list[int | None]:
    return [None if value < 0 else value for value in values.tolist()]


def _example_and_index(first: int, second: int | None) -> tuple[int, int]:
    return (0, first) if second is None else (first, second)


class BatchEncoding(Pickled, dict[str, Any]):
    """A dict whose keys are attributes too. The methods are those of transformers' class."""

    locate: Callable[[], Places] | None = None  # set by the call that made it
    _places: Places | None = None

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def plain_values(self) -> Values:
        if not self.is_fast:
            return {"fields": dict(self), "places": None}
        places = self.places
        used = {id_: places.tokens[id_] for id_ in places.ids.tolist()}
        return {"fields": dict(self), "places": vars(places) | {"tokens": used}}

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        restored = cls(values["fields"])
        if values["places"] is not None:
            defaults = {"before_text": np.zeros_like(values["places"]["starts_word"])}
            restored._places = Places(**defaults | values["places"])
        return restored

    @property
    def is_fast(self) -> bool:
        """Whether it knows its words and offsets, as the result of a call does."""
        return self.locate is not None or self._places is not None

    @property
    def data(self) -> dict[str, Any]:
        """Itself. transformers' class keeps its dict under this name."""
        return self

    @property
    def places(self) -> Places:
        """Worked out on first use, since most callers never ask. Not part of the API."""
        if self._places is None:
            if self.locate is None:
                raise InputError(
                    "Only the result of calling a tokenizer knows its words and offsets."
                )
            self._places = self.locate()
        return self._places

    def to(self, device: Any, **options: Any) -> "BatchEncoding":
        """Move torch tensors to a device.

        Args:
            device: Such as "cuda".
            **options: For `torch.Tensor.to`, such as `non_blocking`.
        """
        moved = {k: v.to(device, **options) for k, v in self.items() if hasattr(v, "to")}
        if not moved:
            warn('Moving to a device has no effect without return_tensors="pt".')
        self.update(moved)
        return self

    def tokens(self, batch_index: int = 0) -> list[str]:
        """A row's tokens, as the vocabulary spells them.

        Args:
            batch_index: The row.
        """
        places = self.places
        return [places.tokens[id_] for id_ in places.ids[places.of_example(batch_index)].tolist()]

    def word_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's word number in its text; None if inserted. The row is as for `tokens`."""
        return _optional(self.places.words[self.places.of_example(batch_index)])

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """Each token's text of a pair, 0 or 1; None if inserted. The row is as for `tokens`."""
        return _optional(self.places.sequences[self.places.of_example(batch_index)])

    def word_to_tokens(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> Span | None:
        """The start and end of a word's tokens in its row, or None if it has none there.

        Args:
            batch_or_word_index: The row or, if `word_index` is left out, the word in row 0.
            word_index: The word.
            sequence_index: Which text of a pair: 0 or 1.
        """
        example, word = _example_and_index(batch_or_word_index, word_index)
        places = self.places
        part = places.of_example(example)
        found = np.flatnonzero(
            (places.words[part] == word) & (places.sequences[part] == sequence_index)
        )
        return Span(int(found[0]), int(found[-1]) + 1) if len(found) else None

    def char_to_token(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """The position of the token that covers a character, or None.

        Args:
            batch_or_char_index: The row or, if `char_index` is left out, the character in row 0.
            char_index: The character.
            sequence_index: Which text of a pair: 0 or 1.
        """
        example, char = _example_and_index(batch_or_char_index, char_index)
        places = self.places
        part = places.of_example(example)
        starts, stops = places.offsets[part].T
        covers = (starts <= char) & (char < stops) & (places.sequences[part] == sequence_index)
        holds = covers & ~places.before_text[part]  # a `▁` that was put in shares the offsets
        if holds.any():
            return int(holds.argmax())
        return int(covers.argmax()) if covers.any() else None

    def token_to_word(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """The number of a token's word; None if the token was inserted.

        Args:
            batch_or_token_index: The row or, if `token_index` is left out, the position in row 0.
            token_index: The position.
        """
        word = self.places.words[self._position(batch_or_token_index, token_index)]
        return None if word < 0 else int(word)

    def token_to_sequence(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """A token's text of a pair, 0 or 1; None if inserted. Indices as for `token_to_word`."""
        sequence = self.places.sequences[self._position(batch_or_token_index, token_index)]
        return None if sequence < 0 else int(sequence)

    def token_to_chars(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> Span | None:
        """A token's start and end in its text; None if inserted. Indices as for `token_to_word`."""
        position = self._position(batch_or_token_index, token_index)
        if self.places.words[position] < 0:
            return None
        return Span(*self.places.offsets[position].tolist())

    def _position(self, first: int, second: int | None) -> int:
        """Where a token is in the arrays of `places`."""
        example, token = _example_and_index(first, second)
        part = self.places.of_example(example)
        positions = range(part.start, part.stop)
        if not -len(positions) <= token < len(positions):
            raise RowError(f"There is no token {token}: row {example} has {len(positions)}.")
        return positions[token]

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> Span | None:
        """A word's start and end in its text, or None. Indices as for `word_to_tokens`."""
        example, word = _example_and_index(batch_or_word_index, word_index)
        tokens = self.word_to_tokens(example, word, sequence_index)
        if tokens is None:
            return None
        offsets = self.places.offsets[self.places.of_example(example)]
        return Span(int(offsets[tokens.start, 0]), int(offsets[tokens.end - 1, 1]))

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """The number of a character's word, or None. Indices as for `char_to_token`."""
        example, char = _example_and_index(batch_or_char_index, char_index)
        token = self.char_to_token(example, char, sequence_index)
        return None if token is None else self.token_to_word(example, token)


# Carrying labels from words and characters over to tokens


def _places(encoding: BatchEncoding) -> Places:
    # transformers' class, which the adapter returns, keeps our result behind its `encodings`.
    result = getattr(getattr(encoding, "encodings", None), "result", encoding)
    if not isinstance(result, BatchEncoding):
        raise InputTypeError("Pass what calling a subword tokenizer gave, as it is.")
    places = result.places
    ids = encoding["input_ids"]
    if sum(map(len, [ids] if _is_one_list(ids) else ids)) != len(places.ids):
        raise InputError("The encoding has been changed since the call. Align first, then pad.")
    return places


def _is_one_list(ids: Any) -> bool:
    return isinstance(ids, list) and not (ids and isinstance(ids[0], list))


def _kind(encoding: BatchEncoding) -> str | None:
    """Whether the encoding holds lists (None), NumPy arrays or torch tensors."""
    ids = encoding["input_ids"]
    if isinstance(ids, list):
        return None
    return "np" if isinstance(ids, np.ndarray) else "pt"


def _check_count(places: Places, given: int, name: str) -> None:
    samples = int(places.samples.max(initial=-1)) + 1
    if given != samples:
        raise InputError(f"The encoding has {samples} texts, but {name} has {given} rows.")


def align_labels(
    encoding: BatchEncoding,
    tags: Sequence[Any],
    *,
    label_all_pieces: bool = False,
    continuation: Mapping[int, int] | None = None,
) -> Any:
    """Token labels from a tag for each word, shaped like the encoding's `input_ids`.

    Special tokens, padding, a second sequence and a lone `▁` before a word get -100, which losses
    skip.

    Args:
        encoding: The result of a call with `is_split_into_words=True`.
        tags: A whole number for each word; for a batch, a list of those for each text.
        label_all_pieces: Give a word's later pieces its tag too, and not -100.
        continuation: With `label_all_pieces`, maps a tag to that of the later pieces, such as
            B-PER's to I-PER's.
    """
    if continuation and not label_all_pieces:
        warn("continuation has no effect without label_all_pieces=True.")
    places = _places(encoding)
    if places.word_counts is None:
        raise InputError("Tags go with words: call the tokenizer with is_split_into_words=True.")
    rows = list(tags) if places.is_batch else [tags]
    _check_count(places, len(rows), "tags")
    if not isinstance(continuation, Mapping | None):
        raise InputTypeError("continuation must be a mapping from tag to tag.")
    if not all(isinstance(row, Sized) for row in rows):
        raise InputTypeError("tags must have a list for each text.")
    for number, (row, words) in enumerate(zip(rows, places.word_counts, strict=False)):
        if len(row) != words:
            raise InputError(f"Row {number} has {words} words, but {len(row)} tags.")
    if places.vanished:
        listed = [f"word {i} of row {row} ({word!r})" for row, i, word in places.vanished[:10]]
        warn(
            f"{len(places.vanished)} words have no token, and lose their tags: {', '.join(listed)}."
        )

    flat = np.array([*(tag for row in rows for tag in row), IGNORED])
    if flat.dtype.kind not in "iu":
        raise InputTypeError("Tags must be whole numbers: map their names to ids first.")
    firsts = np.cumsum(places.word_counts) - places.word_counts
    sources = np.repeat(firsts[places.samples], np.diff(places.edges)) + places.words
    is_labelled = (places.sequences == 0) & (places.starts_word | label_all_pieces)
    is_labelled &= ~places.before_text
    labels = flat[np.where(is_labelled, sources, -1)].astype(np.int64)
    later = labels.copy()
    for tag, inner_tag in (continuation or {}).items():
        labels[(later == tag) & is_labelled & ~places.starts_word] = inner_tag

    ids = encoding["input_ids"]
    if kind := _kind(encoding):
        return as_tensor(labels.reshape(tuple(ids.shape)), kind, np.int64)
    return labels.tolist() if _is_one_list(ids) else split_list(labels.tolist(), places.edges)


def align_answers(
    encoding: BatchEncoding, spans: Any, *, sequence_index: int = 1
) -> dict[str, Any]:
    """`start_positions` and `end_positions`: an answer's first and last token in each window.

    A window without the whole answer gets the position of its first token, `[CLS]`, for both.

    Args:
        encoding: The result of a call on questions and their contexts.
        spans: For each text, the answer's (start, end) in characters of the context, or None.
        sequence_index: Which sequence of a pair is the context: 0 or 1.
    """
    places = _places(encoding)
    if places.word_counts is not None:
        raise InputError("Spans count a text's characters, so the text cannot be split into words.")
    check_choice("sequence_index", sequence_index, (0, 1))
    given = from_array(spans)
    is_one = _is_span(given) or not isinstance(given, Iterable)
    answers = [given] if is_one else list(map(from_array, given))
    _check_count(places, len(answers), "spans")
    for number, answer in enumerate(answers):
        if answer is not None:
            _check_answer(answer, number, places.text_lengths[number, sequence_index])
    found = [
        _answer(places, window, answers[sample], sequence_index)
        for window, sample in enumerate(places.samples.tolist())
    ]
    positions = np.array(found, np.int64).reshape(-1, 2).T.copy()
    kind = _kind(encoding)
    return {
        name: as_tensor(values, kind, np.int64) if kind else values.tolist()
        for name, values in zip(("start_positions", "end_positions"), positions, strict=True)
    }


def _is_span(value: Any) -> bool:
    is_pair = isinstance(value, Sequence) and len(value) == 2
    return is_pair and all(isinstance(from_array(end), int | float) for end in value)


def _check_answer(answer: Any, sample: int, length: int) -> None:
    if length < 0:
        raise InputError(f"Row {sample} has only one sequence: set sequence_index=0.")
    if not _is_span(answer) or not 0 <= answer[0] < answer[1] <= length:
        raise InputError(
            f"The span in row {sample} must be None, or (start, end) with start < end within its "
            f"context's {length} characters, not {answer!r}."
        )


def _overlapping(offsets: Array, answer: Sequence[int]) -> Array:
    return (offsets[:, 0] < answer[1]) & (offsets[:, 1] > answer[0])


def _answer(places: Places, window: int, answer: Any, sequence: int) -> tuple[int, int]:
    part = places.of_example(window)
    sources = places.sources[part]
    nowhere = int((sources != PAD).argmax()) if len(sources) else 0
    if answer is None:
        return nowhere, nowhere
    in_context = places.sequences[part] == sequence
    inside = np.flatnonzero(_overlapping(places.offsets[part], answer) & in_context)
    if not len(inside):
        return nowhere, nowhere
    # Whole means that the tokens cut off on either side, if any, are not part of the answer.
    first = int(inside[0])
    last = int(inside[-1])
    sequences, offsets = places.uncut
    for outside, edge in ((sources[first] - 1, first), (sources[last] + 1, last)):
        is_there = 0 <= outside < len(offsets) and sequences[outside] == sequences[sources[edge]]
        if is_there and outside not in sources and _overlapping(offsets[[outside]], answer)[0]:
            return nowhere, nowhere
    return first, last
