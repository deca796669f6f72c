"""The decorators for compiled code.

Nothing compiled allocates: Python passes in every array, and kernels return scalars. So Numba's
reference counting is off (`_nrt=False`), which makes passing an array to a helper free, and
compilation much shorter.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])
_IMPORT = re.compile(rb"\nfrom ([\w.]+) import")
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@functools.cache
def _compiled_source(module: str, root: Path) -> bytes:
    """The source of a module under `root`, if kernels can depend on it; otherwise nothing."""
    path = root.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.is_file() else b""
    return source if path.parent.name == "native" or b"subword.native" in source else b""


@functools.cache
def _fingerprint(module: str, file: str) -> str:
    """A hash of a kernel's module, and of the compiled code, constants and layouts it imports.

    Numba's cache watches only a kernel's own file, and would run stale code after a change to
    something that it calls. Imports are followed, so a new package of kernels needs no listing.
    """
    roots = {Path(file).parents[module.count(".")], Path(__file__).parents[2]}
    sources, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in sources:
            sources[name] = b"".join(_compiled_source(name, root) for root in sorted(roots))
            waiting += [found.decode() for found in _IMPORT.findall(sources[name])]
    checks = f"boundscheck={bool(numba.config.BOUNDSCHECK)}".encode()
    return hashlib.sha256(b"".join([checks, *sources.values()])).hexdigest()[:12]


class _QuickCache(FunctionCache):
    """Numba's own cache imports the whole compiler before it loads anything: 0.2 s of start-up."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _cached(function: F, nogil: bool) -> F:
    function.__qualname__ += f"_{_fingerprint(function.__module__, function.__code__.co_filename)}"
    compiled = numba.njit(nogil=nogil, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no writable cache folder: compile on every run
        compiled._cache = _QuickCache(function)
    return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return _cached(function, nogil=True)


def kernel_with_gil(function: F) -> F:
    """Like `kernel`, for one that touches Python objects or is quicker than regaining the GIL."""
    return _cached(function, nogil=False)


def helper(function: F) -> F:
    """Compile a function to be inlined into compiled code. Python cannot call it."""
    return numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function)


def routine(function: F) -> F:
    """Like `helper`, for a function that is too long, or too seldom called, to inline."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def on_first_compile(notify: Callable[[], None]) -> None:
    """Call `notify` once, when a kernel is not found in the cache."""

    class Listener(event.Listener):
        notified = False

        def on_start(self, _: Any) -> None:
            if not self.notified:
                self.notified = True
                notify()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
