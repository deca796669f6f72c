"""From a function's annotated parameters to a command of Click's, with its help in sections.

Typer would do this, but importing it takes a fifth of a short command's time.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import click

_VALUE_NAMES = {int: "N", float: "NUMBER", str: "TEXT", Path: "PATH"}
_UNBROKEN_HYPHEN = "\u2011"


@dataclass(frozen=True)
class Argument:
    metavar: str
    help: str


class Option:
    """Without `names`, a flag is named after its parameter, and a switch gets a `--no-` too."""

    def __init__(
        self,
        *names: str,
        help: str,
        section: str = "Options",
        metavar: str | None = None,
        least: int | None = None,
        parser: Callable[[str], Any] | None = None,
    ) -> None:
        self.names = names
        self.help = help
        self.section = section
        self.metavar = metavar
        self.least = least
        self.parser = parser


class Command(click.Command):
    """Calls a function. Where that takes a dataclass, each field is a flag or a further group."""

    def __init__(self, function: Callable[..., None], **settings: Any) -> None:
        self._function = function
        self._notes: dict[str | None, Argument | Option] = {}
        parameters = []
        for parameter in _parameters_of(function):
            kind, note = get_args(parameter.annotation)
            self._notes[parameter.name] = note
            parameters.append(_for_click(parameter.name, kind, parameter.default, note))
        super().__init__(function.__name__, params=parameters, help=function.__doc__, **settings)

    def invoke(self, ctx: click.Context) -> None:
        _call(self._function, ctx.params)

    def format_arguments(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """They are the first section of `format_options`."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            note = self._notes.get(parameter.name)
            if isinstance(note, Argument):
                title = "Arguments"
                label, text = note.metavar, note.help
            else:
                title = note.section if note else "Options"
                label, text = parameter.get_help_record(ctx) or ("", "")
            # A line of the text must not end inside a flag that it names.
            sections.setdefault(title, []).append((label, text.replace("-", _UNBROKEN_HYPHEN)))
        for title, entries in sections.items():
            if entries:
                with formatter.section(title):
                    formatter.write_dl(entries, col_max=24)

    def get_help(self, ctx: click.Context) -> str:
        return super().get_help(ctx).replace(_UNBROKEN_HYPHEN, "-")


def _parameters_of(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    for parameter in inspect.signature(function).parameters.values():
        group: Any = parameter.annotation
        if dataclasses.is_dataclass(parameter.annotation):
            yield from _parameters_of(group)
        else:
            yield parameter


def _call(function: Callable[..., Any], given: dict[str, Any]) -> Any:
    """Call a command, or make a group of flags, with what Click has parsed."""
    arguments = {}
    for name, parameter in inspect.signature(function).parameters.items():
        group: Any = parameter.annotation
        if dataclasses.is_dataclass(parameter.annotation):
            arguments[name] = _call(group, given)
        elif isinstance(given[name], tuple):
            arguments[name] = list(given[name]) or None
        else:
            arguments[name] = given[name]
    return function(**arguments)


def _for_click(name: str, kind: Any, default: Any, note: Argument | Option) -> click.Parameter:
    if get_origin(kind) in (Union, UnionType):
        kind = next(member for member in get_args(kind) if member is not NoneType)
    is_list = get_origin(kind) is list
    if is_list:
        kind = get_args(kind)[0]
    is_required = default is inspect.Parameter.empty

    if isinstance(note, Argument):
        shown = note.metavar if is_required else f"[{note.metavar}]"
        if is_list:
            return click.Argument([name], required=is_required, nargs=-1, metavar=f"{shown}...")
        return click.Argument([name], required=is_required, metavar=shown)

    flag = name.replace("_", "-")
    settings: dict[str, Any] = {"help": note.help, "show_default": True, "required": is_required}
    if not is_required and not is_list:
        settings["default"] = default
    if kind is bool:
        names = note.names or [f"--{flag}/--no-{flag}"]
        return click.Option([name, *names], is_flag=True, **settings)
    metavar = note.metavar or _VALUE_NAMES.get(kind)
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind), case_sensitive=False)
    elif note.least is not None:
        kind = click.IntRange(note.least)
    names = note.names or [f"--{flag}"]
    return click.Option(
        [name, *names], type=note.parser or kind, metavar=metavar, multiple=is_list, **settings
    )
