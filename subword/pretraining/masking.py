"""BERT's masking: choose a quota of each row's tokens, then hide, replace or keep each one."""

import multiprocessing.context
import os
import weakref
from itertools import count
from typing import Any

import numpy as np

from subword.encoding.calls.alignment import IGNORED
from subword.encoding.tokenizer import Tokenizer, check_tokenizer
from subword.errors import InputError, check_int, check_share
from subword.native.arrays import Array, record
from subword.native.intrinsics import index, random_bits
from subword.native.jit import helper, kernel
from subword.native.random import below, random_key, uniform
from subword.pipeline.spelling import token_bytes

# What a position is to masking.
_INELIGIBLE, _STARTS_WORD, _CONTINUES_WORD = range(3)
_WORD = record(start=np.int32, length=np.int32)
_RULES = record(
    rate=float,
    mask_share=float,
    random_share=float,
    mask_id=np.int64,
    cap=np.int64,
    longest=np.int64,
)
# In tokens. A longer run is text without spaces, such as Chinese, and not a word to mask whole.
_LONGEST_BYTE_LEVEL_WORD = 12
# A row's draws: number 0 rounds its quota, 3k + 1 picks its k-th word, and 3p + 2 and 3p + 3 settle
# its p-th target. None depends on padding.
_DRAWS = 3


class Masker:
    """Masks arrays of ids, afresh at each call, and reproducibly from `seed`.

    Each row gets `mask_rate` times its eligible tokens, rounded up or down at random, at least 1
    and at most `max_predictions`. Of those, `mask_share` become the mask token, `random_share`
    become a random ordinary token, and the rest stay. Special tokens are never eligible.

    A copy in a child process, such as a DataLoader's worker, draws masks of its own.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_rate: float = 0.15,
        whole_word: bool = False,
        seed: int = 0,
        *,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
    ) -> None:
        blueprint = check_tokenizer(tokenizer)
        if tokenizer.mask_token_id is None:
            raise InputError(
                "Masking needs a mask token, and this tokenizer has none. Train with [MASK] among "
                "the special tokens, or set tokenizer.mask_token."
            )
        if not check_share("mask_rate", mask_rate):
            raise InputError("mask_rate must be above 0.")
        if (
            check_share("mask_share", mask_share) + check_share("random_share", random_share)
            > 1 + 1e-9
        ):
            raise InputError(
                f"mask_share={mask_share} and random_share={random_share} add up to more than 1."
            )
        cap = 2**31 if max_predictions is None else check_int("max_predictions", max_predictions, 1)
        longest = _LONGEST_BYTE_LEVEL_WORD if blueprint.spelling.in_bytes else 2**31
        rules = (mask_rate, mask_share, random_share, tokenizer.mask_token_id, cap, longest)
        self._rules, self._whole_word = np.array([rules], _RULES), whole_word
        self._kinds, self._knows_words = _kinds_of(tokenizer, whole_word)
        self._replacements = np.flatnonzero(self._kinds != _INELIGIBLE).astype(np.int32)
        self._stream = random_key("mask", check_int("seed", seed, -(2**63), 2**64))
        self._calls, self._children = count(), 0
        _MASKERS.add(self)

    def __call__(
        self, input_ids: Any, *, attention_mask: Any = None, word_ids: Any = None
    ) -> dict[str, Array]:
        """`input_ids` (int32), `labels` (int64, -100 where there is no target) and `is_masked`.

        Takes one row or a padded batch, and leaves it unchanged. `word_ids`, of the same shape,
        says which neighbours form a word: those with the same number. None or -1 is no word.
        """
        ids = _whole_numbers(input_ids, "input_ids")
        shape, rows = ids.shape, np.atleast_2d(ids)
        if ids.size and (
            wrong := [i for i in (ids.min(), ids.max()) if not 0 <= i < len(self._kinds)]
        ):
            raise InputError(f"The id {wrong[0]} is not in the tokenizer's vocabulary.")
        extras = {}
        for name, value in (("attention_mask", attention_mask), ("word_ids", word_ids)):
            if value is not None:
                extras[name] = np.atleast_2d(_whole_numbers(value, name))
                if extras[name].shape != rows.shape:
                    raise InputError(f"{name} must have the shape of input_ids, {shape}.")
        rows = rows.astype(np.int32, order="C")
        key = random_key(self._stream, next(self._calls))
        labels = self._mask(rows, key, np.arange(len(rows)), **extras).reshape(shape)
        return {"input_ids": rows.reshape(shape), "labels": labels, "is_masked": labels != IGNORED}

    def _mask(
        self,
        ids: Array,
        key: int,
        numbers: Array,
        attention_mask: Array | None = None,
        word_ids: Array | None = None,
    ) -> Array:
        """Mask valid ids in place, and give the labels. A row's draws follow key and number."""
        kinds = self._kinds.take(ids)
        if word_ids is not None:
            continues = np.diff(word_ids, prepend=-1) == 0
            kinds = np.where(continues, _CONTINUES_WORD, _STARTS_WORD).astype(np.uint8) * (
                kinds > 0
            )
            kinds[word_ids < 0] = _INELIGIBLE
        elif self._whole_word and not self._knows_words:
            raise InputError(
                "This vocabulary has no prefix that shows where words start, so whole-word "
                "masking needs word_ids, in Python. Or train one with a prefix."
            )
        if attention_mask is not None:
            kinds *= attention_mask != 0
        labels, words = np.full(ids.shape, IGNORED, np.int64), np.empty(ids.shape[1], _WORD)
        kinds = np.ascontiguousarray(kinds)
        _mask(ids, kinds, key, numbers, self._rules, self._replacements, words, labels)
        return labels

    def __getstate__(self) -> dict[str, Any]:
        calls = next(self._calls)
        self._calls = count(calls)
        state = vars(self) | {"_calls": calls}
        if multiprocessing.context.get_spawning_popen() is not None:
            self._children += 1
            state |= self._as_child()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _calls=count(state["_calls"]))
        _MASKERS.add(self)

    def _as_child(self) -> dict[str, Any]:
        return {"_stream": random_key(self._stream, "child", self._children), "_children": 0}


