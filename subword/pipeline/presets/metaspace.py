"""The pre-tokenizer of SentencePiece's vocabularies."""

import functools
from dataclasses import dataclass, field

from subword.errors import check_choice
from subword.pipeline.normalizers.forms import NFC, NFKC
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer
from subword.pipeline.splitters.metaspace import Metaspace

NORMALIZATIONS = {"nfkc": (NFKC(),), "nfc": (NFC(),), None: ()}
PREPEND_SCHEMES = ("first", "always")


@dataclass(frozen=True)
class MetaspaceTokenizer(PreTokenizer):
    """Writes each space as `▁`, puts one before the text, and starts a word at each.

    >>> MetaspaceTokenizer().tokenize("Hello,  world")
    ['▁Hello,', '▁', '▁world']

    Args:
        normalization: "nfc" composes accents. "nfkc" also spells out ligatures, wide letters and
            the like, as SentencePiece does, which changes the text. None changes nothing.
        prepend_scheme: "first" puts the `▁` only before the whole text. "always" also puts one
            after each special token, where decoding then gives a space.
    """

    normalization: str | None = "nfc"
    prepend_scheme: str = field(default="first", kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.normalization, str):
            object.__setattr__(self, "normalization", self.normalization.lower())
        check_choice("normalization", self.normalization, NORMALIZATIONS)
        check_choice("prepend_scheme", self.prepend_scheme, PREPEND_SCHEMES)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        splitter = Metaspace(prepend_scheme=self.prepend_scheme)
        return Pipeline(NORMALIZATIONS[self.normalization], (splitter,))
