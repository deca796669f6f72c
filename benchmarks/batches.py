"""Pre-training data: the speed of batches, mixtures and exports, and memory as the corpus grows.

Run as a script, it does each job on a dataset, and prints the most memory that it held of its own.
"""

import functools
import os
import shutil
import statistics
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

from calls import in_turns
from racing import print_table, spread
from speed import BERT

MODERNBERT = "answerdotai/ModernBERT-base"
_TOKENS_PER_BATCH, _WIDTH = 1 << 16, 2048
_FORMATS, _EXPORTS = ("megatron", "llmc", "datatrove", "arrow"), 5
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


def _encoded(paths, tokenizer, folder, documents="lines"):
    """Each line is a document: short ones are the hardest to pack quickly."""
    from subword import Corpus, TokenDataset

    return TokenDataset.from_corpus(Corpus(paths, documents=documents), tokenizer, folder)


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


def mixtures(corpus):
    """The corpus is mixed with a copy that repeats 1.5 times, and then 1% is split off."""
    import subword

    tokenizer, rows = subword.load(BERT), []
    sources = [_encoded(corpus.path, tokenizer, corpus.scratch / name) for name in ("one", "other")]
    mixture = subword.TokenDataset.mix(sources, weights=[0.4, 0.6])
    datasets = sources[0], mixture, mixture.split(0.01)[0]
    for kind in ("packed", "documents", "causal"):
        # Fixed, or the dataset with the shorter epochs would be planned again more often.
        endless = [_stream(kind, each, tokenizer, epochs=None, fixed=True) for each in datasets]
        one, *others = in_turns(*(functools.partial(next, stream) for stream in endless))
        ratios = [statistics.median(one) / statistics.median(seconds) for seconds in others]
        rows.append([kind, spread(one, 1000), *(f"{ratio:.2f}×" for ratio in ratios)])
    print_table(
        f"Batches from a mixture, against one dataset, BERT, {corpus.name}",
        ["", "ms a batch of one dataset", "a mixture", "a split of it"],
        rows,
    )


def _copy_ids(source, folder):
    """To the disk, as an export's files are before it returns."""
    folder.mkdir()
    with shutil.copyfile(source / "ids.npy", folder / "ids.npy").open("rb+") as file:
        os.fsync(file.fileno())


def exports(corpus):
    import subword

    tokenizer, rows = subword.load(BERT), []
    source, out = corpus.scratch / "batches", corpus.scratch / "exported"
    for documents in ("blank-lines", "lines"):
        dataset = _encoded(corpus.path, tokenizer, source, documents)
        works = [functools.partial(_copy_ids, source)]
        works += [functools.partial(dataset.export, to=to) for to in _FORMATS]
        times = [[] for _ in works]
        for _ in range(_EXPORTS):
            for work, found in zip(works, times, strict=True):
                began = time.perf_counter()
                work(out)
                found.append(time.perf_counter() - began)
                shutil.rmtree(out)
        copying, *others = map(statistics.median, times)
        ratios = [f"{copying / seconds:.2f}×" for seconds in others]
        rows.append([f"{dataset.num_documents:,}", spread(times[0], 1000), *ratios])
    print_table(
        f"Exports, against copying the ids, BERT, {corpus.name}",
        ["documents", "ms to copy", *_FORMATS],
        rows,
    )


def _read(kind, dataset, tokenizer, **options):
    for _ in _stream(kind, dataset, tokenizer, **options):
        pass


def _mixed(dataset):
    return type(dataset).mix(dataset.split(0.3), weights=[1, 1])


def _first_pairs(dataset, tokenizer, _):
    """All pairs are drawn before the first batch. Of documents of one line, all are random."""
    from subword import mlm_batches

    next(mlm_batches(dataset, tokenizer, examples="pairs", dupe_factor=1, max_random_next=1))


_JOBS = {
    "packed": lambda dataset, tokenizer, _: _read("packed", dataset, tokenizer),
    "documents": lambda dataset, tokenizer, _: _read("documents", dataset, tokenizer),
    "causal": lambda dataset, tokenizer, _: _read("causal", dataset, tokenizer, epochs=2),
    "pairs": _first_pairs,
    "split, mix and save": lambda dataset, _, out: _mixed(dataset).save(out / "mixture"),
    "causal, of a mixture": lambda dataset, tokenizer, _: _read(
        "causal", _mixed(dataset), tokenizer
    ),
    "export of a mixture": lambda dataset, _, out: _mixed(dataset).export(out, to="megatron"),
}


def batch_memory(corpus):
    """The dataset and the index of its documents are mapped files, which the system may drop."""
    import subword

    tokenizer, columns = subword.load(BERT), []
    for copies in (1, 10):
        dataset = _encoded([corpus.path] * copies, tokenizer, corpus.scratch / "batches")
        command = [sys.executable, __file__, corpus.scratch / "batches", corpus.scratch / "jobs"]
        found = subprocess.check_output(command, text=True).split()
        columns.append([f"{dataset.num_documents:,}", *found])
    print_table(
        f"Peak memory allocated, {corpus.name}",
        ["", "once", "ten times"],
        zip(["documents in the corpus", *(f"{job}, MB" for job in _JOBS)], *columns, strict=True),
    )


def _print_peaks(folder, out):
    """Kernels allocate nothing, so tracemalloc sees every array."""
    import subword

    tokenizer, dataset = subword.load(BERT), subword.TokenDataset.open(folder)
    toy = subword.TokenDataset.from_texts(map(str, range(100)), tokenizer)
    for job in _JOBS.values():
        job(toy, tokenizer, Path(out))  # loads the kernels
        tracemalloc.start()
        job(dataset, tokenizer, Path(out))
        print(f"{tracemalloc.get_traced_memory()[1] / 1e6:.1f}")
        tracemalloc.stop()


if __name__ == "__main__":
    _print_peaks(*sys.argv[1:])
