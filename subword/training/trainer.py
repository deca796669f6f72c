"""What all trainers share: the options, and the way that leads from a corpus to a tokenizer.

    count      `counter()` turns the corpus into word counts
    plan       `plan()` settles the options for the counts' pre-tokenizer; the plan cuts the words
    learn      `learn()` chooses the alphabet, and makes a model: this is the algorithm
    assemble   `assemble()` puts the pipeline, the special tokens and the template around it

`train` and `train_on` take these in turn. An algorithm writes `learn`, and may adjust the rest.
"""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from subword.encoding.blueprint import Blueprint, check_input_names
from subword.encoding.calls.template import check_template, usual_template
from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.encoding.roles import DEFAULT_SPECIAL_TOKENS, read_special_tokens
from subword.errors import InputError, InputTypeError, check_choice, check_int, check_switch, warn
from subword.frozen import Frozen
from subword.pipeline.presets import BasicTokenizer
from subword.pipeline.pretokenizer import PreTokenizer, word_list
from subword.pipeline.spelling import token_bytes
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.reading.rows import check_iterable, check_not_table
from subword.stored.pickles import PickledFields
from subword.terminal import printable
from subword.tokenizer import Tokenizer
from subword.training.balancing import Balance, balance
from subword.training.counting import WordCounter, check_pre_tokenizer
from subword.training.counts import WordCounts, check_counts
from subword.training.documents import MOST_DOCUMENTS, documents_of
from subword.training.merging import Growth
from subword.training.plan import LONG_WORDS, Plan
from subword.training.required import check_required, required_words
from subword.training.spares import MOST_SPARE_TOKENS, padded, spare_names
from subword.training.tally import Counted
from subword.workers import Workers


