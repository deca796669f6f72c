"""A collate function for PyTorch's DataLoader and transformers' Trainer."""

import inspect
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from subword.encoding.calls.padding import columns_of, filled_places, flatten, spread
from subword.encoding.calls.tensors import as_tensor, check_pad_id, padded_width, tensor_kind
from subword.encoding.tokenizer import Tokenizer
from subword.errors import InputError, InputTypeError, check_keywords, keywords_of, warn
from subword.native.arrays import Array
from subword.pretraining.loaders import run_of, running_loader
from subword.pretraining.masking import Masker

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
            `word_ids`, unless `whole_word=False` is given. With no `seed`, the masks follow the
            seed of the `Trainer` that calls, and are new after it resumes.
        pad_to_multiple_of: Round the rows' length up to a multiple of this.
        return_tensors: "pt" or "np".
        **options: Any option of `Masker`, by name. The rate cannot follow a schedule.
    """

    _groups_words, _follows_trainer = True, False
    _earlier_loader: weakref.ref[Any] | None = None
    _last_run: tuple[int, ...] = ()

    def __init__(
        self,
        tokenizer: Tokenizer,
        *masking: Any,
        pad_to_multiple_of: int | None = None,
        return_tensors: str = "pt",
        **options: Any,
    ) -> None:
        for name in _TRANSFORMERS_NAMES.keys() & options.keys():
            raise InputTypeError(
                f"transformers' {name} is called {_TRANSFORMERS_NAMES[name]} here."
            )
        check_keywords(options, [*keywords_of(Masker)[1:], "pad_to_multiple_of", "return_tensors"])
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
        self._follows_trainer = "seed" not in given
        if (loader := running_loader()) is not None:  # one that stopped early still seems to run
            self._earlier_loader = weakref.ref(loader)
        self._multiple, self._tensors = pad_to_multiple_of, tensor_kind(return_tensors) or "np"

    def _run(self) -> tuple[int, ...]:
        """What names the run of the `Trainer` that is calling, if the masks are to follow it."""
        loader = running_loader() if self._follows_trainer else None
        if loader is None or (self._earlier_loader and loader is self._earlier_loader()):
            return self._last_run
        return run_of(loader)

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is spawned cannot see the loader, so it is told."""
        return vars(self) | {"_earlier_loader": None, "_last_run": self._run()}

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
        masked = self._masker.mask_copy(padded["input_ids"], eligible, words, None, *self._run())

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
