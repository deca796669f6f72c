"""BERT's masking: choose a quota of each example's tokens, then hide, replace or keep each one.

Whole-word masking must know where words start. In most vocabularies a token says so itself, by a
prefix such as `##` or a space such as `▁`. In a byte-level one it depends on the token before:
`wind` starts a word in `rain,wind`, and not in `rewind`. There each token is reduced to the *shape*
of its head and of its tail, such as `x` for a letter and `,` for punctuation, and the tokenizer's
own splitter is asked once about each pair of shapes.
"""

import codecs
import functools
import math
import multiprocessing.context
import os
import sys
import unicodedata
import weakref
from collections.abc import Mapping
from itertools import accumulate, count
from typing import Any, NamedTuple, Self

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.errors import InputError, check_int
from subword.native.arrays import Array
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.native.random import random_key
from subword.pretraining import targets
from subword.pretraining.options import (
    MaskingOptions,
    MaskRate,
    check_rate,
    check_seed,
    explains_unknown_options,
    options_of,
)
from subword.pretraining.targets import CONTINUES_WORD, INELIGIBLE, RULES, STARTS_WORD
from subword.stored.pickles import Pickled, Values, field_values
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.spares import spare_ids

_UNLIMITED = 2**31
_NO_WORDS = np.zeros((0, 0), bool)
_STAND_INS = {"Lu": "X", "L": "x", "M": "\u093e", "N": "0"}
_TRAILING_BYTES = bytes(range(0x80, 0xC0))
_TAIL_LENGTH = 3  # some splitters take digits in threes
_SAME_TAIL = -1  # for a token that only finishes a character


