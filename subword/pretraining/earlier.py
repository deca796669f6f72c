"""Pickled batches of earlier releases, as the settings that give the same batches."""

import functools
import math
from typing import Any

from subword.pretraining.examples import LineExamples, plan_examples
from subword.pretraining.joining import Marks, PackedExamples
from subword.pretraining.text import RunningText


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    if "_fixed" in state:
        return state
    steps, stop = state.pop("steps_per_epoch"), state.pop("_stop")
    state["_epochs"] = stop if stop == math.inf else stop // steps
    in_epoch = steps * state["_batch_size"] * state["_world_size"]
    state["_drop_last"] = in_epoch < state["num_examples"]
    state |= {"_fixed": False, "_follows_group": False, "_is_fresh": True, "_is_over": False}

    if "_frame" in state:  # causal rows, with nothing before a document
        frame = state.pop("_frame")
        plan = functools.partial(state["_plan"], marks=Marks(after=tuple(frame.after.tolist())))
        return state | {"_plan": plan, "_pad_id": frame.pad_id}

    if "_plan" not in state:  # the first release kept the tokenizer, and the examples
        blueprint = state.pop("_blueprint")
        state["_template"] = blueprint.template
        state["_pad_left"] = blueprint.padding_side == "left"
        planned = RunningText(state.pop("_store"), None), state.pop("_examples")
        state["_plan"] = functools.partial(tuple, planned)
    plan = state["_plan"]
    if plan.func is tuple:
        text, examples = plan.args[0]
        kind = {LineExamples: "lines", PackedExamples: "packed"}.get(type(examples))
        if kind is None:  # pairs, which are kept as they were drawn
            return state | {"_has_type_ids": True}
        plan = functools.partial(plan_examples, kind, text, vars(examples)["_room"], 0, 0, 1, 0)
    if plan.args[0] != "documents":
        state["_has_type_ids"] = True
    return state | {"_plan": functools.partial(plan, truncate=plan.args[0] == "lines", marks=None)}
