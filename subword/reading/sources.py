"""Finding and opening the files of a corpus, through fsspec."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

import fsspec
from fsspec.compression import compr

from subword.errors import FileError, MissingFileError, SubwordError, missing_extra, warn

STDIN = "-"
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zst": "zstd", ".zstd": "zstd"}
_LINE_SEARCH_BYTES = 1 << 20  # a longer line is left in one part
_PEEK_BYTES = 1 << 13


@dataclass(frozen=True)
class Source:
    """A file, or the bytes from `start` to `stop` of one."""

    name: str  # as messages show it
    filesystem: Any  # None for standard input
    path: str
    size: int | None
    start: int = 0
    stop: int | None = None

    @functools.cached_property
    def _suffixes(self) -> list[str]:
        path = self.path.partition("?")[0] if "://" in self.path else self.path
        return ["", "", *PurePosixPath(path.lower()).suffixes]

    @property
    def compression(self) -> str | None:
        return _COMPRESSIONS.get(self._suffixes[-1])

    @property
    def suffix(self) -> str:
        """The extension, in lower case, under that of the compression."""
        return self._suffixes[-2 if self.compression else -1]

    @property
    def is_local(self) -> bool:
        return self.filesystem is not None and "file" in self.filesystem.protocol

    @property
    def identity(self) -> str:
        """The same for two names of one file."""
        return os.path.realpath(self.path) if self.is_local else self.path

    def _stored(self, stack: ExitStack, seekable: bool) -> IO[bytes]:
        if self.filesystem is None:
            return sys.stdin.buffer
        if self.is_local:  # fsspec would seek in it, and it may be a pipe
            return stack.enter_context(Path(self.path).open("rb"))
        streamed = "http" in self.filesystem.protocol and not (seekable or self.stop)
        options = {"block_size": 0} if streamed else {}
        return stack.enter_context(self.filesystem.open(self.path, "rb", **options))

    @contextmanager
    def open(self, *, seekable: bool = False) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """Give the decompressed stream and the stored one. What goes wrong names the file."""
        try:
            with ExitStack() as stack:
                stored = self._stored(stack, seekable)
                if self.start:
                    stored.seek(self.start)
                if self.compression:
                    yield stack.enter_context(compr[self.compression](stored, mode="rb")), stored
                else:
                    yield stored, stored
        except (SubwordError, MemoryError, Warning):
            raise
        except Exception as error:  # each codec and file system has errors of its own
            cause = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
            hint = " If it is cut off or damaged, fetch it again." * bool(self.compression)
            raise FileError(f"Cannot read {self.name}: {cause}.{hint}") from error

    def ranges(self, size: int) -> list["Source"]:
        """Parts of about `size` bytes that start and stop between lines."""
        if self.size is None or self.size <= size:
            return [self]
        edges = [0]
        with self.open(seekable=True) as (file, _):
            for guess in range(size, self.size, size):
                file.seek(guess)
                for start in range(guess, guess + _LINE_SEARCH_BYTES, _PEEK_BYTES):
                    if found := file.read(_PEEK_BYTES).find(b"\n") + 1:
                        if edges[-1] < start + found < self.size:
                            edges.append(start + found)
                        break
        stops = [*edges[1:], self.size]
        return [
            replace(self, start=a, stop=b, size=b - a) for a, b in zip(edges, stops, strict=True)
        ]


def find_sources(location: str | os.PathLike[str]) -> list[Source]:
    """The files that a path, folder, glob or URL names. A name that exists is never a glob."""
    name = os.fspath(location)
    if name == STDIN:
        return [Source("standard input", None, "", None)]
    try:
        if "://" in name:
            filesystem, path = fsspec.url_to_fs(name)
        else:
            filesystem = fsspec.filesystem("file")
            path = filesystem._strip_protocol(name)
        is_web_file = "http" in filesystem.protocol and "*" not in name
        if is_web_file or (name and filesystem.exists(path)):
            found = list(_files(filesystem, path, name))
        else:
            matches = sorted(filesystem.glob(path)) if set(name) & set("*?[") else []
            # `**` lists a folder and its files too: take each file once.
            files = (source for match in matches for source in _files(filesystem, match, match))
            found = list({source.path: source for source in files}.values())
    except ImportError as error:
        if name.lower().startswith("http"):
            raise missing_extra("aiohttp", "http") from error
        raise FileError(f"Cannot read {name}: {error}") from error
    except Warning:
        raise
    except Exception as error:  # for HTTP, its cause has the status
        raise FileError(f"Cannot read {name[:200]}: {error.__cause__ or error}.") from error
    if not found:
        hint = " If this is a text, pass Corpus.from_texts(texts)." * (name.count(" ") > 1)
        raise MissingFileError(f"No file found at {name[:200]}. Check the path.{hint}")
    return found


def _files(filesystem: Any, path: str, name: str) -> Iterator[Source]:
    if "http" in filesystem.protocol or not filesystem.isdir(path):
        yield Source(name, filesystem, path, filesystem.size(path) or None)
        return
    for child in sorted(filesystem.ls(path, detail=False)):
        base = PurePosixPath(child).name
        if base.startswith("."):
            warn(f"Left out {name.rstrip('/')}/{base}, which is hidden. Name it to have it read.")
        elif child.rstrip("/") != path.rstrip("/"):
            yield from _files(filesystem, child, f"{name.rstrip('/')}/{base}")
