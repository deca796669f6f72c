"""The arguments that most commands take, and how a group of flags reaches a command."""

import dataclasses
import functools
import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from subword.errors import warn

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
        warn("-o - is not standard output: it writes under the name -, as -o ./- does.")
    return Path(given)


def output_option(text: str) -> Any:
    return typer.Option("--output", "-o", help=text, parser=_output_path, metavar="PATH")


def in_panel(panel: str) -> Callable[..., Any]:
    return lambda text, *names, **more: typer.Option(
        *names, help=text, rich_help_panel=panel, **more
    )


_running = in_panel("Running")


@dataclass
class Running:
    threads: Annotated[int | None, _running("By default, one for each core, up to 16.")] = None
    quiet: Annotated[bool, _running("Show no progress.", "--quiet", "-q")] = False

    def options(self) -> dict[str, Any]:
        return {"threads": self.threads, "progress": not self.quiet}


Scheduler = Annotated[str | None, _running("A Dask scheduler's address, to work on a cluster.")]


def _announce_compiling() -> None:
    print("Compiling this command's kernels, for some seconds. They are kept.", file=sys.stderr)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see the fields of a command's groups as its options."""
    parameters = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        p.name: p.annotation for p in parameters if dataclasses.is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from subword.native.jit import on_first_compile

        if not options.get("quiet"):
            on_first_compile(_announce_compiling)
        given = {name: groups[name](*map(options.pop, fields[name])) for name in groups}
        command(**options, **given)

    flat = [q for p in parameters for q in (fields[p.name].values() if p.name in groups else [p])]
    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
