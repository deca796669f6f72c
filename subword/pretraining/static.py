"""Writing one epoch of masked examples as .npy arrays, a batch at a time."""

import json
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from subword.encoding.calls.alignment import IGNORED
from subword.output import OutputKind, PathLike, names_format, new_files, write_json
from subword.pretraining.batches import MLMBatches
from subword.pretraining.npy import NpyWriter
from subword.progress import track

FORMAT, VERSION = "subword-mlm", 1
MANIFEST = "mlm.json"
_FIELDS = (
    *("input_ids", "token_type_ids", "attention_mask", "labels", "next_sentence_label"),
    *("input_mask", "segment_ids", "masked_lm_positions", "masked_lm_ids", "masked_lm_weights"),
    "next_sentence_labels",
)


def _is_listed(file: Path) -> bool:
    """Whether a file is our manifest, or an array that the manifest beside it lists."""
    if not names_format(manifest := file.with_name(MANIFEST), FORMAT):
        return False
    with suppress(LookupError, TypeError, ValueError):  # a damaged one vouches for them all
        return file == manifest or file.stem in json.loads(manifest.read_bytes())["fields"]
    return True


MASKED_EXAMPLES = OutputKind(
    "examples that subword wrote", _is_listed, (MANIFEST, *(f"{name}.npy" for name in _FIELDS))
)


def write_static(
    batches: MLMBatches, folder: PathLike, settings: dict[str, Any], progress: bool
) -> dict[str, Any]:
    """Write a file for each field, and a manifest, which is returned."""
    totals = dict.fromkeys(("examples", "tokens", "targets", "random_next"), 0)
    with new_files(folder, MASKED_EXAMPLES) as partial:
        with (
            ExitStack() as stack,
            track(progress, "Masking", batches.num_examples, "examples") as advance,
        ):
            writers: dict[str, NpyWriter] = {}
            for batch in batches:
                for name, rows in batch.items():
                    if name not in writers:
                        writer = NpyWriter(partial / f"{name}.npy", rows.dtype, rows.shape[1:])
                        writers[name] = stack.enter_context(writer)
                    writers[name].append(rows)
                for name, counted in zip(totals, _counted(batch), strict=True):
                    totals[name] += int(np.count_nonzero(counted))
                advance(len(batch["input_ids"]))
        manifest = {"format": FORMAT, "version": VERSION, **totals, "fields": list(writers)}
        manifest |= {"tokenizer": batches._store.tokenizer["fingerprint"], "settings": settings}
        write_json(partial / MANIFEST, manifest)
    return manifest


def _counted(batch: dict[str, Any]) -> tuple[Any, ...]:
    """Arrays whose true values are the examples, tokens, targets and random next sentences."""
    examples = np.ones(len(batch["input_ids"]), bool)
    if "labels" in batch:
        targets = batch["labels"] != IGNORED
        return examples, batch["attention_mask"], targets, batch.get("next_sentence_label", 0)
    return (
        examples,
        batch["input_mask"],
        batch["masked_lm_weights"],
        batch.get("next_sentence_labels", 0),
    )
