"""A tokenized corpus that is indexed like a list, and need not fit in memory."""

import functools
import operator
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from subword.cluster import map_in_order
from subword.encoding.framing import FIRST, Template, lay_out_batch, single_windows
from subword.errors import (
    InputError,
    InputTypeError,
    RowError,
    check_choice,
    check_int,
    check_share,
    check_switch,
    warn,
)
from subword.files.fingerprints import has_fingerprint
from subword.native.arrays import Array
from subword.output import PARTIAL, OutputKind, PathLike, check_folder, new_file, new_files
from subword.pretraining import selecting
from subword.pretraining.folders import (
    DATASET,
    Shard,
    StoreWriter,
    checksum_of,
    describe_tokenizer,
    open_store,
    save_store,
    shard_name,
    store_from_plain_values,
    store_writer,
)
from subword.pretraining.interleaving import row_order
from subword.pretraining.npy import NpyWriter
from subword.pretraining.options import check_seed
from subword.pretraining.rows import RowEncoder
from subword.pretraining.running import Marks, RunningText
from subword.pretraining.shards import WRITERS, export
from subword.pretraining.store import Extents, TokenStore, id_type
from subword.pretraining.views import View
from subword.progress import Advance
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import check_iterable, split_rows
from subword.stored.pickles import Pickled, Values
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.workers import ALL_CORES, Workers

_BYTES_PER_PLACE = 16  # while a batch is laid out: ids twice, types and the mask
_MUCH_UNKNOWN = 0.02
_SAMPLED_STRETCHES, _SAMPLED_LENGTH = 256, 256
_TOKENS_AT_ONCE = 1 << 20
_SHARD = OutputKind("a shard", lambda file: True)  # in our own hidden folder; tasks may run twice


