"""Working out where a pipeline lets text be cut.

The usual cut is before a space: `the| cat`. A `Seam` is that place, followed through the steps for
every character that could stand before it. XLM-R's steps say: "`Ａ` is now `A`" (Precompiled),
"a word ends here in any case" (WhitespaceSplit). GPT-2's say: "not after whitespace; otherwise a
word ends here; and one ends between a letter and a comma too". What is left is safe.
"""

from collections.abc import Callable, Iterable

import numpy as np

from subword.native.arrays import Array, code_points
from subword.pipeline.chars import CHAR, END
from subword.pipeline.unicode import CODE_POINTS

FOLLOWED = 0x20000  # there is no cut after a later code point, which keeps these arrays small
UNKNOWN = -1  # any character, or none

CharacterSet = Array | str  # a flag for each code point, or the characters themselves


def _may_be(codes: Array, characters: CharacterSet) -> Array:
    if isinstance(characters, str):
        flags = np.zeros(CODE_POINTS, bool)
        flags[code_points(characters)] = True
        characters = flags
    return characters.take(codes, mode="clip") | (codes < 0) | (codes >= len(characters))


class Seam:
    """Each array has an item for each code point of the original text, up to `FOLLOWED`."""

    def __init__(self) -> None:
        self.spaces = " "  # what the space may have become
        self.allowed = np.ones(FOLLOWED, bool)  # no step has objected to a cut after it
        self.parted = np.zeros(FOLLOWED, bool)  # a word ends there, so no later step can object
        self.start_differs = False  # some step treats the start of a text in its own way
        self.first_space_differs = False  # some step does, but knows the start by its origin
        # Cuts without a space, between letters and punctuation: the scanner's class for each.
        self.fine_classes: Array | None = None
        self.punctuation_leads = False  # no such cut after punctuation, only before it
        self.untouched = np.ones(FOLLOWED, bool)  # no step has changed it, or could join it
        # What the text before the space now ends with, and the text after it starts with.
        self._last = self._first = np.arange(FOLLOWED, dtype=np.int32)
        # Where the end depends on more than one character, it may be any of `_last[FOLLOWED:]`.
        self._is_blurred = np.zeros(FOLLOWED, bool)

    def may_end_in(self, characters: CharacterSet) -> Array:
        found = _may_be(self._last, characters)
        return found[:FOLLOWED] | (self._is_blurred & found[FOLLOWED:].any())

    def may_go_on_with(self, characters: CharacterSet) -> Array:
        return _may_be(self._first, characters)

    def forbid_after(self, characters: CharacterSet) -> None:
        self.allowed &= self.parted | ~self.may_end_in(characters)

    def forbid_all(self) -> None:
        self.allowed &= self.parted

    def part(self, unless_after: CharacterSet | None = None) -> None:
        """A word ends at the seam."""
        self.parted |= True if unless_after is None else ~self.may_end_in(unless_after)

    def allow_fine_cuts(self, classes: Array, punctuation_leads: bool) -> None:
        if self.fine_classes is None:
            self.fine_classes = classes[:FOLLOWED] * self.untouched
            self.punctuation_leads = punctuation_leads

    def forbid_fine_cuts(self) -> None:
        self.untouched[:] = False

    def follow(self, apply: Callable[[Array], Array]) -> None:
        """For a normalizer that changes each character on its own: see what it makes of each."""
        probes = np.zeros(2 * FOLLOWED, CHAR)
        probes["code"][::2] = np.arange(FOLLOWED)
        probes["code"][1::2] = END
        codes = apply(probes)["code"]
        stops = np.flatnonzero(codes == END)
        starts = np.append(0, stops[:-1] + 1)
        # A deleted character leaves an END in either place, which is UNKNOWN too.
        lasts = np.append(codes[stops - 1], UNKNOWN)
        firsts = np.append(codes[starts], UNKNOWN)
        is_single = np.append(stops - starts == 1, False)
        self.untouched &= (is_single & (lasts == np.arange(len(lasts))))[:FOLLOWED]
        self._last = lasts[np.minimum(self._last, FOLLOWED)]
        self._first = firsts[np.minimum(self._first, FOLLOWED)]
        spaces = np.minimum(code_points(self.spaces), FOLLOWED)
        if is_single[spaces].all():
            self.spaces = "".join(map(chr, firsts[spaces].tolist()))
        else:
            self.forbid_all()

    def replace_last(self, old: str, new: str) -> None:
        """Text that ended in one character now ends in another."""
        self._last = np.where(self._last == ord(old), np.int32(ord(new)), self._last)

    def blur_after(self, characters: CharacterSet, others: Iterable[int] | Array) -> None:
        """Text that ends in one of these characters may now end in one of the `others`."""
        affected = self.may_end_in(characters)
        self._is_blurred |= affected
        self.untouched &= ~affected
        self._last = np.append(self._last, np.array(others, np.int32))

    def forget(self, *, after: CharacterSet = "", before: CharacterSet = "") -> None:
        """What these characters become, at the seam, depends on their neighbours."""
        self._last = np.where(_may_be(self._last, after), UNKNOWN, self._last)
        self._first = np.where(_may_be(self._first, before), UNKNOWN, self._first)
