"""A dataset's arrays, in memory or on disk: flat ids in shards, row offsets, document offsets."""

import functools
import json
import os
import weakref
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.framing import NO_FRAME
from subword.errors import FileError, InputError, InputTypeError, MissingFileError, check_int
from subword.files.fingerprints import fingerprint
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import copy_window, index, prefetch
from subword.native.jit import kernel
from subword.output import (
    OutputKind,
    PathLike,
    check_format,
    held_still,
    listed_in,
    names_format,
    new_files,
    settle,
    write_json,
)
from subword.pretraining.npy import NpyWriter, Spool, lots_of, open_npy
from subword.stored.pickles import Values, field_values
from subword.stored.pretraining import dataset_manifest

FORMAT = "subword-dataset"
VERSION, VIEW_VERSION = 1, 2  # a release that knows no views must refuse them
MANIFEST = "manifest.json"
ROWS = "row_offsets.npy"
DOCUMENTS = "document_offsets.npy"
LABELS = "row_labels.npy"
SENTENCES = "sentence_starts.npy"
STRETCHES = "stretches.npy"
_BESIDE_IDS = (ROWS, DOCUMENTS, SENTENCES, LABELS, STRETCHES)
_READ_BYTES = 1 << 18
_FEW_SHARDS = 4
_RANGES_AHEAD = 8
_NONE = np.zeros(0, np.int64)


def _arrays_of(manifest: Any) -> list[str]:
    manifest = dataset_manifest(manifest)
    optional = {
        LABELS: manifest["labels"],
        SENTENCES: manifest["sentence_starts"],
        STRETCHES: "view" in manifest,
    }
    shards = [shard["file"] for shard in manifest["shards"]]
    return [ROWS, DOCUMENTS, *shards, *filter(optional.get, optional)]


DATASET = OutputKind(
    "a dataset",
    listed_in(MANIFEST, FORMAT, _arrays_of),
    (MANIFEST, *_BESIDE_IDS, "ids.npy", "ids-[0-9][0-9][0-9][0-9][0-9]*.npy"),
)


def shard_name(number: int, shards: int) -> str:
    return "ids.npy" if shards == 1 else f"ids-{number:05}.npy"


def id_type(vocabulary_size: int) -> np.dtype:
    return np.min_scalar_type(vocabulary_size - 1)


def describe_tokenizer(blueprint: Blueprint) -> dict[str, Any]:
    """What names a tokenizer, and what is needed to lay its rows out without it."""
    before, after = blueprint.template.frame or NO_FRAME
    pad_id = blueprint.role_id("pad_token")
    if pad_id is None:
        pad_id = blueprint.role_id("eos_token") or 0
    return {
        "fingerprint": fingerprint(blueprint),
        "algorithm": blueprint.model.algorithm,
        "size": len(blueprint.vocabulary),
        "before": before.tolist(),
        "after": after.tolist(),
        "pad_id": pad_id,
        "padding_side": blueprint.padding_side,
        "truncation_side": blueprint.truncation_side,
        "model_max_length": min(blueprint.model_max_length, 2**31 - 1),
    }


class Extents(NamedTuple):
    """All but the ids of a part of a dataset. Places and rows count from the part's start."""

    tokens: int
    row_ends: Array
    breaks: Array  # the rows that start a document
    sentence_starts: Array  # among the ids: where a row's second and later sentences start
    spelt_special_tokens: int


class OffsetsWriter:
    """Writes the offsets of rows, documents and sentences from parts that come in order."""

    def __init__(self, rows: NpyWriter, documents: NpyWriter, sentences: NpyWriter) -> None:
        self._rows, self._documents, self._sentences = rows, documents, sentences
        self.tokens = self.longest_row = self._last_end = self._last_break = self._spelt = 0
        rows.append([0])
        documents.append([0])

    def add(self, part: Extents) -> None:
        tokens, row_ends, breaks, sentence_starts, spelt = part
        self._spelt += spelt
        self._sentences.append(sentence_starts + self.tokens)
        self._break_at(breaks + self._rows.rows - 1)
        row_ends = row_ends + self.tokens
        lengths = np.diff(row_ends, prepend=self._last_end)
        self.longest_row = int(lengths.max(initial=self.longest_row))
        self._rows.append(row_ends)
        self.tokens += tokens
        self._last_end += int(lengths.sum())

    def _break_at(self, rows: Array) -> None:
        rows = np.unique(rows[rows > self._last_break])
        self._documents.append(rows)
        self._last_break = int(rows.max(initial=self._last_break))

    def finish(self) -> dict[str, int]:
        self._break_at(np.array([self._rows.rows - 1]))
        return {
            "rows": self._rows.rows - 1,
            "documents": self._documents.rows - 1,
            "tokens": self.tokens,
            "longest_row": self.longest_row,
            "sentence_starts": self._sentences.rows,
            "spelt_special_tokens": self._spelt,
        }


