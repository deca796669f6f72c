"""Measuring every tokenizer on every held-out text. docs/comparing.md defines each figure."""

import math
from dataclasses import replace
from itertools import combinations, compress
from typing import Any

import numpy as np

from subword.analysis import ngram, splits
from subword.analysis.contenders import Contender
from subword.analysis.heldout import HeldOut, align, why_not_parallel
from subword.analysis.losses import Lost, what_is_lost
from subword.analysis.metrics import Morphemes, are_blank, entries, percentiles, unknown_id
from subword.analysis.results import Overlap, Result, grouped
from subword.analysis.uncertainty import ByPart
from subword.encoding.engine.encoder import Aligned
from subword.errors import InputError
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.pipeline.presets import BasicTokenizer
from subword.tokenizer import Tokenizer
from subword.workers import Workers

_BINS = 30
_RENYI_ORDER = 2.5


def measured(
    everyone: list[Contender],
    shown: dict[str, Tokenizer],
    texts: list[HeldOut],
    sample: list[str],
    gold: Morphemes | None,
    examples: int,
    workers: Workers,
) -> dict[str, Any]:
    """The fields of `Findings` that hold figures. Examples and overlaps are of the `shown` only."""
    f1 = {each.name: gold.f1(each.tokenizer, workers.aside) for each in everyone} if gold else {}
    bits_by_id: dict[str, list[Array]] = {}
    if sample:
        with workers.track("Fitting n-grams", len(everyone), "models") as advance:
            for each in everyone:
                bits_by_id[each.name] = _bits_by_id(each.tokenizer, sample, texts, workers.aside)
                advance(1)

    results = []
    losses = []
    disagreements = []
    split_lines = []
    parts: dict[str, ByPart] = {}
    encoders = {each.name: each.tokenizer.blueprint.encoder() for each in everyone}
    with workers.track("Measuring", len(texts) * len(everyone), "results") as advance:
        for number, text in enumerate(texts):
            encoded = {name: align(encoders[name], text.lines, workers.aside) for name in encoders}
            longest = int(max(np.percentile(each.rows.lengths, 99) for each in encoded.values()))
            sizes = text.spread(lengths_of([line.encode() for line in text.lines]))
            by_part = ByPart(sizes=sizes.tolist(), bits={}, tokens={})
            for contender in everyone:
                name = contender.name
                aligned = encoded[name]
                lost = what_is_lost(name, contender.tokenizer, text, aligned)
                places = aligned.offsets[:, 1] - 1  # each token's last character
                by_part["tokens"][name] = text.by_part(places).tolist()
                bits = None
                if sample:  # the end of each line has its bits too
                    row_ends = aligned.rows.row_offsets[1:]
                    places = np.insert(places, row_ends, text.line_offsets[1:] - 1)
                    bits = text.by_part(places, bits_by_id[name][number])
                    bits += text.spread(lost.bits_by_line)
                    by_part["bits"][name] = bits.tolist()
                results.append(_result(contender, text, aligned, longest, lost, bits, f1.get(name)))
                if name in shown:
                    losses += lost.examples
                advance(1)
            parts[text.name] = by_part
            disagreements += splits.disagreements(text, shown, encoded, max(10 // len(texts), 3))
            split_lines += splits.examples(text, shown, examples)
    not_parallel = why_not_parallel(texts)
    if len(texts) > 1:
        results = _with_costs(results, not_parallel is None)
    return {
        "results": results,
        "overlaps": _overlaps(shown),
        "disagreements": disagreements,
        "examples": split_lines,
        "losses": losses,
        "not_parallel": not_parallel,
        "parts": parts,
    }


def _bits_by_id(
    tokenizer: Tokenizer, sample: list[str], texts: list[HeldOut], workers: Workers
) -> list[Array]:
    """For each text, under one model."""
    encoder = tokenizer.blueprint.encoder()
    training = encoder.encode_texts(sample, workers)
    heldout = encoder.encode_texts([line for text in texts for line in text.lines], workers)
    bits = ngram.bits_by_id(training, heldout, len(tokenizer)).astype(np.float32)
    first_rows = offsets_of([len(text.lines) for text in texts])[1:-1]
    return np.split(bits, heldout.row_offsets[first_rows] + first_rows)


def _result(
    contender: Contender,
    text: HeldOut,
    aligned: Aligned,
    longest: int,
    lost: Lost,
    bits: Array | None,
    boundary_f1: float | None,
) -> Result:
    """`aligned` is the contender's encoding of `text`. The histogram reaches to `longest`."""
    tokenizer = contender.tokenizer
    ids = aligned.rows.ids
    lengths = aligned.rows.lengths
    if not len(ids):
        raise InputError(f"{contender.name} finds no token in {text.name}.")
    counts = np.bincount(ids, minlength=len(tokenizer))
    bin_width = longest // _BINS + 1
    bins = np.minimum(lengths // bin_width, _BINS - 1)
    return Result(
        tokenizer=contender.name,
        family=contender.family,
        heldout=text.name,
        vocab_size=len(tokenizer),
        lines=len(lengths),
        words=len(text.words),
        tokens=len(ids),
        tokens_per_word=len(ids) / len(text.words),
        bytes_per_token=text.size / len(ids),
        unknown_rate=float((ids == unknown_id(tokenizer)).mean()),
        vocabulary_use=float((counts > 0).mean()),
        renyi_efficiency=_renyi_efficiency(counts),
        length_percentiles=percentiles(lengths),
        bin_width=bin_width,
        histogram=np.bincount(bins, minlength=_BINS).tolist(),
        boundary_f1=boundary_f1,
        training_seconds=contender.seconds,
        text_lost=lost.text,
        shared_words_split=_shared_words_split(tokenizer, text, aligned),
        relative_cost=None,
        bits_per_byte=None if bits is None else float(bits.sum() / text.size),
        loss_charge=float(lost.bits_by_line.sum() / text.size),
        layout_lost=lost.layout,
        case_lost=lost.case,
        size_class=contender.size_class,
        may_have_seen=contender.may_have_seen,
    )


def _renyi_efficiency(counts: Array) -> float:
    """`counts` has an item for every entry of the vocabulary."""
    shares = counts / counts.sum()
    entropy = math.log((shares**_RENYI_ORDER).sum()) / (1 - _RENYI_ORDER)
    return abs(entropy) / math.log(max(len(counts), 2))


def _shared_words_split(tokenizer: Tokenizer, text: HeldOut, aligned: Aligned) -> float:
    """A token lies in a word if it starts before the word's end, and has not ended by its start."""
    offsets = aligned.offsets[~are_blank(tokenizer, aligned.rows.ids)]
    begun = np.sort(offsets[:, 0]).searchsorted(text.words[:, 1], "left")
    ended = np.sort(offsets[:, 1]).searchsorted(text.words[:, 0], "right")
    return float((begun - ended > 1).mean())


def _with_costs(results: list[Result], are_parallel: bool) -> list[Result]:
    """Set each text's cost against the text that is cheapest for the same tokenizer."""

    def cost(result: Result) -> float:
        return result.tokens if are_parallel else 1 / result.bytes_per_token

    cheapest = {name: min(map(cost, own)) for name, own in grouped(results, "tokenizer").items()}
    return [replace(each, relative_cost=cost(each) / cheapest[each.tokenizer]) for each in results]


def _comparable(tokens: set[str]) -> set[str]:
    """To BERT, a CJK character or a punctuation mark never continues a word, and has no `##`."""
    inner = [token for token in tokens if token.startswith("##") and token != "##"]
    alone = BasicTokenizer().stands_alone("".join(token[2] for token in inner))
    prefixed = set(compress(inner, alone))
    return (tokens - prefixed) | {token[2:] for token in prefixed}


def _overlaps(tokenizers: dict[str, Tokenizer]) -> list[Overlap]:
    vocabularies = {name: _comparable(entries(each)) for name, each in tokenizers.items()}
    overlaps = []
    for first, second in combinations(tokenizers, 2):
        in_both = vocabularies[first] & vocabularies[second]
        in_either = vocabularies[first] | vocabularies[second]
        overlaps.append(Overlap(first, second, len(in_both) / max(len(in_either), 1)))
    return overlaps
