"""Running kernels on plain threads. No pool outlives a call, so forking stays safe."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import TypeVar

from subword.errors import check_int

T = TypeVar("T")
R = TypeVar("R")
_MOST_BY_DEFAULT = 16  # each counts in a table of its own, and one thread reads for them all
_QUICK_ITEMS = 1 << 19  # sorting or moving fewer takes a fraction of a second
_map_ended = ContextVar[threading.Event | None]("map_ended", default=None)  # on a pool's threads


def thread_count(threads: int | None) -> int:
    """How many threads to use: as many as were asked for, or else one for each core, up to 16."""
    if threads is not None:
        return check_int("threads", threads, 1, 1024)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_BY_DEFAULT)


def interruptibly(work: Callable[[], R], items: int) -> R:
    """`work()`, a step over so many items that cannot be cut up, without holding up Ctrl-C.

    After Ctrl-C it runs on to its end unobserved, so it must write only to arrays of its own.
    """
    if items < _QUICK_ITEMS:
        return work()
    outcome = Future[R]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="subword", daemon=True)
    thread.start()
    ended = _map_ended.get()
    while thread.is_alive():
        if ended and ended.is_set():
            raise CancelledError
        thread.join(0.1)  # a wait without a limit can miss the signal
    return outcome.result()


def ordered_map(work: Callable[[T], R], items: Iterable[T], threads: int | None) -> Iterator[R]:
    """Like `map`, on threads. `items` is read on the calling thread, only a little ahead.

    That thread counts as one of them, and takes work instead of waiting. With a reader beside a
    worker on every core, each would often wait for the GIL while its holder had no core.
    """
    threads = thread_count(threads)
    items = iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    ended = threading.Event()
    pool = ThreadPoolExecutor(threads - 1, "subword", lambda: _map_ended.set(ended))
    jobs: deque[tuple[T, Future[R]]] = deque()

    def oldest() -> R:
        for place in range(len(jobs)):
            item, future = jobs[place]
            if jobs[0][1].done():
                break
            if future.cancel():
                done = Future[R]()
                jobs[place] = item, done
                done.set_result(work(item))
        return jobs.popleft()[1].result()

    try:
        for item in chain(first, items):
            jobs.append((item, pool.submit(work, item)))
            if len(jobs) > 3 * threads:
                yield oldest()
        while jobs:
            yield oldest()
    finally:
        ended.set()
        pool.shutdown(cancel_futures=True)