class Masker(Pickled):
    """Masks arrays of ids, afresh at each call, and reproducibly from `seed`.

    Special tokens are never targets. A copy in a child process, such as a DataLoader's worker,
    draws masks of its own. The other options are as for `mlm_batches`.

    Args:
        tokenizer: The tokenizer that made the ids. It needs a mask token.
        seed: The same seed gives the same series of masks.
    """

    @explains_unknown_options
    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_rate: MaskRate = 0.15,
        whole_word: bool = False,
        seed: int = 0,
        *,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
        span_length: float | None = None,
    ) -> None:
        blueprint = check_tokenizer(tokenizer)
        if tokenizer.mask_token_id is None:
            raise InputError(
                "Masking needs a mask token, and this tokenizer has none. Train with [MASK] among "
                "the special tokens. In Python, you can also set tokenizer.mask_token."
            )
        self._mask_id = tokenizer.mask_token_id
        self.keys = KeySeries(random_key("mask", check_seed(seed)))
        self.options = MaskingOptions(**options_of(MaskingOptions, locals()))

        kinds, self._junctions = word_marks(blueprint) if whole_word else (None, None)
        self._knows_words = kinds is not None or self._junctions is not None
        if kinds is None:
            kinds = np.full(len(tokenizer), STARTS_WORD, np.uint8)
        kinds[[*tokenizer.all_special_ids, *blueprint.special_ids]] = INELIGIBLE
        if blueprint.model.unk_token is not None:
            kinds[blueprint.vocabulary.ids[blueprint.model.unk_token]] = INELIGIBLE
        self._kinds = kinds

        is_ordinary = kinds != INELIGIBLE
        is_ordinary[spare_ids(blueprint)] = False
        if not is_ordinary.any():
            raise InputError("This tokenizer has only special and spare tokens: nothing to mask.")
        self._replacements = np.flatnonzero(is_ordinary).astype(np.int32)
        self._prepare()

    def _prepare(self) -> None:
        """Derive the kernels' other arguments."""
        options = self.options
        cap = options.max_predictions or _UNLIMITED
        rules = (self._rate_at(0), options.mask_share, options.random_share, self._mask_id, cap)
        self._rules = np.array([rules], RULES)
        edges = np.flatnonzero(np.pad(self._kinds, 1, constant_values=INELIGIBLE) == INELIGIBLE)
        widest = np.diff(edges).argmax()  # the longest range of ids without a special one
        self._plain = int(edges[widest]), int(edges[widest + 1]) - 1

    def _rate_at(self, step: int) -> float:
        rate = self.options.mask_rate
        if isinstance(rate, Mapping):  # straight lines, and level before and after them
            return float(np.interp(step, list(rate), list(rate.values())))
        if callable(rate):
            return check_rate(rate(step), f"mask_rate at step {step}")
        return rate

    def __call__(
        self,
        input_ids: Any,
        *,
        attention_mask: Any = None,
        word_ids: Any = None,
        step: int | None = None,
    ) -> dict[str, Array]:
        """Mask one example or a padded batch, which is left unchanged.

        Args:
            input_ids: The ids.
            attention_mask: Of the same shape: 0 where there may be no target.
            word_ids: Of the same shape: neighbours with the same number are one word, and are
                chosen together. None or -1 is no word.
            step: Where a schedule of rates is read. By default, the number of earlier calls.

        Returns:
            `input_ids` (int32), `labels` (int64, -100 where there is no target) and `is_masked`.
        """
        key, calls = self.keys.next_key()
        step = calls if step is None else check_int("step", step, 0, 2**62)
        return self.mask_copy(input_ids, attention_mask, word_ids, key, step=step)

    def mask_copy(
        self,
        input_ids: Any,
        attention_mask: Any,
        word_ids: Any,
        key: int,
        numbers: Array | None = None,
        step: int = 0,
    ) -> dict[str, Array]:
        """The call, with each example masked by `key` and its number: by default, its place."""
        given = _whole_numbers(input_ids, "input_ids")
        ids = self._checked_copy(given if given.ndim == 2 else given[None])
        extras = {}
        for name, value in (("attention_mask", attention_mask), ("word_ids", word_ids)):
            if value is not None:
                extras[name] = np.atleast_2d(_whole_numbers(value, name))
                if extras[name].shape != ids.shape:
                    raise InputError(f"{name} must have the shape of input_ids, {given.shape}.")
        if numbers is None:
            numbers = np.arange(len(ids))
        labels, is_masked = self.mask_in_place(ids, key, numbers, step, **extras)
        masked = {"input_ids": ids, "labels": labels, "is_masked": is_masked}
        if given.ndim == 1:
            return {name: values[0] for name, values in masked.items()}
        return masked

    def _checked_copy(self, ids: Array) -> Array:
        flat = ids.ravel() if ids.dtype == np.int32 else ids.astype(np.int64, copy=False).ravel()
        copy = np.empty(ids.shape, np.int32)
        if not _narrow(flat, len(self._kinds), copy.ravel()):
            wrong = ids.min() if ids.min() < 0 else ids.max()
            raise InputError(f"The id {wrong} is not in the tokenizer's vocabulary.")
        return copy

    def mask_in_place(
        self,
        ids: Array,
        key: int,
        numbers: Array,
        step: int,
        attention_mask: Array | None = None,
        word_ids: Array | None = None,
    ) -> tuple[Array, Array]:
        """Mask valid int32 examples, each by `key` and its number. Give labels and targets."""
        rules = self._rules
        if self.options.has_schedule:
            rules = rules.copy()
            rules["rate"] = self._rate_at(step)
        seen = ids
        if attention_mask is not None:
            seen = self._only_where(attention_mask, seen)
        if word_ids is not None:
            seen = self._only_where(word_ids >= 0, seen)

        continues = self._continues(ids, word_ids)
        tables = (self._kinds, self._plain, rules, self._replacements)
        scratch = np.empty((targets.SCRATCH_ARRAYS, ids.shape[1] + 1), np.int32)
        labels = np.empty(ids.shape, np.int64)
        is_target = np.zeros(ids.shape, bool)
        out = (ids, labels, is_target)
        mean = self.options.span_length
        if mean is not None:
            targets.mask_runs(mean, continues, seen, key, numbers, tables, scratch, out)
        elif continues is not _NO_WORDS:
            targets.mask_words(continues, seen, key, numbers, tables, scratch, out)
        else:
            targets.mask_tokens(seen, key, numbers, tables, scratch, out)
        return labels, is_target

    def _only_where(self, allowed: Array, ids: Array) -> Array:
        """A copy with a special token, which is never a target, wherever none is allowed."""
        return np.where(allowed, ids, self._rules["mask_id"]).astype(np.int32, order="C")

    def _continues(self, ids: Array, word_ids: Array | None) -> Array:
        """Where a token goes on with the word before it."""
        if word_ids is not None:
            return np.ascontiguousarray(np.diff(word_ids, prepend=-1) == 0)
        if not self.options.whole_word:
            return _NO_WORDS
        if not self._knows_words:
            raise InputError(
                "This vocabulary has no prefix that shows where words start, so whole-word "
                "masking needs word_ids, in Python. Or train one with a prefix."
            )
        if self._junctions is not None:
            return self._junctions.continues(ids)
        continues = np.empty(ids.shape, bool)
        _read_marks(ids.ravel(), self._kinds, continues.ravel())
        return continues

    def most_targets(self, tokens: int) -> int:
        """The width of an array that lists the targets of examples with so many `tokens`."""
        options = self.options
        if options.max_predictions is not None:
            return options.max_predictions
        if options.whole_word or options.has_schedule:  # a word may be longer than the quota
            return tokens
        return math.ceil(self._rate_at(0) * tokens)

    def plain_values(self) -> Values:
        return {
            "options": field_values(self.options),
            "mask_id": self._mask_id,
            "kinds": self._kinds,
            "replacements": self._replacements,
            "junctions": None if self._junctions is None else tuple(self._junctions),
            "knows_words": self._knows_words,
            "keys": self.keys.plain_values(),
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        masker = object.__new__(cls)
        masker.options = MaskingOptions(**values["options"])
        masker._mask_id = values["mask_id"]
        masker._kinds = values["kinds"]
        masker._replacements = values["replacements"]
        masker._junctions = None if values["junctions"] is None else Junctions(*values["junctions"])
        masker._knows_words = values["knows_words"]
        masker.keys = KeySeries(**values["keys"])
        masker._prepare()
        return masker


@kernel
def _narrow(ids: Array, size: int, out: Array) -> bool:
    """Copy ids into an int32 array, and say whether all are in `range(size)`."""
    signs = 0
    for place in range(len(ids)):
        out[place] = id_ = ids[place]
        signs |= id_ | (size - 1 - id_)
    return signs >= 0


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


# A masker's random keys


class KeySeries:
    """Gives a new key at each call. A copy in a child process goes on with a series of its own.

    Children are numbered as they are made, so a program's keys are the same on every run. Any
    other copy, such as one in a checkpoint, goes on where the original was. `origin` is the
    process in which that copy was made.
    """

    def __init__(
        self,
        stream: int,
        calls: int = 0,
        children: int = 0,
        copies: int = 0,
        origin: int | None = None,
    ) -> None:
        here = _worker_id()
        if here and origin not in (None, here):  # sent to a pool's worker, with a task
            stream = random_key(stream, "copy", copies)
        self._stream = stream
        self._calls = count(calls)
        self._children = children
        self._copies = copies
        _ALIVE.add(self)

    def next_key(self) -> tuple[int, int]:
        """The key, and how many came before it."""
        number = next(self._calls)
        return random_key(self._stream, number), number

    def plain_values(self) -> Values:
        """The keywords for a copy, which is counted."""
        calls = next(self._calls)
        self._calls = count(calls)
        if multiprocessing.context.get_spawning_popen() is not None:
            self.count_child()
            return {"stream": self._childs_stream(), "calls": calls, "copies": self._copies}
        self._copies += 1
        return {
            "stream": self._stream,
            "calls": calls,
            "children": self._children,
            "copies": self._copies,
            "origin": _worker_id(),
        }

    def count_child(self) -> None:
        self._children += 1

    def become_child(self) -> None:
        self._stream = self._childs_stream()
        self._children = 0

    def _childs_stream(self) -> int:
        return random_key(self._stream, "child", self._children)


def _worker_id() -> int:
    """A worker's process id, or 0 in a main process. `datasets` has its own `multiprocess`."""
    modules = filter(None, map(sys.modules.get, ("multiprocessing", "multiprocess")))
    return os.getpid() if any(module.parent_process() for module in modules) else 0


# Each new worker of each epoch is another child, so each gets a stream that no other has.
_ALIVE: weakref.WeakSet[KeySeries] = weakref.WeakSet()


def _before_fork() -> None:
    for series in list(_ALIVE):
        series.count_child()


def _in_child() -> None:
    for series in list(_ALIVE):
        series.become_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)


