"""SentencePiece's way with spaces: `a b` becomes `▁a ▁b`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from subword.errors import InputError
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.pipeline.chars import SPACE, append
from subword.pipeline.seam import Seam
from subword.pipeline.spelling import Spelling
from subword.pipeline.splitters.roles import LEADS, roles_with, split_by_roles
from subword.pipeline.step import Splitter, Step
from subword.pipeline.words import Words, rewritten_by

# "text" is "first", even if the text starts with a mark. `first_mark.py` writes it for a file.
_SCHEMES = ("never", "first", "always", "text")
_FIRST, _ALWAYS, _TEXT = 1, 2, 3


@dataclass(frozen=True)
class MetaspaceOptions(Step):
    """Those of the splitter, and of the decoder of the same name."""

    replacement: str = "▁"
    prepend_scheme: str = "always"  # which words get the mark, if they lack it
    split: bool = True
    choices: ClassVar = {"prepend_scheme": _SCHEMES}
    characters = ("replacement",)

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        """Older files say `add_prefix_space`, and leave out the last two fields."""
        step = super().from_json({key: value for key, value in entry.items() if value is not None})
        if step.prepend_scheme == "text":
            raise InputError("Metaspace cannot have prepend_scheme='text'")
        if entry.get("add_prefix_space") is False and step.prepend_scheme != "never":
            raise InputError("Metaspace's add_prefix_space and prepend_scheme disagree")
        return step


class Metaspace(MetaspaceOptions, Splitter):
    growth = 2

    def respell(self, spelling: Spelling) -> Spelling:
        keeps = spelling.in_bytes or self.replacement == " "
        return spelling if keeps else Spelling(space=self.replacement)

    def apply(self, words: Words) -> Words:
        mark = self.replacement
        scheme = _SCHEMES.index(self.prepend_scheme)
        words = rewritten_by(_mark_spaces, words, self.growth, ord(mark), scheme)
        return split_by_roles(words, roles_with(mark, LEADS)) if self.split else words

    def limit_cuts(self, seam: Seam) -> None:
        """A span that starts with a space must get no second mark, just as in its place."""
        seam.spaces = seam.spaces.replace(" ", self.replacement)
        is_marked = set(seam.spaces) == {self.replacement}
        if self.prepend_scheme == "always" and not is_marked:
            seam.forbid_all()
        if self.prepend_scheme in ("first", "text"):  # any span's first word looks like the text's
            if not is_marked:
                seam.forbid_after("")  # after text that may have been deleted
            seam.start_differs |= not is_marked or bool(seam.parted.any())
            seam.first_space_differs |= self.prepend_scheme == "text"
            seam.fine_classes = None
        seam.forbid_fine_cuts()
        seam.replace_last(" ", self.replacement)
        if self.split and is_marked:
            seam.part()


@kernel
def _mark_spaces(chars: Array, out: Array, words: Array, mark: int, scheme: int) -> int:
    """Write each word with marks for its spaces, and one before it as `scheme` says."""
    size = 0
    for number in range(len(words)):
        word, start = words[number], size
        first = chars[index(word.start)]
        if first.code == SPACE or first.code == mark:
            starts_text = number == 0 or words[number - 1].text != word.text
            wants_mark = scheme == _TEXT and first.origin == 0 and starts_text
        else:
            wants_mark = scheme == _ALWAYS or (scheme in (_FIRST, _TEXT) and first.origin == 0)
        if wants_mark and word.added < 0:
            size = append(out, size, mark, first.origin)
        for position in range(word.start, word.stop):
            char = chars[index(position)]
            size = append(out, size, mark if char.code == SPACE else char.code, char.origin)
        word.start, word.stop = start, size
    return size
