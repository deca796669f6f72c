"""Reading the many shapes of text that a tokenizer's call accepts."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.framing import FIRST_LENGTH, SECOND_LENGTH, SECOND_START, single_windows
from subword.errors import InputError, InputTypeError
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.reading.rows import check_not_table, check_text

_LISTS = (list, tuple, np.ndarray)


class Samples(NamedTuple):
    """The sequences are every sample's first, then the seconds of the samples in `paired`."""

    texts: list[str]  # the sequences, or their words if those came split
    word_offsets: Array | None  # where each sequence's words start, if so
    count: int  # type: ignore[assignment]
    paired: list[int]
    is_batch: bool

    def windows(self, text_offsets: Array) -> Array:
        """A window for each whole sample, given where each text's ids start."""
        offsets = text_offsets if self.word_offsets is None else text_offsets[self.word_offsets]
        lengths = offsets[1:] - offsets[:-1]
        windows = single_windows(offsets[: self.count], lengths[: self.count])
        if self.paired:
            windows[self.paired, SECOND_START] = offsets[self.count : -1]
            windows[self.paired, SECOND_LENGTH] = lengths[self.count :]
        return windows

    def text_lengths(self) -> Array:
        """The characters in each sample's two sequences; -1 where it has only one."""
        return self.windows(offsets_of(lengths_of(self.texts)))[:, [FIRST_LENGTH, SECOND_LENGTH]]

    def name_the_bad_text(self) -> None:
        """Raise the error for a text that is not valid, under the caller's row number."""
        offsets = np.arange(len(self.texts) + 1) if self.word_offsets is None else self.word_offsets
        for sequence, row in enumerate(chain(range(self.count), self.paired)):
            name = "text" if sequence < self.count else "second text"
            for text in self.texts[offsets[sequence] : offsets[sequence + 1]]:
                check_text(text, f"The {name} in row {row}")


def _as_list(value: Any, name: str) -> list[Any]:
    if isinstance(value, list):
        return value
    check_not_table(value)
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise InputTypeError(f"{name} must be a list here, not {type(value).__name__}.")
    return list(value)


def read_samples(text: Any, text_pair: Any, is_split: bool) -> Samples:
    if isinstance(text, str) and not is_split:
        if not isinstance(text_pair, str | None):
            check_not_table(text_pair)
        if isinstance(text_pair, _LISTS) or text_pair:
            pair: list[Any] = [text, text_pair]  # a second that is no string is refused later
            return Samples(pair, None, 1, [0], False)
        return Samples([text], None, 1, [], False)
    if not isinstance(text, Iterable):
        check_not_table(text)
        check_text(text, "text")
    firsts = _as_list(text, "text")
    seconds = None if text_pair is None else _as_list(text_pair, "text_pair")
    is_batch = not is_split or (bool(firsts) and isinstance(firsts[0], _LISTS))
    if not is_batch:
        firsts = [firsts]
        seconds = [seconds] if seconds else None

    if seconds is not None:
        if len(seconds) != len(firsts):
            raise InputError(f"text has {len(firsts)} rows, but text_pair has {len(seconds)}.")
        paired = list(range(len(firsts)))
    else:
        paired = _rows_that_are_pairs(firsts, is_split)
        seconds = [firsts[row][1] for row in paired]
        firsts = list(firsts)
        for row in paired:
            firsts[row] = firsts[row][0]
    sequences = firsts + seconds
    if not is_split:
        return Samples(sequences, None, len(firsts), paired, True)
    rows = chain(range(len(firsts)), paired)
    words = [_as_list(s, f"The words in row {row}") for row, s in zip(rows, sequences, strict=True)]
    offsets = offsets_of(lengths_of(words))
    return Samples(list(chain.from_iterable(words)), offsets, len(firsts), paired, is_batch)


def _rows_that_are_pairs(rows: list[Any], is_split: bool) -> list[int]:
    if set(map(type, rows)) <= {str}:
        return []
    pairs = []
    for number, row in enumerate(rows):
        if isinstance(row, _LISTS) and (not is_split or (len(row) and isinstance(row[0], _LISTS))):
            if len(row) != 2:
                raise InputTypeError(
                    f"Row {number} is a list of {len(row)}, not a text or a pair. For lists of "
                    "words, pass is_split_into_words=True."
                )
            pairs.append(number)
    return pairs
