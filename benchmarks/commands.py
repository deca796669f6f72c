"""Training as a user meets it: whole processes, from start to exit, with the files saved."""

import random
import string
import sys
import tempfile
from pathlib import Path

from racing import process, race, report
from speed import SIZE, SUBWORD

LARGE_SIZE = 128_000
_GIGABYTES = 2.2e9
_RESPELT = 20  # one line in so many


def _ours(path, size, scratch, *flags, environment=dict):
    command = [SUBWORD, "train", path, "--vocab-size", str(size), "-o", scratch / "out", *flags]
    return process(" ".join(["subword train", *flags]), command, environment)


def _theirs(name, call):
    command = [sys.executable, "-c", f"from contenders import *; {call}[0]()"]
    return process(name, command, lambda: {"PYTHONPATH": str(Path(__file__).parent)})


def _against_gigabpe(title, path, size, scratch, **racing):
    ours = _ours(path, size, scratch, "--byte-level")
    ours.run()  # which compiles, and brings the file into memory
    theirs = _theirs("gigabpe", f"train_gigabpe({str(path)!r}, {size})")
    report(title, race([ours, theirs], **racing))


def whole(corpus):
    title = f"Train BPE as a whole process, {corpus.name}"
    _against_gigabpe(title, corpus.path, SIZE, corpus.scratch)


def large_vocabulary(corpus):
    title = f"Train {LARGE_SIZE:,} entries as a whole process, {corpus.name}"
    _against_gigabpe(title, corpus.path, LARGE_SIZE, corpus.scratch)


def gigabytes(corpus):
    """Copies of the corpus. In each, some lines are in a cipher of its own, so new words arrive."""
    lines = corpus.path.read_bytes().splitlines(keepends=True)
    letters = string.ascii_lowercase.encode()
    sample = random.Random(0).sample
    path = corpus.scratch / "gigabytes.txt"
    with path.open("wb") as file:
        number = 0
        while file.tell() < _GIGABYTES:
            cipher = bytes.maketrans(letters, bytes(sample(letters, len(letters))))
            chosen = slice(number % _RESPELT, None, _RESPELT)
            copy = lines.copy()
            copy[chosen] = [line.translate(cipher) for line in lines[chosen]]
            file.writelines(copy)
            number += 1
    title = f"Train BPE as a whole process, {path.stat().st_size / 1e9:.1f} GB"
    _against_gigabpe(title, path, SIZE, corpus.scratch, rounds=3, patience=60)
    path.unlink()


def first_run(corpus):
    def empty_cache():
        return {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=corpus.scratch)}

    numba = process("import numba", [sys.executable, "-c", "import numba"])
    firsts = [
        _ours(corpus.path, SIZE, corpus.scratch, *flags, environment=empty_cache)
        for flags in ([], ["--byte-level"])
    ]
    race([numba, *firsts], rounds=3, patience=60)
    title = f"A first run, with no compiled kernels, over importing Numba, {corpus.name}"
    report(title, [numba, *firsts], in_chart=False)
