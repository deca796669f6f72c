"""A stream's examples as a map-style dataset, which keeps track of the epoch."""

import ctypes
import multiprocessing
import multiprocessing.context
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from subword.errors import InputError, RowError, check_int
from subword.native.arrays import Array
from subword.pretraining.loaders import is_loader_reading, trainers_epoch

_UNSET = -1


class ExampleDataset:
    """What `as_dataset()` gives: `dataset[i]` is example i, with the masks of the present epoch.

    The epoch is `Trainer`'s, or else the one given to `set_epoch`. Failing both, an example is in
    its next epoch each time that a `DataLoader` has read it. All of this holds in the loader's
    workers, and through a wrapper such as `ConcatDataset`.

    Under a schedule of mask rates, `dataset[i]` is instead the i-th example in the epoch's order,
    with the rate of its step, so the loader must not shuffle.
    """

    _trainers_epoch: ctypes.c_int64 | None = None  # in a worker that was spawned

    def __init__(self, batches: Any) -> None:
        self._batches, self._size = batches, batches.num_examples
        self._first_epoch = batches.step // batches.steps_per_epoch
        self._share(_UNSET)

    def _share(self, epoch: int) -> None:
        self._epoch = multiprocessing.RawValue("q", epoch)
        self._reads = multiprocessing.RawArray("H", self._size)

    def set_epoch(self, epoch: int) -> None:
        """Choose the masks, as `DistributedSampler.set_epoch` chooses the order.

        Args:
            epoch: From 0. It holds until the next call.
        """
        epoch = check_int("epoch", epoch, 0)
        if trainers_epoch() is None:  # Trainer's epoch is not to outlast its loader
            self._epoch.value = epoch

    def __len__(self) -> int:
        return int(self._size)

    def __repr__(self) -> str:
        return f"<ExampleDataset: {self._size:,} examples>"

    def __getitem__(self, number: int) -> dict[str, Any]:
        return self._examples(self._checked([number]), is_loader_reading())[0]

    def __getitems__(self, numbers: Sequence[int]) -> list[dict[str, Any]]:
        """How a `DataLoader` reads a batch."""
        places = self._checked(numbers)
        if self._batches.depends_on_step and np.count_nonzero(np.diff(places) < 0) > 1:
            raise InputError(
                "The loader shuffles, which would scatter the schedule of mask rates over each "
                "epoch. The dataset is shuffled already: give the loader shuffle=False, or Trainer "
                'train_sampling_strategy="sequential".'
            )
        return self._examples(places, is_read=True)

    def _checked(self, numbers: Sequence[int]) -> Array:
        try:
            places = np.array([operator.index(number) for number in numbers], np.int64)
        except (OverflowError, TypeError) as error:
            raise RowError(f"An example is chosen by a whole number: {error}.") from None
        if len(outside := places[(places < -self._size) | (places >= self._size)]):
            raise RowError(f"There is no example {outside[0]}: the dataset has {self._size:,}.")
        return np.asarray(places % self._size)

    def _epochs(self, places: Array, is_read: bool) -> Array:
        """The epoch of each example. `is_read` moves them on, where the reads are what counts."""
        for epoch in (trainers_epoch(), self._trainers_epoch, self._epoch):
            if epoch is not None and epoch.value != _UNSET:
                return np.full(len(places), epoch.value)
        reads = np.frombuffer(self._reads, np.uint16)
        epochs = reads[places].astype(np.int64) + self._first_epoch
        if is_read:
            reads[places] += 1
        return np.asarray(epochs)

    def _examples(self, places: Array, is_read: bool) -> list[dict[str, Any]]:
        batches, epochs = self._batches, self._epochs(places, is_read)
        steps = epochs * batches.steps_per_epoch
        if batches.depends_on_step:
            steps += np.minimum(places // batches.step_size, batches.steps_per_epoch - 1)
        examples: list[dict[str, Any]] = [{} for _ in places]
        for step in set(steps.tolist()):
            epoch, members = step // batches.steps_per_epoch, np.flatnonzero(steps == step)
            numbers = places[members]
            if batches.depends_on_step:
                numbers = batches.in_order(numbers, epoch)
            for name, rows in batches.batch_of(numbers, epoch, step).items():
                for member, row in zip(members.tolist(), rows, strict=True):
                    examples[member][name] = row
        return examples

    def __getstate__(self) -> dict[str, Any]:
        """Shared memory reaches only a process that is starting. Other copies get their own."""
        if multiprocessing.context.get_spawning_popen() is not None:
            return vars(self) | {"_trainers_epoch": trainers_epoch()}
        passes = int(np.frombuffer(self._reads, np.uint16).max())
        own = {"_first_epoch": self._first_epoch + passes, "_epoch": self._epoch.value}
        return vars(self) | own | {"_reads": None, "_trainers_epoch": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_reads"] is None:
            self._share(state["_epoch"])