class Shard(NamedTuple):
    """A file of ids, as its writer reports it: on a cluster, no one machine reads them all."""

    tokens: int
    checksum: int


def checksum_of(*paths: Path) -> int:
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while data := file.read(_READ_BYTES):
                checksum = zlib.crc32(data, checksum)
    return checksum


@contextmanager
def new_store(
    folder: PathLike, tokenizer: dict[str, Any], view: Values | None = None
) -> Iterator[tuple[Path, OffsetsWriter, list[Shard]]]:
    """Give the folder to write shards in, the offsets to add to, and a list for the shards."""
    shards: list[Shard] = []
    with new_files(folder, DATASET) as partial:
        with (
            NpyWriter(partial / ROWS, "<i8") as rows,
            NpyWriter(partial / DOCUMENTS, "<i8") as docs,
            NpyWriter(partial / SENTENCES, "<i8") as sentences,
        ):
            offsets = OffsetsWriter(rows, docs, sentences)
            yield partial, offsets, shards
            counts = offsets.finish()
        if not sentences.rows:
            (partial / SENTENCES).unlink()
        listed = [
            {"file": shard_name(number, len(shards)), "tokens": shard.tokens}
            for number, shard in enumerate(shards)
        ]
        others = [partial / name for name in _BESIDE_IDS]
        checksums = [checksum_of(*filter(Path.exists, others)), *(s.checksum for s in shards)]
        manifest = {"format": FORMAT, "version": VERSION, "tokenizer": tokenizer, **counts}
        if view is not None:
            manifest |= {"version": VIEW_VERSION, "view": view}
            checksums.append(zlib.crc32(json.dumps(view).encode()))
        manifest["checksum"] = zlib.crc32(json.dumps(checksums).encode())
        has_labels = (partial / LABELS).exists()
        write_json(partial / MANIFEST, manifest | {"labels": has_labels, "shards": listed})


def is_dataset(folder: PathLike) -> bool:
    with suppress(OSError):
        settle(Path(folder))
    return names_format(Path(folder) / MANIFEST, FORMAT)


class Strand(NamedTuple):
    """What one source gives to a mixture. Any other store is one strand."""

    documents: range
    section: int = 0  # the strands of one section are interleaved when they are read
    repeats: float = 1.0


