"""A hash of all that decides a tokenizer's ids, by which a dataset knows its tokenizer."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.files.tokenizer_json import tokenizer_json
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers import Precompiled
from subword.stored.sentencepiece import as_first_read

Json = dict[str, Any]
_MOST_MIXED = 5  # with more added tokens, trying every mixture of their flags takes too long


def fingerprint(blueprint: Blueprint) -> str:
    """The hash of one way to write a tokenizer. Datasets store it, so it must not change."""
    return next(_fingerprints(blueprint))


def has_fingerprint(blueprint: Blueprint, stored: str) -> bool:
    """Whether a fingerprint is this tokenizer's, however its files spell the same rules."""
    return stored in _fingerprints(blueprint)


def _fingerprints(blueprint: Blueprint) -> Iterator[str]:
    """The hash of the tokenizer as it is written, then those of its other spellings."""
    file = tokenizer_json(blueprint)
    ids = sorted(blueprint.model.vocabulary.ids.items())
    yield from _hashes(file, ids)
    if earlier := as_first_read(file, _through_charsmap):
        yield from _hashes(earlier, ids)


def _through_charsmap(step: Json, texts: list[str]) -> list[str]:
    return normalized_texts([Precompiled.from_json(step)], texts)


def _hashes(file: Json, ids: list[tuple[str, int]]) -> Iterator[str]:
    model = file["model"] | {"vocab": ids}
    # What is hashed is one JSON list of four parts. The last two are long, and are spelt once.
    tail = json.dumps([file["pre_tokenizer"], model], sort_keys=True)[1:].encode()
    for normalizer in _normalizer_spellings(file["normalizer"]):
        for added in _added_spellings(file["added_tokens"], normalizer):
            head = json.dumps([added, normalizer], sort_keys=True)[:-1] + ", "
            yield hashlib.sha256(head.encode() + tail).hexdigest()


def _normalizer_spellings(step: Json | None) -> list[Json | None]:
    """BertNormalizer's `strip_accents: null` means what its `lowercase` says."""
    if step is None:
        return [None]
    match step:
        case {"type": "Sequence", "normalizers": steps}:
            choices = itertools.product(*map(_normalizer_spellings, steps))
            return [{**step, "normalizers": list(choice)} for choice in choices]
        case {"type": "BertNormalizer", "lowercase": lower, "strip_accents": strip}:
            if strip in (None, lower):
                return [step, {**step, "strip_accents": lower if strip is None else None}]
    return [step]


def _added_spellings(tokens: list[Json], normalizer: Json | None) -> Iterator[list[Json]]:
    """Without a normalizer, `normalized` only settles which of two overlapping tokens wins."""
    yield tokens
    if normalizer is not None or _may_meet(tokens):
        return
    mixtures: Any = itertools.product([False, True], repeat=len(tokens))
    if len(tokens) > _MOST_MIXED:
        ordinary = [not token["special"] for token in tokens]
        mixtures = [[False] * len(tokens), [True] * len(tokens), ordinary]
    for flags in mixtures:
        yield [token | {"normalized": flag} for token, flag in zip(tokens, flags, strict=True)]


def _may_meet(tokens: list[Json]) -> bool:
    """Whether the match of one token can hinder that of another."""
    contents = sorted(token["content"] for token in tokens)
    firsts = {content[0] for content in contents}
    return (
        any(
            token["single_word"] or token["content"].strip() != token["content"] for token in tokens
        )
        or not firsts.isdisjoint("".join(content[1:] for content in contents))
        or any(later.startswith(earlier) for earlier, later in itertools.pairwise(contents))
    )
