from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.algorithms import default_algorithm, trainer_class
from subword.cli.flags.balancing import Balancing
from subword.cli.flags.common import Paths, Running, output_option
from subword.cli.flags.counting import Counting
from subword.cli.flags.learning import Algorithm, AlgorithmOptions, ForModel, Learning, Specials
from subword.cli.flags.reading import Reading
from subword.cli.flags.splitting import Splitting
from subword.cli.printing import say
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.training.trainer import Trainer


def train(
    corpus: Paths,
    output: Annotated[Path, output_option("The folder to write.")],
    *,
    algorithm: Algorithm = None,
    vocab_size: Annotated[int, typer.Option(help="Entries, with the special tokens.")] = 30_000,
    like: Annotated[
        str | None,
        typer.Option(metavar="TOKENIZER", help="Keep all of this tokenizer but its vocabulary."),
    ] = None,
    own: AlgorithmOptions,
    counting: Counting,
    balancing: Balancing,
    splitting: Splitting,
    specials: Specials,
    learning: Learning,
    for_model: ForModel,
    reading: Reading,
    running: Running,
) -> None:
    """Train a tokenizer on text, or on files from `subword count`."""
    from subword.files.saving import check_tokenizer_folder

    inputs = balancing.inputs(corpus)
    check_tokenizer_folder(output, [*inputs, like] if like else inputs)
    counting.check_reading(inputs, reading, running)
    options = learning.options() | for_model.options() | running.options()
    if like is None:
        pre_tokenizer = splitting.pre_tokenizer()
        if algorithm is None:
            algorithm = default_algorithm(pre_tokenizer or counting.saved_splitting(inputs))
        options |= specials.options() | own.options(algorithm)
        trainer = trainer_class(algorithm)(vocab_size=vocab_size, **options)
        usual = trainer.default_pre_tokenizer()
        if splitting.asks_nothing_of(usual):
            pre_tokenizer = usual
        trainer = replace(trainer, pre_tokenizer=pre_tokenizer)
    elif algorithm or splitting != Splitting():
        raise InputError("--like keeps a tokenizer's algorithm and splitting: leave those out.")
    else:
        trainer = _trainer_like(like, vocab_size, own, specials, options)

    source = ""
    if balancing.is_asked:
        found = balancing.balance(trainer, corpus, counting, reading, running)
        tokenizer = found.tokenizer
        for line in str(found).split("\n"):
            say(line)
    else:
        counts = counting.counts_for(trainer, corpus, reading, running)
        tokenizer = trainer.train_from_counts(counts)
        source = f", from {counts.total():,} words ({len(counts):,} distinct)"
    tokenizer.save_pretrained(output)
    case = "uncased" if tokenizer.pre_tokenizer.is_uncased else "cased"
    kind = f"{algorithm or tokenizer.algorithm}, {len(tokenizer):,} entries, {case}"
    say(f"Wrote {output}: {kind}{source}.")


def _trainer_like(
    name: str, size: int, own: AlgorithmOptions, specials: Specials, options: dict[str, Any]
) -> "Trainer":
    from subword.training.like import trainer_like

    original = subword.load(name)
    more = specials.options().get("special_tokens")
    if isinstance(more, dict):
        raise InputError("--like keeps a tokenizer's roles: give --special-token without ROLE=.")
    options |= own.options(original.algorithm)
    return trainer_like(original, size, new_special_tokens=more, **options)
