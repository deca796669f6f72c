"""A dataset in the formats of other trainers. All hold the documents' ids one after another.

`_blocks` makes that stream, a block at a time, and each format has a function that writes it.
"""

import os
import struct
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from subword.errors import InputError, import_extra
from subword.native.arrays import Array, offsets_of
from subword.output import (
    OutputKind,
    PathLike,
    listed_in,
    new_files,
    syncing_meanwhile,
    write_json,
)
from subword.pretraining.interleaving import document_order
from subword.pretraining.running import Marks, RunningText
from subword.replacing import LAST
from subword.workers import Workers

FORMAT, VERSION = "subword-shards", 1
MANIFEST = "shards.json"
_TOKENS_AT_ONCE = 1 << 19
_DOCUMENTS_AT_ONCE = 1 << 15
_LLMC_SHARD = 100_000_000  # tokens, as llm.c's own scripts write
_LLMC_SHARDS = "tokens_[0-9][0-9][0-9][0-9][0-9][0-9].bin"
_LONGEST_DOCUMENT = 2**31 - 1  # where a length is an int32
_ARROW = "data-00000-of-00001.arrow"


class IdBlock(NamedTuple):
    ids: Array  # good until the next block is asked for
    lengths: Array  # of the documents that end in it, whole


class IdStream(NamedTuple):
    blocks: Iterator[IdBlock]
    dtype: np.dtype
    name: str  # of the tokenizer


SHARDS = OutputKind(
    "shards that subword exported",
    listed_in(MANIFEST, FORMAT, lambda manifest: manifest["files"]),
    (
        MANIFEST,
        *("tokens.bin", "tokens.idx"),
        _LLMC_SHARDS,
        *("tokens.ds", "tokens.ds.index", "tokens.ds.metadata"),
        *(_ARROW, "dataset_info.json", "state.json"),
    ),
    is_export=True,
    series=_LLMC_SHARDS,
)


def export(
    text: RunningText, marks: Marks, folder: PathLike, to: str, workers: Workers
) -> list[str]:
    """Write the shards and a manifest, and return the shards' paths."""
    store = text.store
    if not store.num_tokens:
        raise InputError("The dataset is empty: it has no tokens.")
    made_by = store.tokenizer
    # An end token that was appended since may have a greater id than any of the dataset's.
    largest = max(made_by["size"] - 1, *marks.before, *marks.after)
    dtype = _type_for(largest)
    totals = {"documents": 0, "tokens": 0}

    def counted(advance: Callable[[int], None]) -> Iterator[IdBlock]:
        for block in _blocks(text.within_documents(), marks, largest, workers):
            totals["documents"] += len(block.lengths)
            totals["tokens"] += len(block.ids)
            advance(len(block.lengths))
            yield block

    with new_files(folder, SHARDS) as partial:
        with (
            workers.track("Exporting", store.num_documents, "documents") as advance,
            syncing_meanwhile(partial),
        ):
            name = f"{made_by['algorithm']}-{made_by['fingerprint'][:12]}"
            WRITERS[to](IdStream(counted(advance), dtype, name), partial)
        files = sorted(file.name.removesuffix(LAST) for file in partial.iterdir())
        manifest = {"format": FORMAT, "version": VERSION, "to": to, "files": files, **totals}
        manifest |= {"bytes_per_id": dtype.itemsize, "tokenizer": made_by["fingerprint"]}
        write_json(partial / MANIFEST, manifest)
    return [str(Path(folder, name)) for name in files]


def _type_for(largest: int) -> np.dtype:
    return np.dtype("<u2" if largest < 1 << 16 else "<u4")


def _documents(text: RunningText) -> Iterator[tuple[Array, Array]]:
    """The starts and lengths of those that have tokens, in the order of reading."""
    store = text.store
    edges = np.asarray(store.document_offsets)
    order = document_order(store) if store.is_mixed else None
    for first in range(0, store.num_documents, _DOCUMENTS_AT_ONCE):
        stop = min(first + _DOCUMENTS_AT_ONCE, store.num_documents)
        if order is None:
            yield text.extents(edges[first:stop], edges[first + 1 : stop + 1])
        else:
            yield text.extents(edges[order[first:stop]], edges[order[first:stop] + 1])


