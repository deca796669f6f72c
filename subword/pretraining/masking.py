"""BERT's masking: choose a quota of each row's tokens, then hide, replace or keep each one."""

import numbers
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from subword.errors import InputError, check_int, check_share, check_switch
from subword.native.arrays import Array
from subword.native.jit import kernel
from subword.native.random import random_key
from subword.pretraining import defaults, targets
from subword.pretraining.boundaries import Junctions, marked_as_continuing, word_marks
from subword.pretraining.series import KeySeries
from subword.pretraining.targets import INELIGIBLE, RULES, STARTS_WORD
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.spares import spare_ids

Schedule = Callable[[int], float]
_UNLIMITED = 2**31
_NO_WORDS = np.zeros((0, 0), bool)


class Masker(KeySeries):
    """Masks arrays of ids, afresh at each call, and reproducibly from `seed`.

    Special tokens are never targets. A copy in a child process, such as a DataLoader's worker,
    draws masks of its own. `mlm_batches` and `MLMCollator` take these options too.

    Args:
        tokenizer: The tokenizer that made the ids. It needs a mask token.
        mask_rate: The share of a row's eligible tokens that become targets, rounded up or down at
            random, and at least one. For a schedule, give the rates at some steps, such as
            `{0: 0.3, 10_000: 0.15}`, which are joined by straight lines; or a function of the step.
        whole_word: Whether a word's tokens are chosen together.
        seed: The same seed gives the same series of masks.
        mask_share: The share of the targets that become the mask token.
        random_share: The share that become a random token, which is never a special or a spare
            one. The rest stay as they are.
        max_predictions: The most targets in a row.
        span_length: Choose spans of this mean length: in tokens, or in words with `whole_word`.
    """

    _schedule: Schedule | None = None
    _span_length: float | None = None
    _junctions: Junctions | None = None
    _plain = 0, 0

    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_rate: float | Mapping[int, float] | Schedule = defaults.MASK_RATE,
        whole_word: bool = False,
        seed: int = 0,
        *,
        mask_share: float = defaults.MASK_SHARE,
        random_share: float = defaults.RANDOM_SHARE,
        max_predictions: int | None = None,
        span_length: float | None = None,
    ) -> None:
        blueprint = check_tokenizer(tokenizer)
        if tokenizer.mask_token_id is None:
            raise InputError(
                "Masking needs a mask token, and this tokenizer has none. Train with [MASK] among "
                "the special tokens, or set tokenizer.mask_token."
            )
        super().__init__(random_key("mask", check_int("seed", seed, -(2**63), 2**64)))
        if isinstance(mask_rate, Mapping):
            mask_rate = _Ramp.through(mask_rate).rate_at
        if callable(mask_rate):
            self._schedule, mask_rate = mask_rate, mask_rate(0)
        shares = check_share("mask_share", mask_share), check_share("random_share", random_share)
        if sum(shares) > 1 + 1e-9:
            raise InputError(
                f"mask_share={mask_share} and random_share={random_share} add up to more than 1."
            )
        if span_length is not None:
            self._span_length = _checked_span_length(span_length)
        cap = _UNLIMITED
        if max_predictions is not None:
            cap = check_int("max_predictions", max_predictions, 1)
        rules = (_checked_rate(mask_rate), *shares, tokenizer.mask_token_id, cap)
        self._rules = np.array([rules], RULES)

        self._whole_word, kinds = check_switch("whole_word", whole_word or False), None
        if whole_word:
            kinds, self._junctions = word_marks(blueprint)
        self._knows_words = kinds is not None or self._junctions is not None
        self._kinds = np.full(len(tokenizer), STARTS_WORD, np.uint8) if kinds is None else kinds
        self._kinds[[*tokenizer.all_special_ids, *blueprint.special_ids]] = INELIGIBLE
        if blueprint.model.unk_token is not None:
            self._kinds[blueprint.vocabulary.ids[blueprint.model.unk_token]] = INELIGIBLE
        is_ordinary = self._kinds != INELIGIBLE
        is_ordinary[spare_ids(blueprint)] = False
        if not is_ordinary.any():
            raise InputError("This tokenizer has only special and spare tokens: nothing to mask.")
        self._replacements = np.flatnonzero(is_ordinary).astype(np.int32)
        edges = np.flatnonzero(np.pad(self._kinds, 1, constant_values=INELIGIBLE) == INELIGIBLE)
        widest = np.diff(edges).argmax()  # the longest run of ids without a special one
        self._plain = int(edges[widest]), int(edges[widest + 1]) - 1

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # An older pickle's rules have a field more.
        self._rules = self._rules[list(RULES.names or ())].astype(RULES)

    def __call__(
        self,
        input_ids: Any,
        *,
        attention_mask: Any = None,
        word_ids: Any = None,
        step: int | None = None,
    ) -> dict[str, Array]:
        """Mask one row or a padded batch, which is left unchanged.

        Args:
            input_ids: The ids.
            attention_mask: Of the same shape: 0 where there may be no target.
            word_ids: Of the same shape: neighbours with the same number are one word, and are
                chosen together. None or -1 is no word.
            step: Where a schedule of rates is read. By default, the number of earlier calls.

        Returns:
            `input_ids` (int32), `labels` (int64, -100 where there is no target) and `is_masked`.
        """
        key, calls = self.next_key()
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
        """The call, with each row masked by `key` and its number, which by default is its place."""
        ids = _whole_numbers(input_ids, "input_ids")
        shape, rows = ids.shape, self._checked_copy(ids if ids.ndim == 2 else ids[None])
        extras = {}
        for name, value in (("attention_mask", attention_mask), ("word_ids", word_ids)):
            if value is not None:
                extras[name] = np.atleast_2d(_whole_numbers(value, name))
                if extras[name].shape != rows.shape:
                    raise InputError(f"{name} must have the shape of input_ids, {shape}.")
        if numbers is None:
            numbers = np.arange(len(rows))
        labels, is_masked = self.mask_in_place(rows, key, numbers, step, **extras)
        masked = {"input_ids": rows, "labels": labels, "is_masked": is_masked}
        return masked if ids.ndim == 2 else {name: values[0] for name, values in masked.items()}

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
        """Mask valid int32 rows, each by `key` and its number. Give the labels and the targets."""
        rules, seen = self._rules, ids
        if self._schedule is not None:
            rules = rules.copy()
            rules["rate"] = _checked_rate(self._schedule(step), f"mask_rate at step {step}")
        for allowed in (attention_mask, None if word_ids is None else word_ids >= 0):
            if allowed is not None:
                seen = np.where(allowed, seen, rules["mask_id"]).astype(np.int32, order="C")
        continues = self._continues(ids, word_ids)
        scratch = np.empty((targets.SCRATCH_ROWS, ids.shape[1] + 1), np.int32)
        found = np.empty(ids.shape, np.int64), np.zeros(ids.shape, bool)
        shared: tuple[Any, ...] = (
            ids,
            seen,
            self._kinds,
            self._plain,
            key,
            numbers,
            rules,
            self._replacements,
        )
        shared += (scratch, *found)
        if self._span_length is not None:
            targets.mask_spans(self._span_length, continues, *shared)
        elif continues is not _NO_WORDS:
            targets.mask_words(continues, *shared)
        else:
            targets.mask_tokens(*shared)
        return found

    def _continues(self, ids: Array, word_ids: Array | None) -> Array:
        """Where a token goes on with the word before it."""
        if word_ids is not None:
            return np.ascontiguousarray(np.diff(word_ids, prepend=-1) == 0)
        if not self._whole_word:
            return _NO_WORDS
        if not self._knows_words:
            raise InputError(
                "This vocabulary has no prefix that shows where words start, so whole-word "
                "masking needs word_ids, in Python. Or train one with a prefix."
            )
        if self._junctions is not None:
            return self._junctions.continues(ids)
        return marked_as_continuing(ids, self._kinds)

    @property
    def has_schedule(self) -> bool:
        """Whether the rate depends on the step."""
        return self._schedule is not None

    def most_targets(self, tokens: int) -> int:
        """The most targets in a row, as the width of an array that lists them.

        Args:
            tokens: How many eligible tokens the row may have.
        """
        rules = self._rules[0]
        if rules["cap"] != _UNLIMITED:
            return int(rules["cap"])
        is_open = self._whole_word or self.has_schedule  # a word may be longer than the quota
        return tokens if is_open else int(np.ceil(rules["rate"] * tokens))


