import dataclasses
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import subword
from subword.cli.flags.common import Paths, Running, Scheduler, TokenizerName
from subword.cli.flags.reading import Reading
from subword.cli.printing import print_tables, say
from subword.cluster import connect
from subword.errors import InputError, warn
from subword.output import check_folder

if TYPE_CHECKING:
    from subword import TokenDataset, Tokenizer

_TOKENS_PER_BATCH = 1 << 17


@dataclass
class Masking:
    max_length: Annotated[int, typer.Option(min=1, help="Tokens in a row, special ones too.")] = 128
    whole_word: Annotated[bool, typer.Option("--whole-word", help="Mask whole words.")] = False
    mask_rate: Annotated[float, typer.Option(help="The share of tokens to predict.")] = 0.15
    mask_share: Annotated[float, typer.Option(help="Of those, the share hidden.")] = 0.8
    random_share: Annotated[float, typer.Option(help="Of those, the share replaced.")] = 0.1
    max_predictions: Annotated[int | None, typer.Option(help="The most targets in a row.")] = None
    short_seq_prob: Annotated[float, typer.Option(help="How often pairs aim to be short.")] = 0.1
    dupe_factor: Annotated[
        int | None, typer.Option(help="Passes over the text; by default 10 for pairs, else 1.")
    ] = None
    shuffle: Annotated[bool, typer.Option(help="Shuffle the examples.")] = True
    seed: Annotated[int, typer.Option(help="The same seed gives the same files.")] = 0
    field_names: Annotated[
        Literal["transformers", "google"], typer.Option(help="Whose names the arrays get.")
    ] = "transformers"


def mlm(
    tokenizer: TokenizerName,
    corpus: Paths,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write.")],
    *,
    pack: Annotated[bool, typer.Option("--pack", help="Fill each row with running text.")] = False,
    next_sentence: Annotated[
        bool, typer.Option("--next-sentence", help="Make sentence pairs, with their labels.")
    ] = False,
    show: Annotated[int, typer.Option(min=0, help="Print so many examples.")] = 0,
    masking: Masking,
    scheduler: Scheduler = None,
    reading: Reading,
    running: Running,
) -> None:
    """Write masked examples as .npy arrays, from text or from a dataset."""
    from subword.pretraining.static import MASKED_EXAMPLES, write_static
    from subword.pretraining.store import is_dataset

    if pack and next_sentence:
        raise InputError("Give --pack or --next-sentence, not both.")
    check_folder(output, MASKED_EXAMPLES, () if is_dataset(corpus[0]) else corpus)
    loaded, settings = subword.load(tokenizer), dataclasses.asdict(masking)
    settings["examples"] = "pairs" if next_sentence else "packed" if pack else "lines"
    # Try the options on a toy, so that a bad one is refused before the corpus is read.
    toy = subword.TokenDataset.from_texts(
        [loaded.mask_token or "a", "", loaded.mask_token or "a"], loaded
    )
    next(subword.mlm_batches(toy, loaded, **settings))
    with _dataset(corpus, loaded, output, scheduler, reading, running) as dataset:
        size = max(_TOKENS_PER_BATCH // masking.max_length, 1)
        batches = subword.mlm_batches(dataset, loaded, batch_size=size, **settings)
        if cut := getattr(batches._examples, "cut", 0):
            warn(f"{cut:,} lines were cut to --max-length. With --pack, no text is lost.")
        written = write_static(batches, output, settings, not running.quiet)
    say(f"Wrote {output}: {written['examples']:,} examples of {masking.max_length} tokens.")
    say(f"  files: {', '.join(f'{name}.npy' for name in written['fields'])}")
    say(f"  padding: {1 - written['tokens'] / (written['examples'] * masking.max_length):.1%}")
    specials = written["examples"] * loaded.num_special_tokens_to_add(next_sentence)
    share = written["targets"] / (written["tokens"] - specials)
    say(f"  targets: {written['targets']:,}, {share:.1%} of the text's tokens")
    if next_sentence:
        say(f"  random next sentence: {written['random_next'] / written['examples']:.1%}")
    if show:
        print_tables(lambda _: _examples(output, written["fields"], loaded, show))


@contextmanager
def _dataset(
    corpus: list[str],
    tokenizer: "Tokenizer",
    output: Path,
    scheduler: str | None,
    reading: Reading,
    running: Running,
) -> Iterator["TokenDataset"]:
    """The dataset that was named, or a temporary one on the output's disk."""
    from subword.pretraining.store import is_dataset

    if len(corpus) == 1 and is_dataset(corpus[0]):
        yield subword.TokenDataset.open(corpus[0], tokenizer)
        return
    texts, nearest = (
        reading.corpus(corpus),
        next(p for p in (output, *output.parents) if p.exists()),
    )
    with tempfile.TemporaryDirectory(None, ".subword-partial-", nearest, True) as folder:
        with connect(scheduler) as client:
            options = {"client": client, **running.options()}
            dataset = subword.TokenDataset.from_corpus(texts, tokenizer, folder, **options)
        yield dataset


def _examples(folder: Path, fields: list[str], tokenizer: "Tokenizer", count: int) -> Iterator[Any]:
    """The first examples written. A target is shown as what the model sees → what it must say."""
    import numpy as np
    from rich.text import Text

    from subword.analysis.tables import heading, text

    arrays = {name: np.load(folder / f"{name}.npy", mmap_mode="r")[:count] for name in fields}
    for number, ids in enumerate(arrays["input_ids"]):
        row = {name: values[number] for name, values in arrays.items()}
        if "labels" in row:
            targets = {place: id_ for place, id_ in enumerate(row["labels"]) if id_ >= 0}
        else:
            used = row["masked_lm_weights"] > 0
            targets = dict(
                zip(row["masked_lm_positions"][used], row["masked_lm_ids"][used], strict=True)
            )
        label = row.get("next_sentence_label", row.get("next_sentence_labels"))
        relation = "" if label is None else ", random next" if label else ", true next"
        yield heading(f"Example {number}{relation}")
        tokens = tokenizer.convert_ids_to_tokens(ids)
        yield Text(" ").join(
            text(f"{tokens[place]}→{tokenizer.id_to_token(targets[place])}", "bold cyan")
            if place in targets
            else text(tokens[place])
            for place in np.flatnonzero(
                row["attention_mask" if "labels" in row else "input_mask"]
            ).tolist()
        )
