"""Splitting at the matches of a string or a regex."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from subword.native.arrays import Array, ranges
from subword.native.intrinsics import wide
from subword.native.jit import helper, kernel
from subword.pipeline.patterns import Pattern
from subword.pipeline.seam import Seam
from subword.pipeline.splitters.digits import DIGIT_GROUPS, DigitGroups
from subword.pipeline.splitters.named import EVERY_PATTERN, CompiledPattern
from subword.pipeline.splitters.roles import (
    ALONE,
    BEHAVIORS,
    DROPPED,
    ENDS,
    LEADS,
    RUN,
    Digits,
    limit_cuts_by_roles,
    roles_with,
    split_by_roles,
)
from subword.pipeline.splitters.space_runs import APART, LEADING, SpaceRuns
from subword.pipeline.step import Json, Splitter
from subword.pipeline.words import Words, add_word, split_by

COMPILED = {Pattern(source): compiled for source, compiled in EVERY_PATTERN.items()}
# These leave text between their matches, so each is compiled for one behavior.
_WITH_GAPS: dict[tuple[Pattern, str], DigitGroups | SpaceRuns] = {
    **{(Pattern(groups.source), "Isolated"): groups for groups in DIGIT_GROUPS.values()},
    **{(Pattern(runs.source), runs.behavior): runs for runs in (LEADING, APART)},
}
LONGEST_STRETCH = 100_000  # the most repeats that tokenizers' regex engine takes
_STRETCHES = re.compile(r"\[\\s\\S\]\{1,([1-9][0-9]{0,5})\}")


class Stretches(NamedTuple):
    """Cuts long words into stretches. It is written as a Split, so that any reader does so too.

    WordPiece needs it. Its longest match costs tokenizers the cube of a word's length, which is why
    that library takes a long word as unknown.
    """

    length: int

    @classmethod
    def of(cls, pattern: Pattern) -> "Stretches | None":
        """What `pattern` stands for, if it is the `source` of one."""
        match = _STRETCHES.fullmatch(pattern.source)
        return cls(int(match[1])) if match and pattern.kind == "Regex" else None

    @property
    def source(self) -> str:
        return rf"[\s\S]{{1,{self.length}}}"

    def apply(self, words: Words) -> Words:
        lengths = words.ranges["stop"] - words.ranges["start"]
        if lengths.max(initial=0) <= self.length:
            return words
        is_added = words.ranges["added"] >= 0
        counts = np.where(is_added, 1, -(-lengths.astype(np.int64) // self.length))
        parts = np.repeat(words.ranges, counts)
        parts["start"] += self.length * ranges(np.zeros_like(counts), counts)
        stops = np.minimum(parts["stop"], parts["start"] + self.length)
        parts["stop"] = np.where(parts["added"] >= 0, parts["stop"], stops)
        return Words(words.chars, parts)

    def limit_cuts(self, seam: Seam) -> None:
        """Stretches count from the start of a word, so a cut must be at one."""
        seam.forbid_all()


@dataclass(frozen=True)
class Split(Splitter):
    """The matches are delimiters, and `behavior` is their role. `invert` makes the rest so."""

    pattern: Pattern
    behavior: str
    invert: bool = False
    choices: ClassVar = {"behavior": list(BEHAVIORS)}

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(Pattern.from_json(entry["pattern"]), entry["behavior"], entry["invert"])

    def to_json(self) -> Json:
        return super().to_json() | {"pattern": self.pattern.to_json()}

    @property
    def _role(self) -> int:
        return BEHAVIORS[self.behavior]

    @property
    def _keeps_only_matches(self) -> bool:
        return self._role == DROPPED and self.invert

    @property
    def _compiled(self) -> CompiledPattern | Stretches | DigitGroups | SpaceRuns | None:
        if not self.invert and (self.pattern, self.behavior) in _WITH_GAPS:
            return _WITH_GAPS[self.pattern, self.behavior]
        # The others leave nothing between their matches, so two behaviors come to the same.
        if self._role != ALONE and not self._keeps_only_matches:
            return None
        return COMPILED.get(self.pattern) or Stretches.of(self.pattern)

    @classmethod
    def into_stretches(cls, length: int) -> "Split":
        return cls(Pattern(Stretches(length).source), "Isolated")

    @property
    def stretch_length(self) -> int | None:
        """The length that `into_stretches` was given, if this is such a step."""
        found = Stretches.of(self.pattern)
        return found.length if found and self == self.into_stretches(found.length) else None

    @property
    def _roles(self) -> Array | None:
        character = self.pattern.character
        return roles_with(character, self._role) if character and not self.invert else None

    def check(self) -> None:
        if not self._compiled:
            self.pattern.compiled  # noqa: B018

    def apply(self, words: Words) -> Words:
        if self._compiled:
            return self._compiled.apply(words)
        if self._roles is not None:
            return split_by_roles(words, self._roles)
        return split_by(_split, words, *self.pattern.matches(words), self._role, self.invert)

    def limit_cuts(self, seam: Seam) -> None:
        if self._compiled:
            self._compiled.limit_cuts(seam)
        elif self._roles is not None:
            limit_cuts_by_roles(seam, self._roles)
        elif not seam.parted.all() and self.pattern.keep_matches_whole(seam):
            if self._role not in (ALONE, DROPPED):  # a piece's fate depends on its neighbour
                seam.forbid_all()
            elif self._keeps_only_matches or self.pattern.always_matches_at(seam.spaces):
                seam.part()
            else:
                seam.part(unless_after=np.logical_not(self.pattern.matched_alone()))
        seam.forbid_fine_cuts()


RUNS_LEAD = Split(Pattern(LEADING.source), LEADING.behavior)
RUNS_APART = Split(Pattern(APART.source), APART.behavior)


def digit_splitter(digits: int | str) -> Splitter:
    """The step that makes a word of each group of digits."""
    if digits == 1:
        return Digits(individual_digits=True)
    return Split(Pattern(DIGIT_GROUPS[digits].source), "Isolated")


@helper
def _joins(role: int, was_delimiter: bool, is_delimiter: bool) -> bool:
    """Whether a piece belongs to the same word as the one before it."""
    if role == RUN:
        return was_delimiter == is_delimiter
    return was_delimiter != is_delimiter and role == (ENDS if is_delimiter else LEADS)


@kernel
def _split(
    chars: Array, words: Array, out: Array, matches: Array, counts: Array, role: int, invert: bool
) -> int:
    """Take each word as pieces, matches and the gaps between, and join or drop them by `role`."""
    count = match = 0
    for number in range(len(words)):
        word, last_match = words[number], match + counts[number]
        if word.added >= 0:
            count = add_word(out, count, word.start, word.stop, word.text, word.added)
            continue
        position, is_open, was_delimiter = wide(word.start), False, False
        while position < word.stop or match < last_match:
            is_match = match < last_match and matches[match, 0] == position
            stop = matches[match, wide(is_match)] if match < last_match else wide(word.stop)
            is_delimiter, match = is_match != invert, match + is_match
            if is_open and _joins(role, was_delimiter, is_delimiter):
                out[count - 1].stop = stop
            else:
                is_open = stop > position and not (is_delimiter and role == DROPPED)
                if is_open:
                    count = add_word(out, count, position, stop, word.text, word.added)
            position, was_delimiter = stop, is_delimiter
    return count
