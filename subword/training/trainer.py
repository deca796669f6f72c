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
from subword.errors import InputError, InputTypeError, check_int, check_switch, warn
from subword.frozen import Frozen
from subword.native.arrays import lengths_of
from subword.native.threads import thread_count
from subword.pipeline.presets.basic import BasicTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import token_bytes
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.training.alphabet import Alphabet
from subword.training.counting import Counter, Watch, check_pre_tokenizer
from subword.training.counts import WordCounts, check_split_with
from subword.training.engine import build_engine
from subword.training.frequency import ByFrequency
from subword.training.marks import warn_of_lost_accents
from subword.training.merging import Learned, Merge, Picker, learn
from subword.training.tally import Counted

NO_LIMIT = 2**31 - 1
BYTE_TOKENS = tuple(f"<0x{byte:02X}>" for byte in range(256))


@dataclass(frozen=True)
class Job:
    """What a trainer learns from."""

    words: Counted
    pre_tokenizer: PreTokenizer
    reserved: list[str]  # special tokens, never_split words, then any BYTE_TOKENS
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
    byte_fallback = False  # a trainer that offers it makes it a field

    def __post_init__(self) -> None:
        check_int("vocab_size", self.vocab_size, 1)
        check_int("min_frequency", self.min_frequency, 0, 2**53)
        for name in ("limit_alphabet", "max_token_length", "max_word_length"):
            if getattr(self, name) is not None:
                check_int(name, getattr(self, name), 1)
        thread_count(self.threads)
        check_switch("progress", self.progress)
        check_switch("byte_fallback", self.byte_fallback)
        if not isinstance(self.continuing_subword_prefix, str):
            raise InputTypeError('continuing_subword_prefix must be a string; "" for none.')
        if not isinstance(self.special_tokens, Mapping):
            object.__setattr__(self, "special_tokens", read_special_tokens(self.special_tokens)[0])
        if self.pre_tokenizer is not None:
            self.check_with(check_pre_tokenizer(self.pre_tokenizer))

    def train(self, corpus: CorpusLike, *, client: Any = None) -> Tokenizer:
        """Train on a path, several, or a `Corpus`. With a Dask `client`, its workers count."""
        if isinstance(corpus, Mapping):
            return self.train_from_counts(corpus)
        return self.train_from_corpus(as_corpus(corpus), client)

    def train_from_iterator(self, texts: Iterable[str]) -> Tokenizer:
        return self.train(texts if isinstance(texts, Corpus) else Corpus.from_texts(texts))

    def train_from_counts(self, counts: Mapping[str, int]) -> Tokenizer:
        """Train on `WordCounts`, or on a mapping from text to count, which is split into words."""
        if self.needs_text:
            raise InputError(
                f"{self.needs_text} learns from the order of words, which counts have lost. "
                "Train on the text itself."
            )
        job = self.make_job(counts)
        return self.assemble(job, self.learn_model(job))

    # The rest is for subclasses, and for the modules that drive a trainer step by step.

    @abstractmethod
    def learn_model(self, job: Job) -> Model:
        """The algorithm itself. The vocabulary starts with `job.reserved`."""

    def default_pre_tokenizer(self) -> PreTokenizer:
        """What splits text when neither `pre_tokenizer` nor the counts say."""
        return BasicTokenizer()

    @property
    def needs_text(self) -> str:
        """The option for which word counts are not enough, or ""."""
        return ""

    def check_with(self, pre_tokenizer: PreTokenizer) -> None:
        """Refuse the options that cannot be obeyed on this pre-tokenizer's words."""
        if pre_tokenizer.spelling.in_bytes:
            raise InputError("Byte-level tokenizers are BPE: use BPETrainer, or --algorithm bpe.")
        if "unk_token" not in read_special_tokens(self.special_tokens)[1]:
            raise InputError(
                "special_tokens has no unknown token. Add [UNK], or name the roles, as in "
                "special_tokens={'unk_token': '<?>'}."
            )

    def train_from_corpus(self, corpus: Corpus, client: Any = None) -> Tokenizer:
        """What `train` does with text. A trainer that `needs_text` reads the corpus here."""
        return self.train_from_counts(self.count(corpus, client))

    def count(
        self, corpus: CorpusLike, client: Any = None, watch: Watch | None = None
    ) -> WordCounts:
        """The corpus's words, as this trainer splits them. `watch` sees the text that is read."""
        return self._counter().run(as_corpus(corpus), self.threads, self.progress, client, watch)

    def _counter(self) -> Counter:
        pre_tokenizer = self.pre_tokenizer or self.default_pre_tokenizer()
        self.check_with(pre_tokenizer)
        return Counter(pre_tokenizer, read_special_tokens(self.special_tokens)[0])

    def make_job(self, counts: Mapping[str, int]) -> Job:
        """Check the counts against the options, and get their words ready to learn from."""
        specials, roles = read_special_tokens(self.special_tokens)
        if not isinstance(counts, Mapping):
            raise InputTypeError(
                f"Expected a mapping from text to count, not {type(counts).__name__}."
            )
        if not isinstance(counts, WordCounts):
            counts = self._counter().count_mapping(counts, self.threads)
        pre_tokenizer = self.pre_tokenizer or counts.pre_tokenizer
        self.check_with(pre_tokenizer)
        check_counts(counts, pre_tokenizer, specials)
        fallback = BYTE_TOKENS if self.byte_fallback else ()
        return Job(
            words=trainable_words(counts, self.max_word_length),
            pre_tokenizer=pre_tokenizer,
            reserved=list(dict.fromkeys([*specials, *pre_tokenizer.never_split, *fallback])),
            unk_token=None if pre_tokenizer.spelling.in_bytes else roles["unk_token"],
            prefix=self.prefix_with(pre_tokenizer),
        )

    def prefix_with(self, pre_tokenizer: PreTokenizer) -> str:
        """What marks a token that continues a word. Words that keep their space need no mark."""
        if not pre_tokenizer.spelling.space:
            return self.continuing_subword_prefix
        if self.continuing_subword_prefix not in ("", Trainer.continuing_subword_prefix):
            raise InputError(
                f"These words start with {pre_tokenizer.spelling.space}, so their tokens take no "
                "prefix: leave continuing_subword_prefix (--prefix) out."
            )
        return ""

    def assemble(self, job: Job, model: Model) -> Tokenizer:
        """Surround a model with the job's pre-tokenizer, the special tokens and the template."""
        specials, roles = read_special_tokens(self.special_tokens)
        return Tokenizer(Blueprint.assemble(job.pre_tokenizer, model, specials, roles))


