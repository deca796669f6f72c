"""The pre-tokenizer that splits at spaces and punctuation, as BERT's does."""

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

        Args:
            do_lower_case: Whether to lower-case the text.
            never_split: Words that stay whole, in their own spelling, each with its own id.
            tokenize_chinese_chars: Whether each CJK character is a word.
            strip_accents: Whether to remove every non-spacing mark. None follows `do_lower_case`.
            nfc: Whether to compose the text when accents are kept, which BERT does not.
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
