"""Measuring every tokenizer on every held-out text."""

from collections.abc import Sequence
from itertools import combinations, compress
from typing import Any

import numpy as np

from subword.analysis import ngram, splits
from subword.analysis.contenders import Contender
from subword.analysis.heldout import HeldOut, offsets_in_text, why_not_parallel
from subword.analysis.losses import what_is_lost
from subword.analysis.metrics import Morphemes, entries
from subword.analysis.results import Overlap, measure, with_costs
from subword.analysis.uncertainty import Parts
from subword.encoding.engine.ragged import RaggedIds
from subword.native.arrays import Array, lengths_of, offsets_of
from subword.pipeline.presets import BasicTokenizer
from subword.tokenizer import Tokenizer
from subword.workers import Workers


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
    aside = workers.aside
    f1 = {}
    if gold is not None:
        f1 = {each.name: gold.f1(each.tokenizer, aside) for each in everyone}
    bits: dict[str, list[Array]] = {}
    if sample:
        with workers.track("Fitting n-grams", len(everyone), "models") as advance:
            for each in everyone:
                bits[each.name] = _bits_by_id(each.tokenizer, sample, texts, aside)
                advance(1)

    results = []
    losses = []
    disagreements = []
    split_lines = []
    parts: dict[str, Parts] = {}
    with workers.track("Measuring", len(texts) * len(everyone), "results") as advance:
        for number, text in enumerate(texts):
            encoded = {each.name: text.encoded_by(each.tokenizer, aside) for each in everyone}
            longest = int(max(np.percentile(each.rows.lengths, 99) for each in encoded.values()))
            sizes = text.spread(lengths_of([line.encode() for line in text.lines]))
            own = parts[text.name] = Parts(sizes=sizes.tolist(), bits={}, tokens={})
            for contender in everyone:
                name = contender.name
                aligned = encoded[name]
                lost = what_is_lost(name, contender.tokenizer, text, aligned)
                places = offsets_in_text(aligned, text.line_offsets)[:, 1] - 1
                own["tokens"][name] = text.by_part(places).tolist()
                by_part = None
                if sample:
                    row_ends = aligned.rows.row_offsets[1:]
                    places = np.insert(places, row_ends, text.line_offsets[1:] - 1)
                    by_part = text.by_part(places, bits[name][number])
                    by_part += text.spread(lost.bits_by_line)
                    own["bits"][name] = by_part.tolist()
                results.append(
                    measure(contender, text, aligned, longest, lost, by_part, f1.get(name))
                )
                if name in shown:
                    losses += lost.examples
                advance(1)
            disagreements += splits.disagreements(text, shown, encoded, max(10 // len(texts), 3))
            split_lines += splits.examples(text, shown, examples)
    not_parallel = why_not_parallel(texts)
    if len(texts) > 1:
        results = with_costs(results, not_parallel is None)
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
    tokenizer: Tokenizer, sample: list[str], texts: Sequence[HeldOut], workers: Workers
) -> list[Array]:
    """For each text, under one model."""

    def encoded(lines: list[str]) -> RaggedIds:
        return tokenizer.blueprint.encoder().encode_texts(lines, workers)

    heldout = encoded([line for text in texts for line in text.lines])
    bits = ngram.bits_by_id(encoded(sample), heldout, len(tokenizer)).astype(np.float32)
    first_rows = offsets_of([len(text.lines) for text in texts])[1:-1]
    return np.split(bits, heldout.row_offsets[first_rows] + first_rows)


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
