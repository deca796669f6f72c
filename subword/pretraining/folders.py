"""A dataset's folder: opening one, and writing one.

A view's folder holds its stretches, and its outline with the paths of its sources. It is a store
too, whose own ids are those of the sources that were only in memory: usually none.
"""

import json
import os
import weakref
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subword.encoding.framing import NO_FRAME
from subword.errors import FileError, InputError, InputTypeError, MissingFileError, check_int
from subword.files.fingerprints import fingerprint
from subword.native.arrays import Array, offsets_of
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
from subword.pretraining.npy import NpyWriter, lots_of, open_npy
from subword.pretraining.running import document_marks, line_end_of
from subword.pretraining.store import Extents, TokenStore, id_type
from subword.pretraining.views import View, view_from
from subword.stored.pickles import Values
from subword.stored.pretraining import dataset_manifest
from subword.tokenizer import Tokenizer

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


def is_dataset(folder: PathLike) -> bool:
    with suppress(OSError):
        settle(Path(folder))
    return names_format(Path(folder) / MANIFEST, FORMAT)


def describe_tokenizer(tokenizer: Tokenizer) -> dict[str, Any]:
    """What names a tokenizer, and what is needed to lay rows out and to export them without it."""
    blueprint = tokenizer.blueprint
    before, after = blueprint.template.frame or NO_FRAME
    marks = document_marks(tokenizer)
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
        "line_end": line_end_of(tokenizer),
        "document_start": list(marks.before),
        "document_end": list(marks.after),
    }


def _check_description(tokenizer: dict[str, Any]) -> None:
    check_int("model_max_length", tokenizer["model_max_length"], 1)
    size = check_int("size", tokenizer["size"], 1)
    ids = [*tokenizer["before"], *tokenizer["after"], tokenizer["pad_id"]]
    if "document_end" in tokenizer:  # a stored dataset may lack these
        ids += [
            *tokenizer["document_start"],
            *tokenizer["document_end"],
            tokenizer["line_end"] or 0,
        ]
    for id_ in ids:
        check_int("a special id", id_, 0, size - 1)
    for key in ("fingerprint", "algorithm", "padding_side", "truncation_side"):
        if not isinstance(tokenizer[key], str):
            raise InputError(f"its tokenizer's {key} is not a string")


# Opening


@dataclass(eq=False)
class FolderStore(TokenStore):
    """A folder's own ids. Its shards are mapped, and may be closed and mapped again."""

    folder: Path
    checksum: int | None  # tells one dataset in a folder from the next
    view: tuple[Values, Array] | None  # the outline and stretches of one that is saved here
    shard_times: dict[int, int] = field(default_factory=dict)  # when each was written

    @property
    def name(self) -> str:
        return str(self.folder)

    @property
    def identity(self) -> tuple[Any, ...]:
        return self.tokenizer["fingerprint"], len(self.row_offsets), self.shard_offsets.tolist()

    @property
    def signature(self) -> list[Any]:
        """What tells it from another that has taken its place."""
        return [*self.identity, self.checksum]

    def plain_values(self) -> Values:
        """It travels to a worker as its path."""
        return {"folder": self.folder, "identity": self.identity, "checksum": self.checksum}

    def replaced(self) -> InputError:
        return InputError(f"The dataset {self.folder} has been replaced since it was opened.")

    def shard(self, number: int) -> Array:
        ids = self.open_shards.get(number)
        if ids is None:
            path = self.folder / shard_name(number, self.num_shards)
            ids = open_npy(path)
            written = path.stat().st_mtime_ns
            if self.shard_times.setdefault(number, written) != written:  # it was closed meanwhile
                raise self.replaced()
            size = self.shard_offsets[number + 1] - self.shard_offsets[number]
            if ids.dtype != id_type(self.tokenizer["size"]) or ids.shape != (size,):
                raise InputError(f"{path.name} does not match the dataset's manifest.")
            self.open_shards[number] = ids
            _count_as_open(self, number)
        return ids


# A mapped shard holds a file descriptor, and all of a process's datasets draw on one supply.
_OPEN_SHARDS: deque[tuple[weakref.ref[FolderStore], int]] = deque()


