"""What all pre-tokenizers share, and the `WordFinder` that runs one with its added tokens."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from subword.errors import InputError, InputTypeError, check_switch
from subword.frozen import Frozen
from subword.native.arrays import Array, code_points
from subword.pipeline.added import AddedToken, Matcher
from subword.pipeline.chars import decode
from subword.pipeline.normalizer import Normalizer
from subword.pipeline.scanner import BERT_STYLE, JOINS, LETTERS, Cuts, make_cuts
from subword.pipeline.spelling import BYTE_LEVEL_JSON, PLAIN
from subword.pipeline.unicode import (
    CJK,
    WHITESPACE,
    WORDLIKE,
    by_code_point,
    flags_of,
    unicode_table,
)
from subword.pipeline.words import Words
from subword.reading.rows import join_rows


class PreTokenizer(Frozen, ABC):
    """Turns text into words. Each kind is a frozen dataclass of its settings."""

    never_split: Iterable[str] = ()
    _style = BERT_STYLE
    spelling = PLAIN

    @property
    @abstractmethod
    def _normalizer(self) -> Normalizer: ...

    @abstractmethod
    def _words(self, chars: Array) -> Words:
        """Split normalised characters."""

    @abstractmethod
    def _classes(self, flags: Array) -> Array:
        """The scanner's class for characters with these flags."""

    def _joining(self) -> str:
        """Characters at which the scanner must not cut, whatever their class."""
        return ""

    def _stands_alone(self, flags: Array) -> Array:
        """Which characters are always a word of their own, and so never continue one."""
        return np.zeros(len(flags), bool)

    def decoder_json(self, prefix: str, byte_fallback: bool) -> dict[str, Any] | None:
        """The decoder that undoes it, for a model with these options."""
        if self.spelling.in_bytes:
            return BYTE_LEVEL_JSON
        return {"type": "WordPiece", "prefix": prefix, "cleanup": True} if prefix else None

    def warn_unless_portable(self) -> None:
        """Warn if tokenizers may make other words from the saved file."""

    def normalize(self, text: str) -> str:
        """The text after the normalizers."""
        return self._normalizer.normalize(text)

    @property
    def strips_accents(self) -> bool:
        return self._normalizer.strip_accents

    def stands_alone(self, text: str) -> Array:
        """Which of these characters are always a word of their own, and so never continue one."""
        return self._stands_alone(flags_of(text))

    def splits_like(self, other: "PreTokenizer") -> bool:
        """Whether the two make the same words, however their options were spelt."""
        return self._essence() == other._essence()

    def _essence(self) -> tuple[Any, ...]:
        own = [getattr(self, name, None) for name in ("pattern", "add_prefix_space")]
        return type(self), own, self._normalizer, set(self.never_split)

    def tokenize(self, text: str, never_split: Iterable[str] | None = None) -> list[str]:
        """The words of `text`. `never_split` names more words to keep whole, for this call."""
        more = () if never_split is None else word_list("never_split", never_split)
        splitter = word_finder_for(self, (), more)
        return splitter.split(decode(join_rows([text]))).strings(splitter.contents)

    def __post_init__(self) -> None:
        for name, value in list(vars(self).items()):
            if name not in ("never_split", "pattern") and (name, value) != ("strip_accents", None):
                object.__setattr__(self, name, check_switch(name, value))
        words = word_list("never_split", () if self.never_split is None else self.never_split)
        object.__setattr__(self, "never_split", words)
        seen: dict[str, str] = {}
        for word in words:
            pattern = self._normalizer.normalize(word)
            if not pattern.strip() or word != word.strip():
                raise InputError(f"never_split has {word!r}: remove its blank or invisible edges.")
            if seen.setdefault(pattern, word) != word:
                raise InputError(
                    f"never_split has {seen[pattern]!r} and {word!r}, which are the same once "
                    "normalised. Keep one, or use do_lower_case=False."
                )


