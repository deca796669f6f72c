"""The errors and the warning that subword raises, and the checks that many callers share."""

import importlib
import inspect
import numbers
import sys
import warnings
from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from types import FrameType, ModuleType
from typing import Any

OWN_PACKAGES = {"subword"}  # the table of algorithms adds theirs
_collected = ContextVar[list[str] | None]("collected_warnings", default=None)


class SubwordError(Exception):
    """The base of every error that subword raises."""


class InputError(SubwordError, ValueError):
    """An option, a text or the contents of a file cannot be used."""


class InputTypeError(InputError, TypeError):
    """An argument is of the wrong kind, or has an unknown name."""


class RowError(SubwordError, IndexError):
    """A dataset has no such row."""


class ReadOnlyError(SubwordError, AttributeError):
    """An attribute cannot be assigned."""


class FileError(SubwordError, OSError):
    """A file cannot be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file does not exist."""


class MissingExtraError(SubwordError, ImportError):
    """An optional dependency is not installed."""


class SubwordWarning(UserWarning):
    """The result is usable, but may not be what was meant."""


def warn(message: str) -> None:
    """Give a `SubwordWarning`, placed at the line that called us, however deep this call is."""
    if (collected := _collected.get()) is not None:
        collected.append(message)
        return
    frame = inspect.currentframe()
    level = 1
    while frame and frame.f_back and not _is_callers(frame):
        frame = frame.f_back
        level += 1
    warnings.warn(message, SubwordWarning, stacklevel=level)


def _is_callers(frame: FrameType) -> bool:
    """The standard library stands between our own frames too, as `contextlib` does."""
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    return package not in OWN_PACKAGES and package not in sys.stdlib_module_names


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Gather this thread's warnings instead of giving them. Other threads are left alone."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}: run pip install ".[{extra}]" in your clone of subword.'
        ) from error


def import_torch() -> ModuleType:
    try:
        return importlib.import_module("torch")
    except ImportError as error:
        raise MissingExtraError('"pt" tensors need PyTorch: run pip install torch.') from error


def check_int(name: str, value: Any, least: int, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, int | numbers.Integral):
        raise InputTypeError(f"{name} must be a whole number, not {value!r}.")
    value = int(value)
    if value < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")
    if value > most:
        raise InputError(f"{name} must be at most {most:,}, not {value:,}.")
    return value


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not isinstance(value, Hashable) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_keywords(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            import difflib

            close = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"Known: {', '.join(known)}."
            raise InputTypeError(f"Unknown option {name!r}. {hint}")


def keywords_of(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [p.name for p in parameters if p.name != "self" and p.kind != p.VAR_KEYWORD]


def check_switch(name: str, value: Any) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise InputTypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_share(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 <= float(value) <= 1:
        raise InputError(f"{name} must be a number from 0 to 1, not {value!r}.")
    return float(value)
