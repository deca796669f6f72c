"""Which entries of a vocabulary do not earn their place."""

import re
from typing import Any

import numpy as np

from subword.analysis import audit_reach
from subword.analysis.audit_report import RARE_BELOW, Audit
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.errors import InputError, check_int
from subword.native.arrays import Array
from subword.pipeline.blocks import blank_rows
from subword.reading.corpus import Corpus, CorpusLike, as_texts
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.documents import NumberedBlock, numbered_blocks
from subword.training.running import TrainingText
from subword.workers import Workers

_START_OF_A_CHARACTER = re.compile(rb"[\xe0-\xf4][\x80-\xbf]{1,2}")
_NO_DOCUMENT = 2**62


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
        in_corpus = _in_corpus(blueprint, as_texts(corpus), reserved, rare_below, workers)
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
    blueprint: Blueprint, corpus: Corpus, reserved: set[int], rare_below: int, workers: Workers
) -> dict[str, Any]:
    """The fields of `Audit` that depend on a corpus."""
    counts, in_several, documents = _usage(blueprint, corpus, workers)
    is_ordinary = np.ones(len(counts), bool)
    is_ordinary[list(reserved)] = False
    is_used = counts > 0
    is_seldom = counts < rare_below
    merges = _merges_for(is_used, blueprint.model)
    is_shared = in_several | _steps_to(in_several, merges)

    def ids(flags: Array) -> list[int]:
        return np.flatnonzero(flags & is_ordinary).tolist()

    return {
        "unused": ids(~is_used),
        "rare": ids(is_used & is_seldom),
        "single_document": ids(is_used & ~is_shared),
        "steps": ids(is_seldom & _steps_to(is_used, merges)),
        "counts": counts.tolist(),
        "documents": documents,
    }


def _usage(blueprint: Blueprint, corpus: Corpus, workers: Workers) -> tuple[Array, Array, int]:
    """By id, its uses and whether several documents have it; and the number of documents.

    An entry's first and last documents tell that, so nothing that is kept grows with the corpus.
    The text and its documents are those that training sees.
    """
    encoder = blueprint.encoder()

    def encode(numbered: NumberedBlock) -> tuple[Array, Array, Array]:
        """The ids, the document of each, and that of each row with text."""
        ids, row_ends, row_stops = encoder.encode_block(numbered.block)
        places = np.repeat(numbered.documents, np.diff(row_ends, prepend=0, append=len(ids)))
        return ids, places, numbered.documents[:-1][~blank_rows(numbered.block, row_stops)]

    size = len(blueprint.vocabulary)
    counts = np.zeros(size, np.int64)
    firsts = np.full(size, _NO_DOCUMENT)
    lasts = np.zeros(size, np.int64)
    documents = latest = 0
    text = TrainingText.of(blueprint.pre_tokenizer)
    with workers.track("Counting uses", corpus.size, "MB") as advance:
        todo = numbered_blocks(corpus, text, encoder.finder.cuts, advance)
        for ids, places, rows in workers.map(encode, todo):
            np.add.at(counts, ids, 1)
            np.minimum.at(firsts, ids, places)
            np.maximum.at(lasts, ids, places)
            documents += int(np.count_nonzero(np.diff(rows, prepend=latest)))
            latest = rows.max(initial=latest)
    if not documents:
        raise InputError("The corpus is empty: it has no line with text.")
    return counts, firsts < lasts, documents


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
