import sys
from pathlib import Path
from typing import Annotated

import typer

import subword
from subword.algorithms import ALGORITHMS
from subword.cli.flags.common import Json, Running, Scheduler
from subword.cli.flags.learning import ByteFallback, Learning, Objective, Specials, Superwords
from subword.cli.flags.reading import Reading
from subword.cli.flags.splitting import Splitting
from subword.cli.printing import print_json, print_tables
from subword.cluster import connect
from subword.errors import InputError, warn
from subword.output import check_file
from subword.terminal import printable


def _many(text: str) -> typer.models.OptionInfo:
    return typer.Option(help=f"{text} Repeatable.")


def _warn_of_unquoted_glob(corpus: list[str], heldout: list[str]) -> None:
    """The shell makes `--heldout folder/*` one held-out file, and more files for the corpus."""
    folders = {Path(name).parent for name in heldout} - {Path(name).parent for name in corpus[:1]}
    if strays := [name for name in corpus if Path(name).parent in folders]:
        warn(
            f"{strays[0]} lies beside a held-out file, but is trained on. To hold out several "
            "files, repeat --heldout, or give it a folder or a glob in quotes."
        )


def compare(
    corpus: Annotated[
        list[str] | None, typer.Argument(metavar="CORPUS", help="The text to train on.")
    ] = None,
    *,
    vocab_size: Annotated[list[int] | None, _many("A size to train; by default 30,000.")] = None,
    heldout: Annotated[
        list[str] | None,
        _many("A file, folder or quoted glob to measure on; by default a tenth of the corpus."),
    ] = None,
    tokenizer: Annotated[
        list[str] | None, _many("A saved or Hub tokenizer to measure too.")
    ] = None,
    algorithm: Annotated[
        list[str] | None, _many("bpe, wordpiece, unigram, char or word; by default the first two.")
    ] = None,
    score: Annotated[list[str] | None, _many("frequency, likelihood or ratio, unpruned.")] = None,
    encoder: Annotated[list[str] | None, _many("merges or longest-match, for each score.")] = None,
    objective: Objective = None,
    byte_fallback: ByteFallback = None,
    superwords: Superwords = None,
    morphemes: Annotated[
        Path | None, typer.Option(help="Lines of a word, a tab and its morphemes, for F1.")
    ] = None,
    examples: Annotated[int, typer.Option(help="Lines to show from each held-out text.")] = 3,
    html: Annotated[Path | None, typer.Option(help="Also write a page with charts.")] = None,
    json: Json = False,
    scheduler: Scheduler = None,
    splitting: Splitting,
    specials: Specials,
    learning: Learning,
    reading: Reading,
    running: Running,
) -> None:
    """Train tokenizers, or take saved ones, and measure them on held-out text."""
    from subword.analysis.page import PAGE, check_extra
    from subword.analysis.tables import comparison_tables

    if html:
        check_extra()
        check_file(html, PAGE, [*(corpus or ()), *(heldout or ()), *filter(None, [morphemes])])
    has_defaults = (splitting, specials, learning) == (Splitting(), Specials(), Learning())
    own = {"objective": objective, "byte_fallback": byte_fallback, "superwords": superwords}
    own = {name: value for name, value in own.items() if value is not None}
    if not corpus and (vocab_size or algorithm or score or encoder or own or not has_defaults):
        raise InputError("The training options need a corpus to train on.")
    options = {
        "pre_tokenizer": splitting.pre_tokenizer(),
        **specials.options(),
        **learning.options(),
        **own,
    }
    texts = [file for name in heldout or () for file in reading.corpus([name]).files()]
    short = [Path(text.name).name for text in texts]
    names = short if len(set(short)) == len(short) else [text.name for text in texts]
    _warn_of_unquoted_glob(corpus or [], heldout or [])
    algorithms = [name.lower() for name in algorithm or ()]
    with connect(scheduler) as client:
        comparison = subword.compare(
            {f"./{n}" if n in ALGORITHMS else n: subword.load(n) for n in tokenizer or ()},
            dict(zip(names, texts, strict=True)) or None,
            corpus=reading.corpus(corpus) if corpus else None,
            vocab_sizes=vocab_size or None,
            algorithms=algorithms or (["bpe"] if splitting.byte_level else None),
            scores=score or (),
            encoders=encoder or (),
            morphemes=morphemes,
            examples=examples,
            client=client,
            **(options | running.options() if corpus else {"threads": running.threads}),
        )
    if html:
        comparison.save_html(html)
    if json:
        print_json(comparison.to_dict())
    else:
        print_tables(lambda width: comparison_tables(comparison, width))
    if html:
        print(printable(f"Wrote {html}."), file=sys.stderr)
