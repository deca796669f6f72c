"""The pipelines that have a name: the pre-tokenizers that users choose from."""

import dataclasses
import functools
import unicodedata
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import regex

from subword.errors import InputError, InputTypeError, check_choice, check_switch, warn
from subword.native.arrays import Array
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers.bert import BertNormalizer
from subword.pipeline.normalizers.forms import NFC, NFKC
from subword.pipeline.normalizers.replace import CLEANING
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer, word_list
from subword.pipeline.splitters.byte_level import PREFIX_SPACE, ByteLevel
from subword.pipeline.splitters.digits import check_digits
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.splitters.named import EVERY_PATTERN, LOOSE_PHRASE, NAMED, PHRASE
from subword.pipeline.splitters.roles import BertPreTokenizer
from subword.pipeline.splitters.split import RUNS_LEAD, Split, digit_splitter
from subword.pipeline.step import Normalizer, Splitter
from subword.pipeline.unicode import CJK, flags_of
from subword.stored.pickles import Values

_SETTINGS = ("do_lower_case", "strip_accents", "tokenize_chinese_chars")


class WithBertOptions(PreTokenizer):
    """The normalising options that `BasicTokenizer` and `PatternTokenizer` share."""

    do_lower_case: bool | None
    tokenize_chinese_chars: bool
    strip_accents: bool | None
    nfc: bool
    clean_text: bool | str

    def __post_init__(self) -> None:
        switches = ["do_lower_case", "tokenize_chinese_chars", "nfc"]
        if self.strip_accents is not None:
            switches.append("strip_accents")
        if self.clean_text != "bert":
            switches.append("clean_text")
        for name in switches:
            object.__setattr__(self, name, check_switch(name, getattr(self, name)))
        words = word_list("never_split", () if self.never_split is None else self.never_split)
        object.__setattr__(self, "never_split", words)
        seen: dict[str, str] = {}
        patterns = normalized_texts(self.normalizers(), words) if words else []
        for word, pattern in zip(words, patterns, strict=True):
            if not pattern.strip() or word != word.strip():
                raise InputError(f"never_split has {word!r}: remove its blank or invisible edges.")
            if seen.setdefault(pattern, word) != word:
                raise InputError(
                    f"never_split has {seen[pattern]!r} and {word!r}, which are the same once "
                    "normalised. Keep one, or use do_lower_case=False (--cased) if only their "
                    "case differs."
                )

    def normalizers(self) -> tuple[Normalizer, ...]:
        bert = BertNormalizer(
            clean_text=self.clean_text == "bert",
            handle_chinese_chars=self.tokenize_chinese_chars,
            lowercase=bool(self.do_lower_case),
            strip_accents=self.strip_accents,
        )
        cleaning = CLEANING if self.clean_text is True else ()
        composing = (NFC(),) if self.nfc and not bert.strips_accents else ()
        return (*cleaning, *composing, bert)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def changed(self, settings: dict[str, Any]) -> Self:
        """Keeping accents does not bring in an NFC step that the pipeline did not have."""
        changed = dataclasses.replace(self, **settings)  # type: ignore[type-var]
        if len(changed.normalizers()) > len(self.normalizers()):
            return dataclasses.replace(changed, nfc=False)  # type: ignore[type-var]
        return changed


@dataclass(frozen=True)
class BasicTokenizer(WithBertOptions):
    """Cleans text, and splits it at whitespace, punctuation and CJK characters.

    >>> BasicTokenizer(never_split=["C++"]).tokenize("Hello, 世界 (C++)")
    ['hello', ',', '世', '界', '(', 'C++', ')']

    Args:
        do_lower_case: Whether to lower-case the text.
        never_split: Words that stay whole, in their own spelling, each with its own id.
        tokenize_chinese_chars: Whether each CJK character is a word.
        strip_accents: Whether to remove every non-spacing mark. None follows `do_lower_case`.
        nfc: Whether to compose the text when accents are kept.
        clean_text: Whether to delete control characters and invisible hints, such as soft hyphens,
            and to split at zero-width spaces. "bert" asks for BERT's cleaning; see `bert`.
    """

    do_lower_case: bool = True
    never_split: Iterable[str] = ()
    tokenize_chinese_chars: bool = True
    strip_accents: bool | None = False
    nfc: bool = True
    clean_text: bool | str = field(default=True, kw_only=True)

    @classmethod
    def bert(
        cls,
        do_lower_case: bool = True,
        never_split: Iterable[str] = (),
        tokenize_chinese_chars: bool = True,
        strip_accents: bool | None = None,
        nfc: bool = False,
    ) -> "BasicTokenizer":
        """BERT's own rules, exactly.

        Lower-casing strips every mark, and all control and format characters are deleted, joiners
        too. A trainer then also does as BERT's did: it leaves long words out, and gives entries
        only to the characters of the corpus.

        The arguments are as for `BasicTokenizer`.
        """
        return cls(
            do_lower_case,
            never_split,
            tokenize_chinese_chars,
            strip_accents,
            nfc,
            clean_text="bert",
        )

    @property
    def has_berts_rules(self) -> bool:
        return self.clean_text == "bert"

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.normalizers(), (BertPreTokenizer(),))

    def stands_alone(self, text: str) -> Array:
        alone = super().stands_alone(text)
        if self.tokenize_chinese_chars:
            alone |= flags_of(text) & CJK != 0
        return alone


