"""Cutting words for training, the slow and obvious way."""

from collections import Counter

from subword.pipeline.spelling import STAND_INS
from subword.training.pieces import ANY_SCRIPT, script_table


def is_piece(text, mark):
    scripts = {script_table()[ord(character)] for character in text.removeprefix(mark)}
    return not text.strip(mark) or (mark not in text[1:] and len(scripts - {ANY_SCRIPT}) <= 1)


def cut_for_pieces(counts, mark):
    parts = Counter()
    for word, count in counts.items():
        while word:
            size = max(n for n in range(1, len(word) + 1) if is_piece(word[:n], mark))
            if 1 < size < len(word) and word[size - 1] == mark:  # the last mark is the word's
                size -= 1
            parts[word[:size]] += count
            word = word[size:]
    return parts


def cut_long_words(counts, limit, spelling):
    parts = Counter()
    for word, count in counts.items():
        text = spelling.bytes_of(word).decode() if spelling.in_bytes else word
        for start in range(0, len(text), limit):
            stretch = text[start : start + limit]
            parts[in_stand_ins(stretch) if spelling.in_bytes else stretch] += count
    return parts


def in_stand_ins(text):
    return "".join(STAND_INS[byte] for byte in text.encode())