@kernel
def _narrow(ids: Array, size: int, out: Array) -> bool:
    """Copy ids into an int32 array, and say whether all are in `range(size)`."""
    signs = 0
    for place in range(len(ids)):
        out[place] = id_ = ids[place]
        signs |= id_ | (size - 1 - id_)
    return signs >= 0


class _Ramp(NamedTuple):
    """Straight lines between the rates at some steps, and level before and after them."""

    steps: list[int]
    rates: list[float]

    @classmethod
    def through(cls, points: Mapping[int, float]) -> "_Ramp":
        if not points:
            raise InputError("A schedule for mask_rate needs a step, as in {0: 0.3, 1000: 0.15}.")
        steps = sorted(check_int("a step of mask_rate", step, 0, 2**62) for step in points)
        return cls(steps, [_checked_rate(points[step]) for step in steps])

    def rate_at(self, step: int) -> float:
        return float(np.interp(step, self.steps, self.rates))


def _checked_rate(rate: Any, name: str = "mask_rate") -> float:
    if not check_share(name, rate):
        raise InputError(f"{name} must be above 0.")
    return float(rate)


def _checked_span_length(length: Any) -> float:
    if isinstance(length, bool) or not isinstance(length, numbers.Real) or not float(length) >= 1:
        raise InputError(f"span_length must be a number of at least 1, not {length!r}.")
    return float(length)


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
