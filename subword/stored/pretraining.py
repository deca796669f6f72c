"""Datasets, batches and maskers as the first two releases stored them, made into today's values.

Each gets the options that do what it did: long lines are cut, packed text has no separator, causal
documents have no start token, and pairs are never refused.
"""

import math
from typing import Any

from subword.stored.pickles import Values

_NO_CAP = 2**31
_FIRST, _SECOND = -1, -2  # in a pickled template, these stand for the sequences


def dataset_manifest(manifest: Values) -> Values:
    """With the counts that an earlier release did not keep."""
    return {"sentence_starts": 0, "spelt_special_tokens": 0} | manifest


# Datasets


def dataset(attributes: Values) -> Values:
    return {"store": _store(attributes["_store"]), "max_length": attributes["max_length"]}


def _store(store: Any) -> Values:
    if store.arguments:
        folder, identity = store.arguments
        return {"folder": folder, "identity": identity}
    return {
        "tokenizer": store.tokenizer,
        "ids": store.open_shards[0],
        "row_offsets": store.row_offsets,
        "document_offsets": store.document_offsets,
        "sentence_starts": store.row_offsets[:0],
        "labels": store.labels,
        "longest_row": store.longest_row,
        "spelt_special_tokens": 0,
    }


# Masking


def masker(attributes: Values) -> Values:
    rules = attributes["_rules"][0]
    mask_rate = attributes.get("_schedule")
    if mask_rate is None:
        mask_rate = float(rules["rate"])
    elif type(mask_rate).__name__ == "_Ramp":
        steps, rates = mask_rate.arguments
        mask_rate = dict(zip(steps, rates, strict=True))
    junctions = attributes.get("_junctions")
    return {
        "options": {
            "mask_rate": mask_rate,
            "whole_word": bool(attributes["_whole_word"]),
            "mask_share": float(rules["mask_share"]),
            "random_share": float(rules["random_share"]),
            "max_predictions": None if rules["cap"] == _NO_CAP else int(rules["cap"]),
            "span_length": attributes.get("_span_length"),
        },
        "mask_id": int(rules["mask_id"]),
        "kinds": attributes["_kinds"],
        "replacements": attributes["_replacements"],
        "junctions": None if junctions is None else junctions.arguments,
        "knows_words": attributes["_knows_words"],
        "keys": {
            "stream": attributes["_stream"],
            "calls": attributes["_calls"],
            "children": attributes["_children"],
            "copies": attributes.get("_copies", 0),
            "origin": attributes.get("origin"),
        },
    }


def collator(attributes: Values) -> Values:
    return {
        "tokenizer": attributes["tokenizer"],
        "masker": attributes["_masker"],
        "groups_words": attributes.get("_groups_words", True),
        "pad_to_multiple_of": attributes["_multiple"],
        "return_tensors": attributes["_tensors"],
        "has_seed": True,
        "keyed_by_ids": False,
        "fixed_key": None,
        "attributes": {
            name: value
            for name, value in attributes.items()
            if name != "tokenizer" and not name.startswith("_")
        },
    }


# Batches


def causal_batches(attributes: Values) -> Values:
    _, after, pad_id, _ = attributes["_frame"].arguments
    text, width = attributes["_plan"].args
    recipe = _recipe(text, {"max_length": width, "examples": "packed"}, pad_id)
    recipe["marks"] = ((), tuple(after.tolist()), True)
    return _batches(attributes, recipe)


def mlm_batches(attributes: Values) -> Values:
    text, options, drawn_pairs = _examples(attributes)
    predictions = attributes["_predictions"]
    options |= {
        "max_length": attributes["_width"],
        "truncate": options["examples"] == "lines",
        "separator": options["examples"] != "packed",
        "field_names": "transformers" if predictions is None else "google",
    }
    if options["examples"] == "pairs":
        options["max_random_next"] = 1.0

    recipe = _recipe(text, options, attributes["_pad_id"])
    if "_blueprint" in attributes:
        blueprint = vars(attributes["_blueprint"])
        recipe["post_processor"] = blueprint["post_processor"]
        recipe["pad_left"] = blueprint["padding_side"] == "left"
    else:
        recipe["post_processor"] = _post_processor(attributes["_template"])
        recipe["pad_left"] = attributes["_pad_left"]
    recipe["drawn_pairs"] = drawn_pairs
    recipe["has_type_ids"] = True
    if options["examples"] == "documents" and predictions is None:
        recipe["has_type_ids"] = attributes["_has_type_ids"]
    masking = {"masker": attributes["_masker"], "predictions": predictions}
    return _batches(attributes, recipe) | masking


def _examples(attributes: Values) -> tuple[Any, Values, Any]:
    """The text, the options that say what its examples are, and any pairs that were drawn.

    The first release pickled the examples themselves. The second pickled a call that plans them
    or, for what it had from the first, one that only hands them back.
    """
    plan = attributes.get("_plan")
    if plan is None:
        text, examples = (attributes["_store"], None), attributes["_examples"]
    elif plan.func is tuple:
        text, examples = plan.args[0]
    else:
        kind, text, _, _, short_seq_prob, passes, _ = plan.args
        options = {"examples": kind, "dupe_factor": passes}
        if kind == "pairs":
            options["short_seq_prob"] = short_seq_prob
        return text, options, None
    if attributes["_are_pairs"]:
        return text, {"examples": "pairs"}, examples
    kind = "lines" if type(examples).__name__ == "LineExamples" else "packed"
    return text, {"examples": kind}, None


def _recipe(text: Any, options: Values, pad_id: int) -> Values:
    """`text` is the store and the line end, or a stand-in that holds them."""
    store, line_end = text
    return {
        "store": _store(store),
        "options": options,
        "line_end": line_end,
        "pad_id": pad_id,
        "marks": None,
    }


def _post_processor(template: Any) -> Values:
    """One that gives a pickled template's layouts. Each special token is named by its id."""
    processor: Values = {"type": "TemplateProcessing", "special_tokens": {}}
    for layout in ("single", "pair"):
        processor[layout] = []
        for id_, type_id in vars(template)[layout].tolist():
            if id_ in (_FIRST, _SECOND):
                piece = {"Sequence": {"id": "A" if id_ == _FIRST else "B", "type_id": type_id}}
            else:
                piece = {"SpecialToken": {"id": str(id_), "type_id": type_id}}
                processor["special_tokens"][str(id_)] = {"ids": [id_]}
            processor[layout].append(piece)
    return processor


def _batches(attributes: Values, recipe: Values) -> Values:
    steps, stop = attributes["steps_per_epoch"], attributes["_stop"]
    rank, world_size = attributes["_rank"], attributes["_world_size"]
    in_epoch = steps * attributes["_batch_size"] * world_size
    return {
        "recipe": recipe | {"seed": attributes["_seed"]},
        "order": {
            "batch_size": attributes["_batch_size"],
            "seed": attributes["_seed"],
            "epochs": None if stop == math.inf else stop // steps,
            "shuffle": bool(attributes["_shuffle"]),
            "drop_last": in_epoch < attributes["num_examples"],
            "rank": rank,
            "world_size": world_size,
        },
        "return_tensors": attributes["_tensors"],
        "num_examples": attributes["num_examples"],
        "ranks": (rank, world_size),
        "step": attributes["step"],
        "is_fresh": True,
        "is_over": False,
    }


def example_dataset(attributes: Values) -> Values:
    return {
        "batches": attributes["_batches"],
        "first_epoch": attributes["_first_epoch"],
        "epoch": attributes["_epoch"],
    }