# Each new worker of each epoch is another child, so each gets a stream that no other has.
_MASKERS: weakref.WeakSet[Masker] = weakref.WeakSet()


def _before_fork() -> None:
    for masker in list(_MASKERS):
        masker._children += 1


def _in_child() -> None:
    for masker in list(_MASKERS):
        vars(masker).update(masker._as_child())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


def _whole_numbers(values: Any, name: str) -> Array:
    try:
        array = np.asarray(values)
        if array.dtype == object and name == "word_ids":
            array = np.array(np.where(np.equal(array, None), -1, array).tolist())  # type: ignore[call-overload]
    except ValueError:
        raise InputError(f"The rows of {name} are of unequal length: use padding=True.") from None
    if array.ndim not in (1, 2) or (array.size and array.dtype.kind not in "biu"):
        raise InputError(f"{name} must be a row or a batch of whole numbers.")
    return array.astype(np.int64) if name == "word_ids" else array


def _kinds_of(tokenizer: Tokenizer, whole_word: bool) -> tuple[Array, bool]:
    """Each id's kind, and whether ids alone show where words start."""
    blueprint = tokenizer.blueprint
    tokens, prefix = blueprint.vocabulary.tokens, blueprint.model.prefix
    kinds = np.full(len(tokens), _STARTS_WORD, np.uint8)
    if whole_word and blueprint.spelling.in_bytes:
        kinds[[not token_bytes(token)[:1].isspace() for token in tokens]] = _CONTINUES_WORD
    elif whole_word and prefix:
        kinds[[token.startswith(prefix) and token != prefix for token in tokens]] = _CONTINUES_WORD
    kinds[list(blueprint.added.values())] = _STARTS_WORD
    kinds[tokenizer.all_special_ids] = _INELIGIBLE
    if blueprint.model.unk_token is not None:
        kinds[blueprint.vocabulary.ids[blueprint.model.unk_token]] = _INELIGIBLE
    return kinds, bool(prefix) or blueprint.spelling.in_bytes or tokenizer.algorithm == "word"


@helper
def _find_words(kinds: Array, words: Array) -> tuple[int, int]:
    """List a row's words. Return how many there are, and how many tokens they have."""
    found = eligible = 0
    previous = _INELIGIBLE
    for position in range(len(kinds)):
        kind = kinds[position]
        if kind == _CONTINUES_WORD and previous != _INELIGIBLE:
            words[index(found - 1)].length += 1
        elif kind != _INELIGIBLE:
            word, found = words[index(found)], found + 1
            word.start, word.length = position, 1
        eligible, previous = eligible + (kind != _INELIGIBLE), kind
    return found, eligible


@helper
def _choose(words: Array, found: int, quota: int, rules: Any, key: int) -> int:
    """Draw words, and move those that fit in the quota to the front. Return how many."""
    chosen = 0
    for drawn in range(found):
        other = words[index(drawn + below(key, _DRAWS * drawn + 1, found - drawn))]
        start, length = other.start, other.length
        other.start, other.length = words[drawn].start, words[drawn].length
        words[drawn].start, words[drawn].length = start, length
        if length <= quota:
            words[chosen].start, words[chosen].length = start, length
            chosen, quota = chosen + 1, quota - length
            if quota == 0:
                break
    if chosen == 0:  # every word is longer than the quota: take the shortest all the same
        for drawn in range(found):
            if words[drawn].length < words[0].length:
                words[0].start, words[0].length = words[drawn].start, words[drawn].length
        if words[0].length > rules.longest:
            words[0].start += below(key, _DRAWS * found + 1, words[0].length - quota + 1)
            words[0].length = quota
        words[0].length, chosen = min(words[0].length, rules.cap), 1
    return chosen


@kernel
def _mask(
    ids: Array,
    kinds: Array,
    stream: int,
    numbers: Array,
    all_rules: Array,
    replacements: Array,
    words: Array,
    labels: Array,
) -> None:
    rules = all_rules[0]
    for row in range(len(ids)):
        found, eligible = _find_words(kinds[row], words)
        if found == 0:
            continue
        key, target = random_bits(stream, numbers[row]), 0
        quota = min(max(int(rules.rate * eligible + uniform(key, 0)), 1), rules.cap)
        for word in range(_choose(words, found, quota, rules, key)):
            for position in range(words[word].start, words[word].start + words[word].length):
                labels[row, position] = ids[row, position]
                fate = uniform(key, _DRAWS * target + 2)
                if fate < rules.mask_share:
                    ids[row, position] = rules.mask_id
                elif fate < rules.mask_share + rules.random_share:
                    choice = below(key, _DRAWS * target + 3, len(replacements))
                    ids[row, position] = replacements[choice]
                target += 1
