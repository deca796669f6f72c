"""Training a new vocabulary for an existing tokenizer, and keeping everything around it."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from subword.algorithms import trainer_class
from subword.encoding.added_token import read_tokens
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import NO_LIMIT, Model
from subword.errors import InputError, InputTypeError
from subword.pipeline.added import AddedEntry
from subword.pipeline.pretokenizer import PreTokenizer, word_list
from subword.pipeline.splitters import Metaspace
from subword.pipeline.splitters.digits import DIGIT_GROUPS
from subword.pipeline.splitters.split import RUNS_LEAD, digit_splitter
from subword.pipeline.step import Splitter
from subword.reading.corpus import as_texts
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.counting import WordCounter
from subword.training.pieces import split_again
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.trainer import Trainer, check_byte_level_specials, corpus_of_texts, usual_plan
from subword.workers import Workers

# The options that the original tokenizer decides.
_KEPT = (
    "pre_tokenizer",
    "special_tokens",
    "continuing_subword_prefix",
    "template",
    "byte_fallback",
)
# The parts of tokenizer.json's model that training replaces. The others are its settings.
_LEARNED = ("vocab", "merges", "unk_id", "unk_token")
_WORD_LIMIT = "max_input_chars_per_word"


@dataclass(frozen=True, kw_only=True)
class LikeTrainer(Trainer):
    """Learns with another trainer, and puts the result into a copy of the original tokenizer."""

    original: Blueprint
    learner: Trainer
    added: tuple[AddedEntry, ...]  # the original's, renamed, and then the new special tokens
    renamed: Mapping[str, str]

    def counter(self) -> WordCounter:
        return replace(super().counter(), by_lines=self.learner.counter().by_lines)

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        model = self.original.model
        plan = usual_plan(self, pre_tokenizer, model.byte_fallback, needs_unknown=False)
        # The original's template, roles and settings may refer to ordinary tokens.
        needed = [self.original.vocabulary.tokens[id_] for id_ in self.original.named_ids()]
        learners = self.learner.plan(self.learner.default_pre_tokenizer())
        drops_long = word_limit(self.original) is not None
        return replace(
            plan,
            reserved=list(dict.fromkeys([*plan.reserved, *map(self._new_name, needed)])),
            unk_token=model.unk_token and self._new_name(model.unk_token),
            prefix=model.prefix,
            # Even under BERT's rules, since nobody chose those for this corpus.
            wishes_for_ascii=learners.wishes_for_ascii,
            long_words="drop" if drops_long else learners.long_words,
            cuts_by_script=learners.cuts_by_script,
            inherits_splitting=True,
            inherits_word_limit=drops_long,
        )

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> Model:
        if plan.cuts_by_script:  # otherwise its entries are whole words
            words = with_habits_of(self.original, words)
        model = self.learner.learn(plan, words, workers)
        return type(model).from_json(model.to_json() | _settings(self.original.model))

    def assemble(self, plan: Plan, model: Model) -> Blueprint:
        old = self.original
        ids = model.vocabulary.ids
        tokens = old.vocabulary.tokens
        new_ids = {id_: ids[self._new_name(tokens[id_])] for id_ in old.named_ids()}
        extra = [token.content for token in self.added[len(old.added) :]]
        return replace(
            old.with_entries(new_ids, self.renamed, model),
            added={token: ids[token.content] for token in self.added},
            extra_tokens=(*map(self._new_name, old.extra_special_tokens), *extra),
        )

    def _new_name(self, token: str) -> str:
        return self.renamed.get(token, token)


def with_habits_of(original: Blueprint, words: Counted) -> Counted:
    """The words, parted as they were when the original was trained."""
    for step in _habits(original):
        words = split_again(words, step)
    return words


def _habits(original: Blueprint) -> list[Splitter]:
    """Steps that part what no entry of the original joins, though its pipeline would allow it.

    SentencePiece's ways with digits and with runs of spaces are rules of training, so they show
    only in the entries. Byte-level patterns, and our step for runs, come with rules that say it.
    """
    mark = original.spelling.space
    if not mark or original.spelling.in_bytes:
        return []
    if RUNS_LEAD in original.pre_tokenizer.pipeline.splitters:
        return []
    entries = original.model.vocabulary.ids
    steps: list[Splitter] = []
    if not any(map(original.spelling.is_run_of_marks, entries)):
        steps.append(Metaspace(mark, "never"))
    numbers = list(filter(re.compile(f"{re.escape(mark)}?[0-9]+").fullmatch, entries))
    size = max(map(len, numbers), default=0)
    # A few short numbers may be chance. It is a rule if all of the greatest length are there.
    is_complete = sum(len(number) == size for number in numbers) == 10**size
    if size in DIGIT_GROUPS and is_complete and all(map(str.isdigit, numbers)):
        steps.append(digit_splitter(size))
    return steps


def _settings(model: Model) -> dict[str, Any]:
    return {key: value for key, value in model.to_json().items() if key not in _LEARNED}


def trainer_like(
    tokenizer: Tokenizer,
    vocab_size: int,
    *,
    new_special_tokens: Iterable[Any] | None = None,
    special_tokens_map: Mapping[str, str] | None = None,
    **options: Any,
) -> Trainer:
    """A trainer whose tokenizers differ from `tokenizer` only in their vocabulary."""
    original = check_tokenizer(tokenizer)
    settings = _settings(original.model)
    if suffix := settings.get("end_of_word_suffix"):
        raise InputError(
            f"This tokenizer marks the ends of words with {suffix}, as CLIP does. Training with "
            "an end_of_word_suffix is not implemented."
        )
    if given := [name for name in _KEPT if name in options]:
        raise InputError(f"A tokenizer like another keeps its {given[0]}: leave that option out.")
    if _WORD_LIMIT in settings:
        if options.get("long_words") not in (None, "drop"):
            raise InputError(
                "A WordPiece tokenizer like another keeps its way with long words: leave "
                "long_words out."
            )
        if "max_word_length" in options:
            raise InputError(
                "A WordPiece tokenizer like another keeps its max_word_length: leave that "
                "option out."
            )
        options["max_word_length"] = min(max(settings[_WORD_LIMIT], 1), NO_LIMIT)
    learner = trainer_class(original.model.algorithm)(vocab_size=vocab_size, **options)
    renamed = _renaming(original, special_tokens_map)
    added = _added_tokens(original, renamed, new_special_tokens)
    if original.spelling.in_bytes:
        inherited = {token.content for token in original.added}
        check_byte_level_specials(t.content for t in added if t.content not in inherited)
    shared = {field.name: getattr(learner, field.name) for field in fields(Trainer)}
    shared["pre_tokenizer"] = original.pre_tokenizer
    shared["special_tokens"] = [token.content for token in added]
    return LikeTrainer(original=original, learner=learner, added=added, renamed=renamed, **shared)


def word_limit(blueprint: Blueprint) -> int | None:
    """The length past which it takes a word as unknown, so that nothing can be learnt of it."""
    limit = _settings(blueprint.model).get(_WORD_LIMIT, NO_LIMIT)
    return limit if limit < NO_LIMIT and not blueprint.stretch_length else None


def _renaming(original: Blueprint, names: Mapping[str, str] | None) -> dict[str, str]:
    if not isinstance(names, Mapping | None):
        raise InputTypeError("special_tokens_map must map old special tokens to their new names.")
    renamed = dict(names or {})
    word_list("special_tokens_map", list(renamed.values()))
    specials = {token.content for token in original.added if token.special}
    if unknown := [old for old in renamed if old not in specials]:
        raise InputError(f"special_tokens_map renames {unknown[0]!r}, which is no special token.")
    if len({renamed.get(t.content, t.content) for t in original.added}) < len(original.added):
        raise InputError("special_tokens_map would give two tokens the same name.")
    return renamed


def _added_tokens(
    original: Blueprint, renamed: Mapping[str, str], more: Iterable[Any] | None
) -> tuple[AddedEntry, ...]:
    """In the order of their old ids, so that `<pad>` stays 1 where a model expects that."""
    kept = (replace(t, content=renamed.get(t.content, t.content)) for t, _ in original.added_by_id)
    tokens = {token.content: token for token in kept}
    for token in read_tokens(more, special=True):
        tokens[token.content] = token
    return tuple(tokens.values())


def train_like(
    tokenizer: Tokenizer, corpus: Any, vocab_size: int, *, client: Any = None, **options: Any
) -> Tokenizer:
    """`corpus` is texts, batches of texts, paths, a `Corpus` or `WordCounts`."""
    trainer = trainer_like(tokenizer, vocab_size, **options)
    given = corpus if isinstance(corpus, list | tuple) else [corpus]
    if all(isinstance(item, str | os.PathLike) for item in given):
        corpus = as_texts(corpus)  # which tells paths from texts
    elif not isinstance(corpus, Mapping):
        corpus = corpus_of_texts(corpus)
    return trainer.train(corpus, client=client)
