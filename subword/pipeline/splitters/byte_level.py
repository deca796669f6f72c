"""Spelling each byte as a printable character, after splitting by GPT-2's pattern."""

from dataclasses import dataclass

from subword.native.arrays import Array, code_points
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.pipeline.chars import append, utf8_byte, utf8_size
from subword.pipeline.seam import Seam
from subword.pipeline.spelling import BYTES, STAND_INS, Spelling
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.step import Json, Splitter
from subword.pipeline.words import Words, rewritten_by

_STAND_IN_CODES = code_points(STAND_INS)
_MOST_BYTES = 4
PREFIX_SPACE = Metaspace(" ", "always", split=False)  # a space before each word that has none


@dataclass(frozen=True)
class ByteLevel(Splitter):
    add_prefix_space: bool
    use_regex: bool = True

    @property
    def growth(self) -> int:
        return _MOST_BYTES + self.add_prefix_space

    def to_json(self) -> Json:
        """The file needs `trim_offsets` here too, though only a post-processor obeys it."""
        options = {"add_prefix_space": self.add_prefix_space, "trim_offsets": True}
        return {"type": "ByteLevel", **options, "use_regex": self.use_regex}

    def respell(self, spelling: Spelling) -> Spelling:
        return BYTES

    def apply(self, words: Words) -> Words:
        if self.add_prefix_space:
            words = PREFIX_SPACE.apply(words)
        if self.use_regex:
            words = NAMED["gpt2"].apply(words)
        return rewritten_by(_spell, words, _MOST_BYTES, _STAND_IN_CODES)

    def limit_cuts(self, seam: Seam) -> None:
        if self.add_prefix_space:
            PREFIX_SPACE.limit_cuts(seam)
        if self.use_regex:
            NAMED["gpt2"].limit_cuts(seam)
        seam.forbid_fine_cuts()
        seam.forbid_all()  # unless a word ends there: the seam is not followed through the bytes


@kernel
def _spell(chars: Array, out: Array, words: Array, stand_ins: Array) -> int:
    """Write the words as stand-ins for their bytes, and point `words` at those."""
    size = 0
    for number in range(len(words)):
        word, start = words[number], size
        for position in range(word.start, word.stop):
            code, origin = wide(chars[index(position)].code), chars[index(position)].origin
            if code < 0x80:
                size = append(out, size, code if code < 0 else stand_ins[index(code)], origin)
                continue
            for which in range(utf8_size(code)):
                byte = index(utf8_byte(code, utf8_size(code), which))
                size = append(out, size, stand_ins[byte], origin)
        word.start, word.stop = start, size
    return size
