import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

import subword
from subword.cli.flags.common import Running, Scheduler, TokenizerName, output_option
from subword.cli.flags.reading import Reading
from subword.cli.printing import say
from subword.cluster import connect
from subword.errors import InputError
from subword.output import check_folder
from subword.terminal import printable


def _flag(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def encode(
    tokenizer: TokenizerName,
    corpus: Annotated[
        list[str] | None, typer.Argument(metavar="CORPUS", help="By default, standard input.")
    ] = None,
    *,
    text: Annotated[list[str] | None, typer.Option(help="Encode this. Repeatable.")] = None,
    output: Annotated[Path | None, output_option("Write a dataset into this folder.")] = None,
    tokens: Annotated[bool, _flag("--tokens", "Print tokens instead of ids.")] = False,
    add_special_tokens: Annotated[
        bool, _flag("--add-special-tokens", "Such as CLS and SEP.")
    ] = False,
    split_special_tokens: Annotated[
        bool | None,
        _flag(
            "--split-special-tokens/--no-split-special-tokens",
            "Take special tokens in the text as plain text. A dataset does by default.",
        ),
    ] = None,
    scheduler: Scheduler = None,
    reading: Reading,
    running: Running,
) -> None:
    """Print the ids of each non-blank line, or write them as a dataset."""
    from subword.encoding.corpus import CorpusEncoder
    from subword.pretraining.store import DATASET
    from subword.workers import Workers

    if text and corpus:
        raise InputError("Give a corpus or --text, not both.")
    if (output and (tokens or add_special_tokens)) or (scheduler and not output):
        raise InputError(
            "--tokens and --add-special-tokens are for printing, and --scheduler for -o."
        )
    if output:
        check_folder(output, DATASET, corpus or ())
    loaded, splits = subword.load(tokenizer), split_special_tokens
    if text:
        reading.warn_if_given("--text")
    rows = subword.Corpus.from_texts(text) if text else reading.corpus(corpus or ["-"])
    if output:
        with connect(scheduler) as client:
            options = {"split_special_tokens": splits, "client": client, **running.options()}
            dataset = subword.TokenDataset.from_corpus(rows, loaded, output, **options)
        say(
            f"Wrote {output}: {len(dataset):,} rows, {dataset.num_documents:,} documents, "
            f"{dataset.num_tokens:,} tokens."
        )
        if dataset.spelt_special_tokens:
            say(
                f"  special tokens taken as plain text: {dataset.spelt_special_tokens:,} "
                "(--no-split-special-tokens gives their ids)"
            )
        return
    blueprint = loaded.blueprint
    names = list(
        map(printable, blueprint.vocabulary.tokens) if tokens else map(str, range(len(loaded)))
    )
    frame = (add_special_tokens and blueprint.template.frame) or ((), ())
    before, after = ([names[id_] for id_ in ids] for ids in frame)
    _print(
        CorpusEncoder(blueprint, splits).lines(rows, Workers(running.threads)), names, before, after
    )


def _print(blocks: Iterable[Any], names: list[str], before: list[str], after: list[str]) -> None:
    opening = before  # what a row starts with; a row that spans blocks goes on with a space
    for ids, row_ends, _ in blocks:
        spelt, start, lines = list(map(names.__getitem__, ids.tolist())), 0, []
        for stop in row_ends.tolist():
            lines.append(" ".join((*opening, *spelt[start:stop], *after)) + "\n")
            opening, start = before, stop
        if start < len(spelt):
            lines.append(" ".join((*opening, *spelt[start:])))
            opening = [""]
        sys.stdout.write("".join(lines))
