"""What `mlm` and `causal` share: finding a dataset, writing its examples, and showing some."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.cli.flags.common import Running, output_option
from subword.cli.flags.reading import Reading
from subword.cli.printing import print_tables, say
from subword.errors import InputError, SubwordWarning
from subword.output import PARTIAL, check_folder, nearest_existing

if TYPE_CHECKING:
    from subword import TokenDataset, Tokenizer
    from subword.pretraining.stream import Batches

Output = Annotated[Path, output_option("The folder to write.")]
Show = Annotated[int, typer.Option(min=0, help="Print so many examples.")]
MaxLength = Annotated[int, typer.Option(min=1, help="Tokens in an example, special ones too.")]
Shuffle = Annotated[bool, typer.Option(help="Shuffle the examples.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same files.")]
SplitSpecialTokens = Annotated[
    bool | None,
    typer.Option(help="Take special tokens in the text as plain text, which is the default."),
]
_TOKENS_PER_BATCH = 1 << 17


def examples_per_batch(max_length: int) -> int:
    return max(_TOKENS_PER_BATCH // max_length, 1)


def try_on_a_toy(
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

    def check(self) -> None:
        from subword.pretraining.static import EXAMPLES
        from subword.pretraining.store import is_dataset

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
        from subword.pretraining.dataset import unknown_share
        from subword.pretraining.static import write_static
        from subword.workers import Workers

        workers = Workers(progress=not self.running.quiet)
        with self._dataset(tokenizer) as dataset:
            batches = batches_of(dataset)
            written = write_static(batches, self.output, settings, workers)
            unknown = unknown_share(dataset.store, tokenizer)
        count, width = written["examples"], settings["max_length"]
        say(f"Wrote {self.output}: {count:,} examples of {width} tokens.")
        say(f"  files: {', '.join(f'{name}.npy' for name in written['fields'])}")
        say(f"  padding: {1 - written['tokens'] / (count * width):.1%}")
        say(f"  unknown tokens: {unknown:.2%}")
        if dataset.spelt_special_tokens:
            say(
                f"  special tokens taken as plain text: {dataset.spelt_special_tokens:,} "
                "(--no-split-special-tokens gives their ids)"
            )
        return written, batches.examples

    @contextmanager
    def _dataset(self, tokenizer: "Tokenizer") -> Iterator["TokenDataset"]:
        """The dataset that was named, or a temporary one on the output's disk."""
        from subword.pretraining.store import is_dataset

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
            print_tables(lambda _: _examples(self.output, written, tokenizer, count))


def _examples(
    folder: Path, written: dict[str, Any], tokenizer: "Tokenizer", count: int
) -> Iterator[Any]:
    """The first examples written. A target is shown as what the model sees → what it must say."""
    import numpy as np
    from rich.text import Text

    from subword.analysis.tables import heading, text

    arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r") for name in written["fields"]}
    for number, ids in enumerate(arrays["input_ids"][:count]):
        example = {name: values[number] for name, values in arrays.items()}
        targets = {} if written["settings"]["examples"] == "causal" else _targets(example)
        label = example.get("next_sentence_label", example.get("next_sentence_labels"))
        title = f"Example {number}"
        if label is not None:
            title += ", random next" if label else ", true next"
        yield heading(title)
        tokens = tokenizer.convert_ids_to_tokens(ids)
        attended = example["attention_mask" if "labels" in example else "input_mask"]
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
