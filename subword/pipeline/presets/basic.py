"""BERT's pre-tokenizer."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field

from subword.native.arrays import Array
from subword.pipeline.presets.bert_options import WithBertOptions
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.splitters.simple import BertPreTokenizer
from subword.pipeline.unicode import CJK, flags_of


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
        clean_text: Whether to delete control and zero-width characters.
    """

    do_lower_case: bool = True
    never_split: Iterable[str] = ()
    tokenize_chinese_chars: bool = True
    strip_accents: bool | None = None
    nfc: bool = True
    clean_text: bool = field(default=True, kw_only=True)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.normalizers(), (BertPreTokenizer(),))

    def stands_alone(self, text: str) -> Array:
        return super().stands_alone(text) | (
            flags_of(text) & CJK * self.tokenize_chinese_chars != 0
        )
