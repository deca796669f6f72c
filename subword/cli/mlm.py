import dataclasses
import functools
from dataclasses import dataclass
from typing import Annotated, Any, Literal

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
from subword.cli.flags.common import Paths, Running, TokenizerName, in_panel
from subword.cli.flags.reading import Reading
from subword.cli.printing import say
from subword.errors import InputError, check_share
from subword.pretraining.options import ExampleOptions, MaskingOptions

_masking = in_panel("Masking")
_examples = in_panel("Examples")


@dataclass
class KindFlags:
    """The ways to say what an example holds."""

    examples: Annotated[
        Literal["lines", "packed", "documents", "pairs"] | None,
        _examples("What an example holds; by default a line. With documents, several whole ones."),
    ] = None
    pack: Annotated[bool, _examples("Running text: --examples packed.", "--pack")] = False
    next_sentence: Annotated[
        bool, _examples("Sentence pairs, with their labels: --examples pairs.", "--next-sentence")
    ] = False

    def name(self) -> str:
        given: set[str] = set()
        if self.examples:
            given.add(self.examples)
        if self.pack:
            given.add("packed")
        if self.next_sentence:
            given.add("pairs")
        if len(given) > 1:
            raise InputError("Give --pack or --next-sentence or --examples, not both.")
        return given.pop() if given else "lines"


@dataclass
class MLMFlags:
    """A flag for each option of `mlm_batches` that shapes an epoch."""

    max_length: MaxLength = ExampleOptions.max_length
    whole_word: Annotated[bool, _masking("Mask whole words.", "--whole-word")] = False
    mask_rate: Annotated[
        str,
        _masking(
            "The share of tokens to predict; or its values at some steps, as 0:0.3,1000:0.15.",
            metavar="RATE",
        ),
    ] = str(MaskingOptions.mask_rate)
    mask_share: Annotated[float, _masking("Of those, the share hidden.")] = (
        MaskingOptions.mask_share
    )
    random_share: Annotated[float, _masking("Of those, the share replaced.")] = (
        MaskingOptions.random_share
    )
    max_predictions: Annotated[int | None, _masking("The most targets in an example.")] = None
    span_length: Annotated[
        float | None, _masking("Mask spans of this mean length, in tokens or whole words.")
    ] = None
    batch_size: Annotated[int | None, _masking("The examples in a step of --mask-rate.")] = None
    truncate: Annotated[
        bool, _examples("Cut a long line to one example, and drop the rest.", "--truncate")
    ] = False
    separator: Annotated[bool, _examples("With --pack, a token between documents.")] = True
    max_random_next: Annotated[
        float, _examples("Refuse pairs if a greater share has a random second segment.")
    ] = ExampleOptions.max_random_next
    short_seq_prob: Annotated[float, _examples("How often pairs aim to be short.")] = (
        ExampleOptions.short_seq_prob
    )
    dupe_factor: Annotated[
        int | None, _examples("Passes over the text; by default 10 for pairs, else 1.")
    ] = None
    shuffle: Shuffle = True
    seed: Seed = 0
    field_names: Annotated[
        Literal["transformers", "google"], typer.Option(help="Whose names the arrays get.")
    ] = "transformers"

    def settings(self) -> dict[str, Any]:
        """The keywords of `mlm_batches`, which the manifest keeps too."""
        rate = _rate(self.mask_rate)
        settings = dataclasses.asdict(self) | {"mask_rate": rate}
        if isinstance(rate, dict) != (self.batch_size is not None):
            raise InputError(
                "--batch-size says how many examples make a step of a schedule for --mask-rate, "
                "such as 0:0.3,1000:0.15. Give both or neither."
            )
        unset = [name for name in ("span_length", "batch_size") if settings[name] is None]
        return {name: value for name, value in settings.items() if name not in unset}


def _rate(text: str) -> float | dict[int, float]:
    try:
        if ":" not in text:
            return float(text)
        points = [point.split(":") for point in text.split(",")]
        rates = {int(step): float(rate) for step, rate in points}
        if len(rates) == len(points):
            return rates
    except ValueError:
        pass
    raise InputError(
        "--mask-rate must be a share such as 0.15, or different steps with their rates, such as "
        f"0:0.3,1000:0.15; not {text!r}."
    )


def mlm(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Output,
    *,
    kind: KindFlags,
    show: Show = 0,
    options: MLMFlags,
    split_special_tokens: SplitSpecialTokens = None,
    reading: Reading,
    running: Running,
) -> None:
    """Write masked examples as .npy arrays, from text or from a dataset."""
    writer = ExampleWriter(corpus, output, split_special_tokens, reading, running)
    settings = options.settings() | {"examples": kind.name()}
    writer.check()
    keywords: dict[str, Any] = {"batch_size": examples_per_batch(options.max_length), **settings}
    loaded = subword.load(tokenizer)

    are_pairs = kind.name() == "pairs"
    batches_of = functools.partial(subword.mlm_batches, tokenizer=loaded, **keywords)
    if are_pairs:
        check_share("max_random_next", options.max_random_next)
        try_on_a_toy(functools.partial(batches_of, max_random_next=1), loaded, documents=2)
    else:
        try_on_a_toy(batches_of, loaded)

    written, plan = writer.write(loaded, batches_of, settings)
    frames = written.get("documents", written["examples"])
    tokens = written["tokens"] - frames * loaded.num_special_tokens_to_add(are_pairs)
    if kind.name() == "packed":
        tokens -= plan.num_marks * (options.dupe_factor or 1)
    share = written["targets"] / tokens
    say(f"  targets: {written['targets']:,}, {share:.1%} of the text's tokens")
    if options.truncate:
        say(f"  lines that were cut: {plan.long_rows:,}, by {plan.tokens_beyond:,} tokens in all")
    elif kind.name() == "lines" and plan.long_rows:
        say(f"  long lines that go on in further rows: {plan.long_rows:,}")
    if are_pairs:
        say(f"  random next sentence: {written['random_next'] / written['examples']:.1%}")
    if "documents" in written:
        say(f"  documents, or parts of long ones: {written['documents']:,}")
    writer.show(written, loaded, show)
