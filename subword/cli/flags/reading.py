"""The flags that say how a corpus is read."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import subword
from subword.cli.flags.common import flag_for, given_flags, in_panel
from subword.errors import InputError
from subword.reading.options import DOCUMENTS, FORMATS

if TYPE_CHECKING:
    from subword.reading.corpus import Corpus

_reading = in_panel("Reading")


@dataclass
class Reading:
    """A flag for each option of `Corpus`."""

    field: Annotated[
        str | None,
        _reading("The text's column, by name or number; by default text.", metavar="COLUMN"),
    ] = None
    format: Annotated[
        str | None,
        _reading(f"{', '.join(FORMATS)}; by default from the extension.", metavar="NAME"),
    ] = None
    encoding: Annotated[str, _reading("The files' encoding.", metavar="NAME")] = "utf-8"
    errors: Annotated[
        str, _reading("For bad bytes: strict, replace or ignore.", metavar="RULE")
    ] = "strict"
    delimiter: Annotated[
        str | None, _reading("What parts the columns of a CSV file.", metavar="CHARACTER")
    ] = None
    skip_rows: Annotated[int, _reading("Lines above a CSV file's header.")] = 0
    quotes: Annotated[bool, _reading("Whether quotation marks enclose CSV fields.")] = True
    header: Annotated[
        bool | None, _reading("Whether a CSV file's first row names its columns.")
    ] = None
    documents: Annotated[
        str | None,
        _reading(
            f"What a document is: {', '.join(DOCUMENTS)}; by default from the format.",
            metavar="RULE",
        ),
    ] = None
    split_lines: Annotated[
        bool, _reading("Take each record as a document of lines.", "--split-lines")
    ] = False

    def corpus(self, paths: list[str]) -> "Corpus":
        """The files at `paths`, read as the flags say."""
        return subword.Corpus(paths, **dataclasses.asdict(self))

    def refuse_if_given(self, what: str) -> None:
        """For a run that reads no corpus, but only `what`."""
        for name, value in given_flags(self).items():
            raise InputError(
                f"{flag_for(name, value)} says how to read a corpus, so it is no use with {what}. "
                "Leave it out."
            )
