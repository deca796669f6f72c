"""Choosing the scanner's cuts: those that all steps allow, less those that a token might cross.

Nearly every pipeline allows a cut before a space, which stays with the text after it. BERT's
allows more: its spaces can be dropped, and its punctuation always stands alone.
"""

from collections.abc import Callable, Sequence

import numpy as np

from subword.native.arrays import Array, code_points
from subword.pipeline import scanner
from subword.pipeline.added import AddedEntry
from subword.pipeline.normalizers.bert import BertNormalizer
from subword.pipeline.normalizers.forms import NFC
from subword.pipeline.normalizers.replace import CLEANING
from subword.pipeline.scanner import JOINS, LETTERS, MARKS, SOLID, SPACES, Cuts, Guards, make_cuts
from subword.pipeline.seam import FOLLOWED, Seam
from subword.pipeline.splitters.roles import BertPreTokenizer
from subword.pipeline.splitters.split import Split
from subword.pipeline.step import Normalizer, Splitter
from subword.pipeline.unicode import (
    CJK,
    CODE_POINTS,
    COMPOSES,
    DELETED,
    EXTENDS,
    MARK,
    PUNCTUATION,
    WHITESPACE,
    WORDLIKE,
    by_code_point,
    flags_of,
    having,
    unicode_table,
)

Patterns = dict[str, AddedEntry]  # by the text that is looked for
# Given a space's mark: the characters that a model may join to it, or None if it may join any.
JoinedBefore = Callable[[str], frozenset[str] | None]
_STAND_INS = "ꙮ¤q7"  # candidates: a letter, a symbol, and so on
NO_CHARACTER = -1  # the stand-in, where it is enough that a later span's origin is not 0


def find_cuts(
    normalizers: Sequence[Normalizer],
    splitters: Sequence[Splitter],
    raw: Patterns,
    normalized: Patterns,
    joined_before: JoinedBefore,
) -> Cuts:
    match normalizers, splitters:
        # Later splitters see only the words of the first, which are the same however text is cut.
        case (*before, BertNormalizer() as bert), (BertPreTokenizer(), *later):
            is_plain = all(isinstance(step, Split) for step in later)
            if is_plain and tuple(before) in ((), (NFC(),), CLEANING, (*CLEANING, NFC())):
                return _berts_cuts(normalizers, bert, raw, normalized)

    seam = Seam()
    maker = _GuardMaker()
    _keep_tokens_whole(seam, raw, maker)
    for normalizer in normalizers:
        normalizer.limit_cuts(seam)
    _keep_tokens_whole(seam, normalized, maker)
    for splitter in splitters:
        splitter.limit_cuts(seam)
    if (seam.allowed & ~seam.parted).any():  # a word goes on across the cut, as in Llama 2
        joined = joined_before(seam.spaces[0]) if len(set(seam.spaces)) == 1 else None
        if joined is None:
            seam.forbid_all()
        else:
            seam.forbid_after("".join(joined))

    spelt = "".join([*raw, *normalized])
    stand_in = NO_CHARACTER if seam.first_space_differs else 0
    if seam.start_differs:  # the text after a raw token has a start too
        seam.allowed[[ord(pattern[-1]) for pattern in raw if ord(pattern[-1]) < FOLLOWED]] = False
        is_usable = seam.allowed & ~seam.may_end_in(spelt)
        stand_in = next((code for code in map(ord, _STAND_INS) if is_usable[code]), 0)
        seam.allowed &= bool(stand_in)

    classes = np.zeros(CODE_POINTS, np.uint8)
    if seam.fine_classes is not None:
        classes[:FOLLOWED] = seam.fine_classes
        _keep_marks_in_tokens(classes, spelt, [*raw.values(), *normalized.values()])
    classes[:FOLLOWED] = np.maximum(classes[:FOLLOWED], SOLID) * seam.allowed
    style = scanner.PUNCTUATION_LEADS if seam.punctuation_leads else scanner.KEEPS_SPACES
    return make_cuts(style, classes, maker.guards(), stand_in)


def _is_space(text: str) -> bool:
    return bool(text) and bool(flags_of(text)[0] & WHITESPACE)


class _GuardMaker:
    """For `New York`: no cut at a space that has `w` before it and `Y` after it."""

    def __init__(self) -> None:
        self._bits = np.zeros((2, FOLLOWED + 1), np.uint16)
        self._count = 0

    def add(self, seam: Seam, neighbours: set[tuple[str, str]]) -> None:
        """A neighbour of "" is any character."""
        for before, after in sorted(neighbours):
            bit = np.uint16(1 << self._count % scanner.GUARD_BITS)
            self._count += 1
            self._bits[0, :-1] |= seam.may_end_in(before) * bit if before else bit
            self._bits[1, :-1] |= seam.may_go_on_with(after) * bit if after else bit
            self._bits[:, -1] |= bit

    def guards(self) -> Guards | None:
        if not self._count:
            return None
        traits = unicode_table().traits
        attaches = (traits["cluster"] >= EXTENDS) | (traits["flags"] & (COMPOSES | MARK) != 0)
        return Guards(self._bits[0], self._bits[1], by_code_point(attaches)[: FOLLOWED + 1])


