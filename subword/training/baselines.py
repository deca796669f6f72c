"""Tokenizers to compare against: a token for each character, or for each word."""

from dataclasses import dataclass, replace

from subword.algorithms import model_class
from subword.encoding.engine.model import Model
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, warn
from subword.training.alphabet import character_counts, commonest
from subword.training.counts import WordCounts
from subword.training.job import NO_LIMIT, Job, short_words
from subword.training.tally import Counted
from subword.training.trainer import Trainer


def _vocabulary(
    trainer: Trainer, job: Job, counts: dict[str, int], limit: int | None
) -> Vocabulary:
    """The reserved tokens, then the most frequent that fit, in code-point order."""
    if job.prefix not in ("", Trainer.continuing_subword_prefix):
        warn("continuing_subword_prefix has no effect: whole words and characters take no prefix.")
    room, reserved = trainer.vocab_size - len(job.reserved), set(job.reserved)
    if room < 1:
        raise InputError(
            f"vocab_size must be at least {len(reserved) + 1}, for the special tokens."
        )
    frequent = {s: n for s, n in counts.items() if n >= trainer.min_frequency and s not in reserved}
    if not frequent:
        warn(
            "The vocabulary has only the special tokens, so all text is unknown: nothing else "
            f"occurs min_frequency={trainer.min_frequency:,} times. Use more text, or lower it."
        )
    return Vocabulary([*job.reserved, *commonest(frequent, min(room, limit or room))])


@dataclass(frozen=True, kw_only=True)
class CharTrainer(Trainer):
    """A token for each character of the corpus. It is saved as BPE with no merges."""

    min_frequency: int = 1

    def learn_model(self, job: Job) -> Model:
        job = replace(job, reserved=list(dict.fromkeys([*job.reserved, *job.required])))
        vocabulary = _vocabulary(self, job, character_counts(job.words), self.limit_alphabet)
        return model_class("char")(vocabulary, [], job.unk_token, prefix="")


@dataclass(frozen=True, kw_only=True)
class WordTrainer(Trainer):
    """A token for each word of the corpus, or for the most frequent that fit."""

    min_frequency: int = 1
    counts_by_lines = True  # or a line's last word would be known only with its line end

    def words_of(self, counts: WordCounts) -> Counted:
        """Whole words, since no piece of one is ever a token."""
        return short_words(counts.words, self.max_word_length, counts.pre_tokenizer.spelling)

    def learn_model(self, job: Job) -> Model:
        if self.limit_alphabet is not None or job.required:
            name = "initial_alphabet" if job.required else "limit_alphabet"
            warn(f"{name} has no effect: a vocabulary of whole words has no alphabet.")
        words = zip(job.words.strings(), job.words.counts.tolist(), strict=True)
        counts = {word: n for word, n in words if len(word) <= (self.max_token_length or NO_LIMIT)}
        assert job.unk_token is not None
        return WordModel(_vocabulary(self, job, counts, None), job.unk_token)
