"""Which documents a split or a mixture has. The results are views."""

import functools
import math
import numbers
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from subword.errors import InputError, InputTypeError
from subword.native.arrays import Array
from subword.native.intrinsics import index, random_bits, wide
from subword.native.jit import kernel
from subword.native.random import random_key, uniform
from subword.pretraining.npy import Spool
from subword.pretraining.store import TokenStore
from subword.pretraining.views import Selection, View, selections_of

_TOKENS_AT_ONCE = 1 << 18
_DOCUMENTS_AT_ONCE = 1 << 15
_MOST_REPEATS = 100_000
_STRETCHES_IN_A_PART = 256  # about so many make up a part of a pass
# A document is cut only if whole ones fall short by more than one of these.
_SHORT_OF_MIXTURE, _SHORT_OF_SOURCE = 0.004, 0.02


def _stretches(source: TokenStore, documents: Array, tokens: Array) -> Array:
    """Those that hold so many tokens of each of these documents."""
    if not len(documents):
        return np.zeros((0, 3), np.int64)
    is_whole = tokens == source.document_starts(documents + 1) - source.document_starts(documents)
    goes_on = (np.diff(documents) == 1) & is_whole[:-1]
    firsts = np.flatnonzero(np.append(True, ~goes_on))
    lasts = np.append(firsts[1:], len(documents)) - 1
    totals = np.add.reduceat(tokens, firsts)
    return np.stack((documents[firsts], documents[lasts] + 1, totals), axis=1)


# Splitting


def split(store: TokenStore, share: float, seed: int) -> tuple[View, View]:
    """Each document draws a number from its ids in the source, and is held out if that is low.

    So its copies, cut or whole, go with it.
    """
    selections = selections_of(store)
    draws = _Draws(selections, seed)
    rest, held_out = [], []
    for selection in selections:
        source = selection.source
        side = selection._replace(splits=selection.splits + 1)
        with Spool(3) as kept, Spool(3) as held:
            for documents, tokens in selection.documents():
                is_held = draws.of(selection, documents) < share
                kept.append(_stretches(source, documents[~is_held], tokens[~is_held]))
                held.append(_stretches(source, documents[is_held], tokens[is_held]))
            rest.append(side._replace(stretches=kept.mapped()))
            held_out.append(side._replace(stretches=held.mapped()))
    sides = View(rest), View(held_out)
    if not all(side.num_tokens for side in sides):
        remedy = "Give another share or seed, or encode"
        if store.num_documents < 2:
            remedy = "Encode"
        raise InputError(
            f"A share of {share:g} leaves one side without text: a split is by document, and the "
            f"dataset has {store.num_documents:,}, of which equal ones stay together. {remedy} "
            'the corpus with more documents, as with documents="lines" (--documents lines).'
        )
    return sides


class _Draws:
    """The numbers of one split. A side that is split again must draw others, with another key.

    A mixture may hold a document under several keys. It then draws with that of the fewest splits,
    so that equal documents still stay together.
    """

    def __init__(self, selections: list[Selection], seed: int) -> None:
        @functools.cache
        def after(splits: int, source: TokenStore) -> Array:
            return document_draws(source, random_key("split", seed, splits))

        self._after = after
        # What the selections draw, by their splits. The fewest come last, and so have the last say.
        self._drawn = {
            splits: self._in_order([each for each in selections if each.splits == splits])
            for splits in sorted({each.splits for each in selections}, reverse=True)[1:]
        }

    def of(self, selection: Selection, documents: Array) -> Array:
        draws = self._after(selection.splits, selection.source)[documents]
        for splits, drawn in self._drawn.items():
            if splits < selection.splits and len(drawn):
                earlier = self._after(splits, selection.source)[documents]
                is_there = drawn.take(drawn.searchsorted(earlier), mode="clip") == earlier
                draws[is_there] = earlier[is_there]
        return draws

    def _in_order(self, selections: list[Selection]) -> Array:
        with Spool() as drawn:
            for selection in selections:
                draws = self._after(selection.splits, selection.source)
                for documents, _ in selection.documents():
                    drawn.append(draws[documents].view(np.int64))
            drawn.sort()  # the bits of numbers in [0, 1) are in their order
            return drawn.mapped().view(np.float64)


