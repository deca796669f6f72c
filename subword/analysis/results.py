"""The figures of a comparison, and how each is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from subword.analysis.contenders import Contender
from subword.analysis.metrics import percentiles, renyi_efficiency, unknown_id
from subword.analysis.splits import Disagreement, Example
from subword.encoding.engine.encoder import Aligned
from subword.errors import InputError

_BINS = 30


@dataclass(frozen=True)
class Result:
    """One tokenizer on one held-out text. Shares are from 0 to 1."""

    tokenizer: str
    family: str
    heldout: str
    vocab_size: int
    lines: int
    words: int
    tokens: int
    tokens_per_word: float
    bytes_per_token: float
    split_words: float
    unknown_rate: float
    vocabulary_use: float
    renyi_efficiency: float
    length_percentiles: dict[int, int]
    bin_width: int
    histogram: list[int]  # of lines by length; the last bin also has all longer ones
    boundary_f1: float | None
    training_seconds: float | None


@dataclass(frozen=True)
class Overlap:
    first: str
    second: str
    share: float


class Findings(Protocol):
    """What the tables and the page show."""

    @property
    def results(self) -> list[Result]: ...
    @property
    def overlaps(self) -> list[Overlap]: ...
    @property
    def disagreements(self) -> list[Disagreement]: ...
    @property
    def examples(self) -> list[Example]: ...


def measure(
    contender: Contender,
    aligned: Aligned,
    heldout: str,
    words: int,
    size: int,
    longest: int,
    boundary_f1: float | None,
) -> Result:
    tokenizer, ids, lengths = contender.tokenizer, aligned.rows.ids, aligned.rows.lengths
    if not len(ids):
        raise InputError(f"{contender.name} finds no token in {heldout}.")
    counts = np.bincount(ids, minlength=len(tokenizer))
    starts_word = np.diff(aligned.words, prepend=-1) != 0
    starts_word[aligned.rows.row_offsets[:-1][lengths > 0]] = True
    pieces, bin_width = np.diff(np.flatnonzero(starts_word), append=len(ids)), longest // _BINS + 1
    return Result(
        tokenizer=contender.name,
        family=contender.family,
        heldout=heldout,
        vocab_size=len(tokenizer),
        lines=len(lengths),
        words=words,
        tokens=len(ids),
        tokens_per_word=len(ids) / words,
        bytes_per_token=size / len(ids),
        split_words=float((pieces > 1).mean()),
        unknown_rate=float((ids == unknown_id(tokenizer)).mean()),
        vocabulary_use=float((counts > 0).mean()),
        renyi_efficiency=renyi_efficiency(counts),
        length_percentiles=percentiles(lengths),
        bin_width=bin_width,
        histogram=np.bincount(
            np.minimum(lengths // bin_width, _BINS - 1), minlength=_BINS
        ).tolist(),
        boundary_f1=boundary_f1,
        training_seconds=contender.seconds,
    )


class Column(NamedTuple):
    field: str
    title: str
    show: Callable[[Any], str]
    meaning: str
    best: Callable[..., Any] | None = None

    def cell(self, result: Result) -> str:
        value = getattr(result, self.field)
        return "-" if value is None else self.show(value)

    def is_best(self, result: Result, rivals: list[Result]) -> bool:
        """As shown: a lead that rounding hides is not marked."""
        if self.best is None or len({self.cell(rival) for rival in rivals}) == 1:
            return False
        return self.cell(result) == self.show(self.best(getattr(r, self.field) for r in rivals))


_COLUMNS = (
    Column("vocab_size", "entries", "{:,}".format, "The size of the vocabulary."),
    Column("tokens_per_word", "tokens / word", "{:.3f}".format, "Fewer means shorter inputs.", min),
    Column("bytes_per_token", "bytes / token", "{:.2f}".format, "Of UTF-8 text.", max),
    Column("split_words", "words split", "{:.1%}".format, "Words of several tokens.", min),
    Column("unknown_rate", "unknown", "{:.2%}".format, "Tokens that are the unknown token.", min),
    Column("vocabulary_use", "vocab used", "{:.1%}".format, "Entries that occur in the text."),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}".format, "How evenly entries are used."),
    Column(
        "length_percentiles",
        "length 50/95/99%",
        lambda lengths: "/".join(str(lengths[percent]) for percent in (50, 95, 99)),
        "Tokens in a line, by percentile.",
    ),
    Column("boundary_f1", "morph. F1", "{:.3f}".format, "Cuts that agree with morphemes.", max),
    Column("training_seconds", "train s", "{:.2f}".format, "Counting included."),
)


def columns_for(results: list[Result]) -> list[Column]:
    return [c for c in _COLUMNS if any(getattr(result, c.field) is not None for result in results)]


def by_heldout(items: list[Any]) -> dict[str, list[Any]]:
    groups: dict[str, list[Any]] = {}
    for item in items:
        groups.setdefault(item.heldout, []).append(item)
    return groups