class TokenDataset(Pickled):
    """Rows of ids, grouped into documents. Make one with `from_texts`, `from_corpus` or `open`.

    `dataset[i]` gives int32 `input_ids` with special tokens and `attention_mask`, both
    `max_length` long, and `labels` if there are any. A slice or a list of rows gives a batch.
    `max_length` is by default what the longest row needs, so that no row is cut.

    Args:
        store: The arrays, which the three class methods make.
        max_length: The length of the rows that indexing gives.
    """

    def __init__(self, store: TokenStore, max_length: int | None = None) -> None:
        self.store = store
        specials = len(store.tokenizer["before"]) + len(store.tokenizer["after"])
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
        encoder = _row_encoder(tokenizer, split_special_tokens)
        if isinstance(texts, Corpus):
            files = [list(split_rows(file.chunks(whole_code=True))) for file in texts.files()]
            rows = [row for file in files for row in file]
        else:
            rows = list(texts)
        end = encoder.end_token
        if end:
            rows = ["" if isinstance(row, str) and row.strip() == end else row for row in rows]
        ids, extents = encoder.of_texts(rows, ALL_CORES)

        is_blank = np.array([not row.strip() for row in rows], bool)
        if documents is None and isinstance(texts, Corpus):
            is_start = texts.document_starts(is_blank, map(len, files))
        elif documents == "blank-lines":
            is_start = ~is_blank & np.append(True, is_blank)[:-1]
        else:
            is_start = ~is_blank
        row_offsets = np.append(0, extents.row_ends)
        store = TokenStore.in_memory(
            tokenizer=describe_tokenizer(tokenizer),
            ids=ids.astype(id_type(len(tokenizer))),
            row_offsets=row_offsets,
            document_offsets=np.unique([0, *np.flatnonzero(is_start)[1:], len(rows)]),
            sentence_starts=extents.sentence_starts,
            labels=_checked_labels(labels, len(rows)),
            longest_row=int(np.diff(row_offsets).max(initial=0)),
            spelt_special_tokens=extents.spelt_special_tokens,
        )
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
        workers = Workers(threads, progress, client)
        corpus = as_corpus(corpus)
        encoder = _row_encoder(tokenizer, split_special_tokens)
        check_folder(folder, DATASET, corpus.sources)
        with (
            new_files(folder, DATASET) as partial,
            store_writer(partial, describe_tokenizer(tokenizer)) as writer,
            workers.track("Encoding", corpus.size, "MB") as advance,
        ):
            if workers.client is None:
                path = partial / shard_name(0, 1)
                shard = _write_shard(encoder, corpus, path, workers, writer.add, advance)
                writer.shards.append(shard)
            else:
                _write_on_cluster(encoder, corpus, partial, writer, workers, advance)
            if not writer.tokens:
                raise InputError("The corpus is empty: it has no tokens.")
        return cls.open(folder)

    @classmethod
    def open(
        cls, folder: PathLike, tokenizer: Tokenizer | None = None, *, max_length: int | None = None
    ) -> "TokenDataset":
        """Open a dataset on disk, memory-mapped.

        Args:
            folder: Where it was written.
            tokenizer: If given, it must be the one that made the dataset, but for special tokens
                that were appended since.
            max_length: The length of the rows that indexing gives.
        """
        dataset = cls(open_store(folder), max_length)
        if tokenizer is not None:
            dataset.check_tokenizer(tokenizer)
        return dataset

    def save(self, folder: PathLike) -> None:
        """Write the dataset, for `open`.

        A split or a mixture writes no ids that are on disk already, so keep the datasets that it
        was made from. If one has changed or is gone, opening it is an error.

        Args:
            folder: Where to write. An earlier dataset there is replaced, and nothing else.
        """
        save_store(self.store, folder)

    def split(self, share: float, seed: int = 0) -> tuple["TokenDataset", "TokenDataset"]:
        """Part the documents into those to train on and those to validate on. No id is copied.

        A document's side depends on its ids and the seed, so equal documents are on the same side,
        also when two datasets are split alike.

        Args:
            share: The chance that a document is in the second part.
            seed: Another seed holds other documents out.
        """
        if check_share("share", share) in (0, 1):
            raise InputError(f"share must be above 0 and below 1, not {share}.")
        rest, held_out = selecting.split(self.store, float(share), check_seed(seed))
        return TokenDataset(rest, self.max_length), TokenDataset(held_out, self.max_length)

    @classmethod
    def mix(
        cls, datasets: Iterable["TokenDataset"], weights: Iterable[float] | None = None
    ) -> "TokenDataset":
        """Several datasets of one tokenizer as one. No id is copied.

        Args:
            datasets: What to mix.
            weights: Each one's share of the tokens; they need not add up to 1. Nothing is left
                out, so datasets that are small for their share come several times, as `repeats`
                says. Without weights the datasets are joined, one after another.
        """
        given = []
        if not isinstance(datasets, TokenDataset) and np.iterable(datasets):
            given = list(datasets)
        if not given or not all(isinstance(each, TokenDataset) for each in given):
            raise InputTypeError("mix takes a list of one or more TokenDatasets.")
        mixture = selecting.mix([each.store for each in given], weights)
        return cls(mixture, max(each.max_length for each in given))

    def export(
        self,
        folder: PathLike,
        to: str,
        *,
        tokenizer: Tokenizer | None = None,
        start_token: bool = True,
        threads: int | None = None,
        progress: bool = False,
    ) -> list[str]:
        """Write the documents for another trainer, and return the paths of the files.

        Each has the start and the end token that it has in `causal_batches`.

        Args:
            folder: Where to write. An earlier export there is replaced, and nothing else.
            to: "megatron", "llmc", "datatrove", or "arrow" for the datasets library.
            tokenizer: The one that made the dataset. It is needed only if the dataset does not
                record its end token, or if you have set another since.
            start_token: Whether documents get the template's start.
            threads: By default, one for each core, up to 16.
            progress: Whether to show progress on standard error.
        """
        check_choice("to", to, WRITERS)
        workers = Workers(threads, progress)
        described = self.store.tokenizer
        if tokenizer is not None:
            self.check_tokenizer(tokenizer)
            described = describe_tokenizer(tokenizer)
        if "document_end" not in described:
            raise InputError(
                "The dataset does not record its end token. Give the tokenizer that made it too, "
                "as tokenizer= (--tokenizer)."
            )
        start = described["document_start"] if check_switch("start_token", start_token) else ()
        marks = Marks(tuple(start), tuple(described["document_end"]))
        if not marks.before and not marks.after:
            raise InputError(
                "An export needs a token to end each document, and the tokenizer has none. Train "
                "one with <|endoftext|> among the special tokens, and encode the corpus again. In "
                "Python, you can also set tokenizer.eos_token, and give tokenizer=."
            )
        text = RunningText(self.store, described["line_end"])
        return export(text, marks, folder, to, workers)

    def check_tokenizer(self, tokenizer: Tokenizer) -> None:
        """Raise an error unless a tokenizer gives the ids of the one that made the dataset."""
        made_by = self.store.tokenizer
        blueprint = check_tokenizer(tokenizer)
        size = made_by["size"]
        if len(blueprint.vocabulary) > size:  # special tokens that were appended change no id
            earlier = {t: id_ for t, id_ in blueprint.added.items() if id_ < size or not t.special}
            blueprint = replace(blueprint, added=earlier)
        is_same = has_fingerprint(blueprint, made_by["fingerprint"])
        if not is_same or len(blueprint.vocabulary) != size:
            raise InputError(
                f"The dataset was made with another tokenizer ({made_by['algorithm']}, "
                f"{size:,} entries), whose rules or tokens differ. Use that one, or encode the "
                "corpus again."
            )

    def plain_values(self) -> Values:
        return {"store": self.store.plain_values(), "max_length": self.max_length}

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        return cls(store_from_plain_values(values["store"]), values["max_length"])

    def __copy__(self) -> Self:
        """It shares the arrays, and does not open them again."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __len__(self) -> int:
        return len(self.store.row_offsets) - 1

    def __repr__(self) -> str:
        repeats = ""
        if self.repeats:
            repeats = ", repeats " + " and ".join(f"{times:,.2f}" for times in self.repeats)
        return (
            f"<TokenDataset: {len(self):,} rows, {self.num_documents:,} documents, "
            f"{self.num_tokens:,} tokens{repeats}>"
        )

    @property
    def num_tokens(self) -> int:
        """The number of ids, without special tokens."""
        return self.store.num_tokens

    @property
    def num_documents(self) -> int:
        """The number of documents."""
        return self.store.num_documents

    @property
    def repeats(self) -> tuple[float, ...]:
        """For a mixture, how many times it holds each dataset that was mixed. Otherwise empty."""
        return self.store.repeats if isinstance(self.store, View) else ()

    @property
    def spelt_special_tokens(self) -> int:
        """The number of places where the text spells a special token, and is taken as text.

        A split or a mixture gives the number in all the datasets that it was made from.
        """
        return self.store.spelt_special_tokens

    @functools.cached_property
    def _row_order(self) -> Array:
        return row_order(self.store)

    def _extents(self, rows: Any) -> tuple[Array, Array, Array]:
        """The numbers of some rows, and their starts and lengths in the flat ids."""
        if isinstance(rows, slice):
            numbers = np.arange(*rows.indices(len(self)))
        else:
            numbers = np.asarray(rows)
        if numbers.size and numbers.dtype.kind not in "iu":
            raise RowError(f"Rows are chosen by whole numbers, not by {rows!r}.")
        numbers = checked_numbers(numbers.astype(np.int64).reshape(-1), len(self), "row")
        if self.store.is_mixed:
            numbers = self._row_order[numbers]
        starts = np.array(self.store.row_offsets[numbers])
        return numbers, starts, np.array(self.store.row_offsets[numbers + 1]) - starts

    def row(self, number: int) -> Array:
        """A row's own ids, whole, with no special tokens or padding.

        Args:
            number: The row's number, from 0, or from -1 for the last.
        """
        _, starts, lengths = self._extents(operator.index(number))
        ids, _ = self.store.gather(starts, lengths)
        return ids

    @functools.cached_property
    def _template(self) -> Template:
        parts = [*self.store.tokenizer["before"], FIRST, *self.store.tokenizer["after"]]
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
        if isinstance(rows, slice) or np.ndim(rows) > 0:
            return batch
        return {name: values[0] for name, values in batch.items()}

    def _batch(self, numbers: Array, starts: Array, lengths: Array) -> dict[str, Array]:
        store = self.store
        room = self.max_length - self._template.special_count(False)
        starts, lengths = store.cut(starts, lengths, room)
        ids, places = store.gather(starts, lengths)
        windows = single_windows(places, lengths)
        pad_id = store.tokenizer["pad_id"]
        pad_left = store.tokenizer["padding_side"] == "left"
        batch = lay_out_batch(ids, windows, self._template, self.max_length, pad_id, pad_left)
        del batch["token_type_ids"]
        if store.labels is not None:
            batch["labels"] = np.array(store.labels[numbers])
        return batch


def checked_numbers(numbers: Array, size: int, noun: str) -> Array:
    """Indexes as a list takes them, counted from 0."""
    outside = numbers[(numbers < -size) | (numbers >= size)]
    if len(outside):
        raise RowError(f"There is no {noun} {outside[0]}: the dataset has {size:,}.")
    return numbers % max(size, 1)


def _memory_bytes() -> float:
    """The machine's memory, where the system tells."""
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, OSError, ValueError):
        return float("inf")


