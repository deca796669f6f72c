"""Rectangular arrays for other programs, as .npy files: any columns, or an epoch of examples."""

import glob
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.encoding.calls.padding import FILLERS, columns_of, flatten
from subword.encoding.framing import Padding
from subword.errors import InputError, InputTypeError, MissingFileError, check_int, warn
from subword.native.arrays import Array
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
from subword.pretraining.batches import Batches, CausalBatches, with_causal_labels
from subword.pretraining.npy import NpyWriter, open_npy
from subword.pretraining.store import id_type
from subword.workers import Workers

FORMAT, VERSION = "subword-arrays", 1
_LABELS = ("labels", "label", "next_sentence_label")
_INDEX = ".arrays.json"
_KEY = re.compile(r"[\w.-]+")
EPOCH_FORMAT = "subword-mlm"
EPOCH_VERSION, CAUSAL_VERSION = 1, 2  # the second has only the fields that cannot be derived
MANIFEST = "mlm.json"
_FIELDS = (
    # As transformers names them
    "input_ids",
    "token_type_ids",
    "attention_mask",
    "position_ids",
    "labels",
    "next_sentence_label",
    # As Google does
    "input_mask",
    "segment_ids",
    "masked_lm_positions",
    "masked_lm_ids",
    "masked_lm_weights",
    "next_sentence_labels",
    # What causal examples' other fields are derived from
    "lengths",
    "document_starts",
)


def to_arrays(
    source: Any, columns: Iterable[str] | None = None, *, pad_id: int = 0, batch_size: int = 1000
) -> dict[str, Array]:
    """A tokenizer's output, a `datasets.Dataset`, or anything whose slices give columns, as arrays.

    Rows of unequal length are padded on the right: `input_ids` with `pad_id`, `labels` with -100,
    `special_tokens_mask` with 1 and the rest with 0. A missing `attention_mask` is made from the
    lengths. Whole numbers become int32, except labels and those too large, which are int64.

    Args:
        source: The columns.
        columns: The names of those to take. By default all but text, which gets a warning.
        pad_id: What pads `input_ids`.
        batch_size: How many rows are taken from `source` at a time.
    """
    if isinstance(columns, str):
        columns = [columns]
    names = None if columns is None else list(columns)
    parts: dict[str, list[tuple[Array, Array | None]]] = {}
    for batch in _batches(source, check_int("batch_size", batch_size, 1)):
        if names is None:
            names = [name for name, values in batch.items() if not _is_text(values)]
            texts = [name for name in batch if name not in names]
            if texts:
                warn(f"Left out the text columns {', '.join(texts)}. Choose with `columns`.")
        for name in names:
            if name not in batch:
                raise InputError(f"There is no column {name!r}, only {', '.join(batch)}.")
            parts.setdefault(name, []).append(_flat(batch[name], name))

    fillers = FILLERS | dict.fromkeys(_LABELS, IGNORED)
    fillers["input_ids"] = check_int("pad_id", pad_id, 0)
    arrays = {}
    for name, column in parts.items():
        filled = [values for values, _ in column if len(values)]
        values = _narrowed(np.concatenate(filled) if filled else column[0][0], name)
        if all(lengths is None for _, lengths in column):
            arrays[name] = values
            continue
        if any(lengths is None for _, lengths in column):
            raise InputError(f"The column {name!r} has both numbers and lists.")
        lengths = np.concatenate([lengths for _, lengths in column if lengths is not None])
        padding = Padding(lengths, int(lengths.max(initial=0)))
        arrays[name] = padding.spread(values, fillers.get(name, 0))
        if name == "input_ids" and columns is None and "attention_mask" not in parts:
            arrays["attention_mask"] = padding.attention_mask()
    if len(set(map(len, arrays.values()))) > 1:
        sizes = ", ".join(f"{name} {len(values):,}" for name, values in arrays.items())
        raise InputError(f"The columns have unequal numbers of rows: {sizes}.")
    return arrays


def _batches(source: Any, size: int) -> Iterator[Mapping[str, Any]]:
    if isinstance(source, Mapping):
        if any(hasattr(column, "column_names") for column in source.values()):
            raise InputError(f"Pass one of the splits: {', '.join(source)}.")
        yield source
    elif hasattr(source, "__len__") and hasattr(source, "__getitem__"):
        for start in range(0, max(len(source), 1), size):
            yield columns_of(source[start : start + size])
    else:
        raise InputTypeError(
            f"A {type(source).__name__} has no length and slices to take rows from."
        )


