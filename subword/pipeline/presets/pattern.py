"""A pre-tokenizer for users' own splitting rules."""

import functools
import unicodedata
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass

import regex

from subword.errors import warn
from subword.pipeline.patterns import Pattern
from subword.pipeline.presets.bert_options import WithBertOptions
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.splitters.split import Split

# One element of the syntax that means the same to `regex` and to Hugging Face's Oniguruma.
_PORTABLE = regex.compile(
    r"""
      (?P<escape> \\ (?: [sStnrf] | u[0-9a-fA-F]{4} | x[0-7][0-9a-fA-F] | [^0-9a-zA-Z] ) )
    | \[ \^? (?: (?&escape) | (?! && | -- ) [^\[\]\\] )+ \]
    | \( (?: \? [:=!] | (?! [?*] ) )
    | (?: [*+?] \?? | \{ \d+ , \d* \} \?? | \{ \d+ \} ) (?! [*+?{] )
    | [^\\\[\](){}*+?^$] | \)
    """,
    regex.VERBOSE,
)
_CAPITAL_CLASS = regex.compile(r"\\p\{(?:\w+=)?(?:L[ut]|Upper\w*)\}|\[:upper:\]", regex.IGNORECASE)
_CODE = regex.compile(r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4}))")
# Capitals that stand for none: in the names of classes and groups, in escapes, and in flags.
_SYNTAX = regex.compile(r"\\[pPN]\{[^}]*\}|\\[pP].|\\U\w{8}|\\.|\(\?P?[<=]\w+[>)]|\(\?V\d\)")
_CLASS = regex.compile(r"\[[^\]]*\]")
_RANGE = regex.compile(r"([^\[])-([^\]])")


@dataclass(frozen=True)
class PatternTokenizer(WithBertOptions):
    r"""The matches of a `regex` pattern are the words, and the rest is dropped.

    >>> PatternTokenizer(r"[\u4e00-\u9fff]|[a-z0-9]+").tokenize("我 喜欢 AI！")
    ['我', '喜', '欢', 'ai']

    Args:
        pattern: A pattern of the `regex` module. It sees the text after the other options.
        do_lower_case: Whether to lower-case the text. By default yes, unless the pattern names a
            capital.
        never_split: Words that stay whole, in their own spelling, each with its own id.
        strip_accents: Whether to remove every non-spacing mark. None follows `do_lower_case`.
        nfc: Whether to compose the text when accents are kept.
        tokenize_chinese_chars: Whether to put spaces around each CJK character.
        clean_text: As for `BasicTokenizer`.
    """

    pattern: str
    _: KW_ONLY
    do_lower_case: bool | None = None
    never_split: Iterable[str] = ()
    strip_accents: bool | None = False
    nfc: bool = True
    tokenize_chinese_chars: bool = False
    clean_text: bool | str = False

    def __post_init__(self) -> None:
        self._pattern.compiled  # noqa: B018  (an error, if it is no pattern at all)
        if self.do_lower_case is None:
            object.__setattr__(self, "do_lower_case", not _names_a_capital(self.pattern))
        super().__post_init__()
        self.warn_unless_portable()
        self._warn_of_letters_never_seen()

    @functools.cached_property
    def _pattern(self) -> Pattern:
        return Pattern(self.pattern, "Python")

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.normalizers(), (Split(self._pattern, "Removed", invert=True),))

    def _warn_of_letters_never_seen(self) -> None:
        """Some part of the pattern may match only what normalisation has already removed."""
        for atom in sorted(self._pattern.atoms):
            letters = regex.findall(atom, _common_characters(), regex.VERSION1)
            if not letters:
                continue
            if self.do_lower_case and all(letter != letter.lower() for letter in letters):
                problem = "is lower-cased first. Pass do_lower_case=False (--cased)"
            elif self.strips_accents and all(map(_has_accent, letters)):
                problem = "loses its accents first. Pass strip_accents=False (--keep-accents)"
            else:
                continue
            warn(f"The pattern's {atom} can never match, because the text {problem}.")
            return

    def warn_unless_portable(self) -> None:
        problem = "can match an empty string" if self._pattern.may_match_nothing else None
        position = 0
        while match := _PORTABLE.match(self.pattern, position):
            position = match.end()
        if position < len(self.pattern):
            problem = f"has {self.pattern[position : position + 8]} at position {position}"
        if problem:
            warn(
                f"The pattern {problem}, which Hugging Face's regex engine may read differently: "
                "a saved tokenizer may give other ids there. docs/pre-tokenizers.md lists the "
                "syntax that exports exactly."
            )


def _names_a_capital(pattern: str) -> bool:
    """As `Cl` and `[A-Z]` do. A range that only starts with one, such as `À-ÿ`, names none."""

    def letter(code: regex.Match) -> str:
        character = chr(int(code[1] or code[2], 16))
        return character if character.isalpha() else "."

    def if_capitals(run: regex.Match) -> str:
        return run[0] if run[1].isupper() and run[2].isupper() else ""

    text = _SYNTAX.sub(".", _CODE.sub(letter, pattern))
    text = _CLASS.sub(lambda found: _RANGE.sub(if_capitals, found[0]), text)
    return any(map(str.isupper, text)) or bool(_CAPITAL_CLASS.search(pattern))


@functools.cache
def _common_characters() -> str:
    return "".join(map(chr, range(0xD800)))


def _has_accent(letter: str) -> bool:
    """Hangul counts, since stripping takes its syllables apart."""
    return unicodedata.category(letter) == "Mn" or len(unicodedata.normalize("NFD", letter)) > 1