PATTERN_NAMES = tuple(NAMED)
TIKTOKEN_CL100K = NAMED["cl100k"].source.replace("{1,3}", "{1,3}+").replace(r"\z", "$")
_NAME_OF = {compiled.source: name for name, compiled in NAMED.items()} | {TIKTOKEN_CL100K: "cl100k"}
_REPEAT_OF_REPEAT = r"(?:\\[pPx]\{[^}]*\}|\\.)(*SKIP)(*FAIL)|\{[\d,]+\}\+"


@dataclass(frozen=True)
class ByteLevelTokenizer(PreTokenizer):
    """Splits text by a pattern, and spells each byte as a character. It loses nothing.

    >>> ByteLevelTokenizer().tokenize("It's café")
    ['It', "'s", 'ĠcafÃ©']

    Args:
        add_prefix_space: Whether the first word gets a space, like the others. Pre-split words
            need it.
        pattern: "qwen35", "clean", "gpt2", "llama3", "qwen2", "cl100k" or "o200k", which are
            compiled; or any regex, as tokenizer.json would have it. Its matches are words, and so
            is the text between them.
        digits: The most digits in a word, in place of a named pattern's own rule: 1, 2 or 3,
            counted from the left, or "3-right", which splits 1234 as 1 and 234.
        nfc: Whether to compose accents first, as ModernBERT and Qwen2 do.
    """

    add_prefix_space: bool = False
    _: KW_ONLY
    pattern: str = "qwen35"
    digits: int | str | None = None
    nfc: bool = False

    def __post_init__(self) -> None:
        for name in ("add_prefix_space", "nfc"):
            object.__setattr__(self, name, check_switch(name, getattr(self, name)))
        if not isinstance(self.pattern, str):
            raise InputTypeError(f"pattern must be a name or a regex, not {self.pattern!r}.")
        if self.pattern.lower() in NAMED or self.pattern in _NAME_OF:
            object.__setattr__(self, "pattern", _NAME_OF.get(self.pattern, self.pattern.lower()))
        elif regex.fullmatch(r"[\w-]*", self.pattern):  # as a regex, it would split next to nothing
            raise InputError(
                f"pattern must be a regex or one of {', '.join(NAMED)}, not {self.pattern!r}."
            )
        check_digits(self.digits)
        if self.digits and self.pattern not in NAMED:
            raise InputError(
                "digits (--digits) changes a named pattern, and a regex has its own rule for "
                r"numbers. Leave it out, and write the rule in the regex, as in \p{N}{1,3}."
            )
        self.pipeline  # noqa: B018  (a bad pattern is an error now, not at first use)
        if other := Pattern(self.pattern).other_class:
            warn(f"The pattern's {other} has other characters in tokenizers. List them instead.")
        if repeat := regex.search(_REPEAT_OF_REPEAT, self.pattern):
            warn(
                f"The pattern's {repeat[0]} is a repeat of a repeat, as in tokenizers, so it has "
                "no upper limit. If it is meant as in tiktoken, leave out the +."
            )

    def __eq__(self, other: object) -> bool:
        """By their steps, as a file has them: "llama3" with single digits is "qwen2"."""
        return type(other) is type(self) and self.pipeline == other.pipeline

    def __hash__(self) -> int:
        return hash(self.pipeline)

    @property
    def source(self) -> str:
        """The regex that it splits by."""
        if self.pattern in NAMED:
            return NAMED[self.pattern].with_digits(self.digits).source
        return self.pattern

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        splitters: tuple[Splitter, ...] = (ByteLevel(self.add_prefix_space),)
        if self.source != NAMED["gpt2"].source:
            # ByteLevel's own prefix space would go before every match.
            splitters = (Split(Pattern(self.source), "Isolated"), ByteLevel(False, use_regex=False))
            if self.add_prefix_space:
                splitters = (PREFIX_SPACE, *splitters)
        return Pipeline((NFC(),) if self.nfc else (), splitters)

    @property
    def settings(self) -> dict[str, Any]:
        return {"add_prefix_space": self.add_prefix_space}

    def with_phrases(self, is_loose: bool = False) -> Self:
        """The same, but for taking a phrase of superwords as one word, unless it does already."""
        if self.pattern.startswith((PHRASE, LOOSE_PHRASE)):
            return self
        phrase = LOOSE_PHRASE if is_loose else PHRASE
        rest = self.source if self.source in EVERY_PATTERN else f"(?:{self.source})"
        return dataclasses.replace(self, pattern=f"{phrase}|{rest}", digits=None)

    def without_phrases(self) -> Self:
        """The inverse of `with_phrases`."""
        rest = self.pattern.removeprefix(f"{PHRASE}|").removeprefix(f"{LOOSE_PHRASE}|")
        return self if rest == self.pattern else dataclasses.replace(self, pattern=rest)


