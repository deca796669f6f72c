"""The arguments that most commands take, and what all groups of flags share."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from subword.cluster import connect
from subword.workers import Workers

Paths = Annotated[
    list[str],
    typer.Argument(metavar="CORPUS", help="Files, folders, globs or URLs; - for standard input."),
]
TokenizerName = Annotated[
    str,
    typer.Argument(metavar="TOKENIZER", help="A folder, tokenizer.json, vocab.txt or Hub name."),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")]


def _output_path(given: str) -> Path:
    if not given:  # as from a shell variable that is not set; Path would make it "."
        raise typer.BadParameter("it is empty. For the current folder, give -o .")
    if given == "-":
        raise typer.BadParameter("- is not standard output here. For that name, give -o ./-")
    return Path(given)


def output_option(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, parser=_output_path, metavar="PATH")


def in_panel(panel: str) -> Callable[..., Any]:
    """Gives a maker of options, which the help lists under this heading."""

    def option(text: str, *names: str, **more: Any) -> Any:
        return typer.Option(*names, help=text, rich_help_panel=panel, **more)

    return option


def given_flags(group: Any) -> dict[str, Any]:
    """The fields of a group that differ from their defaults."""
    return {
        field.name: getattr(group, field.name)
        for field in dataclasses.fields(group)
        if getattr(group, field.name) != field.default
    }


def flag_for(name: str, value: Any) -> str:
    """The flag that gives a field this value, as a message names it."""
    start = "--no-" if value is False else "--"
    return start + name.replace("_", "-")


_running = in_panel("Running")


@dataclass
class RunningHere:
    """For a command whose work no cluster can share."""

    threads: Annotated[int | None, _running("By default, one for each core, up to 16.")] = None
    quiet: Annotated[bool, _running("Show no progress.", "--quiet", "-q")] = False

    def options(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": not self.quiet}


@dataclass
class Running(RunningHere):
    scheduler: Annotated[
        str | None, _running("A Dask scheduler's address, to work on a cluster.", metavar="ADDRESS")
    ] = None

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """All three flags as one value, connected to the scheduler if there is one."""
        with connect(self.scheduler) as client:
            yield Workers(self.threads, not self.quiet, client)
