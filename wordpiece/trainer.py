"""WordPiece training: merge pairs by a score, past the wanted size, and prune back.

On hug×10, pug×5, pun×12, bun×4 and hugs×5, "frequency" learns `##ug` first, the commonest pair.
"ratio" learns `##gs`, because `##s` never occurs without `##g`.
"""

from dataclasses import dataclass
from typing import Any

from subword.encoding.vocabulary import Vocabulary
from subword.errors import check_choice
from subword.pipeline.splitters.stretches import LONGEST_STRETCH
from subword.training.job import NO_LIMIT, Job
from subword.training.merging import Picker
from subword.training.trainer import MergeTrainer
from subword.workers import Workers
from wordpiece.model import WordPieceModel
from wordpiece.pruning import prune
from wordpiece.scores import ByScore

SCORES = ("likelihood", "frequency", "ratio")
# Pruning starts from this many times the wanted size. More saves a few tokens on text like the
# corpus, but follows morphemes less, and does worse on other text.
_SURPLUS = 1.75
# Pruning tries every position of every word, so its time grows with the longest token.
_LONGEST_PRUNED_TOKEN = 100


@dataclass(frozen=True, kw_only=True)
class WordPieceTrainer(MergeTrainer):
    """Trains WordPiece, as BERT uses. It takes the options of every `Trainer`, and two more.

    Args:
        score: How the next pair is chosen: "likelihood", "frequency" or "ratio".
        prune: Whether to merge past the size, and then drop the least useful tokens. None means
            yes, except under "ratio".
    """

    score: str = "likelihood"
    prune: bool | None = None
    needs_every_merge = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("score", self.score, SCORES)
        check_choice("prune", self.prune, (None, True, False))

    @classmethod
    def extender(cls, **options: Any) -> MergeTrainer:
        """By frequency, whatever made the old entries: the aim is fewer tokens on the new text."""
        return cls(score="frequency", **options)

    @property
    def _prunes(self) -> bool:
        return self.score != "ratio" if self.prune is None else self.prune

    def picker(self) -> Picker:
        return super().picker() if self.score == "frequency" else ByScore(self.score)

    def merge_limits(self, size: int) -> tuple[int, int]:
        size, max_length = super().merge_limits(size)
        if not self._prunes:
            return size, max_length
        return int(_SURPLUS * size), min(max_length, _LONGEST_PRUNED_TOKEN)

    def choose(self, base: list[str], merged: list[str], size: int, job: Job) -> list[str]:
        return prune(
            base, merged, size, job.prefix, job.words, Workers(self.threads, self.progress)
        )

    def learn_model(self, job: Job) -> WordPieceModel:
        base, learned = self.merged(job)
        tokens = self.choose(base, learned.tokens, self.vocab_size - len(base), job)
        assert job.unk_token is not None
        is_limited = self.stretch_length(job) or self.long_words_with(job.pre_tokenizer) == "drop"
        limit = self.max_word_length if is_limited else None
        vocabulary = Vocabulary(base + tokens)
        return WordPieceModel(vocabulary, job.unk_token, job.prefix, int(limit or NO_LIMIT))

    def stretch_length(self, job: Job) -> int | None:
        length = int(self.max_word_length or NO_LIMIT)
        is_cut = self.long_words_with(job.pre_tokenizer) == "stretches"
        return length if is_cut and length <= LONGEST_STRETCH else None
