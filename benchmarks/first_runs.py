"""Each command's first run ever, with no compiled kernels."""

import math
import tempfile
from pathlib import Path

from racing import print_table, process, race, spread
from speed import SUBWORD

_TEXTS = sorted((Path(__file__).parents[1] / "corpora").glob("*.txt"))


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


def first_runs(corpus, rounds=3):
    def empty_cache():
        return {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=corpus.scratch)}

    out = Path(tempfile.mkdtemp(dir=corpus.scratch))
    tokenizer = out / "small"
    process("", [SUBWORD, "train", *_TEXTS, "--vocab-size", "8000", "-o", tokenizer]).run()
    runners = [
        process(title, [SUBWORD, *arguments], empty_cache)
        for title, arguments in _commands(tokenizer, out).items()
    ]
    race(runners, rounds, patience=math.inf)
    rows = [[f"`{runner.name}`", spread(runner.times())] for runner in runners]
    print_table("First runs on corpora/", ["", "seconds"], rows)
