"""What all trainers share: the options, and the way from a corpus to a tokenizer."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from subword.encoding.blueprint import Blueprint, check_input_names
from subword.encoding.calls.call import INPUT_NAMES
from subword.encoding.calls.template import check_template, usual_template
from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens, roles_from_spellings
from subword.errors import InputError, InputTypeError, check_choice, check_int, check_switch, warn
from subword.frozen import Versioned
from subword.native.threads import thread_count
from subword.pipeline.presets.basic import BasicTokenizer
from subword.pipeline.presets.bert_options import WithBertOptions
from subword.pipeline.pretokenizer import PreTokenizer, word_list
from subword.pipeline.splitters.byte_level import ByteLevel
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.terminal import printable
from subword.tokenizer import Tokenizer
from subword.training.alphabet import Alphabet, has_room_for, printable_ascii
from subword.training.balancing import Balance, balance
from subword.training.counting import Counter, Watch, check_pre_tokenizer
from subword.training.counts import WordCounts
from subword.training.engine import build_engine
from subword.training.frequency import ByFrequency
from subword.training.job import NO_LIMIT, Job, check_counts, trainable_words
from subword.training.merging import Learned, Merge, Picker, learn
from subword.training.spares import MOST_SPARE_TOKENS, padded, spare_names
from subword.training.tally import Counted

LONG_WORDS = ("stretches", "whole", "drop")


@dataclass(frozen=True, kw_only=True)
class Trainer(Versioned, ABC):
    """The options and methods of every trainer. It holds no state, so it can train many times.

    Args:
        vocab_size: The number of entries, with the special tokens.
        min_frequency: The least count of a pair that is merged.
        special_tokens: The first entries: a list, or a mapping from role to token.
        pre_tokenizer: What splits text into words; by default that of the counts, or else the
            algorithm's usual one.
        continuing_subword_prefix: What marks a token that continues a word; "" for none. Words
            that keep their space, as Metaspace's and byte-level ones do, have no such mark.
        limit_alphabet: Keep only so many characters, the most frequent.
        initial_alphabet: Characters that get entries even if the corpus lacks them. By default,
            printable ASCII does if there is room, and no other way to spell it.
        max_token_length: The most characters in a token, without the prefix.
        max_word_length: A longer word is learnt in stretches of this length. None sets no limit.
        long_words: What WordPiece does with a longer word: it encodes its "stretches", or the
            "whole" of it. With "drop", no trainer learns from it, and to WordPiece it is unknown.
            The default is "stretches", or "drop" with `BasicTokenizer.bert()`.
        threads: By default one for each core, up to 16.
        progress: Whether to show progress on standard error.
        template: The special tokens around a text: "bert", "roberta", "start", "end" or "none". By
            default it follows from the special tokens.
        model_max_length: The length that `truncation=True` cuts to. By default there is none.
        model_input_names: What calling the tokenizer returns. By default, `token_type_ids` is
            there only with BERT's template.
        spare_tokens: How many entries to keep free, as `[unused0]` and so on.
        size_multiple: Round `vocab_size` up to a multiple of this, such as 64. If the corpus
            gives too few entries, spare ones make up the next multiple.
    """

    vocab_size: int = 30_000
    min_frequency: int = 2
    special_tokens: Iterable[str] | Mapping[str, str] = DEFAULT_SPECIAL_TOKENS
    pre_tokenizer: PreTokenizer | None = None
    continuing_subword_prefix: str = "##"
    limit_alphabet: int | None = None
    initial_alphabet: Iterable[str] | None = None
    max_token_length: int | None = None
    max_word_length: int | None = 100
    long_words: str | None = None
    threads: int | None = None
    progress: bool = False
    template: str | None = None
    model_max_length: int | None = None
    model_input_names: Sequence[str] | None = None
    spare_tokens: int = 0
    size_multiple: int = 1
    counts_by_lines: ClassVar[bool] = False  # and so learns no line end from a text file

    def __post_init__(self) -> None:
        size = check_int("vocab_size", self.vocab_size, 1)
        multiple = check_int("size_multiple", self.size_multiple, 1, MOST_SPARE_TOKENS)
        object.__setattr__(self, "vocab_size", size + -size % multiple)
        check_int("spare_tokens", self.spare_tokens, 0, min(self.vocab_size, MOST_SPARE_TOKENS))
        check_int("min_frequency", self.min_frequency, 0, 2**53)
        for name in ("limit_alphabet", "max_token_length", "max_word_length", "model_max_length"):
            if getattr(self, name) is not None:
                check_int(name, getattr(self, name), 1)
        thread_count(self.threads)
        check_switch("progress", self.progress or False)
        if self.long_words is not None:
            check_choice("long_words", self.long_words, LONG_WORDS)
        if self.initial_alphabet is not None:
            object.__setattr__(self, "initial_alphabet", _characters_of(self.initial_alphabet))
        if not isinstance(self.continuing_subword_prefix, str):
            raise InputTypeError('continuing_subword_prefix must be a string; "" for none.')
        specials, roles = read_special_tokens(self.special_tokens)
        if not isinstance(self.special_tokens, Mapping):
            object.__setattr__(self, "special_tokens", specials)
        if self.template is not None:
            check_template(self.template, roles)
        if self.model_input_names is not None:
            object.__setattr__(self, "model_input_names", check_input_names(self.model_input_names))
        if self.pre_tokenizer is not None:
            self.check_with(check_pre_tokenizer(self.pre_tokenizer))
            self.prefix_with(self.pre_tokenizer)

    def upgraded(self, options: dict[str, Any]) -> dict[str, Any]:
        splitter = options["pre_tokenizer"] or self.first_pre_tokenizer(options)
        is_gpt2 = splitter.pipeline.splitters == (
            ByteLevel(False),
        ) or splitter.pipeline.splitters == (ByteLevel(True),)
        drops = isinstance(splitter, WithBertOptions) or (
            is_gpt2 and not splitter.pipeline.normalizers
        )
        options = {"template": "bert"} | options
        specials = options["special_tokens"]
        if not isinstance(specials, Mapping) and options["template"] == "bert":
            earlier = roles_from_spellings(token for token in specials if "_of_" not in token)
            if not earlier.keys() & {"bos_token", "eos_token", "cls_token", "sep_token"}:
                names = options.get("model_input_names") or INPUT_NAMES
                options |= {"template": "none", "model_input_names": names}
        return options | {
            "pre_tokenizer": splitter,
            "initial_alphabet": "",
            "long_words": "drop" if drops else "whole",
            "model_max_length": 512,
        }

    def first_pre_tokenizer(self, options: dict[str, Any]) -> PreTokenizer:
        """What `default_pre_tokenizer` gave under the first defaults."""
        return BasicTokenizer.bert()

    def train(self, corpus: CorpusLike, *, client: Any = None) -> Tokenizer:
        """Train on files.

        Args:
            corpus: A path, several, or a `Corpus`.
            client: A Dask client, whose workers then count the words.
        """
        if isinstance(corpus, Mapping):
            return self.train_from_counts(corpus)
        return self.train_from_corpus(as_corpus(corpus), client)

    def train_from_iterator(self, texts: Iterable[str]) -> Tokenizer:
        """Train on strings.

        Args:
            texts: Any iterable of them. It is read once.
        """
        return self.train(texts if isinstance(texts, Corpus) else Corpus.from_texts(texts))

    def train_from_counts(self, counts: Mapping[str, int]) -> Tokenizer:
        """Train on words that are already counted.

        Args:
            counts: `WordCounts`, or a mapping from text to count, which is split into words.
        """
        self.check_counts_suffice()
        job = self.make_job(counts)
        return self.assemble(job, self.learn_model(job))

    def train_balanced(
        self,
        corpora: Mapping[str, Any],
        *,
        parallel: Mapping[str, CorpusLike] | None = None,
        alpha: float | None = None,
        client: Any = None,
    ) -> Tokenizer:
        """Train one vocabulary that is fair to several languages or domains.

        With `progress`, it prints each corpus's weight and cost. `balance` returns them.

        Args:
            corpora: By name, what `train` or `train_from_counts` takes.
            parallel: By the same names, the same content in each: a path, a `Corpus` or a list of
                texts. The weights are then such that each costs about the same tokens.
            alpha: In place of `parallel`, from 0 to 1: a corpus's share is its size to this power.
            client: A Dask client, whose workers then count the words.
        """
        found = self.balance(corpora, parallel=parallel, alpha=alpha, client=client)
        if self.progress:
            print(*map(printable, str(found).split("\n")), sep="\n", file=sys.stderr)
        return found.tokenizer

    def balance(
        self,
        corpora: Mapping[str, Any],
        *,
        parallel: Mapping[str, CorpusLike] | None = None,
        alpha: float | None = None,
        client: Any = None,
    ) -> Balance:
        """Do what `train_balanced` does, and return each corpus's weight and cost as well.

        Args:
            corpora: By name, what `train` or `train_from_counts` takes.
            parallel: By the same names, the same content in each.
            alpha: In place of `parallel`: a corpus's share is its size to this power.
            client: A Dask client, whose workers then count the words.
        """
        self.check_counts_suffice()
        return balance(self, corpora, parallel, alpha, client)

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

    def check_counts_suffice(self) -> None:
        """Refuse to train on counts, if an option `needs_text`."""
        if self.needs_text:
            raise InputError(
                f"{self.needs_text} learns from the order of words, which counts have lost. Train "
                "on the text itself, without weights, balancing or a limit on distinct words."
            )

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
        return Counter(
            pre_tokenizer, read_special_tokens(self.special_tokens)[0], self.counts_by_lines
        )

    def as_counts(self, counts: Mapping[str, int]) -> WordCounts:
        """`WordCounts` as they are, or else the words of a mapping from text to count."""
        if not isinstance(counts, Mapping):
            raise InputTypeError(
                f"Expected a mapping from text to count, not {type(counts).__name__}."
            )
        if isinstance(counts, WordCounts):
            return counts
        return self._counter().count_mapping(counts, self.threads)

    def make_job(self, counts: Mapping[str, int]) -> Job:
        """Check the counts against the options, and get their words ready to learn from."""
        counts, (specials, roles) = self.as_counts(counts), read_special_tokens(self.special_tokens)
        pre_tokenizer = self.pre_tokenizer or counts.pre_tokenizer
        self.check_with(pre_tokenizer)
        check_counts(counts, pre_tokenizer, specials)
        kept_whole = dict.fromkeys([*specials, *pre_tokenizer.never_split])
        spares = spare_names(self.spare_tokens, kept_whole)
        falls_back = self.falls_back_with(pre_tokenizer)
        fallback = BYTE_TOKENS if falls_back else ()
        in_bytes = pre_tokenizer.spelling.in_bytes
        wishes = self.wishes_for_ascii(pre_tokenizer) and not (falls_back or in_bytes)
        return Job(
            words=self.words_of(counts),
            pre_tokenizer=pre_tokenizer,
            reserved=list(dict.fromkeys([*kept_whole, *spares, *fallback])),
            unk_token=None if in_bytes else roles.get("unk_token"),
            prefix=self.prefix_with(pre_tokenizer),
            byte_fallback=falls_back,
            required="" if in_bytes else "".join(self.initial_alphabet or ""),
            wished=printable_ascii(pre_tokenizer) if wishes else "",
        )

    def falls_back_with(self, pre_tokenizer: PreTokenizer) -> bool:
        """Whether the vocabulary gets the 256 tokens that spell any character in bytes."""
        return False

    def wishes_for_ascii(self, pre_tokenizer: PreTokenizer) -> bool:
        """Whether nobody has said which characters get entries."""
        is_open = self.initial_alphabet is None and self.limit_alphabet is None
        return is_open and not pre_tokenizer.has_berts_rules

    def long_words_with(self, pre_tokenizer: PreTokenizer) -> str:
        """One of `LONG_WORDS`."""
        return self.long_words or ("drop" if pre_tokenizer.has_berts_rules else "stretches")

    def stretch_length(self, job: Job) -> int | None:
        """The length to which the tokenizer cuts long words before its model gets them."""
        return None

    def words_of(self, counts: WordCounts) -> Counted:
        """The words to learn from."""
        drops_long = self.long_words_with(counts.pre_tokenizer) == "drop"
        return trainable_words(counts, self.max_word_length, drops_long)

    def prefix_with(self, pre_tokenizer: PreTokenizer) -> str:
        """What marks a token that continues a word. Words that keep their space need no mark."""
        if not pre_tokenizer.spelling.space:
            return self.continuing_subword_prefix
        if self.continuing_subword_prefix not in ("", Trainer.continuing_subword_prefix):
            problem = (
                f"These words start with {pre_tokenizer.spelling.space}, so their tokens take no "
                "prefix: leave continuing_subword_prefix (--prefix) out."
            )
            if not pre_tokenizer.spelling.in_bytes:
                raise InputError(problem)
            warn(problem)  # released programs pass one, and get the right tokenizer
        return ""

    def assemble(self, job: Job, model: Model) -> Tokenizer:
        """Surround a model with the job's pre-tokenizer, the special tokens and the template."""
        specials, roles = read_special_tokens(self.special_tokens)
        template = self.template or usual_template(roles)
        blueprint = Blueprint.assemble(job.pre_tokenizer, model, specials, roles, template)
        return self.finished(replace(blueprint, stretch_length=self.stretch_length(job)))

    def finished(self, blueprint: Blueprint) -> Tokenizer:
        """The tokenizer, with the settings that were given for its model."""
        for name in ("model_input_names", "model_max_length"):
            if getattr(self, name) is not None:
                blueprint = blueprint.with_setting(name, getattr(self, name))
        return Tokenizer(padded(blueprint, self.size_multiple))

    def check_room(self, needed: int, job: Job) -> None:
        """Refuse a size that the reserved tokens and the alphabet, so many in all, do not fit."""
        if needed > self.vocab_size:
            of_bytes = " Of those entries, byte_fallback takes 256." if job.byte_fallback else ""
            raise InputError(
                f"vocab_size={self.vocab_size} is too small: the special tokens and the alphabet "
                f"need at least {needed}. Raise it, or keep fewer characters with "
                f"limit_alphabet (--limit-alphabet).{of_bytes}"
            )

    def warn_if_short(self, reached: int, noun: str = "pair") -> None:
        """Warn if the corpus gave fewer entries than were asked for."""
        if reached < self.vocab_size:
            warn(
                f"Training stopped at {reached:,} of {self.vocab_size:,} entries: no {noun} is "
                f"left that occurs min_frequency={max(self.min_frequency, 1)} times"
                + " and fits max_token_length" * (self.max_token_length is not None)
                + ". Use more text, or a smaller vocab_size."
            )

    @classmethod
    def extender(cls, **options: Any) -> "MergeTrainer | None":
        """The trainer whose merges lengthen a tokenizer of this kind, if it can be extended."""
        return None


