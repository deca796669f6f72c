"""Pre-training batches: each kind against `examples="packed"`, and memory at ten times the corpus.

Run as a script, it reads one epoch and prints the most memory that it held of its own.
"""

import functools
import statistics
import subprocess
import sys
import tracemalloc

from calls import in_turns
from racing import print_table, spread
from speed import BERT

MODERNBERT = "answerdotai/ModernBERT-base"
_TOKENS_PER_BATCH, _WIDTH = 1 << 16, 2048
_KINDS = {
    "packed": {"examples": "packed"},
    "documents": {"examples": "documents"},
    "packed, spans": {"examples": "packed", "span_length": 4},
    "documents, spans": {"examples": "documents", "span_length": 4},
    "documents, a schedule": {"examples": "documents", "mask_rate": {0: 0.15, 10**6: 0.1}},
    "causal": None,
    "packed, whole words": {"examples": "packed", "whole_word": True},
    "documents, spans of whole words": {
        "examples": "documents",
        "span_length": 3,
        "whole_word": True,
    },
}


def _stream(kind, dataset, tokenizer, **options):
    from subword import causal_batches, mlm_batches

    options |= {"max_length": _WIDTH, "batch_size": _TOKENS_PER_BATCH // _WIDTH}
    if _KINDS[kind] is None:
        return causal_batches(dataset, tokenizer, **options)
    return mlm_batches(dataset, tokenizer, **_KINDS[kind], **options)


def _encoded(paths, tokenizer, folder):
    """Each line is a document: short ones are the hardest to pack quickly."""
    from subword import Corpus, TokenDataset

    return TokenDataset.from_corpus(Corpus(paths, documents="lines"), tokenizer, folder)


def batches(corpus):
    import subword

    for name, model in (("BERT", BERT), ("ModernBERT", MODERNBERT)):
        tokenizer = subword.load(model)
        dataset = _encoded(corpus.path, tokenizer, corpus.scratch / "batches")
        endless = [_stream(kind, dataset, tokenizer, epochs=None) for kind in _KINDS]
        times, rows = in_turns(*(functools.partial(next, stream) for stream in endless)), []
        for kind, seconds in zip(_KINDS, times, strict=True):
            filled = places = 0
            for batch in _stream(kind, dataset, tokenizer):
                filled += int(batch["attention_mask"].sum())
                places += batch["attention_mask"].size
            ratio = statistics.median(times[0]) / statistics.median(seconds)
            rows.append([kind, spread(seconds, 1000), f"{ratio:.2f}×", f"{filled / places:.2%}"])
        print_table(
            f"Batches of {_TOKENS_PER_BATCH // _WIDTH}×{_WIDTH}, {name}, {corpus.name}",
            ["", "ms a batch", "speed against packed", "positions filled"],
            rows,
        )


def batch_memory(corpus):
    """The dataset and the index of its documents are mapped files, which the system may drop."""
    import subword

    tokenizer, kinds, columns = subword.load(BERT), ("packed", "documents", "causal"), []
    for copies in (1, 10):
        dataset = _encoded([corpus.path] * copies, tokenizer, corpus.scratch / "batches")
        command = [sys.executable, __file__, corpus.scratch / "batches", *kinds]
        found = subprocess.check_output(command, text=True).split()
        columns.append([f"{dataset.num_documents:,}", *found])
    print_table(
        f"Peak memory allocated in an epoch of batches, {corpus.name}",
        ["", "once", "ten times"],
        zip(["documents in the corpus", *(f"{kind}, MB" for kind in kinds)], *columns, strict=True),
    )


def _print_peaks(folder, *kinds):
    """Kernels allocate nothing, so tracemalloc sees every array."""
    import subword

    tokenizer, dataset = subword.load(BERT), subword.TokenDataset.open(folder)
    toy = subword.TokenDataset.from_texts(["a"], tokenizer)
    for kind in kinds:
        next(_stream(kind, toy, tokenizer))  # loads the kernels
        tracemalloc.start()
        for _ in _stream(kind, dataset, tokenizer):
            pass
        print(f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}")
        tracemalloc.stop()


if __name__ == "__main__":
    _print_peaks(*sys.argv[1:])
