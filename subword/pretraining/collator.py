"""A collate function for PyTorch's DataLoader and transformers' Trainer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from subword.encoding.calls.padding import columns_of, filled_places, flatten, spread
from subword.encoding.calls.tensors import as_tensor, check_pad_id, padded_width, tensor_kind
from subword.encoding.tokenizer import Tokenizer
from subword.errors import InputError
from subword.native.arrays import Array
from subword.pretraining.masking import Masker

# The columns with a value for each token, and what pads them; input_ids gets the pad token.
_FILLERS = {"token_type_ids": 0, "special_tokens_mask": 1, "word_ids": -1}


class MLMCollator:
    """Pads rows to the longest and masks them, afresh in every epoch and worker.

    A row is a list of ids, or a mapping with `input_ids` and, if it has them, `attention_mask`,
    `token_type_ids`, `special_tokens_mask`, `word_ids` and `next_sentence_label`. Other columns
    are left out. The masking options are those of `Masker`.
    """

    def __init__(
        self,
        tokenizer: Tokenizer,
        mask_rate: float = 0.15,
        whole_word: bool = False,
        seed: int = 0,
        *,
        mask_share: float = 0.8,
        random_share: float = 0.1,
        max_predictions: int | None = None,
        pad_to_multiple_of: int | None = None,
        return_tensors: str = "pt",
    ) -> None:
        self.tokenizer = tokenizer  # Trainer saves it with each checkpoint
        shares = {"mask_share": mask_share, "random_share": random_share}
        self._masker = Masker(
            tokenizer, mask_rate, whole_word, seed, max_predictions=max_predictions, **shares
        )
        self._multiple, self._tensors = pad_to_multiple_of, tensor_kind(return_tensors) or "np"

    def __call__(self, rows: Sequence[Any]) -> dict[str, Any]:
        is_bare = not isinstance(rows, Mapping) and len(rows) and not isinstance(rows[0], Mapping)
        columns = {"input_ids": rows} if is_bare else columns_of(rows)
        if "input_ids" not in columns:
            raise InputError(
                f"The rows have no input_ids, only {', '.join(columns)}: tokenize them."
            )
        if "word_ids" in columns:
            columns["word_ids"] = [
                [-1 if w is None else w for w in row] for row in columns["word_ids"]
            ]
        padded, filled = self._padded(columns)
        eligible = filled & (padded.get("special_tokens_mask", 0) == 0)
        masked = self._masker(
            padded["input_ids"], attention_mask=eligible, word_ids=padded.get("word_ids")
        )

        batch = {"input_ids": masked["input_ids"], "attention_mask": filled}
        if "token_type_ids" in padded:
            batch["token_type_ids"] = padded["token_type_ids"]
        labels = {"labels": masked["labels"]}
        if "next_sentence_label" in columns:
            labels["next_sentence_label"] = np.array(
                [int(x) for x in columns["next_sentence_label"]]
            )
        return {name: as_tensor(values, self._tensors) for name, values in batch.items()} | {
            name: as_tensor(values, self._tensors, np.int64) for name, values in labels.items()
        }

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
        filled = filled_places(lengths, width, self.tokenizer.padding_side)
        fillers = _FILLERS | {
            "input_ids": 0 if filled.all() else check_pad_id(self.tokenizer.pad_token_id)
        }
        return {
            name: spread(
                values[kept].astype(np.result_type(values, np.int32)), filled, fillers[name]
            )
            for name, (values, _) in flat.items()
        }, filled
