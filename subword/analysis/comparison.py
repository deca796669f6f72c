"""Comparing tokenizers on text that they were not trained on."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from itertools import chain, combinations
from typing import Any

from rich.console import RenderableType

import subword
from subword.analysis.contenders import (
    LEAST_IN_BYTES,
    Contender,
    Method,
    in_size_classes,
    joining_cjk,
    methods,
    noting_warnings,
    train_apart,
)
from subword.analysis.display import comparison_tables
from subword.analysis.heldout import DEFAULT_NAME, Documents, HeldOut
from subword.analysis.leaks import NotHeldOut, lines_in, may_have_seen
from subword.analysis.measuring import measured
from subword.analysis.metrics import Morphemes
from subword.analysis.page import write_page
from subword.analysis.results import Findings, Result, Setup
from subword.analysis.shown import Shown, as_html
from subword.analysis.uncertainty import Difference, difference
from subword.analysis.verdict import advice_on_words, caveats, details, verdict
from subword.errors import InputError, InputTypeError, check_choice, check_int
from subword.output import PathLike
from subword.pipeline.pretokenizer import PreTokenizer
from subword.reading.corpus import Corpus, CorpusLike, as_corpus, as_texts
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.workers import Workers

FORMAT = "subword-comparison"
VERSION = 1
_DEFAULT_SIZE = 30_000
_FILES_NAMED = 5


@dataclass(frozen=True)
class Comparison(Shown, Findings):
    """`print` it for tables. `comparison[name]` is a tokenizer's result on the first text.

    Args:
        results: One for each held-out text and tokenizer.
        overlaps: How alike each two vocabularies are.
        disagreements: Frequent words that the tokenizers cut at different places.
        examples: Lines of the text, as each tokenizer splits them.
        tokenizers: All that were compared, by name.
        losses: Words of the text that do not survive encoding and decoding.
        setup: What was compared: the corpus, the sizes, the settings and the version.
        not_parallel: With several texts, why they cannot be translations of each other. It is
            None if they can.
        notes: What the verdict leaves out, such as the other sizes, and what to know of it.
        warnings: Those that reading and training gave.
        parts: By text, the figures of its documents or stretches, which the intervals come from.
    """

    tokenizers: dict[str, Tokenizer]

    def __getitem__(self, name: str) -> Result:
        for result in self.results:
            if result.tokenizer == name:
                return result
        raise KeyError(f"{name!r} is not one of {list(self.tokenizers)}")

    def tables(self) -> list[RenderableType]:
        return comparison_tables(self)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return as_html(comparison_tables(self, with_warnings=True))

    @property
    def verdict(self) -> str:
        """Which is ahead by the n-gram, by how much and at what cost in length; or a tie."""
        return verdict(self)

    def difference(self, first: str, second: str, heldout: str | None = None) -> Difference:
        """The first's bits per byte and tokens less the second's, each with a 95% interval.

        Args:
            first: A tokenizer's name.
            second: Another's.
            heldout: A text's name; by default the first text, as with `comparison[name]`.
        """
        for name in (first, second):
            check_choice("A tokenizer's name", name, self.tokenizers)
        if self.results[0].bits_per_byte is None:
            raise InputError(
                "No n-gram model was fitted. Compare again, with text for it to learn from as "
                "fit_on=."
            )
        if heldout is None:
            heldout = self.results[0].heldout
        check_choice("heldout", heldout, self.parts)
        return difference(self.parts[heldout], first, second)

    def to_dict(self) -> dict[str, Any]:
        """All but the tokenizers themselves and `parts`, as plain data."""
        lists = ("results", "overlaps", "disagreements", "examples", "losses")
        return {
            "format": FORMAT,
            "version": VERSION,
            "verdict": self.verdict,
            "notes": self.notes,
            "warnings": self.warnings,
            "setup": self.setup and asdict(self.setup),
            "not_parallel": self.not_parallel,
            **{name: [asdict(item) for item in getattr(self, name)] for name in lists},
            "differences": [
                {"heldout": name, **_plain(difference(parts, *pair))}
                for name, parts in self.parts.items()
                for pair in combinations(parts["bits"], 2)
            ],
        }

    def to_json(self) -> str:
        """`to_dict`, as JSON."""
        return json.dumps(self.to_dict(), ensure_ascii=False, indent=1)

    def save_html(self, path: PathLike) -> None:
        """Write one page that needs no other file. This needs the `report` extra.

        Args:
            path: Where to write. An earlier comparison's page is replaced, but no other file is.
        """
        write_page(self, path)


def _plain(gap: Difference) -> dict[str, Any]:
    """JSON has no infinity, so such an interval is None."""
    values = asdict(gap)
    for name in ("interval", "tokens_interval"):
        values[name] = list(values[name]) if math.isfinite(values[name][0]) else None
    return values


def compare(
    tokenizers: Mapping[str, Tokenizer] | None = None,
    heldout: CorpusLike | Mapping[str, CorpusLike] | None = None,
    *,
    corpus: CorpusLike | None = None,
    fit_on: CorpusLike | None = None,
    vocab_sizes: Iterable[int] | None = None,
    algorithms: Iterable[str] | None = None,
    pre_tokenizers: Mapping[str, PreTokenizer] | None = None,
    scores: Iterable[str] = (),
    encoders: Iterable[str] = (),
    morphemes: PathLike | None = None,
    examples: int = 3,
    client: Any = None,
    threads: int | None = None,
    progress: bool = False,
    **trainer_options: Any,
) -> Comparison:
    """Measure `tokenizers`, and those trained on `corpus`, on `heldout`.

    Args:
        tokenizers: Finished tokenizers to measure, by name.
        heldout: A list of texts, a path or a `Corpus`, or a mapping from names to those. Without
            it, a tenth of `corpus` is held out.
        corpus: The text to train on. Without it, the options for training are refused.
        fit_on: The text that the n-gram model learns from, in any form that `heldout` takes but a
            mapping; by default `corpus`. Without either, there are no bits per byte.
        vocab_sizes: The sizes to train; by default 30,000.
        algorithms: Any of "bpe", "wordpiece", "unigram", "char" and "word"; by default the first
            two, or three on byte-level words, or BPE alone with `pre_tokenizers`. Each splits text
            in its own default way, unless `pre_tokenizer` is given.
        pre_tokenizers: Several ways to split, by name. Each algorithm is trained with each.
        scores: WordPiece's scores to train unpruned, each with each of `encoders`.
        encoders: "merges", "longest-match" or both, for each of `scores`.
        morphemes: A file whose lines are a word, a tab and its morphemes, for `boundary_f1`.
        examples: How many lines of each held-out text to show.
        client: A Dask client, whose workers count the corpus.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.
        **trainer_options: Each goes to the trainers that have it, and is refused if none has.
    """
    given = _given(tokenizers)
    check_int("examples", examples, 0)
    workers = Workers(threads, progress, client)
    sources = _named_texts(heldout)
    algorithms = _as_list(algorithms)
    scores = _as_list(scores)
    encoders = _as_list(encoders)
    if corpus is None:
        if not (given and sources):
            raise InputError("Give a corpus to train on, or tokenizers and held-out text.")
        _refuse_training(
            trainer_options,
            algorithms=algorithms or None,
            scores=scores or None,
            encoders=encoders or None,
            vocab_sizes=vocab_sizes,
            pre_tokenizers=pre_tokenizers,
            client=client,
        )
    elif not sources and workers.client is not None:
        raise InputError("On a cluster, name the held-out text with heldout= (--heldout).")

    with noting_warnings() as warnings:
        gold = None if morphemes is None else Morphemes.read(morphemes)
        corpus = None if corpus is None else as_corpus(corpus)
        fit_on = None if fit_on is None else as_texts(fit_on)
        _check_apart([corpus, fit_on], sources.values())
        texts = [
            HeldOut.of(name, Documents.read(source), workers.aside)
            for name, source in sources.items()
        ]
        sizes: list[int] = []
        trained: list[Contender] = []
        read: list[NotHeldOut] = []  # the last of them gives the n-gram's sample
        if corpus is not None:
            sizes = _sizes(vocab_sizes, trainer_options)
            shared = {"vocab_size": sizes[0], "threads": threads, "progress": progress}
            plan = methods(algorithms, scores, encoders, pre_tokenizers, trainer_options | shared)
            if any(_has_a_given_name(method, sizes, given) for method in plan):
                raise InputError("Two tokenizers have the same name: rename the one that you gave.")
            is_usual = not (algorithms or scores or encoders or pre_tokenizers or trainer_options)
            for_cjk = joining_cjk(shared) if is_usual and sizes[0] >= LEAST_IN_BYTES else []
            for_cjk = [method for method in for_cjk if not _has_a_given_name(method, sizes, given)]
            trained, texts, sifted = train_apart(corpus, texts, plan, for_cjk, sizes, workers)
            read.append(sifted)
        if fit_on is not None:
            read.append(NotHeldOut(fit_on, lines_in(texts)))
            read[-1].sift(replace(workers, client=None))
    sample = read[-1].found.sample.rows() if read else []
    if read and not sample:
        raise InputError(f"There is no text in {read[-1].whole.name} for the n-gram model.")

    lines = [line for text in texts for line in text.lines]
    families = {each.family for each in trained}  # a given "bpe" is no kin of "bpe 8000"
    given = [
        replace(
            each,
            family=f"{each.name} (given)" if each.name in families else each.name,
            may_have_seen=may_have_seen(each.tokenizer, lines, sample, workers.aside),
        )
        for each in in_size_classes(given, trained)
    ]
    everyone = trained + given
    setup = Setup(
        version=subword.__version__,
        heldout=_names_of(sources.values()) or "lines of the corpus, which were not trained on",
        settings={contender.family: contender.settings for contender in everyone},
        corpus=None if corpus is None else _names_of([corpus]),
        corpus_bytes=None if corpus is None else corpus.size,
        vocab_sizes=sizes,
        morphemes=None if morphemes is None else str(morphemes),
        fit_on=_names_of([read[-1].whole]) if read else None,
        fit_bytes=sum(len(row.encode()) for row in sample),
        leaked_lines=sum(each.found.leaked_lines for each in read),
    )
    largest = [each for each in trained if each.size_class == sizes[-1]]
    shown = {contender.name: contender.tokenizer for contender in largest + given}
    figures = measured(everyone, shown, texts, sample, gold, examples, workers)
    remarks = list(caveats(setup, trained, given, texts))
    if not (pre_tokenizers or trainer_options):
        remarks += advice_on_words(trained, figures["results"])
    found = Comparison(
        **figures,
        setup=setup,
        warnings=warnings,
        tokenizers={contender.name: contender.tokenizer for contender in everyone},
    )
    return replace(found, notes=[*details(found), *remarks])


def _refuse_training(trainer_options: dict[str, Any], **own_options: Any) -> None:
    if trainer_options:
        raise InputTypeError(f"Unknown option {next(iter(trainer_options))!r}: nothing is trained.")
    for name, value in own_options.items():
        if value is not None:
            raise InputError(f"Without a corpus nothing is trained: leave {name} out.")


def _given(tokenizers: Any) -> list[Contender]:
    tokenizers = {} if tokenizers is None else tokenizers
    if not (isinstance(tokenizers, Mapping) and all(isinstance(name, str) for name in tokenizers)):
        raise InputTypeError("tokenizers must be a mapping from name, a string, to Tokenizer.")
    given = []
    for name, tokenizer in tokenizers.items():
        if not isinstance(tokenizer, Tokenizer):  # it may be the adapter for transformers
            tokenizer = Tokenizer(check_tokenizer(tokenizer))
        settings = f"given: {tokenizer.algorithm} on {tokenizer.pre_tokenizer!r}"
        given.append(Contender(name, name, tokenizer, settings, len(tokenizer)))
    return given


def _has_a_given_name(method: Method, sizes: list[int], given: list[Contender]) -> bool:
    return any(each.name in method.names(sizes).values() for each in given)


def _named_texts(heldout: Any) -> dict[str, Corpus]:
    if heldout is None:
        return {}
    if not isinstance(heldout, Mapping):
        heldout = {DEFAULT_NAME: heldout}
    return {name: as_texts(source) for name, source in heldout.items()}


def _as_list(values: Any) -> list[Any]:
    """One value or several, each once."""
    if values is None:
        return []
    if isinstance(values, str) or not isinstance(values, Iterable):
        return [values]
    listed = list(values)
    return [value for place, value in enumerate(listed) if value not in listed[:place]]


def _sizes(vocab_sizes: Any, trainer_options: dict[str, Any]) -> list[int]:
    sizes = [_DEFAULT_SIZE] if vocab_sizes is None else _as_list(vocab_sizes)
    if not sizes or "vocab_size" in trainer_options:
        raise InputError("Give the sizes to train as vocab_sizes=[...].")
    return sorted(check_int("vocab_size", size, 1) for size in sizes)


def _names_of(corpora: Iterable[Corpus]) -> str:
    names = list(dict.fromkeys(file.name for corpus in corpora for file in corpus.files()))
    first = ", ".join(names[:_FILES_NAMED])
    if len(names) > _FILES_NAMED:
        return f"{first} and {len(names) - _FILES_NAMED:,} more"
    return first


def _check_apart(learnt: list[Corpus | None], heldout: Iterable[Corpus]) -> None:
    trained_on = {source.identity for corpus in filter(None, learnt) for source in corpus.sources}
    for source in chain.from_iterable(text.sources for text in heldout):
        if source.identity in trained_on:
            raise InputError(f"{source.name} is in the training corpus too, so it is not held out.")
