"""The pre-tokenizer of SentencePiece's vocabularies."""

import functools
from dataclasses import dataclass

from subword.errors import check_choice
from subword.pipeline.normalizers.forms import NFC, NFKC
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer
from subword.pipeline.splitters.metaspace import Metaspace

NORMALIZATIONS = {"nfkc": (NFKC(),), "nfc": (NFC(),), None: ()}


@dataclass(frozen=True)
class MetaspaceTokenizer(PreTokenizer):
    """Writes each space as `▁`, puts one before the text, and starts a word at each.

    >>> MetaspaceTokenizer().tokenize("Hello,  ｗorld")
    ['▁Hello,', '▁', '▁world']

    Args:
        normalization: "nfkc" spells out ligatures, wide letters and the like, as SentencePiece
            does. "nfc" only composes accents. None changes nothing, and so loses nothing.
    """

    normalization: str | None = "nfkc"

    def __post_init__(self) -> None:
        if isinstance(self.normalization, str):
            object.__setattr__(self, "normalization", self.normalization.lower())
        check_choice("normalization", self.normalization, NORMALIZATIONS)

    @functools.cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(NORMALIZATIONS[self.normalization], (Metaspace(),))
