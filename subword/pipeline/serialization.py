"""A pre-tokenizer as the `normalizer` and `pre_tokenizer` of tokenizer.json, and back."""

from collections.abc import Iterable, Mapping
from typing import Any

from subword.errors import InputError
from subword.pipeline.basic import BasicTokenizer
from subword.pipeline.bytelevel import ByteLevelTokenizer
from subword.pipeline.pattern import PatternTokenizer
from subword.pipeline.pretokenizer import PreTokenizer

Json = dict[str, Any]


def pre_tokenizer_to_json(pre_tokenizer: PreTokenizer) -> Json:
    if isinstance(pre_tokenizer, ByteLevelTokenizer):
        options = {"add_prefix_space": bool(pre_tokenizer.add_prefix_space), "trim_offsets": True}
        return {
            "normalizer": None,
            "pre_tokenizer": {"type": "ByteLevel", **options, "use_regex": True},
        }
    assert isinstance(pre_tokenizer, BasicTokenizer | PatternTokenizer)
    steps = pre_tokenizer._normalizer
    normalizer: Json = {
        "type": "BertNormalizer",
        "clean_text": steps.clean,
        "handle_chinese_chars": steps.space_cjk,
        "strip_accents": None if pre_tokenizer.strip_accents is None else steps.strip_accents,
        "lowercase": steps.lower_case,
    }
    if steps.nfc:
        normalizer = {"type": "Sequence", "normalizers": [{"type": "NFC"}, normalizer]}
    split: Json = {"type": "BertPreTokenizer"}
    if isinstance(pre_tokenizer, PatternTokenizer):
        pattern = {"Regex": pre_tokenizer.pattern}
        split = {"type": "Split", "pattern": pattern, "behavior": "Removed", "invert": True}
    return {"normalizer": normalizer, "pre_tokenizer": split}


def _steps(component: Mapping[str, Any] | None, key: str) -> list[Any]:
    """A component's steps, with sequences unfolded."""
    if component is None:
        return []
    if component["type"] == "Sequence":
        return [step for part in component[key] for step in _steps(part, key)]
    return [component]


def _refuse(steps: list[Any], stage: str) -> InputError:
    if not steps:
        return InputError(f"a tokenizer without a {stage} is not implemented")
    names = " + ".join(str(step["type"]) for step in steps)
    return InputError(f"the {names} {stage} is not implemented in this form")


def _normalizer_options(steps: list[Any]) -> Json:
    nfc = bool(steps) and steps[0]["type"] == "NFC"
    match steps[nfc:]:
        case [] | [{"type": "Lowercase"}] as rest:
            lower, strip, clean, cjk = bool(rest), False, False, False
        case [{"type": "BertNormalizer"} as bert]:
            lower, strip = bert["lowercase"], bert.get("strip_accents")
            clean, cjk = bert["clean_text"], bert["handle_chinese_chars"]
            if {type(lower), type(clean), type(cjk)} != {bool} or not isinstance(
                strip, bool | None
            ):
                raise InputError("the BertNormalizer's options are not true or false")
        case _:
            raise _refuse(steps, "normalizer")
    return {
        "do_lower_case": lower,
        "strip_accents": strip,
        "clean_text": clean,
        "tokenize_chinese_chars": cjk,
        "nfc": nfc or (lower if strip is None else strip),  # it has no effect without accents
    }


def pre_tokenizer_from_json(file: Mapping[str, Any], never_split: Iterable[str]) -> PreTokenizer:
    normalizers = _steps(file.get("normalizer"), "normalizers")
    options = _normalizer_options(normalizers)
    match _steps(file.get("pre_tokenizer"), "pretokenizers"):
        case [{"type": "BertPreTokenizer"}]:
            return BasicTokenizer(never_split=never_split, **options)
        case [
            {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Removed", "invert": True}
        ]:
            return PatternTokenizer(pattern, never_split=never_split, **options)
        case [{"type": "ByteLevel"} as split] if split.get("use_regex", True):
            if normalizers:
                raise _refuse(normalizers, "normalizer before ByteLevel")
            return ByteLevelTokenizer(add_prefix_space=bool(split["add_prefix_space"]))
        case steps:
            raise _refuse(steps, "pre-tokenizer")