# Where words start


class Junctions(NamedTuple):
    """`joins[tails[a], heads[b]]` says whether the id b goes on with the word of the id a."""

    tails: Array
    heads: Array
    joins: Array

    def continues(self, ids: Array) -> Array:
        out = np.empty(ids.shape, bool)
        _look_up(ids, self.tails, self.heads, self.joins, out)
        return out


# Making them reads the whole vocabulary, and a program often makes several maskers.
_JUNCTIONS = weakref.WeakKeyDictionary[Blueprint, Junctions]()


@kernel
def _look_up(ids: Array, tails: Array, heads: Array, joins: Array, out: Array) -> None:
    """Say of each token whether it goes on with the word of the one before it."""
    for example in range(len(ids)):
        tail = 0
        for place in range(ids.shape[1]):
            id_ = index(ids[example, place])
            out[example, place] = joins[index(tail), index(heads[id_])]
            if tails[id_] != _SAME_TAIL:
                tail = tails[id_]


@kernel
def _read_marks(ids: Array, kinds: Array, out: Array) -> None:
    """Say of each id whether it is of the kind that goes on with a word."""
    for place in range(len(ids)):
        out[place] = kinds[index(ids[place])] == CONTINUES_WORD


def word_marks(blueprint: Blueprint) -> tuple[Array | None, Junctions | None]:
    """Each id's kind, if that tells where words start; or else the junctions, if those do."""
    tokens, model, spelling = blueprint.vocabulary.tokens, blueprint.model, blueprint.spelling
    added = list(blueprint.added.values())
    if suffix := getattr(model, "suffix", ""):  # only some models mark the end of a word
        is_open = np.array([not token.endswith(suffix) for token in tokens], np.int16)
        can_join = np.ones(len(tokens), np.int16)
        is_open[added] = can_join[added] = 0
        return None, Junctions(is_open, can_join, np.array([[False, False], [False, True]]))
    if spelling.in_bytes:
        if blueprint not in _JUNCTIONS:
            _JUNCTIONS[blueprint] = _byte_level_junctions(blueprint)
        return None, _JUNCTIONS[blueprint]
    if spelling.space:
        continues = [not spelling.starts_with_space(token) for token in tokens]
    elif model.prefix:
        continues = [token.startswith(model.prefix) and token != model.prefix for token in tokens]
    elif not model.splits_words:
        continues = [False] * len(tokens)
    else:
        return None, None
    kinds = np.where(continues, CONTINUES_WORD, STARTS_WORD).astype(np.uint8)
    kinds[added] = STARTS_WORD
    return kinds, None