def document_draws(store: TokenStore, key: int) -> Array:
    """For each document, a number in [0, 1) that depends only on its ids and the key."""
    with Spool() as draws:
        for first in range(0, store.num_documents, _DOCUMENTS_AT_ONCE):
            stop = min(first + _DOCUMENTS_AT_ONCE, store.num_documents)
            edges = store.document_starts(np.arange(first, stop + 1))
            if (np.diff(edges) < 0).any():
                raise store.damaged()
            hashes = np.full(stop - first, key)
            for start in range(edges[0], edges[-1], _TOKENS_AT_ONCE):
                length = min(_TOKENS_AT_ONCE, edges[-1] - start)
                ids, _ = store.gather(np.array([start]), np.array([length]))
                _hash(ids, (edges - start).clip(0, length), hashes)
            drawn = np.empty(len(hashes))
            _draw(hashes, drawn)
            draws.append(drawn.view(np.int64))
        return draws.mapped().view(np.float64)


@kernel
def _hash(ids: Array, edges: Array, hashes: Array) -> None:
    """Go on with each document's hash, over those of its ids that are here."""
    for document in range(len(hashes)):
        value = hashes[document]
        for place in range(edges[document], edges[document + 1]):
            value = random_bits(value, wide(ids[index(place)]))
        hashes[document] = value


@kernel
def _draw(hashes: Array, out: Array) -> None:
    """Turn hashes into numbers in [0, 1)."""
    for place in range(len(hashes)):
        out[place] = uniform(hashes[place], 0)


# Mixing


def mix(stores: Sequence[TokenStore], weights: Iterable[float] | None) -> View:
    """With weights, the shortest mixture that has every token of every store."""
    _check_alike(stores)
    selections: list[Selection] = []
    if weights is None:
        for store in stores:
            first = selections[-1].section + 1 if selections else 0
            selections += [s._replace(section=first + s.section) for s in selections_of(store)]
        return View(selections, (1.0,) * len(stores))

    factors = _factors(stores, _checked_weights(weights, stores))
    total = sum(factor * store.num_tokens for factor, store in zip(factors, stores, strict=True))
    slack = _SHORT_OF_MIXTURE * total / sum(len(selections_of(store)) for store in stores)
    repeats = []
    for store, factor in zip(stores, factors, strict=True):
        repeated = [_repeated(selection, factor, slack) for selection in selections_of(store)]
        repeats.append(sum(selection.tokens for selection in repeated) / store.num_tokens)
        selections += repeated
    return View(selections, tuple(repeats))


def _check_alike(stores: Sequence[TokenStore]) -> None:
    def tokenizer_of(store: TokenStore) -> tuple[str, int]:
        return store.tokenizer["fingerprint"], store.tokenizer["size"]

    def labels_of(store: TokenStore) -> tuple[int, ...] | None:
        return None if store.labels is None else store.labels.shape[1:]

    first = stores[0]
    for number, store in enumerate(stores[1:], 2):
        if tokenizer_of(store) != tokenizer_of(first):
            one, other = (
                f"{each.tokenizer['algorithm']}, {each.tokenizer['size']:,} entries"
                for each in (first, store)
            )
            raise InputError(
                f"Datasets 1 and {number} were made with different tokenizers ({one}; {other}), "
                "so their ids cannot be mixed. Encode them with the same one."
            )
        if labels_of(store) != labels_of(first):
            raise InputError(
                f"Datasets 1 and {number} cannot be mixed: all must have labels of one shape, or "
                "none may have any."
            )


