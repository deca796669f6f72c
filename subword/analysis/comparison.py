"""Comparing tokenizers on text that they were not trained on."""

import json
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations
from typing import Any

import numpy as np

from subword.analysis import splits
from subword.analysis.contenders import Contender, hold_out, methods
from subword.analysis.metrics import Morphemes, entries, overlap
from subword.analysis.page import write_page
from subword.analysis.results import Overlap, Result, measure
from subword.analysis.tables import comparison_tables, render
from subword.encoding.tokenizer import Tokenizer
from subword.errors import InputError, InputTypeError, SubwordWarning, check_int
from subword.output import PathLike
from subword.pipeline.basic import BasicTokenizer
from subword.reading.corpus import Corpus, CorpusLike, as_corpus, as_texts
from subword.training.counting import count_words

FORMAT, VERSION = "subword-comparison", 1
_DEFAULT_NAME = "held-out"
# One yardstick for all, so that tokens per word can be compared whatever each calls a word.
_YARDSTICK = BasicTokenizer(do_lower_case=False)


@dataclass(frozen=True)
class Comparison:
    """`print` it for tables. `comparison[name]` is a tokenizer's result on the first text."""

    results: list[Result]  # one for each held-out text and tokenizer
    overlaps: list[Overlap]
    disagreements: list[splits.Disagreement]
    examples: list[splits.Example]
    tokenizers: dict[str, Tokenizer]

    def __getitem__(self, name: str) -> Result:
        for result in self.results:
            if result.tokenizer == name:
                return result
        raise KeyError(f"{name!r} is not one of {list(self.tokenizers)}")

    def __str__(self) -> str:
        return render(comparison_tables(self))

    def to_dict(self) -> dict[str, Any]:
        parts = ("results", "overlaps", "disagreements", "examples")
        listed = {part: [asdict(item) for item in getattr(self, part)] for part in parts}
        return {"format": FORMAT, "version": VERSION, **listed}

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=1)

    def save_html(self, path: PathLike) -> None:
        """Write one page that needs no other file. This needs the `report` extra."""
        write_page(self, path)


def compare(
    tokenizers: Mapping[str, Tokenizer] | None = None,
    heldout: CorpusLike | Mapping[str, CorpusLike] | None = None,
    *,
    corpus: CorpusLike | None = None,
    vocab_sizes: Iterable[int] = (30_000,),
    algorithms: Iterable[str] | None = None,
    scores: Iterable[str] = (),
    encoders: Iterable[str] = (),
    morphemes: PathLike | None = None,
    examples: int = 3,
    client: Any = None,
    **trainer_options: Any,
) -> Comparison:
    """Measure `tokenizers`, and those trained on `corpus`, on `heldout`.

    `heldout` is a list of texts, a path or a `Corpus`, or a mapping from names to those. Without
    it, a tenth of `corpus` is held out. At each of `vocab_sizes`, `algorithms` are trained (BPE
    and WordPiece), or each of `scores` with each of `encoders` ("merges", "longest-match").
    """
    if not isinstance(tokenizers or {}, Mapping) or not all(
        isinstance(tokenizer, Tokenizer) for tokenizer in (tokenizers or {}).values()
    ):
        raise InputTypeError("tokenizers must be a mapping from name to Tokenizer.")
    if corpus is None and not (tokenizers and heldout is not None):
        raise InputError("Give a corpus to train on, or tokenizers and held-out text.")
    if corpus is None and trainer_options:
        raise InputTypeError(f"Unknown option {next(iter(trainer_options))!r}: nothing is trained.")
    check_int("examples", examples, 0)
    gold = None if morphemes is None else Morphemes.read(morphemes)
    named = (
        heldout
        if isinstance(heldout, Mapping)
        else {}
        if heldout is None
        else {_DEFAULT_NAME: heldout}
    )
    sources = {name: as_texts(source) for name, source in named.items()}
    texts = {name: [line for line in source if line.strip()] for name, source in sources.items()}

    by_size: list[list[Contender]] = [[]]
    if corpus is not None:
        corpus = as_corpus(corpus)
        _check_apart(corpus, sources.values())
        if not texts:
            if client is not None:
                raise InputError("On a cluster, name the held-out text with --heldout.")
            corpus = hold_out(corpus, texts.setdefault(_DEFAULT_NAME, []))
        plan = (_as_list(algorithms), _as_list(scores), _as_list(encoders))
        by_size = _train(corpus, sorted(set(_as_list(vocab_sizes))), *plan, client, trainer_options)
    given = [Contender(name, name, tokenizer) for name, tokenizer in (tokenizers or {}).items()]
    everyone = [contender for group in (*by_size, given) for contender in group]
    if len({contender.name for contender in everyone}) < len(everyone):
        raise InputError("Two tokenizers have the same name: rename the one that you gave.")
    return _compared(everyone, by_size[-1] + given, texts, gold, examples)


