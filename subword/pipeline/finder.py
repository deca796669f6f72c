"""Running a pipeline: from raw characters, past the added tokens, to words."""

import copy
import functools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.added import AddedEntry, Matcher
from subword.pipeline.chars import END, SPACE, chars_of, decode, text_of
from subword.pipeline.cuts import NO_CHARACTER, JoinedBefore, Patterns, find_cuts
from subword.pipeline.scanner import Cuts
from subword.pipeline.spelling import Spelling
from subword.pipeline.step import Normalizer, Splitter
from subword.pipeline.words import Words, segments

_STAND_IN = -1  # the origin of a character that stands for the text before a span


def normalized_texts(normalizers: Sequence[Normalizer], texts: Sequence[str]) -> list[str]:
    if not texts:  # and no kernel need be compiled
        return []
    chars = chars_of(texts)
    for step in normalizers:
        chars = step.apply(chars)
    text = text_of(chars)
    stops = np.flatnonzero(chars["code"] == END).tolist()
    return [text[start + 1 : stop] for start, stop in zip([-1, *stops], stops, strict=False)]


class WordFinder:
    """Raw added tokens cut the text into segments, and each is normalised alone. Normalised added
    tokens cut it further, and the splitters make words of the rest."""

    def __init__(
        self,
        normalizers: Sequence[Normalizer],
        splitters: Sequence[Splitter],
        spelling: Spelling,
        added: Mapping[AddedEntry, int],
        skip_special: bool = False,
    ) -> None:
        self.contents = [token.content for token in added]
        self._normalizers = normalizers
        self._splitters = splitters
        # For counting, which has no model yet: none that is trained will join text to a mark.
        self._joined_before: JoinedBefore = lambda mark: (
            frozenset(mark) if mark == spelling.space else None
        )
        later = [token for token in added if token.normalized]
        spellings = normalized_texts(normalizers, [token.content for token in later])
        self._raw = _by_pattern((t.content, t) for t in added if not t.normalized)
        self._normalized = _by_pattern(zip(spellings, later, strict=True))

        def matchers(patterns: Patterns) -> list[Matcher]:
            found = {pattern: (token, added[token]) for pattern, token in patterns.items()}
            return [Matcher(found, skip_special)] if found else []

        self._on_chars = [*matchers(self._raw), *normalizers, *matchers(self._normalized)]

    def for_model(self, joined_before: JoinedBefore) -> "WordFinder":
        """A copy that asks a model which cuts it allows inside a word."""
        finder = copy.copy(self)
        vars(finder).pop("cuts", None)
        vars(finder)["_joined_before"] = joined_before
        return finder

    @functools.cached_property
    def cuts(self) -> Cuts:
        return find_cuts(
            self._normalizers, self._splitters, self._raw, self._normalized, self._joined_before
        )

    def split(self, chars: Array) -> Words:
        """The words of whole texts."""
        for step in self._on_chars:
            chars = step.apply(chars)  # type: ignore[attr-defined]
        words = segments(chars)
        for splitter in self._splitters:
            words = splitter.apply(words)
        return words

    def split_spans(self, data: Array) -> Words:
        """The words of spans that were cut by `cuts`, each followed by `END_BYTE`.

        If the start of a text is treated in its own way, a span from further on is put behind a
        stand-in for the text before it, whose traces are then removed. So no step knows of spans.
        """
        chars = decode(data)
        if not self.cuts.stand_in:
            return self.split(chars)
        _move_later_spans(data, chars)
        if self.cuts.stand_in == NO_CHARACTER:
            return self.split(chars)
        starts = np.append(0, np.flatnonzero(chars["code"] == END)[:-1] + 1)
        starts = starts[chars["origin"][starts] > 0]
        chars, ranges = self.split(np.insert(chars, starts, (self.cuts.stand_in, _STAND_IN)))
        real = np.append(np.flatnonzero(chars["origin"] != _STAND_IN), len(chars))
        ranges["start"] = real[real.searchsorted(ranges["start"])]
        return Words(chars, ranges[ranges["start"] < ranges["stop"]])


@kernel
def _move_later_spans(data: Array, chars: Array) -> None:
    """Give the plain space that starts a span the origin 1: it is not at the start of its text."""
    number, starts_span = 0, True
    for byte in data:
        if starts_span and byte == SPACE:
            chars[index(number)].origin = 1
        starts_span = byte == END_BYTE
        number += byte & 0xC0 != 0x80


def _by_pattern(tokens: Iterable[tuple[str, AddedEntry]]) -> Patterns:
    """Of tokens that look the same, the first is found."""
    patterns: Patterns = {}
    for pattern, token in tokens:
        if pattern:
            patterns.setdefault(pattern, token)
    return patterns
