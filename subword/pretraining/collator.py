"""A collate function for PyTorch's DataLoader and transformers' Trainer."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from subword.encoding.calls.padding import (
    FILLERS,
    as_tensor,
    check_pad_id,
    columns_of,
    flatten,
    rounded_up,
    tensor_kind,
)
from subword.encoding.framing import Padding
from subword.errors import InputError, check_int, check_switch, import_torch, warn
from subword.native.arrays import Array
from subword.native.random import random_key
from subword.pretraining.masking import Masker
from subword.pretraining.options import MaskingOptions, explains_unknown_options, options_of
from subword.stored.pickles import Pickled, Values
from subword.tokenizer import Tokenizer

# Each value of a pickle, and the attribute that holds it.
_PICKLED = {
    "tokenizer": "tokenizer",
    "masker": "_masker",
    "groups_words": "_groups_words",
    "pad_to_multiple_of": "_multiple",
    "return_tensors": "_tensors",
    "has_seed": "_has_seed",
    "keyed_by_ids": "_keyed_by_ids",
    "fixed_key": "_fixed_key",
}


class MLMCollator(Pickled):
    """Pads examples to the longest and masks them, afresh in every epoch and worker.

    An example is a list of ids, or a mapping with `input_ids` and, if it has them,
    `attention_mask`, `token_type_ids`, `position_ids`, `special_tokens_mask`, `word_ids` and
    `next_sentence_label`. Other columns are left out.

    The other options are as for `mlm_batches`, but `mask_rate` cannot be a schedule.

    Args:
        tokenizer: The tokenizer that made the ids.
        whole_word: Whether a word's tokens are chosen together. By default they are if the
            examples have `word_ids`.
        seed: With none, the masks are drawn from torch's generator, or from NumPy's for "np", as
            by transformers' collator.
        fixed: Give an example the same masks in any batch or worker: for validation.
        pad_to_multiple_of: Round the examples' length up to a multiple of this.
        return_tensors: "pt" or "np".
    """

    @explains_unknown_options
    def __init__(
        self,
        tokenizer: Tokenizer,
        *,
        mask_rate: float = 0.15,
        whole_word: bool | None = None,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
        span_length: float | None = None,
        seed: int | None = None,
        fixed: bool = False,
        pad_to_multiple_of: int | None = None,
        return_tensors: str = "pt",
    ) -> None:
        masking = options_of(MaskingOptions, locals())
        if whole_word is None:
            masking["whole_word"] = False
        self.tokenizer = tokenizer  # Trainer saves it with each checkpoint
        self._has_seed = seed is not None
        if seed is None:
            seed = 0
        self._masker = Masker(tokenizer, seed=seed, **masking)
        if self._masker.options.has_schedule:
            raise InputError(
                "A collator is not told the step, so its mask_rate cannot follow a schedule. Use "
                "mlm_batches, or its as_dataset()."
            )
        self._groups_words = whole_word is None or bool(whole_word)
        if pad_to_multiple_of is not None:
            pad_to_multiple_of = check_int("pad_to_multiple_of", pad_to_multiple_of, 1)
        self._multiple = pad_to_multiple_of
        self._tensors = tensor_kind(return_tensors) or "np"
        self._keyed_by_ids = self._tensors == "pt" or not self._has_seed
        self._fixed_key = random_key("fixed", seed) if check_switch("fixed", fixed) else None

    def __call__(self, rows: Sequence[Any]) -> dict[str, Any]:
        """Make a batch.

        Args:
            rows: The examples, of any lengths, padded or not.
        """
        columns = self._columns(rows)
        padded, attended = self._padded(columns)
        if "attention_mask" not in columns:
            attended = self._without_padding(padded["input_ids"], attended)

        eligible = attended
        if "special_tokens_mask" in padded:
            eligible = eligible & (padded["special_tokens_mask"] == 0)
        if "word_ids" in padded:
            eligible = eligible & (padded["word_ids"] >= 0)
        words = padded.get("word_ids") if self._groups_words else None
        key, numbers = self._keys(padded["input_ids"], attended)
        masked = self._masker.mask_copy(padded["input_ids"], eligible, words, key, numbers)

        batch = {
            "input_ids": as_tensor(masked["input_ids"], self._tensors),
            "attention_mask": as_tensor(attended, self._tensors),
        }
        for name in ("token_type_ids", "position_ids"):
            if name in padded:
                batch[name] = as_tensor(padded[name], self._tensors)
        batch["labels"] = as_tensor(masked["labels"], self._tensors, np.int64)
        if "next_sentence_label" in columns:
            labels = np.array([int(label) for label in columns["next_sentence_label"]])
            batch["next_sentence_label"] = as_tensor(labels, self._tensors, np.int64)
        return batch

    def _columns(self, examples: Sequence[Any]) -> dict[str, Any]:
        is_list = not isinstance(examples, Mapping) and len(examples) > 0
        if is_list and not isinstance(examples[0], Mapping):
            return {"input_ids": examples}
        columns = columns_of(examples)
        if "input_ids" not in columns:
            raise InputError(
                f"The rows have no input_ids, only {', '.join(columns)}: tokenize them."
            )
        if "labels" in columns:
            self._check_not_masked(columns["input_ids"], columns["labels"])
        if "word_ids" in columns:
            columns["word_ids"] = [
                [-1 if word is None else word for word in words] for words in columns["word_ids"]
            ]
        return columns

    def _check_not_masked(self, examples: Sequence[Any], all_labels: Sequence[Any]) -> None:
        """Masking an example again would lose the labels of its targets."""
        mask_id = self.tokenizer.mask_token_id
        for ids, labels in zip(examples, all_labels, strict=False):
            if np.shape(labels) != np.shape(ids):
                continue
            hidden = np.asarray(labels)[np.asarray(ids) == mask_id]
            if hidden.dtype.kind == "i" and ((hidden >= 0) & (hidden != mask_id)).any():
                raise InputError(
                    "The rows are masked already, and have their labels. Give the collator rows "
                    "that are not masked, or batch these without it."
                )

    def _padded(self, columns: dict[str, Any]) -> tuple[dict[str, Array], Array]:
        """The columns, padded anew, and where they have tokens. Earlier padding is removed."""
        ids, lengths = flatten(list(columns["input_ids"]), "input_ids")
        flat = {"input_ids": ids}
        for name in FILLERS:
            if name in columns:
                flat[name], others = flatten(list(columns[name]), name)
                if not np.array_equal(others, lengths):
                    raise InputError(f"{name} is not as long as input_ids in every row.")
        if "attention_mask" in flat:
            kept = flat.pop("attention_mask") != 0
            flat = {name: values[kept] for name, values in flat.items()}
            owners = np.repeat(np.arange(len(lengths)), lengths)
            lengths = np.bincount(owners[kept], minlength=len(lengths))

        width = rounded_up(int(lengths.max(initial=0)), self._multiple or 1)
        padding = Padding(lengths, width, left=self.tokenizer.padding_side == "left")
        fillers = FILLERS | {"input_ids": 0}
        if padding.is_needed:
            fillers["input_ids"] = check_pad_id(self.tokenizer.pad_token_id)
        padded = {}
        for name, values in flat.items():
            signed = values.astype(np.result_type(values, np.int32), copy=False)
            padded[name] = padding.spread(signed, fillers[name])
        return padded, padding.filled

    def _without_padding(self, ids: Array, filled: Array) -> Array:
        """For examples with no attention mask: where they have other tokens than the pad."""
        tokenizer = self.tokenizer
        is_pad = filled & (ids == tokenizer.pad_token_id)
        frame = tokenizer.bos_token, tokenizer.eos_token, tokenizer.cls_token, tokenizer.sep_token
        if tokenizer.pad_token not in (*frame, tokenizer.unk_token):
            return np.asarray(filled & ~is_pad)
        if (is_pad[:, 1:] & is_pad[:, :-1]).any():
            warn(
                f"The rows seem to be padded with {tokenizer.pad_token}, which has another role "
                "too, so it is attended to. Give each row its attention_mask."
            )
        return filled

    def _keys(self, ids: Array, attended: Array) -> tuple[int, Array | None]:
        """The batch's random key and, if their places are not to matter, the examples' numbers."""
        if self._fixed_key is not None:
            numbers = [_digest(own[kept]) for own, kept in zip(ids, attended, strict=True)]
            return self._fixed_key, np.array(numbers, np.int64)
        if self._has_seed:
            key, _ = self._masker.keys.next_key()
        else:
            key = _global_draw(self._tensors)
        if self._keyed_by_ids:
            # The ranks of a job have the same keys. So have a run's start and its resumption, for
            # Trainer fetches some batches before it restores the generator. Their ids differ.
            key = random_key(key, _digest(ids[attended]))
        return key, None

    def plain_values(self) -> Values:
        """A collator is often subclassed, and then sent to workers with its own `attributes`."""
        attributes = dict(vars(self))
        values = {key: attributes.pop(name) for key, name in _PICKLED.items()}
        return values | {"attributes": attributes}

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        collator = object.__new__(cls)
        vars(collator).update(values["attributes"])
        for key, name in _PICKLED.items():
            setattr(collator, name, values[key])
        return collator


def _global_draw(tensors: str) -> int:
    """A number from the generator that `set_seed` seeds and a checkpoint holds."""
    if tensors == "np":
        return int(np.random.randint(2**62, dtype=np.int64))
    return int(import_torch().randint(2**62, (), device="cpu"))


def _digest(ids: Array) -> int:
    digest = hashlib.blake2b(ids.astype("<i4").tobytes(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
