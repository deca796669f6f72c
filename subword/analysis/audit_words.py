"""Proving that no word of a pipeline holds a given text.

The text is followed backwards through the splitters. Each rules it out, or says what the word that
it was given must have held. What is left must be able to come out of the normalizers.

Every test errs on one side: in doubt, as with a step that it does not know, the text may occur.
"""

import codecs
import functools
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import regex

from subword.errors import InputError
from subword.native.arrays import Array, code_points
from subword.pipeline import normalizers
from subword.pipeline.added import AddedEntry
from subword.pipeline.chars import CHAR, END
from subword.pipeline.finder import normalized_texts
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.regex_syntax import Outline, Parser
from subword.pipeline.spelling import STAND_INS, token_bytes
from subword.pipeline.splitters.byte_level import PREFIX_SPACE, ByteLevel
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.splitters.roles import ALONE, BEHAVIORS, ENDS, JOINS, LEADS, RUN, roles_with
from subword.pipeline.splitters.split import COMPILED, Split
from subword.pipeline.step import Normalizer, Splitter
from subword.pipeline.unicode import CJK, CODE_POINTS, UNASSIGNED, compositions, flags_of, having

SOME = "\ud800"  # stands for one character, which may be any. No text holds a surrogate.
NOT_UTF8 = "not UTF-8"
SPLIT = "split apart"
NORMALISED = "normalised away"
ADDED = "holds an added token"

# Given part of a word that a step gives: part of the word that it took, or None if there is none.
_Undo = Callable[[str], str | None]


class PossibleWords:
    """The words that a pipeline may give, once its added tokens are taken out of the text."""

    def __init__(self, pipeline: Pipeline, added: Collection[AddedEntry] = ()) -> None:
        self._taken_out = _always_found(added, pipeline.normalizers)
        self._undoing = [undo for step in pipeline.splitters for undo in _undoing(step)][::-1]
        self._lacking = _never_given(pipeline.normalizers)
        last = pipeline.normalizers[-1] if pipeline.normalizers else None
        self._form = last if isinstance(last, _FORMS) else None
        rewrites = any(isinstance(step, Metaspace | ByteLevel) for step in pipeline.splitters)
        spaces_cjk = isinstance(last, normalizers.BertNormalizer) and last.handle_chinese_chars
        self._is_cjk = having(CJK).tobytes() if spaces_cjk and not rewrites else None

    def why_not(self, text: str) -> str | None:
        """Why no word holds `text`; None if one may."""
        if self._is_cjk and not text.isascii():
            spaced = _with_cjk_spaced(text, self._is_cjk)
            if spaced is None:
                return SPLIT
            text = spaced
        for undo in self._undoing:
            earlier = undo(text) if text else text
            if earlier is None:
                return NOT_UTF8 if undo is _from_bytes else SPLIT
            text = earlier
        if self._taken_out.search(text):
            return ADDED
        if any(self._lacking[ord(character)] for character in text):
            return NORMALISED
        if self._form and not text.isascii():  # any part of a normal form is in that form
            parts = text.split(SOME)
            if normalized_texts([self._form], parts) != parts:
                return NORMALISED
        return None


def _always_found(added: Collection[AddedEntry], steps: tuple[Normalizer, ...]) -> regex.Pattern:
    """Matches the added tokens that no normalised text keeps.

    A special token may be read as text, and a whole word may be touched. Such a match is passed
    over whole, and so is any other token that starts within it.
    """
    spellings = normalized_texts(steps, [token.content for token in added])
    passed_over = ""
    always = []
    for token, spelling in zip(added, spellings, strict=True):
        if token.special or token.single_word:
            passed_over += spelling
        elif spelling and (token.normalized or not steps):
            always.append(spelling)
    sources = [regex.escape(text) for text in always if text[0] not in passed_over]
    return regex.compile("|".join(sources) or "(?!)")


# Normalizers

_FORMS = (normalizers.NFC, normalizers.NFD, normalizers.NFKC, normalizers.NFKD)
_ONE_BY_ONE = (
    normalizers.BertNormalizer,
    normalizers.Lowercase,
    normalizers.StripAccents,
    normalizers.Nmt,
    normalizers.Prepend,
    normalizers.NFD,
    normalizers.NFKD,
)


def _with_cjk_spaced(text: str, is_cjk: bytes) -> str | None:
    """The text with a space on each side of a CJK character; None if it has another there."""
    characters = list(text)
    for place, character in enumerate(text):
        for beside in (place - 1, place + 1):
            if is_cjk[ord(character)] and 0 <= beside < len(text):
                if text[beside] not in (" ", SOME):
                    return None
                characters[beside] = " "
    return "".join(characters)


