"""Words that keep runs of spaces, once Metaspace has written each space as `▁`.

    text       a▁▁▁▁b▁c▁▁
    leading    a | ▁▁▁▁b | ▁c | ▁▁
    apart      a | ▁▁▁ | ▁b | ▁c | ▁▁

No token that is learnt has a `▁` after another character. So the first way gives the ids of not
splitting at all, as SentencePiece encodes, and the model chooses where a run's tokens end.
WordPiece cannot choose: its longest match would take the word's own `▁`. It gets the second way.
"""

from typing import NamedTuple

from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import kernel
from subword.pipeline.seam import Seam
from subword.pipeline.words import Words, add_word, split_by

_MARK = "▁"
_MARK_CODE = ord(_MARK)


class SpaceRuns(NamedTuple):
    """Splits as a Split with this regex and behavior does."""

    source: str
    behavior: str
    is_apart: bool

    def apply(self, words: Words) -> Words:
        return split_by(_split, words, self.is_apart)

    def limit_cuts(self, seam: Seam) -> None:
        """A word ends before each run."""
        if set(seam.spaces) != {_MARK}:
            seam.forbid_all()
        seam.forbid_after(_MARK)
        seam.part()


LEADING = SpaceRuns("▁+", "MergedWithNext", is_apart=False)
APART = SpaceRuns("▁?[^▁]+", "Isolated", is_apart=True)


@kernel
def _split(chars: Array, words: Array, out: Array, is_apart: bool) -> int:
    """Write the parts of each word, and return how many there are."""
    count = 0
    for number in range(len(words)):
        word = words[number]
        position, stop = wide(word.start), wide(word.stop)
        if word.added >= 0:
            count = add_word(out, count, position, stop, word.text, word.added)
            continue
        while position < stop:
            start = position
            while position < stop and chars[index(position)].code == _MARK_CODE:
                position += 1
            if is_apart and start + 1 < position < stop:
                count = add_word(out, count, start, position - 1, word.text, -1)
                start = position - 1
            while position < stop and chars[index(position)].code != _MARK_CODE:
                position += 1
            count = add_word(out, count, start, position, word.text, -1)
    return count
