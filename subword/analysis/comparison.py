"""Comparing tokenizers on text that they were not trained on."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from itertools import chain, combinations
from typing import Any

import numpy as np

import subword
from subword.algorithms import usual_rivals
from subword.analysis import splits
from subword.analysis.contenders import Contender, methods, passes_needed, train_all
from subword.analysis.display import comparison_tables, render
from subword.analysis.heldout import HeldOut, NotHeldOut, why_not_parallel
from subword.analysis.metrics import Morphemes, entries, text_lost
from subword.analysis.page import write_page
from subword.analysis.results import Findings, Overlap, Result, Setup, measure, with_costs
from subword.errors import InputError, InputTypeError, check_int
from subword.output import PathLike
from subword.reading.corpus import Corpus, CorpusLike, as_corpus, as_texts
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.workers import Workers

FORMAT = "subword-comparison"
VERSION = 1
_DEFAULT_NAME = "held-out"
_DEFAULT_SIZE = 30_000
_FILES_NAMED = 5


@dataclass(frozen=True)
class Comparison(Findings):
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
    """

    tokenizers: dict[str, Tokenizer]

    def __getitem__(self, name: str) -> Result:
        for result in self.results:
            if result.tokenizer == name:
                return result
        raise KeyError(f"{name!r} is not one of {list(self.tokenizers)}")

    def __str__(self) -> str:
        return render(comparison_tables(self))

    def to_dict(self) -> dict[str, Any]:
        """All but the tokenizers themselves, as plain data."""
        parts = ("results", "overlaps", "disagreements", "examples", "losses")
        return {
            "format": FORMAT,
            "version": VERSION,
            "setup": self.setup and asdict(self.setup),
            "not_parallel": self.not_parallel,
            **{part: [asdict(item) for item in getattr(self, part)] for part in parts},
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


def compare(
    tokenizers: Mapping[str, Tokenizer] | None = None,
    heldout: CorpusLike | Mapping[str, CorpusLike] | None = None,
    *,
    corpus: CorpusLike | None = None,
    vocab_sizes: Iterable[int] | None = None,
    algorithms: Iterable[str] | None = None,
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
        vocab_sizes: The sizes to train; by default 30,000.
        algorithms: Any of "bpe", "wordpiece", "unigram", "char" and "word"; by default the first
            two. Each splits text in its own default way, unless `pre_tokenizer` is given.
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
    wanted = {
        "algorithms": _as_list(algorithms),
        "scores": _as_list(scores),
        "encoders": _as_list(encoders),
    }
    if corpus is None:
        if not (given and sources):
            raise InputError("Give a corpus to train on, or tokenizers and held-out text.")
        own_options: dict[str, Any] = {name: values or None for name, values in wanted.items()}
        own_options |= {"vocab_sizes": vocab_sizes, "client": client}
        _refuse_training(own_options, trainer_options)
    gold = None if morphemes is None else Morphemes.read(morphemes)
    lines = {name: [line for line in source if line.strip()] for name, source in sources.items()}

    sizes: list[int] = []
    by_size: list[list[Contender]] = [[]]
    if corpus is not None:
        corpus = as_corpus(corpus)
        _check_apart(corpus, sources.values())
        if not sources and workers.client is not None:
            raise InputError("On a cluster, name the held-out text with heldout= (--heldout).")
        sizes = _sizes(vocab_sizes, trainer_options)
        if not any(wanted.values()):
            wanted["algorithms"] = usual_rivals(None)
        shared = {"vocab_size": sizes[0], "threads": workers.threads, "progress": workers.progress}
        plan = methods(**wanted, options=trainer_options | shared)
        taken_out = None
        if not sources:
            taken_out = lines[_DEFAULT_NAME] = []
        read = _reader(corpus, passes_needed(plan, sizes), taken_out)
        by_size = train_all(plan, sizes, read, workers.client)

    everyone = [*chain.from_iterable(by_size), *given]
    if len({contender.name for contender in everyone}) < len(everyone):
        raise InputError("Two tokenizers have the same name: rename the one that you gave.")
    setup = Setup(
        version=subword.__version__,
        heldout=_names_of(sources.values()) or "lines of the corpus, which were not trained on",
        settings={contender.family: contender.settings for contender in everyone},
        corpus=None if corpus is None else _names_of([corpus]),
        corpus_bytes=None if corpus is None else corpus.size,
        vocab_sizes=sizes,
        morphemes=None if morphemes is None else str(morphemes),
    )
    texts = [HeldOut.of(name, each, workers.aside) for name, each in lines.items()]
    return _compared(everyone, by_size[-1] + given, texts, setup, gold, examples, workers)


def _refuse_training(own_options: dict[str, Any], trainer_options: dict[str, Any]) -> None:
    for name in trainer_options:
        raise InputTypeError(f"Unknown option {name!r}: nothing is trained.")
    for name, value in own_options.items():
        if value is not None:
            raise InputError(f"Without a corpus nothing is trained: leave {name} out.")


def _given(tokenizers: Any) -> list[Contender]:
    tokenizers = {} if tokenizers is None else tokenizers
    if not isinstance(tokenizers, Mapping):
        raise InputTypeError("tokenizers must be a mapping from name to Tokenizer.")
    given = []
    for name, tokenizer in tokenizers.items():
        if not isinstance(tokenizer, Tokenizer):  # it may be the adapter for transformers
            tokenizer = Tokenizer(check_tokenizer(tokenizer))
        given.append(Contender.given(name, tokenizer))
    return given


def _named_texts(heldout: Any) -> dict[str, Corpus]:
    if heldout is None:
        return {}
    if not isinstance(heldout, Mapping):
        heldout = {_DEFAULT_NAME: heldout}
    return {name: as_texts(source) for name, source in heldout.items()}


def _as_list(values: Any) -> list[Any]:
    """One value or several, each once."""
    if values is None:
        return []
    return [values] if isinstance(values, str | int) else list(dict.fromkeys(values))


def _sizes(vocab_sizes: Any, trainer_options: dict[str, Any]) -> list[int]:
    sizes = [_DEFAULT_SIZE] if vocab_sizes is None else _as_list(vocab_sizes)
    if not sizes or "vocab_size" in trainer_options:
        raise InputError("Give the sizes to train as vocab_sizes=[...].")
    return sorted(check_int("vocab_size", size, 1) for size in sizes)


def _names_of(corpora: Iterable[Corpus]) -> str:
    names = list(dict.fromkeys(file.name for corpus in corpora for file in corpus.files()))
    listed = ", ".join(names[:_FILES_NAMED])
    if len(names) > _FILES_NAMED:
        listed += f" and {len(names) - _FILES_NAMED:,} more"
    return listed


def _check_apart(corpus: Corpus, heldout: Iterable[Corpus]) -> None:
    trained_on = {source.identity for source in corpus.sources}
    for source in chain.from_iterable(text.sources for text in heldout):
        if source.identity in trained_on:
            raise InputError(f"{source.name} is in the training corpus too, so it is not held out.")


def _reader(corpus: Corpus, passes: int, heldout: list[str] | None) -> Callable[[], Corpus]:
    """Gives the text to train on, for each pass. With `heldout`, some lines go there instead."""
    is_stream = not corpus.sources or any(source.filesystem is None for source in corpus.sources)
    if is_stream and passes > 1:
        corpus = Corpus.from_texts(list(corpus))

    def read() -> Corpus:
        if heldout is None:
            return corpus
        heldout.clear()
        return NotHeldOut(corpus, heldout)

    return read


def _compared(
    everyone: list[Contender],
    featured: list[Contender],
    texts: list[HeldOut],
    setup: Setup,
    gold: Morphemes | None,
    examples: int,
    workers: Workers,
) -> Comparison:
    """Examples and overlaps are for the `featured` only: those given, and the largest trained."""
    shown = {contender.name: contender.tokenizer for contender in featured}
    f1 = {}
    if gold is not None:
        f1 = {each.name: gold.f1(each.tokenizer, workers.aside) for each in everyone}
    results = []
    losses = []
    disagreements = []
    split_lines = []
    words_per_text = max(10 // len(texts), 3)
    with workers.track("Measuring", len(texts) * len(everyone), "results") as advance:
        for text in texts:
            encoded = [text.encoded_by(each.tokenizer, workers.aside) for each in everyone]
            longest = int(max(np.percentile(aligned.rows.lengths, 99) for aligned in encoded))
            for contender, aligned in zip(everyone, encoded, strict=True):
                name = contender.name
                lost, lost_words = text_lost(name, contender.tokenizer, text, aligned)
                results.append(measure(contender, text, aligned, longest, lost, f1.get(name)))
                if name in shown:
                    losses += lost_words
                advance(1)
            disagreements += splits.disagreements(text, shown, words_per_text, workers.aside)
            split_lines += splits.examples(text, shown, examples)
    not_parallel = why_not_parallel(texts)
    if len(texts) > 1:
        results = with_costs(results, not_parallel is None)
    return Comparison(
        results=results,
        overlaps=_overlaps(shown),
        disagreements=disagreements,
        examples=split_lines,
        losses=losses,
        setup=setup,
        not_parallel=not_parallel,
        tokenizers={contender.name: contender.tokenizer for contender in everyone},
    )


def _overlaps(tokenizers: dict[str, Tokenizer]) -> list[Overlap]:
    vocabularies = {name: entries(tokenizer) for name, tokenizer in tokenizers.items()}
    overlaps = []
    for first, second in combinations(tokenizers, 2):
        in_both = vocabularies[first] & vocabularies[second]
        in_either = vocabularies[first] | vocabularies[second]
        overlaps.append(Overlap(first, second, len(in_both) / max(len(in_either), 1)))
    return overlaps