def check_counts(counts: WordCounts, pre_tokenizer: PreTokenizer, specials: Iterable[str]) -> None:
    check_split_with(counts, pre_tokenizer)
    if missed := [token for token in specials if token not in counts.special_tokens]:
        warn(
            f"The words were counted without knowing of {', '.join(missed)}. If the corpus has "
            "those, count again with the same special_tokens, to leave their pieces out."
        )
    warn_of_lost_accents(counts.lost_accents, counts.words, pre_tokenizer)


def trainable_words(counts: WordCounts, max_word_length: int | None) -> Counted:
    """The words that are not too long, of which there must be some."""
    words, limit = counts.words, max_word_length or NO_LIMIT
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
        return self.merged(self.make_job(counts))[1].history()

    def picker(self) -> Picker:
        return ByFrequency()

    def merge_limits(self, size: int) -> tuple[int, int]:
        """The size to merge up to when `size` is wanted, and the longest token to make."""
        return size, self.max_token_length or NO_LIMIT

    def choose(self, base: list[str], merged: list[str], size: int, job: Job) -> list[str]:
        """The `size` merged tokens to keep beside `base`."""
        return merged

    def merged(self, job: Job, size: int | None = None) -> tuple[list[str], Learned]:
        """The tokens that are there before merging, and what merging adds.

        A caller that gives a `size` in place of `vocab_size` is not warned if pairs run out.
        """
        alphabet = Alphabet(job.words, job.pre_tokenizer, job.prefix, self.limit_alphabet)
        base = dict.fromkeys([*job.reserved, *alphabet.symbols])
        if len(base) > self.vocab_size:
            raise InputError(
                f"vocab_size={self.vocab_size} is too small: the special tokens and the alphabet "
                f"need at least {len(base)}. Raise it, or keep fewer characters with "
                "limit_alphabet (--limit-alphabet)."
            )
        most, max_length = self.merge_limits(self.vocab_size if size is None else size)
        engine = build_engine(
            alphabet.spell(job.words),
            job.words.counts,
            len(job.words.text),
            np.ones(len(alphabet.symbols), np.int32),
            self.min_frequency,
            max_length,
        )
        arguments = (alphabet.symbols, job.prefix, base, max(most - len(base), 0), self.progress)
        learned = learn(engine, self.picker(), *arguments)
        if size is None and (reached := len(base) + len(learned.tokens)) < self.vocab_size:
            warn(
                f"Training stopped at {reached:,} of {self.vocab_size:,} entries: no pair is left "
                f"that occurs min_frequency={max(self.min_frequency, 1)} times"
                + " and fits max_token_length" * (self.max_token_length is not None)
                + ". Use more text, or a smaller vocab_size."
            )
        return list(base), learned
