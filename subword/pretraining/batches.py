"""Batches for pre-training: masked ones for encoders, and plain ones for decoders.

Both are a shuffled stream in which any step can be computed on its own.
"""

import copy
import dataclasses
import functools
import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.encoding.calls.padding import as_tensor, check_pad_id, tensor_kind
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_switch,
    import_torch,
)
from subword.native.arrays import Array
from subword.native.random import random_key, shuffled
from subword.pretraining.attention import BlockMask, block_mask_for
from subword.pretraining.dataset import TokenDataset, warn_if_much_is_unknown
from subword.pretraining.examples import Examples, LineExamples, Recipe
from subword.pretraining.indexed import ExampleDataset
from subword.pretraining.interleaving import interleaved
from subword.pretraining.masking import Masker
from subword.pretraining.options import (
    ExampleOptions,
    MaskingOptions,
    MaskRate,
    OrderOptions,
    explains_unknown_options,
    options_of,
)
from subword.pretraining.packed import CausalExamples, DocumentExamples, PackedExamples
from subword.pretraining.pairs import PairExamples
from subword.pretraining.running import document_marks, line_end_of, separator_marks
from subword.stored.pickles import Pickled, Values, field_values
from subword.tokenizer import Tokenizer

# The values of `examples`. A new kind is a subclass of `Examples`, and a line here.
EXAMPLE_KINDS: dict[str, type[Examples]] = {
    "lines": LineExamples,
    "packed": PackedExamples,
    "documents": DocumentExamples,
    "pairs": PairExamples,
}
CAUSAL_KINDS: dict[str, type[Examples]] = {"packed": CausalExamples, "documents": DocumentExamples}


class Packing(NamedTuple):
    """What the examples' numbers stand for in one epoch."""

    examples: Examples
    order: Array | None  # in a mixture, the example that has each number

    @property
    def size(self) -> int:
        if self.order is None:
            return self.examples.copies * len(self.examples)
        return len(self.order)

    def batch(self, numbers: Array) -> dict[str, Array]:
        if self.order is None:
            return self.examples.batch(numbers % len(self.examples))
        return self.examples.batch(self.order[numbers])