def _around(pattern: str, spaces: str) -> set[tuple[str, str]]:
    """The neighbours of each space in a token."""
    if set(spaces).isdisjoint(pattern):  # as for most of what may be thousands
        return set()
    return {
        (pattern[max(place - 1, 0) : place], pattern[place + 1 : place + 2])
        for place, character in enumerate(pattern)
        if character in spaces
    }


def _keep_tokens_whole(seam: Seam, patterns: Patterns, maker: _GuardMaker) -> None:
    """A token gives up only the cuts inside its own text, and in the spaces that it swallows."""
    neighbours = set()
    ends = set()
    in_spaces = False
    for pattern, token in patterns.items():
        for before, after in _around(pattern, seam.spaces):
            if _is_space(before):
                in_spaces = True
            elif before or token.single_word:  # which looks at what comes before it
                neighbours.add((before, after))
        in_spaces |= token.lstrip or token.rstrip
        if token.rstrip:
            ends.add(pattern[-1])
    if in_spaces:
        seam.forbid_after(having(WHITESPACE))
    if ends:
        seam.forbid_after("".join(ends))
    if any(t.single_word for t in patterns.values()) and (flags_of(seam.spaces) & WORDLIKE).any():
        seam.forbid_all()
    maker.add(seam, neighbours)


def _keep_marks_in_tokens(classes: Array, spelt: str, tokens: list[AddedEntry]) -> None:
    """Punctuation that a token holds, or looks at, is no longer a place to cut."""
    codes = code_points(spelt)
    classes[codes[classes[codes] == MARKS]] = JOINS
    if any(token.single_word for token in tokens):
        wordlike = having(WORDLIKE)
        classes[wordlike & (classes == MARKS)] = JOINS
        edges = code_points("".join(t.content[0] + t.content[-1] for t in tokens if t.single_word))
        classes[edges[~wordlike[edges] & (classes[edges] == LETTERS)]] = JOINS


def _berts_cuts(
    normalizers: Sequence[Normalizer], bert: BertNormalizer, raw: Patterns, normalized: Patterns
) -> Cuts:
    """Spaces are dropped, and punctuation and CJK characters are spans of their own.

    That is, unless an added token holds the character, swallows it, or looks at it as a neighbour.
    """
    table = unicode_table()
    tokens = [*raw.values(), *normalized.values()]
    flags = table.traits["flags"]
    spaced_out = CJK if bert.handle_chinese_chars else 0
    is_space = flags & (WHITESPACE | DELETED) == WHITESPACE
    by_kind = np.select([is_space, flags & (PUNCTUATION | spaced_out) != 0], [SPACES, MARKS], JOINS)
    spelt = code_points("".join([*normalized, *(token.content for token in tokens)]))

    joins = np.zeros(len(flags), bool)
    if any(_is_space(t.content[0]) or _is_space(t.content[-1]) for t in tokens):
        joins |= flags & CJK != 0  # its added spaces could be part of a match
        # Otherwise it is no matter who swallows a space, since all are dropped.
        joins |= is_space & any(token.lstrip or token.rstrip for token in tokens)
    for is_normalized in {token.normalized for token in tokens if token.single_word}:
        set_apart = spaced_out if is_normalized else 0
        joins |= flags & (WORDLIKE | set_apart) == WORDLIKE
    # Some marks are other marks once normalised: U+037E becomes a semicolon.
    becomes = table.parts[table.traits["first_part"]]
    joins |= (table.traits["part_count"] == 1) & np.isin(becomes, spelt) & ~is_space

    classes = by_code_point(np.where(joins, JOINS, by_kind).astype(np.uint8))
    classes[spelt[classes[spelt] == MARKS]] = JOINS
    if NFC() in normalizers:
        classes[code_points("<=>")] = JOINS  # NFC joins them to U+0338, as in ≠
    return make_cuts(scanner.DROPS_SPACES, classes, _berts_guards(normalizers, raw, normalized), 0)


def _berts_guards(
    normalizers: Sequence[Normalizer], raw: Patterns, normalized: Patterns
) -> Guards | None:
    contents = "".join(token.content for token in (*raw.values(), *normalized.values()))
    if not (flags_of(contents) & WHITESPACE).any():
        return None
    seam = Seam()
    maker = _GuardMaker()
    spaces = "".join(map(chr, np.flatnonzero(having(WHITESPACE)).tolist()))
    for steps, patterns in (((), raw), (normalizers, normalized)):
        for step in steps:
            step.limit_cuts(seam)
        spaced = [pattern for pattern, token in patterns.items() if _around(token.content, spaces)]
        maker.add(seam, set().union(*(_around(pattern, spaces) for pattern in spaced)))
    return maker.guards()
