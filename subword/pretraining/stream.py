"""A shuffled stream of batches in which any step can be computed on its own."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from subword.encoding.calls.tensors import as_tensor, tensor_kind
from subword.errors import InputError, check_int, import_torch
from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.indexed import ExampleDataset
from subword.pretraining.text import RunningText

Plan = Callable[[], tuple[RunningText, Any]]  # gives a text, and the examples that lie in it


class Batches(Iterator[dict[str, Any]]):
    """The order, the ranks and the resuming that `mlm_batches` and `causal_batches` share.

    Args:
        batch_size: The rows in a batch of one rank.
        seed: Decides the order, and any masks.
        epochs: The number of passes. None goes on for ever.
        shuffle: Whether each epoch has an order of its own.
        drop_last: Whether an epoch's last step is left out if it is not full.
        rank: This process's number, from 0.
        world_size: The number of processes, which share out each step's examples.
        start_step: Resume here, with the batches that an unbroken run would have had.
        return_tensors: "np" or "pt".

    Attributes:
        step: The next step.
        steps_per_epoch: The same on every rank.
        num_examples: The examples in an epoch, over all ranks.
    """

    def __init__(
        self,
        *,
        batch_size: int = 32,
        seed: int = 0,
        epochs: int | None = 1,
        shuffle: bool = True,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        self._batch_size = check_int("batch_size", batch_size, 1)
        self._seed, self._shuffle = check_int("seed", seed, -(2**63), 2**64), shuffle
        self._world_size = check_int("world_size", world_size, 1)
        self._rank = check_int("rank", rank, 0, world_size - 1)
        self.step = check_int("start_step", start_step, 0, 2**62)
        self._epochs = math.inf if epochs is None else check_int("epochs", epochs, 0)
        self._drop_last, self._tensors = drop_last, tensor_kind(return_tensors)

    def _follow(self, plan: Plan, copies: int = 1) -> None:
        """Plan the examples, of which an epoch has so many `copies`, and count the steps."""
        self._plan = plan
        self.num_examples = copies * len(self.planned[1])
        # A last step that would leave some rank without a row is dropped on all of them.
        self.steps_per_epoch, rest = divmod(self.num_examples, self.step_size)
        self.steps_per_epoch += rest >= self._world_size and not self._drop_last
        if not self.steps_per_epoch:
            raise InputError(f"The dataset's {self.num_examples:,} examples do not make one step.")
        self._stop = self._epochs * self.steps_per_epoch

    @functools.cached_property
    def planned(self) -> tuple[RunningText, Any]:
        """The text and its examples. A pickle leaves them out, and its copy plans them again."""
        return self._plan()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "planned"}

    @property
    def step_size(self) -> int:
        """The examples in a full step, over all ranks."""
        return self._batch_size * self._world_size

    @property
    def depends_on_step(self) -> bool:
        """Whether an example would differ at another step of the same epoch."""
        return False

    def __next__(self) -> dict[str, Any]:
        if self.step >= self._stop:
            raise StopIteration
        epoch, step = divmod(self.step, self.steps_per_epoch)
        stop = min((step + 1) * self.step_size, self.num_examples)
        places = np.arange(step * self.step_size + self._rank, stop, self._world_size)
        batch = self.batch_of(self.in_order(places, epoch), epoch, self.step)
        self.step += 1
        return batch

    def in_order(self, places: Array, epoch: int) -> Array:
        """The numbers of the examples at some `places` of the order of an `epoch`."""
        if not self._shuffle:
            return places
        return shuffled(places, self.num_examples, random_key("order", self._seed, epoch))

    def batch_of(self, numbers: Array, epoch: int, step: int) -> dict[str, Any]:
        """The examples with these `numbers`, as they are at an `epoch` and a `step` of the run."""
        batch = self._arrays(numbers, epoch, step)
        if self._tensors != "pt":
            return batch
        floats = import_torch().from_numpy
        return {
            k: floats(v) if v.dtype.kind == "f" else as_tensor(v, "pt") for k, v in batch.items()
        }

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        raise NotImplementedError

    def as_dataset(self) -> ExampleDataset:
        """The same examples as a map-style dataset, for `Trainer` or a `DataLoader`.

        The loader then decides the order, the batch size and the number of epochs.
        """
        if self._world_size != 1:
            raise InputError(
                "A dataset's loader shares it out among the ranks. Leave out rank and world_size, "
                "and give as batch_size the examples in a step of all ranks together."
            )
        return ExampleDataset(self)
