"""`export`: a tokenizer or a dataset in another library's format."""

from typing import Annotated, Literal

from subword.cli.datasets import SHARD_FORMATS, export_dataset
from subword.cli.flags import OutputFolder, in_section
from subword.cli.parameters import Argument, Option
from subword.cli.printing import say
from subword.errors import InputError

_for_dataset = in_section("For a dataset")


def export(
    source: Annotated[
        str, Argument(metavar="SOURCE", help="A tokenizer or a dataset, as --to says.")
    ],
    *,
    to: Annotated[
        Literal["tiktoken", "sentencepiece", "gguf", "megatron", "llmc", "datatrove", "arrow"],
        Option(
            help="For a tokenizer: tiktoken, sentencepiece, or gguf for llama.cpp. For a dataset: "
            "megatron, llmc, datatrove or arrow.",
            metavar="FORMAT",
        ),
    ],
    output: OutputFolder,
    tokenizer: Annotated[
        str | None,
        _for_dataset("The one that made it, if it does not record its end token.", metavar="NAME"),
    ] = None,
    start_token: Annotated[bool, _for_dataset("Start each document as the template does.")] = True,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Write a tokenizer for another library, or a dataset for another trainer."""
    from subword.files import exporting
    from subword.files.loading import load_blueprint

    if to in SHARD_FORMATS:
        export_dataset(
            source, output, to, tokenizer=tokenizer, start_token=start_token, quiet=quiet
        )
        return
    if tokenizer is not None or not start_token:
        raise InputError(
            f"--tokenizer and --no-start-token are for a dataset, and --to {to} writes a "
            "tokenizer. Leave them out."
        )
    blueprint = load_blueprint(source, revision=None, options={}, for_encoding=False)
    paths = exporting.export(blueprint, output, to)
    say(f"Wrote {' and '.join(paths)}: {len(blueprint.vocabulary):,} entries.")
    say("  docs/exporting.md shows how to use it, and the texts on which its reader differs.")
