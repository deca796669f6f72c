"""Who does a call's work, and whether it is shown. One value, made where the call begins."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from subword.errors import InputTypeError, check_switch
from subword.native.threads import ordered_map, thread_count
from subword.progress import Advance, track

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """The `threads`, `progress` and `client` of a public function."""

    threads: int | None = None
    progress: bool = False
    client: Any = None  # of Dask, for the work that a cluster can share

    def __post_init__(self) -> None:
        if self.threads is not None:
            thread_count(self.threads)
        check_switch("progress", self.progress)
        if self.client is not None and not hasattr(self.client, "nthreads"):
            raise InputTypeError(
                f"client must be a Dask Client, not {self.client!r}. For a scheduler's address or "
                "a cluster, pass distributed.Client(it)."
            )

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like `map`, on this machine's threads."""
        return ordered_map(work, items, self.threads)

    def track(self, title: str, total: int | None, unit: str) -> AbstractContextManager[Advance]:
        """Give a function to call with each amount of work done; the unit "MB" takes bytes."""
        return track(self.progress, title, total, unit)

    @property
    def keywords(self) -> dict[str, Any]:
        """For a call of another public function."""
        return {"threads": self.threads, "progress": self.progress, "client": self.client}

    @property
    def aside(self) -> "Workers":
        """For a small job within the call: the same threads, with no progress and no cluster."""
        return replace(self, progress=False, client=None)

    @property
    def in_task(self) -> "Workers":
        """For a cluster's task, which has one thread unless more were asked for."""
        return Workers(self.threads or 1)


ALL_CORES = Workers()
