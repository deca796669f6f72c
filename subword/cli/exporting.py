"""`export`: a tokenizer in another library's format."""

from typing import Annotated, Literal

import typer

from subword.cli.flags import OutputFolder, TokenizerName
from subword.cli.printing import say


def export(
    tokenizer: TokenizerName,
    *,
    to: Annotated[
        Literal["tiktoken", "sentencepiece", "gguf"],
        typer.Option(help="The format; gguf is llama.cpp's.", case_sensitive=False),
    ],
    output: OutputFolder,
) -> None:
    """Write a tokenizer for tiktoken, SentencePiece or llama.cpp."""
    from subword.files import exporting
    from subword.files.loading import load_blueprint

    blueprint = load_blueprint(tokenizer, revision=None, options={}, for_encoding=False)
    paths = exporting.export(blueprint, output, to)
    say(f"Wrote {' and '.join(paths)}: {len(blueprint.vocabulary):,} entries.")
    say("  docs/exporting.md shows how to use it, and the texts on which its reader differs.")
