from typing import Any

import subword
from subword.cli.examples import Job, MaxLength, Output, Seed, Show, Shuffle, rows_per_batch
from subword.cli.flags.common import Paths, Running, Scheduler, TokenizerName
from subword.cli.flags.reading import Reading
from subword.pretraining import defaults


def causal(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Output,
    *,
    max_length: MaxLength = defaults.CAUSAL_MAX_LENGTH,
    shuffle: Shuffle = True,
    seed: Seed = 0,
    show: Show = 0,
    scheduler: Scheduler = None,
    reading: Reading,
    running: Running,
) -> None:
    """Write rows for next-token prediction as .npy arrays, from text or from a dataset."""
    options: dict[str, Any] = {"max_length": max_length, "shuffle": shuffle, "seed": seed}
    job = Job(corpus, output, scheduler, reading, running)
    job.check(settings := options | {"examples": "causal"})
    loaded, options["batch_size"] = subword.load(tokenizer), rows_per_batch(max_length)
    written = job.write(
        loaded, lambda dataset: subword.causal_batches(dataset, loaded, **options), settings
    )
    job.show(written, loaded, show)