@dataclass(eq=False)
class TokenStore:
    """A row may hold several lines. `sentence_starts` has the later ones' places among the ids."""

    tokenizer: dict[str, Any]  # from `describe_tokenizer`
    shard_offsets: Array
    row_offsets: Array
    document_offsets: Array
    sentence_starts: Array
    labels: Array | None
    longest_row: int
    spelt_special_tokens: int
    open_shards: dict[int, Array]
    folder: Path | None
    checksum: int | None = None  # tells one dataset in a folder from the next
    shard_times: dict[int, int] = field(default_factory=dict)  # when each was written
    view: tuple[Values, Array] | None = None  # the outline and stretches of one that is saved here

    @classmethod
    def in_memory(cls, ids: Array, **fields: Any) -> "TokenStore":
        """With `ids` as its one shard."""
        ids.flags.writeable = False  # as a mapped shard is, to share its kernel
        offsets = offsets_of([len(ids)])
        return cls(shard_offsets=offsets, open_shards={0: ids}, folder=None, **fields)

    @classmethod
    def open(cls, folder: PathLike) -> "TokenStore":
        if not isinstance(folder, str | os.PathLike):
            raise InputTypeError(
                f"A dataset is opened from one folder, not from a {type(folder).__name__}. To have "
                "several corpora in one, give them all to TokenDataset.from_corpus."
            )
        folder = Path(folder).absolute()
        with held_still(folder):
            return cls._open(folder)

    @classmethod
    def _open(cls, folder: Path) -> "TokenStore":
        if not (folder / MANIFEST).is_file():
            raise MissingFileError(f"{folder} is not a dataset: it has no {MANIFEST}.")
        try:
            store = cls._from_manifest(folder, json.loads((folder / MANIFEST).read_bytes()))
            for number in range(len(store.shard_offsets) - 1):
                store.shard(number)
        except OSError as error:
            reason = str(error.strerror or error).rstrip(".")
            raise FileError(f"Cannot open the dataset {folder}: {reason}.") from error
        except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
            problem = str(error).rstrip(".")
            if isinstance(error, KeyError):
                problem += " is missing"
            raise InputError(f"Cannot open the dataset {folder}: {problem}.") from error
        return store

    @classmethod
    def _from_manifest(cls, folder: Path, manifest: Any) -> "TokenStore":
        check_format(manifest, FORMAT, VIEW_VERSION)
        manifest = dataset_manifest(manifest)
        _check_description(manifest["tokenizer"])
        sizes = [
            check_int("a shard's size", shard["tokens"], 0, 2**53) for shard in manifest["shards"]
        ]
        rows = _open_offsets(folder / ROWS, "rows", manifest["rows"], sum(sizes))
        documents = _open_offsets(
            folder / DOCUMENTS, "documents", manifest["documents"], len(rows) - 1
        )
        labels = None
        if manifest["labels"]:
            labels = open_npy(folder / LABELS)
            if len(labels) != len(rows) - 1:
                raise InputError("it has not one label for each row")
        starts = _NONE
        if manifest["sentence_starts"]:
            starts = open_npy(folder / SENTENCES)
            if starts.dtype != np.int64 or starts.shape != (manifest["sentence_starts"],):
                raise InputError("the starts of its sentences do not match its manifest")
        spelt = check_int("spelt_special_tokens", manifest["spelt_special_tokens"], 0)
        view = None
        if manifest["version"] == VIEW_VERSION:
            view = manifest["view"], open_npy(folder / STRETCHES)
        return cls(
            tokenizer=manifest["tokenizer"],
            shard_offsets=offsets_of(sizes),
            row_offsets=rows,
            document_offsets=documents,
            sentence_starts=starts,
            labels=labels,
            longest_row=check_int("longest_row", manifest["longest_row"], 0, sum(sizes)),
            spelt_special_tokens=spelt,
            open_shards={},
            folder=folder,
            checksum=manifest.get("checksum"),
            view=view,
        )

    def save(self, folder: PathLike) -> None:
        with new_store(folder, self.tokenizer) as (partial, offsets, shards):
            self.write([self], partial, offsets, shards)

    @staticmethod
    def write(
        stores: Sequence["TokenStore"], folder: Path, offsets: OffsetsWriter, shards: list[Shard]
    ) -> None:
        """Write stores one after another, into what `new_store` gives."""
        count = sum(len(store.shard_offsets) - 1 for store in stores)
        for store in stores:
            for number, size in enumerate(np.diff(store.shard_offsets).tolist()):
                path = folder / shard_name(len(shards), count)
                np.save(path, store.shard(number))
                shards.append(Shard(size, checksum_of(path)))
            whole = Extents(
                tokens=store.num_tokens,
                row_ends=store.row_offsets[1:],
                breaks=store.document_offsets,
                sentence_starts=store.sentence_starts,
                spelt_special_tokens=store.spelt_special_tokens,
            )
            offsets.add(whole)
        if labels := [store.labels for store in stores if store.labels is not None]:
            np.save(folder / LABELS, np.concatenate(labels))

    def plain_values(self) -> Values:
        """For a pickle. A store on disk travels to a worker as its path."""
        if self.folder is not None:
            return {"folder": self.folder, "identity": self.identity(), "checksum": self.checksum}
        values = field_values(self)
        for name in ("shard_offsets", "open_shards", "folder", "checksum", "shard_times", "view"):
            del values[name]
        return values | {"ids": self.shard(0)}

    @classmethod
    def from_plain_values(cls, values: Values) -> "TokenStore":
        if "folder" not in values:
            return cls.in_memory(**values)
        store = cls.open(values["folder"])
        checksum = values.get("checksum", store.checksum)  # a stored pickle may have none
        if store.identity() != values["identity"] or store.checksum != checksum:
            raise store.replaced()
        return store

    def identity(self) -> tuple[Any, ...]:
        return self.tokenizer["fingerprint"], len(self.row_offsets), self.shard_offsets.tolist()

    @functools.cached_property
    def num_tokens(self) -> int:
        return int(self.row_offsets[-1])

    @property
    def num_documents(self) -> int:
        return len(self.document_offsets) - 1

    @property
    def strands(self) -> list[Strand]:
        return [Strand(range(self.num_documents))]

    @functools.cached_property
    def is_mixed(self) -> bool:
        return len(self.strands) > 1

    def rows_of(self, strand: Strand) -> range:
        edges = self.document_offsets
        return range(edges[strand.documents.start], edges[strand.documents.stop])

    def document_starts(self, numbers: Array) -> Array:
        """Where these documents start among the ids."""
        rows = np.asarray(self.document_offsets)[numbers]
        if rows.view(np.uint64).max(initial=0) >= len(self.row_offsets):
            raise self.damaged()
        return np.asarray(self.row_offsets)[rows]

    def origins_of(self, places: Array) -> Array:
        """For places among the ids, numbers that are equal where a view repeats the same place."""
        return places

    def sentence_offsets(self) -> Array:
        """Like `row_offsets`, with the start of each later line of a row that has text.

        A lossless tokenizer's line ends and blank lines stay at the end of the line before them.
        """
        left = np.asarray(self.sentence_starts)
        last = 0
        with Spool() as offsets:
            for rows in lots_of(self.row_offsets):
                starts, left = np.split(left, [left.searchsorted(rows[-1], "right")])
                lot = np.insert(rows, rows.searchsorted(starts), starts)
                if (np.diff(lot, prepend=last) < 0).any():
                    raise self.damaged()
                offsets.append(lot)
                last = lot[-1]
            if len(left):
                raise self.damaged()
            return offsets.mapped()

    def shard(self, number: int) -> Array:
        ids = self.open_shards.get(number)
        if ids is None:
            assert self.folder is not None
            name = shard_name(number, len(self.shard_offsets) - 1)
            ids = open_npy(self.folder / name)
            written = (self.folder / name).stat().st_mtime_ns
            if self.shard_times.setdefault(number, written) != written:  # it was closed meanwhile
                raise self.replaced()
            size = self.shard_offsets[number + 1] - self.shard_offsets[number]
            if ids.dtype != id_type(self.tokenizer["size"]) or ids.shape != (size,):
                raise InputError(f"{name} does not match the dataset's manifest.")
            self.open_shards[number] = ids
            _count_as_open(self, number)
        return ids

    def cut(self, starts: Array, lengths: Array, room: int) -> tuple[Array, Array]:
        """Ranges shortened to `room`, from the tokenizer's truncation side."""
        kept = np.minimum(lengths, room)
        if self.tokenizer["truncation_side"] == "left":
            return starts + lengths - kept, kept
        return starts, kept

    def replaced(self) -> InputError:
        return InputError(f"The dataset {self.folder} has been replaced since it was opened.")

    def damaged(self) -> InputError:
        return InputError(
            f"The dataset {self.folder} is damaged. Make it again with `subword encode`."
        )

    def gather(self, starts: Array, lengths: Array, dtype: Any = np.int32) -> tuple[Array, Array]:
        """Ranges of the flat ids, one after another, and where each starts among them."""
        places = offsets_of(lengths)
        self._check_ranges(starts, lengths)
        out = np.empty(places[-1], dtype)
        self._copy(starts, lengths, places[:-1], out)
        if out.view(f"u{out.itemsize}").max(initial=0) >= self.tokenizer["size"]:
            raise self.damaged()
        return out, places[:-1]

    def copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        """Write ranges of the flat ids at `places` of `out`, which are in order.

        What lies between them may be overwritten. The ids are not checked.
        """
        self._check_ranges(starts, lengths)
        self._copy(starts, lengths, places, out)

    def _check_ranges(self, starts: Array, lengths: Array) -> None:
        # Seen as unsigned, a negative number is too large.
        ends = np.concatenate((starts, lengths, starts + lengths)).view(np.uint64)
        if ends.max(initial=0) > self.num_tokens:
            raise self.damaged()

    def _copy(self, starts: Array, lengths: Array, places: Array, out: Array) -> None:
        numbers = self._shards_of(starts, lengths)
        for number in numbers:
            shard = np.asarray(self.shard(number))
            may_spill = len(numbers) == 1 and shard.itemsize == out.itemsize
            _gather(shard, self.shard_offsets[number], starts, lengths, places, may_spill, out)

    def _shards_of(self, starts: Array, lengths: Array) -> Sequence[int]:
        count = len(self.shard_offsets) - 1
        if count <= _FEW_SHARDS:  # trying them all is quicker than finding out
            return range(count)
        firsts = self.shard_offsets.searchsorted(starts, "right") - 1
        ends = np.maximum(self.shard_offsets.searchsorted(starts + lengths), firsts)
        begun = np.bincount(firsts, minlength=count + 1) - np.bincount(ends, minlength=count + 1)
        return np.flatnonzero(begun.cumsum()).tolist()


