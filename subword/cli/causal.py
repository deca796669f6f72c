import functools
from typing import Annotated, Any

import typer

import subword
from subword.cli.examples import (
    ExampleWriter,
    MaxLength,
    Output,
    Seed,
    Show,
    Shuffle,
    SplitSpecialTokens,
    examples_per_batch,
    try_on_a_toy,
)
from subword.cli.flags.common import Paths, Running, TokenizerName
from subword.cli.flags.reading import Reading
from subword.pretraining.options import CAUSAL_MAX_LENGTH


def causal(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Output,
    *,
    max_length: MaxLength = CAUSAL_MAX_LENGTH,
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
    """Write examples for next-token prediction as .npy arrays, from text or from a dataset."""
    options: dict[str, Any] = {
        "max_length": max_length,
        "shuffle": shuffle,
        "seed": seed,
        "start_token": start_token,
    }
    writer = ExampleWriter(corpus, output, split_special_tokens, reading, running)
    writer.check()
    loaded = subword.load(tokenizer)
    batch_size = examples_per_batch(max_length)
    batches_of = functools.partial(
        subword.causal_batches, tokenizer=loaded, batch_size=batch_size, **options
    )
    try_on_a_toy(batches_of, loaded)
    written, _ = writer.write(loaded, batches_of, options | {"examples": "causal"})
    writer.show(written, loaded, show)
