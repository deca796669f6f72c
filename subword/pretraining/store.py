"""A dataset's arrays, in memory or on disk: flat ids in shards, row offsets, document offsets."""

import json
import os
import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.errors import FileError, InputError, MissingFileError, check_int
from subword.files.fingerprints import fingerprint
from subword.native.arrays import Array, offsets_of
from subword.native.intrinsics import index
from subword.native.jit import kernel
from subword.output import (
    OutputKind,
    PathLike,
    check_format,
    names_format,
    new_files,
    settle,
    write_json,
)
from subword.pretraining.npy import NpyWriter, open_npy

FORMAT, VERSION = "subword-dataset", 1
MANIFEST, ROWS, DOCUMENTS, LABELS = (
    "manifest.json",
    "row_offsets.npy",
    "document_offsets.npy",
    "row_labels.npy",
)
SENTENCES = "sentence_starts.npy"
_NONE = np.zeros(0, np.int64)


def _is_listed(file: Path) -> bool:
    """Whether a file is our manifest, or an array that the manifest beside it accounts for."""
    if not names_format(path := file.with_name(MANIFEST), FORMAT):
        return False
    with suppress(LookupError, TypeError, ValueError):  # a damaged one vouches for them all
        manifest = json.loads(path.read_bytes())
        if file.name == LABELS:
            return bool(manifest["labels"])
        if file.name == SENTENCES:
            return bool(manifest.get("sentence_starts"))
        return file.name in (MANIFEST, ROWS, DOCUMENTS, *(s["file"] for s in manifest["shards"]))
    return True


DATASET = OutputKind(
    "a dataset",
    _is_listed,
    (MANIFEST, ROWS, DOCUMENTS, LABELS, SENTENCES, "ids.npy", "ids-[0-9][0-9][0-9][0-9][0-9]*.npy"),
)


def shard_name(number: int, shards: int) -> str:
    return "ids.npy" if shards == 1 else f"ids-{number:05}.npy"


def id_type(vocabulary_size: int) -> np.dtype:
    return np.min_scalar_type(vocabulary_size - 1)


