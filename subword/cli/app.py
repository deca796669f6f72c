"""The list of commands, and how errors and warnings reach the user."""

import atexit
import gc
import glob
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import click

from subword import __version__
from subword.cli.parameters import Command
from subword.cli.printing import escape_what_stdout_lacks
from subword.errors import SubwordError, SubwordWarning
from subword.terminal import printable

_MODULES = {
    "train": "training",
    "count": "training",
    "extend": "training",
    "trim": "trimming",
    "compare": "compare",
    "audit": "inspecting",
    "stats": "inspecting",
    "explain": "inspecting",
    "encode": "encoding",
    "decode": "encoding",
    "split": "datasets",
    "mix": "datasets",
    "mlm": "examples",
    "causal": "examples",
    "export": "exporting",
    "compile": "compiling",
}


class _Command(Command):
    def invoke(self, ctx: click.Context) -> None:
        if sys.platform == "win32" and ctx.params.get("corpus"):
            ctx.params["corpus"] = [path for n in ctx.params["corpus"] for path in _matches(n)]
        try:
            from subword.native.jit import on_first_compile

            is_quiet = ctx.params.get("quiet")
            with nullcontext() if is_quiet else on_first_compile(_announce_compiling):
                super().invoke(ctx)
        except KeyboardInterrupt:  # which Click would report as a failure
            sys.exit(128 + signal.SIGINT)


class _Commands(Mapping[str, Command]):
    """Each is imported and built only when it is asked for."""

    def __getitem__(self, name: str) -> Command:
        function = pkgutil.resolve_name(f"subword.cli.{_MODULES[name]}:{name}")
        return _Command(
            function,
            short_help=function.__doc__,  # or the list of commands would cut it short
            # An id such as -100 is an argument, not an option.
            context_settings={"ignore_unknown_options": name == "decode"},
        )

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULES)

    def __len__(self) -> int:
        return len(_MODULES)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in our order, not the alphabet's


@click.group(
    cls=_Group, commands=_Commands(), context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(__version__, message="subword %(version)s", help="Print the version.")
def app() -> None:
    """Train BPE, WordPiece and Unigram tokenizers, compare them, and make pre-training data."""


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


def main() -> None:
    # Numba is a great many objects that never die: do not keep searching them for garbage.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # No command has large matrices, and the threads that NumPy starts for them spin for a while.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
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
        # Click would expand globs and variables in patterns and texts too.
        app(_arguments(), prog_name="subword", windows_expand_args=False)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SubwordError, OSError, UnicodeEncodeError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except MemoryError:
        if sys.argv[1:2] in (["train"], ["extend"]):
            sys.exit("error: out of memory. Use less text, or keep fewer words with --max-words.")
        sys.exit("error: out of memory.")
