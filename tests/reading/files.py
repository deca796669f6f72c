import bz2
import gzip
import io
import lzma
import sys

import pyarrow
import pyarrow.parquet

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

COMPRESS = {
    "": bytes,
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": zstd.compress,
}


def written(folder, name, data):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return folder / name


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), out := io.BytesIO(), compression="gzip")
    return out.getvalue()
