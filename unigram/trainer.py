"""Unigram training: start from frequent substrings, and prune them to the wanted size.

Take ▁hug×10, ▁pug×5, ▁pun×12, ▁bun×4 and ▁hugs×5, with room for three pieces beside the characters.

1. `seeds.py` finds twice that many substrings: `▁pun ▁hug ▁hugs ▁pug ▁pu ▁bun`.
2. `pruning.py` splits each word, and finds how much dearer it would be without each of its pieces.
3. It then drops the pieces that are missed least, and goes back to 2. First goes `▁pu`, which
   no split uses; then `▁hugs`, since `▁hug s` is only one token more; then the rare `▁bun`.
"""

from collections import Counter
from dataclasses import dataclass, replace

from subword.encoding.vocabulary import Vocabulary
from subword.errors import check_choice, check_int, check_switch
from subword.pipeline.presets import MetaspaceTokenizer
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer
from subword.training.alphabet import Alphabet, character_counts
from subword.training.documents import widespread
from subword.training.engine import check_size
from subword.training.merging import Growth
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.training.trainer import Trainer, byte_level_plan, usual_plan
from subword.training.whole_characters import as_stand_ins, as_text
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
            character that has no entry, so that no text is unknown. By default they are there,
            unless the words are byte-level.
    """

    objective: str = "length"
    byte_fallback: bool | None = None
    # New pieces join frequent neighbours, as BPE's do, so that the old scores can stay.
    growth = Growth(
        needs_every_merge=False,
        longest_term=LONGEST_TOKEN,
        longest_token=LONGEST_TOKEN,
        surplus=2.0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("objective", self.objective, OBJECTIVES)
        if self.byte_fallback is not None:
            check_switch("byte_fallback", self.byte_fallback)
        if self.max_token_length is not None:
            check_int("max_token_length", self.max_token_length, 1, LONGEST_TOKEN)

    def default_pre_tokenizer(self) -> PreTokenizer:
        return MetaspaceTokenizer()

    def plan(self, pre_tokenizer: PreTokenizer) -> Plan:
        """Unigram has no `##`, so only a mark before each word lets decoding put spaces back."""
        if pre_tokenizer.spelling.in_bytes:
            return byte_level_plan(self, pre_tokenizer, self.byte_fallback)
        falls_back = self.byte_fallback is None or bool(self.byte_fallback)
        return usual_plan(self, pre_tokenizer, falls_back, needs_marks=True)

    def learn(self, plan: Plan, words: Counted, workers: Workers) -> UnigramModel:
        check_size(len(words.text))
        if plan.byte_fallback:
            # The text of a reserved token needs another spelling, or that token would be chosen.
            plan = replace(plan, initial_alphabet=plan.initial_alphabet + "".join(plan.reserved))
        never_chosen = plan.reserved
        plan = plan.reserving_required()
        alphabet = plan.alphabet_of(words)
        rivals = plan.rival_characters(alphabet)
        objective = OBJECTIVES[self.objective]

        # Seeds are sought for all the room there could be: ASCII may then take what they leave.
        needed = replace(plan, wishes_for_ascii=False).first_tokens(alphabet, without=rivals)
        free = plan.vocab_size - len(needed)
        wanted = objective.seeds * (free - min(len(rivals), free // 4))  # many rivals will win
        seeds = _seeds(plan, words, alphabet, wanted, workers)
        first = plan.first_tokens(alphabet, len(seeds), without=rivals)
        sure = first[len(never_chosen) :]
        room = plan.vocab_size - len(first)
        scores = prune(sure, seeds, room, words, objective, workers, list(rivals))
        plan.warn_if_short(len(never_chosen) + len(scores), "piece")

        entries = {token: _NEVER_CHOSEN * len(token) for token in never_chosen}
        entries |= sorted(scores.items(), key=lambda entry: -entry[1])
        vocabulary = Vocabulary(entries)
        model = UnigramModel(vocabulary, list(entries.values()), plan.unk_token, plan.byte_fallback)
        return model.keeping_whole(plan.required) if plan.required else model


def _seeds(
    plan: Plan, words: Counted, alphabet: Alphabet, wanted: int, workers: Workers
) -> list[str]:
    """The `wanted` best substrings that may be learnt."""
    reserved = set(plan.reserved)
    longest = plan.max_token_length or _DEFAULT_TOKEN_LENGTH
    most = plan.max_token_length or LONGEST_TOKEN  # of a seed as it is spelt

    def allowed(seeds: list[str]) -> list[str]:
        fitting = [seed for seed in seeds if seed not in reserved and len(seed) <= most]
        return widespread(fitting, words, plan.min_documents, workers)

    text = words
    starts = []
    if plan.keeps_characters_whole:  # so seeds are sought in the text, and then spelt in bytes
        text = as_text(words)
        alphabet = Alphabet(text, Pipeline(), "", None)
        starts = allowed(_starts_of_characters(text, plan.min_frequency))
    sought = wanted + len(reserved)
    while True:
        found = find_seeds(text, alphabet, sought, plan.min_frequency, longest, workers)
        seeds = allowed(list(map(as_stand_ins, found)) if plan.keeps_characters_whole else found)
        if len(seeds) >= wanted or len(found) < sought:
            return starts + seeds[:wanted]
        sought *= 2


def _starts_of_characters(text: Counted, min_frequency: int) -> list[str]:
    """The first two bytes or more of each character, commonest first, in stand-ins."""
    counts = Counter[str]()
    for character, count in character_counts(text).items():
        spelt = as_stand_ins(character)
        for size in range(2, len(spelt) + 1):
            counts[spelt[:size]] += count
    return [start for start, count in counts.most_common() if count >= min_frequency]