@dataclass(frozen=True, kw_only=True)
class Trainer(PickledFields, Frozen, ABC):
    """The options and methods of every trainer. It holds no state, so it can train many times.

    Args:
        vocab_size: The number of entries, with the special tokens.
        min_frequency: The least count of a pair that is merged.
        min_documents: The least number of documents that hold a learnt entry, up to 100.
        required_tokens: Words that each come out as one token, at the start of a text and after a
            space. They are ordinary entries, within `vocab_size`.
        special_tokens: The first entries: a list, or a mapping from role to token.
        pre_tokenizer: What splits text into words; by default that of the counts, or else the
            algorithm's usual one.
        continuing_subword_prefix: What marks a token that continues a word; "" for none. Words
            that keep their space, as Metaspace's and byte-level ones do, have no such mark.
        limit_alphabet: Keep only so many characters, the most frequent. By default all are kept
            or, with byte fallback, those that save more than the entries that they displace.
        initial_alphabet: Characters that get entries even if the corpus lacks them. By default,
            printable ASCII does if there is room, and no other way to spell it.
        max_token_length: The most characters in a token, without the prefix.
        max_word_length: A longer word is learnt in stretches of this length. None sets no limit.
        long_words: What WordPiece does with a longer word: it encodes its "stretches", or the
            "whole" of it. With "drop", no trainer learns from it, and to WordPiece it is unknown.
            The default is "stretches", or "drop" with `BasicTokenizer.bert()`.
        whole_characters: Whether a byte-level entry must be whole characters, or the start of one.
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
    min_documents: int = 1
    required_tokens: Iterable[str] = ()
    special_tokens: Iterable[str] | Mapping[str, str] = DEFAULT_SPECIAL_TOKENS
    pre_tokenizer: PreTokenizer | None = None
    continuing_subword_prefix: str = "##"
    limit_alphabet: int | None = None
    initial_alphabet: Iterable[str] | None = None
    max_token_length: int | None = None
    max_word_length: int | None = 100
    long_words: str | None = None
    whole_characters: bool = True
    threads: int | None = None
    progress: bool = False
    template: str | None = None
    model_max_length: int | None = None
    model_input_names: Sequence[str] | None = None
    spare_tokens: int = 0
    size_multiple: int = 1

    def __post_init__(self) -> None:
        size = check_int("vocab_size", self.vocab_size, 1)
        multiple = check_int("size_multiple", self.size_multiple, 1, MOST_SPARE_TOKENS)
        object.__setattr__(self, "vocab_size", size + -size % multiple)
        check_int("spare_tokens", self.spare_tokens, 0, min(self.vocab_size, MOST_SPARE_TOKENS))
        check_int("min_frequency", self.min_frequency, 0, 2**53)
        check_int("min_documents", self.min_documents, 1, MOST_DOCUMENTS)
        required = word_list("required_tokens", self.required_tokens)
        object.__setattr__(self, "required_tokens", required)
        for name in ("limit_alphabet", "max_token_length", "max_word_length", "model_max_length"):
            if getattr(self, name) is not None:
                check_int(name, getattr(self, name), 1)
        check_switch("whole_characters", self.whole_characters)
        self._workers()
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
            self.whole_plan(check_pre_tokenizer(self.pre_tokenizer))

    def _workers(self, client: Any = None) -> Workers:
        return Workers(self.threads, self.progress, client)

    def train(self, corpus: CorpusLike, *, client: Any = None) -> Tokenizer:
        """Train on files.

        Args:
            corpus: A path, several, or a `Corpus`.
            client: A Dask client, whose workers then count the words.
        """
        workers = self._workers(client)
        return self.train_on(self.counts_of(corpus, workers), workers)

    def train_from_iterator(self, texts: Iterable[str | Iterable[str]]) -> Tokenizer:
        """Train on strings.

        Args:
            texts: Any iterable of them, or of batches of them. It is read once.
        """
        return self.train(corpus_of_texts(texts))

    def train_from_counts(self, counts: Mapping[str, int]) -> Tokenizer:
        """Train on words that are already counted.

        Args:
            counts: `WordCounts`, or a mapping from text to count, which is split into words.
        """
        return self.train(check_mapping(counts))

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
        """Train as in `train_balanced`, and return each corpus's weight and cost as well."""
        return balance(self, corpora, parallel, alpha, self._workers(client))

    # From a corpus to a tokenizer

    def counts_of(self, corpus: CorpusLike, workers: Workers) -> WordCounts:
        """`WordCounts` as they are, or the words of a corpus or a mapping from text to count."""
        if isinstance(corpus, WordCounts):
            return corpus
        counter = self.counter()
        self.whole_plan(counter.pre_tokenizer)  # so that a wrong option is refused before reading
        if isinstance(corpus, Mapping):
            return counter.count_mapping(corpus, workers)
        return counter.count(as_corpus(corpus), workers)

    def train_on(self, counts: WordCounts, workers: Workers) -> Tokenizer:
        plan, words = self.prepare(counts)
        model = self.learn(plan, words, workers)
        return self.finish(self.assemble(plan, model))

    def whole_plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        """The algorithm's plan, with the words of `required_tokens`."""
        plan = self.plan(pre_tokenizer)
        if not self.required_tokens:
            return plan
        return replace(plan, required=required_words(self.required_tokens, plan, pre_tokenizer))

    def prepare(self, counts: WordCounts) -> tuple[Plan, Counted]:
        """Check the counts against the options, and get their words ready to learn from."""
        pre_tokenizer = self.pre_tokenizer or counts.pre_tokenizer
        plan = self.whole_plan(pre_tokenizer)
        check_counts(counts, pre_tokenizer, plan.special_tokens, plan.inherits_splitting)
        documents_of(counts.words, plan.min_documents)  # which refuses counts that cannot serve
        self.check_whole_characters(pre_tokenizer)
        return plan, plan.words_of(counts)

    def check_whole_characters(self, pre_tokenizer: PreTokenizer) -> None:
        if not self.whole_characters and not pre_tokenizer.spelling.in_bytes:
            warn("whole_characters=False has no effect: only byte-level entries part a character.")

    def finish(self, blueprint: Blueprint) -> Tokenizer:
        """The tokenizer, with the size and the settings that were given for its model."""
        for name in ("model_input_names", "model_max_length"):
            if getattr(self, name) is not None:
                blueprint = blueprint.with_setting(name, getattr(self, name))
        tokenizer = Tokenizer(padded(blueprint, self.size_multiple))
        check_required(self.required_tokens, tokenizer)
        return tokenizer

    # The hooks

    growth: ClassVar[Growth | None] = None  # how `extend` adds to such a vocabulary, if it can

    def default_pre_tokenizer(self) -> PreTokenizer:
        """What splits text when neither `pre_tokenizer` nor the counts say."""
        return BasicTokenizer()

    def counter(self) -> WordCounter:
        """What counts a corpus for this trainer."""
        pre_tokenizer = self.pre_tokenizer or self.default_pre_tokenizer()
        specials = read_special_tokens(self.special_tokens)[0]
        return WordCounter(pre_tokenizer, specials, min_documents=self.min_documents)

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        """Settle the options for this pre-tokenizer's words, and refuse those that do not fit."""
        if pre_tokenizer.spelling.in_bytes:
            raise InputError(
                "Byte-level words need BPETrainer, WordPieceTrainer or UnigramTrainer "
                "(--algorithm bpe, wordpiece or unigram)."
            )
        return usual_plan(self, pre_tokenizer)

    @abstractmethod
    def learn(self, plan: Plan, words: Counted, workers: Workers) -> Model:
        """The algorithm itself. The vocabulary starts with `plan.reserved`."""

    def assemble(self, plan: Plan, model: Model) -> Blueprint:
        """Surround a model with the pre-tokenizer, the special tokens and the template."""
        specials, roles = read_special_tokens(self.special_tokens)
        template = self.template or usual_template(roles)
        blueprint = Blueprint.assemble(plan.pre_tokenizer, model, specials, roles, template)
        return replace(blueprint, stretch_length=plan.stretch_length)