def _count_as_open(store: FolderStore, number: int) -> None:
    """Close the shards that were opened first, to leave the program most of its descriptors."""
    limit = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 512
    _OPEN_SHARDS.append((weakref.ref(store), number))
    while len(_OPEN_SHARDS) > min(max(limit // 4, 16), 4096):
        reference, oldest = _OPEN_SHARDS.popleft()
        owner = reference()
        if owner is not None:
            owner.open_shards.pop(oldest, None)


def open_store(folder: PathLike) -> TokenStore:
    """What a folder holds: a store, or a view."""
    if not isinstance(folder, str | os.PathLike):
        raise InputTypeError(
            f"A dataset is opened from one folder, not from a {type(folder).__name__}. To have "
            "several corpora in one, give them all to TokenDataset.from_corpus."
        )
    return _as_saved(_open(folder))


def store_from_plain_values(values: Values) -> TokenStore:
    if "outline" in values:
        sources = list(map(_source_from_plain_values, values["sources"]))
        return view_from(values["outline"], sources, values["stretches"])
    return _as_saved(_source_from_plain_values(values))


def _source_from_plain_values(values: Values) -> TokenStore:
    if "folder" not in values:
        return TokenStore.in_memory(**values)
    store = _open(values["folder"])
    checksum = values.get("checksum", store.checksum)  # a stored pickle may have none
    if store.identity != values["identity"] or store.checksum != checksum:
        raise store.replaced()
    return store


def _open(folder: PathLike) -> FolderStore:
    folder = Path(folder).absolute()
    with held_still(folder):
        if not (folder / MANIFEST).is_file():
            raise MissingFileError(f"{folder} is not a dataset: it has no {MANIFEST}.")
        try:
            store = _from_manifest(folder, json.loads((folder / MANIFEST).read_bytes()))
            for number in range(store.num_shards):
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


def _from_manifest(folder: Path, manifest: Any) -> FolderStore:
    check_format(manifest, FORMAT, VIEW_VERSION)
    manifest = dataset_manifest(manifest)
    _check_description(manifest["tokenizer"])
    sizes = [check_int("a shard's size", shard["tokens"], 0, 2**53) for shard in manifest["shards"]]
    rows = _open_offsets(folder / ROWS, "rows", manifest["rows"], sum(sizes))
    documents = _open_offsets(folder / DOCUMENTS, "documents", manifest["documents"], len(rows) - 1)
    labels = None
    if manifest["labels"]:
        labels = open_npy(folder / LABELS)
        if len(labels) != len(rows) - 1:
            raise InputError("it has not one label for each row")
    starts = np.zeros(0, np.int64)
    if manifest["sentence_starts"]:
        starts = open_npy(folder / SENTENCES)
        if starts.dtype != np.int64 or starts.shape != (manifest["sentence_starts"],):
            raise InputError("the starts of its sentences do not match its manifest")
    view = None
    if manifest["version"] == VIEW_VERSION:
        view = manifest["view"], open_npy(folder / STRETCHES)
    return FolderStore(
        tokenizer=manifest["tokenizer"],
        shard_offsets=offsets_of(sizes),
        row_offsets=rows,
        document_offsets=documents,
        sentence_starts=starts,
        labels=labels,
        longest_row=check_int("longest_row", manifest["longest_row"], 0, sum(sizes)),
        spelt_special_tokens=check_int("spelt_special_tokens", manifest["spelt_special_tokens"], 0),
        open_shards={},
        folder=folder,
        checksum=manifest.get("checksum"),
        view=view,
    )


def _open_offsets(path: Path, name: str, count: int, end: int) -> Array:
    offsets = open_npy(path)
    is_whole = offsets.dtype == np.int64 and offsets.shape == (count + 1,)
    if not is_whole or offsets[0] != 0 or offsets[-1] != end:
        raise InputError(f"the offsets of its {name} do not match its manifest")
    return offsets


def _as_saved(store: TokenStore) -> TokenStore:
    """The view in the store's folder, or else the store."""
    if not isinstance(store, FolderStore) or store.view is None:
        return store
    outline, stretches = store.view
    try:
        sources = [_source_from(reference, store) for reference in outline["sources"]]
        view = view_from(outline, sources, stretches)
    except InputError:
        raise
    except (LookupError, OverflowError, TypeError, ValueError) as error:
        raise InputError(
            f"Cannot open the dataset {store.folder}: it is damaged. Split or mix again."
        ) from error
    view.saved = store
    return view


def _source_from(reference: Values | None, saved: FolderStore) -> TokenStore:
    """It is sought as if it had moved with the view, and then where it was."""
    if reference is None:
        return saved
    folders = [(saved.folder.resolve() / path).resolve() for path in reference["paths"]]
    found = list(filter(is_dataset, folders))
    for source in map(_open, found):
        if source.signature == reference["signature"]:
            return source
    if found:
        raise InputError(
            f"{saved.folder} takes its ids from the dataset {found[0]}, which has changed since. "
            "Split or mix it again."
        )
    raise MissingFileError(
        f"{saved.folder} takes its ids from the dataset {folders[-1]}, which is gone. Put that "
        "back, or split or mix it again where it is."
    )


# Writing


class Shard(NamedTuple):
    """A file of ids, as its writer reports it: on a cluster, no one machine reads them all."""

    tokens: int
    checksum: int


class StoreWriter:
    """Writes the offsets of rows, documents and sentences from parts that come in order."""

    def __init__(self, rows: NpyWriter, documents: NpyWriter, sentences: NpyWriter) -> None:
        self._rows = rows
        self._documents = documents
        self._sentences = sentences
        self.tokens = self._longest_row = self._last_end = self._last_break = self._spelt = 0
        self.shards: list[Shard] = []  # which the caller writes, and lists here
        rows.append([0])
        documents.append([0])

    def add(self, part: Extents) -> None:
        self._spelt += part.spelt_special_tokens
        self._sentences.append(part.sentence_starts + self.tokens)
        self._break_at(part.breaks + self._rows.rows - 1)
        row_ends = part.row_ends + self.tokens
        lengths = np.diff(row_ends, prepend=self._last_end)
        self._longest_row = int(lengths.max(initial=self._longest_row))
        self._rows.append(row_ends)
        self.tokens += part.tokens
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
            "longest_row": self._longest_row,
            "sentence_starts": self._sentences.rows,
            "spelt_special_tokens": self._spelt,
        }


def checksum_of(*paths: Path) -> int:
    checksum = 0
    for path in paths:
        with path.open("rb") as file:
            while data := file.read(_READ_BYTES):
                checksum = zlib.crc32(data, checksum)
    return checksum


@contextmanager
def store_writer(
    partial: Path, tokenizer: dict[str, Any], outline: Values | None = None
) -> Iterator[StoreWriter]:
    """For a folder from `new_files`. The block writes the shards, and the manifest comes last."""
    with (
        NpyWriter(partial / ROWS, "<i8") as rows,
        NpyWriter(partial / DOCUMENTS, "<i8") as documents,
        NpyWriter(partial / SENTENCES, "<i8") as sentences,
    ):
        writer = StoreWriter(rows, documents, sentences)
        yield writer
        counts = writer.finish()
    if not sentences.rows:
        (partial / SENTENCES).unlink()
    others = [partial / name for name in _BESIDE_IDS]
    checksums = [checksum_of(*filter(Path.exists, others)), *(s.checksum for s in writer.shards)]
    manifest = {"format": FORMAT, "version": VERSION, "tokenizer": tokenizer, **counts}
    if outline is not None:
        manifest |= {"version": VIEW_VERSION, "view": outline}
        checksums.append(zlib.crc32(json.dumps(outline).encode()))
    manifest["checksum"] = zlib.crc32(json.dumps(checksums).encode())
    manifest["labels"] = (partial / LABELS).exists()
    manifest["shards"] = [
        {"file": shard_name(number, len(writer.shards)), "tokens": shard.tokens}
        for number, shard in enumerate(writer.shards)
    ]
    write_json(partial / MANIFEST, manifest)


def save_store(store: TokenStore, folder: PathLike) -> None:
    with new_files(folder, DATASET) as partial:
        _write(store, partial)


def save_sides(sides: list[TokenStore], folders: list[Path]) -> None:
    """Save a split's two sides, so that no failure leaves one beside a side of another split.

    Two folders cannot be replaced in one step. So both sides are written first. Then the old second
    side goes, the new first one comes, and last the new second one.
    """
    with new_files(folders[1], DATASET) as second:
        _write(sides[1], second)
        with new_files(folders[0], DATASET) as first:
            _write(sides[0], first)
            with new_files(folders[1], DATASET):
                pass  # with no new files, the old ones are only removed


def _write(store: TokenStore, partial: Path) -> None:
    if isinstance(store, View):
        _write_view(store, partial)
    else:
        _write_stores([store], partial, store.tokenizer)


def _write_stores(
    stores: list[TokenStore],
    partial: Path,
    tokenizer: dict[str, Any],
    outline: Values | None = None,
) -> None:
    """One after another."""
    shards = sum(store.num_shards for store in stores)
    with store_writer(partial, tokenizer, outline) as writer:
        for store in stores:
            for number in range(store.num_shards):
                path = partial / shard_name(len(writer.shards), shards)
                ids = store.shard(number)
                np.save(path, ids)
                writer.shards.append(Shard(len(ids), checksum_of(path)))
            whole = Extents(
                tokens=store.num_tokens,
                row_ends=store.row_offsets[1:],
                breaks=store.document_offsets,
                sentence_starts=store.sentence_starts,
                spelt_special_tokens=store.spelt_special_tokens,
            )
            writer.add(whole)
        if labels := [store.labels for store in stores if store.labels is not None]:
            np.save(partial / LABELS, np.concatenate(labels))


def _write_view(view: View, partial: Path) -> None:
    here = partial.parent.resolve()
    references: list[Values | None] = []
    held: list[TokenStore] = []
    firsts = dict.fromkeys(view.sources, 0)  # where its documents start, in the folder with them
    for source in view.sources:
        if isinstance(source, FolderStore):
            references.append(_reference_to(source, here))
        else:
            references.append(None)
            firsts[source] = sum(earlier.num_documents for earlier in held)
            held.append(source)
    with NpyWriter(partial / STRETCHES, "<i8", (3,)) as stretches:
        for selection in view.selections:
            first = firsts[selection.source]
            for lot in lots_of(selection.stretches):
                stretches.append(lot + np.array([first, first, 0]))
    _write_stores(held, partial, view.tokenizer, view.outline() | {"sources": references})


def _reference_to(source: FolderStore, here: Path) -> Values:
    folder = source.folder.resolve()
    if folder == here:
        raise InputError(
            f"Writing {here} would destroy the ids that this dataset reads. Nothing was changed. "
            "Write somewhere else."
        )
    if _open(source.folder).signature != source.signature:
        raise source.replaced()
    paths = [str(folder)]
    with suppress(ValueError):  # it is on another drive
        paths.insert(0, Path(os.path.relpath(folder, here)).as_posix())
    return {"paths": paths, "signature": source.signature}
