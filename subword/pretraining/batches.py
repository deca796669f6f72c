"""Batches for pre-training: masked ones for encoders, and plain ones for decoders."""

import functools
from typing import Any

import numpy as np

from subword.encoding.calls.alignment import IGNORED
from subword.encoding.calls.tensors import check_pad_id
from subword.encoding.framing import (
    FIRST_LENGTH,
    FIRST_START,
    PAD,
    SAMPLE,
    SECOND_LENGTH,
    SECOND_START,
    lay_out,
    single_windows,
)
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_int,
    check_keywords,
    check_share,
    check_switch,
    keywords_of,
    warn,
)
from subword.native.arrays import Array
from subword.pretraining import defaults
from subword.pretraining.dataset import TokenDataset
from subword.pretraining.documents import Frame, Pieces, lay_out_pieces
from subword.pretraining.examples import KINDS, plan_causal, plan_examples
from subword.pretraining.joining import Marks, PackedExamples
from subword.pretraining.masking import Masker
from subword.pretraining.pairs import check_labels
from subword.pretraining.stream import Batches
from subword.pretraining.text import RunningText, line_end_of
from subword.pretraining.unknown import warn_if_much_is_unknown
from subword.tokenizer import Tokenizer

LONGEST_ROW = 1 << 20
_DUPE_FACTOR_OF_PAIRS = 10
_NO_IDS = np.zeros(0, np.int32)
_ORDER_OPTIONS = keywords_of(Batches.__init__)
_MASKING_OPTIONS = keywords_of(Masker.__init__)[1:]


class MLMBatches(Batches):
    """Masked batches over a `TokenDataset`.

    An example's mask depends only on the seed, the epoch and the example, and on the step if the
    rate follows a schedule. So ranks share out the same examples, and a run that starts at
    `start_step` gets the batches that it would have had.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in a row, with special tokens and padding.
        examples: "lines" for a row for each line, or several for a long one; "packed" for running
            text in full rows; "documents" for whole documents, several in a row, with
            `position_ids`; or "pairs" for next-sentence prediction.
        truncate: Whether a long line is cut to one row, and the rest of it dropped.
        separator: Whether packed text has `sep_token`, or else `eos_token`, between documents.
        max_random_next: Pairs are refused if a greater share of them has a random second segment.
        short_seq_prob: How often a document's pairs aim for a random, shorter length.
        dupe_factor: The passes over the text in an epoch; by default 10 for pairs, else 1.
        field_names: "transformers", or "google" for the features of BERT's TFRecords.
        **options: The masking options of `Masker`; and `batch_size`, `seed`, `epochs`, `shuffle`,
            `fixed`, `drop_last`, `rank`, `world_size`, `start_step` and `return_tensors`, as in
            `Batches`.
    """

    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = defaults.MAX_LENGTH,
        examples: str = "lines",
        truncate: bool = False,
        separator: bool = True,
        max_random_next: float = defaults.MAX_RANDOM_NEXT,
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
        check_share("max_random_next", max_random_next)
        for option, kind, is_given in (
            ("truncate", "lines", check_switch("truncate", truncate)),
            ("separator", "packed", not check_switch("separator", separator)),
            ("max_random_next", "pairs", max_random_next != defaults.MAX_RANDOM_NEXT),
        ):
            if is_given and examples != kind:
                raise InputError(f'{option} is for examples="{kind}", not for "{examples}".')
        super().__init__(**{k: v for k, v in options.items() if k in _ORDER_OPTIONS})
        masking = {k: v for k, v in options.items() if k in _MASKING_OPTIONS}
        # Only this much of the tokenizer goes into a pickle, which each worker is sent.
        self._template = tokenizer.blueprint.template
        self._pad_left = tokenizer.padding_side == "left"
        self._has_type_ids = "token_type_ids" in tokenizer.model_input_names
        self._masker, self._are_pairs = Masker(tokenizer, **masking), examples == "pairs"
        self._pad_id = check_pad_id(tokenizer.pad_token_id)
        if self._fixed and self._masker.has_schedule:
            raise InputError("fixed=True keeps the same masks, so mask_rate cannot be a schedule.")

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
        marks = _separators(dataset, tokenizer) if examples == "packed" and separator else None
        text = RunningText(dataset.store, None if examples == "lines" else line_end_of(tokenizer))
        rules = (examples, text, room, specials, shortness, passes, self._seed)
        plan = functools.partial(plan_examples, *rules, truncate=truncate, marks=marks)
        self._follow(plan, 1 if self._are_pairs else passes)
        if self._are_pairs:
            check_labels(*self.planned, room, max_random_next)
        warn_if_much_is_unknown(dataset.store, tokenizer)

    @property
    def depends_on_step(self) -> bool:
        return self._masker.has_schedule

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        text, examples = self.planned
        chosen = examples[numbers % len(examples)]
        if isinstance(chosen, Pieces):
            batch = self._documents(text, chosen)
        elif isinstance(examples, PackedExamples):
            batch = self._packed(*chosen)
        else:
            batch = self._windows(text, np.array(chosen))
        if not self._has_type_ids and self._predictions is None:
            batch.pop("token_type_ids", None)
        key = self._key("masks", epoch)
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

    def _packed(self, ids: Array, lengths: Array) -> dict[str, Array]:
        room = ids.shape[1]
        if (lengths < room).any():
            return self._framed(ids.ravel(), single_windows(np.arange(0, ids.size, room), lengths))
        # Full rows all have one layout, and copying the first is quicker than laying each out.
        first = self._framed(ids[0], single_windows(np.zeros(1, np.int64), lengths[:1]))
        batch = {name: row.repeat(len(ids), axis=0) for name, row in first.items()}
        before, _ = self._template.frame or (_NO_IDS, _NO_IDS)
        batch["input_ids"][:, len(before) : len(before) + room] = ids
        return batch

    def _windows(self, text: RunningText, windows: Array) -> dict[str, Array]:
        starts, lengths = [FIRST_START, SECOND_START], [FIRST_LENGTH, SECOND_LENGTH]
        wanted = windows[:, lengths].ravel()
        if not self._are_pairs:
            wanted[1::2] = 0
        ids, places = text.gather(windows[:, starts].ravel(), wanted)
        windows[:, starts] = places.reshape(-1, 2)
        return self._framed(ids, windows)

    def _framed(self, ids: Array, windows: Array) -> dict[str, Array]:
        rows = lay_out(ids, windows, self._template, self._width, self._pad_id, self._pad_left)
        shape = (len(windows), self._width)
        return {
            "input_ids": rows.ids.reshape(shape),
            "token_type_ids": rows.type_ids.reshape(shape),
            "attention_mask": (rows.sources != PAD).astype(np.int32).reshape(shape),
        }


