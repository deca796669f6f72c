"""The kinds of value that the fields of a tokenizer's JSON files may hold.

A *shape* is a type; `[shape]` for a list; `{key: shape}` for an object, in which `...` stands for
any other key; or a tuple of shapes. None is null. The readers check the values themselves.
"""

from types import NoneType
from typing import Any

from subword.errors import InputError

_NAMES = {str: "a string", int: "a whole number", bool: "true or false", NoneType: "null"}
_NAMES |= {list: "a list", dict: "an object"}
_TEXT = (str, None)

_STEP: dict[str, Any] = {
    "type": str,
    "pattern": {"String": str, "Regex": (str, {"pattern": str, "syntax": str})},
}
_STEP |= {key: [_STEP] for key in ("normalizers", "pretokenizers", "decoders")}
_PIECE = {"SpecialToken": {"id": str}, "Sequence": {"id": str}, "ids": [int], "seq": str}
_PROCESSOR: dict[str, Any] = {
    "type": str,
    "single": [_PIECE],
    "pair": [_PIECE],
    "special_tokens": {...: {"ids": list}},
    "cls": list,
    "sep": list,
}
_PROCESSOR["processors"] = [_PROCESSOR]

TOKENIZER = {
    "version": _TEXT,
    "added_tokens": ([{"content": str}], None),
    "normalizer": (_STEP, None),
    "piece_normalizer": (_STEP, None),
    "pre_tokenizer": (_STEP, None),
    "decoder": (_STEP, None),
    "post_processor": (_PROCESSOR, None),
    "padding": ({"direction": str}, None),
    "truncation": ({"direction": str}, None),
    "role_to_token": ({...: _TEXT}, None),
    "model": {
        "type": str,
        "vocab": (dict, list),
        "merges": [(str, list)],
        "unk_token": _TEXT,
        "continuing_subword_prefix": _TEXT,
        "end_of_word_suffix": _TEXT,
        "byte_level": bool,
    },
}
# Of tokenizer_config.json, special_tokens_map.json and config.json.
CONFIG = {
    "tokenizer_class": _TEXT,
    "model_type": _TEXT,
    "fast_tokenizer_files": ([str], None),
    "added_tokens_decoder": ({...: dict}, None),
}
CHAT_TEMPLATES = [{"name": str}]
TIKTOKEN = {
    "pattern": str,
    "special_tokens": {...: int},
    "ranks": int,
    "unused_tokens": {...: int},
    "ignore_merges": bool,
    "added_tokens": [{"content": str}],
    "post_processor": (_PROCESSOR, None),
    "config": CONFIG,
}
TEKKEN = {
    "config": {"pattern": str, "version": str},
    "vocab": [dict],
    "special_tokens": ([{"rank": int, "token_str": str}], None),
}
MANIFEST = {"shadowed": {...: str}}


def check_shape(value: Any, shape: Any, where: str) -> None:
    """Refuse a value of the wrong kind, and name its field. Absent fields pass."""
    choices = _by_type(shape)
    if type(value) not in choices:
        wanted = " or ".join(_NAMES[kind] for kind in choices)
        raise InputError(f"{where} must be {wanted}, not {value!r:.40}")
    shape = choices[type(value)]
    if isinstance(shape, dict):
        for key, item in value.items():
            if key in shape or ... in shape:
                check_shape(item, shape.get(key, shape.get(...)), f"{where}[{key!r}]")
    elif isinstance(shape, list):
        plain = {kind for kind, inner in _by_type(shape[0]).items() if inner is kind}
        if not set(map(type, value)) <= plain:  # merges are too many to visit one by one
            for number, item in enumerate(value):
                check_shape(item, shape[0], f"{where}[{number}]")


def _by_type(shape: Any) -> dict[type, Any]:
    choices = shape if isinstance(shape, tuple) else (shape,)
    return {choice if isinstance(choice, type) else type(choice): choice for choice in choices}
