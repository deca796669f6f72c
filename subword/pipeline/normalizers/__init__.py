"""The steps that change text before it is split, under their names in tokenizer.json."""

from subword.pipeline.normalizers.bert import BertNormalizer
from subword.pipeline.normalizers.folding import Lowercase, StripAccents
from subword.pipeline.normalizers.forms import NFC, NFD, NFKC, NFKD
from subword.pipeline.normalizers.nmt import Nmt
from subword.pipeline.normalizers.precompiled import Precompiled
from subword.pipeline.normalizers.prepend import Prepend
from subword.pipeline.normalizers.replace import Replace
from subword.pipeline.normalizers.strip import Strip
from subword.pipeline.step import Normalizer

NORMALIZERS: tuple[type[Normalizer], ...] = (
    NFC,
    NFD,
    NFKC,
    NFKD,
    Lowercase,
    StripAccents,
    Strip,
    Replace,
    Prepend,
    Nmt,
    Precompiled,
    BertNormalizer,
)
