"""A shuffled stream of batches in which any step can be computed on its own."""

import copy
import functools
import math
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from subword.encoding.calls.tensors import as_tensor, tensor_kind
from subword.errors import InputError, InputTypeError, check_int, check_switch, import_torch
from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.earlier import upgraded
from subword.pretraining.indexed import ExampleDataset
from subword.pretraining.text import RunningText

Plan = Callable[[], tuple[RunningText, Any]]  # gives a text, and the examples that lie in it


class Batches(Iterator[dict[str, Any]]):
    """The order, the ranks and the resuming that `mlm_batches` and `causal_batches` share.

    A `for` loop reads `epochs` epochs, and the next loop reads the next ones. `len()` is the steps
    in a whole loop.

    Args:
        batch_size: The rows in a batch of one rank.
        seed: Decides the order, and any masks.
        epochs: The epochs in one loop. None goes on for ever.
        shuffle: Whether each epoch has an order of its own.
        fixed: Whether every epoch is the first again, in masks and order, as validation needs.
        drop_last: Whether an epoch's last step is left out if it is not full.
        rank: This process's number, from 0. By default, its rank in torch's process group.
        world_size: The number of processes, which share out each step's examples. By default,
            the size of torch's process group, or 1 if there is none.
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
        fixed: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        self._batch_size = check_int("batch_size", batch_size, 1)
        self._seed, self._shuffle = check_int("seed", seed, -(2**63), 2**64), shuffle
        self._fixed = check_switch("fixed", fixed)
        self._follows_group = rank is None and world_size is None
        self._rank, self._world_size = _rank_and_size(rank, world_size)
        self.step = check_int("start_step", start_step, 0, 2**62)
        self._epochs = math.inf if epochs is None else check_int("epochs", epochs, 0)
        self._drop_last, self._tensors = drop_last, tensor_kind(return_tensors)
        self._is_fresh = True  # nothing has been asked of it yet
        self._is_over = False  # a loop has had its last batch, and has not been told

    def _follow(self, plan: Plan, copies: int = 1) -> None:
        """Plan the examples, of which an epoch has so many `copies`."""
        self._plan = plan
        self.num_examples = copies * len(self.planned[1])
        if not self.steps_per_epoch:
            raise InputError(f"The dataset's {self.num_examples:,} examples do not make one step.")

    @functools.cached_property
    def planned(self) -> tuple[RunningText, Any]:
        """The text and its examples. A pickle leaves them out, and its copy plans them again."""
        return self._plan()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "planned"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(upgraded(state))

    @property
    def step_size(self) -> int:
        """The examples in a full step, over all ranks."""
        # The group may be younger than the batches, or be that of a process they were sent to.
        if self._follows_group:
            self._rank, self._world_size = _process_group() or (self._rank, self._world_size)
        return self._batch_size * self._world_size

    @property
    def steps_per_epoch(self) -> int:
        steps, rest = divmod(self.num_examples, self.step_size)
        return steps + 1 if rest and not self._drop_last else steps

    @property
    def depends_on_step(self) -> bool:
        """Whether an example would differ at another step of the same epoch."""
        return False

    def __len__(self) -> int:
        if self._epochs == math.inf:
            raise InputTypeError("With epochs=None the batches never end. See steps_per_epoch.")
        return int(self._epochs) * self.steps_per_epoch

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._is_over = False
        return iter(self.__next__, None)  # which stays at its end, as an iterator must

    def __next__(self) -> dict[str, Any]:
        steps = self.steps_per_epoch
        in_loop = self._epochs * steps
        # A run of several epochs that is resumed at its end has nothing left to do.
        is_finished = self._is_fresh and self._epochs > 1 and self.step == in_loop
        self._is_fresh = False
        if self._is_over or is_finished or not in_loop:
            self._is_over = False
            raise StopIteration
        epoch, step = divmod(self.step, steps)
        batch = self.batch_of(self.in_order(self._places(step, steps), epoch), epoch, self.step)
        self.step += 1
        self._is_over = self.step % in_loop == 0
        return batch

    def _places(self, step: int, steps: int) -> Array:
        """This rank's places in the epoch's order, at one of its `steps`.

        Every rank needs a row in the last step, or the others would wait for it. Rows that are
        lacking come from the step before or, if that has none to spare, are the first again.
        """
        size, ranks = self._batch_size * self._world_size, self._world_size
        start, stop = step * size, min((step + 1) * size, self.num_examples)
        if self._batch_size > 1 and steps > 1 and not self._drop_last:
            latest = self.num_examples - ranks  # where the last step must have begun
            start = min(start, latest)
            if step < steps - 1:
                stop = min(stop, latest)
        places = np.arange(start + self._rank, max(stop, start + ranks), ranks)
        return places % self.num_examples

    def in_order(self, places: Array, epoch: int) -> Array:
        """The numbers of the examples at some `places` of the order of an `epoch`."""
        if not self._shuffle:
            return places
        return shuffled(places, self.num_examples, self._key("order", epoch))

    def _key(self, purpose: str, epoch: int) -> int:
        return random_key(purpose, self._seed, 0 if self._fixed else epoch)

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

        The loader then decides the order, the batch size, the ranks and the number of epochs.
        """
        if self._world_size != 1 and not self._follows_group:
            raise InputError(
                "A dataset's loader shares it out among the ranks. Leave out rank and world_size, "
                "and give as batch_size the examples in a step of all ranks together."
            )
        alone = copy.copy(self)
        vars(alone).update(planned=self.planned, _follows_group=False, _rank=0, _world_size=1)
        return ExampleDataset(alone)


def _process_group() -> tuple[int, int] | None:
    """This process's rank in torch's group, and its size. A program with one has imported torch."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _rank_and_size(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """What was not given comes from the process group."""
    group_rank, group_size = _process_group() or (0, 1)
    size = group_size if world_size is None else check_int("world_size", world_size, 1)
    if rank is not None:
        return check_int("rank", rank, 0, size - 1), size
    if size == 1:
        return 0, 1
    if group_size not in (1, size):
        raise InputError(f"The process group has {group_size} ranks, not {size}: give rank too.")
    return group_rank, size
