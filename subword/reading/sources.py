"""Opening a file of a corpus, so that all of it is read or there is an error.

fsspec is imported only where it is used: it brings asyncio, and a plain local file needs neither.
"""

import bz2
import functools
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

from subword.errors import FileError, SubwordError
from subword.output import PARTIAL
from subword.progress import Advance
from subword.reading.web import without_secrets

_COMPRESSIONS = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zstd",
    ".zstd": "zstd",
}
_READ_BYTES = 1 << 16
_GZIP_MAGIC = b"\x1f\x8b"
_LINE_SEARCH_BYTES = 1 << 20  # a longer line is left in one part
_PEEK_BYTES = 1 << 13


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
    # From an earlier release's pickle. The file is read as it was then, with no doubts raised.
    settled_format: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", without_secrets(self.name))

    @functools.cached_property
    def _suffixes(self) -> list[str]:
        path = self.path.partition("?")[0] if "://" in self.path else self.path
        return ["", "", *re.findall(r"\.[^.]*", path.rpartition("/")[2].lower().lstrip("."))]

    @property
    def compression(self) -> str | None:
        """The compression that the extension names."""
        return _COMPRESSIONS.get(self._suffixes[-1])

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
            reason = getattr(error, "strerror", None) or error
            cause = without_secrets(str(reason)).strip().rstrip(".")
            hint = " If it is cut off or damaged, fetch it again." if self.compression else ""
            # A traceback would show the library's error, with the whole address.
            raise FileError(
                f"Cannot read {self.name}: {cause or type(error).__name__}.{hint}"
            ) from (error if self.is_local else None)

    def _file(self, stack: ExitStack) -> IO[bytes]:
        if self.filesystem is None:
            return sys.stdin.buffer
        if self.is_local:  # fsspec would seek in it, and it may be a pipe
            return stack.enter_context(open(self.path, "rb"))  # noqa: PTH123
        from fsspec.implementations.cached import WholeFileCacheFileSystem

        if isinstance(self.filesystem, WholeFileCacheFileSystem):
            copy = whole_copy(self.filesystem, self.path, self.stop or self.size)
            return stack.enter_context(copy.open("rb"))
        return stack.enter_context(self.filesystem.open(self.path, "rb"))

    def _stream(self, stack: ExitStack) -> tuple[IO[bytes], str | None]:
        """The stored bytes from `start` on, and their compression."""
        if has_protocol(self.filesystem, "http") and self.stop is None:
            return _download(stack, self.filesystem, self.path, self.size, self.compression)
        file = self._file(stack)
        if self.start:
            file.seek(self.start)
        is_remote = self.filesystem is not None and not self.is_local and self.stop is None
        if is_remote:
            file = _whole(file, self.size)
        return file, self.compression

    def download(self, target: Path, compression: str | None) -> None:
        """Write the stored bytes to `target`, with this compression undone."""
        from fsspec.compression import compr

        with self._reading() as stack, target.open("wb") as file:
            stored, _ = self._stream(stack)
            shutil.copyfileobj(compr[compression](stored, mode="rb"), file)

    def read(self, size: int, advance: Advance) -> Iterator[bytes]:
        """The decompressed bytes, in pieces of up to `size`."""
        with self._reading() as stack:
            stored, compression = self._stream(stack)
            file = stored
            if compression:
                file = stack.enter_context(_decompressed(stored, compression))
            done = 0
            while self.stop is None or self.start + done < self.stop:
                left = size if self.stop is None else self.stop - self.start - done
                piece = file.read(min(size, left))
                if not piece:
                    break
                # A compressed file's progress is measured in its stored bytes, as its size is.
                step = stored.tell() - done if self.compression and self.size else len(piece)
                advance(step)
                done += step
                yield piece
            if self.compression and not done and not stored.tell():
                raise EOFError("it has no bytes")  # which gzip alone would let pass
            if self.stop is not None and self.start + done < self.stop:
                raise EOFError(f"it ends after {self.start + done:,} bytes, but was longer")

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
                file = _copied(stack, _decompressed(file, compression))
            yield file

    def ranges(
        self, size: int, between: re.Pattern[bytes], before_line_ends: bool = False
    ) -> list["Source"]:
        """Parts of about `size` bytes. Each starts after the line ends that `between` captures.

        With `before_line_ends`, it starts with them instead.
        """
        end = self.size or 0
        edges = [0]
        with self._reading() as stack:
            file = self._file(stack)
            if not _can_seek(file):
                return [self]
            for guess in range(size, end, size):
                file.seek(guess)
                if found := _next_match(file, between):
                    edge = guess + (found.start(1) if before_line_ends else found.end(1))
                    if edge > edges[-1]:
                        edges.append(edge)
        return [
            replace(self, start=start, stop=stop, size=stop - start, ends_file=stop == end)
            for start, stop in pairwise([*edges, end])
        ]


def _next_match(file: IO[bytes], pattern: re.Pattern[bytes]) -> re.Match[bytes] | None:
    data = b""
    while len(data) < _LINE_SEARCH_BYTES:
        more = file.read(len(data) or _PEEK_BYTES)
        if not more:
            break
        data += more
        if found := pattern.search(data):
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


# Downloads


