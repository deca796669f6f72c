"""Where special tokens go around one sequence or two: tokenizer.json's `post_processor`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from subword.encoding.framing import FIRST, SECOND, Template
from subword.errors import InputError, check_choice, check_int
from subword.pipeline.spelling import BYTE_LEVEL_JSON

TEMPLATES = ("bert", "roberta", "start", "end", "none")  # the layouts for a new tokenizer

_Layout = list[tuple[int, int]]
_PLAIN_SINGLE = [(FIRST, 0)]
_PLAIN_PAIR = [(FIRST, 0), (SECOND, 1)]


# Reading a post-processor


def read_template(processor: Mapping[str, Any] | None, size: int) -> Template:
    """The template of any post-processor. `size` is that of the vocabulary.

    Of a Sequence's steps, one may place special tokens and one may trim offsets. Their order does
    not matter, since a special token has no offsets to trim.
    """
    steps = list(_steps(processor))
    placing = [step for step in steps if step["type"] != "ByteLevel"]
    trimming = [
        step
        for step in steps
        if step["type"] in ("ByteLevel", "RobertaProcessing") and step.get("trim_offsets", True)
    ]
    single, pair = _layouts(placing[0], size) if placing else (_PLAIN_SINGLE, _PLAIN_PAIR)
    if len(placing) > 1 or len(trimming) > 1:
        names = " and ".join(step["type"] for step in max(placing, trimming, key=len))
        raise InputError(f"a Sequence of the post-processors {names} is not implemented")
    if _sequences(single) != [FIRST]:
        raise InputError("a template that repeats or leaves out a sequence is not implemented")
    takes_pairs = _sequences(pair) == [SECOND, FIRST]
    return Template(
        single=np.array(single, np.int64),
        pair=np.array(pair if takes_pairs else [*single, (SECOND, 1)], np.int64),
        trims_offsets=bool(trimming),
        keeps_prefix_space=bool(trimming and trimming[0].get("add_prefix_space", True)),
        takes_pairs=takes_pairs,
    )


def _steps(processor: Mapping[str, Any] | None) -> Iterator[Mapping[str, Any]]:
    if processor is not None and processor["type"] == "Sequence":
        for step in processor["processors"]:
            yield from _steps(step)
    elif processor is not None:
        yield processor


def _sequences(layout: _Layout) -> list[int]:
    return sorted(id_ for id_, _ in layout if id_ < 0)


def _layouts(processor: Mapping[str, Any], size: int) -> tuple[_Layout, _Layout]:
    """The layout for one sequence, and for two."""

    def special(id_: Any) -> int:
        return check_int("the id of a special token in the post-processor", id_, 0, size - 1)

    def layout(pieces: list[dict[str, Any]]) -> _Layout:
        found = []
        for entry in pieces:
            ((kind, piece),) = entry.items()
            if kind not in ("Sequence", "SpecialToken"):
                raise InputError(f"its template has {entry!r:.60}, which is no sequence or token")
            type_id = check_int("type_id", piece["type_id"], 0)
            if kind == "Sequence":
                found.append(({"A": FIRST, "B": SECOND}[piece["id"]], type_id))
            else:
                ids = processor["special_tokens"][piece["id"]]["ids"]
                found += [(special(id_), type_id) for id_ in ids]
        return found

    kind = processor["type"]
    if kind == "TemplateProcessing":
        return layout(processor["single"]), layout(processor["pair"])
    if kind not in ("BertProcessing", "RobertaProcessing"):
        raise InputError(f"this {kind} post-processor is not implemented")
    cls = special(processor["cls"][1])
    sep = special(processor["sep"][1])
    single = [(cls, 0), (FIRST, 0), (sep, 0)]
    if kind == "BertProcessing":
        return single, [*single, (SECOND, 1), (sep, 1)]
    return single, [*single, (sep, 0), (SECOND, 0), (sep, 0)]


# Writing one


def _ends(template: str, roles: Mapping[str, str]) -> tuple[str | None, str | None]:
    """The tokens that a named template puts before and after a sequence."""
    start = roles.get("cls_token") or roles.get("bos_token")
    end = roles.get("sep_token") or roles.get("eos_token")
    if template == "start":
        return roles.get("bos_token") or start, None
    if template == "end":
        return None, roles.get("eos_token") or end
    # One token for both, such as GPT-2's <|endoftext|>, parts documents and frames nothing.
    if template == "none" or (template == "bert" and start == end):
        return None, None
    return start, end


def usual_template(roles: Mapping[str, str]) -> str:
    """The template of the models that have these special tokens."""
    start = roles.get("bos_token")
    end = roles.get("eos_token")
    cls = roles.get("cls_token")
    sep = roles.get("sep_token")
    if cls not in (None, start) or sep not in (None, end):
        return "bert"
    if start == end:  # none at all, or one that only parts documents
        return "none"
    if start and end and (cls or "mask_token" in roles):
        return "roberta"
    return "start" if start else "end"


def check_template(template: str, roles: Mapping[str, str]) -> None:
    """Refuse a template whose special tokens are missing. BERT's makes do with those there are."""
    check_choice("template", template, TEMPLATES)
    start, end = _ends(template, roles)
    if template in ("roberta", "start") and not start:
        raise InputError(f"template={template!r} needs a special token to begin with, such as <s>.")
    if template in ("roberta", "end") and not end:
        raise InputError(f"template={template!r} needs a special token to end with, such as </s>.")