class CausalBatches(Batches):
    """Batches for next-token prediction: running text, in full rows.

    Each document starts as the tokenizer's template does, as with `<s>`, and is followed by the end
    token, which is `eos_token` or else `sep_token`. Either is enough. Only the corpus's last row is
    padded. `labels` is `input_ids`, unshifted as transformers' models take it, with -100 in the
    padding.

    Args:
        dataset: The tokenized corpus.
        tokenizer: The tokenizer that made it.
        max_length: The tokens in a row.
        start_token: Whether documents get the template's start.
        **options: `batch_size`, `seed`, `epochs`, `shuffle`, `fixed`, `drop_last`, `rank`,
            `world_size`, `start_step` and `return_tensors`, as in `Batches`.
    """

    def __init__(
        self,
        dataset: TokenDataset,
        tokenizer: Tokenizer,
        *,
        max_length: int = defaults.CAUSAL_MAX_LENGTH,
        start_token: bool = True,
        **options: Any,
    ) -> None:
        check_keywords(options, ["max_length", "start_token", *_ORDER_OPTIONS])
        _check_dataset("causal_batches", dataset, tokenizer)
        super().__init__(**options)
        after = _first_of(tokenizer.eos_token_id, tokenizer.sep_token_id, *_frame_of(tokenizer)[1])
        before: tuple[int, ...] = ()
        if check_switch("start_token", start_token):
            before = _start_of(tokenizer, is_needed=not after)
        if not before and not after:
            raise InputError(
                "Causal batches need a token to start or end each document, and have none. "
                "Train with <|endoftext|> among the special tokens, or set tokenizer.eos_token."
            )
        (self._pad_id,) = _first_of(tokenizer.pad_token_id, *after, *before)
        self._width = check_int("max_length", max_length, 2, LONGEST_ROW)
        text = RunningText(dataset.store, line_end_of(tokenizer))
        self._follow(functools.partial(plan_causal, text, self._width, Marks(before, after)))
        warn_if_much_is_unknown(dataset.store, tokenizer)

    def _arrays(self, numbers: Array, epoch: int, step: int) -> dict[str, Array]:
        ids, lengths = self.planned[1][numbers]
        attended, labels = np.ones_like(ids), ids.astype(np.int64)
        for row in np.flatnonzero(lengths < self._width):
            padding = row, slice(lengths[row], None)
            ids[padding], attended[padding], labels[padding] = self._pad_id, 0, IGNORED
        return {"input_ids": ids, "attention_mask": attended, "labels": labels}


mlm_batches, causal_batches = MLMBatches, CausalBatches


def _check_dataset(function: str, dataset: TokenDataset, tokenizer: Tokenizer) -> None:
    if not isinstance(dataset, TokenDataset):
        raise InputTypeError(f"{function} takes a TokenDataset, and then its tokenizer.")
    dataset.check_tokenizer(tokenizer)


def _first_of(*ids: int | None) -> tuple[int, ...]:
    """The first id that is not None, if there is one."""
    return tuple(id_ for id_ in ids if id_ is not None)[:1]


def _frame_of(tokenizer: Tokenizer) -> tuple[list[int], list[int]]:
    before, after = tokenizer.blueprint.template.frame or (_NO_IDS, _NO_IDS)
    return before.tolist(), after.tolist()


def _start_of(tokenizer: Tokenizer, is_needed: bool) -> tuple[int, ...]:
    """What the template puts first. If that is nothing, and a start is needed, any start token."""
    before, _ = _frame_of(tokenizer)
    if before or not is_needed:
        return tuple(before)
    return _first_of(tokenizer.bos_token_id, tokenizer.cls_token_id)


def _separators(dataset: TokenDataset, tokenizer: Tokenizer) -> Marks:
    """What parts the documents of packed text. The last is ended by its row's frame, if any."""
    _, closing = _frame_of(tokenizer)
    end = _first_of(tokenizer.sep_token_id, tokenizer.eos_token_id, *closing)
    between = end or _start_of(tokenizer, is_needed=True)[:1]
    if not between and dataset.num_documents > 1:
        raise InputError(
            "Packed text needs a token to put between documents, and this tokenizer has none. Set "
            'tokenizer.sep_token, use examples="documents" (--examples documents), or let the '
            "documents run together with separator=False (--no-separator)."
        )
    return Marks(after=between, after_last=bool(end) and not closing)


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
