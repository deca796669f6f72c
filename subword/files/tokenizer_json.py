"""tokenizer.json, in both directions."""

import contextlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

from subword.algorithms import model_class_for_file
from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import roles_from_spellings
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.pipeline.added import AddedEntry
from subword.pipeline.serialization import (
    pre_tokenizer_from_json,
    pre_tokenizer_to_json,
    without_stretches,
)


def tokenizer_json(blueprint: Blueprint) -> dict[str, Any]:
    added = sorted(blueprint.added.items(), key=lambda item: item[1])
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [{"id": id_, **asdict(token)} for token, id_ in added],
        **pre_tokenizer_to_json(blueprint.splitting),
        "post_processor": blueprint.post_processor,
        "decoder": blueprint.decoder_json,
        "model": blueprint.model.to_json(),
    }


def read_added_token(entry: Mapping[str, Any]) -> AddedEntry:
    content = entry["content"]
    content.encode()
    flags = {field.name: entry[field.name] for field in fields(AddedEntry)[1:]}
    if not content or set(map(type, flags.values())) != {bool}:
        raise InputError(f"the added token {content!r} is not well formed")
    return AddedEntry(content, **flags)


def with_ids(tokens: Iterable[AddedEntry], vocabulary: Vocabulary) -> dict[AddedEntry, int]:
    """As in Hugging Face, a stated id is ignored: a token outside the model takes the next."""
    ids, next_id = {}, len(vocabulary)
    for token in {token.content: token for token in tokens}.values():
        ids[token] = vocabulary.ids.get(token.content, next_id)
        next_id += token.content not in vocabulary.ids
    if next_id > len(vocabulary) > len(vocabulary.ids):
        raise InputError(
            "added tokens beyond a vocabulary with gaps in its ids are not implemented"
        )
    return ids


def _model_type(model: Mapping[str, Any]) -> str:
    """Older files leave it out."""
    if "type" in model:
        return model["type"]
    if "merges" in model:
        return "BPE"
    if isinstance(model["vocab"], list):
        return "Unigram"
    return "WordPiece" if "max_input_chars_per_word" in model else "WordLevel"


def read_tokenizer_json(file: dict[str, Any], shadowed: dict[int, str]) -> Blueprint:
    model_class = model_class_for_file(_model_type(file["model"]))
    steps, stretch_length = without_stretches(file)
    pre_tokenizer = pre_tokenizer_from_json(steps, ())
    model = model_class.from_json(file["model"], shadowed)
    vocabulary = model.vocabulary
    if model.drops_unknown and not pre_tokenizer.spelling.in_bytes:
        warn("The tokenizer has no unknown token, so it drops the characters that it lacks.")
    added = with_ids(map(read_added_token, file.get("added_tokens") or ()), vocabulary)
    words = [token.content for token in added if token == AddedEntry.never_split(token.content)]
    if words:
        with contextlib.suppress(InputError):  # they still work as added tokens
            pre_tokenizer = pre_tokenizer_from_json(steps, words)

    roles = roles_from_spellings(token.content for token in added if token.special)
    sides = {
        f"{name}_side": (file.get(name) or {}).get("direction", "Right").lower()
        for name in ("padding", "truncation")
    }
    if not set(sides.values()) <= {"left", "right"}:
        raise InputError("its padding or truncation has no valid direction")
    surroundings = (file.get("post_processor"), file.get("decoder"), roles)
    blueprint = Blueprint(
        pre_tokenizer, model, added, *surroundings, stretch_length=stretch_length, **sides
    )
    blueprint.template  # noqa: B018  (checked now)
    return blueprint