def _is_text(values: Any) -> bool:
    """Judged by the first value that there is."""
    while not isinstance(values, str) and np.iterable(values):
        present = (v for v in values if v is not None and not (isinstance(v, list) and not v))
        values = next(present, None)
    return isinstance(values, str)


def _flat(column: Any, name: str) -> tuple[Array, Array | None]:
    """A column's values, and its examples' lengths unless each example is one number."""
    if not np.iterable(column):
        raise InputError(f"The column {name!r} is not a list of rows.")
    examples = list(column)
    if examples and not any(map(np.iterable, examples)):
        values, _ = flatten([examples], f"the column {name!r}")
        return values, None
    return flatten(examples, f"the column {name!r}")


def _narrowed(values: Array, name: str) -> Array:
    if values.dtype.kind not in "iu":
        return values
    if not np.can_cast(values.dtype, np.int64) and values.max(initial=0) > np.iinfo(np.int64).max:
        return values
    narrow = values.astype(np.int32)
    if name not in _LABELS and (narrow == values).all():
        return narrow
    return values.astype(np.int64)


def _index_of(prefix: Path) -> Path:
    return prefix.parent / f"{prefix.name}{_INDEX}"


def _listed_keys(prefix: Path) -> list[str] | None:
    """The keys that were saved under a prefix. Another prefix may begin with this one."""
    index = _index_of(prefix)
    if not index.is_file():
        return None
    try:
        listing = json.loads(index.read_bytes())
        check_format(listing, FORMAT, VERSION)
        return [key for key in listing["keys"] if _KEY.fullmatch(key)]
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {index}: {error}.") from error


def _file_names(prefix: Path, keys: Iterable[str] | None) -> set[str]:
    return {_index_of(prefix).name, *(f"{prefix.name}_{key}.npy" for key in keys or ())}


def save_arrays(arrays: Mapping[str, Any], prefix: PathLike) -> None:
    """Write each array as `{prefix}_{key}.npy`, in place of an earlier set with that prefix.

    Args:
        arrays: Rectangular arrays, by key.
        prefix: The start of the files' paths. No file that subword did not save is replaced.
    """
    prefix = Path(prefix)
    if not prefix.name:
        raise InputError(f"The prefix {prefix} has no start for the files' names.")
    settle(prefix.parent)
    for key in arrays:
        if not isinstance(key, str) or not _KEY.fullmatch(key):
            raise InputError(f"The key {key!r} cannot be part of a file name.")
    names = _file_names(prefix, arrays)
    for index in prefix.parent.glob(f"*{_INDEX}"):
        other = index.parent / index.name.removesuffix(_INDEX)
        shared = names & _file_names(other, _listed_keys(other))
        if other != prefix and shared:
            raise InputError(f"{min(shared)} belongs to the prefix {other}. Choose another.")
    kind = OutputKind(
        "arrays that subword saved",
        lambda file: file.name in _file_names(prefix, _listed_keys(prefix)),
        tuple(map(glob.escape, names | _file_names(prefix, _listed_keys(prefix)))),
    )
    with new_files(prefix.parent, kind) as partial:
        for key, values in arrays.items():
            try:
                np.save(
                    partial / f"{prefix.name}_{key}.npy", np.asarray(values), allow_pickle=False
                )
            except ValueError:
                raise InputError(f"{key!r} is not a rectangular array: use to_arrays.") from None
        listing = {"format": FORMAT, "version": VERSION, "keys": list(arrays)}
        write_json(partial / _index_of(prefix).name, listing)


def load_arrays(prefix: PathLike, *, mmap: bool = False) -> dict[str, Array]:
    """The arrays in the files `{prefix}_{key}.npy`, by key.

    Args:
        prefix: The start of the files' paths, or a folder that `subword mlm` or `causal` wrote.
        mmap: Whether to map the files instead of reading them. Causal examples' `input_ids` then
            keep their stored type, and their other fields are derived in memory.
    """
    prefix = Path(prefix)
    settle(prefix.parent)
    settle(prefix)
    if names_format(prefix / MANIFEST, EPOCH_FORMAT) and not _index_of(prefix).is_file():
        return _load_examples(prefix, mmap)
    with held_still(prefix.parent):
        keys = _listed_keys(prefix)
        if keys is None:
            files = sorted(prefix.parent.glob(f"{glob.escape(prefix.name)}_*.npy"))
            keys = [file.stem.removeprefix(f"{prefix.name}_") for file in files]
            if not keys:
                raise MissingFileError(f"No file is named {prefix}_KEY.npy. Check the prefix.")
        return {key: open_npy(prefix.parent / f"{prefix.name}_{key}.npy", mmap) for key in keys}


