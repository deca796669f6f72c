"""Training the tokenizers of a comparison, and saying how that was done."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any

from subword.algorithms import ENCODERS, SCORED, USUAL_SCORES, model_class, owners_of, trainer_class
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_keywords,
    collecting_warnings,
    warn,
)
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk
from subword.stored.pickles import field_values
from subword.tokenizer import Tokenizer
from subword.training.counting import WordCounter
from subword.training.counts import WordCounts
from subword.training.running import running_rows
from subword.workers import Workers

_SAID_ELSEWHERE = ("vocab_size", "pre_tokenizer", "threads", "progress")
_SAME_SIZE = 1.1
_WARM_UP = ["abcdefgh hgfedcba aceg bdfh e\u0301\xad [UNK]"] * 2


@dataclass(frozen=True, eq=False)
class Contender:
    name: str
    family: str  # the same for one method at several sizes
    tokenizer: Tokenizer
    settings: str
    size_class: int  # it is ranked beside those with the same
    seconds: float | None = None
    may_have_seen: bool = False  # the held-out text

    @classmethod
    def given(cls, name: str, tokenizer: Tokenizer) -> "Contender":
        settings = f"given: {tokenizer.algorithm} on {tokenizer.pre_tokenizer!r}"
        return cls(name, name, tokenizer, settings, len(tokenizer))


def are_one_size(size: int, other: int) -> bool:
    return max(size, other) <= _SAME_SIZE * min(size, other)


def in_size_classes(given: list[Contender], trained: list[Contender]) -> list[Contender]:
    """Each given tokenizer joins the nearest in size, if that is near enough."""
    placed = list(trained)
    for contender in sorted(given, key=lambda each: each.size_class):
        size = len(contender.tokenizer)
        distances = {
            (abs(size - near), other.size_class)
            for other in placed
            for near in (other.size_class, len(other.tokenizer))
            if are_one_size(size, near) and (other in trained or near == other.size_class)
        }
        placed.append(replace(contender, size_class=min(distances, default=(0, size))[1]))
    by_name = {contender.name: contender for contender in placed}
    return [by_name[contender.name] for contender in given]


@dataclass(frozen=True)
class Method:
    """A way to train, at any size."""

    family: str
    trainer: Any
    encodes_by_merges: bool  # although its trainer's own model does not

    @property
    def settings(self) -> str:
        """The trainer as one would write it, without the options that are left at their default."""
        trainer = self.trainer
        usual = type(trainer)()
        changed = ", ".join(
            f"{name}={value!r}"
            for name, value in field_values(trainer).items()
            if value != getattr(usual, name) and name not in _SAID_ELSEWHERE
        )
        encoder = ", encoding by its merges" if self.encodes_by_merges else ""
        pre_tokenizer = trainer.counter().pre_tokenizer
        return f"{type(trainer).__name__}({changed}) on {pre_tokenizer!r}{encoder}"


def methods(
    algorithms: list[str], scores: list[str], encoders: list[str], options: dict[str, Any]
) -> list[Method]:
    """The algorithms as they are, and every pairing of a score with an encoder, unpruned.

    An option goes to each trainer that has it, and is refused if none has.
    """
    plans: list[tuple[str, Any, dict[str, Any], bool]]
    plans = [(name, trainer_class(name), {}, False) for name in algorithms]
    if encoders and not scores:
        scores = list(USUAL_SCORES)
    for score in scores:
        for encoder in encoders or ENCODERS:
            check_choice("encoder", encoder, ENCODERS)
            fixed = {"score": score, "prune": False}
            plans.append((f"{score}+{encoder}", trainer_class(SCORED), fixed, encoder == "merges"))
    free = [[f.name for f in fields(kind) if f.name not in fixed] for _, kind, fixed, _ in plans]
    _check_options(options, list(dict.fromkeys(chain(*free))))
    return [
        Method(family, kind(**{k: options[k] for k in names if k in options}, **fixed), by_merges)
        for (family, kind, fixed, by_merges), names in zip(plans, free, strict=True)
    ]


def on_each(plan: list[Method], pre_tokenizers: Mapping[str, Any]) -> list[Method]:
    """Each method with each of the pre-tokenizers, whose name it takes after its own."""
    return [
        replace(
            method,
            family=f"{method.family} {name}",
            trainer=replace(method.trainer, pre_tokenizer=pre_tokenizer),
        )
        for method in plan
        for name, pre_tokenizer in pre_tokenizers.items()
    ]


def _check_options(options: dict[str, Any], known: list[str]) -> None:
    for name in options:
        if name not in known and owners_of(name):
            raise InputTypeError(
                f"Unknown option {name!r} for what is compared. Leave it out, or add the algorithm "
                f"{' or '.join(owners_of(name))}."
            )
    check_keywords(options, known)


def passes_needed(plan: list[Method], sizes: list[int]) -> int:
    """How often `train_all` reads the corpus."""
    return len({replace(m.trainer, vocab_size=size).counter() for m in plan for size in sizes})


def train_all(plan: list[Method], sizes: list[int], corpus: Corpus, client: Any) -> list[Contender]:
    """Each method at each size. Methods that split text alike share one count of the corpus."""
    _load_kernels(plan)
    counted: dict[WordCounter, tuple[WordCounts, float]] = {}

    def train(method: Method, size: int) -> Contender:
        trainer = replace(method.trainer, vocab_size=size)
        counter = trainer.counter()
        if counter not in counted:
            workers = Workers(trainer.threads, trainer.progress, client)
            counted[counter] = _timed(lambda: trainer.counts_of(corpus, workers))
        counts, counting = counted[counter]
        tokenizer, seconds = _timed(lambda: trainer.train_from_counts(counts))
        seconds += counting
        if method.encodes_by_merges:
            tokenizer = _encoding_by_merges(tokenizer, trainer, counts)
        name = f"{method.family} {size}" if len(sizes) > 1 else method.family
        return Contender(name, method.family, tokenizer, method.settings, size, seconds)

    return [train(method, size) for size in sizes for method in plan]


@contextmanager
def noting_warnings() -> Iterator[list[str]]:
    """The warnings that are given meanwhile. The caller gets them too, at the end."""
    try:
        with collecting_warnings() as messages:
            yield messages
    finally:
        messages[:] = dict.fromkeys(messages)
        for message in messages:
            warn(message)


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.perf_counter()
    return work(), time.perf_counter() - began


def _load_kernels(plan: Iterable[Method]) -> None:
    """Train on next to nothing, so that loading or compiling is no part of any training time."""
    list(running_rows([Chunk(b"a\n", NEWLINE)], cuts_before=False))  # only files need this
    for method in plan:
        trainer = replace(method.trainer, progress=False)
        with collecting_warnings(), suppress(InputError):  # a pattern may find no word in this
            trainer.train_from_iterator(_WARM_UP)
            trainer = replace(trainer, initial_alphabet="")
            most = len(trainer.train_from_iterator(_WARM_UP))
            replace(trainer, vocab_size=most - 2).train_from_iterator(_WARM_UP)  # so that it prunes


def _encoding_by_merges(tokenizer: Tokenizer, trainer: Any, counts: WordCounts) -> Tokenizer:
    """A WordPiece vocabulary under BPE's encoder, which replays the merges that made it."""
    old = tokenizer.blueprint.model
    history = replace(trainer, progress=False).merge_history(counts)
    merges = list(dict.fromkeys(merge.pair for merge in history))
    model = model_class(ENCODERS["merges"])(old.vocabulary, merges, old.unk_token, old.prefix)
    return Tokenizer(replace(tokenizer.blueprint, model=model))
