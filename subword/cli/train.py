from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from subword.algorithms import trainer_class
from subword.cli.flags.common import Paths, Running
from subword.cli.flags.counting import Counting
from subword.cli.flags.learning import Learning, Specials
from subword.cli.flags.reading import Reading
from subword.cli.flags.splitting import Splitting
from subword.cli.printing import say
from subword.errors import InputError
from subword.output import check_folder


def train(
    corpus: Paths,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    *,
    algorithm: Annotated[
        Literal["wordpiece", "bpe", "char", "word"] | None,
        typer.Option(help="By default wordpiece, or bpe with --byte-level.", case_sensitive=False),
    ] = None,
    vocab_size: Annotated[int, typer.Option(help="Entries, with the special tokens.")] = 30_000,
    score: Annotated[
        Literal["likelihood", "frequency", "ratio"] | None,
        typer.Option(help="How WordPiece picks pairs; by default likelihood."),
    ] = None,
    prune: Annotated[
        bool | None, typer.Option(help="Prune WordPiece; by default yes, except under ratio.")
    ] = None,
    counting: Counting,
    splitting: Splitting,
    specials: Specials,
    learning: Learning,
    reading: Reading,
    running: Running,
) -> None:
    """Train a tokenizer on text, or on files from `subword count`."""
    algorithm = algorithm or ("bpe" if splitting.byte_level else "wordpiece")
    options: dict[str, Any] = {
        k: v for k, v in (("score", score), ("prune", prune)) if v is not None
    }
    if options and algorithm != "wordpiece":
        raise InputError("--score and --prune are WordPiece's. Leave them out.")
    check_folder(output)
    pre_tokenizer = splitting.pre_tokenizer()
    options |= specials.options() | learning.options() | running.options()
    trainer = trainer_class(algorithm)(
        vocab_size=vocab_size, pre_tokenizer=pre_tokenizer, **options
    )
    counts = counting.counts(corpus, reading, running, pre_tokenizer, specials.options())
    tokenizer = trainer.train_from_counts(counts)
    tokenizer.save_pretrained(output)
    say(
        f"Wrote {output}: {algorithm}, {len(tokenizer):,} entries, from {counts.total():,} words "
        f"({len(counts):,} distinct)."
    )
