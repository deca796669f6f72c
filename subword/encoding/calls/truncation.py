"""Cutting windows (see `framing`) to a length, with Hugging Face's rules."""

from dataclasses import dataclass

import numpy as np

from subword.encoding.calls.template import Template
from subword.encoding.framing import FIRST_LENGTH, FIRST_START, SECOND_LENGTH, SECOND_START
from subword.errors import InputError
from subword.native.arrays import Array


@dataclass(frozen=True)
class Truncation:
    strategy: str
    max_length: int
    stride: int
    from_left: bool
    overflow: bool  # what is cut off becomes further windows

    def __call__(self, windows: Array, template: Template, lengths: Array) -> Array:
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