# Making one


def _row_encoder(tokenizer: Tokenizer, split_special_tokens: bool | None) -> RowEncoder:
    if split_special_tokens is None:
        split_special_tokens = True
    splits = check_switch("split_special_tokens", split_special_tokens)
    return RowEncoder(check_tokenizer(tokenizer), splits)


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


def _write_shard(
    encoder: RowEncoder,
    corpus: Corpus,
    path: Path,
    workers: Workers,
    add: Callable[[Extents], None],
    advance: Advance = lambda amount: None,
) -> Shard:
    """Write the ids, and hand all else to `add`, a block at a time."""
    with NpyWriter(path, id_type(len(encoder.blueprint.vocabulary))) as file:
        for ids, extents in encoder.of_corpus(corpus, workers, advance):
            file.append(ids)
            add(extents)
    return Shard(file.rows, checksum_of(path))


def _write_on_cluster(
    encoder: RowEncoder,
    corpus: Corpus,
    folder: Path,
    writer: StoreWriter,
    workers: Workers,
    advance: Advance,
) -> None:
    """Have a shard written for each part of the corpus."""
    parts = corpus.parts()
    shared = (encoder, workers.in_task, folder.absolute(), len(parts))
    results = map_in_order(workers.client, _encode_part, shared, parts)
    for part, (blocks, shard) in zip(parts, results, strict=True):
        for extents in blocks:
            writer.add(extents)
        writer.shards.append(shard)
        advance(part.size or 0)
    for leftover in list(folder.glob(f"{PARTIAL}*")):  # of workers that died
        leftover.unlink()


