import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.cli.flags.common import Running, TokenizerName, output_option
from subword.cli.flags.reading import Reading
from subword.cli.printing import say
from subword.errors import InputError
from subword.output import check_folder
from subword.terminal import printable

if TYPE_CHECKING:
    from subword import TokenDataset, Tokenizer


def encode(
    tokenizer: TokenizerName,
    corpus: Annotated[
        list[str] | None, typer.Argument(metavar="CORPUS", help="By default, standard input.")
    ] = None,
    *,
    text: Annotated[list[str] | None, typer.Option(help="Encode this. Repeatable.")] = None,
    output: Annotated[Path | None, output_option("Write a dataset into this folder.")] = None,
    tokens: Annotated[bool, typer.Option("--tokens", help="Print tokens instead of ids.")] = False,
    add_special_tokens: Annotated[
        bool, typer.Option("--add-special-tokens", help="Such as CLS and SEP.")
    ] = False,
    split_special_tokens: Annotated[
        bool | None,
        typer.Option(
            help="Take special tokens in the text as plain text. A dataset does by default."
        ),
    ] = None,
    reading: Reading,
    running: Running,
) -> None:
    """Print the ids of each non-blank line, or write them as a dataset."""
    from subword.encoding.corpus import CorpusEncoder
    from subword.pretraining.store import DATASET

    if text and corpus:
        raise InputError("Give a corpus or --text, not both.")
    if output and (tokens or add_special_tokens):
        raise InputError("--tokens and --add-special-tokens are for printing, not for -o.")
    if running.scheduler and not output:
        raise InputError("--scheduler is for writing a dataset, with -o.")
    if text:
        reading.refuse_if_given("--text")
    if output:
        check_folder(output, DATASET, corpus or ())
    loaded = subword.load(tokenizer)
    rows = subword.Corpus.from_texts(text) if text else reading.corpus(corpus or ["-"])
    with running.workers() as workers:
        if output:
            dataset = subword.TokenDataset.from_corpus(
                rows, loaded, output, split_special_tokens=split_special_tokens, **workers.keywords
            )
            _say_what_was_written(dataset, output)
        else:
            blocks = CorpusEncoder(loaded.blueprint, split_special_tokens).lines(
                rows, workers.aside
            )
            _print(blocks, loaded, tokens, add_special_tokens)


def _say_what_was_written(dataset: "TokenDataset", output: Path) -> None:
    say(
        f"Wrote {output}: {len(dataset):,} rows, {dataset.num_documents:,} documents, "
        f"{dataset.num_tokens:,} tokens."
    )
    if dataset.spelt_special_tokens:
        say(
            f"  special tokens taken as plain text: {dataset.spelt_special_tokens:,} "
            "(--no-split-special-tokens gives their ids)"
        )


def _print(blocks: Iterable[Any], tokenizer: "Tokenizer", as_tokens: bool, framed: bool) -> None:
    blueprint = tokenizer.blueprint
    if as_tokens:
        names = [printable(token) for token in blueprint.vocabulary.tokens]
    else:
        names = [str(id_) for id_ in range(len(tokenizer))]
    before: list[str] = []
    after: list[str] = []
    if framed and blueprint.template.frame:
        before, after = ([names[id_] for id_ in ids] for ids in blueprint.template.frame)

    opening = before  # what a row starts with; a row that crosses blocks goes on with a space
    for ids, row_ends, _ in blocks:
        spelt = list(map(names.__getitem__, ids.tolist()))
        lines = []
        start = 0
        for stop in row_ends.tolist():
            lines.append(" ".join((*opening, *spelt[start:stop], *after)) + "\n")
            opening = before
            start = stop
        if start < len(spelt):
            lines.append(" ".join((*opening, *spelt[start:])))
            opening = [""]
        sys.stdout.write("".join(lines))
