"""Cutting counted words at the places that no token may cross, before anything is learnt.

    ▁hello,  ×3        ▁hello ×4
    ▁hello!  ×1   →    ,      ×3
                       !      ×1

A trainer then needs no rule of its own: it never sees `o,` and so never learns it.
"""

import functools
from pathlib import Path

import numpy as np

from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.strings import END_BYTE
from subword.pipeline.chars import decode, read_utf8
from subword.pipeline.spelling import Spelling
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.step import Splitter
from subword.pipeline.unicode import CODE_POINTS
from subword.pipeline.words import whole_texts
from subword.training.tally import Counted, added_up

ANY_SCRIPT = 0  # of a combining mark, which goes with the character before it


@functools.cache
def script_table() -> Array:
    """A number for each code point, equal for those that may share a piece.

    `tools/make_script_table.py` writes it. Kana count as Han. ASCII's digits and punctuation
    belong together, and a script's own digits and punctuation are apart from its letters.
    """
    with np.load(Path(__file__).with_name("scripts.npz")) as runs:
        return np.repeat(runs["scripts"], runs["lengths"])


def cut_for_pieces(words: Counted, mark: str) -> Counted:
    """Cut words by SentencePiece's rules for pieces, and add up the equal parts.

    A part holds one script, and never letters with digits or punctuation. The `mark` that stands
    for a space, such as `▁`, may only come first in it, unless the part is a run of those. The last
    of a run stays with its word, so that an indented word needs no entry of its own.
    """

    def cut(batch: Counted) -> Counted:
        is_cut = np.zeros(len(batch.text), np.bool_)
        _find_script_changes(batch.text, is_cut, script_table(), ord(mark))
        return _parts(batch, np.flatnonzero(is_cut))

    return added_up(map(cut, words.batches()))


def with_marks(words: Counted, mark: str) -> Counted:
    """The words that the Metaspace step makes of these: `mark` starts each, as it does a space."""
    return split_again(words, Metaspace(mark))


def split_at_marks(words: Counted, mark: str) -> Counted:
    """Start a word at each `mark`, even within a run of them."""
    return split_again(words, Metaspace(mark, "never"))


def split_again(words: Counted, step: Splitter) -> Counted:
    """Put each word through a step, and add up the equal parts."""

    def split(batch: Counted) -> Counted:
        parts = step.apply(whole_texts(decode(batch.text)))
        return Counted(*parts.utf8(), *batch.values(parts.ranges["text"]))

    return added_up(map(split, words.batches()))


def cut_long_words(words: Counted, limit: int, spelling: Spelling) -> Counted:
    """Cut each word of over `limit` characters into stretches of so many, and add up equal words.

    In a byte-level word, the characters are those of the text that it stands for.
    """
    continues = np.zeros(CODE_POINTS, np.bool_)
    for stand_in in spelling.alphabet or "":
        continues[ord(stand_in)] = spelling.bytes_of(stand_in)[0] >> 6 == 0b10

    def cuts_in(batch: Counted) -> Array:
        cuts = np.empty(len(batch.text) // limit, np.int64)
        return cuts[: _find_stretches(batch.text, batch.offsets, continues, limit, cuts)]

    batches = words.batches()
    cuts = list(map(cuts_in, batches))
    if not any(map(len, cuts)):
        return words
    more = sum(map(len, cuts))
    return added_up(map(_parts, batches, cuts), len(words.counts) + more, len(words.text) + more)


def _parts(words: Counted, cuts: Array) -> Counted:
    """The words, cut before these bytes."""
    if not len(cuts):
        return words
    parts_per_word = 1 + np.diff(cuts.searchsorted(words.offsets))
    wholes = np.repeat(np.arange(len(words.counts)), parts_per_word)
    return Counted.of_text(np.insert(words.text, cuts, END_BYTE), *words.values(wholes))


@kernel
def _find_script_changes(text: Array, is_cut: Array, scripts: Array, mark: int) -> None:
    """Cut before a run of marks, before the mark that leads a word, and where scripts change."""
    position = word_start = current = 0
    last_mark = -1  # where the character before this one starts, if it is a mark of this word
    while position < len(text):
        if text[position] == END_BYTE:
            position = word_start = position + 1
            current, last_mark = ANY_SCRIPT, -1
            continue
        code, size = read_utf8(text, position)
        script = scripts[index(code)]
        if code == mark:
            is_cut[position] = position > word_start and last_mark < 0
            current = ANY_SCRIPT
        elif script != ANY_SCRIPT:
            is_cut[position], current = current != ANY_SCRIPT and current != script, script
        if code != mark and last_mark > word_start:
            is_cut[last_mark] = True
        last_mark = position if code == mark else -1
        position += size


@kernel
def _find_stretches(text: Array, offsets: Array, continues: Array, limit: int, cuts: Array) -> int:
    """List and count the cuts after every `limit` characters that do not continue another."""
    count = 0
    for word in range(len(offsets) - 1):
        position, stop, length = offsets[word], offsets[word + 1] - 1, 0
        while length + stop - position > limit:  # a character takes at least a byte
            code, size = read_utf8(text, position)
            is_start = not continues[index(code)]
            if is_start and length == limit:
                cuts[count] = position
                count += 1
                length = 0
            length += is_start
            position += size
    return count
