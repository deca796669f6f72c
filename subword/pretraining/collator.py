"""A collate function for PyTorch's DataLoader and transformers' Trainer."""

import hashlib
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from subword.encoding.calls.padding import columns_of, flatten
from subword.encoding.calls.tensors import as_tensor, check_pad_id, padded_width, tensor_kind
from subword.encoding.framing import Padding
from subword.errors import (
    InputError,
    InputTypeError,
    check_keywords,
    check_switch,
    keywords_of,
    warn,
)
from subword.native.arrays import Array
from subword.native.random import random_key
from subword.pretraining.masking import Masker
from subword.tokenizer import Tokenizer

# The columns with a value for each token, and what pads them; input_ids gets the pad token.
_FILLERS = {"token_type_ids": 0, "position_ids": 0, "special_tokens_mask": 1, "word_ids": -1}
_TRANSFORMERS_NAMES = {
    "mlm_probability": "mask_rate",
    "mask_replace_prob": "mask_share",
    "random_replace_prob": "random_share",
    "whole_word_mask": "whole_word",
}


class MLMCollator:
    """Pads rows to the longest and masks them, afresh in every epoch and worker.

    A row is a list of ids, or a mapping with `input_ids` and, if it has them, `attention_mask`,
    `token_type_ids`, `position_ids`, `special_tokens_mask`, `word_ids` and `next_sentence_label`.
    Other columns are left out.

    Args:
        tokenizer: The tokenizer that made the ids.
        *masking: `mask_rate`, `whole_word` and `seed`, as in `Masker`. Words are grouped by any
            `word_ids`, unless `whole_word=False` is given. With no `seed`, the masks are drawn
            from torch's generator, or from NumPy's for "np", as by transformers' collator.
        fixed: Give a row the same masks each time, whatever its batch or worker: for validation.
        pad_to_multiple_of: Round the rows' length up to a multiple of this.
        return_tensors: "pt" or "np".
        **options: Any option of `Masker`, by name. The rate cannot follow a schedule.
    """

    # For pickles that lack them.
    _groups_words, _has_seed, _keyed_by_ids = True, True, False
    _fixed_key: int | None = None

    def __init__(
        self,
        tokenizer: Tokenizer,
        *masking: Any,
        fixed: bool = False,
        pad_to_multiple_of: int | None = None,
        return_tensors: str = "pt",
        **options: Any,
    ) -> None:
        for name in _TRANSFORMERS_NAMES.keys() & options.keys():
            raise InputTypeError(
                f"transformers' {name} is called {_TRANSFORMERS_NAMES[name]} here."
            )
        own = ["fixed", "pad_to_multiple_of", "return_tensors"]
        check_keywords(options, [*keywords_of(Masker)[1:], *own])
        bound = inspect.signature(Masker).bind(tokenizer, *masking, **options).arguments
        given = {name: value for name, value in bound.items() if (name, value) != ("seed", None)}
        self.tokenizer = tokenizer  # Trainer saves it with each checkpoint
        self._masker = Masker(**given)
        if self._masker.has_schedule:
            raise InputError(
                "A collator is not told the step, so its mask_rate cannot follow a schedule. Use "
                "mlm_batches, or its as_dataset()."
            )
        self._groups_words = given.get("whole_word") is not False
        self._multiple, self._tensors = pad_to_multiple_of, tensor_kind(return_tensors) or "np"
        self._has_seed = "seed" in given
        self._keyed_by_ids = self._tensors == "pt" or not self._has_seed
        if check_switch("fixed", fixed):
            self._fixed_key = random_key("fixed", given.get("seed", 0))

    def __call__(self, rows: Sequence[Any]) -> dict[str, Any]:
        """Make a batch.

        Args:
            rows: Rows of any lengths, padded or not.
        """
        is_bare = not isinstance(rows, Mapping) and len(rows) and not isinstance(rows[0], Mapping)
        columns = {"input_ids": rows} if is_bare else columns_of(rows)
        if "input_ids" not in columns:
            raise InputError(
                f"The rows have no input_ids, only {', '.join(columns)}: tokenize them."
            )
        if "labels" in columns:
            self._check_not_masked(columns["input_ids"], columns["labels"])
        if "word_ids" in columns:
            columns["word_ids"] = [
                [-1 if w is None else w for w in row] for row in columns["word_ids"]
            ]
        padded, attended = self._padded(columns)
        if "attention_mask" not in columns:
            attended = self._without_padding(padded["input_ids"], attended)
        eligible, words = attended & (padded.get("special_tokens_mask", 0) == 0), None
        if "word_ids" in padded:
            eligible &= padded["word_ids"] >= 0
            words = padded["word_ids"] if self._groups_words else None
        ids = padded["input_ids"]
        masked = self._masker.mask_copy(ids, eligible, words, *self._keys(ids, attended))

        batch = {"input_ids": masked["input_ids"], "attention_mask": attended}
        batch |= {
            name: padded[name] for name in ("token_type_ids", "position_ids") if name in padded
        }
        labels = {"labels": masked["labels"]}
        if "next_sentence_label" in columns:
            labels["next_sentence_label"] = np.array(
                [int(x) for x in columns["next_sentence_label"]]
            )
        return {name: as_tensor(values, self._tensors) for name, values in batch.items()} | {
            name: as_tensor(values, self._tensors, np.int64) for name, values in labels.items()
        }

    def _keys(self, ids: Array, attended: Array) -> tuple[int, Array | None]:
        """The batch's random key and, if a row's place is not to matter, the rows' numbers."""
        if self._fixed_key is not None:
            numbers = [_digest(row[kept]) for row, kept in zip(ids, attended, strict=True)]
            return self._fixed_key, np.array(numbers, np.int64)
        key = self._masker.next_key()[0] if self._has_seed else _global_draw(self._tensors)
        if self._keyed_by_ids:
            # The ranks of a job have the same keys. So have a run's start and its resumption, for
            # Trainer fetches some batches before it restores the generator. Their ids differ.
            key = random_key(key, _digest(ids[attended]))
        return key, None

    def _check_not_masked(self, rows: Sequence[Any], all_labels: Sequence[Any]) -> None:
        """Masking a row again would lose the labels of its targets."""
        mask_id = self.tokenizer.mask_token_id
        for row, labels in zip(rows, all_labels, strict=False):
            if np.shape(labels) != np.shape(row):
                continue
            hidden = np.asarray(labels)[np.asarray(row) == mask_id]
            if hidden.dtype.kind == "i" and ((hidden >= 0) & (hidden != mask_id)).any():
                raise InputError(
                    "The rows are masked already, and have their labels. Give the collator rows "
                    "that are not masked, or batch these without it."
                )

    def _without_padding(self, ids: Array, filled: Array) -> Array:
        """For rows that came with no attention mask: where they have other tokens than the pad."""
        tokenizer, is_pad = self.tokenizer, filled & (ids == self.tokenizer.pad_token_id)
        frame = tokenizer.bos_token, tokenizer.eos_token, tokenizer.cls_token, tokenizer.sep_token
        if tokenizer.pad_token not in (*frame, tokenizer.unk_token):
            return np.asarray(filled & ~is_pad)
        if (is_pad[:, 1:] & is_pad[:, :-1]).any():
            warn(
                f"The rows seem to be padded with {tokenizer.pad_token}, which has another role "
                "too, so it is attended to. Give each row its attention_mask."
            )
        return filled

    def _padded(self, columns: dict[str, Any]) -> tuple[dict[str, Array], Array]:
        """The columns, padded anew, and where they have tokens. Earlier padding is removed."""
        names = [name for name in ("input_ids", "attention_mask", *_FILLERS) if name in columns]
        flat = {name: flatten(list(columns[name]), name) for name in names}
        lengths = flat["input_ids"][1]
        for name, (_, others) in flat.items():
            if not np.array_equal(others, lengths):
                raise InputError(f"{name} is not as long as input_ids in every row.")
        kept: Any = slice(None)
        if "attention_mask" in flat:
            kept = flat.pop("attention_mask")[0] != 0
            lengths = np.bincount(
                np.repeat(np.arange(len(lengths)), lengths)[kept], minlength=len(lengths)
            )
        width = padded_width("longest", int(lengths.max(initial=0)), None, self._multiple)
        padding = Padding(lengths, width, self.tokenizer.padding_side == "left")
        filled = padding.attention_mask().astype(bool)
        fillers = _FILLERS | {
            "input_ids": 0 if filled.all() else check_pad_id(self.tokenizer.pad_token_id)
        }
        return {
            name: padding.spread(
                values[kept].astype(np.result_type(values, np.int32)), fillers[name]
            )
            for name, (values, _) in flat.items()
        }, filled


def _global_draw(tensors: str) -> int:
    """A number from the generator that `set_seed` seeds and a checkpoint holds."""
    if tensors == "np":
        return int(np.random.randint(2**62, dtype=np.int64))
    import torch

    return int(torch.randint(2**62, (), device="cpu"))


def _digest(ids: Array) -> int:
    digest = hashlib.blake2b(ids.astype("<i4").tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
