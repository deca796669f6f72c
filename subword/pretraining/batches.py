"""A shuffled, masked stream of batches in which any step can be computed on its own."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from subword.encoding.calls.alignment import IGNORED
from subword.encoding.calls.layout import (
    FIRST_LENGTH,
    FIRST_START,
    PAD,
    SAMPLE,
    SECOND_LENGTH,
    SECOND_START,
    lay_out,
)
from subword.encoding.calls.tensors import as_tensor, check_pad_id, tensor_kind
from subword.encoding.tokenizer import Tokenizer
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_share,
    import_torch,
)
from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.dataset import TokenDataset
from subword.pretraining.examples import KINDS, Examples, LineExamples, PackedExamples
from subword.pretraining.masking import Masker
from subword.pretraining.pairs import plan_pairs

MAX_LENGTH = 1 << 20
_DUPE_FACTOR_OF_PAIRS = 10


class MLMBatches(Iterator[dict[str, Any]]):
    """An iterator of masked batches over a `TokenDataset`. docs/pretraining.md has the options.

    An example's mask depends only on the seed, the epoch and the example. So ranks share out the
    same examples, and a run that starts at `start_step` gets the batches that it would have had.
    `epochs=None` goes on for ever. `step` is the next step, and `steps_per_epoch` is the same on
    every rank.
    """

    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        batch_size: int = 32,
        max_length: int = 128,
        examples: str = "lines",
        mask_rate: float = 0.15,
        whole_word: bool = False,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
        short_seq_prob: float = 0.1,
        dupe_factor: int | None = None,
        seed: int = 0,
        epochs: int | None = 1,
        shuffle: bool = True,
        drop_last: bool = False,
        rank: int = 0,
        world_size: int = 1,
        start_step: int = 0,
        field_names: str = "transformers",
        return_tensors: str = "np",
    ) -> None:
        if not isinstance(dataset, TokenDataset):
            raise InputTypeError("mlm_batches takes a TokenDataset, and then its tokenizer.")
        dataset._check_tokenizer(tokenizer)
        check_choice("examples", examples, KINDS)
        check_choice("field_names", field_names, ("transformers", "google"))
        self._store, self._blueprint = dataset._store, tokenizer.blueprint
        self._pad_id, self._tensors = (
            check_pad_id(tokenizer.pad_token_id),
            tensor_kind(return_tensors),
        )
        shares = {"mask_share": mask_share, "random_share": random_share}
        self._masker = Masker(
            tokenizer, mask_rate, whole_word, seed, max_predictions=max_predictions, **shares
        )
        self._seed, self._shuffle, self._are_pairs = seed, shuffle, examples == "pairs"
        self._batch_size = check_int("batch_size", batch_size, 1)
        self._world_size = check_int("world_size", world_size, 1)
        self._rank = check_int("rank", rank, 0, world_size - 1)
        self.step = check_int("start_step", start_step, 0, 2**62)

        specials = tokenizer.num_special_tokens_to_add(self._are_pairs)
        self._width = check_int(
            "max_length", max_length, specials + 1 + self._are_pairs, MAX_LENGTH
        )
        if dupe_factor is None:
            dupe_factor = _DUPE_FACTOR_OF_PAIRS if self._are_pairs else 1
        copies, room = check_int("dupe_factor", dupe_factor, 1, 10_000), max_length - specials
        self._examples: Examples
        if self._are_pairs:
            shortness = check_share("short_seq_prob", short_seq_prob)
            self._examples, copies = plan_pairs(self._store, room, shortness, copies, seed), 1
        else:
            self._examples = (LineExamples if examples == "lines" else PackedExamples)(
                self._store, room
            )
        self.num_examples = copies * len(self._examples)
        self._predictions = None
        if field_names == "google":  # a whole word may be longer than its row's quota
            most = room if whole_word else math.ceil(mask_rate * room)
            self._predictions = max_predictions or most

        # A last step that would leave some rank without a row is dropped on all of them.
        self.steps_per_epoch, rest = divmod(self.num_examples, batch_size * world_size)
        self.steps_per_epoch += rest >= world_size and not drop_last
        if not self.steps_per_epoch:
            raise InputError(f"The dataset's {self.num_examples:,} examples do not make one step.")
        self._stop = (
            math.inf if epochs is None else check_int("epochs", epochs, 0) * self.steps_per_epoch
        )

    def __next__(self) -> dict[str, Any]:
        if self.step >= self._stop:
            raise StopIteration
        epoch, step = divmod(self.step, self.steps_per_epoch)
        size = self._batch_size * self._world_size
        stop = min((step + 1) * size, self.num_examples)
        numbers = np.arange(step * size + self._rank, stop, self._world_size)
        if self._shuffle:
            numbers = shuffled(numbers, self.num_examples, random_key("order", self._seed, epoch))
        batch = self._batch(numbers, random_key("masks", self._seed, epoch))
        self.step += 1
        if self._predictions is not None:
            batch = _with_googles_names(batch, self._predictions)
        if self._tensors != "pt":
            return batch
        floats = import_torch().from_numpy
        return {
            k: floats(v) if v.dtype.kind == "f" else as_tensor(v, "pt") for k, v in batch.items()
        }

    def _batch(self, numbers: Array, key: int) -> dict[str, Array]:
        windows = np.array(self._examples[numbers % len(self._examples)])
        starts, lengths = [FIRST_START, SECOND_START], [FIRST_LENGTH, SECOND_LENGTH]
        wanted = windows[:, lengths].ravel()
        if not self._are_pairs:
            wanted[1::2] = 0
        ids, places = self._store.gather(windows[:, starts].ravel(), wanted)
        windows[:, starts] = places.reshape(-1, 2)
        pad_left = self._blueprint.padding_side == "left"
        rows = lay_out(ids, windows, self._blueprint.template, self._width, self._pad_id, pad_left)
        shape = (len(numbers), self._width)
        batch = {
            "input_ids": rows.ids.reshape(shape),
            "token_type_ids": rows.type_ids.reshape(shape),
            "attention_mask": (rows.sources != PAD).astype(np.int32).reshape(shape),
        }
        batch["labels"] = self._masker._mask(batch["input_ids"], key, numbers)
        if self._are_pairs:
            batch["next_sentence_label"] = windows[:, SAMPLE].copy()
        return batch


mlm_batches = MLMBatches


def _with_googles_names(batch: dict[str, Array], predictions: int) -> dict[str, Array]:
    """The features of BERT's TFRecords, in which the targets are listed, and padded with 0."""
    rows, positions = np.nonzero(batch["labels"] != IGNORED)
    places = rows, np.arange(len(rows)) - rows.searchsorted(rows)
    renamed = {
        "input_ids": batch["input_ids"],
        "input_mask": batch["attention_mask"],
        "segment_ids": batch["token_type_ids"],
    }
    for name, values in (
        ("masked_lm_positions", positions.astype(np.int32)),
        ("masked_lm_ids", batch["labels"][rows, positions]),
        ("masked_lm_weights", np.ones(len(rows), np.float32)),
    ):
        renamed[name] = np.zeros((len(batch["labels"]), predictions), values.dtype)
        renamed[name][places] = values
    if "next_sentence_label" in batch:
        renamed["next_sentence_labels"] = batch["next_sentence_label"][:, None]
    return renamed
