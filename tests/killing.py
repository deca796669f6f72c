"""Killing a writer at each of its steps in turn."""

import itertools
import os
import shutil
import signal
import warnings

import pytest


def visible(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def killed_at_each_step(original, write):
    """Copies of a folder, each after `write` got one step further in it. The last is finished."""
    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    for steps in itertools.count():
        folder = shutil.copytree(original, original.with_name(f"killed-{steps}"))
        with warnings.catch_warnings(action="ignore"):  # of forking beside threads
            child = os.fork()
        if not child:
            try:
                _die_after(steps)
                write(folder)
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        yield folder
        if not code:
            return


def _die_after(steps):
    calls = itertools.count()

    def counted(function):
        def call(*arguments, **keywords):
            if next(calls) == steps:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **keywords)

        return call

    for name in ("rename", "replace", "unlink", "rmdir", "symlink", "link"):
        setattr(os, name, counted(getattr(os, name)))
