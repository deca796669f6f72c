"""Writing one epoch of examples as .npy arrays, a batch at a time."""

import json
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from subword.encoding.calls.batch import IGNORED
from subword.output import OutputKind, PathLike, names_format, new_files, write_json
from subword.pretraining.npy import NpyWriter
from subword.pretraining.stream import Batches
from subword.workers import Workers

FORMAT, VERSION = "subword-mlm", 1
MANIFEST = "mlm.json"
_FIELDS = (
    # As transformers names them
    "input_ids",
    "token_type_ids",
    "attention_mask",
    "position_ids",
    "labels",
    "next_sentence_label",
    # As Google does
    "input_mask",
    "segment_ids",
    "masked_lm_positions",
    "masked_lm_ids",
    "masked_lm_weights",
    "next_sentence_labels",
)


def _is_listed(file: Path) -> bool:
    """Whether a file is our manifest, or an array that the manifest beside it lists."""
    manifest = file.with_name(MANIFEST)
    if not names_format(manifest, FORMAT):
        return False
    with suppress(LookupError, TypeError, ValueError):  # a damaged one vouches for them all
        return file == manifest or file.stem in json.loads(manifest.read_bytes())["fields"]
    return True


EXAMPLES = OutputKind(
    "examples that subword wrote", _is_listed, (MANIFEST, *(f"{name}.npy" for name in _FIELDS))
)


def write_static(
    batches: Batches, folder: PathLike, settings: dict[str, Any], workers: Workers
) -> dict[str, Any]:
    """Write a file for each field, and a manifest, which is returned."""
    totals = Counter[str]()
    with new_files(folder, EXAMPLES) as partial:
        with (
            ExitStack() as stack,
            workers.track("Writing", batches.num_examples, "examples") as advance,
        ):
            writers: dict[str, NpyWriter] = {}
            for batch in batches:
                for name, column in batch.items():
                    if name not in writers:
                        writer = NpyWriter(partial / f"{name}.npy", column.dtype, column.shape[1:])
                        writers[name] = stack.enter_context(writer)
                    writers[name].append(column)
                totals.update(_counts(batch))
                advance(len(batch["input_ids"]))
        made_by = batches.recipe.store.tokenizer["fingerprint"]
        manifest = {"format": FORMAT, "version": VERSION, **totals, "fields": list(writers)}
        manifest |= {"tokenizer": made_by, "settings": settings}
        write_json(partial / MANIFEST, manifest)
    return manifest


def _counts(batch: dict[str, Any]) -> dict[str, int]:
    """What a batch adds to each of the manifest's totals."""
    if "input_mask" in batch:
        attended = batch["input_mask"]
        targets = batch["masked_lm_weights"]
        random_next = batch.get("next_sentence_labels", 0)
    else:
        attended = batch["attention_mask"]
        targets = batch["labels"] != IGNORED
        random_next = batch.get("next_sentence_label", 0)
    counts = {
        "examples": len(attended),
        "tokens": int(np.count_nonzero(attended)),
        "targets": int(np.count_nonzero(targets)),
        "random_next": int(np.count_nonzero(random_next)),
    }
    if "position_ids" in batch:
        counts["documents"] = int(np.count_nonzero(attended & (batch["position_ids"] == 0)))
    return counts
