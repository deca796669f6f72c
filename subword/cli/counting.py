"""Word counts from a command's corpora and counts files, and the flags that weigh them."""

import functools
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.cli.flags import Reading, Running, in_section
from subword.cli.parameters import Option
from subword.errors import InputError
from subword.reading.web import without_secrets

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer
    from subword.training.balancing import Balance
    from subword.training.counts import WordCounts
    from subword.training.trainer import Trainer


def is_counts_argument(name: str) -> bool:
    from subword.training.counts import is_counts_file

    path = Path(name)
    return path.is_file() and (path.suffix.lower() == ".counts" or is_counts_file(path))


@dataclass
class Counting:
    weight: Annotated[
        list[float] | None, Option(help="Multiplies a corpus's counts. Give one for each.")
    ] = None
    max_words: Annotated[int | None, Option(least=1, help="Keep the most frequent words.")] = None

    def _is_plain_text(self, paths: list[str]) -> bool:
        """Whether the counts are just those of some text, with nothing added or taken away."""
        return not (self.weight or self.max_words or any(map(is_counts_argument, paths)))

    def check_reading(self, paths: list[str], reading: Reading, running: Running) -> None:
        """Refuse the flags for reading text, if there is none to read."""
        if all(map(is_counts_argument, paths)):
            reading.refuse_if_given("counts files")
            if running.scheduler:
                raise InputError("--scheduler is for counting text, and these are counts.")

    @functools.cached_property
    def _opened(self) -> dict[str, "WordCounts"]:
        """The files that `saved_splitting` has read, until `counts` takes them."""
        return {}

    def _load(self, name: str) -> "WordCounts":
        return self._opened.pop(name) if name in self._opened else subword.WordCounts.load(name)

    def saved_splitting(self, paths: list[str]) -> "PreTokenizer | None":
        """That of the first counts file."""
        if name := next(filter(is_counts_argument, paths), None):
            self._opened[name] = self._load(name)
        return self._opened[name].pre_tokenizer if name else None

    def counts_for(
        self,
        trainer: "Trainer",
        paths: list[str],
        reading: Reading,
        running: Running,
        pre_tokenizer: "PreTokenizer | None" = None,
    ) -> "WordCounts":
        """Split as the trainer says, or else as the counts files were, or else in its usual way."""
        if pre_tokenizer is None and self._is_plain_text(paths):
            with running.workers() as workers:
                return trainer.counts_of(reading.corpus(paths), workers)
        pre_tokenizer = trainer.pre_tokenizer or pre_tokenizer
        if pre_tokenizer is None and not any(map(is_counts_argument, paths)):
            pre_tokenizer = trainer.default_pre_tokenizer()
            trainer.whole_plan(pre_tokenizer)  # so that a wrong option is refused before reading
        options = {"special_tokens": trainer.special_tokens, "min_documents": trainer.min_documents}
        return self.counts(paths, reading, running, pre_tokenizer, options)

    def counts(
        self,
        paths: list[str],
        reading: Reading,
        running: Running,
        pre_tokenizer: "PreTokenizer | None",
        options: dict[str, Any],
    ) -> "WordCounts":
        """Without a `pre_tokenizer`, text is split as the counts files were.

        The `options` are further keywords of `count_words`.
        """
        from subword.training.counts import add_counts, check_split_with

        if self.weight and len(self.weight) != len(paths):
            raise InputError(f"There are {len(paths)} corpora, but {len(self.weight)} weights.")
        saved = {name: self._load(name) for name in paths if is_counts_argument(name)}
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
        with running.workers() as workers:
            options = {"pre_tokenizer": pre_tokenizer, **options, **workers.keywords}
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

    def balance(
        self,
        trainer: "Trainer",
        corpus: list[str],
        counting: Counting,
        reading: Reading,
        running: Running,
    ) -> "Balance":
        from subword.training.balancing import check_balancing

        if counting.weight:
            raise InputError("Balancing finds the weights itself: leave --weight out.")
        corpora = _by_name(corpus)
        paths = _by_name(self._parallel_paths(corpora)) if self.parallel else None
        check_balancing(corpora, paths, self.alpha)
        parallel = {name: reading.corpus(files) for name, files in paths.items()} if paths else None
        splitting = trainer.pre_tokenizer or counting.saved_splitting(self.inputs(corpus))
        counts = {
            name: counting.counts_for(trainer, files, reading, running, splitting)
            for name, files in corpora.items()
        }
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
