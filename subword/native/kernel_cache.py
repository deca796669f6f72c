"""Keeping compiled kernels on disk. Whatever goes wrong here only leads to compiling again.

Numba's own cache trusts its files, so a damaged one crashes every later run, and two writers can
leave its index pointing at each other's code. Here there is no index. Each signature of a kernel
has one file, which is replaced in one step, and holds a checksum and the key that it is for.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, NullCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

_IMPORT = re.compile(rb"\nfrom ([\w.]+) import (\([^)]*|.*)")
_CHECKSUM_BYTES = 32
# These two hold no compiled code. What they tell the compiler goes into the key by itself.
_NOT_COMPILED = ("subword.native.jit", __name__)


def _compiled_source(module: str, root: Path) -> bytes:
    """The source of a module under `root`, if kernels can depend on it; otherwise nothing."""
    place = root.joinpath(*module.split("."))
    if place.is_dir():
        path = place / "__init__.py"
        return path.read_bytes() if path.is_file() else b""
    path = place.with_suffix(".py")
    source = path.read_bytes() if path.is_file() and module not in _NOT_COMPILED else b""
    return source if path.parent.name == "native" or b"subword.native" in source else b""


@functools.cache
def _source_and_imports(module: str, roots: tuple[Path, ...]) -> tuple[bytes, list[str]]:
    source = b"".join(_compiled_source(module, root) for root in roots)
    imports = []
    for found, names in _IMPORT.findall(source):
        imported = found.decode()
        imports.append(imported)
        if _is_package(imported, roots):
            imports += [f"{imported}.{name}" for name in re.findall(r"\w+", names.decode())]
    return source, imports


@functools.cache
def _is_package(module: str, roots: tuple[Path, ...]) -> bool:
    return any(root.joinpath(*module.split(".")).is_dir() for root in roots)


@functools.cache
def fingerprint(module: str, file: str) -> str:
    """A hash of a kernel's module, and of the compiled code, constants and layouts it imports.

    Numba watches only a kernel's own file, and would run stale code after a change to something
    that it calls. Imports are followed, so a new package of kernels needs no listing.
    """
    depth = module.count(".") + file.endswith("__init__.py")
    roots = tuple(sorted({Path(file).parents[depth], Path(__file__).parents[2]}))
    sources = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in sources:
            sources[name], imports = _source_and_imports(name, roots)
            waiting += imports
    return hashlib.sha256(b"".join(sources.values())).hexdigest()


class KernelCache(NullCache):
    """The cache of one kernel, with the two methods that Numba's dispatcher calls.

    Args:
        function: The kernel's Python function.
        settings: What the compiler was told about it and its helpers.
    """

    def __init__(self, function: Callable[..., Any], settings: str) -> None:
        self._function, self._settings = function, settings
        # Now, since the files may have been edited or upgraded by the time of the first call.
        self._sources = fingerprint(function.__module__, function.__code__.co_filename)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled code, or None. Unlike Numba, this does not import the whole compiler."""
        with contextlib.suppress(Exception):
            store = CompileResultCacheImpl(self._function)
            path, key = self._entry(store, signature, context.codegen())
            stored = path.read_bytes()
            checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(key + contents).digest():
                stored_signature, code = pickle.loads(contents)
                if stored_signature == signature:  # two types can have one name
                    rtsys.initialize(context)
                    return store.rebuild(context, code)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the compiled code, if there is a place for it."""
        with contextlib.suppress(Exception):
            store = CompileResultCacheImpl(self._function)
            if store.check_cachable(compiled):
                path, key = self._entry(store, signature, compiled.codegen)
                contents = dumps((signature, store.reduce(compiled)))
                _replace(path, hashlib.sha256(key + contents).digest() + contents)

    def _entry(self, store: Any, signature: Any, codegen: Any) -> tuple[Path, bytes]:
        """The file for a signature on this machine, and the key that its checksum must cover.

        What can be in use side by side is in the name. The rest is in the key, so that new code
        replaces old, and the folder does not grow.
        """
        function = self._function
        machine = codegen.magic_tuple(), sys.implementation.cache_tag, numba.__version__
        variant = repr((str(signature), machine, bool(numba.config.BOUNDSCHECK))).encode()
        stem = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
        name = f"{stem}-{hashlib.sha256(variant).hexdigest()[:16]}.nbc"
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        code = self._sources, store.locator.get_source_stamp(), function.__code__.co_firstlineno
        key = variant + repr((code, self._settings)).encode() + (dumps(closure) if closure else b"")
        return Path(store.locator.get_cache_path(), name), key


def _replace(path: Path, contents: bytes) -> None:
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
