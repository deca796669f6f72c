"""A pre-tokenizer for users' own splitting rules."""

import functools
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import regex

from subword.errors import InputError, warn
from subword.native.arrays import Array
from subword.pipeline.basic import BasicTokenizer
from subword.pipeline.chars import END, text_of
from subword.pipeline.normalizer import Normalizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.scanner import JOINS
from subword.pipeline.words import WORD, Words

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


@dataclass(frozen=True)
class PatternTokenizer(PreTokenizer):
    r"""The matches of a `regex` pattern are the words, and the rest is dropped.

    >>> PatternTokenizer(r"[\u4e00-\u9fff]|[a-z0-9]+").tokenize("我 喜欢 AI！")
    ['我', '喜', '欢', 'ai']

    The pattern sees the text after the other options, which are those of `BasicTokenizer`.
    """

    pattern: str
    _: KW_ONLY
    do_lower_case: bool = True
    never_split: Iterable[str] = ()
    strip_accents: bool | None = None
    nfc: bool = True
    tokenize_chinese_chars: bool = False
    clean_text: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.warn_unless_portable()

    @functools.cached_property
    def _compiled(self) -> Any:
        try:
            return regex.compile(self.pattern + "")
        except (regex.error, TypeError) as error:
            raise InputError(f"{self.pattern!r} is not a valid pattern: {error}.") from error

    def warn_unless_portable(self) -> None:
        problem = "can match an empty string" if self._compiled.fullmatch("") else None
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

    @functools.cached_property
    def _normalizer(self) -> Normalizer:
        options = (self.tokenize_chinese_chars, self.strip_accents, self.nfc)
        basic = BasicTokenizer(self.do_lower_case, (), *options, clean_text=self.clean_text)
        return basic._normalizer

    def _words(self, chars: Array) -> Words:
        text, codes = text_of(chars), chars["code"]
        markers = np.flatnonzero(codes < 0)
        words: list[tuple[int, int, int, int]] = []
        start = row = 0
        for stop, code in zip(markers.tolist(), codes[markers].tolist(), strict=True):
            if stop < start:  # the second marker of an added token
                continue
            words += [
                (start + match.start(), start + match.end(), row, -1)
                for match in self._compiled.finditer(text[start:stop])
                if match.end() > match.start()
            ]
            if code == END:
                start, row = stop + 1, row + 1
            else:
                start = stop + 2
                words.append((stop, start, row, -2 - code))
        return Words(chars, np.array(words, WORD))

    def _classes(self, flags: Array) -> Array:
        return np.full(len(flags), JOINS)  # a match may cover anything: a span is a whole row
