"""Byte-pair encoding: keep merging the most frequent pair of adjacent symbols.

On hug×10, pug×5, pun×12, bun×4 and hugs×5, the pair (`##u`, `##g`) occurs 20 times, more than any
other, so `##ug` is learned first. Then come `##un` (16), `hug` (15) and `pun` (12).
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from bpe.model import BPEModel
from bpe.superwords import SamplingCounter, across_words, lines_of, sample_room, with_superwords
from subword.encoding.engine.model import NO_LIMIT
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_share, check_switch
from subword.pipeline.presets import ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer
from subword.tokenizer import Tokenizer
from subword.training.counting import WordCounter
from subword.training.counts import WordCounts
from subword.training.frequency import ByFrequency
from subword.training.merging import Growth, Learned, Merge, grow
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.trainer import Trainer, byte_level_plan, check_mapping, usual_plan
from subword.workers import Workers


@dataclass(frozen=True, kw_only=True)
class BPETrainer(Trainer):
    """Learns a byte-pair encoding. It takes every trainer's options, and those below.

    With a `ByteLevelTokenizer`, the alphabet is the 256 bytes, and there is no prefix.

    Args:
        byte_fallback: Add the 256 tokens `<0x00>` to `<0xFF>`, which spell any character that
            the vocabulary lacks. By default they are there if words keep their space as `▁`.
        superwords: The share of the vocabulary to spend on tokens of up to four words, such as
            "one of the". It needs the text itself, not counts, and a `ByteLevelTokenizer`, which
            is then the default.
    """

    byte_fallback: bool | None = None
    superwords: float = 0.0
    growth = Growth(needs_every_merge=True)

    def __post_init__(self) -> None:
        if check_share("superwords", self.superwords) == 1:
            raise InputError("superwords is the share of the vocabulary to spend, such as 0.3.")
        if self.byte_fallback is not None:
            check_switch("byte_fallback", self.byte_fallback)
        super().__post_init__()

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        spelling = pre_tokenizer.spelling
        if self.superwords:
            across_words(pre_tokenizer)
        if spelling.in_bytes:
            return byte_level_plan(self, pre_tokenizer, self.byte_fallback)
        falls_back = bool(spelling.space if self.byte_fallback is None else self.byte_fallback)
        plan = usual_plan(self, pre_tokenizer, falls_back)
        if falls_back and plan.prefix:  # tokenizer.json's BPE would spell the prefix in bytes too
            raise InputError(
                "BPE's byte_fallback cannot be used with a prefix such as ##. Use it with "
                "MetaspaceTokenizer (--metaspace)."
            )
        return plan

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> BPEModel:
        if self.superwords:  # only a tokenizer like another comes here, past `train_on`
            raise InputError("superwords would change how the tokenizer splits text: leave it out.")
        model = _model(plan, words, plan.vocab_size, workers)
        plan.warn_if_short(len(model.vocabulary))
        return model

    def merge_history(self, counts: Mapping[str, int]) -> list[Merge]:
        """The merges in order, from counts as for `train_from_counts`.

        They are as they were learnt, before any give way to the steps to `required_tokens`.
        """
        workers = self._workers()
        counts = self.counts_of(check_mapping(counts), workers)
        if self.superwords:
            lines_of(counts)
        plan, words = self.prepare(counts)
        first, learned = _merge(plan, words, plan.vocab_size, workers)
        plan.warn_if_short(len(first) + len(learned.tokens))
        return learned.history()

    # With superwords, counting keeps a sample of the text, and merging goes on across its words.

    @property
    def _superword_entries(self) -> int:
        return round(self.superwords * self.vocab_size)

    def default_pre_tokenizer(self) -> PreTokenizer:
        return ByteLevelTokenizer() if self.superwords else super().default_pre_tokenizer()

    def counter(self) -> WordCounter:
        usual = super().counter()
        if not self.superwords:
            return usual
        room = sample_room(self._superword_entries)
        return SamplingCounter(
            usual.pre_tokenizer, usual.special_tokens, min_documents=self.min_documents, room=room
        )

    def train_on(self, counts: WordCounts, workers: Workers) -> Tokenizer:
        if not self.superwords:
            return super().train_on(counts, workers)
        lines = lines_of(counts)
        plan, words = self.prepare(counts)
        size = self.vocab_size - self._superword_entries
        ordinary = _model(plan, words, size, workers)
        if len(ordinary.vocabulary) > size:
            raise InputError(
                f"superwords={self.superwords} leaves {size} entries, and the special tokens and "
                f"the bytes need {len(ordinary.vocabulary)}. Lower it, or raise vocab_size."
            )
        plan = replace(plan, pre_tokenizer=across_words(plan.pre_tokenizer))
        model = with_superwords(ordinary, lines, plan, self._superword_entries, workers)
        return self.finish(self.assemble(plan, model))


def _merge(plan: Plan, words: Counted, size: int, workers: Workers) -> tuple[list[str], Learned]:
    """Start from the alphabet, and merge the most frequent pair until there are `size` tokens."""
    return grow(plan, words, ByFrequency(), size, plan.max_token_length or NO_LIMIT, workers)


def _model(plan: Plan, words: Counted, size: int, workers: Workers) -> BPEModel:
    first, learned = _merge(plan, words, size, workers)
    if not plan.required:
        return _with_merges(plan, first, learned.pairs())
    from bpe.required import with_required

    build = partial(_with_merges, plan)
    return with_required(build, first, learned.pairs(), plan, words, size, workers)


def _with_merges(plan: Plan, first: list[str], pairs: list[tuple[str, str]]) -> BPEModel:
    """Runs of `▁` are merged last, once a word has taken its own, as it had in training."""
    spelling = plan.pre_tokenizer.spelling
    merges = list(dict.fromkeys(pairs))
    if spelling.space and not spelling.in_bytes:
        merges.sort(key=lambda pair: spelling.is_run_of_marks("".join(pair)))
    made = [left + right.removeprefix(plan.prefix) for left, right in merges]
    vocabulary = Vocabulary(dict.fromkeys(first + made))
    return BPEModel(
        vocabulary, merges, plan.unk_token, plan.prefix, byte_fallback=plan.byte_fallback
    )
