"""The many shapes of text that a call accepts, and their windows (see `framing`)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.calls.padding import plain
from subword.encoding.framing import (
    FIRST_LENGTH,
    FIRST_START,
    SECOND_LENGTH,
    SECOND_START,
    single_windows,
)
from subword.errors import InputError, InputTypeError, check_choice
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.reading.rows import check_not_table, check_text

_LISTS = (list, tuple, np.ndarray)
_TRUNCATIONS = {
    True: "longest_first",
    False: None,
    None: None,
    "do_not_truncate": None,
    "longest_first": "longest_first",
    "only_first": "only_first",
    "only_second": "only_second",
}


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
            if isinstance(text_pair, Iterable) or text_pair:  # transformers takes False for none
                check_text(text_pair, "The second text in row 0")
        if text_pair:
            return Samples([text, text_pair], None, 1, [0], False)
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


# Cutting windows to a length, with Hugging Face's rules


def truncation_strategy(truncation: Any) -> str | None:
    if truncation is None:
        return None
    check_choice("truncation", plain(truncation), _TRUNCATIONS)
    return _TRUNCATIONS[plain(truncation)]


@dataclass(frozen=True)
class Truncation:
    strategy: str
    max_length: int
    stride: int
    from_left: bool
    overflow: bool  # what is cut off becomes further windows

    def __call__(self, windows: Array, lengths: Array) -> Array:
        """`lengths` are those of the whole examples, with their special tokens."""
        if not self.stride and lengths.max(initial=0) <= self.max_length:
            return windows
        first = windows[:, FIRST_LENGTH]
        second = np.maximum(windows[:, SECOND_LENGTH], 0)
        budgets = self.max_length - (lengths - first - second)
        self._refuse(budgets < 0, budgets, "max_length is less than its special tokens")
        kept = self._kept(first, second, budgets)
        if self.stride or self.overflow:
            room = budgets
            for whole, part in zip((first, second), kept, strict=True):
                room = np.where(part < whole, np.minimum(room, part), room)
            too_tight = (room <= self.stride) & ((lengths > self.max_length) | (self.stride > 0))
            self._refuse(too_tight, room, f"stride={self.stride} is not smaller than the room")
        if self.overflow:
            parts = []
            rooms = zip(kept[0].tolist(), kept[1].tolist(), strict=True)
            for window, (first_room, second_room) in zip(windows.tolist(), rooms, strict=True):
                parts += self._overflowing(window, first_room, second_room)
            return np.array(parts, np.int64).reshape(-1, 5)
        windows = windows.copy()
        if self.from_left:
            windows[:, FIRST_START] += first - kept[0]
            windows[:, SECOND_START] += second - kept[1]
        windows[:, FIRST_LENGTH] = kept[0]
        windows[:, SECOND_LENGTH] -= second - kept[1]
        return windows

    def _refuse(self, wrong: Array, room: Array, problem: str) -> None:
        if wrong.any():
            sample = int(wrong.argmax())
            raise InputError(
                f"Cannot truncate row {sample}: {problem}. max_length={self.max_length} leaves "
                f"a budget of {room[sample]} tokens for the text to be cut."
            )

    def _kept(self, first: Array, second: Array, budgets: Array) -> tuple[Array, Array]:
        excess = np.maximum(first + second - budgets, 0)
        if self.strategy == "longest_first":
            # The shorter gets up to half. The odd token goes to the longer, or else the second.
            shorter = np.minimum(np.minimum(first, second), budgets // 2)
            kept_first = np.where(first > second, budgets - shorter, shorter)
            kept_first = np.where(excess > 0, kept_first, first)
            return kept_first, first + second - excess - kept_first
        cuts_first = self.strategy == "only_first"
        kept = (first if cuts_first else second) - excess
        room = budgets - (second if cuts_first else first)
        problem = f"under {self.strategy}, the other sequence leaves no room"
        self._refuse((excess > 0) & (kept <= 0) & (budgets > 0), room, problem)
        self._refuse(kept < 0, room, problem)
        return (kept, second) if cuts_first else (first, kept)

    def _slices(self, start: int, length: int, room: int) -> list[tuple[int, int]]:
        if length <= room:
            return [(start, length)]
        steps = range(0, length - self.stride, room - self.stride)
        if self.from_left:
            return [(start + max(length - s - room, 0), min(room, length - s)) for s in steps]
        return [(start + step, min(room, length - step)) for step in steps]

    def _overflowing(self, window: list[int], room: int, second_room: int) -> list[tuple[int, ...]]:
        """Every combination of the two sequences' slices, in Hugging Face's order."""
        sample, start, length, second_start, second_length = window
        first, *firsts = self._slices(start, length, room)
        seconds = self._slices(second_start, second_length, second_room)
        pairs = [(first, seconds[0])]
        pairs += [(later, second) for later in firsts for second in seconds]
        pairs += [(first, second) for second in seconds[1:]]
        return [(sample, *one, *other) for one, other in pairs]
