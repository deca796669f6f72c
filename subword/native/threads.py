"""Running kernels on plain threads. No pool outlives a call, so forking stays safe."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

from subword.errors import check_int

T = TypeVar("T")
R = TypeVar("R")
_MOST_BY_DEFAULT = 16  # each thread has tables of its own, and one thread reads for them all


def thread_count(threads: int | None) -> int:
    if threads is not None:
        return check_int("threads", threads, 1, 1024)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MOST_BY_DEFAULT)


def ordered_map(work: Callable[[T], R], items: Iterable[T], threads: int | None) -> Iterator[R]:
    """Like `map`, on threads. `items` is read on the calling thread, only a little ahead."""
    threads = thread_count(threads)
    items = iter(items)
    first = list(islice(items, 2))
    if threads == 1 or len(first) < 2:
        yield from map(work, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="subword")
    running: deque[Future[R]] = deque()
    try:
        for item in chain(first, items):
            running.append(pool.submit(work, item))
            if len(running) > 2 * threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
