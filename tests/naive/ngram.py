"""Interpolated Kneser-Ney, as the textbook has it."""

import math
from collections import Counter


def ngrams(row, vocab_size, order):
    padded = ["start"] * (order - 1) + row + [vocab_size]
    return [tuple(padded[place : place + order]) for place in range(len(row) + 1)]


def bits(training, heldout, vocab_size, order):
    counts = {order: Counter(g for row in training for g in ngrams(row, vocab_size, order))}
    for length in range(order - 1, 0, -1):
        counts[length] = Counter(gram[1:] for gram in counts[length + 1])

    def chance(gram):
        if not gram:
            return 1 / (vocab_size + 1)
        seen = counts[len(gram)]
        followers = [count for other, count in seen.items() if other[:-1] == gram[:-1]]
        if not followers:
            return chance(gram[1:])
        once, twice = (list(seen.values()).count(times) for times in (1, 2))
        discount = (once + 1) / (once + 2 * twice + 2)
        kept = max(seen[gram] - discount, 0)
        return (kept + discount * len(followers) * chance(gram[1:])) / sum(followers)

    return [-sum(math.log2(chance(g)) for g in ngrams(row, vocab_size, order)) for row in heldout]
