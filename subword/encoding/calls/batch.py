"""What calling a tokenizer gives: named arrays or lists, and where each token came from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from subword.errors import InputError, RowError, warn
from subword.native.arrays import Array
from subword.stored.pickles import Pickled, Values, reduced


class Span(NamedTuple):
    """From `start` up to, but not including, `end`."""

    start: int
    end: int

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self._asdict())


@dataclass
class Places:
    """Where each token of a call's examples came from. Pickles hold these fields, by name."""

    # For each position of the examples, one after another. Where no text gave it a token,
    # `sources`, `sequences` and `words` are negative.
    ids: Array
    type_ids: Array
    sources: Array  # the token's number before truncation, or SPECIAL or PAD
    sequences: Array
    words: Array
    starts_word: Array
    offsets: Array  # the start and end of the token's characters

    # For each example
    edges: Array  # where it starts, and then where the last one ends
    samples: Array

    # For each sample
    text_lengths: Array  # of its two sequences, in characters; -1 if there is no second
    word_counts: Array | None  # of its first sequence, if that came split into words

    is_batch: bool
    tokens: list[str] | dict[int, str]  # by id
    uncut: tuple[Array, Array]  # before truncation: each token's sequence number and offsets
    vanished: list[tuple[int, int, str]]  # (sample, index, word): pre-split words without a token

    def of_example(self, example: int) -> slice:
        count = len(self.samples)
        if not -count <= example < count:
            raise RowError(f"There is no row {example}: the encoding has {count}.")
        example %= count
        return slice(self.edges[example], self.edges[example + 1])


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
            restored._places = Places(**values["places"])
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
        """For each token of a row, its word's number in its text; None if it was inserted.

        Args:
            batch_index: The row.
        """
        return _optional(self.places.words[self.places.of_example(batch_index)])

    def sequence_ids(self, batch_index: int = 0) -> list[int | None]:
        """For each token of a row, 0 or 1 for its text of a pair; None if it was inserted.

        Args:
            batch_index: The row.
        """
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
        return int(covers.argmax()) if covers.any() else None

    def token_to_word(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """The number of a token's word; None if the token was inserted.

        Args:
            batch_or_token_index: The row or, if `token_index` is left out, the position in row 0.
            token_index: The position.
        """
        example, token = _example_and_index(batch_or_token_index, token_index)
        return self.word_ids(example)[token]

    def token_to_sequence(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> int | None:
        """Which text of a pair a token is from; None if it was inserted.

        Args:
            batch_or_token_index: The row or, if `token_index` is left out, the position in row 0.
            token_index: The position.
        """
        example, token = _example_and_index(batch_or_token_index, token_index)
        return self.sequence_ids(example)[token]

    def token_to_chars(
        self, batch_or_token_index: int, token_index: int | None = None
    ) -> Span | None:
        """The start and end of a token in its text; None if it was inserted.

        Args:
            batch_or_token_index: The row or, if `token_index` is left out, the position in row 0.
            token_index: The position.
        """
        example, token = _example_and_index(batch_or_token_index, token_index)
        places = self.places
        part = places.of_example(example)
        if places.words[part][token] < 0:
            return None
        start, end = places.offsets[part][token].tolist()
        return Span(start, end)

    def word_to_chars(
        self, batch_or_word_index: int, word_index: int | None = None, sequence_index: int = 0
    ) -> Span | None:
        """The start and end of a word in its text, or None if it has no token in the row.

        Args:
            batch_or_word_index: The row or, if `word_index` is left out, the word in row 0.
            word_index: The word.
            sequence_index: Which text of a pair: 0 or 1.
        """
        example, word = _example_and_index(batch_or_word_index, word_index)
        tokens = self.word_to_tokens(example, word, sequence_index)
        if tokens is None:
            return None
        offsets = self.places.offsets[self.places.of_example(example)]
        return Span(int(offsets[tokens.start, 0]), int(offsets[tokens.end - 1, 1]))

    def char_to_word(
        self, batch_or_char_index: int, char_index: int | None = None, sequence_index: int = 0
    ) -> int | None:
        """The number of the word that holds a character, or None.

        Args:
            batch_or_char_index: The row or, if `char_index` is left out, the character in row 0.
            char_index: The character.
            sequence_index: Which text of a pair: 0 or 1.
        """
        example, char = _example_and_index(batch_or_char_index, char_index)
        token = self.char_to_token(example, char, sequence_index)
        return None if token is None else self.token_to_word(example, token)
