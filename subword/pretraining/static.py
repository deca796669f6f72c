"""Writing one epoch of examples as .npy arrays, a batch at a time."""

import json
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from subword.encoding.calls.alignment import IGNORED
from subword.output import OutputKind, PathLike, names_format, new_files, write_json
from subword.pretraining.npy import NpyWriter
from subword.pretraining.stream import Batches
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


def examples_in(folder: PathLike, settings: dict[str, Any]) -> OutputKind:
    """What writing with these settings may replace or remove."""
    names = [MANIFEST, *(f"{name}.npy" for name in _FIELDS)]
    positions = Path(folder, "position_ids.npy")
    if settings["examples"] == "documents" or _is_listed(positions):
        names.append(positions.name)
    return OutputKind("examples that subword wrote", _is_listed, tuple(names))


def write_static(
    batches: Batches, folder: PathLike, settings: dict[str, Any], progress: bool
) -> dict[str, Any]:
    """Write a file for each field, and a manifest, which is returned."""
    totals = Counter[str]()
    with new_files(folder, examples_in(folder, settings)) as partial:
        with (
            ExitStack() as stack,
            track(progress, "Writing", batches.num_examples, "examples") as advance,
        ):
            writers: dict[str, NpyWriter] = {}
            for batch in batches:
                for name, rows in batch.items():
                    if name not in writers:
                        writer = NpyWriter(partial / f"{name}.npy", rows.dtype, rows.shape[1:])
                        writers[name] = stack.enter_context(writer)
                    writers[name].append(rows)
                for name, counted in _counted(batch).items():
                    totals[name] += int(np.count_nonzero(counted))
                advance(len(batch["input_ids"]))
        made_by = batches.planned[0].store.tokenizer["fingerprint"]
        manifest = {"format": FORMAT, "version": VERSION, **totals, "fields": list(writers)}
        manifest |= {"tokenizer": made_by, "settings": settings}
        write_json(partial / MANIFEST, manifest)
    return manifest


def _counted(batch: dict[str, Any]) -> dict[str, Any]:
    """For each of the manifest's totals, an array with that many true values."""
    is_googles = "input_mask" in batch
    attended = batch["input_mask" if is_googles else "attention_mask"]
    counted = {
        "examples": np.ones(len(attended), bool),
        "tokens": attended,
        "targets": batch["masked_lm_weights"] if is_googles else batch["labels"] != IGNORED,
        "random_next": batch.get(
            "next_sentence_labels" if is_googles else "next_sentence_label", 0
        ),
    }
    if "position_ids" in batch:
        counted["documents"] = attended & (batch["position_ids"] == 0)
    return counted
