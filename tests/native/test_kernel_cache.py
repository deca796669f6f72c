"""The cache can only cost time. Each `fresh` kernel stands for that of a new process."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from subword.native import kernel_cache
from subword.native.jit import kernel
from tests.samples import ROOT

BYTES, SHORTS = np.array([3, 4], np.uint8), np.array([300, 4], np.uint16)


def first(ids):
    return ids[0]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def compiles(ids=BYTES):
    fresh = kernel(first)
    assert fresh(ids) == ids[0]
    return bool(fresh.stats.cache_misses)


def zeros_in_the_machine_code(data):
    start = max(data.find(b"\x7fELF"), 100) + 64
    return data[:start] + bytes(400) + data[start + 400 :]


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: bytes(len(data)),
        zeros_in_the_machine_code,
    ],
)
def test_a_damaged_file_is_replaced(folder, damage):
    assert [compiles(), compiles()] == [True, False]
    (path,) = folder.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_signatures_never_get_each_others_code(folder):
    assert [compiles(ids) for ids in (BYTES, SHORTS) * 2] == [True, True, False, False]
    one, other = folder.rglob("*.nbc")
    shutil.copy(one, other)
    assert sorted([compiles(BYTES), compiles(SHORTS)]) == [False, True]


def test_a_full_disk_leaves_nothing_behind(folder, monkeypatch):
    def fill(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert [compiles(), compiles()] == [True, True]
    assert not [path for path in folder.rglob("*") if path.is_file()]


def test_the_folder_may_become_a_file(folder):
    compiles()
    waiting = kernel(first)
    shutil.rmtree(folder)
    folder.touch()
    assert waiting(BYTES) == 3


def test_a_cache_that_cannot_be_written_is_read(monkeypatch):
    compiles()
    monkeypatch.setattr(kernel_cache, "writable_folder_for", lambda _: None)
    assert [compiles(), compiles(SHORTS), compiles(SHORTS)] == [False, True, True]


def test_a_numba_with_other_private_parts_only_compiles(monkeypatch):
    compiles()
    monkeypatch.delattr(CompileResult, "_rebuild")
    assert compiles()


def test_new_code_replaces_old_and_bounds_checks_lie_beside_it(folder, monkeypatch):
    compiles()
    monkeypatch.setattr(kernel_cache, "fingerprint", lambda *_: "edited")
    assert [compiles(), compiles(), len(list(folder.rglob("*.nbc")))] == [True, False, 1]
    monkeypatch.setattr(numba.config, "BOUNDSCHECK", not numba.config.BOUNDSCHECK)
    assert [compiles(), len(list(folder.rglob("*.nbc")))] == [True, 2]


def test_the_key_follows_compiled_code_in_other_files(tmp_path):
    for package in ("subword", "wordpiece"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__py*"))
    script = """if True:
        import os, sys
        from subword.native import kernel_cache as cache
        def key():
            cache._digest_and_imports.cache_clear()
            model = os.path.abspath("wordpiece/model.py")
            return cache.fingerprint.__wrapped__("wordpiece.model", model)
        for name in sys.argv[1:]:
            before = key()
            with open(name, "a") as file:
                file.write("# a comment")
            print(key() != before)
    """
    edited = ["wordpiece/model.py", "subword/native/trie.py", "subword/native/intrinsics.py"]
    command = [sys.executable, "-c", script, *edited, "subword/native/jit.py"]
    changes = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert changes == ["True", "True", "True", "False"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_a_thread_compiles():
    holding = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            holding.set()
            time.sleep(0.2)

    threading.Thread(target=compile_slowly).start()
    holding.wait()
    if not (child := os.fork()):
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os._exit(int(kernel(first)(BYTES)))
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3
