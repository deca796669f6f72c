"""Making each required word one token, with the last merges.

If the learnt merges leave `Ġde f`, the merge of those two goes after them. A late merge only joins
what is left, so it cuts up no other word. The rarest learnt merges give way to such steps.
"""

from collections.abc import Callable

import numpy as np

from bpe.model import BPEModel
from subword.errors import InputError
from subword.reading.rows import join_rows
from subword.training.extending import merge_further
from subword.training.merging import Growth
from subword.training.plan import Plan
from subword.training.tally import Counted
from subword.workers import Workers

Pair = tuple[str, str]
Build = Callable[[list[str], list[Pair]], BPEModel]  # from the first tokens, and the merges


def with_required(
    build: Build,
    first: list[str],
    learnt: list[Pair],
    plan: Plan,
    words: Counted,
    size: int,
    workers: Workers,
) -> BPEModel:
    """The model of the `learnt` merges and the steps, in at most `size` entries."""
    kept = len(learnt)
    while True:
        whole = _joined(build, first, learnt[:kept], plan, workers.aside)
        excess = len(whole.vocabulary) - size
        if excess <= 0:
            break
        if not kept:
            first = _without_rarest(first, excess, plan, words)
        kept = max(kept - excess, 0)

    # The steps may have taken less room than was made for them.
    merges = list(whole.merges)
    tokens = set(whole.vocabulary.tokens)
    for left, right in learnt[kept:]:
        if len(tokens) == size:
            break
        merges.append((left, right))
        tokens.add(left + right.removeprefix(plan.prefix))
    return build(first, merges)


def _joined(
    build: Build, first: list[str], merges: list[Pair], plan: Plan, workers: Workers
) -> BPEModel:
    """A step may spell a token that exists, and so lead elsewhere. Then more steps are needed."""
    words = Counted.of_text(join_rows(plan.required), np.ones(len(plan.required), np.int64))
    growth = Growth(needs_every_merge=True, whole_characters=plan.keeps_characters_whole)
    model = build(first, merges)
    while steps := merge_further(model, words, len(words.text), 1, growth, workers, None).pairs():
        model = build(first, model.merges + steps)
    return model


def _without_rarest(first: list[str], count: int, plan: Plan, words: Counted) -> list[str]:
    """When no learnt merge is left to give way, the characters that bytes can spell do."""
    entries = set(first)
    rivals = [c for c in plan.rival_characters(plan.alphabet_of(words)) if c in entries]
    if len(rivals) < count:
        raise InputError(
            f"vocab_size={plan.vocab_size} is too small: the merges that required_tokens need take "
            f"{count - len(rivals)} more entries. Raise it."
        )
    dropped = set(rivals[-count:])
    return [token for token in first if token not in dropped]
