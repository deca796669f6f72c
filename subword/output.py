"""Writing files so that a failure leaves the earlier output whole.

A set of files is written into a hidden folder inside its destination. Renaming that folder is
the commit. The files are then moved into place one by one; if the writer dies among those moves,
`settle` finishes them the next time the folder is read or written.
"""

import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from subword.errors import FileError, InputError, SubwordError

PathLike = str | os.PathLike[str]
_COMMITTED = ".subword-committed"
_STALE = ".stale"  # the suffix of an empty file that stands for a deletion


def _partial_name() -> str:
    return f".subword-partial-{uuid.uuid4().hex}"


def _sync(path: Path) -> None:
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


def check_folder(folder: PathLike) -> None:
    """Refuse a destination that cannot be written, before the work that would fill it."""
    nearest = next(path for path in (Path(folder), *Path(folder).parents) if path.exists())
    if not nearest.is_dir():
        raise FileError(f"Cannot write into {folder}: {nearest} is a file, not a folder.")
    if not os.access(nearest, os.W_OK):
        raise FileError(f"Cannot write into {folder}: no permission to write in {nearest}.")


def check_file(path: PathLike, inputs: Iterable[str] = ()) -> None:
    if any(Path(name).resolve() == Path(path).resolve() for name in inputs):
        raise InputError(f"{path} is an input too. Write to another file.")
    check_folder(Path(path).parent)
    if Path(path).exists() and not Path(path).is_file():
        raise FileError(f"Cannot write {path}: it exists, and is not a file.")


@contextmanager
def new_file(path: PathLike) -> Iterator[Path]:
    """Give a path to write to, which replaces `path` if the block succeeds."""
    check_file(path)
    path = Path(path)
    partial = path.parent / _partial_name()
    with _reporting(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _sync(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def new_files(folder: PathLike, stale: Iterable[str] = ()) -> Iterator[Path]:
    """Give a folder to write to, whose files move into `folder` if the block succeeds.

    Files of `folder` that match a `stale` pattern, and are not written again, are removed.
    """
    check_folder(folder)
    folder = Path(folder)
    partial, existed = folder / _partial_name(), folder.exists()
    with _reporting(folder):
        partial.mkdir(parents=True)
        try:
            yield partial
            for file in partial.iterdir():
                _sync(file)
                if (folder / file.name).is_dir():
                    raise FileError(f"Cannot write {folder / file.name}: it is a folder.")
            settle(folder)
            for old in [old for pattern in stale for old in folder.glob(pattern)]:
                if old.is_file() and not (partial / old.name).exists():
                    (partial / (old.name + _STALE)).touch()
            partial.rename(folder / _COMMITTED)
        except BaseException:
            shutil.rmtree(partial, ignore_errors=True)
            if not existed:
                with suppress(OSError):
                    folder.rmdir()
            raise
        settle(folder)


def settle(folder: Path) -> None:
    """Move committed files into place. Another process may be doing the same."""
    committed = folder / _COMMITTED
    if not committed.is_dir():
        return
    with _reporting(folder):
        for file in sorted(committed.glob("*")):
            with suppress(FileNotFoundError):
                if file.suffix == _STALE:
                    (folder / file.stem).unlink(missing_ok=True)
                    file.unlink()
                else:
                    file.replace(folder / file.name)
    with suppress(OSError):
        committed.rmdir()


def write_json(path: Path, value: Any) -> None:
    path.write_bytes(json.dumps(value, ensure_ascii=False, indent=1).encode() + b"\n")


def check_format(header: Any, name: str, newest: int) -> None:
    """Every file format of ours opens with its name and version."""
    if not isinstance(header, dict) or header.get("format") != name:
        raise InputError(f"it is not in the {name} format")
    if header.get("version") not in range(1, newest + 1):
        raise InputError(
            f"it has format version {header.get('version')!r}, and this release reads versions up "
            f"to {newest}; upgrade subword"
        )
