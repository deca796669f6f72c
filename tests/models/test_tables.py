"""The tables that the models search, against dicts and `min`."""

import random

import numpy as np

from subword.native.arrays import code_points
from subword.native.jit import kernel
from subword.native.least import LANES, MOST, replay, windows_in
from subword.native.pairs import build_pairs, position_of
from subword.native.trie import NOWHERE, ROOT, build_trie, longest_match, state_after
from subword.pipeline.chars import CHAR, END


@kernel
def positions(pairs, asked, out):
    for number in range(len(asked)):
        out[number] = position_of(pairs, asked[number, 0], asked[number, 1])


@kernel
def match(edges, chars):
    return longest_match(edges, ROOT, chars, 0, len(chars))


@kernel
def winner(tree, values, start, stop, changed):
    for position in changed:
        replay(tree, values, start, stop, position)
    return tree[1], windows_in(start, stop)


def test_pairs_are_found_at_their_last_positions():
    rng = np.random.default_rng(0)
    for size, ids in [(0, 5), (1, 5), (7, 3), (113, 20), (3640, 100), (20_000, 2**31 - 1)]:
        listed = rng.integers(0, ids, (size, 2))
        expected = {tuple(pair): position for position, pair in enumerate(listed.tolist())}
        pairs = build_pairs(*listed.astype(np.int32).T)
        asked = np.concatenate((listed, rng.integers(-1, ids, (2000, 2))))
        positions(pairs, asked, found := np.empty(len(asked), np.int64))
        assert pairs.absent >= size
        assert found.tolist() == [expected.get(tuple(p), pairs.absent) for p in asked.tolist()]


def test_the_trie_finds_the_longest_string():
    for seed in range(40):
        rng = random.Random(seed)
        span = rng.choice([3, 200, 0xD000])
        letters = ["\0", *map(chr, rng.choices(range(span), k=rng.choice([2, 70])))]
        letters += ["\U0010ffff"] * (seed % 4 == 0)
        texts = ["".join(rng.choices(letters, k=rng.randint(0, 6))) for _ in range(600)]
        ids = {text: id_ for id_, text in enumerate(texts[: rng.choice([0, 1, 500])])}
        edges = build_trie(ids)
        for text in (rng.choice(texts) + rng.choice(texts) for _ in range(100)):
            chars = np.zeros(len(text) + 1, CHAR)
            chars["code"] = [*code_points(text), END]
            size = max((n for n in range(1, len(text) + 1) if text[:n] in ids), default=0)
            assert match(edges, chars) == (ids[text[:size]] if size else -1, size)
            leads_on = any(known.startswith(text[:2]) for known in ["", *ids])
            assert (state_after(edges, text[:2]) != NOWHERE) == leads_on


def test_a_tournament_keeps_the_first_of_the_least():
    rng = np.random.default_rng(0)
    for size in (1, 15, 16, 17, 33, 100, 1000):
        values, start, stop = np.zeros(3 + size + LANES, np.int32), 3, 3 + size
        values[start:stop] = rng.choice([5, 9, MOST], size)
        tree, changed = np.zeros(2 * size + 2, np.int64), np.arange(start, stop, LANES)
        for _ in range(200):
            position = start + int(values[start:stop].argmin())
            expected = int(values[position]) << 32 | position, -(-size // LANES)
            assert winner(tree, values, start, stop, changed) == expected
            changed = np.array([rng.choice([position, rng.integers(start, stop)])])
            values[changed] = rng.choice([0, 7, MOST, MOST])
