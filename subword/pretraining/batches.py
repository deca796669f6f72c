"""Batches for pre-training: masked ones for encoders, and plain ones for decoders."""

import functools
from typing import Any

import numpy as np

from subword.encoding.blueprint import Blueprint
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
from subword.encoding.calls.tensors import check_pad_id
from subword.encoding.tokenizer import Tokenizer
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_keywords,
    check_share,
    keywords_of,
    warn,
)
from subword.native.arrays import Array
from subword.native.random import random_key
from subword.pretraining import defaults
from subword.pretraining.dataset import TokenDataset
from subword.pretraining.documents import Frame, Pieces, lay_out_pieces
from subword.pretraining.examples import KINDS, plan_causal, plan_examples
from subword.pretraining.masking import Masker
from subword.pretraining.stream import Batches
from subword.pretraining.text import RunningText, line_end_of

LONGEST_ROW = 1 << 20
_DUPE_FACTOR_OF_PAIRS = 10
_NO_IDS = np.zeros(0, np.int32)
_ORDER_OPTIONS = keywords_of(Batches.__init__)
_MASKING_OPTIONS = keywords_of(Masker.__init__)[1:]


class MLMBatches(Batches):
    """An iterator of masked batches over a `TokenDataset`.

    An example's mask depends only on the seed, the epoch and the example, and on the step if the
    rate follows a schedule. So ranks share out the same examples, and a run that starts at
    `start_step` gets the batches that it would have had.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in a row, with special tokens and padding.
        examples: "lines" for a row for each line, cut to fit; "packed" for running text in full
            rows; "documents" for whole documents, several in a row, with `position_ids`; or
            "pairs" for next-sentence prediction.
        short_seq_prob: How often a document's pairs aim for a random, shorter length.
        dupe_factor: The passes over the text in an epoch; by default 10 for pairs, else 1.
        field_names: "transformers", or "google" for the features of BERT's TFRecords.
        **options: The masking options of `Masker`; and `batch_size`, `seed`, `epochs`, `shuffle`,
            `drop_last`, `rank`, `world_size`, `start_step` and `return_tensors`, as in `Batches`.
    """

    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = defaults.MAX_LENGTH,
        examples: str = "lines",
        short_seq_prob: float = defaults.SHORT_SEQ_PROB,
        dupe_factor: int | None = None,
        field_names: str = "transformers",
        **options: Any,
    ) -> None:
        own = keywords_of(MLMBatches.__init__)
        check_keywords(options, list(dict.fromkeys([*own, *_ORDER_OPTIONS, *_MASKING_OPTIONS])))
        _check_dataset("mlm_batches", dataset, tokenizer)
        check_choice("examples", examples, KINDS)
        check_choice("field_names", field_names, ("transformers", "google"))
        super().__init__(**{k: v for k, v in options.items() if k in _ORDER_OPTIONS})
        masking = {k: v for k, v in options.items() if k in _MASKING_OPTIONS}
        self._keep_layout(tokenizer.blueprint)
        self._masker, self._are_pairs = Masker(tokenizer, **masking), examples == "pairs"
        self._pad_id = check_pad_id(tokenizer.pad_token_id)

        specials = tokenizer.num_special_tokens_to_add(self._are_pairs)
        least = specials + 1 + self._are_pairs
        self._width = check_int("max_length", max_length, least, LONGEST_ROW)
        room = self._width - specials
        self._predictions = self._masker.most_targets(room) if field_names == "google" else None
        if dupe_factor is None:
            dupe_factor = _DUPE_FACTOR_OF_PAIRS if self._are_pairs else 1
        passes = check_int("dupe_factor", dupe_factor, 1, 10_000)
        is_unused = short_seq_prob is None and not self._are_pairs
        shortness = 0.0 if is_unused else check_share("short_seq_prob", short_seq_prob)
        if not self._are_pairs and shortness not in (0, defaults.SHORT_SEQ_PROB):
            warn("short_seq_prob has no effect here: it is for next-sentence pairs.")
        if examples in ("pairs", "documents"):
            _warn_of_joined_records(dataset, self._are_pairs)
        text = RunningText(dataset.store, None if examples == "lines" else line_end_of(tokenizer))
        plan = (examples, text, room, specials, shortness, passes, self._seed)
        self._follow(functools.partial(plan_examples, *plan), 1 if self._are_pairs else passes)

    def _keep_layout(self, blueprint: Blueprint) -> None:
        """Only this much of the tokenizer goes into a pickle, which each worker is sent."""
        self._template, self._pad_left = blueprint.template, blueprint.padding_side == "left"
        self._has_type_ids = "token_type_ids" in blueprint.model_input_names

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_plan" not in state:  # an older pickle, with the tokenizer and the examples in it
            self._keep_layout(state.pop("_blueprint"))
            planned = RunningText(state.pop("_store"), None), state.pop("_examples")
            state["_plan"] = functools.partial(tuple, planned)
        vars(self).update(state)

    @property
    def depends_on_step(self) -> bool:
        return self._masker.has_schedule

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        text, examples = self.planned
        chosen = examples[numbers % len(examples)]
        if isinstance(chosen, Pieces):
            batch = self._documents(text, chosen)
        else:
            batch = self._windows(text, np.array(chosen))
        key = random_key("masks", self._seed, epoch)
        batch["labels"], _ = self._masker.mask_in_place(batch["input_ids"], key, numbers, step)
        if self._are_pairs:
            batch["next_sentence_label"] = np.array(chosen[:, SAMPLE])
        return batch if self._predictions is None else _with_googles_names(batch, self._predictions)

    def _documents(self, text: RunningText, pieces: Pieces) -> dict[str, Array]:
        before, after = self._template.frame or (_NO_IDS, _NO_IDS)
        frame = Frame(before, after, self._pad_id, self._pad_left)
        batch = lay_out_pieces(text, pieces, frame, self._width)
        if self._has_type_ids or self._predictions is not None:
            batch["token_type_ids"] = np.zeros(batch["input_ids"].shape, np.int32)
        return batch

    def _windows(self, text: RunningText, windows: Array) -> dict[str, Array]:
        starts, lengths = [FIRST_START, SECOND_START], [FIRST_LENGTH, SECOND_LENGTH]
        wanted = windows[:, lengths].ravel()
        if not self._are_pairs:
            wanted[1::2] = 0
        ids, places = text.gather(windows[:, starts].ravel(), wanted)
        windows[:, starts] = places.reshape(-1, 2)
        rows = lay_out(ids, windows, self._template, self._width, self._pad_id, self._pad_left)
        shape = (len(windows), self._width)
        return {
            "input_ids": rows.ids.reshape(shape),
            "token_type_ids": rows.type_ids.reshape(shape),
            "attention_mask": (rows.sources != PAD).astype(np.int32).reshape(shape),
        }