@dataclass(frozen=True, kw_only=True)
class MergeTrainer(Trainer):
    """Grows a vocabulary from an alphabet, by merging pairs."""

    # Whether encoding reaches a token only through those that it was merged from.
    needs_every_merge: ClassVar[bool] = True

    def merge_history(self, counts: Mapping[str, int]) -> list[Merge]:
        """The merges that `train_from_counts` makes, in order, before any pruning.

        Args:
            counts: As for `train_from_counts`.
        """
        self.check_counts_suffice()
        return self.merged(self.make_job(counts))[1].history()

    @classmethod
    def extender(cls, **options: Any) -> "MergeTrainer | None":
        return cls(**options)

    def picker(self) -> Picker:
        """The loop that chooses the next pair."""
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
        base = dict.fromkeys([*job.reserved, *alphabet.symbols_with(job.required)])
        self.check_room(len(base), job)
        wider = dict.fromkeys([*job.reserved, *alphabet.symbols_with(job.required + job.wished)])
        wished, free = len(wider) - len(base), self.vocab_size - len(base)
        if has_room_for(wished, free):
            base = wider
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
        if has_room_for(wished, free, len(learned.tokens)):
            base = wider
        if size is None:
            self.warn_if_short(len(base) + len(learned.tokens))
        return list(base), learned


def _characters_of(alphabet: Iterable[str]) -> str:
    characters = word_list(
        "initial_alphabet", list(alphabet) if isinstance(alphabet, str) else alphabet
    )
    for character in characters:
        if len(character) > 1:
            raise InputError(f"initial_alphabet must hold single characters, not {character!r}.")
    return "".join(characters)
