"""The masking kernels: one each for single tokens, whole words and runs of neighbours.

Each takes an example through the same three steps. With `[CLS] the cat sat [SEP]` and a quota of
one:

1. List the places of the eligible tokens: 1, 2, 3.
2. Choose the targets among them: 2.
3. Label each target, and hide, replace or keep it: `[CLS] the [MASK] sat [SEP]`.

An example's random numbers are those of one key. Number 0 rounds its quota, 3k + 1 makes its k-th
choice, and 3t + 2 and 3t + 3 settle its t-th target. None depends on padding.

The kernels share their arguments. `ids` is masked in place. `seen` is `ids`, or a copy with a
special token wherever the caller allows no target. `continues` is true where a token goes on with
the word before it. `kinds` has an entry for each id, and `plain` is a range of ids that are all
eligible. `scratch` has `SCRATCH_ARRAYS` arrays, each one longer than an example. `labels` need not
be initialised, and `is_target` is all false.
"""

from typing import Any

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.native.arrays import Array, record
from subword.native.intrinsics import LANES, any_outside, count_up, index, random_bits
from subword.native.jit import helper, kernel
from subword.native.random import below, uniform

INELIGIBLE, STARTS_WORD, CONTINUES_WORD = range(3)  # the kinds of id
RULES = record(
    rate=float,
    mask_share=float,
    random_share=float,
    mask_id=np.int64,
    cap=np.int64,  # the most targets in an example
)
Tables = tuple[Array, tuple[int, int], Array, Array]  # kinds, plain, rules, replacements
Output = tuple[Array, Array, Array]  # ids, labels, is_target
SCRATCH_ARRAYS = 5
_DRAWS = 3
# In tokens. A longer one may be no word at all, but a protein, or a phrase of Thai or Chinese.
_LONGEST_WORD = 12
_SHORT_WORD = 4  # such a word is masked whole, even in an example that is too short for it


@helper
def _list_eligible(seen: Array, kinds: Array, plain: tuple[int, int], places: Array) -> int:
    """List the places of an example's eligible tokens, and return their number."""
    count = 0
    for start in range(0, len(seen), LANES):
        stop = min(start + LANES, len(seen))
        if stop - start == LANES and not any_outside(seen, start, plain[0], plain[1]):
            count_up(places, count, start)
            count += LANES
            continue
        for place in range(start, stop):
            places[index(count)] = place
            count += kinds[index(seen[index(place)])] != INELIGIBLE
    return count


@helper
def _quota(rules: Any, count: int, key: int) -> int:
    """The rate's share of `count`, rounded up or down at random so that the mean is right."""
    return min(max(int(rules.rate * count + uniform(key, 0)), 1), rules.cap, count)


@helper
def _corrupt(
    out: Output,
    example: int,
    targets: Array,
    count: int,
    key: int,
    rules: Any,
    replacements: Array,
    to_replace: Array,
) -> None:
    """Label the first `count` of an example's `targets`, and hide, replace or keep each."""
    ids, labels, is_target = out[0][example], out[1][example], out[2][example]
    for place in range(len(labels)):
        labels[place] = IGNORED
    # Fates cannot be predicted, so the first loop has no branch. It lists those to replace.
    hidden_below = rules.mask_share
    replaced_below = hidden_below + rules.random_share
    mask_id = rules.mask_id
    replaced = 0
    for number in range(count):
        place = index(targets[number])
        fate = uniform(key, _DRAWS * number + 2)
        id_ = ids[place]
        is_hidden = fate < hidden_below
        labels[place], is_target[place] = id_, True
        ids[place] = id_ + (mask_id - id_) * is_hidden
        to_replace[index(replaced)] = number
        replaced += (fate < replaced_below) - is_hidden
    for listed in range(replaced):
        number = index(to_replace[listed])
        choice = below(key, _DRAWS * number + 3, len(replacements))
        ids[index(targets[number])] = replacements[index(choice)]


@kernel
def mask_tokens(
    seen: Array, stream: int, numbers: Array, tables: Tables, scratch: Array, out: Output
) -> None:
    """Mask each example's quota of single tokens: the first ones of a shuffle of the eligible."""
    kinds, plain, all_rules, replacements = tables
    rules, places = all_rules[0], scratch[0]
    for example in range(len(seen)):
        eligible = _list_eligible(seen[example], kinds, plain, places)
        key = random_bits(stream, numbers[example])
        quota = _quota(rules, eligible, key)
        for drawn in range(quota):
            other = index(drawn + below(key, _DRAWS * drawn + 1, eligible - drawn))
            places[drawn], places[other] = places[other], places[drawn]
        _corrupt(out, example, places, quota, key, rules, replacements, scratch[4])


@helper
def _find_words(places: Array, eligible: int, continues: Array, starts: Array) -> int:
    """Word w is `places[starts[w] : starts[w + 1]]`. Return the number of words."""
    found, previous = 0, -2
    for number in range(eligible):
        starts[index(found)] = number
        place = index(places[number])
        found += 1 - (continues[place] & (place == previous + 1))
        previous = place
    starts[found] = eligible
    return found


