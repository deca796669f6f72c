"""Twins of superword training: the sample from all the lines at once, and merges by recounting."""

import zlib
from collections import Counter
from itertools import pairwise

from subword.pipeline.spelling import token_bytes
from tests.naive.training import is_whole_or_a_start, replace


def parts(line, longest):
    if len(line) <= longest:
        return [line]
    spaces = [place for place in range(1, longest) if line[place] == ord(" ")]
    stop = max(spaces, default=len(line[:longest].decode(errors="ignore").encode()))
    return [line[:stop], *parts(line[stop:], longest)]


def sample(lines, room, longest, line_cost, tier_ends):
    counts = Counter(part for line in lines for part in parts(line.encode(), longest) if part)
    for end in reversed(tier_ends):
        kept = [line for line in counts if zlib.crc32(line) < end]
        if sum(len(line) + line_cost for line in kept) <= room:
            return {line.decode(): counts[line] for line in kept}
    return {}


def superword_merges(phrases, ordinary, wanted, most_tokens):
    """`phrases` are lists of the tokens `ordinary`. A symbol is (number, text, tokens in it)."""
    symbols = {token: (number, token, 1) for number, token in enumerate(ordinary)}
    phrases = [[symbols[token] for token in phrase] for phrase in phrases]
    merges, new = [], set()
    while len(new) < wanted:
        pairs = Counter(pair for phrase in phrases for pair in pairwise(phrase))
        fit = [p for p, count in pairs.items() if count >= 2 and p[0][2] + p[1][2] <= most_tokens]
        fit = [p for p in fit if is_whole_or_a_start(token_bytes(p[0][1] + p[1][1]))]
        if not fit:
            break
        left, right = best = min(fit, key=lambda pair: (-pairs[pair], pair))
        symbol = (len(ordinary) + len(merges), left[1] + right[1], left[2] + right[2])
        phrases = [replace(phrase, best, symbol) for phrase in phrases]
        merges.append((left[1], right[1]))
        new |= {symbol[1]} - set(ordinary)
    return list(dict.fromkeys(merges))
