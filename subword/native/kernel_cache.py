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
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.misc.appdirs import user_cache_dir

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
def _digest_and_imports(module: str, roots: tuple[Path, ...]) -> tuple[bytes, list[str]]:
    source = b"".join(_compiled_source(module, root) for root in roots)
    imports = []
    for found, names in _IMPORT.findall(source):
        imported = found.decode()
        imports.append(imported)
        if _is_package(imported, roots):
            imports += [f"{imported}.{name}" for name in re.findall(r"\w+", names.decode())]
    return hashlib.sha256(source).digest(), imports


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
    digests = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name not in digests:
            digests[name], imports = _digest_and_imports(name, roots)
            waiting += imports
    return hashlib.sha256(b"".join(digests.values())).hexdigest()


class KernelCache(NullCache):
    """The cache of one kernel, with the two methods that Numba's dispatcher calls.

    Args:
        function: The kernel's Python function.
        settings: What the compiler was told about it and its helpers.
    """

    def __init__(self, function: Callable[..., Any], settings: str) -> None:
        self._function = function
        self._settings = settings
        self._file = function.__code__.co_filename
        # Now, since the files may have been edited or upgraded by the time of the first call.
        self._sources = fingerprint(function.__module__, self._file)

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled code, or None. Unlike Numba, this does not import the whole compiler."""
        for folder in folders_for(self._file):
            with contextlib.suppress(Exception):
                name, key = self._entry(signature, context.codegen())
                stored = (folder / name).read_bytes()
                checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(key + contents).digest():
                    stored_signature, code = pickle.loads(contents)
                    if stored_signature == signature:  # two types can have one name
                        if b"NRT_" in contents:  # Numba's runtime, which is slow to set up
                            rtsys.initialize(context)
                        return CompileResult._rebuild(context, *code)  # noqa: SLF001
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the compiled code, if there is a place for it, and it holds no address."""
        with contextlib.suppress(Exception):
            folder = writable_folder_for(self._file)
            if folder and not compiled.library.has_dynamic_globals:
                name, key = self._entry(signature, compiled.codegen)
                contents = dumps((signature, compiled._reduce()))  # noqa: SLF001
                _replace(folder / name, hashlib.sha256(key + contents).digest() + contents)

    def _entry(self, signature: Any, codegen: Any) -> tuple[str, bytes]:
        """The file's name for a signature on this machine, and the key that its checksum covers.

        What can be in use side by side is in the name. The rest is in the key, so that new code
        replaces old, and the folder does not grow. No time is in it, since copying changes those.
        """
        function = self._function
        machine = codegen.magic_tuple(), sys.implementation.cache_tag, numba.__version__
        variant = repr((str(signature), machine, bool(numba.config.BOUNDSCHECK))).encode()
        stem = f"{Path(self._file).stem}.{function.__name__}"
        name = f"{stem}-{hashlib.sha256(variant).hexdigest()[:16]}.nbc"
        closure = [cell.cell_contents for cell in function.__closure__ or ()]
        code = self._sources, function.__code__.co_firstlineno
        key = variant + repr((code, self._settings)).encode() + (dumps(closure) if closure else b"")
        return name, key


def folders_for(file: str) -> list[Path]:
    """Where the kernels of a source file are looked for, writable or not."""
    source = Path(file).absolute()
    if not source.is_file():  # so that no key could tell when it has changed
        return []
    own = f"{source.parent.name}_{hashlib.sha256(bytes(source.parent)).hexdigest()[:16]}"
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, own)]
    return [source.parent / "__pycache__", Path(user_cache_dir("numba", appauthor=False), own)]


def writable_folder_for(file: str) -> Path | None:
    for folder in folders_for(file):
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return None


def _replace(path: Path, contents: bytes) -> None:
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
