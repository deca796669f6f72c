import functools
from typing import Annotated, Any

import typer

import subword
from subword.cli.examples import (
    Job,
    MaxLength,
    Output,
    Seed,
    Show,
    Shuffle,
    SplitSpecialTokens,
    rows_per_batch,
    try_on_a_toy,
)
from subword.cli.flags.common import Paths, Running, TokenizerName
from subword.cli.flags.reading import Reading
from subword.pretraining import defaults


def causal(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Output,
    *,
    max_length: MaxLength = defaults.CAUSAL_MAX_LENGTH,
    start_token: Annotated[
        bool, typer.Option(help="Start each document as the tokenizer's template does.")
    ] = True,
    shuffle: Shuffle = True,
    seed: Seed = 0,
    show: Show = 0,
    split_special_tokens: SplitSpecialTokens = None,
    reading: Reading,
    running: Running,
) -> None:
    """Write rows for next-token prediction as .npy arrays, from text or from a dataset."""
    options: dict[str, Any] = {"max_length": max_length, "shuffle": shuffle, "seed": seed}
    options["start_token"] = start_token
    job = Job(corpus, output, split_special_tokens, reading, running)
    job.check(settings := options | {"examples": "causal"})
    loaded, options["batch_size"] = subword.load(tokenizer), rows_per_batch(max_length)
    batches_of = functools.partial(subword.causal_batches, tokenizer=loaded, **options)
    try_on_a_toy(batches_of, loaded)
    written, _ = job.write(loaded, batches_of, settings)
    job.show(written, loaded, show)
