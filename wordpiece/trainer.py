"""WordPiece training: merge pairs by a score, past the wanted size, and prune back.

On hug×10, pug×5, pun×12, bun×4 and hugs×5, "frequency" learns `##ug` first, the commonest pair.
"ratio" learns `##gs`, because `##s` never occurs without `##g`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from subword.encoding.engine.model import NO_LIMIT
from subword.encoding.vocabulary import Vocabulary
from subword.errors import check_choice
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.splitters.split import LONGEST_STRETCH
from subword.training.frequency import ByFrequency
from subword.training.merging import Growth, Learned, Merge, Picker, grow
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.trainer import Trainer, byte_level_plan, check_mapping
from subword.workers import Workers
from wordpiece.model import WordPieceModel
from wordpiece.pruning import prune
from wordpiece.scores import ByScore

SCORES = ("likelihood", "frequency", "ratio")
# Pruning starts from this many times the wanted size. More saves a few tokens on text like the
# corpus, but follows morphemes less, and does worse on other text.
_SURPLUS = 1.75
# Likelihood joins a space to a word late, since a space goes with anything, and bytes take steps.
_SURPLUS_IN_BYTES = 4.0
# Pruning tries every position of every word, so its time grows with the longest token.
_LONGEST_PRUNED_TOKEN = 100
_LONGEST_CHARACTER = 4  # in bytes
_GROWTH = Growth(
    needs_every_merge=False, longest_token=_LONGEST_PRUNED_TOKEN, surplus=_SURPLUS, prune=prune
)


@dataclass(frozen=True, kw_only=True)
class WordPieceTrainer(Trainer):
    """Trains WordPiece, as BERT uses. It takes the options of every `Trainer`, and two more.

    Args:
        score: How the next pair is chosen: "likelihood", "frequency" or "ratio".
        prune: Whether to merge past the size, and then drop the least useful tokens. None means
            yes, except under "ratio".
    """

    score: str = "likelihood"
    prune: bool | None = None
    growth = _GROWTH

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("score", self.score, SCORES)
        check_choice("prune", self.prune, (None, True, False))

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        length = int(self.max_word_length or NO_LIMIT)
        if pre_tokenizer.spelling.in_bytes:
            plan = byte_level_plan(self, pre_tokenizer)
            length *= _LONGEST_CHARACTER  # its stretches are counted in bytes
            has_stretches = plan.long_words != "whole"  # even a dropped word is not unknown
        else:
            plan = super().plan(pre_tokenizer)
            has_stretches = plan.long_words == "stretches"
        if has_stretches and length <= LONGEST_STRETCH:
            return replace(plan, stretch_length=length)
        return plan

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> WordPieceModel:
        first, learned = self._merge(plan, words, workers)
        room = plan.vocab_size - len(first)
        tokens = prune(first, learned.tokens, room, plan.prefix, words, workers)
        # The model takes a longer word as unknown. Cut into stretches, none is.
        longest = plan.stretch_length
        if plan.long_words == "drop" and plan.unk_token is not None:
            longest = plan.max_word_length
        vocabulary = Vocabulary(first + tokens)
        return WordPieceModel(vocabulary, plan.unk_token, plan.prefix, int(longest or NO_LIMIT))

    def _merge(self, plan: Plan, words: Counted, workers: Workers) -> tuple[list[str], Learned]:
        """Start from the alphabet, and merge: past the size, if pruning is to follow."""
        size = plan.vocab_size
        max_length = plan.max_token_length or NO_LIMIT
        prunes = self.score != "ratio" if self.prune is None else self.prune
        if prunes:
            in_bytes = plan.pre_tokenizer.spelling.in_bytes
            size = int((_SURPLUS_IN_BYTES if in_bytes else _SURPLUS) * size)
            max_length = min(max_length, _LONGEST_PRUNED_TOKEN)
        picker: Picker = ByFrequency() if self.score == "frequency" else ByScore(self.score)
        first, learned = grow(plan.reserving_required(), words, picker, size, max_length, workers)
        plan.warn_if_short(len(first) + len(learned.tokens))
        return first, learned

    def merge_history(self, counts: Mapping[str, int]) -> list[Merge]:
        """The merges in order, before any pruning, from counts as for `train_from_counts`."""
        workers = self._workers()
        plan, words = self.prepare(self.counts_of(check_mapping(counts), workers))
        return self._merge(plan, words, workers)[1].history()