# An epoch of examples, a batch at a time


EXAMPLES = OutputKind(
    "examples that subword wrote",
    listed_in(MANIFEST, EPOCH_FORMAT, lambda manifest: [f"{n}.npy" for n in manifest["fields"]]),
    (MANIFEST, *(f"{name}.npy" for name in _FIELDS)),
)


def write_static(
    batches: Batches, folder: PathLike, settings: dict[str, Any], workers: Workers
) -> dict[str, Any]:
    """Write a file for each field, and a manifest, which is returned."""
    totals = Counter[str]()
    recipe = batches.recipe
    version = EPOCH_VERSION
    dtype = None
    if isinstance(batches, CausalBatches):
        version = CAUSAL_VERSION
        assert recipe.marks is not None
        marks = (*recipe.marks.before, *recipe.marks.after, recipe.pad_id)
        dtype = id_type(max(recipe.store.tokenizer["size"], max(marks) + 1))
    with new_files(folder, EXAMPLES) as partial:
        with (
            ExitStack() as stack,
            workers.track("Writing", batches.num_examples, "examples") as advance,
        ):
            writers: dict[str, NpyWriter] = {}
            for batch in batches:
                fields = batch if dtype is None else _essentials(batch, dtype, totals["examples"])
                for name, column in fields.items():
                    if name not in writers:
                        writer = NpyWriter(partial / f"{name}.npy", column.dtype, column.shape[1:])
                        writers[name] = stack.enter_context(writer)
                    writers[name].append(column)
                totals.update(_counts(batch))
                advance(len(batch["input_ids"]))
        made_by = recipe.store.tokenizer["fingerprint"]
        manifest = {"format": EPOCH_FORMAT, "version": version, **totals}
        manifest |= {"fields": list(writers), "tokenizer": made_by, "settings": settings}
        write_json(partial / MANIFEST, manifest)
    return manifest


def _essentials(batch: dict[str, Array], dtype: np.dtype, earlier: int) -> dict[str, Array]:
    """What is stored of a causal batch, which comes after so many `earlier` examples."""
    ids, mask = batch["input_ids"], batch["attention_mask"]
    fields = {"input_ids": ids.astype(dtype), "lengths": mask.sum(axis=1, dtype=np.int32)}
    if "position_ids" in batch:
        starts = np.flatnonzero((batch["position_ids"] == 0) & (mask == 1))
        fields["document_starts"] = starts + earlier * ids.shape[1]
    return fields


def _derived(ids: Array, lengths: Array, starts: Array | None) -> dict[str, Array]:
    """The fields of causal batches, from what `_essentials` gave."""
    mask = (np.arange(ids.shape[1]) < lengths.reshape(len(ids), 1)).astype(np.int32)
    batch = {"input_ids": ids, "attention_mask": mask}
    if starts is not None:
        places = np.arange(ids.size) - starts.repeat(np.diff(starts, append=ids.size))
        batch["position_ids"] = places.astype(np.int32).reshape(ids.shape) * mask
    return with_causal_labels(batch)


def _load_examples(folder: Path, mmap: bool) -> dict[str, Array]:
    """The fields of the batches that `write_static` was given."""
    try:
        with held_still(folder):
            manifest = json.loads((folder / MANIFEST).read_bytes())
            check_format(manifest, EPOCH_FORMAT, CAUSAL_VERSION)
            arrays = {name: open_npy(folder / f"{name}.npy", mmap) for name in manifest["fields"]}
        if manifest["version"] == EPOCH_VERSION:
            return arrays
        ids = arrays["input_ids"] if mmap else arrays["input_ids"].astype(np.int32)
        return _derived(ids, arrays["lengths"], arrays.get("document_starts"))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"Cannot read {folder}: {str(error).rstrip('.')}.") from error


def _counts(batch: dict[str, Any]) -> dict[str, int]:
    """What a batch adds to each of the manifest's totals."""
    if "input_mask" in batch:
        attended = batch["input_mask"]
        targets = batch["masked_lm_weights"]
        random_next = batch.get("next_sentence_labels", 0)
    else:
        attended = batch["attention_mask"]
        targets = batch["labels"] != IGNORED
        random_next = batch.get("next_sentence_label", 0)
    counts = {
        "examples": len(attended),
        "tokens": int(np.count_nonzero(attended)),
        "targets": int(np.count_nonzero(targets)),
        "random_next": int(np.count_nonzero(random_next)),
    }
    if "position_ids" in batch:
        counts["documents"] = int(np.count_nonzero(attended & (batch["position_ids"] == 0)))
    return counts