def describe_tokenizer(blueprint: Blueprint) -> dict[str, Any]:
    """What names a tokenizer, and what is needed to lay its rows out without it."""
    before, after = blueprint.template.frame or np.zeros((2, 0), np.int32)
    pad_id = blueprint.role_id("pad_token")
    return {
        "fingerprint": fingerprint(blueprint),
        "algorithm": blueprint.model.algorithm,
        "size": len(blueprint.vocabulary),
        "before": before.tolist(),
        "after": after.tolist(),
        "pad_id": (blueprint.role_id("eos_token") or 0) if pad_id is None else pad_id,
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
        self.tokens, self._last_end = self.tokens + tokens, self._last_end + int(lengths.sum())

    def _break_at(self, rows: Array) -> None:
        rows = np.unique(rows[rows > self._last_break])
        self._documents.append(rows)
        self._last_break = int(rows.max(initial=self._last_break))

    def finish(self) -> dict[str, int]:
        self._break_at(np.array([self._rows.rows - 1]))
        counts = {"rows": self._rows.rows - 1, "documents": self._documents.rows - 1}
        return counts | {
            "tokens": self.tokens,
            "longest_row": self.longest_row,
            "sentence_starts": self._sentences.rows,
            "spelt_special_tokens": self._spelt,
        }


@contextmanager
def new_store(
    folder: PathLike, tokenizer: dict[str, Any]
) -> Iterator[tuple[Path, OffsetsWriter, list[int]]]:
    """Give the folder to write shards in, the offsets to add to, and a list of shard sizes."""
    sizes: list[int] = []
    with new_files(folder, DATASET) as partial:
        with (
            NpyWriter(partial / ROWS, "<i8") as rows,
            NpyWriter(partial / DOCUMENTS, "<i8") as docs,
            NpyWriter(partial / SENTENCES, "<i8") as sentences,
        ):
            yield partial, (offsets := OffsetsWriter(rows, docs, sentences)), sizes
            counts = offsets.finish()
        if not sentences.rows:
            (partial / SENTENCES).unlink()
        shards = [
            {"file": shard_name(n, len(sizes)), "tokens": size} for n, size in enumerate(sizes)
        ]
        manifest = {"format": FORMAT, "version": VERSION, "tokenizer": tokenizer, **counts}
        has_labels = (partial / LABELS).exists()
        write_json(partial / MANIFEST, manifest | {"labels": has_labels, "shards": shards})


def is_dataset(folder: PathLike) -> bool:
    with suppress(OSError):
        settle(Path(folder))
    return names_format(Path(folder) / MANIFEST, FORMAT)


class Store:
    """A row may hold several lines. `sentence_starts` has the later ones' places among the ids."""

    sentence_starts = _NONE
    spelt_special_tokens = 0
    _whole_rows: "Store | None" = None  # the store whose sentences these rows are

    def __init__(
        self,
        tokenizer: dict[str, Any],
        shard_sizes: Iterable[int],
        row_offsets: Array,
        document_offsets: Array,
        longest_row: int,
        labels: Array | None,
    ) -> None:
        self.tokenizer, self.longest_row, self.labels = tokenizer, longest_row, labels
        self.row_offsets, self.document_offsets = row_offsets, document_offsets
        self.shard_offsets = offsets_of(list(shard_sizes))
        self.folder: Path | None = None
        self.open_shards: dict[int, Array] = {}

    @classmethod
    def open(cls, folder: PathLike) -> "Store":
        folder = Path(folder).absolute()
        settle(folder)
        if not (folder / MANIFEST).is_file():
            raise MissingFileError(f"{folder} is not a dataset: it has no {MANIFEST}.")
        try:
            store = cls._from_manifest(folder, json.loads((folder / MANIFEST).read_bytes()))
            store.folder = folder
            for number in range(len(store.shard_offsets) - 1):
                store.shard(number)
        except OSError as error:
            reason = str(error.strerror or error).rstrip(".")
            raise FileError(f"Cannot open the dataset {folder}: {reason}.") from error
        except (LookupError, OverflowError, RecursionError, TypeError, ValueError) as error:
            problem = (
                f"{error} is missing" if isinstance(error, KeyError) else str(error).rstrip(".")
            )
            raise InputError(f"Cannot open the dataset {folder}: {problem}.") from error
        return store

    @classmethod
    def _from_manifest(cls, folder: Path, manifest: Any) -> "Store":
        check_format(manifest, FORMAT, VERSION)
        tokenizer = manifest["tokenizer"]
        check_int("model_max_length", tokenizer["model_max_length"], 1)
        for id_ in (*tokenizer["before"], *tokenizer["after"], tokenizer["pad_id"]):
            check_int("a special id", id_, 0, check_int("size", tokenizer["size"], 1) - 1)
        "".join(
            tokenizer[key]
            for key in ("fingerprint", "algorithm", "padding_side", "truncation_side")
        )
        sizes = [
            check_int("a shard's size", shard["tokens"], 0, 2**53) for shard in manifest["shards"]
        ]
        rows, documents = open_npy(folder / ROWS), open_npy(folder / DOCUMENTS)
        labels = open_npy(folder / LABELS) if manifest["labels"] else None
        for offsets, count, end in (
            (rows, "rows", sum(sizes)),
            (documents, "documents", len(rows) - 1),
        ):
            is_whole = (offsets.dtype, offsets.shape) == (np.int64, (manifest[count] + 1,))
            if not is_whole or offsets[0] != 0 or offsets[-1] != end:
                raise InputError(f"the offsets of its {count} do not match its manifest")
        if labels is not None and len(labels) != len(rows) - 1:
            raise InputError("it has not one label for each row")
        longest = check_int("longest_row", manifest["longest_row"], 0, sum(sizes))
        store = cls(tokenizer, sizes, rows, documents, longest, labels)
        spelt = manifest.get("spelt_special_tokens", 0)
        store.spelt_special_tokens = check_int("spelt_special_tokens", spelt, 0)
        if count := manifest.get("sentence_starts"):
            starts = store.sentence_starts = open_npy(folder / SENTENCES)
            if (starts.dtype, starts.shape) != (np.int64, (count,)):
                raise InputError("the starts of its sentences do not match its manifest")
        return store

    def __reduce_ex__(self, protocol: Any) -> Any:
        """A store on disk travels to a worker as its path."""
        if self._whole_rows is not None:
            return Store.sentences, (self._whole_rows,)
        if self.folder is None:
            return super().__reduce_ex__(protocol)
        return Store._reopen, (self.folder, self.identity())

    def identity(self) -> tuple[Any, ...]:
        return self.tokenizer["fingerprint"], len(self.row_offsets), self.shard_offsets.tolist()

    @classmethod
    def _reopen(cls, folder: Path, identity: tuple[Any, ...]) -> "Store":
        if (store := cls.open(folder)).identity() != identity:
            raise InputError(f"The dataset {folder} has been replaced since it was opened.")
        return store

    def sentences(self) -> "Store":
        """The same ids and documents, with a row for each line that has text.

        A lossless tokenizer's line ends and blank lines stay at the end of the line before them.
        """
        starts, rows = np.asarray(self.sentence_starts), np.asarray(self.row_offsets)
        if not len(starts):
            return self
        offsets = np.insert(rows, rows.searchsorted(starts), starts)
        lengths = np.diff(offsets)
        if (lengths < 0).any() or offsets[0] != 0 or offsets[-1] != rows[-1]:
            raise self.damaged()
        documents = np.asarray(self.document_offsets)
        documents = documents + starts.searchsorted(rows.take(documents, mode="clip"))
        sizes = np.diff(self.shard_offsets)
        store = Store(self.tokenizer, sizes, offsets, documents, int(lengths.max()), None)
        store.folder, store.open_shards, store._whole_rows = self.folder, self.open_shards, self
        store.spelt_special_tokens = self.spelt_special_tokens
        return store

    def shard(self, number: int) -> Array:
        if (ids := self.open_shards.get(number)) is None:
            assert self.folder is not None
            name = shard_name(number, len(self.shard_offsets) - 1)
            ids = open_npy(self.folder / name)
            size = self.shard_offsets[number + 1] - self.shard_offsets[number]
            if (ids.dtype, ids.shape) != (id_type(self.tokenizer["size"]), (size,)):
                raise InputError(f"{name} does not match the dataset's manifest.")
            self.open_shards[number] = ids
            _count_as_open(self, number)
        return ids

    def cut(self, starts: Array, lengths: Array, room: int) -> tuple[Array, Array]:
        """Ranges shortened to `room`, from the tokenizer's truncation side."""
        kept = np.minimum(lengths, room)
        return starts + (lengths - kept) * (self.tokenizer["truncation_side"] == "left"), kept

    def damaged(self) -> InputError:
        return InputError(
            f"The dataset {self.folder} is damaged. Make it again with `subword encode`."
        )

    def gather(self, starts: Array, lengths: Array) -> tuple[Array, Array]:
        """Ranges of the flat ids, one after another as int32, and where each starts among them."""
        stops, total = starts + lengths, self.shard_offsets[-1]
        # Seen as unsigned, a negative number is too large.
        if np.concatenate((starts, lengths, stops)).view(np.uint64).max(initial=0) > total:
            raise self.damaged()
        places, shards = offsets_of(lengths), {0}
        if len(self.shard_offsets) != 2:
            firsts = self.shard_offsets.searchsorted(starts, "right") - 1
            edges = set(
                zip(firsts.tolist(), self.shard_offsets.searchsorted(stops).tolist(), strict=True)
            )
            shards = {number for first, stop in edges for number in range(first, stop)}
        out = np.empty(places[-1], np.int32)
        for number in shards:
            _gather(np.asarray(self.shard(number)), self.shard_offsets[number], starts, places, out)
        if out.view(np.uint32).max(initial=0) >= self.tokenizer["size"]:
            raise self.damaged()
        return out, places[:-1]


# A mapped shard holds a file descriptor, and all of a process's datasets draw on one supply.
_OPEN_SHARDS: deque[tuple[weakref.ref[Store], int]] = deque()


def _count_as_open(store: Store, number: int) -> None:
    """Close the shards that were opened first, to leave the program most of its descriptors."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512
    _OPEN_SHARDS.append((weakref.ref(store), number))
    while len(_OPEN_SHARDS) > min(max(limit // 4, 16), 4096):
        reference, oldest = _OPEN_SHARDS.popleft()
        if (owner := reference()) is not None:
            owner.open_shards.pop(oldest, None)


@kernel
def _gather(shard: Array, base: int, starts: Array, places: Array, out: Array) -> None:
    """Copy whatever part of each range lies in this shard, which starts at `base`."""
    for number in range(len(starts)):
        start = starts[number] - base
        stop, shift = start + places[number + 1] - places[number], places[number] - start
        for position in range(max(start, 0), min(stop, len(shard))):
            out[index(position + shift)] = shard[index(position)]
