"""A tokenized corpus that is indexed like a list, and need not fit in memory."""

import functools
import operator
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from subword.cluster import map_in_order
from subword.encoding.calls.template import FIRST, Template
from subword.encoding.framing import PAD, lay_out, single_windows
from subword.errors import InputError, RowError, check_choice, check_int, check_switch
from subword.files.fingerprints import has_fingerprint
from subword.native.arrays import Array, offsets_of
from subword.output import PARTIAL, OutputKind, PathLike, check_folder, new_file
from subword.pretraining.npy import NpyWriter
from subword.pretraining.rows import RowEncoder
from subword.pretraining.store import (
    DATASET,
    LABELS,
    Extents,
    Store,
    describe_tokenizer,
    id_type,
    new_store,
    shard_name,
)
from subword.progress import track
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import check_iterable, split_rows
from subword.tokenizer import Tokenizer, check_tokenizer

_BYTES_PER_PLACE = 16  # while a batch is laid out: ids, sources, types and the mask


class TokenDataset:
    """Rows of ids, grouped into documents. Make one with `from_texts`, `from_corpus` or `open`.

    `dataset[i]` gives int32 `input_ids` with special tokens and `attention_mask`, both
    `max_length` long, and `labels` if there are any. A slice or a list of rows gives a batch.
    `max_length` is by default what the longest row needs, so that no row is cut.

    Args:
        store: The arrays, which the three class methods make.
        max_length: The length of the rows that indexing gives.
    """

    def __init__(self, store: Store, max_length: int | None = None) -> None:
        self._store, described = store, store.tokenizer
        specials = len(described["before"]) + len(described["after"])
        if max_length is None:
            max_length = store.longest_row + specials
        self.max_length = check_int("max_length", max_length, specials)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        tokenizer: Tokenizer,
        labels: Any = None,
        *,
        max_length: int | None = None,
        documents: str | None = None,
        split_special_tokens: bool | None = None,
    ) -> "TokenDataset":
        """In memory, with a row for each text.

        Args:
            texts: The strings, or a `Corpus`, which is read as `from_corpus` reads it.
            tokenizer: What encodes them.
            labels: A number, or equally many, for each text.
            max_length: The length of the rows that indexing gives.
            documents: What a document is: each of the "records", or the texts between
                "blank-lines". By default each text is one, or a `Corpus` says.
            split_special_tokens: As for `from_corpus`. A text that is only the end token gives an
                empty row.
        """
        check_iterable(texts)
        if documents is not None:
            check_choice("documents", documents, ("blank-lines", "records"))
        job = _row_encoder(tokenizer, split_special_tokens, None)
        corpus = texts if isinstance(texts, Corpus) else None
        if corpus is None:
            texts = list(texts)
        else:
            files = [list(split_rows(file.chunks(whole_code=True))) for file in corpus.files()]
            texts = [row for rows in files for row in rows]
        if end := job.end_token:
            texts = [
                "" if isinstance(text, str) and text.strip() == end else text for text in texts
            ]
        ids, found = _joined(list(job.of_texts(texts)))
        is_blank = np.array([not text.strip() for text in texts], bool)
        if documents is None and corpus is not None:
            is_start = corpus.document_starts(is_blank, map(len, files))
        elif documents == "blank-lines":
            is_start = ~is_blank & np.append(True, is_blank)[:-1]
        else:
            is_start = ~is_blank
        edges = np.unique([0, *np.flatnonzero(is_start)[1:], len(texts)])
        rows, labels = np.append(0, found.row_ends), _checked_labels(labels, len(texts))
        longest = int(np.diff(rows).max(initial=0))
        store = Store(describe_tokenizer(job.blueprint), [len(ids)], rows, edges, longest, labels)
        store.sentence_starts = found.sentence_starts
        store.spelt_special_tokens = found.spelt_special_tokens
        store.open_shards[0] = ids.astype(id_type(len(tokenizer)))
        store.open_shards[0].flags.writeable = False  # as a mapped one, to share its kernel
        return cls(store, max_length)

    @classmethod
    def from_corpus(
        cls,
        corpus: CorpusLike,
        tokenizer: Tokenizer,
        folder: PathLike,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
        client: Any = None,
    ) -> "TokenDataset":
        """Encode a corpus of any size into `folder`, a row for each non-blank row, and open it.

        A file of source code or markup is one row, with its line ends.

        Args:
            corpus: Paths, or a `Corpus`, whose `documents` says what a document is.
            tokenizer: What encodes it.
            folder: Where to write. An earlier dataset there is replaced, and nothing else.
            split_special_tokens: Whether special tokens in the text are taken as plain text, as
                they are by default. A line that holds only the end token then ends a document.
            threads: By default, one for each core, up to 16.
            progress: Whether to show progress on standard error.
            client: A Dask client. Its workers write a shard each, so they must all see `folder`.
        """
        corpus = as_corpus(corpus)
        job = _row_encoder(tokenizer, split_special_tokens, threads)
        check_folder(folder, DATASET, corpus.sources)
        described = describe_tokenizer(job.blueprint)
        with (
            new_store(folder, described) as (partial, offsets, sizes),
            track(progress, "Encoding", corpus.size, "MB") as advance,
        ):
            if client is None:
                blocks = job.of_corpus(corpus, advance)
                for part in _write_shard(job, blocks, partial / shard_name(0, 1)):
                    offsets.add(part)
                sizes.append(offsets.tokens)
            else:
                parts = corpus.parts()
                # A worker runs several tasks at once, so each takes one thread by default.
                shared = (job._replace(threads=threads or 1), partial.absolute(), len(parts))
                for piece, written in zip(
                    parts, map_in_order(client, _encode_part, shared, parts), strict=True
                ):
                    for part in written:
                        offsets.add(part)
                    sizes.append(sum(part.tokens for part in written))
                    advance(piece.size or 0)
                for leftover in list(partial.glob(f"{PARTIAL}*")):  # of workers that died
                    leftover.unlink()
            if not offsets.tokens:
                raise InputError("The corpus is empty: it has no tokens.")
        return cls.open(folder)

    @classmethod
    def open(
        cls, folder: PathLike, tokenizer: Tokenizer | None = None, *, max_length: int | None = None
    ) -> "TokenDataset":
        """Open a dataset on disk, memory-mapped.

        Args:
            folder: Where it was written.
            tokenizer: If given, it must give the ids of the one that made the dataset.
            max_length: The length of the rows that indexing gives.
        """
        dataset = cls(Store.open(folder), max_length)
        if tokenizer is not None:
            dataset.check_tokenizer(tokenizer)
        return dataset

    def save(self, folder: PathLike) -> None:
        """Write the dataset, for `open`.

        Args:
            folder: Where to write. An earlier dataset there is replaced, and nothing else.
        """
        store = self._store
        with new_store(folder, store.tokenizer) as (partial, offsets, sizes):
            sizes += np.diff(store.shard_offsets).tolist()
            for number in range(len(sizes)):
                np.save(partial / shard_name(number, len(sizes)), store.shard(number))
            places = store.row_offsets[1:], store.document_offsets, store.sentence_starts
            offsets.add(Extents(self.num_tokens, *places, store.spelt_special_tokens))
            if store.labels is not None:
                np.save(partial / LABELS, store.labels)

    def check_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Raise an error unless a tokenizer gives the ids of the one that made the dataset.

        Args:
            tokenizer: The tokenizer to check.
        """
        made_by = self._store.tokenizer
        is_same = has_fingerprint(check_tokenizer(tokenizer), made_by["fingerprint"])
        if not is_same or made_by["size"] != len(tokenizer):
            raise InputError(
                f"The dataset was made with another tokenizer ({made_by['algorithm']}, "
                f"{made_by['size']:,} entries), so its ids mean other tokens. Use that one, or "
                "encode the corpus again."
            )

    def __len__(self) -> int:
        return len(self._store.row_offsets) - 1

    def __repr__(self) -> str:
        return (
            f"<TokenDataset: {len(self):,} rows, {self.num_documents:,} documents, "
            f"{self.num_tokens:,} tokens>"
        )

    @property
    def store(self) -> Store:
        """The arrays behind the dataset, for the rest of this package."""
        return self._store

    @property
    def num_tokens(self) -> int:
        """The number of ids, without special tokens."""
        return int(self._store.shard_offsets[-1])

    @property
    def num_documents(self) -> int:
        """The number of documents."""
        return len(self._store.document_offsets) - 1

    @property
    def spelt_special_tokens(self) -> int:
        """The number of places where the text spells a special token, and is taken as text."""
        return self._store.spelt_special_tokens

    def _extents(self, rows: Any) -> tuple[Array, Array, Array]:
        """The numbers of some rows, and their starts and lengths in the flat ids."""
        numbers = (
            np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        )
        if numbers.size and numbers.dtype.kind not in "iu":
            raise RowError(f"Rows are chosen by whole numbers, not by {rows!r}.")
        numbers = numbers.astype(np.int64).reshape(-1)
        if len(outside := numbers[(numbers < -len(self)) | (numbers >= len(self))]):
            raise RowError(f"There is no row {outside[0]}: the dataset has {len(self):,}.")
        numbers = numbers % max(len(self), 1)
        starts = np.array(self._store.row_offsets[numbers])
        return numbers, starts, np.array(self._store.row_offsets[numbers + 1]) - starts

    def row(self, number: int) -> Array:
        """A row's own ids, whole, with no special tokens or padding.

        Args:
            number: The row's number, from 0, or from -1 for the last.
        """
        return self._store.gather(*self._extents(operator.index(number))[1:])[0]

    @functools.cached_property
    def _template(self) -> Template:
        parts = [*self._store.tokenizer["before"], FIRST, *self._store.tokenizer["after"]]
        single = np.array([(part, 0) for part in parts], np.int64)
        return Template(single, single)

    def __getitem__(self, rows: Any) -> dict[str, Any]:
        numbers, starts, lengths = self._extents(rows)
        needed = _BYTES_PER_PLACE * len(numbers) * self.max_length
        batch = None
        if needed <= _memory_bytes():  # beyond it, the system may end us instead of refusing
            with suppress(MemoryError):
                batch = self._batch(numbers, starts, lengths)
        if batch is None:
            raise InputError(
                f"{len(numbers):,} rows of max_length={self.max_length:,} tokens need about "
                f"{needed / 1e9:,.1f} GB, which does not fit in memory. Take fewer rows at a time, "
                "or give a smaller max_length, to which longer rows are cut."
            )
        is_one = not isinstance(rows, slice) and np.ndim(rows) == 0
        return {name: values[0] for name, values in batch.items()} if is_one else batch

    def _batch(self, numbers: Array, starts: Array, lengths: Array) -> dict[str, Array]:
        store = self._store
        room = self.max_length - self._template.special_count(False)
        starts, lengths = store.cut(starts, lengths, room)
        ids, places = store.gather(starts, lengths)
        padding = (store.tokenizer["pad_id"], store.tokenizer["padding_side"] == "left")
        laid = lay_out(
            ids, single_windows(places, lengths), self._template, self.max_length, *padding
        )
        shape = (len(numbers), self.max_length)
        batch = {
            "input_ids": laid.ids.reshape(shape),
            "attention_mask": (laid.sources != PAD).astype(np.int32).reshape(shape),
        }
        if store.labels is not None:
            batch["labels"] = np.array(store.labels[numbers])
        return batch


def _memory_bytes() -> float:
    """The machine's memory, where the system tells."""
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        return float("inf")


