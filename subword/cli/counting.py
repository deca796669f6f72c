"""Word counts from a command's corpora and counts files, and the flags that weigh them."""

import functools
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.cli.flags import Reading, Running, given_flags, in_section
from subword.cli.parameters import Option
from subword.errors import InputError
from subword.reading.web import without_secrets
from subword.workers import Workers

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer
    from subword.training.balancing import Balance
    from subword.training.counts import WordCounts
    from subword.training.trainer import Trainer


def is_counts_argument(name: str) -> bool:
    from subword.training.counts import is_counts_file

    path = Path(name)
    return path.is_file() and (path.suffix.lower() == ".counts" or is_counts_file(path))


@dataclass(kw_only=True)
class Counting:
    """All the flags that say how a command's paths become counts."""

    weight: Annotated[
        list[float] | None, Option(help="Multiplies a corpus's counts. Give one for each.")
    ] = None
    max_words: Annotated[int | None, Option(least=1, help="Keep the most frequent words.")] = None
    reading: Reading
    running: Running

    @property
    def needs_corpus(self) -> bool:
        """Whether a flag is given that means nothing without one."""
        return any([self.weight, self.max_words, given_flags(self.reading), self.running.scheduler])

    def check_reading(self, paths: list[str]) -> None:
        """Refuse the flags for reading text, if there is none to read."""
        if all(map(is_counts_argument, paths)):
            self.reading.refuse_if_given("counts files")
            if self.running.scheduler:
                raise InputError("--scheduler is for counting text, and these are counts.")

    @functools.cached_property
    def _opened(self) -> dict[str, "WordCounts"]:
        """The files that `saved_splitting` has read, until `_added` takes them."""
        return {}

    def _load(self, name: str) -> "WordCounts":
        return self._opened.pop(name) if name in self._opened else subword.WordCounts.load(name)

    def saved_splitting(self, paths: list[str]) -> "PreTokenizer | None":
        """That of the first counts file."""
        name = next(filter(is_counts_argument, paths), None)
        if name is None:
            return None
        self._opened[name] = self._load(name)
        return self._opened[name].pre_tokenizer

    def with_splitting(self, trainer: "Trainer", paths: list[str]) -> "Trainer":
        """A trainer that was given no splitting gets that of the counts files."""
        if trainer.pre_tokenizer is not None:
            return trainer
        return replace(trainer, pre_tokenizer=self.saved_splitting(paths))

    def counts_for(self, trainer: "Trainer", paths: list[str]) -> "WordCounts":
        """Text is counted in the trainer's own way."""
        trainer = self.with_splitting(trainer, paths)
        return self._added(paths, trainer.pre_tokenizer, trainer.counts_of)

    def counts(
        self, paths: list[str], pre_tokenizer: "PreTokenizer | None", **options: Any
    ) -> "WordCounts":
        """By `count_words`. Without a `pre_tokenizer`, text is split as the counts files were."""
        splitting = pre_tokenizer or self.saved_splitting(paths)

        def count(text: "subword.Corpus", workers: Workers) -> "WordCounts":
            return subword.count_words(text, pre_tokenizer=splitting, **options, **workers.keywords)

        return self._added(paths, splitting, count)

    def _added(
        self,
        paths: list[str],
        pre_tokenizer: "PreTokenizer | None",
        count: Callable[["subword.Corpus", Workers], "WordCounts"],
    ) -> "WordCounts":
        """Every counts file is checked, and every text is found, before any is counted."""
        from subword.training.counts import add_counts, check_split_with

        if self.weight and len(self.weight) != len(paths):
            raise InputError(f"There are {len(paths)} corpora, but {len(self.weight)} weights.")
        parts = []
        texts: dict[float, list[str]] = {}
        for name, weight in zip(paths, self.weight or [1.0] * len(paths), strict=True):
            if is_counts_argument(name):
                saved = self._load(name)
                check_split_with(saved, pre_tokenizer or saved.pre_tokenizer)
                parts.append((saved, weight))
            else:
                texts.setdefault(weight, []).append(name)
        corpora = {weight: self.reading.corpus(names) for weight, names in texts.items()}
        with self.running.workers() as workers:
            parts += [(count(corpus, workers), weight) for weight, corpus in corpora.items()]
        weighted = [part if weight == 1 else part * weight for part, weight in parts]
        total = add_counts(weighted)
        if self.weight or self.max_words:
            # Leave out any sample of the text, as superwords take: these flags do not reach it.
            total = subword.WordCounts(
                total.words, total.pre_tokenizer, total.special_tokens, total.lost_accents
            )
        return self._limited(total)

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


_balancing = in_section("Balancing: give each corpus as NAME=PATH, or as a file named for it")
_NAMED = re.compile(r"([\w.-]+)=(.+)")


@dataclass
class Balancing:
    parallel: Annotated[
        list[str] | None,
        _balancing(
            "The same content for each corpus, to even out their tokens: NAME=PATH, repeated, or "
            "a folder with a file for each name.",
            metavar="PATH",
        ),
    ] = None
    alpha: Annotated[
        float | None, _balancing("A corpus's share is its size to this power, such as 0.3.")
    ] = None

    @property
    def is_asked(self) -> bool:
        return self != Balancing()

    def inputs(self, corpus: list[str]) -> list[str]:
        """The paths that will be read, without their names."""
        if self.is_asked:
            return [_name_and_path(given)[1] for given in (*corpus, *(self.parallel or ()))]
        for given in corpus:
            path = _name_and_path(given)[1]
            if path != given and Path(path).exists():
                raise InputError(
                    f"{given} names a corpus for balancing: add --parallel or --alpha."
                )
        return corpus

    def balance(self, trainer: "Trainer", corpus: list[str], counting: Counting) -> "Balance":
        from subword.training.balancing import check_balancing

        if counting.weight:
            raise InputError("Balancing finds the weights itself: leave --weight out.")
        corpora = _by_name(corpus)
        paths = _by_name(self._parallel_paths(corpora)) if self.parallel else None
        check_balancing(corpora, paths, self.alpha)
        parallel = None
        if paths:
            parallel = {name: counting.reading.corpus(files) for name, files in paths.items()}
        for_all = counting.with_splitting(trainer, self.inputs(corpus))
        counts = {name: counting.counts_for(for_all, files) for name, files in corpora.items()}
        return trainer.balance(counts, parallel=parallel, alpha=self.alpha)

    def _parallel_paths(self, corpora: dict[str, list[str]]) -> list[str]:
        """A folder without a name stands for those of its files that are named for a corpus."""
        paths = []
        for given in self.parallel or ():
            if Path(given).is_dir() and _stem(given) not in corpora:
                files = sorted(map(str, Path(given).iterdir()))
                paths += [file for file in files if _stem(file) in corpora]
            else:
                paths.append(given)
        return paths


def _stem(path: str) -> str:
    return Path(without_secrets(path)).name.partition(".")[0]


def _name_and_path(given: str) -> tuple[str, str]:
    named = None if Path(given).exists() else _NAMED.fullmatch(given)
    return (named[1], named[2]) if named else (_stem(given), given)


def _by_name(arguments: list[str]) -> dict[str, list[str]]:
    """A name that is typed twice gets both paths, but two files may not share one by chance."""
    paths: dict[str, list[str]] = {}
    for given in arguments:
        name, path = _name_and_path(given)
        if path == given and (name in paths or not name or "*" in name):
            shown = without_secrets(given)
            raise InputError(f"{shown} has no name of its own: give it as NAME={shown}.")
        paths.setdefault(name, []).append(path)
    return paths