def processor_for(
    roles: Mapping[str, str], ids: Mapping[str, int], template: str = "bert"
) -> dict[str, Any]:
    """The post-processor of one of `TEMPLATES`. The beginning and end tokens can stand in.

    bert     [CLS] A [SEP] B [SEP]    B and what follows it have type 1
    roberta  <s> A </s> </s> B </s>   all of type 0
    start    <s> A <s> B              the second half has type 1, as in Llama
    end      A </s> B </s>            all of type 0, as in T5
    none     A B                      B has type 1, as in GPT-2
    """
    before, after = ([token] if token else [] for token in _ends(template, roles))
    if template == "start":
        return template_json(before, after, ids)
    between = after if template == "roberta" else []
    second_type = 1 if template in ("bert", "none") else 0
    return template_json(before, after, ids, between, second_type)


def template_json(
    before: Sequence[str],
    after: Sequence[str],
    ids: Mapping[str, int],
    between: Sequence[str] | None = None,
    second_type: int = 1,
) -> dict[str, Any]:
    """The post-processor that puts these tokens around each sequence, as Llama's does.

    `between` takes the place of `before` for the second sequence.
    """
    first = _part(before, "A", after, 0)
    second = _part(before if between is None else between, "B", after, second_type)
    return {
        "type": "TemplateProcessing",
        "single": first,
        "pair": [*first, *second],
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in (*before, *after)},
    }


def _part(
    before: Sequence[str], sequence: str, after: Sequence[str], type_id: int
) -> list[dict[str, Any]]:
    return [
        *({"SpecialToken": {"id": token, "type_id": type_id}} for token in before),
        {"Sequence": {"id": sequence, "type_id": type_id}},
        *({"SpecialToken": {"id": token, "type_id": type_id}} for token in after),
    ]


def with_tokens(
    processor: Mapping[str, Any], new_tokens: Mapping[int, tuple[str, int]]
) -> dict[str, Any]:
    """The same layout. `new_tokens` gives the spelling and the id that each old id has become."""
    new = dict(processor)
    if "processors" in new:
        new["processors"] = [with_tokens(inner, new_tokens) for inner in new["processors"]]
    for end in new.keys() & {"cls", "sep"}:
        new[end] = list(new_tokens[new[end][1]])
    if new["type"] != "TemplateProcessing":
        return new
    labels = {}  # the layouts name the entries by these. llama.cpp's converter takes them as tokens
    new["special_tokens"] = {}
    for label, entry in processor["special_tokens"].items():
        if all(id_ in new_tokens for id_ in entry["ids"]):  # or else no layout has it
            tokens = [new_tokens[id_][0] for id_ in entry["ids"]]
            ids = [new_tokens[id_][1] for id_ in entry["ids"]]
            name = labels[label] = tokens[0] if len(tokens) == 1 else label
            new["special_tokens"][name] = {"id": name, "ids": ids, "tokens": tokens}
    for layout in ("single", "pair"):
        new[layout] = [_relabelled(piece, labels) for piece in new[layout]]
    return new


def _relabelled(piece: dict[str, Any], labels: Mapping[str, str]) -> dict[str, Any]:
    if "SpecialToken" not in piece:
        return piece
    token = piece["SpecialToken"]
    return {"SpecialToken": token | {"id": labels[token["id"]]}}


def template_ids(processor: Mapping[str, Any] | None) -> list[int]:
    """The ids that a post-processor's layouts hold."""
    placing = (step for step in _steps(processor) if step["type"] != "ByteLevel")
    layouts = (layout for step in placing for layout in _layouts(step, 2**31))
    return [id_ for layout in layouts for id_, _ in layout if id_ >= 0]


def with_trimming(processor: dict[str, Any], add_prefix_space: bool) -> dict[str, Any]:
    """The same layout, with offsets that leave out a byte-level token's spaces."""
    trimming = BYTE_LEVEL_JSON | {"add_prefix_space": add_prefix_space, "trim_offsets": True}
    return {"type": "Sequence", "processors": [trimming, processor]}
