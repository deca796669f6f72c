"""Opening a file of a corpus, through fsspec."""

import functools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import IO, Any

from subword.errors import FileError, SubwordError
from subword.reading import web
from subword.reading.compression import COMPRESSIONS, decompressed

_LINE_SEARCH_BYTES = 1 << 20  # a longer line is left in one part
_PEEK_BYTES = 1 << 13
_LINE_ENDS = re.compile(rb"\S(\s*[\r\n])[^\S\r\n]*+\S")  # between two lines that have text


def has_protocol(filesystem: Any, protocol: str) -> bool:
    """A file system's `protocol` is one name, or several."""
    names = getattr(filesystem, "protocol", ())
    return protocol in ([names] if isinstance(names, str) else names)


@dataclass(frozen=True)
class Source:
    """A file, or the bytes from `start` to `stop` of one."""

    name: str  # as messages show it
    filesystem: Any  # None for standard input
    path: str
    size: int | None
    start: int = 0
    stop: int | None = None
    ends_file: bool = True

    @functools.cached_property
    def _suffixes(self) -> list[str]:
        path = self.path.partition("?")[0] if "://" in self.path else self.path
        return ["", "", *re.findall(r"\.[^.]*", path.rpartition("/")[2].lower().lstrip("."))]

    @property
    def compression(self) -> str | None:
        """The compression that the extension names."""
        return COMPRESSIONS.get(self._suffixes[-1])

    @property
    def suffix(self) -> str:
        """The extension, in lower case, under that of the compression."""
        return self._suffixes[-2 if self.compression else -1]

    @property
    def is_local(self) -> bool:
        """Whether `path` is one of this machine."""
        return has_protocol(self.filesystem, "file")

    @property
    def identity(self) -> str:
        """The same for two names of one file."""
        return os.path.realpath(self.path) if self.is_local else self.path

    @contextmanager
    def _reading(self) -> Iterator[ExitStack]:
        """A stack for what is opened. What goes wrong names the file."""
        try:
            with ExitStack() as stack:
                yield stack
        except (SubwordError, MemoryError, Warning):
            raise
        except Exception as error:  # each codec and file system has errors of its own
            cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
            hint = " If it is cut off or damaged, fetch it again." if self.compression else ""
            raise FileError(
                f"Cannot read {self.name}: {cause or type(error).__name__}.{hint}"
            ) from error

    def _file(self, stack: ExitStack) -> IO[bytes]:
        if self.filesystem is None:
            return sys.stdin.buffer
        if self.is_local:  # fsspec would seek in it, and it may be a pipe
            return stack.enter_context(open(self.path, "rb"))  # noqa: PTH123
        return stack.enter_context(self.filesystem.open(self.path, "rb"))

    def _stream(self, stack: ExitStack) -> tuple[IO[bytes], str | None]:
        """The stored bytes from `start` on, and their compression."""
        if has_protocol(self.filesystem, "http") and self.stop is None:
            return web.download(stack, self.filesystem, self.path, self.size, self.compression)
        file = self._file(stack)
        if self.start:
            file.seek(self.start)
        is_remote = self.filesystem is not None and not self.is_local and self.stop is None
        if is_remote:
            file = web.whole(file, self.size)
        return file, self.compression

    @contextmanager
    def open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Give the decompressed stream, and the stored one."""
        with self._reading() as stack:
            stored, compression = self._stream(stack)
            if compression:
                yield stack.enter_context(decompressed(stored, compression)), stored
            else:
                yield stored, stored

    @contextmanager
    def open_seekable(self, magic: bytes) -> Iterator[IO[bytes]]:
        """Give the contents of a format that starts with `magic`, if need be in a temporary file.

        Parquet compresses its own columns, and pandas' users say so in the name: `a.parquet.gz`.
        """
        with self._reading() as stack:
            file = self._file(stack)
            compression = self.compression
            if not _can_seek(file):
                if has_protocol(self.filesystem, "http"):
                    file, compression = self._stream(stack)
                file = _copied(stack, file)
            is_packed = file.read(len(magic)) != magic
            file.seek(0)
            if compression and is_packed:
                file = _copied(stack, decompressed(file, compression))
            yield file

    def ranges(self, size: int, before_line_ends: bool = False) -> list["Source"]:
        """Parts of about `size` bytes. Each starts with a line that has text.

        With `before_line_ends`, it starts with the whitespace before that line instead.
        """
        if self.size is None or self.size <= size:
            return [self]
        edges = [0]
        with self._reading() as stack:
            file = self._file(stack)
            if not _can_seek(file):
                return [self]
            for guess in range(size, self.size, size):
                file.seek(guess)
                if found := _next_line_ends(file):
                    edge = guess + (found.start(1) if before_line_ends else found.end(1))
                    if edge > edges[-1]:
                        edges.append(edge)
        return [
            replace(self, start=start, stop=stop, size=stop - start, ends_file=stop == self.size)
            for start, stop in pairwise([*edges, self.size])
        ]


def _next_line_ends(file: IO[bytes]) -> re.Match[bytes] | None:
    data = b""
    while len(data) < _LINE_SEARCH_BYTES:
        more = file.read(len(data) or _PEEK_BYTES)
        if not more:
            break
        data += more
        if found := _LINE_ENDS.search(data):
            return found
    return None


def _can_seek(file: IO[bytes]) -> bool:
    """Only trying tells whether a web server gives parts of a file."""
    try:
        file.seek(-1, os.SEEK_END)
        file.read(1)
        file.seek(0)
    except (OSError, ValueError):
        return False
    return True


def _copied(stack: ExitStack, file: IO[bytes]) -> IO[bytes]:
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(file, copy)
    copy.seek(0)
    return copy
