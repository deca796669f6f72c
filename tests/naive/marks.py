"""The twin of finding the accents that stripping would change."""

import unicodedata
from collections import Counter
from itertools import groupby

from subword.pipeline import unicode as ch


def has(character, flag):
    return bool(ch.flags_of(character)[0] & flag)


def is_changed(c):
    last = unicodedata.normalize("NFD", c)[-1]
    return has(c, ch.ACCENT) or "가" <= c <= "힣" or (has(c, ch.LETTER) and has(last, ch.ACCENT))


def lost_accents(counts):
    """The changed characters from Cyrillic on, those before it, and the words that have any."""
    lost, words = Counter(), Counter()
    for text, count in counts.items():
        runs = groupby(text, lambda c: has(c, ch.WHITESPACE | ch.PUNCTUATION | ch.CJK))
        for word in ("".join(run) for _, run in runs):
            changes = [place for place, c in enumerate(word) if is_changed(c)]
            for place in changes:
                lost[word[place] >= "\u0400"] += count
            if changes:
                words[word[max(changes[-1] - 11, 0) :][:12]] += count
    return lost[True], lost[False], words