def _blocks(text: RunningText, marks: Marks, largest: int, workers: Workers) -> Iterator[IdBlock]:
    """A long document goes on from one block to the next."""
    before = len(marks.before)
    dtype = _type_for(largest)
    spare: list[Array] = []  # buffers are used again, since touching fresh memory is slow

    def windows() -> Iterator[tuple[Array, Array, Array, Array]]:
        """A block's buffer, and the documents that it has a part of, with their edges in it."""
        for starts, lengths in _documents(text):
            edges = offsets_of(lengths + (before + len(marks.after)))
            for start in range(0, edges[-1], _TOKENS_AT_ONCE):
                first = edges.searchsorted(start, "right") - 1
                stop = edges[:-1].searchsorted(start + _TOKENS_AT_ONCE)
                buffer = spare.pop() if spare else np.empty(_TOKENS_AT_ONCE, dtype)
                part = slice(first, stop)
                yield buffer, starts[part], lengths[part], edges[first : stop + 1] - start

    def fill(window: tuple[Array, Array, Array, Array]) -> tuple[Array, IdBlock]:
        buffer, starts, lengths, edges = window
        size = min(edges[-1], _TOKENS_AT_ONCE)
        ids = buffer[:size]
        starts, lengths = starts.copy(), lengths.copy()
        places = edges[:-1] + before
        for outer in {0, len(places) - 1}:  # only these may reach beyond the block
            first, stop = (min(max(places[outer] + n, 0), size) for n in (0, lengths[outer]))
            starts[outer] += min(max(-places[outer], 0), lengths[outer])
            places[outer], lengths[outer] = first, stop - first
        text.copy(starts, lengths, places, ids)
        for offset, id_ in enumerate(marks.before):
            _mark(ids, edges[:-1] + offset, id_)
        for id_ in marks.after:
            _mark(ids, edges[1:] - 1, id_)
        if ids.max() > largest:
            raise text.store.damaged()
        return buffer, IdBlock(ids, np.diff(edges[: len(edges) - (edges[-1] > size)]))

    for buffer, block in workers.map(fill, windows()):
        yield block
        spare.append(buffer)


def _mark(ids: Array, places: Array, id_: int) -> None:
    """Write the id at those of the places, which are in order, that lie within `ids`."""
    first, stop = places.searchsorted([0, len(ids)])
    ids[places[first:stop]] = id_


def _check_lengths(lengths: Array, to: str) -> None:
    if lengths.max(initial=0) > _LONGEST_DOCUMENT:
        raise InputError(
            f"A document has {lengths.max():,} tokens, and {to} holds at most "
            f"{_LONGEST_DOCUMENT:,} in one. Encode the corpus with shorter documents, as with "
            'documents="lines" (--documents lines).'
        )


def _write_megatron(stream: IdStream, folder: Path) -> None:
    """Each document is one sequence. Megatron has no uint32, and our ids all fit its int32."""
    header = struct.Struct("<9sQBQQ")
    with (folder / "tokens.bin").open("wb") as data, (folder / "tokens.idx").open("w+b") as index:
        index.seek(header.size)
        count = 0
        for ids, lengths in stream.blocks:
            _check_lengths(lengths, "megatron")
            data.write(ids.data)
            index.write(lengths.astype("<i4").data)
            count += len(lengths)
        done = 0
        for first in range(0, count, _DOCUMENTS_AT_ONCE):
            index.seek(header.size + 4 * first)
            lengths = np.frombuffer(index.read(4 * min(_DOCUMENTS_AT_ONCE, count - first)), "<i4")
            edges = done + offsets_of(lengths) * stream.dtype.itemsize
            done = edges[-1]
            index.seek(0, os.SEEK_END)
            index.write(edges[:-1].astype("<i8").data)
        for first in range(0, count + 1, _DOCUMENTS_AT_ONCE):
            stop = min(first + _DOCUMENTS_AT_ONCE, count + 1)
            index.write(np.arange(first, stop, dtype="<i8").data)
        index.seek(0)
        code = 8 if stream.dtype.itemsize == 2 else 4
        index.write(header.pack(b"MMIDIDX\0\0", 1, code, count, count + 1))


