"""Unigram training: start from frequent substrings, and prune them to the wanted size.

Take ▁hug×10, ▁pug×5, ▁pun×12, ▁bun×4 and ▁hugs×5, with room for three pieces beside the characters.

1. `seeds.py` finds twice that many substrings: `▁pun ▁hug ▁hugs ▁pug ▁pu ▁bun`.
2. `pruning.py` splits each word, and finds how much dearer it would be without each of its pieces.
3. It then drops the pieces that are missed least, and goes back to 2. First goes `▁pu`, which
   no split uses; then `▁hugs`, since `▁hug s` is only one token more; then the rare `▁bun`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from subword.algorithms import trainer_class
from subword.encoding.vocabulary import Vocabulary
from subword.errors import check_choice, check_int, check_switch
from subword.pipeline.presets.metaspace import MetaspaceTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.training.alphabet import Alphabet, has_room_for
from subword.training.engine import check_size
from subword.training.job import Job
from subword.training.pieces import cut_for_pieces, with_marks
from subword.training.trainer import MergeTrainer, Trainer
from subword.workers import Workers
from unigram.model import LONGEST_TOKEN, UnigramModel
from unigram.pruning import OBJECTIVES, prune
from unigram.seeds import find_seeds

_DEFAULT_TOKEN_LENGTH = 16  # as in SentencePiece
# Every entry of a Unigram model matches as text, so the text `<0x41>` could be taken for the byte
# token, and decode as `A`. This score, for each character, is far below that of any real piece.
_NEVER_CHOSEN = -1000.0


@dataclass(frozen=True, kw_only=True)
class UnigramTrainer(Trainer):
    """Learns a Unigram vocabulary, the kind that SentencePiece makes by default.

    It takes the options of every trainer. Text is split by `MetaspaceTokenizer` unless
    `pre_tokenizer` says otherwise, and `max_token_length=None` means 16 characters.

    Args:
        objective: "length" aims at the fewest tokens, and "likelihood" at pieces that follow
            morphemes.
        byte_fallback: Spend 256 entries on the tokens `<0x00>` to `<0xFF>`, which spell any
            character that has no entry, so that no text is unknown.
    """

    objective: str = "length"
    byte_fallback: bool = True
    needs_every_merge: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("objective", self.objective, OBJECTIVES)
        check_switch("byte_fallback", self.byte_fallback)
        if self.max_token_length is not None:
            check_int("max_token_length", self.max_token_length, 1, LONGEST_TOKEN)

    def default_pre_tokenizer(self) -> PreTokenizer:
        return MetaspaceTokenizer()

    def first_pre_tokenizer(self, options: dict[str, Any]) -> PreTokenizer:
        return MetaspaceTokenizer("nfkc", prepend_scheme="always")

    def falls_back_with(self, pre_tokenizer: PreTokenizer) -> bool:
        return bool(self.byte_fallback)

    def prefix_with(self, pre_tokenizer: PreTokenizer) -> str:
        return super().prefix_with(_marking_spaces(pre_tokenizer))

    def make_job(self, counts: Mapping[str, int]) -> Job:
        job = super().make_job(counts)
        if (marking := _marking_spaces(job.pre_tokenizer)) is job.pre_tokenizer:
            return job
        mark = marking.spelling.space
        words = cut_for_pieces(with_marks(job.words, mark), mark)
        return replace(job, words=words, pre_tokenizer=marking)

    def learn_model(self, job: Job) -> UnigramModel:
        check_size(len(job.words.text))
        alphabet = Alphabet(job.words, job.pre_tokenizer, "", self.limit_alphabet)
        # The text of a reserved token needs another spelling, or that token would still be chosen.
        letters = "".join(job.reserved) if job.byte_fallback else ""
        characters = sorted({*alphabet.symbols, *letters, *job.required} - {*job.reserved})
        self.check_room(len(job.reserved) + len(characters), job)

        objective, running = OBJECTIVES[self.objective], (Workers(self.threads, self.progress),)
        room = self.vocab_size - len(job.reserved) - len(characters)
        seeds = self._seeds(job, alphabet, objective.seeds * room)
        wished = set(job.wished) - {*characters, *job.reserved}
        if has_room_for(len(wished), room, len(seeds)):
            characters = sorted([*characters, *wished])
            room -= len(wished)
        scores = prune(characters, seeds, room, job.words, objective, *running)
        self.warn_if_short(len(job.reserved) + len(scores), "piece")

        entries = {token: _NEVER_CHOSEN * len(token) for token in job.reserved}
        entries |= sorted(scores.items(), key=lambda entry: -entry[1])
        vocabulary = Vocabulary(entries)
        return UnigramModel(vocabulary, list(entries.values()), job.unk_token, job.byte_fallback)

    def _seeds(self, job: Job, alphabet: Alphabet, wanted: int) -> list[str]:
        """The `wanted` best substrings that are not reserved tokens."""
        reserved = set(job.reserved)
        limits = self.min_frequency, self.max_token_length or _DEFAULT_TOKEN_LENGTH
        running = (Workers(self.threads, self.progress),)
        seeds = find_seeds(job.words, alphabet, wanted + len(reserved), *limits, *running)
        return [seed for seed in seeds if seed not in reserved][:wanted]

    @classmethod
    def extender(cls, **options: Any) -> MergeTrainer:
        """New pieces join frequent neighbours, as BPE's do, so that the old scores can stay."""
        return trainer_class("bpe")(max_token_length=LONGEST_TOKEN, **options)


def _marking_spaces(pre_tokenizer: PreTokenizer) -> PreTokenizer:
    """Unigram has no `##`, so only a mark before each word lets decoding put the spaces back."""
    return pre_tokenizer if pre_tokenizer.spelling.space else pre_tokenizer.with_metaspace()