def _as_list(values: Any) -> list[Any]:
    return [] if values is None else [values] if isinstance(values, str | int) else list(values)


def _check_apart(corpus: Corpus, heldout: Iterable[Corpus]) -> None:
    trained_on = {source.identity for source in corpus.sources}
    for source in (source for text in heldout for source in text.sources):
        if source.identity in trained_on:
            raise InputError(f"{source.name} is in the training corpus too, so it is not held out.")


def _train(
    corpus: Corpus,
    sizes: list[int],
    algorithms: list[str],
    scores: list[str],
    encoders: list[str],
    client: Any,
    options: dict[str, Any],
) -> list[list[Contender]]:
    if not (algorithms or scores or encoders):
        algorithms = ["bpe", "wordpiece"]
    if not sizes or "vocab_size" in options:
        raise InputError("Give the sizes to train as vocab_sizes=[...].")
    plans = [methods(algorithms, scores, encoders, vocab_size=size, **options) for size in sizes]
    with warnings.catch_warnings():  # load or compile the kernels now, so that this is not timed
        warnings.simplefilter("ignore", SubwordWarning)
        for method in methods(algorithms, scores, encoders, vocab_size=30):
            method.trainer.train_from_iterator(["abcdefgh hgfedcba aceg bdfh é [UNK]"] * 2)
    began = time.perf_counter()
    counts = plans[0][0].trainer.count(corpus, client)
    seconds = time.perf_counter() - began
    return [
        [m.train(counts, f"{m.family} {size}" if sizes[1:] else m.family, seconds) for m in plan]
        for size, plan in zip(sizes, plans, strict=True)
    ]


def _compared(
    everyone: list[Contender],
    featured: list[Contender],
    texts: dict[str, list[str]],
    gold: Morphemes | None,
    examples: int,
) -> Comparison:
    """Splits and overlaps are shown for the `featured`: those given, and the largest trained."""
    shown = {contender.name: contender.tokenizer for contender in featured}
    f1 = {contender.name: gold.f1(contender.tokenizer) if gold else None for contender in everyone}
    vocabularies = {name: entries(tokenizer) for name, tokenizer in shown.items()}
    overlaps = [
        Overlap(a, b, overlap(vocabularies[a], vocabularies[b])) for a, b in combinations(shown, 2)
    ]
    comparison = Comparison([], overlaps, [], [], {c.name: c.tokenizer for c in everyone})
    for name, lines in texts.items():
        words = count_words(Corpus.from_texts(lines), pre_tokenizer=_YARDSTICK, special_tokens=())
        if not words.total():
            raise InputError(
                f"The text {name!r} has no words to measure on. With only a few lines, none may be "
                "held out: use a larger corpus, or name a file with --heldout."
            )
        encoded = [c.tokenizer.blueprint.encoder().align(lines) for c in everyone]
        longest = max(np.percentile(aligned.rows.lengths, 99) for aligned in encoded)
        text = (name, words.total(), sum(len(line.encode()) for line in lines), int(longest))
        for contender, aligned in zip(everyone, encoded, strict=True):
            comparison.results.append(measure(contender, aligned, *text, f1[contender.name]))
        comparison.disagreements.extend(
            splits.disagreements(name, lines, shown, max(10 // len(texts), 3))
        )
        comparison.examples.extend(splits.examples(name, lines, shown, examples))
    return comparison