def _write_llmc(stream: IdStream, folder: Path) -> None:
    """A shard is filled up, so a document may go on in the next."""
    header = np.zeros(256, "<i4")
    header[:2] = (20240520, 1) if stream.dtype.itemsize == 2 else (20240801, 7)
    done = 0
    with ExitStack() as open_shard:
        for ids, _ in stream.blocks:
            while len(ids):
                number, count = divmod(done, _LLMC_SHARD)
                if not count:
                    open_shard.close()
                    file = open_shard.enter_context((folder / f"tokens_{number:06}.bin").open("wb"))
                part, ids = np.split(ids, [_LLMC_SHARD - count])
                done += len(part)
                header[2] = count + len(part)
                file.seek(0)
                file.write(header.data)
                file.seek(0, os.SEEK_END)
                file.write(part.data)


def _write_datatrove(stream: IdStream, folder: Path) -> None:
    """datatrove reads every .ds file below a folder, even in a hidden one, and needs no other."""
    done = 0
    with (
        (folder / f"tokens.ds{LAST}").open("wb") as data,
        (folder / "tokens.ds.index").open("wb") as index,
    ):
        for ids, lengths in stream.blocks:
            data.write(ids.data)
            index.write((done + lengths.cumsum()).astype("<u8").data)
            done += int(lengths.sum())
    thousands = min((len(str(done)) - 1) // 3, 4)
    for_people = f"{done / 1000**thousands:.3g} {('', 'k', 'M', 'G', 'T')[thousands]}T"
    lines = f"{stream.name}|{stream.dtype.itemsize}\n{done}\n{for_people}"
    (folder / "tokens.ds.metadata").write_bytes(lines.encode())


def _write_arrow(stream: IdStream, folder: Path) -> None:
    """As `datasets.Dataset.save_to_disk` does. A document must be in memory whole."""
    arrow = import_extra("pyarrow", "parquet")
    schema = arrow.schema({"input_ids": arrow.list_(arrow.from_numpy_dtype(stream.dtype))})
    # With a file of Python's, pyarrow would copy every block before it writes it.
    with (
        arrow.OSFile(str(folder / _ARROW), "wb") as file,
        arrow.ipc.new_stream(file, schema) as writer,
    ):

        def write(ids: Array, lengths: Array) -> None:
            column = arrow.ListArray.from_arrays(offsets_of(lengths).astype(np.int32), ids)
            writer.write_batch(arrow.record_batch([column], schema=schema))

        begun: list[Array] = []  # the ids of a document that has not ended
        for ids, lengths in stream.blocks:
            _check_lengths(lengths, "arrow")
            if begun and len(lengths):
                end, ids = np.split(ids, [lengths[0] - sum(map(len, begun))])
                write(np.concatenate([*begun, end]), lengths[:1])
                begun = []
                lengths = lengths[1:]
            whole, rest = np.split(ids, [lengths.sum()])
            if len(whole):
                write(whole, lengths)
            if len(rest):
                begun.append(rest.copy())
    write_json(folder / "dataset_info.json", {})  # the columns are read from the Arrow file
    state: dict[str, object] = {
        "_data_files": [{"filename": _ARROW}],
        "_fingerprint": uuid.uuid4().hex[:16],  # so that no cache of an earlier export is used
        "_format_columns": None,
        "_format_kwargs": {},
        "_format_type": None,
        "_output_all_columns": False,
        "_split": None,
    }
    write_json(folder / "state.json", state)


WRITERS: dict[str, Callable[[IdStream, Path], None]] = {
    "megatron": _write_megatron,
    "llmc": _write_llmc,
    "datatrove": _write_datatrove,
    "arrow": _write_arrow,
}
