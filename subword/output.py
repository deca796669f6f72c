"""Writing files so that none of the user's is destroyed, and a failure leaves the old output whole.

A writer says what it writes with an `OutputKind`. It may replace or remove only files of that
kind, and never one of its inputs. `check_folder` and `check_file` refuse anything else before the
work starts, and `new_files` and `new_file` look again just before they replace anything.

A set of files is written into a hidden folder inside its destination, and `replacing.py` puts it in
place.
"""

import glob
import json
import os
import shutil
import sys
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from subword.errors import FileError, InputError, SubwordError
from subword.replacing import (
    LAST,
    finish,
    finish_moves,
    is_unfinished,
    replace_export,
    replace_files,
    sync_folder,
)

if sys.platform != "win32":
    import fcntl

PathLike = str | os.PathLike[str]
PARTIAL = ".subword-partial-"  # how the name of anything unfinished starts
_NAMES_SHOWN = 10
_SECONDS_BETWEEN_SYNCS = 0.01


class OutputKind(NamedTuple):
    """What a writer writes, and so what it may replace."""

    noun: str  # for messages: "a dataset"
    includes: Callable[[Path], bool]  # whether an existing file is, or is part of, such a thing
    patterns: tuple[str, ...] = ()  # in a folder, globs for all that it may write or remove
    is_export: bool = False  # whether other programs read it, which do not `settle`
    series: str | None = None  # as for `replace_export`


def check_folder(folder: PathLike, kind: OutputKind, inputs: Iterable[Any] = ()) -> None:
    """Refuse a destination before the work that would fill it.

    `inputs` is what is read: a corpus's `sources`, or files, folders and globs as typed.
    """
    _check_writable(folder)
    settle(Path(folder))
    _check_replaceable(Path(folder), _files_like(Path(folder), kind.patterns), kind, inputs)


def check_file(path: PathLike, kind: OutputKind, inputs: Iterable[Any] = ()) -> None:
    """As `check_folder`, for a single file."""
    path = Path(path)
    _check_writable(path.parent)
    if path.exists() and not path.is_file():
        raise FileError(f"Cannot write {path}: it exists, and is not a file.")
    _check_replaceable(path, [path] if path.exists() else [], kind, inputs)


def nearest_existing(path: PathLike) -> Path:
    return next(above for above in (Path(path), *Path(path).parents) if above.exists())


def _check_writable(folder: PathLike) -> None:
    nearest = nearest_existing(folder)
    if not nearest.is_dir():
        raise FileError(f"Cannot write into {folder}: {nearest} is a file, not a folder.")
    if not os.access(nearest, os.W_OK):
        raise FileError(f"Cannot write into {folder}: no permission to write in {nearest}.")


def _files_like(folder: Path, patterns: Iterable[str]) -> list[Path]:
    return sorted({file for pattern in patterns for file in folder.glob(pattern) if file.is_file()})


def _check_replaceable(
    destination: Path, files: list[Path], kind: OutputKind, inputs: Iterable[Any] = ()
) -> None:
    """`files` are those that writing to `destination` would replace or remove."""
    if not files:
        return
    with _reporting(destination):
        read = _among_inputs(files, inputs)
        # An empty file, such as mktemp leaves, has nothing to lose.
        others = [file for file in files if file not in read and file.stat().st_size]
        foreign = [file for file in others if not kind.includes(file)]
    problems = []
    if read:
        problems.append(_listed(read, "is an input too.", "are inputs too."))
    if foreign:
        problems.append(f"{_listed(foreign, 'does', 'do')} not belong to {kind.noun}.")
    if problems:
        raise InputError(
            f"Writing {destination} would destroy files: {' '.join(problems)} Nothing was "
            "changed. Write somewhere else."
        )
    if sys.platform == "win32":
        _check_not_open(destination, files)


def _check_not_open(destination: Path, files: list[Path]) -> None:
    """Windows cannot replace a file that is open or mapped, nor give it even its own name."""
    for file in files:
        try:
            file.rename(file)
        except PermissionError as error:
            raise FileError(
                f"Cannot write {destination}: {file.name} is in use. Nothing was changed. Close "
                "what has it open, or write somewhere else."
            ) from error


def _among_inputs(files: list[Path], inputs: Iterable[Any]) -> list[Path]:
    """Those of `files` that are read under any name, or lie in a folder that is read."""
    read: set[Any] = set()
    for item in inputs:
        if isinstance(item, str | os.PathLike):
            name = os.path.expanduser(os.fspath(item).removeprefix("file://"))  # noqa: PTH111
            names = [name] if os.path.exists(name) else glob.glob(name, recursive=True)  # noqa: PTH110, PTH207
        else:
            names = [item.path] if item.is_local else []
        read.update(map(os.path.realpath, names))
    return [file for file in files if not read.isdisjoint(_names_reaching(file))]


def _names_reaching(file: Path) -> Iterator[str]:
    """The file, and the folders that a corpus would find it in. It skips what is hidden."""
    for path in (file.resolve(), *file.resolve().parents):
        yield str(path)
        if path.name.startswith("."):
            return


