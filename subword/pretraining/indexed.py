"""A stream's examples as a map-style dataset, which keeps track of the epoch.

`Trainer` reads through a loader of the accelerate library. That calls `dataset.set_epoch`, but not
after resuming, on several devices, or through a wrapper such as `ConcatDataset`. Nor would torch's
generator do for the masks: a worker's is seeded when it starts, and is in no checkpoint. So the
loader is looked for among the callers, of which a forked worker has a copy.
"""

import ctypes
import inspect
import multiprocessing
import multiprocessing.context
import operator
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any, Self

import numpy as np

from subword.errors import InputError, RowError, check_int
from subword.native.arrays import Array
from subword.pretraining.dataset import checked_numbers
from subword.stored.pickles import Pickled, Values

_UNSET = -1


class ExampleDataset(Pickled):
    """What `as_dataset()` gives: `dataset[i]` is example i, with the masks of the present epoch.

    The epoch is `Trainer`'s, or else the one given to `set_epoch`. Failing both, an example is in
    its next epoch each time that a `DataLoader` has read it. All of this holds in the loader's
    workers, and through a wrapper such as `ConcatDataset`.

    With `shuffle`, example i holds other text in each epoch that `Trainer` or `set_epoch` names.
    Through a `Subset`, as `random_split` makes, it keeps that of the first, so that no text moves
    from one subset to another.

    Under a schedule of mask rates, `dataset[i]` is instead the i-th example in the epoch's order,
    with the rate of its step, so the loader must not shuffle.
    """

    _trainers_epoch: ctypes.c_int64 | None = None  # in a worker that was spawned

    def __init__(self, batches: Any) -> None:
        self._batches = batches
        self._size = batches.num_examples
        self._first_epoch = batches.step // batches.steps_per_epoch
        # These two are in memory that a loader's workers share.
        self._epoch = multiprocessing.RawValue("q", _UNSET)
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
        return checked_numbers(places, self._size, "example")

    def _epochs(self, places: Array, is_read: bool) -> tuple[Array, int]:
        """The epoch of each example's masks, and the one epoch whose packing and order all have.

        `is_read` moves them on, where the reads are what counts. They do not show where a loader's
        pass begins, so packing and order then stay: a pass over two would miss some text.
        """
        for epoch in (trainers_epoch(), self._trainers_epoch, self._epoch):
            if epoch is not None and epoch.value != _UNSET:
                return np.full(len(places), epoch.value), epoch.value
        reads = np.frombuffer(self._reads, np.uint16)
        epochs = reads[places].astype(np.int64) + self._first_epoch
        if is_read:
            reads[places] += 1
        return epochs, self._first_epoch

    def _examples(self, places: Array, is_read: bool) -> list[dict[str, Any]]:
        batches = self._batches
        epochs, packed_in = self._epochs(places, is_read)
        if _is_subset_reading():
            packed_in = 0
        steps = epochs * batches.steps_per_epoch
        if batches.depends_on_step:
            steps += np.minimum(places // batches.step_size, batches.steps_per_epoch - 1)
        examples: list[dict[str, Any]] = [{} for _ in places]
        for step in set(steps.tolist()):
            epoch = step // batches.steps_per_epoch
            members = np.flatnonzero(steps == step)
            numbers = places[members]
            if batches.depends_on_step:
                numbers = batches.in_order(numbers, packed_in)
            for name, column in batches.batch_of(numbers, epoch, step, packed_in).items():
                for member, values in zip(members.tolist(), _rows_of(column), strict=True):
                    examples[member][name] = values
        return examples

    def plain_values(self) -> Values:
        """Shared memory reaches only a process that is starting. Other copies get their own."""
        values = {"batches": self._batches, "first_epoch": self._first_epoch}
        if multiprocessing.context.get_spawning_popen() is not None:
            values["shared"] = (self._epoch, self._reads, trainers_epoch())
        else:
            values["first_epoch"] += int(np.frombuffer(self._reads, np.uint16).max())
            values["epoch"] = self._epoch.value
        return values

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        dataset = object.__new__(cls)
        dataset._batches = values["batches"]
        dataset._size = values["batches"].num_examples
        dataset._first_epoch = values["first_epoch"]
        if "shared" in values:
            dataset._epoch, dataset._reads, dataset._trainers_epoch = values["shared"]
        else:
            dataset._epoch = multiprocessing.RawValue("q", values["epoch"])
            dataset._reads = multiprocessing.RawArray("H", dataset._size)
        return dataset


def _rows_of(column: Any) -> Any:
    """A column may be a block mask for each kind of layer."""
    if not isinstance(column, dict):
        return column
    return [dict(zip(column, row, strict=True)) for row in zip(*column.values(), strict=True)]


# Which loader is reading, and in which epoch


def _callers_in(module: str) -> Iterator[FrameType]:
    frame = inspect.currentframe() if module in sys.modules else None
    while frame is not None:
        if frame.f_globals.get("__name__") == module:
            yield frame
        frame = frame.f_back


def is_loader_reading() -> bool:
    """Whether the call comes from a `DataLoader`, through any wrappers."""
    return any(_callers_in("torch.utils.data._utils.fetch"))


def _is_subset_reading() -> bool:
    module = "torch.utils.data.dataset"
    return any(
        isinstance(frame.f_locals.get("self"), sys.modules[module].Subset)
        for frame in _callers_in(module)
    )


def trainers_epoch() -> ctypes.c_int64 | None:
    """The epoch of the loader of accelerate's that the call comes from, if it does.

    Where workers outlive an epoch, the value is in memory that they share, and is kept up to date.
    """
    for frame in _callers_in("accelerate.data_loader"):
        loader: Any = frame.f_locals.get("self")
        if not hasattr(loader, "iteration"):
            continue
        if not loader.persistent_workers:
            return ctypes.c_int64(loader.iteration)
        if not isinstance(loader.set_epoch, _Relay):
            loader.set_epoch = _Relay(loader)
        return loader.set_epoch.epoch
    return None


class _Relay:
    """Stands in for one loader's `set_epoch`, and tells its persistent workers too.

    Nothing else of ours runs in the main process when such a loader begins an epoch.
    """

    def __init__(self, loader: Any) -> None:
        self._set_epoch = weakref.WeakMethod(loader.set_epoch)  # the workers end with the loader
        self.epoch = multiprocessing.RawValue(ctypes.c_int64, loader.iteration)

    def __call__(self, epoch: int) -> None:
        self.epoch.value = epoch
        if set_epoch := self._set_epoch():
            set_epoch(epoch)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=trainers_epoch)  # so that the relay is there before the workers
