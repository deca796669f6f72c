"""`split` and `mix`, and `export` for a dataset: from datasets to others."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import subword
from subword.cli.flags import OutputFolder
from subword.cli.parameters import Argument, Option
from subword.cli.printing import say
from subword.errors import InputError, warn
from subword.output import check_folder

if TYPE_CHECKING:
    from subword import TokenDataset

SHARD_FORMATS = ("megatron", "llmc", "datatrove", "arrow")


def say_written(folder: Path, dataset: "TokenDataset") -> None:
    say(
        f"Wrote {folder}: {len(dataset):,} rows, {dataset.num_documents:,} documents, "
        f"{dataset.num_tokens:,} tokens."
    )


def _check_output(folder: Path, inputs: list[str]) -> None:
    from subword.pretraining.folders import DATASET, MANIFEST

    # A dataset is its folder's own files, so another may lie in a folder below.
    check_folder(folder, DATASET, [Path(name, MANIFEST) for name in inputs])


def split(
    dataset: Annotated[str, Argument(metavar="DATASET", help="A dataset's folder.")],
    output: OutputFolder,
    *,
    share: Annotated[float, Option(help="The share of documents for validation.")],
    seed: Annotated[int, Option(help="The same seed gives the same sides.")] = 0,
) -> None:
    """Part a dataset by document, into the datasets train and validation of a folder."""
    from subword.pretraining.folders import MANIFEST, save_sides

    folders = [output / "train", output / "validation"]
    for folder in folders:
        _check_output(folder, [dataset])
    sides = subword.TokenDataset.open(dataset).split(share, seed=seed)
    manifest = folders[0] / MANIFEST
    earlier = manifest.read_bytes() if manifest.is_file() else None
    save_sides([side.store for side in sides], folders)
    if earlier and earlier != manifest.read_bytes():
        warn(
            f"This replaced another split. A mixture or an export of the earlier {folders[0]} "
            "still has its documents, which may now be for validation."
        )
    for folder, side in zip(folders, sides, strict=True):
        say_written(folder, side)
    say(f"  They hold no ids of their own, so keep those of {dataset}.")


def mix(
    datasets: Annotated[list[str], Argument(metavar="DATASET", help="Datasets' folders.")],
    output: OutputFolder,
    *,
    weights: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Each one's share of the tokens, as 0.8,0.2. By default they are joined.",
        ),
    ] = None,
) -> None:
    """Mix datasets by their shares of tokens, or join them."""
    shares = None
    if weights is not None:
        try:
            shares = [float(weight) for weight in weights.split(",")]
        except ValueError:
            raise InputError(
                f"--weights must be numbers with commas between, such as 0.8,0.2; not {weights!r}."
            ) from None
    _check_output(output, datasets)
    sources = [subword.TokenDataset.open(folder) for folder in datasets]
    mixture = subword.TokenDataset.mix(sources, weights=shares)
    mixture.save(output)
    say_written(output, mixture)
    for folder, source, repeats in zip(datasets, sources, mixture.repeats, strict=True):
        share = source.num_tokens * repeats / max(mixture.num_tokens, 1)
        times = "once" if repeats == 1 else f"{repeats:,.2f} times"
        say(f"  {folder}: {share:.1%} of the tokens, {times}")
    say("  It holds no ids of its own, so keep those of these datasets.")


def export_dataset(
    dataset: str,
    output: Path,
    to: str,
    *,
    tokenizer: str | None = None,
    start_token: bool = True,
    quiet: bool = False,
) -> None:
    """What `export` does when `to` is one of `SHARD_FORMATS`."""
    from subword.pretraining.shards import MANIFEST

    paths = subword.TokenDataset.open(dataset).export(
        output,
        to=to,
        tokenizer=None if tokenizer is None else subword.load(tokenizer),
        start_token=start_token,
        progress=not quiet,
    )
    written = json.loads((output / MANIFEST).read_bytes())
    say(
        f"Wrote {output}: {written['documents']:,} documents, {written['tokens']:,} tokens of "
        f"{written['bytes_per_id']} bytes each."
    )
    say(f"  files: {', '.join(Path(path).name for path in paths)}")
