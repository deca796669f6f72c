"""A shuffled stream of batches in which any step can be computed on its own."""

import copy
import dataclasses
import functools
import math
import sys
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from subword.encoding.calls.padding import as_tensor, tensor_kind
from subword.errors import InputError, InputTypeError, check_int, import_torch
from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.examples import Examples, Recipe
from subword.pretraining.indexed import ExampleDataset
from subword.pretraining.options import OrderOptions
from subword.stored.pickles import Pickled, Values, field_values


class Batches(Pickled, Iterator[dict[str, Any]]):
    """The order, the ranks and the resuming that `mlm_batches` and `causal_batches` share."""

    def __init__(self, recipe: Recipe, order: OrderOptions, return_tensors: str | None) -> None:
        self.recipe = recipe
        self._order = order
        self._tensors = tensor_kind(return_tensors)
        self._rank, self._world_size = _rank_and_size(order)
        self.step = order.start_step
        self._is_fresh = True  # nothing has been asked of it yet
        self._is_over = False  # a loop has had its last batch, and has not been told
        self.num_examples = self.examples.copies * len(self.examples)
        if not self.steps_per_epoch:
            raise InputError(f"The dataset's {self.num_examples:,} examples do not make one step.")

    @functools.cached_property
    def examples(self) -> Examples:
        """A pickle leaves them out, and its copy plans them again."""
        return self._plan()

    def _plan(self) -> Examples:
        raise NotImplementedError

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        """What `batch_of` gives, in NumPy."""
        return self.examples.batch(numbers)

    @property
    def _follows_group(self) -> bool:
        return self._order.rank is None and self._order.world_size is None

    @property
    def step_size(self) -> int:
        """The examples in a full step, over all ranks."""
        # The group may be younger than the batches, or be that of a process they were sent to.
        if self._follows_group:
            self._rank, self._world_size = _process_group() or (self._rank, self._world_size)
        return self._order.batch_size * self._world_size

    @property
    def steps_per_epoch(self) -> int:
        steps, rest = divmod(self.num_examples, self.step_size)
        return steps + 1 if rest and not self._order.drop_last else steps

    @property
    def depends_on_step(self) -> bool:
        """Whether an example would differ at another step of the same epoch."""
        return False

    def __len__(self) -> int:
        if self._order.epochs is None:
            raise InputTypeError("With epochs=None the batches never end. See steps_per_epoch.")
        return self._order.epochs * self.steps_per_epoch

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._is_over = False
        return iter(self.__next__, None)  # which stays at its end, as an iterator must

    def __next__(self) -> dict[str, Any]:
        steps = self.steps_per_epoch
        epochs = math.inf if self._order.epochs is None else self._order.epochs
        in_loop = epochs * steps
        # A run of several epochs that is resumed at its end has nothing left to do.
        is_finished = self._is_fresh and epochs > 1 and self.step == in_loop
        self._is_fresh = False
        if self._is_over or is_finished or not in_loop:
            self._is_over = False
            raise StopIteration
        epoch, step = divmod(self.step, steps)
        numbers = self.in_order(self._places(step, steps), epoch)
        batch = self.batch_of(numbers, epoch, self.step)
        self.step += 1
        self._is_over = self.step % in_loop == 0
        return batch

    def _places(self, step: int, steps: int) -> Array:
        """This rank's places in the epoch's order, at one of its `steps`.

        Every rank needs an example in the last step, or the others would wait for it. Any that are
        lacking come from the step before or, if that has none to spare, are the first again.
        """
        ranks = self._world_size
        size = self._order.batch_size * ranks
        start = step * size
        stop = min(start + size, self.num_examples)
        if self._order.batch_size > 1 and steps > 1 and not self._order.drop_last:
            latest = self.num_examples - ranks  # where the last step must have begun
            start = min(start, latest)
            if step < steps - 1:
                stop = min(stop, latest)
        places = np.arange(start + self._rank, max(stop, start + ranks), ranks)
        return places % self.num_examples

    def in_order(self, places: Array, epoch: int) -> Array:
        """The numbers of the examples at some `places` of the order of an `epoch`."""
        if not self._order.shuffle:
            return places
        return shuffled(places, self.num_examples, self._key("order", epoch))

    def _key(self, purpose: str, epoch: int) -> int:
        return random_key(purpose, self._order.seed, 0 if self._order.fixed else epoch)

    def batch_of(self, numbers: Array, epoch: int, step: int) -> dict[str, Any]:
        """The examples with these `numbers`, as they are at an `epoch` and a `step` of the run."""
        batch = self._arrays(numbers, epoch, step)
        if self._tensors == "pt":
            return {name: _in_torch(values) for name, values in batch.items()}
        return batch

    def as_dataset(self) -> ExampleDataset:
        """The same examples as a map-style dataset, for `Trainer` or a `DataLoader`.

        The loader then decides the order, the batch size, the ranks and the number of epochs.
        """
        if self._world_size != 1 and not self._follows_group:
            raise InputError(
                "A dataset's loader shares it out among the ranks. Leave out rank and world_size, "
                "and give as batch_size the examples in a step of all ranks together."
            )
        alone = copy.copy(self)
        alone._order = dataclasses.replace(self._order, rank=0, world_size=1)  # noqa: SLF001
        alone._rank, alone._world_size = 0, 1  # noqa: SLF001
        return ExampleDataset(alone)

    def __copy__(self) -> Self:
        """It shares the dataset's arrays and the plan."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def plain_values(self) -> Values:
        return {
            "recipe": self.recipe.plain_values(),
            "order": field_values(self._order),
            "return_tensors": self._tensors,
            "num_examples": self.num_examples,
            "ranks": (self._rank, self._world_size),
            "step": self.step,
            "is_fresh": self._is_fresh,
            "is_over": self._is_over,
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        batches = object.__new__(cls)
        batches.recipe = Recipe.from_plain_values(values["recipe"])
        batches._order = OrderOptions(**values["order"])
        batches._tensors = values["return_tensors"]
        batches.num_examples = values["num_examples"]
        batches._rank, batches._world_size = values["ranks"]
        batches.step = values["step"]
        batches._is_fresh = values["is_fresh"]
        batches._is_over = values["is_over"]
        return batches


def _in_torch(values: Array) -> Any:
    if values.dtype.kind == "f":
        return import_torch().from_numpy(values)
    return as_tensor(values, "pt")


def _process_group() -> tuple[int, int] | None:
    """This process's rank in torch's group, and its size. A program with one has imported torch."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _rank_and_size(order: OrderOptions) -> tuple[int, int]:
    """What was not given comes from the process group."""
    group_rank, group_size = _process_group() or (0, 1)
    size = order.world_size or group_size
    if order.rank is not None:
        return check_int("rank", order.rank, 0, size - 1), size
    if size == 1:
        return 0, 1
    if group_size not in (1, size):
        raise InputError(f"The process group has {group_size} ranks, not {size}: give rank too.")
    return group_rank, size
