"""`mlm` and `causal`: finding a dataset, writing its examples, and showing some."""

import dataclasses
import functools
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import subword
from subword.cli.flags import OutputFolder, Paths, Reading, Running, TokenizerName, in_section
from subword.cli.parameters import Option
from subword.cli.printing import print_tables, say, say_spelt_special_tokens
from subword.errors import InputError, SubwordWarning, check_share
from subword.output import PARTIAL, check_folder, nearest_existing
from subword.pretraining.options import CAUSAL_MAX_LENGTH, ExampleOptions, MaskingOptions

if TYPE_CHECKING:
    from subword import TokenDataset, Tokenizer
    from subword.pretraining.batches import Batches

Show = Annotated[int, Option(least=0, help="Print so many examples.")]
MaxLength = Annotated[int, Option(least=1, help="Tokens in an example, special ones too.")]
Shuffle = Annotated[bool, Option(help="Shuffle the examples.")]
ShuffleDocuments = Annotated[
    bool, Option(help="With --shuffle, also shuffle documents before they are packed.")
]
Seed = Annotated[int, Option(help="The same seed gives the same files.")]
SplitSpecialTokens = Annotated[
    bool | None,
    Option(help="Take special tokens in the text as plain text, which is the default."),
]
_TOKENS_PER_BATCH = 1 << 17
_masking = in_section("Masking")
_examples = in_section("Examples")


