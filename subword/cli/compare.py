import sys
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.algorithms import ALGORITHMS, usual_rivals
from subword.cli.flags import (
    AlgorithmOptions,
    ByteFallback,
    Json,
    Learning,
    Objective,
    Reading,
    Running,
    Specials,
    Splitting,
    Superwords,
    given_flags,
    in_section,
)
from subword.cli.parameters import Argument, Option
from subword.cli.printing import print_json, print_tables
from subword.errors import InputError, warn
from subword.output import check_file
from subword.reading.web import without_secrets
from subword.terminal import printable

if TYPE_CHECKING:
    from subword import Corpus

_ALGORITHMS_HELP = (
    f"{', '.join(ALGORITHMS)}; by default {' and '.join(usual_rivals(None))}, and with "
    "--byte-level unigram too."
)


def _many(value: str, text: str) -> Option:
    return Option(metavar=value, help=f"{text} Repeatable.")


@dataclass
class Splittings(Splitting):
    """`--pattern` and `--digits` can be repeated."""

    pattern: Annotated[
        list[str] | None,
        in_section("Splitting")(
            "A regex whose matches are the words. With --byte-level, also qwen35 (the default), "
            "clean, gpt2, llama3, qwen2, cl100k or o200k. Repeatable.",
            metavar="REGEX",
        ),
    ] = None  # type: ignore[assignment]
    digits: Annotated[
        list[str] | None,
        in_section("Splitting")(
            "The most digits in a word, with --byte-level or --metaspace. Repeatable.",
            metavar="[1|2|3|3-right]",
        ),
    ] = None  # type: ignore[assignment]

    def options(self) -> dict[str, Any]:
        """One pre-tokenizer or several, which are named after the flags that differ."""
        patterns: list[Any] = list(dict.fromkeys(self.pattern or ()))
        rules: list[Any] = list(dict.fromkeys(self.digits or ()))
        named = {}
        for pattern, digits in product(patterns or [None], rules or [None]):
            words = []
            if len(patterns) > 1:
                words.append(str(pattern))
            if len(rules) > 1:
                words.append(f"digits={digits}")
            flags: dict[str, Any] = given_flags(self) | {"pattern": pattern, "digits": digits}
            named[" ".join(words)] = Splitting(**flags).pre_tokenizer()
        if len(named) > 1:
            return {"pre_tokenizers": named}
        return {"pre_tokenizer": named[""]} if named[""] else {}


def _apart_from_algorithms(folder: str) -> str:
    """A name for a saved tokenizer that no trained one has."""
    return f"./{folder}" if folder in ALGORITHMS else folder


def _named_texts(heldout: list[str], reading: Reading) -> dict[str, "Corpus"]:
    """Each file by its own name or, if two share one, by its path."""
    files = [file for path in heldout for file in reading.corpus([path]).files()]
    by_name = {Path(file.name).name: file for file in files}
    if len(by_name) == len(files):
        return by_name
    return {file.name: file for file in files}


def _warn_of_unquoted_glob(corpus: list[str], heldout: list[str]) -> None:
    """The shell makes `--heldout folder/*` one held-out file, and more files for the corpus."""
    folders = {Path(name).parent for name in heldout} - {Path(name).parent for name in corpus[:1]}
    strays = [name for name in corpus if Path(name).parent in folders]
    if strays:
        warn(
            f"{without_secrets(strays[0])} lies beside a held-out file, but is trained on. To hold "
            "out several files, repeat --heldout, or give it a folder or a glob in quotes."
        )


def compare(
    corpus: Annotated[
        list[str] | None, Argument(metavar="CORPUS", help="The text to train on.")
    ] = None,
    *,
    vocab_size: Annotated[
        list[int] | None, _many("N", "A size to train; by default 30,000.")
    ] = None,
    heldout: Annotated[
        list[str] | None,
        _many(
            "PATH", "A file, folder or quoted glob to measure on; by default a tenth of the corpus."
        ),
    ] = None,
    fit_on: Annotated[
        list[str] | None,
        _many("PATH", "Text for the n-gram model to learn from; by default the corpus."),
    ] = None,
    tokenizer: Annotated[
        list[str] | None, _many("NAME", "A saved or Hub tokenizer to measure too.")
    ] = None,
    algorithm: Annotated[list[str] | None, _many("NAME", _ALGORITHMS_HELP)] = None,
    score: Annotated[
        list[str] | None, _many("NAME", "frequency, likelihood or ratio, unpruned.")
    ] = None,
    encoder: Annotated[
        list[str] | None, _many("NAME", "merges or longest-match, for each score.")
    ] = None,
    objective: Objective = None,
    byte_fallback: ByteFallback = None,
    superwords: Superwords = None,
    morphemes: Annotated[
        Path | None, Option(help="Lines of a word, a tab and its morphemes, for F1.")
    ] = None,
    examples: Annotated[int, Option(help="Lines to show from each held-out text.")] = 3,
    html: Annotated[Path | None, Option(help="Also write a page with charts.")] = None,
    json: Json = False,
    splitting: Splittings,
    specials: Specials,
    learning: Learning,
    reading: Reading,
    running: Running,
) -> None:
    """Train tokenizers, or take saved ones, and measure them on held-out text."""
    from subword.analysis.contenders import noting_warnings
    from subword.analysis.display import comparison_tables
    from subword.analysis.page import PAGE, check_extra

    corpus = corpus or []
    heldout = heldout or []
    if html:
        check_extra()
        inputs: list[str | Path] = [*corpus, *heldout, *(fit_on or ())]
        if morphemes:
            inputs.append(morphemes)
        check_file(html, PAGE, inputs)

    own = AlgorithmOptions(objective=objective, byte_fallback=byte_fallback, superwords=superwords)
    algorithms = [name.lower() for name in algorithm or ()]
    with noting_warnings() as warnings:
        options = given_flags(own) | specials.options() | learning.options() | splitting.options()
        for_training = [vocab_size, algorithms, score, encoder, options, running.scheduler]
        if not corpus and any(for_training):
            raise InputError("The training options need a corpus to train on.")
        texts = _named_texts(heldout, reading)
        _warn_of_unquoted_glob(corpus, heldout)
        given = {_apart_from_algorithms(name): subword.load(name) for name in tokenizer or ()}
        training = reading.corpus(corpus) if corpus else None
        fitting = reading.corpus(fit_on) if fit_on else None
    with running.workers() as workers:
        comparison = subword.compare(
            given,
            texts or None,
            corpus=training,
            fit_on=fitting,
            vocab_sizes=vocab_size or None,
            algorithms=algorithms or None,
            scores=score or (),
            encoders=encoder or (),
            morphemes=morphemes,
            examples=examples,
            **workers.keywords,
            **options,
        )
    comparison = replace(comparison, warnings=[*warnings, *comparison.warnings])
    if html:
        comparison.save_html(html)
    if json:
        print_json(comparison.to_dict())
    else:
        print_tables(lambda width: comparison_tables(comparison, width))
    if html:
        print(printable(f"Wrote {html}."), file=sys.stderr)