def whole_copy(cache: Any, path: str, size: int | None = None) -> Path:
    """A cache's copy of a file, which is downloaded unless it is known to have `size` bytes.

    fsspec would download straight into the cache, and keep whatever part arrived.
    """
    from fsspec.core import get_compression

    if found := cache._check_file(path):  # noqa: SLF001
        copy = Path(found[1] if isinstance(found, tuple) else found)
        if size is None and _receipt(copy).exists():
            return copy
        size = size or cache.fs.size(path)
        if size and copy.stat().st_size >= size:
            return copy
    copy = Path(cache.storage[-1], cache.hash_name(path))
    partial = copy.with_name(PARTIAL + uuid.uuid4().hex)
    try:
        remote = Source(path, cache.fs, path, cache.fs.size(path))
        remote.download(partial, get_compression(path, cache.compression))
        partial.replace(copy)
    finally:
        partial.unlink(missing_ok=True)
    _receipt(copy).touch()
    cache._make_local_details(path)  # noqa: SLF001
    cache.save_cache()
    return copy


def _receipt(copy: Path) -> Path:
    """An empty file which says that a copy of this size is whole, as a server may not."""
    return copy.with_name(f"{copy.name}.{copy.stat().st_size}.whole")


def _download(
    stack: ExitStack, filesystem: Any, url: str, size: int | None, compression: str | None
) -> tuple[IO[bytes], str | None]:
    """The file's bytes, and the compression that they still have."""
    headers = {**filesystem.kwargs.get("headers", {}), "Accept-Encoding": "gzip"}

    def request(**options: Any) -> Any:
        file = filesystem.open(url, "rb", block_size=0, size=size, headers=headers, **options)
        return stack.enter_context(file)

    file = request(auto_decompress=False)  # aiohttp does not notice when gzip is cut off
    coding = file.r.headers.get("Content-Encoding", "").lower() or "identity"
    if coding == "identity":
        answer = file.r.headers
        length = int(answer.get("Content-Length", size or 0))

        def in_blocks() -> IO[bytes]:
            same = {**headers, "Accept-Encoding": "identity", **_if_unchanged(answer)}
            return stack.enter_context(filesystem.open(url, "rb", size=length, headers=same))

        can_resume = length and answer.get("Accept-Ranges") == "bytes"
        download = _WholeDownload(file, length, in_blocks if can_resume else None)
        return io.BufferedReader(download), compression
    if coding not in ("gzip", "x-gzip"):
        return _whole(request(), size), compression
    unpacked = _whole(_decompressed(_whole(file, None), "gzip"), None)
    # Some servers say that they packed a .gz file, and only mean that it is one.
    is_plain = compression == "gzip" and not unpacked.peek(2).startswith(_GZIP_MAGIC)
    return unpacked, None if is_plain else compression


def _if_unchanged(answer: Any) -> dict[str, str]:
    """The header that keeps the rest of a download from being that of a newer file."""
    if answer.get("ETag", "").startswith('"'):  # a weak one never matches
        return {"If-Match": answer["ETag"]}
    if "Last-Modified" in answer:
        return {"If-Unmodified-Since": answer["Last-Modified"]}
    return {}


def _whole(file: IO[bytes], size: int | None) -> io.BufferedReader:
    """The file, with an error in place of an end that comes before `size` bytes."""
    return io.BufferedReader(_WholeDownload(file, size or 0))


class _WholeDownload(io.RawIOBase):
    """If the stream breaks, the rest comes from the file that `reopen` gives, which can seek."""

    def __init__(
        self, file: IO[bytes], size: int, reopen: Callable[[], IO[bytes]] | None = None
    ) -> None:
        self._reopen = reopen
        self._file = file
        self._size = size
        self._arrived = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._arrived

    def _read(self, count: int) -> bytes:
        try:
            return self._file.read(count)
        except EOFError as error:
            raise OSError("the download ended early") from error
        except Exception:
            if self._reopen is None:
                raise
        self._file = self._reopen()
        self._reopen = None
        self._file.seek(self._arrived)
        return self._file.read(count)

    def readinto(self, buffer: Any) -> int:
        data = self._read(len(buffer))
        if not data and self._arrived < self._size:
            raise OSError(
                f"the download ended early: {self._arrived:,} of {self._size:,} bytes arrived"
            )
        buffer[: len(data)] = data
        self._arrived += len(data)
        return len(data)


# Compression


def _decompressed(stored: IO[bytes], compression: str) -> IO[bytes]:
    """The contents of every stream in `stored`. Damage raises the library's own error."""
    if compression == "gzip":
        from fsspec.compression import compr

        return compr["gzip"](stored, mode="rb")  # which is isal's quicker one, if installed
    if compression == "zstd":
        return _zstd_file(stored)
    start = bz2.BZ2Decompressor if compression == "bz2" else lzma.LZMADecompressor
    return io.BufferedReader(_JoinedStreams(stored, start))


def _zstd_file(stored: IO[bytes]) -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    # Large dumps are packed with `zstd --long=31`, whose window is over the default limit.
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdFile(stored, options={window: window.bounds()[1]})


class _JoinedStreams(io.RawIOBase):
    """One stream after another, with any zero bytes between them.

    `BZ2File` and `LZMAFile` stop in silence at a later stream that they cannot read.
    """

    def __init__(self, stored: IO[bytes], start: Callable[[], Any]) -> None:
        self._stored = stored
        self._start = start
        self._stream = start()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            packed = b""
            if self._stream.eof:
                packed = self._after_padding(self._stream.unused_data)
                if not packed:
                    return 0
                self._stream = self._start()
            elif self._stream.needs_input:
                packed = self._stored.read(_READ_BYTES)
                if not packed:
                    raise EOFError("it ends in the middle of a stream")
            data = self._stream.decompress(packed, len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _after_padding(self, packed: bytes) -> bytes:
        while not packed.lstrip(b"\0"):
            packed = self._stored.read(_READ_BYTES)
            if not packed:
                break
        return packed.lstrip(b"\0")
