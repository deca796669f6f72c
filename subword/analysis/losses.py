"""The text that a tokenizer loses: what does not come back when its ids are decoded.

Spaces and letter case are left aside, and an unknown token brings nothing back. With BERT's
uncased tokenizer, "Café ☃" comes back as "cafe [UNK]": of its five characters, é and ☃ are lost.
"""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from subword.analysis.heldout import HeldOut
from subword.analysis.metrics import suffix_of, unknown_id
from subword.encoding.engine.encoder import Aligned
from subword.native.arrays import Array
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer
from subword.workers import Workers

_EXAMPLES = 3
_CANDIDATES = 20
_SHOWN = 40  # characters of an example
_SHORT_PIECE = re.compile(r"(?<!\S)\S{1,16}(?!\S)|\S{1,5}")  # a word, or a bit of a longer one


@dataclass(frozen=True)
class Loss(PickledFields):
    """A character that a tokenizer often loses, with a place in the text where it does.

    Args:
        heldout: The text's name.
        tokenizer: The tokenizer's name.
        character: The character, in lower case.
        count: How often it is lost in that text.
        original: A word of the text that holds it.
        returned: That word after encoding and decoding.
    """

    heldout: str
    tokenizer: str
    character: str
    count: int
    original: str
    returned: str

    @property
    def note(self) -> str:
        """The character, for a reader to whom the two words look alike."""
        forms = {unicodedata.normalize("NFC", w.lower()) for w in (self.original, self.returned)}
        note = f"U+{ord(self.character):04X}"
        if unicodedata.category(self.character)[0] not in "CM":  # it can be seen alone
            note = f"{self.character} {note}"
        if len(forms) == 1:
            note += ", composed differently"
        return note


class Lost(NamedTuple):
    share: float
    examples: list[Loss]


class _Folding(dict[int, str | None]):
    """For `str.translate`: drops spaces, and gives one character for all cases of a letter."""

    def __missing__(self, code: int) -> str | None:
        character = chr(code)
        folded = character.casefold()  # "ß" would become two, and count twice
        single = folded if len(folded) == 1 else character.lower()[0]
        return self.setdefault(code, None if character.isspace() else single)


def _decoded(tokenizer: Tokenizer, ids: Array) -> str:
    """CLIP's decoder leaves each `</w>` in, and its letter would make up for a lost one."""
    text = tokenizer.blueprint.decoder.decode(ids.tolist())
    suffix = suffix_of(tokenizer)
    return text.replace(suffix, " ") if suffix else text


def _lost_characters(
    tokenizer: Tokenizer, lines: list[str], aligned: Aligned
) -> tuple[list[Counter[str]], int]:
    """The characters that each line loses, and the number of all that could have been."""
    unknown = unknown_id(tokenizer)
    folding = _Folding()
    lost = []
    total = 0
    for line, ids, first in zip(lines, aligned.rows, aligned.rows.row_offsets, strict=False):
        survives = ids != unknown
        for place in np.flatnonzero(~survives):  # a text may spell the unknown token itself
            start, stop = aligned.offsets[first + place]
            survives[place] = line[start:stop].strip() == tokenizer.id_to_token(unknown)
        before = line.translate(folding)
        after = _decoded(tokenizer, ids[survives]).translate(folding)
        lost.append(Counter(before) - Counter(after) if before != after else Counter())
        total += len(before)
    return lost, total


def text_lost(name: str, tokenizer: Tokenizer, text: HeldOut, aligned: Aligned) -> Lost:
    """The share of `text` that is lost, and examples of the characters that are lost most."""
    by_line, total = _lost_characters(tokenizer, text.lines, aligned)
    counts: Counter[str] = Counter()
    first_lines: dict[str, str] = {}
    for line, lost in zip(text.lines, by_line, strict=True):
        counts.update(lost)
        for character in lost:
            first_lines.setdefault(character, line)
    examples: dict[str, Loss] = {}
    for character, count in counts.most_common(_CANDIDATES):
        word = _word_that_loses(tokenizer, first_lines[character], character)
        if word and len(examples) < _EXAMPLES:
            ids = tokenizer.encode_array(word, add_special_tokens=False)
            returned = _decoded(tokenizer, ids).strip()
            loss = Loss(text.name, name, character, count, _shortened(word), _shortened(returned))
            examples.setdefault(word, loss)
    return Lost(counts.total() / max(total, 1), list(examples.values()))


def _word_that_loses(tokenizer: Tokenizer, line: str, character: str) -> str | None:
    """A short piece if one will do. A word may also be lost only because it is so long."""
    folding = _Folding()
    pieces = chain(_SHORT_PIECE.findall(line), line.split())
    words = list(islice((w for w in pieces if character in w.translate(folding)), 50 * _CANDIDATES))
    aligned = tokenizer.blueprint.encoder().align(words, Workers(1))
    lost, _ = _lost_characters(tokenizer, words, aligned)
    return next((word for word, gone in zip(words, lost, strict=True) if character in gone), None)


def _shortened(word: str) -> str:
    return word if len(word) <= _SHOWN else word[:_SHOWN] + "…"