@functools.lru_cache(maxsize=4)
def _never_given(steps: tuple[Normalizer, ...]) -> bytes:
    """By code point: whether no normalised text has it."""
    possible = np.ones(CODE_POINTS, bool)
    for step in steps:
        possible[0xD800:0xE000] = False
        given = _given_by(step, np.flatnonzero(possible))
        possible[:] = False
        possible[given] = True
    possible[ord(SOME)] = True
    return (~possible).tobytes()


def _given_by(step: Normalizer, codes: Array) -> Array:
    """Every character that the step may give for a text of `codes`, and perhaps more."""
    if isinstance(step, _ONE_BY_ONE):
        return _each_alone(step, codes)
    if isinstance(step, normalizers.NFC | normalizers.NFKC):
        parts = _each_alone(normalizers.NFKD() if step.is_compatible else normalizers.NFD(), codes)
        return np.append(parts, compositions()[:, 2])
    if isinstance(step, normalizers.Precompiled):  # a key may be several characters
        return np.append(_each_alone(step, codes), step._charsmap.replacements)  # noqa: SLF001
    if isinstance(step, normalizers.Replace):
        if step.pattern.is_a_list:
            return _each_alone(step, codes)
        return np.append(codes, code_points(step.content))
    return codes if isinstance(step, normalizers.Strip) else np.arange(CODE_POINTS)


def _each_alone(step: Normalizer, codes: Array) -> Array:
    chars = np.zeros(2 * len(codes), CHAR)
    chars["code"][::2] = codes
    chars["code"][1::2] = END
    given = step.apply(chars)["code"]
    return given[given >= 0]


# Splitters


def _undoing(step: Splitter) -> list[_Undo]:
    """A function for each thing that the step does, in the order in which it does them."""
    if isinstance(step, ByteLevel):
        first: list[Splitter] = [PREFIX_SPACE] if step.add_prefix_space else []
        if step.use_regex:
            first.append(Split(Pattern(NAMED["gpt2"].source), "Isolated"))
        return [*(undo for part in first for undo in _undoing(part)), _from_bytes]
    if isinstance(step, Metaspace):
        return [functools.partial(_from_marks, step)]
    if isinstance(step, Split):
        return [_undo_split(step)]
    if hasattr(step, "roles"):
        return [_by_roles(step.roles())]
    return [_unknown]


def _unknown(text: str) -> str:
    return ""


_STAND_INS = frozenset(STAND_INS)
_CONTINUATIONS = bytes(range(0x80, 0xC0))


def _from_bytes(text: str) -> str | None:
    """A character that is cut short at either end becomes `SOME`."""
    known = text.strip(SOME)
    if SOME in known:
        return ""
    if not _STAND_INS.issuperset(known):
        return None
    data = token_bytes(known)
    rest = data.lstrip(_CONTINUATIONS)
    try:
        middle, used = codecs.utf_8_decode(rest, "strict", False)
    except UnicodeDecodeError:
        return None
    tail = rest[used:]
    can_end = any((tail + fill * 3).decode(errors="ignore") for fill in (b"\x80", b"\xbf"))
    if len(data) - len(rest) > 3 or (tail and not can_end):
        return None
    before = SOME if len(rest) < len(data) or text.startswith(SOME) else ""
    after = SOME if tail or (middle and text.endswith(SOME)) else ""
    return before + middle + after


def _from_marks(step: Metaspace, text: str) -> str | None:
    mark = step.replacement
    if (step.split and mark in text[1:]) or (mark != " " and " " in text):
        return None
    if step.prepend_scheme != "never" and text[0] in (mark, SOME):
        text = text[1:]
    return text if mark == " " else text.replace(mark, SOME)  # a space, or the mark itself


_ONE_WORD = regex.compile(f"[{LEADS}?]?[{JOINS}?]*{ENDS}?|[{RUN}?]+|{ALONE}")


def _by_roles(roles: Array) -> _Undo:
    """The text is spelt in its characters' roles, as digits, and `SOME` as a question mark."""
    table = bytearray((roles + ord("0")).tobytes())
    table[ord(SOME)] = ord("?")
    return lambda text: text if _ONE_WORD.fullmatch(text.translate(table)) else None


