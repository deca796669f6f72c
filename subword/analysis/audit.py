"""Which entries of a vocabulary do not earn their place."""

import re
from typing import Any

import numpy as np

from subword.analysis import audit_reach
from subword.analysis.audit_report import RARE_BELOW, Audit
from subword.analysis.audit_usage import Usage, usage
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.errors import InputError, check_int
from subword.native.arrays import Array
from subword.reading.corpus import CorpusLike, as_texts
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.workers import Workers

_START_OF_A_CHARACTER = re.compile(rb"[\xe0-\xf4][\x80-\xbf]{1,2}")


def audit(
    tokenizer: Tokenizer,
    corpus: CorpusLike | None = None,
    *,
    rare_below: int | None = None,
    threads: int | None = None,
    progress: bool = False,
) -> Audit:
    """Find the entries that no text gives, that split characters, or that a corpus hardly uses.

    Args:
        tokenizer: A trained or loaded tokenizer.
        corpus: A list of texts, a path or a `Corpus`. It is read once, as a stream.
        rare_below: An entry that the corpus uses fewer times than this is rare; by default 5.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.
    """
    blueprint = check_tokenizer(tokenizer)
    workers = Workers(threads, progress)
    if rare_below is not None and corpus is None:
        raise InputError("rare_below (--rare-below) counts uses in a corpus, so give one.")
    rare_below = RARE_BELOW if rare_below is None else check_int("rare_below", rare_below, 1)
    reserved = audit_reach.reserved(blueprint)
    in_corpus = {}
    if corpus is not None:
        found = usage(blueprint, as_texts(corpus), workers)
        in_corpus = _in_corpus(blueprint, found, reserved, rare_below)
    reasons = audit_reach.unreachable(blueprint)
    partial = _partial(blueprint, reserved)
    return Audit(
        tokens=list(blueprint.vocabulary.tokens),
        in_bytes=blueprint.spelling.in_bytes,
        reserved=sorted(reserved),
        unreachable=list(reasons),
        reasons=reasons,
        partial_characters=list(partial),
        mixed=[id_ for id_, data in partial.items() if not _START_OF_A_CHARACTER.fullmatch(data)],
        rare_below=rare_below,
        **in_corpus,
    )


def _partial(blueprint: Blueprint, reserved: set[int]) -> dict[int, bytes]:
    """The entries whose bytes are not whole characters. An added token is text, and not bytes."""
    if not blueprint.spelling.in_bytes:
        return {}
    passed_over = reserved | set(blueprint.added.values())
    found = {}
    for id_, token in enumerate(blueprint.vocabulary.tokens):
        data = blueprint.spelling.bytes_of(audit_reach.unmarked(token, blueprint.model))
        if id_ not in passed_over and data.decode(errors="ignore").encode() != data:
            found[id_] = data
    return found


def _in_corpus(
    blueprint: Blueprint, found: Usage, reserved: set[int], rare_below: int
) -> dict[str, Any]:
    """The fields of `Audit` that depend on a corpus."""
    counts = found.counts
    is_ordinary = np.ones(len(counts), bool)
    is_ordinary[list(reserved)] = False
    is_used = counts > 0
    is_seldom = counts < rare_below
    merges = _merges_for(is_used, blueprint.model)
    is_shared = found.in_several | _steps_to(found.in_several, merges)

    def ids(flags: Array) -> list[int]:
        return np.flatnonzero(flags & is_ordinary).tolist()

    return {
        "unused": ids(~is_used),
        "rare": ids(is_used & is_seldom),
        "single_document": ids(is_used & ~is_shared),
        "steps": ids(is_seldom & _steps_to(is_used, merges)),
        "counts": counts.tolist(),
        "documents": found.documents,
    }


def _merges_for(used: Array, model: Model) -> Array:
    """BPE's `merge_ids`. Of several merges that could make a needed token, the one that does."""
    merges = getattr(model, "merge_ids", np.zeros((3, 0), np.int32))
    results = merges[2]
    has_several = np.bincount(results, minlength=len(used)) > 1
    in_doubt = np.flatnonzero(has_several & (used | _steps_to(used, merges))).tolist()
    if not in_doubt:
        return merges
    ranks = audit_reach.last_merges(model, in_doubt)
    is_taken = ~np.isin(results, list(ranks))
    is_taken[list(ranks.values())] = True
    return merges[:, is_taken]


def _steps_to(wanted: Array, merges: Array) -> Array:
    """By id: whether some merge takes it, on the way to a wanted entry."""
    lefts, rights, results = merges
    is_step = np.zeros(len(wanted), bool)
    new = wanted
    while new.any():
        parts = np.zeros(len(wanted), bool)
        parts[lefts[new[results]]] = True
        parts[rights[new[results]]] = True
        new = parts & ~is_step
        is_step |= parts
    return is_step
