"""Batches for pre-training: masked ones for encoders, and plain ones for decoders."""

from typing import Self

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.encoding.calls.padding import check_pad_id
from subword.errors import InputError, InputTypeError, check_choice, check_int, check_switch
from subword.native.arrays import Array
from subword.pretraining.dataset import TokenDataset, warn_if_much_is_unknown
from subword.pretraining.documents import DocumentExamples
from subword.pretraining.examples import Examples, LineExamples, Recipe
from subword.pretraining.masking import Masker
from subword.pretraining.options import (
    ExampleOptions,
    MaskRate,
    OrderOptions,
    explains_unknown_options,
)
from subword.pretraining.packed import CausalExamples, PackedExamples, causal_marks
from subword.pretraining.pairs import PairExamples
from subword.pretraining.stream import Batches
from subword.pretraining.text import line_end_of
from subword.stored.pickles import Values
from subword.tokenizer import Tokenizer

# The values of `examples`. A new kind is a subclass of `Examples`, and a line here.
EXAMPLE_KINDS: dict[str, type[Examples]] = {
    "lines": LineExamples,
    "packed": PackedExamples,
    "documents": DocumentExamples,
    "pairs": PairExamples,
}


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
        truncate: Whether a long line is cut to one example, and the rest of it dropped.
        separator: Whether packed text has `sep_token`, or else `eos_token`, between documents.
        max_random_next: Pairs are refused if a greater share of them has a random second segment.
        short_seq_prob: How often a document's pairs aim for a random, shorter length.
        dupe_factor: The passes over the text in an epoch; by default 10 for pairs, else 1.
        field_names: "transformers", or "google" for the features of BERT's TFRecords.
        mask_rate: The share of the tokens that become targets, or a schedule, as for `Masker`.
        whole_word: Whether a word's tokens are chosen together.
        mask_share: The share of the targets that become the mask token.
        random_share: The share that become a random token. The rest stay as they are.
        max_predictions: The most targets in an example.
        span_length: Choose spans of this mean length: in tokens, or in words with `whole_word`.
        batch_size: The examples in a batch of one rank.
        seed: Decides the order and the masks.
        epochs: The epochs in one loop. None goes on for ever.
        shuffle: Whether each epoch has an order of its own.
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

    @explains_unknown_options
    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = 128,
        examples: str = "lines",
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
        fixed: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        _check_dataset("mlm_batches", dataset, tokenizer)
        check_choice("examples", examples, EXAMPLE_KINDS)
        options = ExampleOptions(
            max_length=max_length,
            examples=examples,
            truncate=truncate,
            separator=separator,
            max_random_next=max_random_next,
            short_seq_prob=short_seq_prob,
            dupe_factor=dupe_factor,
            field_names=field_names,
        )
        order = OrderOptions(
            batch_size=batch_size,
            seed=seed,
            epochs=epochs,
            shuffle=shuffle,
            fixed=fixed,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            start_step=start_step,
        )
        self._masker = Masker(
            tokenizer,
            mask_rate=mask_rate,
            whole_word=whole_word,
            seed=seed,
            mask_share=mask_share,
            random_share=random_share,
            max_predictions=max_predictions,
            span_length=span_length,
        )
        if fixed and self.depends_on_step:
            raise InputError("fixed=True keeps the same masks, so mask_rate cannot be a schedule.")

        super().__init__(_masked_recipe(dataset, tokenizer, options, order), order, return_tensors)
        self._predictions = None  # how many targets Google's features list
        if field_names == "google":
            self._predictions = self._masker.most_targets(self.examples.room)
        warn_if_much_is_unknown(dataset.store, tokenizer)

    @property
    def depends_on_step(self) -> bool:
        return self._masker.options.has_schedule

    def _plan(self) -> Examples:
        return EXAMPLE_KINDS[self.recipe.options.examples](self.recipe)

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        batch = self.examples.batch(numbers % len(self.examples))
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
    lists_type_ids = "token_type_ids" in tokenizer.model_input_names
    return Recipe(
        store=dataset.store,
        options=options,
        seed=order.seed,
        line_end=line_end_of(tokenizer) if kind.joins_rows else None,
        pad_id=check_pad_id(tokenizer.pad_token_id),
        marks=kind.marks_for(dataset.store, tokenizer, options),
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
    """Batches for next-token prediction: running text, in full examples.

    Each document starts as the tokenizer's template does, as with `<s>`, and is followed by the end
    token, which is `eos_token` or else `sep_token`. Either is enough. Only the corpus's last
    example is padded. `labels` is `input_ids`, unshifted as transformers' models take it, with -100
    in the padding.

    A `for` loop reads `epochs` epochs, and the next loop reads the next ones. `len()` is the steps
    in a whole loop.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in an example.
        start_token: Whether documents get the template's start.
        batch_size: The examples in a batch of one rank.
        seed: Decides the order.
        epochs: The epochs in one loop. None goes on for ever.
        shuffle: Whether each epoch has an order of its own.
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

    @explains_unknown_options
    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = 1024,
        start_token: bool = True,
        batch_size: int = 32,
        seed: int = 0,
        epochs: int | None = 1,
        shuffle: bool = True,
        fixed: bool = False,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        return_tensors: str = "np",
    ) -> None:
        _check_dataset("causal_batches", dataset, tokenizer)
        order = OrderOptions(
            batch_size=batch_size,
            seed=seed,
            epochs=epochs,
            shuffle=shuffle,
            fixed=fixed,
            drop_last=drop_last,
            rank=rank,
            world_size=world_size,
            start_step=start_step,
        )
        marks = causal_marks(tokenizer, check_switch("start_token", start_token))
        pad_id = tokenizer.pad_token_id
        if pad_id is None:
            pad_id = (marks.after or marks.before)[0]
        recipe = Recipe(
            store=dataset.store,
            options=ExampleOptions(check_int("max_length", max_length, 2), examples="packed"),
            seed=order.seed,
            line_end=line_end_of(tokenizer),
            pad_id=pad_id,
            marks=marks,
        )
        super().__init__(recipe, order, return_tensors)
        warn_if_much_is_unknown(dataset.store, tokenizer)

    def _plan(self) -> Examples:
        return CausalExamples(self.recipe)


def _check_dataset(function: str, dataset: TokenDataset, tokenizer: Tokenizer) -> None:
    if not isinstance(dataset, TokenDataset):
        raise InputTypeError(f"{function} takes a TokenDataset, and then its tokenizer.")
    dataset.check_tokenizer(tokenizer)


mlm_batches = MLMBatches
causal_batches = CausalBatches
