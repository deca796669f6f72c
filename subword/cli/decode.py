import re
import sys
from pathlib import Path
from typing import Annotated

import typer

import subword
from subword.cli.flags.common import TokenizerName
from subword.errors import InputError
from subword.terminal import printable

_IDS = re.compile(r"[-\d\s,\[\]]*")


def decode(
    tokenizer: TokenizerName,
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="IDS",
            help="Ids, or files with a text's ids on each line; by default, standard input.",
        ),
    ] = None,
    skip_special_tokens: Annotated[
        bool, typer.Option("--skip-special-tokens", help="Leave out special tokens.")
    ] = False,
    encoding: Annotated[str, typer.Option(metavar="NAME", help="The files' encoding.")] = "utf-8",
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
            raise InputError("--encoding is for files of ids. Leave it out.")
        files = [subword.Corpus.from_texts([" ".join(ids)])]
    else:
        files = subword.Corpus(ids or ["-"], format="text", encoding=encoding).files()
    for file in files:
        for number, line in enumerate(file, 1):
            try:
                text = loaded.decode(_ids_in(line), skip_special_tokens)
            except InputError as error:
                if not file.sources:
                    raise
                raise InputError(f"{file.name}, line {number}: {error}") from error
            print(printable(text) if sys.stdout.isatty() else text)


def _ids_in(line: str) -> list[int]:
    """Ids with spaces or commas between, perhaps in a list's brackets."""
    parts = re.findall(r"[^\s,\[\]]+", line)
    for part in parts:
        if not re.fullmatch(r"-?\d{1,18}", part):
            raise InputError(f"{part[:30]!r} is not an id.")
    return list(map(int, parts))
