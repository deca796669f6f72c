"""The tokenizers of a comparison: which are trained, and how, and which are of one size."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from itertools import product
from typing import Any, NamedTuple

from subword.algorithms import (
    ENCODERS,
    SCORED,
    USUAL_SCORES,
    model_class,
    owners_of,
    trainer_class,
    usual_rivals,
)
from subword.analysis.heldout import DEFAULT_NAME, HeldOut
from subword.analysis.leaks import NotHeldOut, lines_in
from subword.analysis.ranking import are_one_size
from subword.errors import (
    InputError,
    InputTypeError,
    check_choice,
    check_keywords,
    collecting_warnings,
    warn,
)
from subword.pipeline.presets import ByteLevelTokenizer
from subword.reading.corpus import Corpus
from subword.reading.rows import NEWLINE, Chunk, split_rows
from subword.stored.pickles import field_values
from subword.tokenizer import Tokenizer
from subword.training.counting import WordCounter, check_pre_tokenizer
from subword.training.counts import WordCounts
from subword.training.running import running_rows
from subword.workers import Workers

LEAST_IN_BYTES = 300  # entries, with room for all bytes and the special tokens
_SAID_ELSEWHERE = ("vocab_size", "pre_tokenizer", "threads", "progress")
_CHARACTERS_LOOKED_AT = 20_000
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


def in_size_classes(given: list[Contender], trained: list[Contender]) -> list[Contender]:
    """Each given tokenizer joins the nearest in size, if that is near enough."""
    marks = [(each.size_class, each.size_class) for each in trained]  # a size, and its class
    marks += [(len(each.tokenizer), each.size_class) for each in trained]
    classes = {}
    for size in sorted(each.size_class for each in given):
        near = [(abs(size - mark), its) for mark, its in marks if are_one_size(size, mark)]
        _, size_class = min(near, default=(0, size))
        classes[size] = size_class
        marks.append((size_class, size_class))
    return [replace(each, size_class=classes[each.size_class]) for each in given]


class Method(NamedTuple):
    """A way to train, at any size."""

    family: str
    trainer: Any
    encodes_by_merges: bool = False  # although its trainer's own model does not

    def names(self, sizes: list[int]) -> dict[int, str]:
        """What its tokenizer of each size is called."""
        return {size: f"{self.family} {size}" if len(sizes) > 1 else self.family for size in sizes}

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
    algorithms: list[str],
    scores: list[str],
    encoders: list[str],
    pre_tokenizers: Mapping[str, Any] | None,
    options: dict[str, Any],
) -> list[Method]:
    """The algorithms as they are, and every pairing of a score with an encoder, unpruned.

    An option goes to each trainer that has it, and is refused if none has. With `pre_tokenizers`,
    there is a method for each, whose name it takes after its own.
    """
    pre_tokenizer = options.get("pre_tokenizer")
    if pre_tokenizers is not None:
        if not isinstance(pre_tokenizers, Mapping) or not pre_tokenizers:
            raise InputTypeError("pre_tokenizers must be a mapping from name to pre-tokenizer.")
        if pre_tokenizer is not None:
            raise InputError("Give pre_tokenizer or pre_tokenizers, and not both.")
    if not (algorithms or scores or encoders):
        algorithms = ["bpe"] if pre_tokenizers else usual_rivals(check_pre_tokenizer(pre_tokenizer))
    if encoders and not scores:
        scores = list(USUAL_SCORES)
    known = [name for algorithm in algorithms for name in _options_of(algorithm)]
    if scores:
        known += [name for name in _options_of(SCORED) if name not in ("score", "prune")]
    for name in options:
        if name not in known and owners_of(name):
            raise InputTypeError(
                f"Nothing that is compared takes {name!r}. Leave it out, or add the algorithm "
                f"{' or '.join(owners_of(name))}."
            )
    check_keywords(options, list(dict.fromkeys(known)))

    plan = [Method(algorithm, _trainer(algorithm, options)) for algorithm in algorithms]
    for score, encoder in product(scores, encoders or ENCODERS):
        check_choice("encoder", encoder, ENCODERS)
        trainer = _trainer(SCORED, options | {"score": score, "prune": False})
        plan.append(Method(f"{score}+{encoder}", trainer, encoder == "merges"))
    if pre_tokenizers is None:
        return plan
    return [
        Method(f"{family} {name}", replace(trainer, pre_tokenizer=each), by_merges)
        for family, trainer, by_merges in plan
        for name, each in pre_tokenizers.items()
    ]


def joining_cjk(options: dict[str, Any]) -> list[Method]:
    """The usual ways to learn tokens of several CJK characters."""
    in_bytes = _trainer("bpe", options | {"pre_tokenizer": ByteLevelTokenizer()})
    return [Method("bpe byte-level", in_bytes), Method("unigram", _trainer("unigram", options))]


def _options_of(algorithm: str) -> list[str]:
    return [field.name for field in fields(trainer_class(algorithm))]


def _trainer(algorithm: str, options: dict[str, Any]) -> Any:
    own = {name: options[name] for name in _options_of(algorithm) if name in options}
    return trainer_class(algorithm)(**own)


def train_apart(
    corpus: Corpus,
    heldout: list[HeldOut],
    plan: list[Method],
    for_cjk: list[Method],
    sizes: list[int],
    workers: Workers,
) -> tuple[list[Contender], list[HeldOut], NotHeldOut]:
    """Train on what is not held out. With no `heldout`, a text is taken out of the corpus.

    The methods `for_cjk` are added if those of the plan can learn only single characters.
    """
    can_be_read_again = _can_be_read_again(corpus)
    if not can_be_read_again:
        counters = {replace(m.trainer, vocab_size=size).counter() for m in plan for size in sizes}
        if len(counters) > 1:  # each makes a pass of its own
            rows = list(split_rows(corpus.chunks(breaks=True)))
            corpus = Corpus.from_texts(rows, documents="blank-lines")
            can_be_read_again = True
    sifted = NotHeldOut(corpus, lines_in(heldout) if heldout else None)
    training: Corpus = sifted
    if heldout and can_be_read_again:
        sifted.sift(workers)
        if not sifted.found.leaked_lines:
            training = corpus  # which is read at full speed
    trained = _train_all(plan, sizes, training, workers)
    if not heldout:
        heldout = [HeldOut.of(DEFAULT_NAME, sifted.found.taken_out, workers.aside)]
    if for_cjk and can_be_read_again and learn_only_characters(trained, heldout):
        trained += _train_all(for_cjk, sizes, training, workers)
    return sorted(trained, key=lambda contender: contender.size_class), heldout, sifted


def _can_be_read_again(corpus: Corpus) -> bool:
    if isinstance(corpus.plain_values()["texts"], Iterator):
        return False
    return all(source.filesystem is not None for source in corpus.sources)


def learn_only_characters(trained: list[Contender], texts: list[HeldOut]) -> bool:
    """Whether most letters of the text are words of their own to them all, as Chinese ones are."""
    whole = "".join(line for text in texts for line in text.lines)
    letters = "".join(filter(str.isalpha, whole[:: len(whole) // _CHARACTERS_LOOKED_AT + 1]))
    alone = (each.tokenizer.pre_tokenizer.stands_alone(letters).sum() for each in trained)
    return 2 * min(alone, default=0) > len(letters)


def _train_all(
    plan: list[Method], sizes: list[int], corpus: Corpus, workers: Workers
) -> list[Contender]:
    """Each method at each size. Methods that split text alike share one count of the corpus."""
    _load_kernels(plan)
    counted: dict[WordCounter, tuple[WordCounts, float]] = {}

    def train(method: Method, size: int) -> Contender:
        trainer = replace(method.trainer, vocab_size=size)
        counter = trainer.counter()
        if counter not in counted:
            counted[counter] = _timed(lambda: trainer.counts_of(corpus, workers))
        counts, counting = counted[counter]
        tokenizer, seconds = _timed(lambda: trainer.train_from_counts(counts))
        seconds += counting
        if method.encodes_by_merges:
            tokenizer = _encoding_by_merges(tokenizer, trainer, counts)
        name = method.names(sizes)[size]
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
