"""The commands: how flags reach them, and how help, errors and warnings reach the user."""

import atexit
import dataclasses
import functools
import gc
import glob
import inspect
import os
import re
import signal
import sys
import warnings
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from subword import __version__
from subword.cli import (
    compare,
    datasets,
    encoding,
    examples,
    exporting,
    inspecting,
    training,
    trimming,
)
from subword.cli.printing import escape_what_stdout_lacks
from subword.errors import SubwordError, SubwordWarning
from subword.terminal import printable

_COMMANDS: list[Callable[..., None]] = [
    training.train,
    compare.compare,
    examples.mlm,
    examples.causal,
    inspecting.stats,
    training.count,
    encoding.encode,
    encoding.decode,
    datasets.split,
    datasets.mix,
    inspecting.explain,
    inspecting.audit,
    training.extend,
    trimming.trim,
    exporting.export,
]
_TYPE = re.compile(r"<(?:list\[)?(\w+)(?: range)?\]?>")  # as Typer shows it: <int>, <list[str]>
_PLAIN_WORDS = {"int": "N", "float": "NUMBER", "str": "TEXT"}
_UNBROKEN_HYPHEN = "\u2011"


class _CommandWithSections(TyperCommand):
    """Typer's plain help has one list of all flags, and gives their values as Python's types."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        parameters: list[Any] = self.get_params(ctx)
        for parameter in parameters:
            label, text = parameter.get_help_record(ctx)
            if parameter.param_type_name == "argument":
                title = "Arguments"
                label = label.split()[0]
            else:
                title = getattr(parameter, "rich_help_panel", None) or "Options"
                label = _TYPE.sub(lambda found: _PLAIN_WORDS.get(found[1], found[1].upper()), label)
                label = label.replace("<", "[").replace(">", "]")  # around choices
            # A line of the text must not end inside a flag that it names.
            sections.setdefault(title, []).append((label, text.replace("-", _UNBROKEN_HYPHEN)))
        for title, entries in sections.items():
            with formatter.section(title):
                formatter.write_dl(entries, col_max=24)

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx).replace(_UNBROKEN_HYPHEN, "-")


def _announce_compiling() -> None:
    print("Compiling this command's kernels, for some seconds. They are kept.", file=sys.stderr)


def _matches(name: str) -> list[str]:
    """What a shell makes of a corpus's name. Those of Windows expand nothing."""
    # A corpus expands `**` itself, and takes each file once.
    if "**" in name or os.path.exists(name):  # noqa: PTH110
        return [name]
    return sorted(glob.glob(name)) or [name]  # noqa: PTH207


def _arguments() -> list[str]:
    """Those of the command line, with the `~` before a path expanded on Windows too."""
    if sys.platform != "win32":
        return sys.argv[1:]
    return [
        os.path.expanduser(given) if given.startswith(("~/", "~\\")) else given  # noqa: PTH111
        for given in sys.argv[1:]
    ]


def _with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer see the fields of a command's groups of flags as its options."""
    groups: dict[str, Any] = {}
    flags: list[inspect.Parameter] = []
    for parameter in inspect.signature(command).parameters.values():
        if dataclasses.is_dataclass(parameter.annotation):
            groups[parameter.name] = parameter.annotation
            flags += inspect.signature(groups[parameter.name]).parameters.values()
        else:
            flags.append(parameter)

    @functools.wraps(command)
    def run(**options: Any) -> None:
        from subword.native.jit import on_first_compile

        if not options.get("quiet"):
            on_first_compile(_announce_compiling)
        if sys.platform == "win32" and options.get("corpus"):
            options["corpus"] = [path for name in options["corpus"] for path in _matches(name)]
        given = {}
        for name, group in groups.items():
            values = {field.name: options.pop(field.name) for field in dataclasses.fields(group)}
            given[name] = group(**values)
        command(**options, **given)

    keywords = [flag.replace(kind=flag.KEYWORD_ONLY) for flag in flags]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run


app = typer.Typer(
    help="Train BPE, WordPiece and Unigram tokenizers, compare them, and make pre-training data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # Rich's tables cut long flags short
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in _COMMANDS:
    app.command(
        cls=_CommandWithSections,
        short_help=_command.__doc__,  # or the list of commands would cut it short
        # An id such as -100 is an argument, not an option.
        context_settings={"ignore_unknown_options": _command is encoding.decode},
    )(_with_groups(_command))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"subword {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    # Numba is a great many objects that never die: do not keep searching them for garbage.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # closed, as by `2>&-`
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: PTH123, SIM115
    escape_what_stdout_lacks()
    shown = set()

    def show_warning(message: Any, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            print(f"warning: {printable(str(message))}", file=sys.stderr)

    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # clean up first
    warnings.showwarning = show_warning
    warnings.simplefilter("always", SubwordWarning)
    try:
        # Typer would expand globs and variables in patterns and texts too.
        app(_arguments(), prog_name="subword", windows_expand_args=False)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SubwordError, OSError, UnicodeEncodeError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except MemoryError:
        if sys.argv[1:2] in (["train"], ["extend"]):
            sys.exit("error: out of memory. Use less text, or keep fewer words with --max-words.")
        sys.exit("error: out of memory.")