NORMALIZATIONS = {"nfkc": (NFKC(),), "nfc": (NFC(),), None: ()}
PREPEND_SCHEMES = ("text", "first", "always")


@dataclass(frozen=True)
class MetaspaceTokenizer(PreTokenizer):
    """Writes each space as `▁`, puts one before the text, and starts a word at each run of them.

    >>> MetaspaceTokenizer().tokenize("Hello,  world")
    ['▁Hello,', '▁▁world']

    Args:
        normalization: "nfc" composes accents. "nfkc" also spells out ligatures, wide letters and
            the like, as SentencePiece does, which changes the text. None changes nothing.
        prepend_scheme: "text" puts one `▁` before the whole text. The other two are tokenizers':
            "first" puts none before a space, so decoding loses that space, and "always" also puts
            one after each special token, where decoding then gives a space.
        digits: The most digits in a word: 1, 2 or 3, counted from the left, or "3-right", which
            splits 1234 as 1 and 234. None leaves numbers whole.
        space_runs: Whether runs of spaces, such as indentation, can be tokens. Otherwise a word
            starts at every space.
    """

    normalization: str | None = "nfc"
    _: KW_ONLY
    prepend_scheme: str = "text"
    digits: int | str | None = None
    space_runs: bool = True

    def __post_init__(self) -> None:
        if isinstance(self.normalization, str):
            object.__setattr__(self, "normalization", self.normalization.lower())
        check_choice("normalization", self.normalization, NORMALIZATIONS)
        check_choice("prepend_scheme", self.prepend_scheme, PREPEND_SCHEMES)
        check_digits(self.digits)
        object.__setattr__(self, "space_runs", check_switch("space_runs", self.space_runs))

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        """A pickle without `space_runs` is of one that splits at every space."""
        return super().from_plain_values({"space_runs": False} | values)

    def without_space_runs(self) -> Self:
        return dataclasses.replace(self, space_runs=False)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        splitters: list[Splitter] = [Metaspace("▁", self.prepend_scheme, split=not self.space_runs)]
        if self.space_runs:
            splitters.append(RUNS_LEAD)
        if self.digits:
            splitters.append(digit_splitter(self.digits))
        return Pipeline(NORMALIZATIONS[self.normalization], tuple(splitters))


# One element of the syntax that means the same to `regex` and to Hugging Face's Oniguruma.
_PORTABLE = r"""(?x)
    (?P<escape> \\ (?: [sStnrf] | u[0-9a-fA-F]{4} | x[0-7][0-9a-fA-F] | [^0-9a-zA-Z] ) )
  | \[ \^? (?: (?&escape) | (?! && | -- ) [^\[\]\\] )+ \]
  | \( (?: \? [:=!] | (?! [?*] ) )
  | (?: [*+?] \?? | \{ \d+ , \d* \} \?? | \{ \d+ \} ) (?! [*+?{] )
  | [^\\\[\](){}*+?^$] | \)
"""
_CAPITAL_CLASS = r"(?i)\\p\{(?:\w+=)?(?:L[ut]|Upper\w*)\}|\[:upper:\]"
_CODE = r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4}))"
# Capitals that stand for none: in the names of classes and groups, in escapes, and in flags.
_SYNTAX = r"\\[pPN]\{[^}]*\}|\\[pP].|\\U\w{8}|\\.|\(\?P?[<=]\w+[>)]|\(\?V\d\)"
_CLASS = r"\[[^\]]*\]"
_RANGE = r"([^\[])-([^\]])"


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
        if problem := why_not_portable(self._pattern):
            warn(
                f"The pattern {problem}, which Hugging Face's regex engine may read differently: "
                "a saved tokenizer may give other ids there. docs/pre-tokenizers.md lists the "
                "syntax that exports exactly."
            )


def why_not_portable(pattern: Pattern) -> str | None:
    """What `regex` and Oniguruma may read differently, if anything."""
    position = 0
    while match := regex.match(_PORTABLE, pattern.source, pos=position):
        position = match.end()
    if position < len(pattern.source):
        return f"has {pattern.source[position : position + 8]} at position {position}"
    return "can match an empty string" if pattern.may_match_nothing else None


def _names_a_capital(pattern: str) -> bool:
    """As `Cl` and `[A-Z]` do. A range that only starts with one, such as `À-ÿ`, names none."""

    def letter(code: regex.Match) -> str:
        character = chr(int(code[1] or code[2], 16))
        return character if character.isalpha() else "."

    def if_capitals(run: regex.Match) -> str:
        return run[0] if run[1].isupper() and run[2].isupper() else ""

    text = regex.sub(_SYNTAX, ".", regex.sub(_CODE, letter, pattern))
    text = regex.sub(_CLASS, lambda found: regex.sub(_RANGE, if_capitals, found[0]), text)
    return any(map(str.isupper, text)) or bool(regex.search(_CAPITAL_CLASS, pattern))


@functools.cache
def _common_characters() -> str:
    return "".join(map(chr, range(0xD800)))


def _has_accent(letter: str) -> bool:
    """Hangul counts, since stripping takes its syllables apart."""
    return unicodedata.category(letter) == "Mn" or len(unicodedata.normalize("NFD", letter)) > 1
