"""How the time of each step and each family grows on hard input: four times, not sixteen."""

import json
import random
import string
import time
import warnings
from pathlib import Path

from families import FAMILIES, XLMR
from racing import print_table
from speed import model_file

_SIZES = (1_000_000, 4_000_000)  # in bytes


def _letters(count):
    return "".join(random.Random(count).choices(string.ascii_lowercase, k=count))


def _distinct_words(size):
    letters = _letters(size)
    return " ".join(letters[start : start + 9] for start in range(0, size, 10))


TEXTS = {
    "One huge word": _letters,
    "All-distinct words": _distinct_words,
    "One repeated letter": lambda size: "a" * size,
    "Spaces": lambda size: " " * size + "a",
    "Combining marks": lambda size: "a" + "\u0301\u0323" * (size // 4),
}


def _steps():
    from subword import ByteLevelTokenizer
    from subword.pipeline import normalizers as n
    from subword.pipeline import splitters as s
    from subword.pipeline.patterns import Pattern
    from subword.pipeline.pretokenizer import Pipeline

    charsmap = json.loads(Path(model_file(XLMR)).read_bytes())["normalizer"]
    normalizers = (
        *(n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Lowercase(), n.StripAccents(), n.Nmt()),
        *(n.Strip(True, True), n.Prepend("▁"), n.Replace(Pattern(" {2,}"), " ")),
        *(n.Precompiled.from_json(charsmap), n.BertNormalizer(True, True, True)),
    )
    splitters = (
        *(s.BertPreTokenizer(), s.ByteLevel(True), s.Metaspace(), s.Whitespace()),
        *(s.WhitespaceSplit(), s.Punctuation(), s.Digits(True), s.CharDelimiterSplit(" ")),
        s.Split(Pattern(r"\p{L}+|\s"), "MergedWithNext"),
    )
    return {
        **{type(step).__name__: Pipeline((step,), ()) for step in normalizers},
        **{type(step).__name__: Pipeline((), (step,)) for step in splitters},
        **{name: ByteLevelTokenizer(pattern=name) for name in ("qwen35", "cl100k", "o200k")},
    }


def _seconds(make_work, text):
    """The least of three runs."""
    times = []
    for _ in range(3):
        work, began = make_work(), time.perf_counter()
        work(text)
        times.append(time.perf_counter() - began)
    return min(times)


def hard_steps(corpus):
    from subword import load
    from subword.pipeline.chars import chars_of
    from subword.pipeline.pretokenizer import word_finder

    def encoder(name):
        tokenizer = load(model_file(name))
        tokenizer.encode("a")
        return lambda text: tokenizer.encode_batch([text])

    def splitter(pipeline):
        return lambda text: word_finder(pipeline, {}).split(chars_of([text]))

    warnings.simplefilter("ignore")
    rows, steps = [], _steps()
    for kind, make in TEXTS.items():
        texts, row = list(map(make, _SIZES)), [kind]
        for name in FAMILIES.values():
            small, large = (_seconds(lambda name=name: encoder(name), text) for text in texts)
            row.append(f"{small:.2f} → {large:.2f}")
        by_step = {
            name: [_seconds(lambda step=step: splitter(step), text) for text in texts]
            for name, step in steps.items()
        }
        slowest = max(by_step, key=lambda name: by_step[name][1])
        steepest = max(large / small for small, large in by_step.values())
        rows.append(
            [*row, "{}: {:.2f} → {:.2f}".format(slowest, *by_step[slowest]), f"{steepest:.1f}×"]
        )
    headers = ["", *FAMILIES, f"slowest of {len(steps)} steps", "steepest growth of a step"]
    print_table("Encoding hard input: seconds for 1 MB → 4 MB", headers, rows)