def _byte_level_junctions(blueprint: Blueprint) -> Junctions:
    spelling = blueprint.spelling
    added = set(blueprint.added.values())
    tails: dict[str, int] = {"": 0}  # "" is an added token's: nothing joins it
    heads: dict[str | None, int] = {"": 0, None: 1}  # None is the inside of a character
    numbers = np.zeros((2, len(blueprint.vocabulary)), np.int16)
    for id_, token in enumerate(blueprint.vocabulary.tokens):
        if id_ not in added:
            head, tail = _shapes(spelling.bytes_of(token))
            numbers[0, id_] = tails.setdefault(tail, len(tails)) if tail else _SAME_TAIL
            numbers[1, id_] = heads.setdefault(head, len(heads))

    def joins(tail: str, head: str | None) -> bool:
        if not tail or not head:
            return head is None
        words = reversed(blueprint.pre_tokenizer.tokenize(tail + head))
        return len(head.encode()) not in accumulate(len(spelling.bytes_of(w)) for w in words)

    table = np.array([[joins(tail, head) for head in heads] for tail in tails])
    return Junctions(numbers[0], numbers[1], table)


def _shapes(token: bytes) -> tuple[str | None, str]:
    """The shapes of a token's head and tail. Any whitespace starts a word, as the head ""."""
    whole = token.lstrip(_TRAILING_BYTES)
    # A character that is cut short is taken to be of a kind with its neighbours in Unicode.
    text, used = codecs.utf_8_decode(whole, "replace")
    if used < len(whole):
        text += (whole[used:] + b"\x9c\x9c\x9c").decode(errors="replace")[0]
    tail = _shape(text[-_TAIL_LENGTH:])
    if whole != token:
        return None, tail
    if text[:1] == "'" and text.isascii() and len(text) <= len("'ll"):  # perhaps a contraction
        return text, tail
    return "" if text[:1].isspace() else _shape(text[:1]), tail


def _shape(text: str) -> str:
    return "".join(map(_stand_in, text))


@functools.cache
def _stand_in(character: str) -> str:
    if character.isspace():
        return "\n" if character in "\r\n" else " "
    category = unicodedata.category(character)
    return _STAND_INS.get(category) or _STAND_INS.get(category[0], ",")