def _undo_split(step: Split) -> _Undo:
    if length := step.stretch_length:
        return lambda text: text if len(text) <= length else None
    if step.pattern.character and not step.invert:
        return _by_roles(roles_with(step.pattern.character, BEHAVIORS[step.behavior]))
    try:
        return _RegexWords(step).undo
    except (InputError, regex.error):
        return lambda text: text


_PLACE = regex.compile(r"\(\?<?[=!]|[$^]|\\[zZAbB]")
_POSSESSIVE = regex.compile(r"(?<=[*+?])\+")
_PLAIN_LETTERS = regex.compile(r"[A-Za-z']|\[[A-Za-z]+\]")
_SECONDS = 1.0


@dataclass
class _Rewriter(Parser):
    """Respells a pattern's atoms and its tests of a place, and lets it give back what it took."""

    atom: str = "{}"
    place: str = ""
    was_possessive: bool = False

    def _element(self) -> Outline:
        start = self.position
        outline = super()._element()
        if _PLACE.match(self.pattern, start):
            outline.source = self.place
        elif self.pattern.startswith("(?>", start):
            outline.source = "(?:" + outline.source.removeprefix("(?>")
            self.was_possessive = True
        elif self.pattern[start] != "(":
            outline.source = self.atom.format(outline.source)
        return outline

    def _repeated(self, part: Outline) -> Outline:
        source = part.source
        part.source = "X"
        part = super()._repeated(part)
        repeats, count = _POSSESSIVE.subn("", part.source)
        self.was_possessive |= count > 0
        part.source = repeats.replace("X", source)
        return part


class _RegexWords:
    r"""A word is a match, a gap between two, or one of each, as the step's behavior says.

    A text is part of a match if it matches a looser pattern, whose atoms may be left out at the
    text's two ends: `'ll` becomes `(?:'|\A|\Z)(?:l|\A|\Z)(?:l|\A|\Z)`. It is no part of a gap if it
    holds something that matches wherever it stands.
    """

    def __init__(self, step: Split) -> None:
        pattern = step.pattern
        is_python = pattern.kind == "Python"
        source = regex.escape(pattern.source) if pattern.kind == "String" else pattern.source
        loose = _Rewriter(source, is_python, atom=rf"(?:{SOME}|{{}}|\A|\Z)", place="(?:)")
        sure = _Rewriter(source, is_python, place="(?!)")
        self._in_match = regex.compile(loose.parse().source, regex.VERSION1)
        self._sure_match = regex.compile(sure.parse().source, regex.VERSION1)
        self._step = step
        self._ignores_case = loose.ignores_case
        self._has_gaps = pattern not in COMPILED
        self._knows_gaps = not (sure.was_possessive or is_python or pattern.may_match_nothing)
        self._is_known = (
            pattern._is_understood  # noqa: SLF001
            and all(map(_PLAIN_LETTERS.fullmatch, loose.caseless_atoms))
            and step.behavior != "Contiguous"
        )

    def undo(self, text: str) -> str | None:
        try:
            may_occur = not self._is_known or self._fits(text) or self._is_odd(text)
        except TimeoutError:
            self._is_known = False
            may_occur = True
        return text if may_occur else None

    def _fits(self, text: str) -> bool:
        delimits, lies_between = self._may_match, self._may_be_gap
        if self._step.invert:
            delimits, lies_between = lies_between, delimits
        if self._step.behavior == "Removed":
            return lies_between(text)
        if delimits(text) or lies_between(text):
            return True
        halves = ((text[:cut], text[cut:]) for cut in range(1, len(text)))
        if self._step.behavior == "MergedWithNext":
            return any(delimits(first) and lies_between(second) for first, second in halves)
        if self._step.behavior == "MergedWithPrevious":
            return any(lies_between(first) and delimits(second) for first, second in halves)
        return False

    def _may_match(self, text: str) -> bool:
        return bool(self._in_match.fullmatch(text, timeout=_SECONDS))

    def _may_be_gap(self, text: str) -> bool:
        if not (self._has_gaps and self._knows_gaps):
            return self._has_gaps
        return not any(self._sure_match.search(part, timeout=_SECONDS) for part in text.split(SOME))

    def _is_odd(self, text: str) -> bool:
        """Whether `ß` could match as `ss`, or a character is too new to have a settled class."""
        if self._ignores_case and len(text.casefold()) > len(text):
            return True
        known = text.replace(SOME, "")
        return bool(regex.search(r"\p{Cn}", known) or (flags_of(known) & UNASSIGNED).any())
