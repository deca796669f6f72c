"""A series of random keys that no copy in another process repeats."""

import multiprocessing.context
import os
import sys
import weakref
from itertools import count
from typing import Any

from subword.native.random import random_key


class KeySeries:
    """Gives a new key at each call. A copy in a child process goes on with a series of its own.

    Children are numbered as they are made, so a program's keys are the same on every run. Any
    other copy, such as one in a checkpoint, goes on where the original was.
    """

    _copies = 0

    def __init__(self, stream: int) -> None:
        self._stream, self._calls, self._children = stream, count(), 0
        _ALIVE.add(self)

    def next_key(self) -> tuple[int, int]:
        """The key, and how many came before it."""
        number = next(self._calls)
        return random_key(self._stream, number), number

    def __getstate__(self) -> dict[str, Any]:
        calls = next(self._calls)
        self._calls = count(calls)
        if multiprocessing.context.get_spawning_popen() is not None:
            self.count_child()
            return vars(self) | {"_calls": calls} | self._as_child()
        self._copies += 1
        return vars(self) | {"_calls": calls, "origin": _worker_id()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        origin, here = state.pop("origin", None), _worker_id()
        vars(self).update(state, _calls=count(state["_calls"]))
        if here and origin not in (None, here):  # sent to a pool's worker, with a task
            self._stream = random_key(self._stream, "copy", self._copies)
        _ALIVE.add(self)

    def count_child(self) -> None:
        self._children += 1

    def become_child(self) -> None:
        vars(self).update(self._as_child())

    def _as_child(self) -> dict[str, Any]:
        return {"_stream": random_key(self._stream, "child", self._children), "_children": 0}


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