class Batches(Pickled, Iterator[dict[str, Any]]):
    """The order, the ranks and the resuming that `mlm_batches` and `causal_batches` share."""

    _kinds: dict[str, type[Examples]]
    _latest: tuple[int, Packing] | None = None  # of an epoch after the first

    def __init__(
        self,
        recipe: Recipe,
        order: OrderOptions,
        block_mask: BlockMask | None,
        return_tensors: str | None,
    ) -> None:
        if block_mask is not None and recipe.options.examples != "documents":
            raise InputError(
                f'block_mask is for examples="documents", not for "{recipe.options.examples}".'
            )
        self.recipe = recipe
        self._order = order
        self._block_mask = block_mask
        self._tensors = tensor_kind(return_tensors)
        self._rank, self._world_size = _rank_and_size(order)
        self.step = order.start_step
        self._is_fresh = True  # nothing has been asked of it yet
        self._is_over = False  # a loop has had its last batch, and has not been told
        self.num_examples = self._first.size
        if not self.steps_per_epoch:
            raise InputError(f"The dataset's {self.num_examples:,} examples do not make one step.")

    @functools.cached_property
    def _first(self) -> Packing:
        """A pickle leaves it out, and its copy plans it again."""
        return self._pack(0)

    @property
    def examples(self) -> Examples:
        """Those of the first epoch."""
        return self._first.examples

    def _pack(self, epoch: int) -> Packing:
        kind = self._kinds[self.recipe.options.examples]
        if self._order.shuffle and self._order.shuffle_documents and kind.packs_documents:
            examples = kind(self.recipe, self._key("documents", epoch))
        elif epoch:
            examples = self.examples
        else:
            examples = kind(self.recipe)
        if not self.recipe.store.is_mixed:
            return Packing(examples, None)
        key = self._key("order", epoch) if self._order.shuffle else None
        return Packing(examples, interleaved(examples.lanes(), examples.sizes, key))

    def _packing(self, epoch: int) -> Packing:
        if not epoch or self._order.fixed or not self._order.shuffle:
            return self._first
        latest = self._latest
        if latest is None or latest[0] != epoch:
            latest = self._latest = epoch, self._pack(epoch)
        return latest[1]

    def _finish(self, batch: dict[str, Array], numbers: Array, epoch: int, step: int) -> Values:
        """What becomes of a batch of examples at an `epoch` and a `step`."""
        raise NotImplementedError

    @property
    def _follows_group(self) -> bool:
        return self._order.rank is None and self._order.world_size is None

    @property
    def step_size(self) -> int:
        """The examples in a full step, over all ranks."""
        # The group may be younger than the batches, or be that of a process they were sent to.
        if self._follows_group:
            self._rank, self._world_size = _process_group() or (self._rank, self._world_size)
        return self._order.batch_size * self._world_size

    @property
    def steps_per_epoch(self) -> int:
        steps, rest = divmod(self.num_examples, self.step_size)
        return steps + 1 if rest and not self._order.drop_last else steps

    @property
    def depends_on_step(self) -> bool:
        """Whether an example would differ at another step of the same epoch."""
        return False

    def __len__(self) -> int:
        if self._order.epochs is None:
            raise InputTypeError("With epochs=None the batches never end. See steps_per_epoch.")
        return self._order.epochs * self.steps_per_epoch

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self._is_over = False
        return iter(self.__next__, None)  # which stays at its end, as an iterator must

    def __next__(self) -> dict[str, Any]:
        steps = self.steps_per_epoch
        epochs = math.inf if self._order.epochs is None else self._order.epochs
        in_loop = epochs * steps
        # A run of several epochs that is resumed at its end has nothing left to do.
        is_finished = self._is_fresh and epochs > 1 and self.step == in_loop
        self._is_fresh = False
        if self._is_over or is_finished or not in_loop:
            self._is_over = False
            raise StopIteration
        epoch, step = divmod(self.step, steps)
        numbers = self.in_order(self._places(step, steps), epoch)
        batch = self.batch_of(numbers, epoch, self.step, packed_in=epoch)
        self.step += 1
        self._is_over = self.step % in_loop == 0
        return batch

    def _places(self, step: int, steps: int) -> Array:
        """This rank's places in the epoch's order, at one of its `steps`.

        Every rank needs an example in the last step, or the others would wait for it. Any that are
        lacking come from the step before or, if that has none to spare, are the first again.
        """
        ranks = self._world_size
        size = self._order.batch_size * ranks
        start = step * size
        stop = min(start + size, self.num_examples)
        if self._order.batch_size > 1 and steps > 1 and not self._order.drop_last:
            latest = self.num_examples - ranks  # where the last step must have begun
            start = min(start, latest)
            if step < steps - 1:
                stop = min(stop, latest)
        stop = max(stop, start + ranks)
        if self.recipe.store.is_mixed:  # its sources take turns, so a rank might get only one
            share = (self._rank + random_key("ranks", step)) % ranks
            size = stop - start
            places = np.arange(start + size * share // ranks, start + size * (share + 1) // ranks)
        else:
            places = np.arange(start + self._rank, stop, ranks)
        return places % self.num_examples

    def in_order(self, places: Array, epoch: int) -> Array:
        """The numbers of the examples at some `places` of the order of an `epoch`."""
        if not self._order.shuffle or self.recipe.store.is_mixed:  # whose packing has the order
            return places
        return shuffled(places, self.num_examples, self._key("order", epoch))

    def _key(self, purpose: str, epoch: int) -> int:
        return random_key(purpose, self._order.seed, 0 if self._order.fixed else epoch)

    def batch_of(self, numbers: Array, epoch: int, step: int, packed_in: int) -> dict[str, Any]:
        """The examples that have these `numbers` in the epoch `packed_in`.

        They are masked as at an `epoch` and a `step` of the run.
        """
        batch = self._finish(self._packing(packed_in).batch(numbers), numbers, epoch, step)
        if self._block_mask is not None:
            self._block_mask.apply(batch)
        if self._tensors == "pt":
            return {name: _in_torch(values) for name, values in batch.items()}
        return batch

    def as_dataset(self) -> ExampleDataset:
        """The same examples as a map-style dataset, for `Trainer` or a `DataLoader`.

        The loader then decides the order, the batch size, the ranks and the number of epochs.
        """
        if self._world_size != 1 and not self._follows_group:
            raise InputError(
                "A dataset's loader shares it out among the ranks. Leave out rank and world_size, "
                "and give as batch_size the examples in a step of all ranks together."
            )
        alone = copy.copy(self)
        alone._order = dataclasses.replace(self._order, rank=0, world_size=1)  # noqa: SLF001
        alone._rank, alone._world_size = 0, 1  # noqa: SLF001
        return ExampleDataset(alone)

    def __copy__(self) -> Self:
        """It shares the dataset's arrays and the plan."""
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def plain_values(self) -> Values:
        return {
            "recipe": self.recipe.plain_values(),
            "order": field_values(self._order),
            "block_mask": None if self._block_mask is None else tuple(self._block_mask),
            "return_tensors": self._tensors,
            "num_examples": self.num_examples,
            "ranks": (self._rank, self._world_size),
            "step": self.step,
            "is_fresh": self._is_fresh,
            "is_over": self._is_over,
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        batches = object.__new__(cls)
        batches.recipe = Recipe.from_plain_values(values["recipe"])
        batches._order = OrderOptions(**{"shuffle_documents": False} | values["order"])
        block_mask = values.get("block_mask")
        batches._block_mask = None if block_mask is None else BlockMask(*block_mask)
        batches._tensors = values["return_tensors"]
        batches.num_examples = values["num_examples"]
        batches._rank, batches._world_size = values["ranks"]
        batches.step = values["step"]
        batches._is_fresh = values["is_fresh"]
        batches._is_over = values["is_over"]
        return batches


def _in_torch(values: Array | dict[str, Array]) -> Any:
    if isinstance(values, dict):
        return {name: _in_torch(each) for name, each in values.items()}
    if values.dtype.kind in "bf":
        return import_torch().from_numpy(values)
    return as_tensor(values, "pt")


def _process_group() -> tuple[int, int] | None:
    """This process's rank in torch's group, and its size. A program with one has imported torch."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is None or not distributed.is_available() or not distributed.is_initialized():
        return None
    return distributed.get_rank(), distributed.get_world_size()


def _rank_and_size(order: OrderOptions) -> tuple[int, int]:
    """What was not given comes from the process group."""
    group_rank, group_size = _process_group() or (0, 1)
    size = order.world_size or group_size
    if order.rank is not None:
        return check_int("rank", order.rank, 0, size - 1), size
    if size == 1:
        return 0, 1
    if group_size not in (1, size):
        raise InputError(f"The process group has {group_size} ranks, not {size}: give rank too.")
    return group_rank, size


class MLMBatches(Batches):
    """Masked batches over a `TokenDataset`.

    A `for` loop reads `epochs` epochs, and the next loop reads the next ones. `len()` is the steps
    in a whole loop.

    An example's mask depends only on the seed, the epoch and the example, and on the step if the
    rate follows a schedule. So ranks share out the same examples, and a run that starts at
    `start_step` gets the batches that it would have had.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in an example, with special tokens and padding.
        examples: "lines" for an example for each line, or several for a long one; "packed" for
            running text in full examples; "documents" for whole documents, several in an example,
            with `position_ids`; or "pairs" for next-sentence prediction.
        block_mask: For "documents": whether `attention_mask` and `position_ids` keep them apart in
            a model of transformers. Give the model's config in place of True if it has sliding
            windows, as ModernBERT has. True counts positions as RoBERTa does if the tokenizer has
            RoBERTa's special tokens, and a config says how its model counts them.
        truncate: Whether a long line is cut to one example, and the rest of it dropped.
        separator: Whether packed text has `sep_token`, or else `eos_token`, between documents.
        max_random_next: Pairs are refused if a greater share of them has a random second segment.
        short_seq_prob: How often a document's pairs aim for a random, shorter length.
        dupe_factor: The passes over the text in an epoch; by default 10 for pairs, else 1.
        field_names: "transformers", or "google" for the features of BERT's TFRecords.
        mask_rate: The share of an example's eligible tokens that become targets, rounded up or down
            at random, and at least one. For a schedule, give the rates at some steps, such as
            `{0: 0.3, 10_000: 0.15}`, which are joined by straight lines; or a function of the step.
        whole_word: Whether a word's tokens are chosen together.
        mask_share: The share of the targets that become the mask token.
        random_share: The share that become a random token, which is never a special or a spare
            one. The rest stay as they are.
        max_predictions: The most targets in an example.
        span_length: Choose spans of this mean length: in tokens, or in words with `whole_word`.
        batch_size: The examples in a batch of one rank.
        seed: Decides the order and the masks.
        epochs: The epochs in one loop. None goes on for ever.
        shuffle: Whether each epoch has an order of its own.
        shuffle_documents: Whether `shuffle` also puts the documents in a new order before they are
            packed, so that each epoch has other examples.
        fixed: Whether every epoch is the first again, as validation needs.
        drop_last: Whether an epoch's last step is left out if it is not full.
        rank: This process's number, from 0. By default, its rank in torch's process group.
        world_size: The number of processes, which share out each step's examples. By default,
            the size of torch's process group, or 1 if there is none.
        start_step: Resume here, with the batches that an unbroken run would have had.
        return_tensors: "np" or "pt".

    Attributes:
        step: The next step.
        steps_per_epoch: The same on every rank.
        num_examples: The examples in an epoch, over all ranks.
    """

    _kinds = EXAMPLE_KINDS

    @explains_unknown_options
    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = 128,
        examples: str = "lines",
        block_mask: Any = False,
        truncate: bool = False,
        separator: bool = True,
        max_random_next: float = 0.9,
        short_seq_prob: float = 0.1,
        dupe_factor: int | None = None,
        field_names: str = "transformers",
        mask_rate: MaskRate = 0.15,
        whole_word: bool = False,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
        span_length: float | None = None,
        batch_size: int = 32,
        seed: int = 0,
        epochs: int | None = 1,
        shuffle: bool = True,
        shuffle_documents: bool = True,
        fixed: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        given = locals()
        _check_dataset("mlm_batches", dataset, tokenizer)
        check_choice("examples", examples, EXAMPLE_KINDS)
        options = ExampleOptions(**options_of(ExampleOptions, given))
        order = OrderOptions(**options_of(OrderOptions, given))
        self._masker = Masker(tokenizer, seed=seed, **options_of(MaskingOptions, given))
        if fixed and self.depends_on_step:
            raise InputError("fixed=True keeps the same masks, so mask_rate cannot be a schedule.")
        blocks = block_mask_for(block_mask, tokenizer, is_causal=False)
        if blocks is not None and field_names == "google":
            raise InputError('block_mask is for field_names="transformers", not for "google".')

        recipe = _masked_recipe(dataset, tokenizer, options, order)
        super().__init__(recipe, order, blocks, return_tensors)
        self._predictions = None  # how many targets Google's features list
        if field_names == "google":
            self._predictions = self._masker.most_targets(self.examples.room)
        warn_if_much_is_unknown(dataset.store, tokenizer)

    @property
    def depends_on_step(self) -> bool:
        return self._masker.options.has_schedule

    def _finish(self, batch: dict[str, Array], numbers: Array, epoch: int, step: int) -> Values:
        key = self._key("masks", epoch)
        batch["labels"], _ = self._masker.mask_in_place(batch["input_ids"], key, numbers, step)
        if "next_sentence_label" in batch:  # it comes last, as in the model's arguments
            batch["next_sentence_label"] = batch.pop("next_sentence_label")
        if self._predictions is not None:
            return _with_googles_names(batch, self._predictions)
        return batch

    def plain_values(self) -> Values:
        return super().plain_values() | {"masker": self._masker, "predictions": self._predictions}

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        batches = super().from_plain_values(values)
        batches._masker = values["masker"]  # noqa: SLF001
        batches._predictions = values["predictions"]  # noqa: SLF001
        return batches


def _masked_recipe(
    dataset: TokenDataset, tokenizer: Tokenizer, options: ExampleOptions, order: OrderOptions
) -> Recipe:
    kind = EXAMPLE_KINDS[options.examples]
    specials = tokenizer.num_special_tokens_to_add(pair=kind.sequences == 2)
    check_int("max_length", options.max_length, specials + kind.sequences)
    pad_id = check_pad_id(tokenizer.pad_token_id)
    marks = None
    if options.examples == "packed" and options.separator:
        marks = separator_marks(tokenizer, dataset.num_documents)
    lists_type_ids = "token_type_ids" in tokenizer.model_input_names
    return Recipe(
        store=dataset.store,
        options=options,
        seed=order.seed,
        line_end=line_end_of(tokenizer) if kind.joins_rows else None,
        pad_id=pad_id,
        marks=marks,
        pad_left=tokenizer.padding_side == "left",
        post_processor=tokenizer.blueprint.post_processor,
        has_type_ids=lists_type_ids or options.field_names == "google",
    )


def _with_googles_names(batch: dict[str, Array], predictions: int) -> dict[str, Array]:
    """The features of BERT's TFRecords, in which the targets are listed, and padded with 0."""
    examples, positions = np.nonzero(batch["labels"] != IGNORED)
    places = examples, np.arange(len(examples)) - examples.searchsorted(examples)
    renamed = {
        "input_ids": batch["input_ids"],
        "input_mask": batch["attention_mask"],
        "segment_ids": batch["token_type_ids"],
    }
    for name, values in (
        ("masked_lm_positions", positions.astype(np.int32)),
        ("masked_lm_ids", batch["labels"][examples, positions]),
        ("masked_lm_weights", np.ones(len(examples), np.float32)),
    ):
        renamed[name] = np.zeros((len(batch["labels"]), predictions), values.dtype)
        renamed[name][places] = values
    if "next_sentence_label" in batch:
        renamed["next_sentence_labels"] = batch["next_sentence_label"][:, None]
    if "position_ids" in batch:
        renamed["position_ids"] = batch["position_ids"]
    return renamed


class CausalBatches(Batches):
    """Batches for next-token prediction.

    Each document starts as the tokenizer's template does, as with `<s>`, and is followed by the end
    token, which is `eos_token` or else `sep_token`. Either is enough. `labels` is `input_ids`,
    unshifted as transformers' models take it, with -100 in the padding.

    Loops, the attributes and the other options are as for `mlm_batches`.

    Args:
        max_length: The tokens in an example.
        examples: "packed" for running text in full examples; or "documents" for whole documents,
            several in an example. Then `position_ids` start again at each, and its first token
            has no label.
        start_token: Whether documents get the template's start.
    """

    _kinds = CAUSAL_KINDS

    @explains_unknown_options
    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = 1024,
        examples: str = "packed",
        block_mask: Any = False,
        start_token: bool = True,
        batch_size: int = 32,
        seed: int = 0,
        epochs: int | None = 1,
        shuffle: bool = True,
        shuffle_documents: bool = True,
        fixed: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        _check_dataset("causal_batches", dataset, tokenizer)
        order = OrderOptions(**options_of(OrderOptions, locals()))
        marks = document_marks(tokenizer)
        if not check_switch("start_token", start_token):
            marks = marks._replace(before=())
        if not marks.before and not marks.after:
            raise InputError(
                "Causal batches need a token to start or end each document, and have none. "
                "Train with <|endoftext|> among the special tokens, or set tokenizer.eos_token."
            )
        check_choice("examples", examples, CAUSAL_KINDS)
        starts = len(marks.before) if examples == "documents" else 0  # which every part has
        check_int("max_length", max_length, max(starts + 1, 2))
        pad_id = tokenizer.pad_token_id
        if pad_id is None:
            pad_id = (marks.after or marks.before)[0]
        recipe = Recipe(
            store=dataset.store,
            options=ExampleOptions(max_length, examples),
            seed=order.seed,
            line_end=line_end_of(tokenizer),
            pad_id=pad_id,
            marks=marks,
        )
        blocks = block_mask_for(block_mask, tokenizer, is_causal=True)
        super().__init__(recipe, order, blocks, return_tensors)
        warn_if_much_is_unknown(dataset.store, tokenizer)

    def _finish(self, batch: dict[str, Array], numbers: Array, epoch: int, step: int) -> Values:
        return with_causal_labels(batch)


def with_causal_labels(batch: dict[str, Array]) -> dict[str, Array]:
    """Nothing predicts the padding, nor the first token of a document."""
    labels = batch["input_ids"].astype(np.int64)
    if "position_ids" in batch:
        labels[batch["position_ids"] == 0] = IGNORED
    elif not batch["attention_mask"][:, -1].all():
        labels[batch["attention_mask"] == 0] = IGNORED
    return batch | {"labels": labels}


def _check_dataset(function: str, dataset: TokenDataset, tokenizer: Tokenizer) -> None:
    if not isinstance(dataset, TokenDataset):
        raise InputTypeError(f"{function} takes a TokenDataset, and then its tokenizer.")
    dataset.check_tokenizer(tokenizer)


mlm_batches = MLMBatches
causal_batches = CausalBatches
