import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import subword
from subword.cli.flags.common import TokenizerName
from subword.errors import InputError, warn
from subword.terminal import printable

_IDS = re.compile(r"[-\d\s,\[\]]*")


def decode(
    tokenizer: TokenizerName,
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            help="Ids, or files with a row of ids on each line; by default, standard input."
        ),
    ] = None,
    skip_special_tokens: Annotated[
        bool, typer.Option("--skip-special-tokens", help="Leave out special tokens.")
    ] = False,
    encoding: Annotated[str, typer.Option(help="The files' encoding.")] = "utf-8",
) -> None:
    """Turn ids back into text."""
    from subword.files.loading import load_blueprint

    for given in ids or ():  # so that -100 is an id, the parser lets unknown options through
        if re.match(r"--?[a-z]", given) and not Path(given).exists():
            raise InputError(f"No such option: {given}. See subword decode --help.")
    blueprint = load_blueprint(tokenizer, revision=None, options={}, for_encoding=False)
    loaded = subword.Tokenizer(blueprint)
    if ids and ids != ["-"] and _IDS.fullmatch(" ".join(ids)):
        if encoding != "utf-8":
            warn("--encoding has no effect: it is for files of ids.")
        files = [subword.Corpus.from_texts([" ".join(ids)])]
    else:
        files = subword.Corpus(ids or ["-"], format="text", encoding=encoding).files()
    for file in files:
        for number, line in enumerate(file, 1):
            try:
                text = loaded.decode(_row(line), skip_special_tokens)
            except InputError as error:
                where = f"{file.name}, line {number}: " * bool(file.sources)
                raise InputError(f"{where}{error}") from error
            print(printable(text) if sys.stdout.isatty() else text)


def _row(line: str) -> list[int]:
    """Ids with spaces or commas between, perhaps in a list's brackets."""
    parts = re.findall(r"[^\s,\[\]]+", line)
    if wrong := [part for part in parts if not re.fullmatch(r"-?\d{1,18}", part)]:
        raise InputError(f"{wrong[0][:30]!r} is not an id.")
    return list(map(int, parts))
