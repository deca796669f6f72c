"""The steps that split text into words: tokenizer.json's pre-tokenizers, under their names."""

from subword.pipeline.splitters.byte_level import ByteLevel
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.splitters.roles import (
    BertPreTokenizer,
    CharDelimiterSplit,
    Digits,
    Punctuation,
    Whitespace,
    WhitespaceSplit,
)
from subword.pipeline.splitters.split import Split
from subword.pipeline.step import Splitter

SPLITTERS: tuple[type[Splitter], ...] = (
    BertPreTokenizer,
    ByteLevel,
    Metaspace,
    Whitespace,
    WhitespaceSplit,
    Punctuation,
    Digits,
    CharDelimiterSplit,
    Split,
)
