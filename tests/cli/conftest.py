import signal
import sys

import pytest

from subword.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in a scratch folder. Give what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    # Whether a kernel is compiled yet depends on the order of the tests.
    monkeypatch.setattr("subword.cli.app._announce_compiling", lambda: None)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["subword", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        if fails is None:  # either will do
            fails = bool(exit_.value.code)
        assert bool(exit_.value.code) == fails, exit_.value.code
        out, err = capsys.readouterr()
        return (
            f"{err}{exit_.value.code}"
            if fails
            else out + err * (not {"-q", "--json"} & set(arguments))
        )

    return run
