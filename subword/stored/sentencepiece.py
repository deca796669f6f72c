"""The steps that the second release made of a SentencePiece `.model`, by which datasets know it.

Today's steps follow SentencePiece more closely, on spaces, half-width kana and user-defined pieces.
Every id means the same. All is in the terms of tokenizer.json.
"""

import re
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]
Mapper = Callable[[Json, list[str]], list[str]]  # applies a normalizer to texts

_MARK = "▁"


def _replace(kind: str, source: str, content: str) -> Json:
    return {"type": "Replace", "pattern": {kind: source}, "content": content}


_PREFIX = {"type": "Prepend", "prepend": _MARK}
_SPACE_PREFIX = {"type": "Prepend", "prepend": " "}
_COLLAPSE = _replace("Regex", " {2,}", " ")
_MARK_SPACES = _replace("String", " ", _MARK)
_TRIM_AT_MARK = _replace("Regex", f"{_MARK} ?", "")  # with a `_PREFIX` before it, which it removes
_TRIMS = (_TRIM_AT_MARK, _replace("Regex", r"\A ", ""), _replace("Regex", r" \z", ""))
_SPACE_STEPS = (_PREFIX, _SPACE_PREFIX, _COLLAPSE, _MARK_SPACES, *_TRIMS)
_AT_SPACES = {"type": "CharDelimiterSplit", "delimiter": " "}


def as_first_read(file: Json, mapped: Mapper) -> Json | None:
    """None unless the file has the steps that are made of a `.model` today."""
    normalizers = _steps(file["normalizer"], "normalizers")
    splitters = _steps(file["pre_tokenizer"], "pretokenizers")
    charsmaps = [s for s in normalizers if s not in _SPACE_STEPS and not _is_mending(s)]
    if [step["type"] for step in charsmaps] not in ([], ["Precompiled"]):
        return None
    if normalizers[-1:] != [_MARK_SPACES] and splitters[:1] != [_AT_SPACES]:
        return None

    def through_charsmap(texts: list[str]) -> list[str]:
        return mapped(charsmaps[0], texts) if charsmaps else texts

    split_off = []
    if splitters and splitters[-1]["type"] == "Split":
        split_off = _alternatives(splitters.pop()["pattern"].get("Regex", ""))
    if any(step != _AT_SPACES and step["type"] != "Metaspace" for step in splitters):
        return None
    restored = _user_defined(file, split_off, through_charsmap)

    schemes = {step.get("prepend_scheme") for step in splitters}
    prefix = bool(schemes & {"first", "always"}) or _SPACE_PREFIX in normalizers
    prefix |= _PREFIX in normalizers and _TRIM_AT_MARK not in normalizers
    first_only = prefix and ("first" in schemes or bool(restored))
    collapses = _COLLAPSE in normalizers or _AT_SPACES in splitters
    splits = any(step.get("split") for step in splitters)

    steps = list(charsmaps)
    if first_only or _AT_SPACES not in splitters:
        if collapses:
            strips = through_charsmap(["\t\n"]) == ["  "]
            steps += [_COLLAPSE, _trimming(strips, at_start=not first_only)]
        if prefix and not first_only:
            steps.append(_PREFIX)
        steps.append(_MARK_SPACES)
        scheme = "first" if first_only else "never"
        options = {"replacement": _MARK, "prepend_scheme": scheme, "split": splits}
        splitters = [{"type": "Metaspace", **options}] if splits or first_only else []
    return file | {
        "added_tokens": sorted([*file["added_tokens"], *restored], key=lambda token: token["id"]),
        "normalizer": _entry(steps, "normalizers"),
        "pre_tokenizer": _entry(splitters, "pretokenizers"),
        "model": file["model"] | {"ignore_merges": False} if split_off else file["model"],
    }


def _steps(entry: Json | None, key: str) -> list[Json]:
    return list(entry.get(key, [entry])) if entry else []


def _entry(steps: list[Json], key: str) -> Json | None:
    if len(steps) > 1:
        return {"type": "Sequence", key: steps}
    return steps[0] if steps else None


def _is_mending(step: Json) -> bool:
    source = step.get("pattern", {}).get("String", "")
    return source == "\r" or source.endswith(("ﾞ", "ﾟ"))


def _alternatives(regex: str) -> list[str]:
    """The inverse of joining escaped texts with `|`."""
    parts = re.findall(r"(?:\\.|[^|\\])+", regex, re.DOTALL)
    return [re.sub(r"\\(.)", r"\1", part, flags=re.DOTALL) for part in parts]


def _user_defined(
    file: Json, split_off: list[str], through_charsmap: Callable[[list[str]], list[str]]
) -> list[Json]:
    """Those that were added tokens then: the ones that a step finds, and any with a real space."""
    is_bpe = "merges" in file["model"]
    vocab = file["model"]["vocab"]
    ids = vocab if isinstance(vocab, dict) else {entry[0]: id_ for id_, entry in enumerate(vocab)}
    added = {token["content"] for token in file["added_tokens"]}
    pieces = [t for t in ids if (" " in t or t in split_off) and t not in added]
    spaced = [piece.replace(_MARK, " ") for piece in pieces]
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "special"), False)
    return [
        {"id": ids[piece], "content": piece, "normalized": before == after, **flags}
        for piece, before, after in zip(pieces, spaced, through_charsmap(spaced), strict=True)
        if before != after or is_bpe
    ]


def _trimming(strips: bool, at_start: bool) -> Json:
    if strips:
        return {"type": "Strip", "strip_left": at_start, "strip_right": True}
    return _replace("Regex", r"\A | \z" if at_start else r" \z", "")