def _listed(files: list[Path], one: str, several: str) -> str:
    names = ", ".join(map(str, files[:_NAMES_SHOWN]))
    if len(files) > _NAMES_SHOWN:
        names += f" and {len(files) - _NAMES_SHOWN:,} more"
    return f"{names} {one if len(files) == 1 else several}"


@contextmanager
def new_file(path: PathLike, kind: OutputKind) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` if the block succeeds."""
    check_file(path, kind)
    path = Path(path)
    partial = path.parent / _partial_name()
    with _reporting(path):
        _make_folder(path.parent)
        try:
            yield partial
            _sync_file(partial)
            check_file(path, kind)
            partial.replace(path)
            sync_folder(path.parent)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def new_files(folder: PathLike, kind: OutputKind) -> Iterator[Path]:
    """Give a folder to write to, whose files move into `folder` if the block succeeds.

    Files that match the kind's patterns, and are not written again, are removed. Writers to one
    folder commit in turn, so it ends up with the files of the last.
    """
    check_folder(folder, kind)
    folder = Path(folder)
    partial = folder / _partial_name()
    existed = folder.exists()
    with _reporting(folder):
        try:
            _make_folder(folder)
            partial.mkdir(parents=True)
            yield partial
            for file in partial.iterdir():
                _sync_file(file)
            with _locked(folder):
                finish(folder)
                _commit(partial, folder, kind)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
            raise


def _commit(partial: Path, folder: Path, kind: OutputKind) -> None:
    replaced = {folder / file.name.removesuffix(LAST) for file in partial.iterdir()}
    if folders := sorted(filter(Path.is_dir, replaced)):
        raise FileError(f"Cannot write {folders[0]}: it is a folder.")
    stale = set(_files_like(folder, kind.patterns)) - replaced
    _check_replaceable(folder, sorted(filter(Path.is_file, replaced | stale)), kind)
    if kind.is_export and len(replaced | stale) > 1:
        replace_export(partial, replaced | stale, kind.series)
    else:
        replace_files(partial, stale)


def settle(folder: Path) -> None:
    """Before reading: wait for a writer's moves, or finish those of one that died."""
    if is_unfinished(folder):
        with _reporting(folder), _locked(folder):
            finish_moves(folder)


@contextmanager
def held_still(folder: Path) -> Iterator[None]:
    """While a reader opens the folder's files, keep writers from replacing any."""
    settle(folder)
    with _locked(folder, is_shared=True):
        yield


@contextmanager
def _locked(folder: Path, is_shared: bool = False) -> Iterator[None]:
    """Wait for the lock on the folder itself, which leaves no file and dies with its holder."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            with suppress(OSError):  # some network file systems have no locks
                descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX)
                stack.callback(fcntl.flock, descriptor, fcntl.LOCK_UN)  # a fork would hold it on
        yield


def _partial_name() -> str:
    return PARTIAL + uuid.uuid4().hex


def _make_folder(folder: Path) -> None:
    missing = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    for path in missing:
        sync_folder(path.parent)


@contextmanager
def syncing_meanwhile(partial: Path) -> Iterator[None]:
    """Have the disk take large files while they are written, so that the commit waits less."""
    ended = threading.Event()

    def keep_syncing() -> None:
        while not ended.wait(_SECONDS_BETWEEN_SYNCS):
            for file in partial.iterdir():
                _sync_file(file)

    with ThreadPoolExecutor(1, "subword") as pool:
        syncing = pool.submit(keep_syncing)
        try:
            yield
        finally:
            ended.set()
        syncing.result()  # the system reports a failed write only once


def _sync_file(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


@contextmanager
def _reporting(destination: Path) -> Iterator[None]:
    try:
        yield
    except SubwordError:
        raise
    except OSError as error:
        raise FileError(f"Cannot write {destination}: {error.strerror or error}.") from error


def readable_json(value: Any) -> bytes:
    return json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n"


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(readable_json(value))


def check_format(header: Any, name: str, newest: int) -> None:
    """Every file format of ours opens with its name and version."""
    if not isinstance(header, dict) or header.get("format") != name:
        raise InputError(f"it is not in the {name} format")
    if header.get("version") not in range(1, newest + 1):
        raise InputError(
            f"it has format version {header.get('version')!r}, and this release reads versions up "
            f"to {newest}; upgrade subword"
        )


def names_format(path: Path, name: str) -> bool:
    """Whether `path` is a JSON file of ours in that format, even if its end is damaged."""
    try:
        with path.open("rb") as file:
            return f'"{name}"'.encode() in file.read(200)
    except OSError:
        return False


def listed_in(
    manifest_name: str, format_name: str, names_in: Callable[[Any], Iterable[str]]
) -> Callable[[Path], bool]:
    """An `includes` for a manifest of ours, and the files beside it that it accounts for."""

    def is_listed(file: Path) -> bool:
        manifest = file.with_name(manifest_name)
        if not names_format(manifest, format_name):
            return False
        with suppress(LookupError, TypeError, ValueError):  # a damaged one vouches for them all
            return file == manifest or file.name in names_in(json.loads(manifest.read_bytes()))
        return True

    return is_listed
