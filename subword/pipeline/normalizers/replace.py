"""Replacing the matches of a string or a regex."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from subword.native.arrays import Array, code_points
from subword.pipeline.chars import spliced
from subword.pipeline.patterns import Pattern
from subword.pipeline.seam import UNKNOWN, Seam
from subword.pipeline.spelling import Spelling
from subword.pipeline.step import Json, Normalizer, Step
from subword.pipeline.words import segments


@dataclass(frozen=True)
class ReplaceOptions(Step):
    """Those of the normalizer, and of the decoder of the same name. The content is literal."""

    pattern: Pattern
    content: str

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        return cls(Pattern.from_json(entry["pattern"]), entry["content"])

    def check(self) -> None:
        self.pattern.compiled  # noqa: B018

    def to_json(self) -> Json:
        return super().to_json() | {"pattern": self.pattern.to_json()}

    @property
    def growth(self) -> int:
        return self.pattern.growth_with(self.content)


class Replace(ReplaceOptions, Normalizer):
    """The content takes the origin of the match's last character."""

    def respell(self, spelling: Spelling) -> Spelling:
        marks_spaces = self.pattern.character == " " and len(self.content.strip()) == 1
        return Spelling(space=self.content.strip()) if marks_spaces else spelling

    def apply(self, chars: Array) -> Array:
        if self.pattern.is_a_list:
            starts = self.pattern.places_of_listed(chars["code"])
            if not len(starts):
                return chars
            return spliced(chars, starts, starts + 1, self.content, starts)
        last = self.pattern.source[-1:]
        if self.pattern.kind == "String" and last and ord(last) not in chars["code"]:
            return chars
        starts, stops = self.pattern.matches(segments(chars))[0].T.copy()
        at_start = chars["code"][stops - 1] < 0  # an empty match has no last character
        return spliced(chars, starts, stops, self.content, stops - 1 + at_start)

    def limit_cuts(self, seam: Seam) -> None:
        if self.pattern.is_a_list:
            seam.follow(self.apply)
        elif self.pattern.keep_matches_whole(seam):
            seam.blur_after(
                self.pattern.last_characters(), code_points(self.content)[-1:].tolist() or [UNKNOWN]
            )
            seam.forget(before=self.pattern.characters())
            if self.pattern.may_start_with(seam.spaces):
                seam.spaces += self.content[:1]
                if len(self.content) != 1:
                    seam.forbid_all()


# Zero-width spaces and ASCII's separators part words. Controls go, and so do the hints for layout:
# the soft hyphen, the marks of direction, the word joiner and the BOM. Joiners spell, and stay.
_SEPARATORS = r"[\u001c-\u001f\u200b]"
_INVISIBLE = (
    r"[\u0000-\u0008\u000e-\u001b\u007f-\u0084\u0086-\u009f"
    r"\u00ad\u061c\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]"
)
CLEANING = (Replace(Pattern(_SEPARATORS), " "), Replace(Pattern(_INVISIBLE), ""))