def _checked_weights(weights: Any, stores: Sequence[TokenStore]) -> list[float]:
    if isinstance(weights, str | dict) or not np.iterable(weights):
        raise InputTypeError(f"weights must be a list of numbers, not {weights!r}.")
    weights = list(weights)
    if len(weights) != len(stores):
        raise InputError(f"There are {len(stores)} datasets, but {len(weights)} weights.")
    for number, (weight, store) in enumerate(zip(weights, stores, strict=True), 1):
        if not isinstance(weight, numbers.Real) or not 0 < float(weight) < math.inf:
            raise InputError(f"A weight must be a number above 0, not {weight!r}.")
        if not store.num_tokens:
            raise InputError(f"Dataset {number} has no tokens, so it cannot have a share of them.")
    return list(map(float, weights))


def _factors(stores: Sequence[TokenStore], weights: list[float]) -> list[float]:
    """How many times each store must come. The least is 1."""
    greatest = max(weights)
    shares = [weight / greatest for weight in weights]  # tiny weights would round to 0
    needs = [share / store.num_tokens for share, store in zip(shares, stores, strict=True)]
    if not max(needs) <= min(needs) * _MOST_REPEATS:
        raise InputError(
            f"With these weights, dataset {needs.index(max(needs)) + 1} would come over "
            f"{_MOST_REPEATS:,} times before dataset {needs.index(min(needs)) + 1} had come once. "
            "Give it a smaller weight."
        )
    return [need / min(needs) for need in needs]


def _repeated(selection: Selection, factor: float, slack: float) -> Selection:
    """Whole passes over the documents, and then a part of one."""
    wanted = round(selection.tokens * factor)
    if wanted == selection.tokens:
        return selection._replace(section=0)
    once = _first_pass(selection)
    passes, rest = divmod(wanted, once.tokens)
    with Spool(3) as stretches:
        for _ in range(passes):
            stretches.append(once.stretches)
        if rest:
            for part in _part_of(once, rest, int(min(slack, _SHORT_OF_SOURCE * wanted))):
                stretches.append(part)
        repeats = selection.repeats * factor
        return selection._replace(stretches=stretches.mapped(), section=0, repeats=repeats)


def _first_pass(selection: Selection) -> Selection:
    """Each document once. Repeating an earlier mixture's copies would favour some documents."""
    firsts, stops, _ = selection.stretches.T
    ends_pass = np.append(firsts[1:] < stops[:-1], True)
    return selection._replace(stretches=selection.stretches[: ends_pass.argmax() + 1])


def _part_of(selection: Selection, wanted: int, slack: int) -> Iterator[Array]:
    """Stretches from all over the selection, with `wanted` tokens or up to `slack` fewer."""
    total = selection.tokens
    state = np.zeros(3, np.int64)
    for documents, tokens in selection.documents():
        taken = np.empty(len(tokens), np.int64)
        take_evenly(tokens, total, wanted, slack, state, taken)
        yield _stretches(selection.source, documents[taken > 0], taken[taken > 0])


@kernel
def take_evenly(
    lengths: Array, total: int, wanted: int, slack: int, state: Array, out: Array
) -> None:
    """Write how many tokens are taken of each document: all, none, or for one document some.

    A document is taken if that keeps the tokens taken in step with those seen. Once a stretch has
    begun it may run a little ahead, so that there are few stretches. A document is also taken if
    those after it would not be enough. `state` carries on from one call to the next.
    """
    seen, taken, is_taking = state[0], state[1], state[2]
    lead = wanted // _STRETCHES_IN_A_PART
    for document in range(len(lengths)):
        length = lengths[document]
        seen += length
        due = min(wanted / total * seen + lead * is_taking, wanted)
        out[document] = 0
        if taken + length <= due or taken + total - seen < wanted - slack:
            out[document] = min(length, wanted - taken)
        taken += out[document]
        is_taking = 1 if out[document] == length else 0
    state[0], state[1], state[2] = seen, taken, is_taking
