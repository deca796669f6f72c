"""Which loader is reading a dataset, and in which epoch.

`Trainer` reads through a loader of the accelerate library. That calls `dataset.set_epoch`, but not
after resuming, on several devices, or through a wrapper such as `ConcatDataset`. Nor would torch's
generator do for the masks: a worker's is seeded when it starts, and is in no checkpoint. So the
loader is looked for among the callers, of which a forked worker has a copy.
"""

import ctypes
import inspect
import multiprocessing
import os
import sys
import weakref
from collections.abc import Iterator
from types import FrameType
from typing import Any


def _callers_in(module: str) -> Iterator[FrameType]:
    frame = inspect.currentframe() if module in sys.modules else None
    while frame is not None:
        if frame.f_globals.get("__name__") == module:
            yield frame
        frame = frame.f_back


def is_loader_reading() -> bool:
    """Whether the call comes from a `DataLoader`, through any wrappers."""
    return any(_callers_in("torch.utils.data._utils.fetch"))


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