def _examples_per_batch(max_length: int) -> int:
    return max(_TOKENS_PER_BATCH // max_length, 1)


def _try_on_a_toy(
    batches_of: Callable[["TokenDataset"], "Batches"], tokenizer: "Tokenizer", documents: int = 1
) -> None:
    """So that a bad option is refused before the corpus is read."""
    some_ids = range(0, len(tokenizer), len(tokenizer) // 100 + 1)
    text = "a " + tokenizer.decode(list(some_ids), skip_special_tokens=True)
    with warnings.catch_warnings(action="ignore", category=SubwordWarning):
        toy = subword.TokenDataset.from_texts([text] * documents, tokenizer, documents="records")
        next(batches_of(toy))


@dataclass
class ExampleWriter:
    """Where the text comes from, and where its examples go."""

    corpus: list[str]
    output: Path
    split_special_tokens: bool | None
    reading: Reading
    running: Running

    def __post_init__(self) -> None:
        from subword.pretraining.arrays import EXAMPLES
        from subword.pretraining.folders import is_dataset

        datasets = list(filter(is_dataset, self.corpus))
        if datasets and len(self.corpus) > 1:
            raise InputError(f"{datasets[0]} is a dataset, so it must be the only input.")
        if datasets:
            self.reading.refuse_if_given("a dataset")
            if self.split_special_tokens is not None:
                flag = "--split" if self.split_special_tokens else "--no-split"
                raise InputError(
                    f"{flag}-special-tokens is for encoding, and {datasets[0]} is encoded."
                )
            if self.running.scheduler:
                raise InputError(f"--scheduler is for encoding, and {datasets[0]} is encoded.")
        check_folder(self.output, EXAMPLES, () if datasets else self.corpus)

    def write(
        self,
        tokenizer: "Tokenizer",
        batches_of: Callable[["TokenDataset"], "Batches"],
        settings: dict[str, Any],
    ) -> tuple[dict[str, Any], Any]:
        """Write one epoch, say what was written, and return the manifest and the examples' plan."""
        from subword.pretraining.arrays import write_static
        from subword.pretraining.dataset import unknown_share
        from subword.workers import Workers

        workers = Workers(progress=not self.running.quiet)
        with self._dataset(tokenizer) as dataset:
            batches = batches_of(dataset)
            written = write_static(batches, self.output, settings, workers)
            unknown = unknown_share(dataset.store, tokenizer)
        count = written["examples"]
        width = settings["max_length"]
        say(f"Wrote {self.output}: {count:,} examples of {width} tokens.")
        say(f"  files: {', '.join(f'{name}.npy' for name in written['fields'])}")
        say(f"  padding: {1 - written['tokens'] / (count * width):.1%}")
        say(f"  unknown tokens: {unknown:.2%}")
        say_spelt_special_tokens(dataset.spelt_special_tokens)
        return written, batches.examples

    @contextmanager
    def _dataset(self, tokenizer: "Tokenizer") -> Iterator["TokenDataset"]:
        """The dataset that was named, or a temporary one on the output's disk."""
        from subword.pretraining.folders import is_dataset

        if is_dataset(self.corpus[0]):
            yield subword.TokenDataset.open(self.corpus[0], tokenizer)
            return
        texts = self.reading.corpus(self.corpus)
        nearest = nearest_existing(self.output)
        with tempfile.TemporaryDirectory(
            prefix=PARTIAL, dir=nearest, ignore_cleanup_errors=True
        ) as folder:
            with self.running.workers() as workers:
                options = {"split_special_tokens": self.split_special_tokens, **workers.keywords}
                dataset = subword.TokenDataset.from_corpus(texts, tokenizer, folder, **options)
            yield dataset

    def show(self, written: dict[str, Any], tokenizer: "Tokenizer", count: int) -> None:
        if count:
            print_tables(lambda _: _shown_examples(self.output, written, tokenizer, count))


def _shown_examples(
    folder: Path, written: dict[str, Any], tokenizer: "Tokenizer", count: int
) -> Iterator[Any]:
    """The first examples written. A target is shown as what the model sees → what it must say."""
    import numpy as np
    from rich.text import Text

    from subword.analysis.shown import heading, text

    arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in written["fields"]}
    arrays.pop("document_starts", None)  # which has no line for each example
    for number, ids in enumerate(arrays["input_ids"][:count]):
        example = {name: values[number] for name, values in arrays.items()}
        if "lengths" in example:  # a causal one
            targets = {}
            attended = np.arange(len(ids)) < example["lengths"]
        else:
            targets = _targets(example)
            attended = example["attention_mask" if "labels" in example else "input_mask"]
        label = example.get("next_sentence_label", example.get("next_sentence_labels"))
        title = f"Example {number}"
        if label is not None:
            title += ", random next" if label else ", true next"
        yield heading(title)
        tokens = tokenizer.convert_ids_to_tokens(ids)
        yield Text(" ").join(
            text(f"{tokens[place]}→{tokenizer.id_to_token(targets[place])}", "bold cyan")
            if place in targets
            else text(tokens[place])
            for place in np.flatnonzero(attended).tolist()
        )


def _targets(example: dict[str, Any]) -> dict[int, int]:
    """The right id at each masked place, under either set of field names."""
    if "labels" in example:
        return {place: id_ for place, id_ in enumerate(example["labels"]) if id_ >= 0}
    used = example["masked_lm_weights"] > 0
    places = example["masked_lm_positions"][used]
    return dict(zip(places, example["masked_lm_ids"][used], strict=True))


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
    shuffle_documents: ShuffleDocuments = True
    seed: Seed = 0
    field_names: Annotated[
        Literal["transformers", "google"], Option(help="Whose names the arrays get.")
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
    output: OutputFolder,
    *,
    kind: KindFlags,
    show: Show = 0,
    options: MLMFlags,
    split_special_tokens: SplitSpecialTokens = None,
    reading: Reading,
    running: Running,
) -> None:
    """Write masked examples as .npy arrays, from text or from a dataset."""
    examples = kind.name()
    settings = options.settings() | {"examples": examples}
    writer = ExampleWriter(corpus, output, split_special_tokens, reading, running)
    keywords: dict[str, Any] = {"batch_size": _examples_per_batch(options.max_length), **settings}
    loaded = subword.load(tokenizer)

    are_pairs = examples == "pairs"
    batches_of = functools.partial(subword.mlm_batches, tokenizer=loaded, **keywords)
    if are_pairs:
        check_share("max_random_next", options.max_random_next)
        _try_on_a_toy(functools.partial(batches_of, max_random_next=1), loaded, documents=2)
    else:
        _try_on_a_toy(batches_of, loaded)

    written, plan = writer.write(loaded, batches_of, settings)
    frames = written.get("documents", written["examples"])
    tokens = written["tokens"] - frames * loaded.num_special_tokens_to_add(are_pairs)
    if examples == "packed":
        tokens -= plan.num_marks * (options.dupe_factor or 1)
    share = written["targets"] / tokens
    say(f"  targets: {written['targets']:,}, {share:.1%} of the text's tokens")
    if options.truncate:
        say(f"  lines that were cut: {plan.long_rows:,}, by {plan.tokens_beyond:,} tokens in all")
    elif examples == "lines" and plan.long_rows:
        say(f"  long lines that go on in further rows: {plan.long_rows:,}")
    if are_pairs:
        say(f"  random next sentence: {written['random_next'] / written['examples']:.1%}")
    if "documents" in written:
        say(f"  documents, or parts of long ones: {written['documents']:,}")
    writer.show(written, loaded, show)


def causal(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: OutputFolder,
    *,
    max_length: MaxLength = CAUSAL_MAX_LENGTH,
    examples: Annotated[
        Literal["packed", "documents"],
        Option(help="What an example holds: running text, or several whole documents."),
    ] = "packed",
    start_token: Annotated[
        bool, Option(help="Start each document as the tokenizer's template does.")
    ] = True,
    shuffle: Shuffle = True,
    shuffle_documents: ShuffleDocuments = True,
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
        "shuffle_documents": shuffle_documents,
        "seed": seed,
        "start_token": start_token,
    }
    writer = ExampleWriter(corpus, output, split_special_tokens, reading, running)
    loaded = subword.load(tokenizer)
    keywords: dict[str, Any] = {"examples": examples, **options}
    keywords["batch_size"] = _examples_per_batch(max_length)
    batches_of = functools.partial(subword.causal_batches, tokenizer=loaded, **keywords)
    _try_on_a_toy(batches_of, loaded)
    kind = "causal" if examples == "packed" else "causal documents"
    written, _ = writer.write(loaded, batches_of, options | {"examples": kind})
    say("  subword.load_arrays reads the folder, and derives the labels and the attention mask.")
    writer.show(written, loaded, show)
