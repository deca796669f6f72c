"""The commands, and how their errors and warnings reach the user."""

import atexit
import gc
import os
import signal
import sys
import warnings
from typing import Annotated, Any

import typer

from subword import __version__
from subword.cli import causal, compare, count, decode, encode, explain, extend, mlm, stats, train
from subword.cli.flags.common import with_groups
from subword.cli.printing import escape_what_stdout_lacks
from subword.errors import SubwordError, SubwordWarning
from subword.terminal import printable

app = typer.Typer(
    help="Train BPE, WordPiece and Unigram tokenizers, compare them, and make pre-training data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for _command in (
    train.train,
    compare.compare,
    mlm.mlm,
    causal.causal,
    stats.stats,
    count.count,
    encode.encode,
    decode.decode,
    explain.explain,
    extend.extend,
):
    # An id such as -100 is an argument, not an option.
    _settings = {"ignore_unknown_options": _command is decode.decode}
    app.command(context_settings=_settings)(with_groups(_command))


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
        app(prog_name="subword")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SubwordError, OSError, UnicodeEncodeError) as error:
        sys.exit(f"error: {printable(str(error))}")
    except MemoryError:
        sys.exit("error: out of memory. For training, keep fewer words with --max-words.")
