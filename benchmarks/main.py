"""Measure subword against its peers, and print Markdown tables.

A ratio is the peer's median time over subword's. Run nothing else on the machine meanwhile.
"""

import argparse
import os
import platform
import tempfile
from dataclasses import dataclass
from pathlib import Path

import adapter
import balancing
import batches
import calls
import commands
import comparing
import entries
import families
import first_runs
import hard_steps
import quality
import racing
import scaling
import speed
import splitting
import superwords
import unigram_training

_SAMPLE_BYTES = 1_500_000


@dataclass
class Text:
    path: Path
    sample: Path  # its start, for warming up and for checking ids
    scratch: Path

    @classmethod
    def of(cls, path, scratch):
        sample = scratch / f"sample-{path.name}"
        with path.open("rb") as file:
            sample.write_bytes(b"".join(file.readlines(_SAMPLE_BYTES)))
        return cls(path.absolute(), sample, scratch)

    @property
    def name(self):
        return self.path.name

    def other(self, path, sample=None):
        return (
            Text(Path(path), sample, self.scratch) if sample else Text.of(Path(path), self.scratch)
        )


def main():
    # Those that work in this process come last: a child's peak memory starts from its parent's.
    sections = {
        "training": speed.training,
        "patterns": splitting.patterns,
        "unigram": unigram_training.speed,
        "unigram-growth": unigram_training.growth,
        "whole": commands.whole,
        "large-vocabulary": commands.large_vocabulary,
        "first-run": commands.first_run,
        "first-runs": first_runs.first_runs,
        "families": families.first_pass,
        "added-tokens": families.added_tokens,
        "encoding": speed.encoding,
        "gpt2": families.gpt2,
        "large-encoding": lambda text: families.large_vocabulary(text, options.train_on),
        "scripts": speed.scripts,
        "threads": speed.threads,
        "superwords": superwords.speed,
        "growth": scaling.growth,
        "memory": scaling.memory,
        "distinct-words": scaling.distinct_words,
        "hard-input": scaling.hard_input,
        "hard-steps": hard_steps.hard_steps,
        "gigabytes": commands.gigabytes,
        "calls": calls.calls,
        "batches": batches.batches,
        "mixtures": batches.mixtures,
        "exports": batches.exports,
        "batch-memory": batches.batch_memory,
        "superwords-length": superwords.length,
        "code": lambda _: options.code and splitting.code(options.code),
        "alphabet": entries.alphabet,
        "whole-characters": entries.whole_characters,
        "adapter": adapter.adapter,
        "comparing": comparing.ngram,
        "quality": lambda text: quality.quality(text, options.morphemes),
        "balancing": lambda text: options.heldout and balancing.balancing(text, options.heldout),
        "languages": lambda text: options.heldout and quality.languages(text, options.heldout),
        "unigram-quality": lambda text: unigram_training.quality(text, options.morphemes),
        "unigram-languages": unigram_training.languages,
    }
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument(
        "corpus", nargs="+", help="a UTF-8 text file; FILE:SECTION,SECTION runs only those on it"
    )
    parser.add_argument("--morphemes", type=Path, help="a gold file for the quality section")
    parser.add_argument("--heldout", type=Path, nargs="+", help="files for languages and balancing")
    parser.add_argument("--code", type=Path, help="a folder of Python files for the code section")
    parser.add_argument("--train-on", type=Path, nargs="+", help="files for large-encoding")
    parser.add_argument("--chart", type=Path, help="draw the ratios into this image")
    parser.epilog = f"The sections are {', '.join(sections)}."
    options = parser.parse_args()

    wanted = []
    for given in options.corpus:
        path, _, names = given.partition(":")
        wanted.append((Path(path), names.split(",") if names else list(sections)))
        if not Path(path).is_file() or not set(wanted[-1][1]) <= set(sections):
            parser.error(f"{given} is not a file with known sections")
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, section in sections.items():
            for path in (path for path, names in wanted if name in names):
                section(Text.of(path, Path(scratch)))
    if options.chart:
        from chart import draw

        draw(racing.ratios, options.chart)


if __name__ == "__main__":
    main()
