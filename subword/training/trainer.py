"""What all trainers share: the options, and the way from a corpus to a tokenizer."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import Model
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens
from subword.encoding.tokenizer import Tokenizer
from subword.errors import InputError, InputTypeError, check_int, warn
from subword.frozen import Frozen
from subword.native.arrays import lengths_of
from subword.native.threads import thread_count
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import token_bytes
from subword.reading.corpus import Corpus, CorpusLike
from subword.training.alphabet import Alphabet
from subword.training.counting import Counter, check_pre_tokenizer, count_words
from subword.training.counts import WordCounts, check_split_with
from subword.training.engine import build_engine
from subword.training.frequency import ByFrequency
from subword.training.merging import Learned, Merge, Picker, learn
from subword.training.tally import Counted

NO_LIMIT = 2**31 - 1
_WORRYING_SHARE_OF_MARKS = 0.005  # of all words; Russian has about 6%


@dataclass(frozen=True)
class Job:
    """What a trainer learns from."""

    words: Counted
    pre_tokenizer: PreTokenizer
    reserved: list[str]  # special tokens, then never_split words
    unk_token: str | None
    prefix: str


@dataclass(frozen=True, kw_only=True)
class Trainer(Frozen, ABC):
    """Holds options only, so one trainer can train many times. docs/training.md describes them."""

    vocab_size: int = 30_000
    min_frequency: int = 2
    special_tokens: Iterable[str] | Mapping[str, str] = DEFAULT_SPECIAL_TOKENS
    pre_tokenizer: PreTokenizer | None = None
    continuing_subword_prefix: str = "##"
    limit_alphabet: int | None = None
    max_token_length: int | None = None
    max_word_length: int | None = 100
    threads: int | None = None
    progress: bool = False

    def __post_init__(self) -> None:
        check_int("vocab_size", self.vocab_size, 1)
        check_int("min_frequency", self.min_frequency, 0, 2**53)
        for name in ("limit_alphabet", "max_token_length", "max_word_length"):
            if getattr(self, name) is not None:
                check_int(name, getattr(self, name), 1)
        thread_count(self.threads)
        if not isinstance(self.continuing_subword_prefix, str):
            raise InputTypeError('continuing_subword_prefix must be a string; "" for none.')
        if not isinstance(self.special_tokens, Mapping):
            object.__setattr__(self, "special_tokens", read_special_tokens(self.special_tokens)[0])
        if self.pre_tokenizer is not None:
            self._check_with(check_pre_tokenizer(self.pre_tokenizer))

    def _check_with(self, pre_tokenizer: PreTokenizer) -> None:
        if pre_tokenizer.spelling.in_bytes:
            raise InputError("Byte-level tokenizers are BPE: use BPETrainer, or --algorithm bpe.")
        if "unk_token" not in read_special_tokens(self.special_tokens)[1]:
            raise InputError(
                "special_tokens has no unknown token. Add [UNK], or name the roles, as in "
                "special_tokens={'unk_token': '<?>'}."
            )

    def train(self, corpus: CorpusLike, *, client: Any = None) -> Tokenizer:
        """Train on a path, several, or a `Corpus`. With a Dask `client`, its workers count."""
        counts = corpus if isinstance(corpus, Mapping) else self._count(corpus, client)
        return self.train_from_counts(counts)

    def train_from_iterator(self, texts: Iterable[str]) -> Tokenizer:
        return self.train(texts if isinstance(texts, Corpus) else Corpus.from_texts(texts))

    def train_from_counts(self, counts: Mapping[str, int]) -> Tokenizer:
        """Train on `WordCounts`, or on a mapping from text to count, which is split into words."""
        job = self._job(counts)
        specials, roles = read_special_tokens(self.special_tokens)
        return Tokenizer(Blueprint.assemble(job.pre_tokenizer, self._model(job), specials, roles))

    @abstractmethod
    def _model(self, job: Job) -> Model: ...

    def _count(self, corpus: CorpusLike, client: Any = None) -> WordCounts:
        self._check_with(check_pre_tokenizer(self.pre_tokenizer))
        return count_words(
            corpus,
            pre_tokenizer=self.pre_tokenizer,
            special_tokens=self.special_tokens,
            threads=self.threads,
            progress=self.progress,
            client=client,
        )

    def _job(self, counts: Mapping[str, int]) -> Job:
        specials, roles = read_special_tokens(self.special_tokens)
        if not isinstance(counts, Mapping):
            raise InputTypeError(
                f"Expected a mapping from text to count, not {type(counts).__name__}."
            )
        if not isinstance(counts, WordCounts):
            counter = Counter(check_pre_tokenizer(self.pre_tokenizer), specials)
            counts = counter.count_mapping(counts, self.threads)
        pre_tokenizer = self.pre_tokenizer or counts.pre_tokenizer
        self._check_with(pre_tokenizer)
        check_counts(counts, pre_tokenizer, specials)
        is_byte_level = pre_tokenizer.spelling.in_bytes
        return Job(
            words=trainable_words(counts, self.max_word_length),
            pre_tokenizer=pre_tokenizer,
            reserved=list(dict.fromkeys([*specials, *pre_tokenizer.never_split])),
            unk_token=None if is_byte_level else roles["unk_token"],
            prefix="" if is_byte_level else self.continuing_subword_prefix,
        )


def check_counts(counts: WordCounts, pre_tokenizer: PreTokenizer, specials: Iterable[str]) -> None:
    check_split_with(counts, pre_tokenizer)
    if missed := [token for token in specials if token not in counts.special_tokens]:
        warn(
            f"The words were counted without knowing of {', '.join(missed)}. If the corpus has "
            "those, count again with the same special_tokens, to leave their pieces out."
        )
    if counts._marks_lost > _WORRYING_SHARE_OF_MARKS * counts.total():
        warn(
            f"Accent stripping changed {counts._marks_lost:,} letters in scripts whose marks tell "
            "words apart (ガラス becomes カラス). To keep them, pass strip_accents=False "
            "(--keep-accents)."
        )


def trainable_words(counts: WordCounts, max_word_length: int | None) -> Counted:
    """The words that are not too long, of which there must be some."""
    words, limit = counts._words, max_word_length or NO_LIMIT
    suspects = np.flatnonzero(np.diff(words.offsets) - 1 > limit)
    strings = words.take(suspects).strings()
    if counts.pre_tokenizer.spelling.in_bytes:
        strings = [token_bytes(word).decode(errors="replace") for word in strings]
    if len(too_long := suspects[lengths_of(strings) > limit]):
        warn(
            f"{words.counts[too_long].sum():,} words ({len(too_long):,} distinct) are longer than "
            f"max_word_length={limit}, and were left out of training."
        )
        words = words.take(np.delete(np.arange(len(counts)), too_long))
    if not len(words.counts):
        raise InputError("The corpus is empty: it has no words to train on.")
    return words


@dataclass(frozen=True, kw_only=True)
class MergeTrainer(Trainer):
    """Grows a vocabulary from an alphabet, by merging pairs."""

    def merge_history(self, counts: Mapping[str, int]) -> list[Merge]:
        """The merges that `train_from_counts` makes, in order, before any pruning."""
        return self._merged(self._job(counts))[1].history()

    def _picker(self) -> Picker:
        return ByFrequency()

    def _merge_limits(self, size: int) -> tuple[int, int]:
        """The size to merge up to when `size` is wanted, and the longest token to make."""
        return size, self.max_token_length or NO_LIMIT

    def _chosen(self, base: list[str], merged: list[str], size: int, job: Job) -> list[str]:
        """The `size` merged tokens to keep beside `base`."""
        return merged

    def _merged(self, job: Job) -> tuple[list[str], Learned]:
        """The tokens that are there before merging, and what merging adds."""
        alphabet = Alphabet(job.words, job.pre_tokenizer, job.prefix, self.limit_alphabet)
        base = dict.fromkeys([*job.reserved, *alphabet.symbols])
        if len(base) > self.vocab_size:
            raise InputError(
                f"vocab_size={self.vocab_size} is too small: the special tokens and the alphabet "
                f"need at least {len(base)}. Raise it, or keep fewer characters with "
                "limit_alphabet (--limit-alphabet)."
            )
        size, max_length = self._merge_limits(self.vocab_size)
        engine = build_engine(
            alphabet.spell(job.words),
            job.words.counts,
            len(job.words.text),
            np.ones(len(alphabet.symbols), np.int32),
            self.min_frequency,
            max_length,
        )
        arguments = (alphabet.symbols, job.prefix, base, size - len(base), self.progress)
        learned = learn(engine, self._picker(), *arguments)
        if (reached := len(base) + len(learned.tokens)) < self.vocab_size:
            warn(
                f"Training stopped at {reached:,} of {self.vocab_size:,} entries: no pair is left "
                f"that occurs min_frequency={max(self.min_frequency, 1)} times"
                + " and fits max_token_length" * (self.max_token_length is not None)
                + ". Use more text, or a smaller vocab_size."
            )
        return list(base), learned
