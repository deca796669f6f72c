"""The pre-tokenizer of GPT-2 and its descendants."""

import functools
from dataclasses import KW_ONLY, dataclass
from typing import Any

import regex

from subword.errors import InputError, InputTypeError, check_switch
from subword.pipeline.normalizers.forms import NFC
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer
from subword.pipeline.splitters.byte_level import PREFIX_SPACE, ByteLevel
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.splitters.split import Split
from subword.pipeline.step import Splitter

PATTERN_NAMES = tuple(NAMED)
_NAME_OF = {compiled.source: name for name, compiled in NAMED.items()}


@dataclass(frozen=True)
class ByteLevelTokenizer(PreTokenizer):
    """Splits text by a pattern, and spells each byte as a character. It loses nothing.

    >>> ByteLevelTokenizer().tokenize("It's café")
    ['It', "'s", 'ĠcafÃ©']

    Args:
        add_prefix_space: Whether the first word gets a space, like the others. Pre-split words
            need it.
        pattern: "qwen35", "gpt2", "llama3", "qwen2", "cl100k" or "o200k", which are compiled; or
            any regex, as tokenizer.json would have it. Its matches are words, and so is the text
            between them.
        nfc: Whether to compose accents first, as ModernBERT and Qwen2 do.
    """

    add_prefix_space: bool = False
    _: KW_ONLY
    pattern: str = "qwen35"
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
        self.pipeline  # noqa: B018  (a bad pattern is an error now, not at first use)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        splitters: tuple[Splitter, ...] = (ByteLevel(self.add_prefix_space),)
        if self.pattern != "gpt2":
            source = NAMED[self.pattern].source if self.pattern in NAMED else self.pattern
            # ByteLevel's own prefix space would go before every match.
            splitters = (Split(Pattern(source), "Isolated"), ByteLevel(False, use_regex=False))
            if self.add_prefix_space:
                splitters = (PREFIX_SPACE, *splitters)
        return Pipeline((NFC(),) if self.nfc else (), splitters)

    @property
    def settings(self) -> dict[str, Any]:
        return {"add_prefix_space": self.add_prefix_space}
