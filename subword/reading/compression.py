"""Decompressing a file to its very end, or failing."""

import bz2
import io
import lzma
import sys
from collections.abc import Callable
from typing import IO, Any

from fsspec.compression import compr

COMPRESSIONS = {
    ".gz": "gzip",
    ".gzip": "gzip",
    ".bz2": "bz2",
    ".xz": "xz",
    ".zst": "zstd",
    ".zstd": "zstd",
}
_READ_BYTES = 1 << 16


def decompressed(stored: IO[bytes], compression: str) -> IO[bytes]:
    """The contents of every stream in `stored`. Damage raises the library's own error."""
    if compression == "gzip":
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
