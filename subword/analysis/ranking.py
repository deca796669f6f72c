"""Which tokenizers may be set against each other, and which of them is ahead."""

from dataclasses import dataclass, replace

import numpy as np

from subword.analysis.results import Findings, Result, grouped
from subword.analysis.uncertainty import ByPart, Difference, difference, length_difference, pooled

CLEARLY_MORE = 0.02  # bits per byte: about what a thousandth of the text is charged
_SAME_SIZE = 1.1
_AVERAGED = ("bits_per_byte", "loss_charge", "text_lost", "layout_lost", "case_lost")


def are_one_size(size: int, other: int) -> bool:
    return max(size, other) <= _SAME_SIZE * min(size, other)


def loses_more(result: Result, rivals: list[Result]) -> bool:
    """Whether it loses clearly more text, case and layout than the rival that loses least."""
    if result.loss_charge is None:  # a stored comparison may have only this
        return (result.text_lost or 0) > min(rival.text_lost or 0 for rival in rivals) + 0.001
    return result.loss_charge > min(rival.loss_charge or 0 for rival in rivals) + CLEARLY_MORE


@dataclass(frozen=True)
class Contest:
    """Tokenizers on one text. The charge for losses is rough, so those that lose more never win.

    Both lists start with the fewest bits or, if those were not measured, the fewest tokens.
    """

    fair: list[Result]
    lossy: list[Result]
    parts: ByPart

    @classmethod
    def of(cls, results: list[Result], parts: ByPart) -> "Contest":
        ranked = sorted(results, key=lambda result: result.bits_per_byte or result.tokens)
        lossy = [result for result in ranked if loses_more(result, ranked)]
        return cls([result for result in ranked if result not in lossy], lossy, parts)

    @property
    def leader(self) -> Result:
        return self.fair[0]

    @property
    def rivals(self) -> list[Result]:
        """Those that the leader has to beat."""
        return self.fair[1:] or self.lossy

    def against(self, rival: Result) -> Difference:
        return difference(self.parts, self.leader.tokenizer, rival.tokenizer)

    @property
    def unbeaten(self) -> list[Result]:
        """The rivals that are not clearly behind the leader."""
        gaps = map(self.against, self.rivals)
        pairs = zip(self.rivals, gaps, strict=True)
        return [rival for rival, gap in pairs if gap.is_tie or gap.bits_per_byte > 0]

    @property
    def ahead(self) -> Result | None:
        return self.leader if self.parts["bits"] and not self.unbeaten else None

    @property
    def shortest(self) -> Result | None:
        """The one that clearly needs the fewest tokens, of those that lose least."""
        least, *others = sorted(self.fair, key=lambda result: result.tokens)
        for other in others:
            _, (_, most) = length_difference(self.parts, least.tokenizer, other.tokenizer)
            if most >= 0:
                return None
        return least if others else None


def rankable(results: list[Result]) -> list[Result]:
    return [result for result in results if not result.may_have_seen]


def contests(results: list[Result], parts: ByPart) -> list[Contest]:
    """One for each size at which there are several tokenizers, the largest first."""
    by_size = sorted(grouped(rankable(results), "size_class").items(), reverse=True)
    return [Contest.of(rivals, parts) for _, rivals in by_size if len(rivals) > 1]


def on_all_texts(findings: Findings) -> tuple[list[Result], ByPart]:
    """Each tokenizer's result as if the texts were one, as far as a contest needs it."""
    texts = list(findings.parts.values())
    sizes = [sum(text["sizes"]) for text in texts]
    results = []
    for own in grouped(findings.results, "tokenizer").values():
        figures = {name: [getattr(result, name) or 0 for result in own] for name in _AVERAGED}
        means = {name: np.average(each, weights=sizes) for name, each in figures.items()}
        results.append(replace(own[0], tokens=sum(result.tokens for result in own), **means))
    return results, pooled(texts)


def best_figures(findings: Findings) -> set[tuple[str, str, str]]:
    """The text, the tokenizer and the field of each figure that is clearly the best of its size."""
    best = set()
    for text, parts in findings.parts.items():
        for contest in contests([r for r in findings.results if r.heldout == text], parts):
            shortest = contest.shortest
            winners = {
                "bits_per_byte": contest.ahead,
                "tokens_per_word": shortest,
                "bytes_per_token": shortest,
            }
            # One that stopped short of the size may be behind for that reason alone.
            fewest = min(each.vocab_size for each in contest.fair + contest.rivals)
            for field, winner in winners.items():
                if winner and are_one_size(winner.vocab_size, fewest):
                    best.add((text, winner.tokenizer, field))
    return best
