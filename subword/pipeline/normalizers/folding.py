"""Lower-casing, and dropping marks. One kernel does both, so that BERT needs one pass."""

from subword.native.arrays import Array
from subword.native.jit import kernel
from subword.pipeline.chars import append, transformed
from subword.pipeline.seam import Seam
from subword.pipeline.step import Normalizer
from subword.pipeline.unicode import MARK, Unicode, traits_of, unicode_table


class Lowercase(Normalizer):
    """A character at a time, so a final sigma is not special."""

    growth = 2  # İ

    def apply(self, chars: Array) -> Array:
        return folded(chars, 0, True)

    def limit_cuts(self, seam: Seam) -> None:
        seam.follow(self.apply)


class StripAccents(Normalizer):
    """Drops every mark, vowel signs too. It takes no letter apart, so NFD must come first."""

    strips_accents = True

    def apply(self, chars: Array) -> Array:
        return folded(chars, MARK, False)

    def limit_cuts(self, seam: Seam) -> None:
        seam.follow(self.apply)


def folded(chars: Array, dropped: int, lower_case: bool) -> Array:
    room = len(chars) * (Lowercase.growth if lower_case else 1)
    return transformed(_fold, chars, room, unicode_table(), dropped, lower_case)


@kernel
def _fold(chars: Array, out: Array, table: Unicode, dropped: int, lower_case: bool) -> int:
    """Leave out the characters with a `dropped` flag, and lower-case the rest if asked."""
    size = 0
    for position in range(len(chars)):
        code, origin = chars[position].code, chars[position].origin
        if code < 0:
            size = append(out, size, code, origin)
            continue
        traits = traits_of(table, code)
        if not traits.flags & dropped:
            size = append(out, size, code + traits.to_lower * lower_case, origin)
            if traits.lower_extra and lower_case:
                size = append(out, size, traits.lower_extra, origin)
    return size
