"""Tokenizers to compare against: a token for each character, or for each word."""

from dataclasses import dataclass, replace

import numpy as np

from subword.algorithms import model_class
from subword.encoding.engine.model import NO_LIMIT, Model
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.pipeline.pretokenizer import PreTokenizer
from subword.training.alphabet import character_counts, commonest
from subword.training.counting import WordCounter
from subword.training.documents import documents_of, in_documents, widespread
from subword.training.pieces import split_at_marks
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.trainer import Trainer
from subword.workers import Workers


@dataclass(frozen=True, kw_only=True)
class CharTrainer(Trainer):
    """A token for each character of the corpus. It is saved as BPE with no merges."""

    min_frequency: int = 1

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> Model:
        plan = replace(plan, reserved=list(dict.fromkeys([*plan.reserved, *plan.initial_alphabet])))
        counts = character_counts(words)
        admitted = widespread(list(counts), words, plan.min_documents, workers)
        vocabulary = _most_frequent(plan, {c: counts[c] for c in admitted}, plan.limit_alphabet)
        takes_words = any(len(word) > 1 for word in plan.required)
        return model_class("char")(
            vocabulary, [], plan.unk_token, prefix="", ignore_merges=takes_words
        )


@dataclass(frozen=True, kw_only=True)
class WordTrainer(Trainer):
    """A token for each word of the corpus, or for the most frequent that fit."""

    min_frequency: int = 1

    def counter(self) -> WordCounter:
        """By lines, or a line's last word would be known only with its line end."""
        return replace(super().counter(), by_lines=True)

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        """Words stay whole, since no piece of one is ever a token.

        So they take no run of spaces, or a word would be unknown where it is indented.
        """
        if self.long_words == "stretches":
            raise InputError("A vocabulary of whole words has no stretches: leave long_words out.")
        plan = super().plan(pre_tokenizer.without_space_runs())
        return replace(plan, long_words="drop", cuts_by_script=False)

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> Model:
        if plan.limit_alphabet is not None or plan.initial_alphabet:
            name = "initial_alphabet" if plan.initial_alphabet else "limit_alphabet"
            warn(f"{name} has no effect: a vocabulary of whole words has no alphabet.")
        spelling = plan.pre_tokenizer.spelling
        if spelling.space and not spelling.in_bytes:
            words = split_at_marks(words, spelling.space)
        documents = documents_of(words, plan.min_documents)
        if documents is not None:
            words = words.take(np.flatnonzero(documents[:, -1]))
        longest = plan.max_token_length or NO_LIMIT
        counted = zip(words.strings(), words.counts.tolist(), strict=True)
        counts = {word: count for word, count in counted if len(word) <= longest}
        assert plan.unk_token is not None
        return WordModel(_most_frequent(plan, counts, None), plan.unk_token)


def _most_frequent(plan: Plan, counts: dict[str, int], limit: int | None) -> Vocabulary:
    """The reserved tokens, then the most frequent that fit, in code-point order."""
    if plan.prefix not in ("", Trainer.continuing_subword_prefix):
        warn("continuing_subword_prefix has no effect: whole words and characters take no prefix.")
    plan = plan.reserving_required()
    reserved = set(plan.reserved)
    room = plan.vocab_size - len(reserved)
    if room < 1:
        tokens = "special and required tokens" if plan.required else "special tokens"
        raise InputError(f"vocab_size must be at least {len(reserved) + 1}, for the {tokens}.")
    frequent = {s: n for s, n in counts.items() if n >= plan.min_frequency and s not in reserved}
    if not frequent:
        where = in_documents(plan.min_documents)
        warn(
            "The vocabulary has only the special tokens, so all text is unknown: nothing else "
            f"occurs min_frequency={plan.min_frequency:,} times{where}. Use more text, or lower it."
        )
    return Vocabulary([*plan.reserved, *commonest(frequent, min(room, limit or room))])
