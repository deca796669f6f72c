"""The `pattern` of a Split or a Replace: finding its matches, and the cuts that none can cross."""

import functools
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import regex

from subword.errors import InputError
from subword.frozen import Frozen
from subword.native.arrays import Array, code_points, lengths_of, offsets_of, ranges
from subword.pipeline.regex_syntax import Outline, Parser
from subword.pipeline.seam import FOLLOWED, Seam
from subword.pipeline.shapes import first_of_each_shape, letters_by_sets
from subword.pipeline.unicode import UNASSIGNED, having
from subword.pipeline.words import Words

_LONGEST_PATTERN = 100_000
_NEVER_ASSIGNED = 0x10FFFF
_ASKS_UNICODE = r"\\[pPwWdDbB]|\[:"
# What Python reads otherwise than the parser, in a way that changes which atoms are neighbours.
# It is looked for once the escapes are out of the way.
_ONLY_AS_PYTHON = r"\[\^?\]|\[[^\]]*(\[|&&)|\{(?!\d*,?\d*\})|\{,\}|(?<!^)\(\?-?i\)"
_ESCAPE = r"(?s)\\[pP]\{[^}]*\}|\\."
# What ^, $ and \b ask of a character. The two engines differ on whether the last two are \w.
_ASKED_BY_PLACES = (r"\n", r"\w", r"[\u200c\u200d]", "[²³¹¼½¾]")
_CODE_RANGE = r"\\u([0-9a-f]{4})(?:-\\u([0-9a-f]{4}))?"
_LIST = rf"\[(?:{_CODE_RANGE})+\]"
_FEWEST_WORDS_FOR_SHAPES = 1000  # fewer would not repay working out the pattern's letters
_MOST_SETS = 63  # each is a bit of an int64
_OTHER_CLASS = r"""(?x)
    (?P<class> \[:\^? (?:digit|alnum|punct|word) :\] | \\[pP]\{\^? (?i:xdigit|word) \} )
  | (?: \(\?i\) .* | \(\?i: [^)]* )  # where case is ignored
    (?P<class> \\[pP]\{\^? (?:L[ult]|Upper\w*|Lower\w*) \} | \[:\^? (?:upper|lower) :\] )
"""
# Backtracking into a repeated group can double with each character, so such a search has a limit.
# Others have none, since reading the clock would slow them by half.
_REPEATED_GROUP = r"\)[*+{]"
_SECONDS = 1.0
_SECONDS_A_CHARACTER = 1e-5


def _text(codes: Array) -> str:
    return codes.astype("<i4").tobytes().decode("utf-32-le", "surrogatepass")


@functools.cache
def _too_new() -> Array:
    """By code point: `regex` knows it, but tokenizers' engine, with its older Unicode, does not."""
    flags = having(UNASSIGNED)
    codes = np.flatnonzero(flags)
    for run in regex.finditer(r"\p{Cn}+", _text(codes)):
        flags[codes[run.start() : run.end()]] = False
    return flags


@functools.cache
def _folding_to_several() -> str:
    return "".join(c for c in map(chr, range(0x10000)) if len(c.casefold()) > 1)


def _runs(source: str) -> Any:
    return regex.compile(f"(?:{source})+", regex.VERSION1)


