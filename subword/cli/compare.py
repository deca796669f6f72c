import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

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
)
from subword.cli.printing import print_json, print_tables
from subword.errors import InputError, warn
from subword.output import check_file
from subword.reading.web import without_secrets
from subword.terminal import printable

if TYPE_CHECKING:
    from subword import Corpus

_ALGORITHMS_HELP = f"{', '.join(ALGORITHMS)}; by default {' and '.join(usual_rivals(None))}."


def _many(value: str, text: str) -> typer.models.OptionInfo:
    return typer.Option(metavar=value, help=f"{text} Repeatable.")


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
        list[str] | None, typer.Argument(metavar="CORPUS", help="The text to train on.")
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
        Path | None, typer.Option(help="Lines of a word, a tab and its morphemes, for F1.")
    ] = None,
    examples: Annotated[int, typer.Option(help="Lines to show from each held-out text.")] = 3,
    html: Annotated[Path | None, typer.Option(help="Also write a page with charts.")] = None,
    json: Json = False,
    splitting: Splitting,
    specials: Specials,
    learning: Learning,
    reading: Reading,
    running: Running,
) -> None:
    """Train tokenizers, or take saved ones, and measure them on held-out text."""
    from subword.analysis.display import comparison_tables
    from subword.analysis.page import PAGE, check_extra

    corpus = corpus or []
    heldout = heldout or []
    if html:
        check_extra()
        inputs: list[str | Path] = [*corpus, *heldout]
        if morphemes:
            inputs.append(morphemes)
        check_file(html, PAGE, inputs)

    own = AlgorithmOptions(objective=objective, byte_fallback=byte_fallback, superwords=superwords)
    options = given_flags(own) | specials.options() | learning.options()
    pre_tokenizer = splitting.pre_tokenizer()
    if pre_tokenizer is not None:
        options["pre_tokenizer"] = pre_tokenizer
    algorithms = [name.lower() for name in algorithm or ()]
    if not corpus and any([vocab_size, algorithms, score, encoder, options, running.scheduler]):
        raise InputError("The training options need a corpus to train on.")
    if not (algorithms or score or encoder) and corpus:
        algorithms = usual_rivals(pre_tokenizer)

    texts = _named_texts(heldout, reading)
    _warn_of_unquoted_glob(corpus, heldout)
    with running.workers() as workers:
        comparison = subword.compare(
            {_apart_from_algorithms(name): subword.load(name) for name in tokenizer or ()},
            texts or None,
            corpus=reading.corpus(corpus) if corpus else None,
            vocab_sizes=vocab_size or None,
            algorithms=algorithms or None,
            scores=score or (),
            encoders=encoder or (),
            morphemes=morphemes,
            examples=examples,
            **workers.keywords,
            **options,
        )
    if html:
        comparison.save_html(html)
    if json:
        print_json(comparison.to_dict())
    else:
        print_tables(lambda width: comparison_tables(comparison, width))
    if html:
        print(printable(f"Wrote {html}."), file=sys.stderr)
