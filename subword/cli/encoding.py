"""`encode` and `decode`: from text to ids, and back."""

import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.cli.datasets import say_written
from subword.cli.flags import Reading, Running, TokenizerName, output_option
from subword.cli.parameters import Argument, Option
from subword.cli.printing import say_spelt_special_tokens
from subword.errors import InputError
from subword.output import check_folder
from subword.terminal import printable

if TYPE_CHECKING:
    from subword import Tokenizer


_IDS = re.compile(r"[-\d\s,\[\]]*")


def encode(
    tokenizer: TokenizerName,
    corpus: Annotated[
        list[str] | None, Argument(metavar="CORPUS", help="By default, standard input.")
    ] = None,
    *,
    text: Annotated[list[str] | None, Option(help="Encode this. Repeatable.")] = None,
    output: Annotated[Path | None, output_option("Write a dataset into this folder.")] = None,
    tokens: Annotated[bool, Option("--tokens", help="Print tokens instead of ids.")] = False,
    add_special_tokens: Annotated[
        bool, Option("--add-special-tokens", help="Such as CLS and SEP.")
    ] = False,
    split_special_tokens: Annotated[
        bool | None,
        Option(help="Take special tokens in the text as plain text. A dataset does by default."),
    ] = None,
    reading: Reading,
    running: Running,
) -> None:
    """Print the ids of each non-blank line, or write them as a dataset."""
    from subword.pretraining.folders import DATASET

    if text and corpus:
        raise InputError("Give a corpus or --text, not both.")
    if output and (tokens or add_special_tokens):
        raise InputError("--tokens and --add-special-tokens are for printing, not for -o.")
    if running.scheduler and not output:
        raise InputError("--scheduler is for writing a dataset, with -o.")
    if text:
        reading.refuse_if_given("--text")
    if output:
        check_folder(output, DATASET, corpus or ())
    loaded = subword.load(tokenizer)
    rows = subword.Corpus.from_texts(text) if text else reading.corpus(corpus or ["-"])
    with running.workers() as workers:
        if output:
            dataset = subword.TokenDataset.from_corpus(
                rows, loaded, output, split_special_tokens=split_special_tokens, **workers.keywords
            )
            say_written(output, dataset)
            say_spelt_special_tokens(dataset.spelt_special_tokens)
        else:
            encoder = loaded.blueprint.encoder(split_special_tokens)
            blocks = encoder.encode_lines(rows.chunks(), workers.aside)
            _print(blocks, loaded, tokens, add_special_tokens)


def _print(blocks: Iterable[Any], tokenizer: "Tokenizer", as_tokens: bool, framed: bool) -> None:
    from subword.encoding.framing import frame_rows

    blueprint = tokenizer.blueprint
    if as_tokens:
        names = [printable(token) for token in blueprint.vocabulary.tokens]
    else:
        names = [str(id_) for id_ in range(len(tokenizer))]
    frame = blueprint.template.frame if framed else None

    opening: list[str] = []  # a row that crosses blocks goes on with a space
    for ids, row_ends, _ in blocks:
        if frame and (len(ids) or len(row_ends)):
            ids = frame_rows(ids, row_ends, frame, continues_a_row=bool(opening))
        spelt = list(map(names.__getitem__, ids.tolist()))
        lines = []
        start = 0
        for stop in row_ends.tolist():
            lines.append(" ".join((*opening, *spelt[start:stop])) + "\n")
            opening = []
            start = stop
        if start < len(spelt):
            lines.append(" ".join((*opening, *spelt[start:])))
            opening = [""]
        sys.stdout.write("".join(lines))


def decode(
    tokenizer: TokenizerName,
    ids: Annotated[
        list[str] | None,
        Argument(
            metavar="IDS",
            help="Ids, datasets, or files with a text's ids on each line; by default, standard "
            "input.",
        ),
    ] = None,
    skip_special_tokens: Annotated[
        bool, Option("--skip-special-tokens", help="Leave out special tokens.")
    ] = False,
    encoding: Annotated[str, Option(metavar="NAME", help="The files' encoding.")] = "utf-8",
) -> None:
    """Turn ids back into text."""
    from subword.files.loading import load_blueprint
    from subword.pretraining.folders import is_dataset
    from subword.reading.plain import without_reading_options

    for given in ids or ():  # so that -100 is an id, the parser lets unknown options through
        if re.match(r"--?[a-z]", given) and not Path(given).exists():
            raise InputError(f"No such option: {given}. See subword decode --help.")
    ids = ids or ["-"]
    datasets = [name for name in ids if name != "-" and is_dataset(name)]
    are_typed = ids != ["-"] and _IDS.fullmatch(" ".join(ids))
    if datasets and datasets != ids:
        raise InputError("Give datasets or ids, not both.")
    if encoding != "utf-8" and (datasets or are_typed):
        raise InputError("--encoding is for files of ids. Leave it out.")
    if datasets:
        _print_datasets(datasets, subword.load(tokenizer), skip_special_tokens)
        return
    blueprint = load_blueprint(tokenizer, revision=None, options={}, for_encoding=False)
    loaded = subword.Tokenizer(blueprint)
    if are_typed:
        files = [subword.Corpus.from_texts([" ".join(ids)])]
    else:
        files = subword.Corpus(ids, format="text", encoding=encoding).files()
    for file in files:
        lines = without_reading_options(file, "Give its --encoding, such as utf-16.")
        for number, line in enumerate(lines, 1):
            try:
                text = loaded.decode(_ids_in(line), skip_special_tokens)
            except InputError as error:
                if not file.sources:
                    raise
                raise InputError(f"{file.name}, line {number}: {error}") from error
            _print_text(text)


def _print_datasets(folders: list[str], tokenizer: "Tokenizer", skip_special_tokens: bool) -> None:
    for dataset in [subword.TokenDataset.open(folder, tokenizer) for folder in folders]:
        for number in range(len(dataset)):
            _print_text(tokenizer.decode(dataset.row(number), skip_special_tokens))


def _print_text(text: str) -> None:
    print(printable(text) if sys.stdout.isatty() else text)


def _ids_in(line: str) -> list[int]:
    """Ids with spaces or commas between, perhaps in a list's brackets."""
    parts = re.findall(r"[^\s,\[\]]+", line)
    for part in parts:
        if not re.fullmatch(r"-?\d{1,18}", part):
            raise InputError(f"{part[:30]!r} is not an id.")
    return list(map(int, parts))