@helper
def _choose_words(starts: Array, lengths: Array, found: int, quota: int, cap: int, key: int) -> int:
    """Draw words, and move those that fit in the quota to the front. Return how many.

    If they leave some of the quota, the shortest of the others makes up for it, as `_last_length`
    says. Where only a stretch of a word is chosen, its start and length become the stretch's.
    """
    chosen, left = 0, quota
    spare_start, spare_length = 0, 0
    for drawn in range(found):
        other = index(drawn + below(key, _DRAWS * drawn + 1, found - drawn))
        start = index(starts[other])
        length = index(lengths[other])
        starts[other], lengths[other] = starts[drawn], lengths[drawn]
        if length > max(quota, _LONGEST_WORD):
            start += below(key, _DRAWS * found + 1, length - left + 1)
            length = left
        if length <= left:
            starts[chosen], lengths[chosen] = start, length
            chosen += 1
            left -= length
            if left == 0:
                return chosen
        elif spare_length == 0 or length < spare_length:
            spare_start, spare_length = start, length
    if spare_length == 0:
        return chosen
    length = _last_length(spare_length, left, quota, cap, uniform(key, _DRAWS * (found + 1) + 1))
    starts[chosen] = spare_start + below(key, _DRAWS * found + 1, spare_length - length + 1)
    lengths[chosen] = length
    return chosen + 1


@helper
def _last_length(length: int, left: int, quota: int, cap: int, chance: float) -> int:
    """How much to mask of a word that is longer than what is `left` of the quota."""
    if left == quota:  # no word fits, and the example needs a target
        return min(length, cap) if length <= _SHORT_WORD else left
    if length > _LONGEST_WORD:
        return left
    if quota - left + length <= cap and chance * length < left:  # so the mean is `left`
        return length
    return 0


@kernel
def mask_words(
    continues: Array,
    seen: Array,
    stream: int,
    numbers: Array,
    tables: Tables,
    scratch: Array,
    out: Output,
) -> None:
    """Mask whole words in each example, until its quota of tokens is met."""
    kinds, plain, all_rules, replacements = tables
    rules = all_rules[0]
    places, starts, lengths, targets = scratch[0], scratch[1], scratch[2], scratch[3]
    for example in range(len(seen)):
        eligible = _list_eligible(seen[example], kinds, plain, places)
        key = random_bits(stream, numbers[example])
        found = _find_words(places, eligible, continues[example], starts)
        count = 0
        for word in range(found):
            lengths[word] = starts[word + 1] - starts[word]
        quota = _quota(rules, eligible, key)
        for word in range(_choose_words(starts, lengths, found, quota, rules.cap, key)):
            for offset in range(lengths[word]):
                targets[index(count)] = places[index(starts[word] + offset)]
                count += 1
        _corrupt(out, example, targets, count, key, rules, replacements, scratch[4])


@helper
def _split_long_words(starts: Array, found: int, longest: int, out: Array) -> int:
    """Copy `starts`, making a word of each token of a word that is over `longest`."""
    count = 0
    for word in range(found):
        start, stop = starts[word], starts[word + 1]
        out[index(count)] = start
        count += 1
        if stop - start > longest:
            for number in range(start + 1, stop):
                out[index(count)] = number
                count += 1
    out[count] = starts[found]
    return count


@helper
def _cut(total: int, parts: int, key: int, is_end: Array, ends: Array) -> None:
    """Cut `total` into `parts` at random, none empty, and list where each ends.

    The cuts are drawn by Floyd's method, which takes one draw for each and never repeats one.
    """
    for place in range(total):
        is_end[place] = 0
    for place in range(total - parts, total - 1):
        cut = index(below(key, place, place + 1))
        is_end[index(place if is_end[cut] else cut)] = 1
    count = 0
    for place in range(total - 1):
        ends[index(count)] = place + 1
        count += is_end[place]
    ends[parts - 1] = total


@helper
def _choose_runs(units: int, quota: int, mean: float, key: int, scratch: Array) -> None:
    """Choose `quota` of `units` tokens or words in runs, and list them in `scratch[2]`.

    The quota is cut into runs, and the rest into as many gaps. These take turns around a circle,
    from a random start, so that every unit is as likely to be chosen.
    """
    chosen, run_ends, gap_ends = scratch[2], scratch[3], scratch[4]
    rest = max(units - quota, 1)
    runs = min(max(int(quota / mean + uniform(key, 1)), 1), quota, rest)
    _cut(quota, runs, random_bits(key, _DRAWS + 1), chosen, run_ends)
    _cut(rest, runs, random_bits(key, 2 * _DRAWS + 1), chosen, gap_ends)
    start = below(key, 3 * _DRAWS + 1, units)
    run = 0
    for number in range(quota):
        run += number == run_ends[index(run)]
        unit = start + number + gap_ends[index(run)] - 1
        chosen[number] = unit - units * (unit >= units)


@kernel
def mask_runs(
    mean: float,
    continues: Array,
    seen: Array,
    stream: int,
    numbers: Array,
    tables: Tables,
    scratch: Array,
    out: Output,
) -> None:
    """Mask runs of `mean` words in each example, or of `mean` tokens if `continues` is empty."""
    kinds, plain, all_rules, replacements = tables
    rules = all_rules[0]
    places, starts, chosen, targets = scratch[0], scratch[1], scratch[2], scratch[3]
    for example in range(len(seen)):
        eligible = _list_eligible(seen[example], kinds, plain, places)
        key = random_bits(stream, numbers[example])
        units, count = eligible, 0
        if len(continues):
            tokens = _quota(rules, eligible, key)
            found = _find_words(places, eligible, continues[example], chosen)
            units = _split_long_words(chosen, found, max(tokens, _LONGEST_WORD), starts)
            if rules.rate * units < 1:  # so few words that one of them is more than the rate
                units = _split_long_words(chosen, found, max(tokens, _SHORT_WORD), starts)
        quota = _quota(rules, units, key)
        if quota:
            _choose_runs(units, quota, mean, key, scratch)
        for number in range(quota):
            first = index(chosen[number])
            stop = first + 1
            if len(continues):
                first = index(starts[first])
                stop = index(starts[stop])
            if count and count + stop - first > rules.cap:
                break
            for token in range(first, min(stop, first + rules.cap)):
                targets[index(count)] = places[token]
                count += 1
        _corrupt(out, example, targets, count, key, rules, replacements, scratch[4])