def _check_description(tokenizer: dict[str, Any]) -> None:
    check_int("model_max_length", tokenizer["model_max_length"], 1)
    size = check_int("size", tokenizer["size"], 1)
    for id_ in (*tokenizer["before"], *tokenizer["after"], tokenizer["pad_id"]):
        check_int("a special id", id_, 0, size - 1)
    if "document_end" in tokenizer:  # an earlier release did not record these
        line_end = tokenizer["line_end"] or 0
        for id_ in (*tokenizer["document_start"], *tokenizer["document_end"], line_end):
            check_int("a special id", id_, 0, size - 1)
    for key in ("fingerprint", "algorithm", "padding_side", "truncation_side"):
        if not isinstance(tokenizer[key], str):
            raise InputError(f"its tokenizer's {key} is not a string")


def _open_offsets(path: Path, name: str, count: int, end: int) -> Array:
    offsets = open_npy(path)
    is_whole = offsets.dtype == np.int64 and offsets.shape == (count + 1,)
    if not is_whole or offsets[0] != 0 or offsets[-1] != end:
        raise InputError(f"the offsets of its {name} do not match its manifest")
    return offsets


# A mapped shard holds a file descriptor, and all of a process's datasets draw on one supply.
_OPEN_SHARDS: deque[tuple[weakref.ref[TokenStore], int]] = deque()


