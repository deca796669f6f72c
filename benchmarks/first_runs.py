"""Each command's first run ever, with no compiled kernels, against an earlier commit's."""

import compileall
import math
import subprocess
import tempfile
from pathlib import Path

from racing import print_table, process, race, spread
from speed import SUBWORD

_ROOT = Path(__file__).parents[1]
_TEXTS = sorted((_ROOT / "corpora").glob("*.txt"))


def _commands(tokenizer, out):
    size = ["--vocab-size", "8000"]
    return {
        "train": ["train", *_TEXTS, *size, "-o", out / "a"],
        "train --algorithm bpe": ["train", *_TEXTS, *size, "--algorithm", "bpe", "-o", out / "a"],
        "count": ["count", *_TEXTS, "-o", out / "a.counts"],
        "encode": ["encode", tokenizer, *_TEXTS, "-o", out / "b"],
        "decode": ["decode", tokenizer, "100", "200"],
        "mlm": ["mlm", tokenizer, *_TEXTS, "--pack", "--whole-word", "-o", out / "c"],
        "compare": ["compare", *_TEXTS, *size],
        "stats": ["stats", *_TEXTS],
        "explain": ["explain", tokenizer, "unaffable"],
        "extend": ["extend", tokenizer, *_TEXTS, "--new-tokens", "100", "-o", out / "d"],
    }


def first_runs(corpus, commit, rounds=3):
    earlier, tokenizer = corpus.scratch / "earlier", corpus.scratch / "small"
    subprocess.run(["git", "clone", "--quiet", "--no-checkout", _ROOT, earlier], check=True)
    subprocess.run(["git", "-C", earlier, "checkout", "--quiet", commit], check=True)
    compileall.compile_dir(earlier, quiet=1)

    def runners(name, **variables):
        def environment():
            return {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=corpus.scratch), **variables}

        (out := corpus.scratch / name).mkdir()
        commands = _commands(tokenizer, out).items()
        return [process(title, [SUBWORD, *arguments], environment) for title, arguments in commands]

    process("", [SUBWORD, "train", *_TEXTS, "--vocab-size", "8000", "-o", tokenizer]).run()
    rows = []
    for pair in zip(runners("now"), runners("then", PYTHONPATH=str(earlier)), strict=True):
        now, then = race(list(pair), rounds, patience=math.inf)
        times = spread(now.times()), spread(then.times())
        rows.append([f"`{now.name}`", *times, f"{now.median() / then.median():.2f}×"])
    headers = ["", "now, s", f"{commit}, s", "now over then"]
    print_table("First runs on corpora/", headers, rows)
