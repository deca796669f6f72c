"""Twins of the merge engine and of pruning: recount everything at every step."""

import codecs
import math
from collections import Counter
from itertools import pairwise

from tests.naive.models import longest_match


def f(x):
    return x * math.log(x) if x > 0 else 0.0


def fall(x, by):
    """f(x) - f(x - by), rounded as the product rounds it, so that near-ties fall the same way."""
    return f(x) if x <= by else by * math.log(x) - (x - by) * math.log1p(-by / x)


def score_of(name, c, a, b, n, with_itself):
    if name == "frequency":
        return c
    if name == "ratio":
        return c / (float(a) * b)
    return f(c) - (fall(a, 2 * c) if with_itself else fall(a, c) + fall(b, c)) + fall(n, c)


def spell(word, symbols, prefix, gap):
    """Each character's number among the symbols, or `gap` if it has none; and then a gap."""
    forms = [word[0], *(prefix + character for character in word[1:])]
    return [symbols.index(form) if form in symbols else gap for form in forms] + [gap]


def replace(word, pair, symbol):
    out, i = [], 0
    while i < len(word):
        matches = tuple(word[i : i + 2]) == pair
        out.append(symbol if matches else word[i])
        i += 1 + matches
    return out


def is_whole_or_a_start(data):
    """Whether bytes are whole characters, or the first bytes of one."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        text = decoder.decode(data)
    except UnicodeDecodeError:
        return False
    return not text or text.encode() == data


def merges(
    counts,
    wanted,
    score="frequency",
    prefix="##",
    min_frequency=2,
    max_length=math.inf,
    allows=None,
    documents=(),
    least=0,
):
    """(pair, count, score) for each merge, on words of letters. `allows` may bar a token.

    Where a pair is first seen, it must be in the words of `least` of the `documents`.
    """
    is_widespread = {}
    letters = sorted({c for word in counts for c in word})
    ids = {s: i for i, s in enumerate(dict.fromkeys(letters + [prefix + c for c in letters]))}
    words = {word: [word[0], *(prefix + c for c in word[1:])] for word in counts}
    history = []
    while len(history) < wanted:
        symbols, pairs = Counter(), Counter()
        for word, parts in words.items():
            for part in parts:
                symbols[part] += counts[word]
            for pair in pairwise(parts):
                pairs[pair] += counts[word]
        for pair in pairs.keys() - is_widespread.keys():
            holders = [d for d in documents if any(pair in pairwise(words[word]) for word in d)]
            is_widespread[pair] = len(holders) >= least
        scores = {
            (a, b): score_of(score, c, symbols[a], symbols[b], symbols.total(), a == b)
            for (a, b), c in pairs.items()
            if c >= min_frequency
            and is_widespread[a, b]
            and (not allows or allows(a + b))
            and len(a.removeprefix(prefix) + b.removeprefix(prefix)) <= max_length
        }
        if not scores:
            break
        best = min(scores, key=lambda pair: (-scores[pair], ids[pair[0]], ids[pair[1]]))
        symbol = best[0] + best[1].removeprefix(prefix)
        ids.setdefault(symbol, len(ids))
        words = {word: replace(parts, best, symbol) for word, parts in words.items()}
        history.append((best, pairs[best], scores[best]))
    return history


def worth(counts, tokens, kept, prefix):
    """What each token saves, one use at a time, and the corpus's size in tokens."""

    def pieces(rest, vocabulary, inner):
        return longest_match(rest, vocabulary, prefix, inner)

    saved, size = Counter(), 0
    for word, count in counts.items():
        rest = word
        size += count * len(pieces(word, kept, False))
        for used in pieces(word, kept, False):
            mark = prefix if rest != word else ""
            now = len(pieces(rest, kept, rest != word))
            lengths = [n for n in range(1, len(rest) + 1) if mark + rest[:n] in tokens]
            cost = {n: 1 + len(pieces(rest[n:], kept, True)) for n in lengths}
            taken = len(used) - len(mark)
            if shorter := [n for n in lengths if n < taken and mark + rest[:n] in kept]:
                saved[used] += count * (cost[max(shorter)] - now)
            for n in lengths:
                if n > taken:
                    saved[mark + rest[:n]] += count * (now - cost[n])
            rest = rest[taken:]
    return saved, size
