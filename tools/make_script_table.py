"""Write subword/training/scripts.npz, which says what characters may share a piece.

The `regex` module knows each character's script, but its Unicode version follows its release. The
table is kept in the repository, so that a corpus gives the same vocabulary on every machine.
Writing it again with a newer `regex` changes the vocabularies of text in newly encoded scripts.

    python tools/make_script_table.py
"""

from pathlib import Path

import numpy as np
import regex
from regex._regex_core import PROPERTIES

from subword.pipeline.unicode import CODE_POINTS
from subword.training import pieces

EVERY_CHARACTER = "".join(map(chr, range(CODE_POINTS)))
JAPANESE = r"[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}ー]"
# The Tibetan tsheg is punctuation by category, but stands between the syllables of one word.
SIGNS = r"[\p{Nd}\p{P}--\u0f0b]"


def members(characters):
    found = np.zeros(CODE_POINTS, bool)
    for run in regex.finditer(f"(?V1){characters}+", EVERY_CHARACTER):
        found[run.start() : run.end()] = True
    return found


def main():
    # A script has several names. Either will do.
    names = {number: name for name, number in PROPERTIES["SCRIPT"][1].items()}
    groups = np.zeros(CODE_POINTS, np.int64)
    for number, name in enumerate(sorted(names.values()), 1):
        groups[members(rf"\p{{sc={name}}}")] = number
    groups[members(r"\p{sc=Unknown}")] = groups[ord(".")]
    groups[members(r"[\p{sc=Common}&&\p{L}]")] = len(names) + 1
    groups[members(JAPANESE)] = len(names) + 2
    groups[members(SIGNS) & (groups != groups[ord(".")])] *= -1  # a script's own digits and stops
    groups = np.unique(groups, return_inverse=True)[1] + 1
    groups[members(r"\p{sc=Inherited}")] = pieces.ANY_SCRIPT
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    np.savez_compressed(
        Path(pieces.__file__).with_name("scripts.npz"),
        lengths=np.diff(starts, append=CODE_POINTS).astype(np.int32),
        scripts=groups[starts].astype(np.int16),
    )


if __name__ == "__main__":
    main()
