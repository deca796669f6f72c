"""Reading batches back."""

import json

import numpy as np


def joined(batches):
    batches = list(batches)
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def unmasked(batch):
    return np.where(batch["labels"] < 0, batch["input_ids"], batch["labels"])


def originals(batch):
    """Each row's ids, with the masks undone and the padding left out."""
    rows = zip(unmasked(batch), batch["attention_mask"], strict=True)
    return [row[mask > 0].tolist() for row, mask in rows]


def pieces_of(batch):
    """For each row, the ids of its documents, with their special tokens."""
    rows = zip(unmasked(batch), batch["position_ids"], batch["attention_mask"] > 0, strict=True)
    return [
        [piece.tolist() for piece in np.split(ids[kept], np.flatnonzero(positions[kept] == 0)[1:])]
        for ids, positions, kept in rows
    ]


def as_set(batch):
    rows = zip(batch["input_ids"], batch["labels"], strict=True)
    return {ids.tobytes() + labels.tobytes() for ids, labels in rows}


def same(one, other):
    return one.keys() == other.keys() and all(np.array_equal(one[k], other[k]) for k in one)


def write_records(path, texts):
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path
