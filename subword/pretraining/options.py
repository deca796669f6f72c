"""The three groups of options of batches, each checked when it is made.

The public signatures spell every option out, and `mlm_batches` says what it means. The command
line takes its defaults from here, and must start without NumPy and Numba.
"""

import functools
import numbers
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, TypeVar, cast

from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_keywords,
    check_share,
    check_switch,
    keywords_of,
)

F = TypeVar("F", bound=Callable[..., None])
MaskRate = float | Mapping[int, float] | Callable[[int], float]

CAUSAL_MAX_LENGTH = 1024
_LONGEST_EXAMPLE = 1 << 20
_TRANSFORMERS_NAMES = {
    "mlm_probability": "mask_rate",
    "mask_replace_prob": "mask_share",
    "random_replace_prob": "random_share",
    "whole_word_mask": "whole_word",
}


@dataclass(frozen=True)
class MaskingOptions:
    """Which tokens become targets, and what becomes of them."""

    mask_rate: MaskRate = 0.15
    whole_word: bool = False
    mask_share: float = 0.8
    random_share: float = 0.1
    max_predictions: int | None = None
    span_length: float | None = None

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {
            "whole_word": check_switch("whole_word", self.whole_word),
            "mask_share": check_share("mask_share", self.mask_share),
            "random_share": check_share("random_share", self.random_share),
        }
        if self.mask_share + self.random_share > 1 + 1e-9:
            raise InputError(
                f"mask_share={self.mask_share} and random_share={self.random_share} add up to "
                "more than 1."
            )
        if isinstance(self.mask_rate, Mapping):
            checked["mask_rate"] = _check_schedule(self.mask_rate)
        elif not callable(self.mask_rate):
            checked["mask_rate"] = check_rate(self.mask_rate)
        if self.max_predictions is not None:
            checked["max_predictions"] = check_int("max_predictions", self.max_predictions, 1)
        if self.span_length is not None:
            checked["span_length"] = _check_span_length(self.span_length)
        vars(self).update(checked)

    @property
    def has_schedule(self) -> bool:
        """Whether the rate depends on the step."""
        return not isinstance(self.mask_rate, float)


@dataclass(frozen=True)
class OrderOptions:
    """Which examples come at which step, and on which rank."""

    batch_size: int = 32
    seed: int = 0
    epochs: int | None = 1
    shuffle: bool = True
    shuffle_documents: bool = True
    fixed: bool = False
    drop_last: bool = False
    rank: int | None = None
    world_size: int | None = None
    start_step: int = 0

    def __post_init__(self) -> None:
        checked = {
            "batch_size": check_int("batch_size", self.batch_size, 1),
            "seed": check_seed(self.seed),
            "shuffle": check_switch("shuffle", self.shuffle),
            "shuffle_documents": check_switch("shuffle_documents", self.shuffle_documents),
            "fixed": check_switch("fixed", self.fixed),
            "drop_last": check_switch("drop_last", self.drop_last),
            "start_step": check_int("start_step", self.start_step, 0, 2**62),
        }
        if self.epochs is not None:
            checked["epochs"] = check_int("epochs", self.epochs, 0)
        if self.rank is not None:
            checked["rank"] = check_int("rank", self.rank, 0)
        if self.world_size is not None:
            checked["world_size"] = check_int("world_size", self.world_size, 1)
        vars(self).update(checked)


@dataclass(frozen=True)
class ExampleOptions:
    """What an example holds."""

    max_length: int = 128
    examples: str = "lines"
    truncate: bool = False
    separator: bool = True
    max_random_next: float = 0.9
    short_seq_prob: float = 0.1
    dupe_factor: int | None = None
    field_names: str = "transformers"

    def __post_init__(self) -> None:
        check_choice("field_names", self.field_names, ("transformers", "google"))
        checked = {
            "max_length": check_int("max_length", self.max_length, 1, _LONGEST_EXAMPLE),
            "truncate": check_switch("truncate", self.truncate),
            "separator": check_switch("separator", self.separator),
            "max_random_next": check_share("max_random_next", self.max_random_next),
            "short_seq_prob": check_share("short_seq_prob", self.short_seq_prob),
        }
        if self.dupe_factor is not None:
            checked["dupe_factor"] = check_int("dupe_factor", self.dupe_factor, 1, 10_000)
        vars(self).update(checked)
        self._only_for("lines", "truncate")
        self._only_for("packed", "separator")
        self._only_for("pairs", "max_random_next")
        if self.short_seq_prob:  # every kind obeys 0
            self._only_for("pairs", "short_seq_prob")

    def _only_for(self, kind: str, option: str) -> None:
        if self.examples != kind and getattr(self, option) != getattr(ExampleOptions, option):
            raise InputError(f'{option} is for examples="{kind}", not for "{self.examples}".')


def options_of(group: Any, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A group's options, from the `locals()` of a function that has them all in its signature."""
    return {field.name: arguments[field.name] for field in fields(group)}


def check_seed(seed: Any) -> int:
    return check_int("seed", seed, -(2**63), 2**64)


def check_rate(rate: Any, name: str = "mask_rate") -> float:
    if check_share(name, rate) == 0:
        raise InputError(f"{name} must be above 0.")
    return float(rate)


def _check_schedule(rates: Mapping[int, float]) -> dict[int, float]:
    """The same, with the steps in order."""
    if not rates:
        raise InputError("A schedule for mask_rate needs a step, as in {0: 0.3, 1000: 0.15}.")
    steps = sorted(check_int("a step of mask_rate", step, 0, 2**62) for step in rates)
    return {step: check_rate(rates[step]) for step in steps}


def _check_span_length(length: Any) -> float:
    if isinstance(length, bool) or not isinstance(length, numbers.Real) or not float(length) >= 1:
        raise InputError(f"span_length must be a number of at least 1, not {length!r}.")
    return float(length)


def explains_unknown_options(init: F) -> F:
    """Let a constructor say which option was meant. Its signature stays as it is written."""
    known = keywords_of(init)

    @functools.wraps(init)
    def checked(*arguments: Any, **options: Any) -> None:
        for name in options:
            if _TRANSFORMERS_NAMES.get(name) in known:
                ours = _TRANSFORMERS_NAMES[name]
                raise InputTypeError(f"transformers' {name} is called {ours} here.")
        check_keywords(options, known)
        init(*arguments, **options)

    return cast(F, checked)
