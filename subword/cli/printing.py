"""Printing results."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from subword.errors import warn
from subword.terminal import printable

_LOG_WIDTH = 120


def escape_what_stdout_lacks() -> None:
    r"""Print `猫` as `\u732b` where the encoding has no such character, instead of failing."""

    def escape(error: UnicodeError) -> tuple[str, int]:
        if not sys.stdout.isatty() and not _stdout_is_utf8():  # the escapes may be kept as data
            warn(
                f"The output is {sys.stdout.encoding}, so some characters are written as escapes. "
                "Set PYTHONIOENCODING=utf-8 to have them as they are."
            )
        return codecs.backslashreplace_errors(error)  # type: ignore[return-value]

    if isinstance(sys.stdout, io.TextIOWrapper):
        codecs.register_error("subword_escape", escape)
        sys.stdout.reconfigure(errors="subword_escape")


def _stdout_is_utf8() -> bool:
    return codecs.lookup(sys.stdout.encoding or "utf-8").name == "utf-8"


def say(message: str) -> None:
    """Print a line that may hold the user's text."""
    print(printable(message))


def say_spelt_special_tokens(count: int) -> None:
    if count:
        say(
            f"  special tokens taken as plain text: {count:,} "
            "(--no-split-special-tokens gives their ids, when the text is encoded)"
        )


def print_json(value: Any) -> None:
    """Print JSON. It is ASCII on a terminal, and wherever it would otherwise not be UTF-8."""
    print(json.dumps(value, ensure_ascii=sys.stdout.isatty() or not _stdout_is_utf8(), indent=1))


def print_tables(parts: Callable[[int], Iterable[Any]]) -> None:
    """`parts` takes the width that there is."""
    from rich.console import Console

    console = Console(highlight=False, width=None if sys.stdout.isatty() else _LOG_WIDTH)
    for part in parts(console.width):
        console.print(part)