def _row_encoder(tokenizer: Tokenizer, splits: bool | None, threads: int | None) -> RowEncoder:
    splits = splits is None or check_switch("split_special_tokens", splits)
    return RowEncoder(check_tokenizer(tokenizer), splits, threads)


def _joined(blocks: list[tuple[Array, Extents]]) -> tuple[Array, Extents]:
    """Blocks that have no breaks, as one."""
    ids = np.concatenate([np.zeros(0, np.int32), *(ids for ids, _ in blocks)])
    parts, none = [part for _, part in blocks], np.zeros(0, np.int64)
    placed = list(zip(offsets_of([part.tokens for part in parts]), parts, strict=False))
    row_ends = np.concatenate([none, *(at + part.row_ends for at, part in placed)])
    starts = np.concatenate([none, *(at + part.sentence_starts for at, part in placed)])
    spelt = sum(part.spelt_special_tokens for part in parts)
    return ids, Extents(len(ids), row_ends, none, starts, spelt)


def _checked_labels(labels: Any, rows: int) -> Array | None:
    if labels is None:
        return None
    try:
        array = np.array(list(labels))
    except (TypeError, ValueError):
        raise InputError("labels must have a number, or equally many, for each text.") from None
    if array.dtype.kind not in "biuf":
        raise InputError("labels must be numbers: map their names to ids first.")
    if len(array) != rows:
        raise InputError(f"There are {rows:,} texts, but {len(array):,} labels.")
    return array.astype(np.float32 if array.dtype.kind == "f" else np.int64)


_SHARD = OutputKind("a shard", lambda file: True)  # in our own hidden folder; tasks may run twice


def _write_shard(
    job: RowEncoder, blocks: Iterator[tuple[Array, Extents]], path: Path
) -> Iterator[Extents]:
    with NpyWriter(path, id_type(len(job.blueprint.vocabulary))) as shard:
        for ids, extents in blocks:
            shard.append(ids)
            yield extents


def _encode_part(shared: tuple[RowEncoder, Path, int], part: Corpus, number: int) -> list[Extents]:
    job, folder, shards = shared
    if not folder.is_dir():
        raise InputError(f"The workers must share the folder {folder.parent} with this machine.")
    with new_file(folder / shard_name(number, shards), _SHARD) as path:
        return list(_write_shard(job, job.of_corpus(part), path))
