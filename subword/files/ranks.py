"""BPE's two forms: a list of merges, and the *ranks* of tiktoken and SentencePiece.

With ranks, any two neighbours join if they make a token, and the lowest rank goes first.

In either form, a stretch of a word that ends up as one token goes through the same steps as it
would alone, since nothing joined across its ends. So each token is only ever made of one pair: the
last to be joined when its own text is encoded. Ranks in the order of those last merges therefore
give the same tokens as the list, provided that they leave out the tokens that no merge reaches.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import pairwise

Pair = tuple[str, str]


def merges_of(scores: Mapping[str, float]) -> list[Pair]:
    """Every pair of tokens that makes a token, the best score first.

    Of equal scores SentencePiece takes the leftmost, so in a run of spaces the first token grows
    as long as it can. Preferring the longer left part does the same.
    """
    ranked = [
        (-score, -cut, token[:cut], token[cut:])
        for token, score in scores.items()
        for cut in range(1, len(token))
        if token[:cut] in scores and token[cut:] in scores
    ]
    return [(left, right) for _, _, left, right in sorted(ranked)]


@dataclass(frozen=True)
class Reach:
    """What a list of merges makes of each token's own text."""

    made: dict[str, Pair]  # the tokens that it reaches, with their last merges, in their order
    stuck: dict[str, int]  # the others of several characters, and how many parts they stay in

    @classmethod
    def of(cls, tokens: Iterable[str], merges: list[Pair]) -> "Reach":
        never = len(merges)
        rank_of = {pair: rank for rank, pair in enumerate(merges)}  # a repeat has the later rank
        last_ranks = {}
        stuck = {}
        for token in tokens:
            parts = list(token)
            while len(parts) > 1:
                ranks = [rank_of.get(pair, never) for pair in pairwise(parts)]
                best = min(ranks)
                if best == never:
                    stuck[token] = len(parts)
                    break
                place = ranks.index(best)
                parts[place : place + 2] = [parts[place] + parts[place + 1]]
                if len(parts) == 1:
                    last_ranks[token] = best
        in_order = sorted(last_ranks, key=last_ranks.__getitem__)
        return cls({token: merges[last_ranks[token]] for token in in_order}, stuck)

    def first_made_by_ranks_alone(self, tokens: Iterable[str]) -> str | None:
        """One of these that no merge reaches, but that a rank would: it stays in just two parts."""
        return next((token for token in tokens if self.stuck.get(token) == 2), None)