class CausalBatches(Batches):
    """An iterator of batches for next-token prediction: running text, in full rows.

    Each document is followed by the end token, which is `eos_token` or else `sep_token`. Only the
    corpus's last row is padded. `labels` is `input_ids`, unshifted as transformers' models take
    it, with -100 in the padding.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in a row.
        **options: `batch_size`, `seed`, `epochs`, `shuffle`, `drop_last`, `rank`, `world_size`,
            `start_step` and `return_tensors`, as in `Batches`.
    """

    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = defaults.CAUSAL_MAX_LENGTH,
        **options: Any,
    ) -> None:
        check_keywords(options, ["max_length", *_ORDER_OPTIONS])
        _check_dataset("causal_batches", dataset, tokenizer)
        super().__init__(**options)
        end = tokenizer.sep_token_id if tokenizer.eos_token_id is None else tokenizer.eos_token_id
        if end is None:
            raise InputError(
                "Causal batches need a token to end each document, and this tokenizer has none. "
                "Train with <|endoftext|> among the special tokens, or set tokenizer.eos_token."
            )
        pad_id = end if tokenizer.pad_token_id is None else tokenizer.pad_token_id
        self._frame = Frame(_NO_IDS, np.array([end], np.int32), pad_id, pad_left=False)
        self._width = check_int("max_length", max_length, 2, LONGEST_ROW)
        _warn_of_joined_records(dataset, for_pairs=False)
        text = RunningText(dataset.store, line_end_of(tokenizer))
        self._follow(functools.partial(plan_causal, text, self._width))

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        text, examples = self.planned
        batch = lay_out_pieces(text, examples[numbers], self._frame, self._width)
        del batch["position_ids"]  # a decoder attends across documents, so positions run on
        batch["labels"] = batch["input_ids"].astype(np.int64)
        if not batch["attention_mask"][:, -1].all():
            batch["labels"][batch["attention_mask"] == 0] = IGNORED
        return batch


mlm_batches, causal_batches = MLMBatches, CausalBatches


def _check_dataset(function: str, dataset: TokenDataset, tokenizer: Tokenizer) -> None:
    if not isinstance(dataset, TokenDataset):
        raise InputTypeError(f"{function} takes a TokenDataset, and then its tokenizer.")
    dataset.check_tokenizer(tokenizer)


def _warn_of_joined_records(dataset: TokenDataset, for_pairs: bool) -> None:
    if not dataset.store.has_records:
        return
    effect, options = "so nothing parts them", 'documents="records" (--documents records)'
    if for_pairs:
        effect = "and so as true next sentences"
        options = 'documents="records" and split_lines=True (--documents records --split-lines)'
    warn(
        f"Neighbouring records are taken as lines of one document, {effect}. If each record is a "
        f"document, read the corpus with {options}."
    )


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
    if "position_ids" in batch:
        renamed["position_ids"] = batch["position_ids"]
    return renamed