def word_list(name: str, words: Any) -> tuple[str, ...]:
    """Distinct strings in a fixed order: as given, or sorted if they came as a set."""
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputTypeError(f"{name} must be a list of strings, not {words!r}.")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str) or not word or any("\ud800" <= c <= "\udfff" for c in word):
            raise InputError(f"{name} must hold non-empty, valid strings, not {word!r}.")
    return tuple(sorted(listed) if isinstance(words, set | frozenset) else dict.fromkeys(listed))


def added_tokens_for(specials: Iterable[str], never_split: Iterable[str]) -> list[AddedToken]:
    tokens = {content: AddedToken(content) for content in specials}
    for word in never_split:
        tokens.setdefault(word, AddedToken.never_split(word))
    return list(tokens.values())


@functools.lru_cache(maxsize=16)
def word_finder_for(
    pre_tokenizer: PreTokenizer, specials: tuple[str, ...], never_split: tuple[str, ...] = ()
) -> "WordFinder":
    """A splitter whose added tokens have no vocabulary yet: their ids index its `contents`."""
    tokens = added_tokens_for(specials, (*pre_tokenizer.never_split, *never_split))
    return WordFinder(pre_tokenizer, {token: number for number, token in enumerate(tokens)})


class WordFinder:
    """The exact pipeline from raw characters to words, and the cuts that are safe before it."""

    def __init__(
        self,
        pre_tokenizer: PreTokenizer,
        added: Mapping[AddedToken, int],
        skip_special: bool = False,
    ) -> None:
        self.pre_tokenizer = pre_tokenizer
        self.contents = [token.content for token in added]
        self._added = list(added)
        self._normalizer = pre_tokenizer._normalizer
        raw: dict[str, tuple[AddedToken, int]] = {}
        normalized: dict[str, tuple[AddedToken, int]] = {}
        for token, id_ in added.items():
            if pattern := self._pattern(token):
                (normalized if token.normalized else raw).setdefault(pattern, (token, id_))
        self._steps: list[Callable[[Array], Array]] = [
            *([Matcher(raw, skip_special)] if raw else []),
            self._normalizer,
            *([Matcher(normalized, skip_special)] if normalized else []),
        ]

    def _pattern(self, token: AddedToken) -> str:
        return self._normalizer.normalize(token.content) if token.normalized else token.content

    def split(self, chars: Array) -> Words:
        for step in self._steps:
            chars = step(chars)
        return self.pre_tokenizer._words(chars)

    @functools.cached_property
    def cuts(self) -> Cuts:
        """The pre-tokenizer's cuts, less those that an added token might cross or look across."""
        table, tokens = unicode_table(), self._added
        flags = table.traits["flags"]
        by_kind = self.pre_tokenizer._classes(flags).astype(np.uint8)
        keeps_spaces = self.pre_tokenizer._style != BERT_STYLE
        spelt = code_points("".join(token.content + self._pattern(token) for token in tokens))
        spaced = [token for token in tokens if (flags_of(token.content) & WHITESPACE).any()]

        joins = np.zeros(len(flags), bool)
        if spaced or any(token.rstrip or (token.lstrip and not keeps_spaces) for token in tokens):
            joins |= flags & WHITESPACE != 0
        if any(token.content != token.content.strip() for token in spaced):
            joins |= flags & CJK != 0  # its added spaces could be part of a match
        for token in tokens:
            if token.single_word:
                spaced_out = CJK if token.normalized and self._normalizer.space_cjk else 0
                joins |= (flags & (WORDLIKE | spaced_out) == WORDLIKE) & (by_kind != LETTERS)
        # Some marks are other marks once normalised: U+037E becomes a semicolon.
        becomes = table.parts[table.traits["first_part"]]
        joins |= (table.traits["part_count"] == 1) & np.isin(becomes, spelt)

        classes = by_code_point(np.where(joins, np.uint8(JOINS), by_kind))
        is_space = flags[table.kinds[spelt]] & WHITESPACE != 0
        classes[spelt[(classes[spelt] != LETTERS) & ~is_space]] = JOINS
        # Spaces before a token end their own run, so they may not be parted for its sake.
        firsts = "".join(token.content[0] for token in tokens) if keeps_spaces else ""
        classes[code_points(firsts + self.pre_tokenizer._joining())] = JOINS
        return make_cuts(self.pre_tokenizer._style, classes)
