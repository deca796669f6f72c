"""Running work on a Dask cluster. The tasks call the same code as one process does."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from subword.errors import FileError, SubwordError, collecting_warnings, import_extra, warn

R = TypeVar("R")
_FAN_IN = 4
_CONNECT_SECONDS = 10


@contextmanager
def connect(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or None without one."""
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FileError(
            f"No Dask scheduler answers at {address}. Start one with `dask scheduler`."
        ) from error
    with client:
        yield client


def _run(work: Callable[..., R], *arguments: Any) -> tuple[R, list[str]]:
    """On a worker: the result, and the warnings that the user would otherwise never see."""
    with collecting_warnings() as messages:
        return work(*arguments), messages


def _combine(combine: Callable[[list[R]], R], *parts: tuple[R, list[str]]) -> tuple[R, list[str]]:
    return combine([result for result, _ in parts]), [text for _, texts in parts for text in texts]


def _submit(client: Any, work: Callable[..., Any], shared: Any, items: Sequence[Any]) -> list[Any]:
    """A future for each item. Earlier ones are run first."""
    if not client.nthreads():
        warn("The cluster has no workers yet. Waiting for one: start it with `dask worker`.")
    # This sends it once. Unlike a scattered value, it survives the worker that holds it.
    held = client.submit(lambda: shared, pure=False)
    return [
        client.submit(_run, work, held, item, number, pure=False, priority=-number)
        for number, item in enumerate(items)
    ]


def _result(future: Any) -> Any:
    try:
        result, messages = future.result()
    except SubwordError:
        raise
    except Exception as error:
        raise FileError(f"The cluster could not finish: {type(error).__name__}: {error}") from error
    for message in messages:
        warn(message)
    return result


def map_in_order(
    client: Any, work: Callable[[Any, Any, int], R], shared: Any, items: Sequence[Any]
) -> Iterator[R]:
    """`work(shared, item, number)` for each item."""
    futures = _submit(client, work, shared, items)
    futures.reverse()
    try:
        while futures:
            yield _result(futures.pop())
    finally:
        client.cancel(futures)


def reduce_as_tree(
    client: Any,
    work: Callable[[Any, Any, int], R],
    shared: Any,
    items: Sequence[Any],
    combine: Callable[[list[R]], R],
    finished: Callable[[Any], None],
) -> R:
    """Combine every item's result, a few at a time. `finished` is told of each item done."""
    distributed = import_extra("distributed", "dask")
    level = _submit(client, work, shared, items)
    item_of = {future.key: item for future, item in zip(level, items, strict=True)}
    leaves = distributed.as_completed(level, loop=client.loop)
    while len(level) > 1:
        level = [
            client.submit(
                _combine, combine, *level[start : start + _FAN_IN], pure=False, priority=1
            )
            for start in range(0, len(level), _FAN_IN)
        ]
    try:
        for future in leaves:  # each is let go here, so that the workers can free it
            if future.status == "error":
                _result(future)
            finished(item_of[future.key])
        return _result(level[0])
    finally:
        client.cancel(level)
