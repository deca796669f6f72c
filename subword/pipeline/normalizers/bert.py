"""BERT's normalisation, in Hugging Face's order: cleaning, CJK spacing, accents, case."""

from dataclasses import dataclass, replace

from subword.native.arrays import Array
from subword.native.jit import kernel
from subword.pipeline.chars import SPACE, append, transformed
from subword.pipeline.normalizers.folding import folded
from subword.pipeline.normalizers.forms import NFD
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import (
    ACCENT,
    CJK,
    DELETED,
    WHITESPACE,
    Unicode,
    traits_of,
    unicode_table,
)


@dataclass(frozen=True)
class BertNormalizer(Normalizer):
    clean_text: bool
    handle_chinese_chars: bool
    lowercase: bool
    strip_accents: bool | None = None  # None follows `lowercase`
    growth = 3  # a CJK character with its spaces, or the letters of a Hangul syllable

    @property
    def strips_accents(self) -> bool:  # type: ignore[override]
        return self.lowercase if self.strip_accents is None else self.strip_accents

    def resolved(self) -> "BertNormalizer":
        return replace(self, strip_accents=self.strips_accents)

    def to_json(self) -> dict[str, object]:
        order = ("type", "clean_text", "handle_chinese_chars", "strip_accents", "lowercase")
        return dict.fromkeys(order) | super().to_json()

    def apply(self, chars: Array) -> Array:
        cleaned = DELETED | WHITESPACE if self.clean_text else 0
        if self.handle_chinese_chars:
            cleaned |= CJK
        if cleaned:
            chars = transformed(_clean, chars, self.growth * len(chars), unicode_table(), cleaned)
        if self.strips_accents:
            chars = NFD().apply(chars)
        if self.strips_accents or self.lowercase:
            chars = folded(chars, ACCENT if self.strips_accents else 0, self.lowercase)
        return chars

    def limit_cuts(self, seam: Seam) -> None:
        seam.follow(self.apply)
        if self.strips_accents:
            NFD().limit_cuts(seam)


@kernel
def _clean(chars: Array, out: Array, table: Unicode, wanted: int) -> int:
    """Of the characters with `wanted` flags: delete, make a space of, or put spaces around."""
    size = 0
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        flags = traits_of(table, code).flags & wanted if code >= 0 else 0
        if flags & DELETED:
            continue
        if flags & CJK:
            size = append(out, size, SPACE, origin)
            size = append(out, size, code, origin)
        size = append(out, size, SPACE if flags else code, origin)
    return size
