"""Where special tokens go around one sequence or two: tokenizer.json's `post_processor`."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from subword.errors import InputError, check_int
from subword.native.arrays import Array

FIRST, SECOND = -1, -2  # in a template, these stand for the sequences


@dataclass(frozen=True, eq=False)
class Template:
    """Rows of (a special token's id or FIRST or SECOND, its type id)."""

    single: Array
    pair: Array
    trims_offsets: bool = False  # a token's span leaves out its spaces
    keeps_prefix_space: bool = False  # except a single one at the very start

    def special_count(self, pair: bool) -> int:
        return len(self.pair) - 2 if pair else len(self.single) - 1

    @functools.cached_property
    def frame(self) -> tuple[Array, Array] | None:
        """The ids before and after a single sequence, if there are any."""
        ids = self.single[:, 0].astype(np.int32)
        place = ids.tolist().index(FIRST)
        return (ids[:place], ids[place + 1 :]) if len(ids) > 1 else None

    def without_specials(self) -> "Template":
        single, pair = (rows[rows[:, 0] < 0] for rows in (self.single, self.pair))
        return replace(self, single=single, pair=pair)


def _template(single: list[tuple[int, int]], pair: list[tuple[int, int]]) -> Template:
    for rows, wanted in ((single, [FIRST]), (pair, [SECOND, FIRST])):
        if sorted(id_ for id_, _ in rows if id_ < 0) != wanted:
            raise InputError("a template that repeats or leaves out a sequence is not implemented")
    return Template(np.array(single, np.int64), np.array(pair, np.int64))


def _trimming(template: Template, processor: Mapping[str, Any]) -> Template:
    return replace(
        template,
        trims_offsets=bool(processor.get("trim_offsets", True)),
        keeps_prefix_space=bool(processor.get("add_prefix_space", True)),
    )


def read_template(processor: Mapping[str, Any] | None, size: int) -> Template:
    """`size` is that of the vocabulary."""

    def special(id_: Any) -> int:
        return check_int("the id of a special token in the post-processor", id_, 0, size - 1)

    def rows(pieces: list[dict[str, Any]]) -> list[tuple[int, int]]:
        assert processor is not None
        found = []
        for ((kind, piece),) in (piece.items() for piece in pieces):
            type_id = check_int("type_id", piece["type_id"], 0)
            if kind == "Sequence":
                found.append(({"A": FIRST, "B": SECOND}[piece["id"]], type_id))
            else:
                ids = processor["special_tokens"][piece["id"]]["ids"]
                found += [(special(id_), type_id) for id_ in ids]
        return found

    plain = _template([(FIRST, 0)], [(FIRST, 0), (SECOND, 1)])
    if processor is None:
        return plain
    match processor["type"]:
        case "ByteLevel":
            return _trimming(plain, processor)
        case "TemplateProcessing":
            return _template(rows(processor["single"]), rows(processor["pair"]))
        case "BertProcessing" | "RobertaProcessing" as kind:
            cls, sep = special(processor["cls"][1]), special(processor["sep"][1])
            single = [(cls, 0), (FIRST, 0), (sep, 0)]
            if kind == "BertProcessing":
                return _template(single, [*single, (SECOND, 1), (sep, 1)])
            pair = [*single, (sep, 0), (SECOND, 0), (sep, 0)]
            return _trimming(_template(single, pair), processor)
        case "Sequence":
            match processor["processors"]:
                case [only]:
                    return read_template(only, size)
                case [{"type": "ByteLevel"} as first, {"type": "TemplateProcessing"} as second]:
                    return _trimming(read_template(second, size), first)
    raise InputError(f"this {processor['type']} post-processor is not implemented")


def processor_for(roles: Mapping[str, str], ids: Mapping[str, int]) -> dict[str, Any]:
    """BERT's layout, `[CLS] A [SEP] B [SEP]`, with the beginning and end tokens as stand-ins."""
    start = roles.get("cls_token") or roles.get("bos_token")
    end = roles.get("sep_token") or roles.get("eos_token")
    if start == end:  # such as GPT-2's <|endoftext|>, which parts documents
        start = end = None

    def special(token: str | None, type_id: int) -> list[dict[str, Any]]:
        return [{"SpecialToken": {"id": token, "type_id": type_id}}] if token else []

    single = [*special(start, 0), {"Sequence": {"id": "A", "type_id": 0}}, *special(end, 0)]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}, *special(end, 1)],
        "special_tokens": {t: {"id": t, "ids": [ids[t]], "tokens": [t]} for t in (start, end) if t},
    }