@dataclass(frozen=True)
class Pattern(Frozen):
    source: str
    kind: str = "Regex"  # or "String"; or "Python" for a regex that `regex` takes as it is

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> "Pattern":
        ((kind, source),) = entry.items()
        is_known = kind in ("Regex", "String") and isinstance(source, str)
        if not is_known or len(source.encode()) > _LONGEST_PATTERN:
            raise InputError(f"the pattern {entry!r:.60} is not well formed, or is too long")
        return cls(source, kind)

    def to_json(self) -> dict[str, str]:
        return {"String" if self.kind == "String" else "Regex": self.source}

    @property
    def character(self) -> str | None:
        """The one character that it matches, if that is all it does."""
        return self.source if self.kind == "String" and len(self.source) == 1 else None

    @functools.cached_property
    def _listed(self) -> Array | None:
        """By code point, if it `is_a_list`. The last item is for all later ones."""
        if self.character:
            runs = [(ord(self.character), ord(self.character))]
        elif self.kind == "Regex" and regex.fullmatch(_LIST, self.source):
            found = regex.findall(_CODE_RANGE, self.source)
            runs = [(int(first, 16), int(last or first, 16)) for first, last in found]
        else:
            return None
        flags = np.zeros(max(last for _, last in runs) + 2, bool)
        for first, last in runs:
            flags[first : last + 1] = True
        return flags

    @property
    def is_a_list(self) -> bool:
        r"""Whether it is one character, or a class of `\uXXXX`, which a table can look for."""
        return self._listed is not None

    def places_of_listed(self, codes: Array) -> Array:
        """Where a list's characters are. Negative codes are markers, and never match."""
        assert self._listed is not None
        last = np.uint32(len(self._listed) - 1)
        return np.flatnonzero(self._listed.take(np.minimum(codes.view(np.uint32), last)))

    @functools.cached_property
    def _parsed(self) -> tuple[Parser, Outline]:
        source = regex.escape(self.source) if self.kind == "String" else self.source
        is_python = self.kind == "Python"  # where (?u) asks for what is done anyway
        parser = Parser(source.removeprefix("(?u)") if is_python else source, is_python)
        return parser, parser.parse()

    @property
    def _parser(self) -> Parser:
        return self._parsed[0]

    @property
    def _outline(self) -> Outline:
        return self._parsed[1]

    @functools.cached_property
    def compiled(self) -> Any:
        try:
            if self.kind == "Python":
                return regex.compile(self.source + "")  # refuses what is no string
            return regex.compile(self._outline.source, regex.VERSION1)
        except (regex.error, OverflowError, RecursionError, TypeError) as error:
            raise InputError(f"{self.source!r:.80} is not a valid pattern: {error}.") from error

    @property
    def _is_parsed(self) -> bool:
        """Python's syntax has more than the parser knows."""
        if self.kind != "Python":
            return True
        try:
            return bool(self._parsed)
        except InputError:
            return False

    @property
    def _is_understood(self) -> bool:
        """Whether the parser has read it as the engine will."""
        if self.kind != "Python":
            return True
        return self._is_parsed and not regex.search(
            _ONLY_AS_PYTHON, regex.sub(_ESCAPE, "x", self.source)
        )

    @property
    def may_match_nothing(self) -> bool:
        return self._outline.may_be_empty if self._is_parsed else bool(self.compiled.match(""))

    @property
    def atoms(self) -> set[str]:
        """The parts that match one character each, if letter case matters to all of them."""
        if not self._is_parsed or self._parser.ignores_case:
            return set()
        return self._parser.atoms

    def _as_seen(self, codes: Array) -> str:
        """Text for `compiled`. A character that tokenizers does not know must have no class."""
        if self.kind == "Regex" and regex.search(_ASKS_UNICODE, self.source):
            codes = np.where(_too_new()[codes], _NEVER_ASSIGNED, codes)
        return _text(codes)

    def _search(self, text: str, timeout: float | None = None) -> Iterator[Any]:
        """Empty matches as Oniguruma has them: never where a match has just ended."""
        position = 0
        last_stop = -1
        while position <= len(text):
            match = self.compiled.search(text, position, timeout=timeout)
            if not match:
                return
            if match.end() != last_stop:
                yield match
            position = last_stop = match.end()
            if match.start() == match.end():
                position += 1

    @property
    def other_class(self) -> str | None:
        """A class of it that has other characters to Oniguruma. Stored tokenizers rely on ours."""
        found = regex.search(_OTHER_CLASS, self.source) if self.kind == "Regex" else None
        return found["class"] if found else None

    @functools.cached_property
    def _may_run_on(self) -> bool:
        return self.kind != "String" and bool(regex.search(_REPEATED_GROUP, self.compiled.pattern))

    def _in_time(self, find: Any, text: str) -> list[Any]:
        """`regex` counts the time of all threads. If the others used it up, the search is rerun."""
        allowed = timeout = _SECONDS + _SECONDS_A_CHARACTER * len(text)
        while True:
            start = time.thread_time()
            try:
                return list(find(text, timeout=timeout))
            except TimeoutError:
                if time.thread_time() - start > allowed / 2:
                    raise InputError(
                        f"The pattern {self.source!r:.80} backtracks too much on {text[:40]!r}. "
                        "Write it so that a repeated group can match a text in only one way."
                    ) from None
            timeout *= 4

    def matches(self, words: Words) -> tuple[Array, Array]:
        """The (start, stop) of every match in `words.chars`, and how many each word has."""
        ordinary = words.ordinary()
        if len(ordinary.ranges) < _FEWEST_WORDS_FOR_SHAPES or self._letters is None:
            found, each = self._matches_in(ordinary)
        else:
            firsts, shapes = first_of_each_shape(ordinary, self._letters)
            found, each = self._matches_in(Words(words.chars, ordinary.ranges[firsts]))
            found = found.take(ranges(offsets_of(each)[shapes], each[shapes]), axis=0)
            each = each[shapes]
        counts = np.zeros(len(words.ranges), np.int64)
        counts[words.ranges["added"] < 0] = each
        return found + np.repeat(ordinary.ranges["start"], each)[:, None], counts

    def _matches_in(self, words: Words) -> tuple[Array, Array]:
        """As `matches`, with positions that count from the start of each word."""
        text = self._as_seen(np.maximum(words.chars["code"], 0))
        slices = map(slice, words.ranges["start"].tolist(), words.ranges["stop"].tolist())
        # Giving up the GIL for each short match would cost more than the match.
        find: Any = functools.partial(self.compiled.finditer, concurrent=False)
        if self.kind != "Python" and self.may_match_nothing:
            find = self._search
        if self._may_run_on:
            find = functools.partial(self._in_time, find)
        found = [list(map(regex.Match.span, find(text[part]))) for part in slices]
        edges = np.fromiter(chain.from_iterable(chain.from_iterable(found)), np.int64)
        return edges.reshape(-1, 2), lengths_of(found)

    @functools.cached_property
    def _letters(self) -> Array | None:
        """For `first_of_each_shape`, or None if matches may depend on more than the shape."""
        if not self._is_understood:
            return None
        caseless = [f"(?i:{atom})" for atom in self._parser.caseless_atoms]
        sets = [*self._parser.atoms, *caseless, *_ASKED_BY_PLACES]
        # Where case is ignored, `ß` matches `ss`: it is a letter of its own, and no atom may be it.
        unfolding = _folding_to_several() if caseless else ""
        if len(sets) > _MOST_SETS or any(
            regex.fullmatch(atom, character.casefold(), regex.VERSION1)
            for atom in caseless
            for character in unfolding
        ):
            return None
        letters = letters_by_sets(self._in_runs_of(_runs(source)) for source in sets)
        letters[code_points(unfolding)] = -code_points(unfolding)
        return letters

    def replace(self, text: str, content: str) -> str:
        if self.kind == "String" and self.source:
            return text.replace(self.source, content)
        if not text:
            return text
        seen = self._as_seen(code_points(text))
        found = self._in_time(self._search, seen) if self._may_run_on else self._search(seen)
        edges = [0, *chain.from_iterable(match.span() for match in found), len(text)]
        return content.join(map(text.__getitem__, map(slice, edges[::2], edges[1::2])))

    def growth_with(self, content: str) -> int:
        """The most characters that one can become, when matches are replaced by `content`."""
        return 1 + 2 * len(content) if self.may_match_nothing else max(len(content), 1)

    # Cuts

    def _any_of(self, atoms: Iterable[str]) -> Any:
        source = "|".join(sorted(atoms)) or "(?!)"
        if self._parser.ignores_case:
            source += f"|(?i:{source})"
        return _runs(source)

    @functools.cached_property
    def _every_character(self) -> str:
        return self._as_seen(np.arange(FOLLOWED))

    def _matched_by(self, atoms: Iterable[str]) -> Array:
        return self._in_runs_of(self._any_of(atoms))

    def _in_runs_of(self, runs: Any) -> Array:
        flags = np.zeros(FOLLOWED, bool)
        for run in runs.finditer(self._every_character, concurrent=False):
            flags[run.start() : run.end()] = True
        return flags

    def keep_matches_whole(self, seam: Seam) -> bool:
        """Forbid the cuts that a match might cross or look across. False if that is all of them."""
        seam.forbid_fine_cuts()
        if not self._is_understood or self.may_match_nothing or self._looks_back_at(seam.spaces):
            seam.forbid_all()
            return False
        before_space = [
            lasts
            for lasts, firsts in self._parser.neighbours
            if lasts and self._any_of(firsts).search(seam.spaces)
        ]
        seam.forbid_after(self._matched_by(frozenset().union(*before_space)))
        return True

    def _looks_back_at(self, spaces: str) -> bool:
        r"""Whether it could notice a cut before one of these. To \b, a space is like an end."""
        parser = self._parser
        is_like_an_end = set(spaces) == {" "} and not self.may_start_with(" ")
        return parser.looks_back or (parser.looks_at_edges and not is_like_an_end)

    def may_start_with(self, characters: str) -> bool:
        return bool(self._any_of(self._outline.firsts).search(characters))

    def always_matches_at(self, characters: str) -> bool:
        """Whether a match starts at each of these, whatever follows."""
        gives_back = not regex.search(r"[*+?]\+|\(\?>", self.source)
        is_plain = gives_back and not self._parser.looks_ahead
        return is_plain and all(map(self.compiled.match, characters))

    def characters(self) -> Array:
        return self._matched_by(self._parser.atoms)

    def last_characters(self) -> Array:
        return self._matched_by(self._outline.lasts)

    def matched_alone(self) -> Array:
        """By code point: whether that character, with nothing after it, is a match."""
        if self._parser.looks_at_edges:  # what comes before it matters too
            return np.zeros(FOLLOWED, bool)
        found = map(self.compiled.match, self._every_character)
        return np.fromiter(map(bool, found), bool, FOLLOWED)