def usual_plan(
    trainer: Trainer,
    pre_tokenizer: PreTokenizer,
    byte_fallback: bool = False,
    needs_unknown: bool = True,
    needs_marks: bool = False,
) -> Plan:
    """What the options that every trainer has come to.

    With `needs_marks`, words that do not keep their space get a `▁` before them.
    """
    has_berts_rules = pre_tokenizer.has_berts_rules
    if needs_marks and not pre_tokenizer.spelling.space:
        pre_tokenizer = pre_tokenizer.with_metaspace()
    spelling = pre_tokenizer.spelling
    specials, roles = read_special_tokens(trainer.special_tokens)
    if needs_unknown and "unk_token" not in roles:
        raise InputError(
            "special_tokens has no unknown token. Add [UNK], or name the roles, as in "
            "special_tokens={'unk_token': '<?>'} (--special-token 'unk=<?>')."
        )
    prefix = trainer.continuing_subword_prefix
    if spelling.space and prefix not in ("", Trainer.continuing_subword_prefix):
        raise InputError(
            f"These words start with {spelling.space}, so their tokens take no prefix: leave "
            "continuing_subword_prefix (--prefix) out."
        )
    if spelling.in_bytes and trainer.limit_alphabet is not None:
        raise InputError("A byte-level tokenizer needs all 256 bytes: leave limit_alphabet out.")

    kept_whole = dict.fromkeys([*specials, *pre_tokenizer.never_split])
    spares = spare_names(trainer.spare_tokens, kept_whole)
    byte_tokens = BYTE_TOKENS if byte_fallback else ()
    is_alphabet_open = trainer.initial_alphabet is None and trainer.limit_alphabet is None
    return Plan(
        pre_tokenizer=pre_tokenizer,
        special_tokens=specials,
        reserved=list(dict.fromkeys([*kept_whole, *spares, *byte_tokens])),
        unk_token=roles["unk_token"] if needs_unknown else None,
        prefix="" if spelling.space else prefix,
        byte_fallback=byte_fallback,
        vocab_size=trainer.vocab_size,
        min_frequency=trainer.min_frequency,
        min_documents=trainer.min_documents,
        max_token_length=trainer.max_token_length,
        limit_alphabet=trainer.limit_alphabet,
        initial_alphabet="" if spelling.in_bytes else "".join(trainer.initial_alphabet or ""),
        wishes_for_ascii=is_alphabet_open and not has_berts_rules,
        max_word_length=trainer.max_word_length,
        long_words=trainer.long_words or ("drop" if has_berts_rules else "stretches"),
        keeps_characters_whole=spelling.in_bytes and bool(trainer.whole_characters),
    )


def byte_level_plan(
    trainer: Trainer, pre_tokenizer: PreTokenizer, byte_fallback: bool | None = None
) -> Plan:
    """The same for byte-level words, of which none is ever unknown."""
    if byte_fallback:
        raise InputError("A byte-level tokenizer has every byte already: leave byte_fallback out.")
    plan = usual_plan(trainer, pre_tokenizer, needs_unknown=False)
    check_byte_level_specials(plan.special_tokens)
    return plan


def check_byte_level_specials(tokens: Iterable[str]) -> None:
    for token in tokens:
        if token_bytes(token) != token.encode():
            raise InputError(
                f"The special token {token!r} is also how other bytes are spelt, so tokenizers "
                "would decode it wrongly. Write it in ASCII, or give it a character beyond "
                "U+0143, such as the wide bar ｜."
            )


def check_mapping(counts: Mapping[str, int]) -> Mapping[str, int]:
    if not isinstance(counts, Mapping):
        raise InputTypeError(f"Expected a mapping from text to count, not {type(counts).__name__}.")
    return counts


def corpus_of_texts(texts: Iterable[Any]) -> Corpus:
    """From texts or records, or from batches of them."""
    if isinstance(texts, Corpus):
        return texts
    check_iterable(texts)
    is_flat = isinstance(texts, list) and set(map(type, texts)) <= {str}  # read more quickly
    is_dataset = hasattr(texts, "column_names")
    return Corpus.from_texts(texts if is_flat or is_dataset else _unbatched(texts))


def _unbatched(items: Iterable[Any]) -> Iterator[Any]:
    check_not_table(items)
    for item in items:
        if isinstance(item, str | bytes | Mapping):
            yield item
            continue
        check_not_table(item)
        if isinstance(item, Iterable):
            yield from item
        else:
            yield item


def _characters_of(alphabet: Iterable[str]) -> str:
    if isinstance(alphabet, str):
        alphabet = list(alphabet)
    characters = word_list("initial_alphabet", alphabet)
    for character in characters:
        if len(character) > 1:
            raise InputError(f"initial_alphabet must hold single characters, not {character!r}.")
    return "".join(characters)
