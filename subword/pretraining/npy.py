"""Writing an array to disk a few rows at a time, and mapping one."""

import errno
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from subword.errors import FileError, InputError
from subword.native.arrays import Array

_NOT_DAMAGE = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EACCES)
_AT_ONCE = 1 << 15


class NpyWriter:
    """NumPy leaves room in the header for the number of rows to grow, so it is rewritten last."""

    def __init__(self, path: Path, dtype: Any, row_shape: tuple[int, ...] = ()) -> None:
        self._file = path.open("wb")
        self._dtype = np.dtype(dtype)
        self._row_shape = row_shape
        self.rows = 0
        self._write_header()

    def _write_header(self) -> None:
        shape = (self.rows, *self._row_shape)
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)

    def append(self, rows: Any) -> None:
        rows = np.ascontiguousarray(rows, self._dtype)
        self._file.write(rows.reshape(-1).data)
        self.rows += len(rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._file:
            if failure is None:
                self._file.seek(0)
                self._write_header()


class Spool:
    """Rows of int64 that grow with the corpus. They are kept in a temporary file, not in memory."""

    def __init__(self, *row_shape: int) -> None:
        self._row_shape = row_shape
        self.rows = 0

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile(buffering=0)
        return self

    def append(self, rows: Any) -> None:
        data = np.ascontiguousarray(rows, np.int64).reshape(-1).view(np.uint8)
        try:
            while len(data):
                data = data[self._file.write(data.data) :]
        except OSError as error:
            raise FileError(
                f"Cannot write in {tempfile.gettempdir()}: {error.strerror}."
            ) from error
        self.rows += len(rows)

    def mapped(self) -> Array:
        """All the rows. The array outlives the block, and the file goes with it."""
        shape = (self.rows, *self._row_shape)
        if not self.rows:  # an empty file cannot be mapped
            return np.zeros(shape, np.int64)
        return np.asarray(np.memmap(self._file, np.int64, "r", shape=shape))

    def sort(self) -> None:
        """Put single numbers in order, within the file."""
        if self.rows:
            np.memmap(self._file, np.int64, "r+", shape=self.rows).sort()

    def __exit__(self, *_: object) -> None:
        self._file.close()


def spooled(parts: Iterable[Array]) -> Array:
    """Like `np.concatenate`, into a temporary file."""
    with Spool() as spool:
        for part in parts:
            spool.append(part)
        return spool.mapped()


def lots_of(array: Array) -> Iterator[Array]:
    """Its rows, some at a time."""
    for start in range(0, len(array), _AT_ONCE):
        yield np.asarray(array[start : start + _AT_ONCE])


def open_npy(path: Path, mapped: bool = True) -> Array:
    try:
        return np.load(path, mmap_mode="r" if mapped else None)
    except Exception as error:  # a damaged header fails in many ways
        if isinstance(error, OSError) and error.errno in _NOT_DAMAGE:
            raise FileError(f"Cannot open {path}: {error.strerror}.") from error
        raise InputError(f"{path} is missing or damaged ({str(error).rstrip('.')}).") from error
