"""Unigram's seeds and splits, the slow and obvious way."""

import math
from collections import Counter

from unigram.pruning import MOST_COST


def substring_counts(counts, letters):
    found = Counter()
    for word, count in counts.items():
        for start in range(len(word)):
            for stop in range(start + 1, len(word) + 1):
                if set(word[start:stop]) <= set(letters):
                    found[word[start:stop]] += count
    return found


def seed_ranks(counts, letters, min_count, max_length):
    found, ranks = substring_counts(counts, letters), {}
    for text, count in found.items():
        if 2 <= len(text) <= max_length and count >= min_count:
            longer = max(found[more] for c in letters for more in (c + text, text + c))
            ranks[text] = (count - longer) * math.sqrt(len(text)) + count / (count + 1)
    return ranks


def splits(word, costs):
    """Every split, longer pieces first. A single character is always a piece."""
    if not word:
        yield []
    for size in range(len(word), 0, -1):
        if size == 1 or word[:size] in costs:
            yield from ([word[:size], *rest] for rest in splits(word[size:], costs))


def usage(counts, costs):
    """Each piece's uses and worth."""

    def cost(split):
        return sum(costs.get(piece, MOST_COST) for piece in split)

    def placed(split):
        return [(len("".join(split[:number])), piece) for number, piece in enumerate(split)]

    uses, worth = Counter(), Counter()
    for word, count in counts.items():
        every = list(splits(word, costs))
        best = min(every, key=cost)
        for start, piece in placed(best):
            losses = [cost(s) - cost(best) for s in every if (start, piece) not in placed(s)]
            uses[piece] += count
            worth[piece] += count * min([*losses, MOST_COST])
    return [(uses[piece], worth[piece]) for piece in costs]
