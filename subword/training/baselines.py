"""Tokenizers to compare against: a token for each character, or for each word."""

from dataclasses import dataclass

from subword.algorithms import model_class
from subword.encoding.engine.model import Model
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.pipeline.pretokenizer import PreTokenizer
from subword.training.alphabet import character_counts, commonest
from subword.training.counts import WordCounts
from subword.training.job import NO_LIMIT, Job, short_words
from subword.training.tally import Counted
from subword.training.trainer import Trainer


def _refuse_prefix(trainer: Trainer) -> None:
    if trainer.continuing_subword_prefix not in ("", Trainer.continuing_subword_prefix):
        raise InputError(
            f"{type(trainer).__name__}'s tokens take no prefix: leave continuing_subword_prefix "
            "(--prefix) out."
        )


def _vocabulary(
    trainer: Trainer, job: Job, counts: dict[str, int], limit: int | None
) -> Vocabulary:
    """The reserved tokens, then the most frequent that fit, in code-point order."""
    room, reserved = trainer.vocab_size - len(job.reserved), set(job.reserved)
    if room < 1:
        raise InputError(
            f"vocab_size must be at least {len(reserved) + 1}, for the special tokens."
        )
    frequent = {s: n for s, n in counts.items() if n >= trainer.min_frequency and s not in reserved}
    return Vocabulary([*job.reserved, *commonest(frequent, min(room, limit or room))])


@dataclass(frozen=True, kw_only=True)
class CharTrainer(Trainer):
    """A token for each character seen `min_frequency` times. It is saved as BPE with no merges."""

    def check_with(self, pre_tokenizer: PreTokenizer) -> None:
        super().check_with(pre_tokenizer)
        _refuse_prefix(self)

    def learn_model(self, job: Job) -> Model:
        vocabulary = _vocabulary(self, job, character_counts(job.words), self.limit_alphabet)
        return model_class("char")(vocabulary, [], job.unk_token, prefix="")


@dataclass(frozen=True, kw_only=True)
class WordTrainer(Trainer):
    """A token for each word seen `min_frequency` times."""

    def check_with(self, pre_tokenizer: PreTokenizer) -> None:
        super().check_with(pre_tokenizer)
        _refuse_prefix(self)
        if self.limit_alphabet is not None:
            raise InputError("A vocabulary of words has no alphabet: leave limit_alphabet out.")

    def words_of(self, counts: WordCounts) -> Counted:
        """Whole words, since no piece of one is ever a token."""
        return short_words(counts.words, self.max_word_length, counts.pre_tokenizer.spelling)

    def learn_model(self, job: Job) -> Model:
        words = zip(job.words.strings(), job.words.counts.tolist(), strict=True)
        counts = {word: n for word, n in words if len(word) <= (self.max_token_length or NO_LIMIT)}
        assert job.unk_token is not None
        return WordModel(_vocabulary(self, job, counts, None), job.unk_token)
