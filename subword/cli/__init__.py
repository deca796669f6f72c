"""The `subword` command. A command imports what it needs when it runs, so `--help` is quick."""

from subword.cli.app import main

__all__ = ["main"]
