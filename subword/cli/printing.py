"""Printing results."""

import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from subword.terminal import printable

_LOG_WIDTH = 120


def say(message: str) -> None:
    print(printable(message))


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=sys.stdout.isatty(), indent=1))


def print_tables(parts: Callable[[int], Iterable[Any]]) -> None:
    """`parts` takes the width that there is."""
    from rich.console import Console

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _LOG_WIDTH)
    for part in parts(console.width):
        console.print(part)
