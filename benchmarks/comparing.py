"""What the n-gram model adds to the time of `compare`."""

import statistics
import time
import warnings
from unittest import mock

from racing import print_table

_TRIALS = 3
_FEW_LINES = 500


def _seconds(**options):
    from subword import compare

    began = time.perf_counter()
    compare(**options)
    return time.perf_counter() - began


def _without_ngram(**options):
    """No row joins the sample, and so no model is fitted."""
    from subword.analysis import comparison, leaks, measuring

    def measured(everyone, shown, texts, sample, *rest):
        return measuring.measured(everyone, shown, texts, [], *rest)

    with (
        mock.patch.object(leaks.FitSample, "add", lambda *_: None),
        mock.patch.object(leaks.FitSample, "rows", lambda _: ["a"]),
        mock.patch.object(leaks.FitSample, "__bool__", lambda _: True),
        mock.patch.object(comparison, "measured", measured),
    ):
        return _seconds(**options)


def ngram(corpus):
    """The last case is the worst: little to train and to measure, beside the whole sample."""
    from subword import ByteLevelTokenizer, Corpus

    warnings.simplefilter("ignore")
    few = [line for line in Corpus(corpus.sample) if line.strip()][:_FEW_LINES]
    cases = {
        "the defaults": {},
        "three algorithms": {"algorithms": ["bpe", "wordpiece", "unigram"]},
        f"byte-level BPE of 8,000, {_FEW_LINES} lines held out": {
            "algorithms": ["bpe"],
            "vocab_sizes": [8000],
            "pre_tokenizer": ByteLevelTokenizer(),
            "heldout": few,
        },
    }
    rows = []
    for name, options in cases.items():
        _seconds(corpus=corpus.sample, **options)
        trials = [
            [timed(corpus=corpus.path, **options) for timed in (_without_ngram, _seconds)]
            for _ in range(_TRIALS)
        ]
        without, whole = map(statistics.median, zip(*trials, strict=True))
        rows.append([name, f"{without:.2f}", f"{whole:.2f}", f"{whole / without:.2f}×"])
    headers = ["compared", "without the n-gram, s", "with it, s", "ratio"]
    print_table(f"The n-gram in compare, {corpus.name}", headers, rows)
