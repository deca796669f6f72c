"""Progress on standard error: a bar on a terminal, plain lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], None]
_SECONDS_BETWEEN_LINES = 5.0


def _amount(done: int, total: int | None, unit: str) -> str:
    if unit == "%":
        return f"{done / total:.0%}" if total else "done"

    def number(value: int) -> str:
        return f"{value / 1e6:,.1f}" if unit == "MB" else f"{value:,}"

    return f"{number(done)} of {number(total)} {unit}" if total else f"{number(done)} {unit}"


@contextmanager
def track(shown: bool, title: str, total: int | None, unit: str) -> Iterator[Advance]:
    """Give a function to call with each amount of work done.

    The unit "MB" takes bytes. With "%", only the share is shown: a count of tokens that runs past
    the vocabulary's size, as those that will be pruned do, would look like a fault.
    """
    if not shown:
        yield lambda amount: None
        return
    done = 0
    began = time.monotonic()
    display = _bar if sys.stderr.isatty() else _lines
    with display(title, total, unit) as show:

        def advance(amount: int) -> None:
            nonlocal done
            done += amount
            show(done)

        yield advance
    seconds = time.monotonic() - began
    print(f"{title}: {_amount(done, None, unit)} in {seconds:.1f} s", file=sys.stderr)


@contextmanager
def _lines(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    last = time.monotonic()

    def show(done: int) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LINES:
            last = time.monotonic()
            print(f"{title}: {_amount(done, total, unit)}", file=sys.stderr)

    yield show


@contextmanager
def _bar(title: str, total: int | None, unit: str) -> Iterator[Advance]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeRemainingColumn

    columns = (title, BarColumn(), "{task.description}", TimeRemainingColumn())
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done, description=_amount(done, total, unit))