def _encode_part(
    shared: tuple[RowEncoder, Workers, Path, int], part: Corpus, number: int
) -> tuple[list[Extents], Shard]:
    encoder, workers, folder, shards = shared
    if not folder.is_dir():
        raise InputError(f"The workers must share the folder {folder.parent} with this machine.")
    blocks: list[Extents] = []
    with new_file(folder / shard_name(number, shards), _SHARD) as path:
        return blocks, _write_shard(encoder, part, path, workers, blocks.append)


# The unknown token, from which a model learns nothing


def unknown_share(store: TokenStore, tokenizer: Tokenizer, *, sample: bool = False) -> float:
    """The share among all tokens, or in a `sample` of stretches that are spread evenly."""
    blueprint = tokenizer.blueprint
    total = store.num_tokens
    if blueprint.model.unk_token is None or not total:
        return 0.0
    unknown = blueprint.vocabulary.ids[blueprint.model.unk_token]
    length = stride = _TOKENS_AT_ONCE
    if sample:
        length = _SAMPLED_LENGTH
        stride = max(total // _SAMPLED_STRETCHES, length)
    found = seen = 0
    for start in range(0, total, stride):
        ids, _ = store.gather(np.array([start]), np.array([min(length, total - start)]))
        found += int(np.count_nonzero(ids == unknown))
        seen += len(ids)
    return found / seen


def warn_if_much_is_unknown(store: TokenStore, tokenizer: Tokenizer) -> None:
    share = unknown_share(store, tokenizer, sample=True)
    if share >= _MUCH_UNKNOWN:
        warn(
            f"About {share:.0%} of the dataset's tokens are {tokenizer.blueprint.model.unk_token}: "
            "the vocabulary cannot spell this text. Train one on it, or extend this one, and "
            "encode the text again."
        )
