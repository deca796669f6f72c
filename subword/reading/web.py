"""Downloading through fsspec, so that all of a file arrives or there is an error."""

import io
import re
from contextlib import ExitStack
from typing import IO, Any
from urllib.parse import quote, urlsplit

import fsspec

from subword.errors import import_extra
from subword.reading.compression import decompressed

_SILENT_SECONDS = 300
_GZIP_MAGIC = b"\x1f\x8b"


def is_url(path: str) -> bool:
    """Whether the path is an address on the web, and not one of another fsspec protocol."""
    return path.lower().startswith(("http://", "https://"))


def is_pattern(url: str) -> bool:
    """A `?` starts the query, so only a `*` before it makes a glob."""
    return "*" in urlsplit(url).path


def locate(name: str) -> tuple[Any, str]:
    """The file system and path of a URL, which may end a chain such as `filecache::https://...`."""
    chain, separator, url = name.rpartition("::")
    if not is_url(url):
        return fsspec.url_to_fs(name)
    aiohttp = import_extra("aiohttp", "http")
    parts = urlsplit(url)
    client = {
        # aiohttp's default gives a whole download five minutes.
        "timeout": aiohttp.ClientTimeout(sock_connect=30, sock_read=_SILENT_SECONDS),
        "requote_redirect_url": False,
        **fsspec.config.conf.get("http", {}).get("client_kwargs", {}),
        **fsspec.config.conf.get("https", {}).get("client_kwargs", {}),
    }
    # A signature covers the URL as it is spelt, so its escapes must be sent as they are.
    as_spelt = not is_pattern(url) and parts.netloc.isascii()
    if as_spelt:
        parts = parts._replace(path=_escaped(parts.path), query=_escaped(parts.query))
    options = {parts.scheme: {"encoded": as_spelt, "client_kwargs": client}}
    return fsspec.url_to_fs(chain + separator + parts._replace(fragment="").geturl(), **options)


def _escaped(part: str) -> str:
    """Escape only what cannot stand in a URL, such as a space or a lone `%`."""
    return quote(re.sub("%(?![0-9A-Fa-f]{2})", "%25", part), safe="%/?:@!$&'()*+,;=[]")


def download(
    stack: ExitStack, filesystem: Any, url: str, size: int | None, compression: str | None
) -> tuple[IO[bytes], str | None]:
    """The file's bytes, and the compression that they still have."""
    headers = {**filesystem.kwargs.get("headers", {}), "Accept-Encoding": "gzip"}

    def request(**options: Any) -> Any:
        file = filesystem.open(url, "rb", block_size=0, size=size, headers=headers, **options)
        return stack.enter_context(file)

    file = request(auto_decompress=False)  # aiohttp does not notice when gzip is cut off
    coding = file.r.headers.get("Content-Encoding", "").lower() or "identity"
    if coding == "identity":  # aiohttp holds the answer to any length that it states itself
        return whole(file, None if "Content-Length" in file.r.headers else size), compression
    if coding not in ("gzip", "x-gzip"):
        return whole(request(), size), compression
    unpacked = whole(decompressed(whole(file, None), "gzip"), None)
    # Some servers say that they packed a .gz file, and only mean that it is one.
    is_plain = compression == "gzip" and not unpacked.peek(2).startswith(_GZIP_MAGIC)
    return unpacked, None if is_plain else compression


def whole(file: IO[bytes], size: int | None) -> io.BufferedReader:
    """The file, with an error in place of an end that comes before `size` bytes."""
    return io.BufferedReader(_WholeDownload(file, size or 0))


class _WholeDownload(io.RawIOBase):
    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file = file
        self._size = size
        self._arrived = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._arrived

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read(len(buffer))
        except EOFError as error:
            raise OSError("the download ended early") from error
        if not data and self._arrived < self._size:
            raise OSError(
                f"the download ended early: {self._arrived:,} of {self._size:,} bytes arrived"
            )
        buffer[: len(data)] = data
        self._arrived += len(data)
        return len(data)