def _count_as_open(store: TokenStore, number: int) -> None:
    """Close the shards that were opened first, to leave the program most of its descriptors."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512
    _OPEN_SHARDS.append((weakref.ref(store), number))
    while len(_OPEN_SHARDS) > min(max(limit // 4, 16), 4096):
        reference, oldest = _OPEN_SHARDS.popleft()
        owner = reference()
        if owner is not None:
            owner.open_shards.pop(oldest, None)


@kernel
def _gather(
    shard: Array,
    base: int,
    starts: Array,
    lengths: Array,
    places: Array,
    may_spill: bool,
    out: Array,
) -> None:
    """Copy whatever part of each range lies in this shard, which starts at `base`.

    If it `may_spill` past a range's end, it copies 64 bytes at a time, with no loop for the rest.
    """
    window = 64 // shard.itemsize
    for number in range(len(starts)):
        ahead = starts[min(number + _RANGES_AHEAD, len(starts) - 1)] - base
        if 0 <= ahead < len(shard):  # shuffled documents lie far apart
            prefetch(shard, ahead)
            prefetch(shard, ahead + 32)
        start = starts[number] - base
        shift = places[number] - start
        first = max(start, 0)
        stop = min(start + lengths[number], len(shard))
        if may_spill and stop + window <= min(len(shard), len(out) - shift):
            for position in range(first, stop, window):
                copy_window(shard, position, out, position + shift)
        else:
            for position in range(first, stop):
                out[index(position + shift)] = shard[index(position)]
