"""Word counts from a command's arguments, each of which is a corpus or a counts file."""

import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.cli.flags.common import Running, Scheduler
from subword.cli.flags.reading import Reading
from subword.cluster import connect
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer
    from subword.training.counts import WordCounts


def _is_counts_file(name: str) -> bool:
    path = Path(name)
    if not path.is_file() or path.suffix.lower() == ".counts":
        return path.is_file()
    try:
        with zipfile.ZipFile(path) as archive:
            return "counts.npy" in archive.namelist()
    except zipfile.BadZipFile:
        return False


@dataclass
class Counting:
    weight: Annotated[
        list[float] | None, typer.Option(help="Multiplies a corpus's counts. Give one for each.")
    ] = None
    max_words: Annotated[int | None, typer.Option(min=1, help="Keep the most frequent words.")] = (
        None
    )
    scheduler: Scheduler = None

    def counts(
        self,
        paths: list[str],
        reading: Reading,
        running: Running,
        pre_tokenizer: "PreTokenizer | None",
        specials: dict[str, Any],
    ) -> "WordCounts":
        """Without a `pre_tokenizer`, text is split as the counts files were."""
        from subword.training.counts import add_counts, check_split_with

        if self.weight and len(self.weight) != len(paths):
            raise InputError(f"There are {len(paths)} corpora, but {len(self.weight)} weights.")
        saved = {name: subword.WordCounts.load(name) for name in paths if _is_counts_file(name)}
        for counts in saved.values():
            pre_tokenizer = pre_tokenizer or counts.pre_tokenizer
            check_split_with(counts, pre_tokenizer)
        weights = self.weight or [1.0] * len(paths)
        texts: dict[float, list[str]] = {}
        for name, weight in zip(paths, weights, strict=True):
            if name not in saved:
                texts.setdefault(weight, []).append(name)
        corpora = {weight: reading.corpus(names) for weight, names in texts.items()}
        parts = [(saved[name], w) for name, w in zip(paths, weights, strict=True) if name in saved]
        with connect(self.scheduler) as client:
            options = {
                "pre_tokenizer": pre_tokenizer,
                "client": client,
                **specials,
                **running.options(),
            }
            parts += [(subword.count_words(corpus, **options), w) for w, corpus in corpora.items()]
        return self._limited(add_counts([part if w == 1 else part * w for part, w in parts]))

    def _limited(self, counts: "WordCounts") -> "WordCounts":
        if self.max_words is None or len(counts) <= self.max_words:
            return counts
        kept = counts.limited(self.max_words)
        lost = counts.total() - kept.total()
        print(
            f"--max-words dropped {len(counts) - len(kept):,} of {len(counts):,} distinct words: "
            f"{lost:,} occurrences, {lost / counts.total():.2%} of the text.",
            file=sys.stderr,
        )
        return kept
