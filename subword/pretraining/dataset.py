"""A tokenized corpus that is indexed like a list, and need not fit in memory."""

import functools
import operator
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from subword.cluster import map_in_order
from subword.encoding.calls.layout import PAD, lay_out, single_windows
from subword.encoding.calls.template import FIRST, Template
from subword.encoding.corpus import CorpusEncoder
from subword.encoding.engine.encoder import Lines
from subword.encoding.files.fingerprints import has_fingerprint
from subword.encoding.tokenizer import Tokenizer, check_tokenizer
from subword.errors import InputError, RowError, check_choice, check_int
from subword.native.arrays import Array
from subword.output import PARTIAL, OutputKind, PathLike, check_folder, new_file
from subword.pretraining.npy import NpyWriter
from subword.pretraining.store import (
    DATASET,
    LABELS,
    Store,
    describe_tokenizer,
    id_type,
    new_store,
    shard_name,
)
from subword.progress import track
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import check_iterable


class TokenDataset:
    """Rows of ids, grouped into documents. Make one with `from_texts`, `from_corpus` or `open`.

    `dataset[i]` gives int32 `input_ids` with special tokens and `attention_mask`, both
    `max_length` long, and `labels` if there are any. A slice or a list of rows gives a batch.
    `max_length` is by default what the longest row needs, up to the tokenizer's limit.

    Args:
        store: The arrays, which the three class methods make.
        max_length: The length of the rows that indexing gives.
    """

    def __init__(self, store: Store, max_length: int | None = None) -> None:
        self._store, described = store, store.tokenizer
        specials = len(described["before"]) + len(described["after"])
        if max_length is None:
            needed = store.longest_row + specials
            max_length = max(min(needed, described["model_max_length"]), specials)
        self.max_length = check_int("max_length", max_length, specials)

    @classmethod
    def from_texts(
        cls,
        texts: Iterable[str],
        tokenizer: Tokenizer,
        labels: Any = None,
        *,
        max_length: int | None = None,
        documents: str = "blank-lines",
    ) -> "TokenDataset":
        """In memory, with a row for each text.

        Args:
            texts: The strings, or a `Corpus`, whose own `documents` is obeyed.
            tokenizer: What encodes them.
            labels: A number, or equally many, for each text.
            max_length: The length of the rows that indexing gives.
            documents: What a document is: the texts between "blank-lines", or each of the
                "records".
        """
        check_iterable(texts)
        check_choice("documents", documents, ("blank-lines", "records"))
        described = describe_tokenizer(check_tokenizer(tokenizer))
        if isinstance(texts, Corpus) and texts.rows_are_documents:
            documents = "records"
        texts = list(texts)
        rows = tokenizer.encode_batch(texts, add_special_tokens=False)
        is_blank = np.array([not text.strip() for text in texts], bool)
        may_start = documents == "records" or np.concatenate(([True], is_blank))[:-1]
        starts = np.flatnonzero(~is_blank & may_start)
        edges = np.unique([0, *starts[1:], len(texts)])
        longest, labels = int(rows.lengths.max(initial=0)), _checked_labels(labels, len(texts))
        store = Store(described, [len(rows.ids)], rows.row_offsets, edges, longest, labels)
        store.open_shards[0] = rows.ids.astype(id_type(len(tokenizer)))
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

        Args:
            corpus: Paths, or a `Corpus`, whose `documents` says what a document is.
            tokenizer: What encodes it.
            folder: Where to write. An earlier dataset there is replaced, and nothing else.
            split_special_tokens: Whether special tokens in the text are taken as plain text. By
                default, the tokenizer's setting.
            threads: By default, one for each core, up to 16.
            progress: Whether to show progress on standard error.
            client: A Dask client. Its workers write a shard each, so they must all see `folder`.
        """
        corpus = as_corpus(corpus)
        job = CorpusEncoder(check_tokenizer(tokenizer), split_special_tokens, threads)
        check_folder(folder, DATASET, corpus.sources)
        described = describe_tokenizer(job.blueprint)
        has_records = corpus.has_records and corpus.documents == "blank-lines"
        with (
            new_store(folder, described, has_records) as (partial, offsets, sizes),
            track(progress, "Encoding", corpus.size, "MB") as advance,
        ):
            if client is None:
                blocks = job.lines(corpus, advance)
                for part in _write_shard(job, blocks, partial / shard_name(0, 1)):
                    offsets.add(*part)
                sizes.append(offsets.tokens)
            else:
                parts = corpus.parts()
                shared = (job.for_workers(), partial.absolute(), len(parts))
                for piece, written in zip(
                    parts, map_in_order(client, _encode_part, shared, parts), strict=True
                ):
                    for part in written:
                        offsets.add(*part)
                    sizes.append(sum(tokens for tokens, _, _ in written))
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
        with new_store(folder, store.tokenizer, store.has_records) as (partial, offsets, sizes):
            sizes += np.diff(store.shard_offsets).tolist()
            for number in range(len(sizes)):
                np.save(partial / shard_name(number, len(sizes)), store.shard(number))
            offsets.add(self.num_tokens, store.row_offsets[1:], store.document_offsets)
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
        store, (numbers, starts, lengths) = self._store, self._extents(rows)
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
        is_one = not isinstance(rows, slice) and np.ndim(rows) == 0
        return {name: values[0] for name, values in batch.items()} if is_one else batch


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
_Part = tuple[int, Array, Array]  # a number of tokens, their row ends, and document breaks


def _write_shard(job: CorpusEncoder, blocks: Iterator[Lines], path: Path) -> Iterator[_Part]:
    with NpyWriter(path, id_type(len(job.blueprint.vocabulary))) as shard:
        for ids, row_ends, breaks in blocks:
            shard.append(ids)
            yield len(ids), row_ends, breaks


def _encode_part(shared: tuple[CorpusEncoder, Path, int], part: Corpus, number: int) -> list[_Part]:
    job, folder, shards = shared
    if not folder.is_dir():
        raise InputError(f"The workers must share the folder {folder.parent} with this machine.")
    with new_file(folder / shard_name(number, shards), _SHARD) as path:
        return list(_write_shard(job, job.lines(part), path))
