"""The flags that share a vocabulary among named corpora."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from subword.cli.flags.common import Running, in_panel
from subword.cli.flags.counting import Counting
from subword.cli.flags.reading import Reading
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.training.balancing import Balance
    from subword.training.trainer import Trainer

_balancing = in_panel("Balancing: give each corpus as NAME=PATH, or as a file named for it")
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
    return Path(path).name.partition(".")[0]


def _name_and_path(given: str) -> tuple[str, str]:
    named = None if Path(given).exists() else _NAMED.fullmatch(given)
    return (named[1], named[2]) if named else (_stem(given), given)


def _by_name(arguments: list[str]) -> dict[str, list[str]]:
    """A name that is typed twice gets both paths, but two files may not share one by chance."""
    paths: dict[str, list[str]] = {}
    for given in arguments:
        name, path = _name_and_path(given)
        if path == given and (name in paths or not name or "*" in name):
            raise InputError(f"{given} has no name of its own: give it as NAME={given}.")
        paths.setdefault(name, []).append(path)
    return paths
