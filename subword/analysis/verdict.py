"""A comparison's verdict, in words. It claims only what is measured: `_MODEL` does better."""

import math
from collections import Counter
from collections.abc import Iterable

from subword.analysis.contenders import are_one_size
from subword.analysis.ranking import Contest, contests, on_all_texts, rankable
from subword.analysis.results import Findings, Result, grouped
from subword.analysis.uncertainty import TIE, Parts, length_difference

_MODEL = "an n-gram model predicts the held-out text"
_HOW_TO_FIT = "To see which predicts the text better, give other text as fit_on= (--fit-on)."
_NOTICEABLE = 0.0005  # a smaller share would be shown as 0.0%
_KINDS_OF_LOSS = {"text_lost": "characters", "case_lost": "case", "layout_lost": "layout"}


def verdict(findings: Findings) -> str:
    """On all the texts together, at the largest size. The others follow in brief."""
    if not findings.parts:
        return "This comparison was stored without the figures for a verdict."
    results, parts = on_all_texts(findings)
    by_size = contests(results, parts)
    if by_size:
        sentences = _in_full(by_size[0], len(grouped(results, "size_class")) > 1)
    else:
        sentences = [_without_a_contest(rankable(results), parts)]
    if not parts["bits"]:
        sentences.append(_HOW_TO_FIT)
    elif by_size:
        sentences += [f"{_at_size(contest)}{_in_brief(contest)}." for contest in by_size[1:]]
        sentences += _text_by_text(findings)
    for result in results:
        has_rivals = any(result.size_class == contest.leader.size_class for contest in by_size)
        if by_size and not has_rivals and not result.may_have_seen:
            sentences.append(f"{result.tokenizer} has no rival of its size.")
        if result.may_have_seen:
            sentences.append(
                f"{result.tokenizer} may have been trained on the held-out text, so it is not "
                "ranked."
            )
    return " ".join(filter(None, sentences))


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _names(results: Iterable[Result]) -> str:
    return listed(result.tokenizer for result in results)


def _at_size(contest: Contest) -> str:
    return f"At {contest.leader.size_class:,} entries, "


def _amount(share: float) -> str:
    return f"{abs(share):.1%} {'more' if share > 0 else 'fewer'}"


def _length(contest: Contest, rival: Result) -> str:
    share, _ = length_difference(contest.parts, contest.leader.tokenizer, rival.tokenizer)
    return f"{_amount(share)} tokens" if abs(share) >= _NOTICEABLE else "as many tokens"


def _figures(contest: Contest, rival: Result) -> str:
    leader = contest.leader
    gap = contest.against(rival)
    low, high = sorted(-end / (rival.bits_per_byte or 1) for end in gap.interval)
    if abs(gap.share) < _NOTICEABLE:
        words = f"{_MODEL} as well with {leader.tokenizer} as with {rival.tokenizer}"
    else:
        words = (
            f"{_MODEL} in {_amount(gap.share)} bits with {leader.tokenizer} than with "
            f"{rival.tokenizer}"
        )
        if math.isfinite(low) and gap.share < 0:
            words += f" (95% interval: {low:.1%} to {high:.1%})"
    words += f", and {leader.tokenizer} needs {_length(contest, rival)}"
    if not are_one_size(leader.vocab_size, rival.vocab_size):
        words += f", with {leader.vocab_size:,} entries against {rival.vocab_size:,}"
    return words


def _in_brief(contest: Contest) -> str:
    if contest.ahead:
        return f"{contest.leader.tokenizer} is ahead"
    if len(contest.fair) == 1:
        return "none is ahead"
    return f"it is a tie between {_names([contest.leader, *contest.unbeaten])}"


def _in_full(contest: Contest, has_other_sizes: bool) -> list[str]:
    leader = contest.leader.tokenizer
    start = _at_size(contest) if has_other_sizes else ""
    if not contest.parts["bits"]:
        rival = contest.rivals[0]
        length = _length(contest, rival)
        than = "as" if length.startswith("as") else "than"
        return [f"{start}{leader} needs {length} {than} {rival.tokenizer}."]

    rival = (contest.unbeaten or contest.rivals)[0]
    gap = contest.against(rival)
    low, high = gap.interval
    outcome = start + _in_brief(contest)
    if math.isinf(low):
        outcome = "There is too little held-out text to tell"
    elif not contest.ahead:
        outcome = outcome[0].upper() + outcome[1:]
    elif rival in contest.lossy:
        charged = (rival.loss_charge or 0) - (contest.leader.loss_charge or 0)
        how = "but only by" if charged > -gap.bits_per_byte else "with"
        outcome += (
            f", {how} the charge for the {_what_they_lose([rival], contest.leader)} that "
            f"{rival.tokenizer} loses"
        )
    sentences = [f"{outcome}: {_figures(contest, rival)}."]
    if gap.is_tie and not low <= 0 <= high:
        sentences.append(f"A difference under {TIE:.1%} is too small to count.")
    if contest.lossy and not (contest.ahead and rival in contest.lossy):
        lose = "lose" if len(contest.lossy) > 1 else "loses"
        lost = _what_they_lose(contest.lossy, contest.leader)
        sentences.append(
            f"{_names(contest.lossy)} {lose} {lost} that {leader} keeps, and cannot win."
        )
    elif len(contest.lossy) > 1:
        among_them = _in_brief(Contest.of(contest.lossy, contest.parts))
        sentences.append(f"Of those that lose more, {among_them}.")
    return sentences


def _what_they_lose(lossy: list[Result], leader: Result) -> str:
    kinds = [
        kind
        for field, kind in _KINDS_OF_LOSS.items()
        if any(getattr(each, field) > getattr(leader, field) + _NOTICEABLE for each in lossy)
    ]
    return listed(kinds or ["layout"])  # which adding whitespace loses too


def _without_a_contest(results: list[Result], parts: Parts) -> str:
    if len(results) > 1:
        contest = Contest.of(results, parts)
        words = "No two are of one size, so none is marked best"
        if parts["bits"]:
            words += f": {_figures(contest, contest.rivals[0])}"
        return words + "."
    if results and parts["bits"]:
        return (
            f"{results[0].tokenizer} has no rival: {_MODEL} in {results[0].bits_per_byte:.3f} bits "
            "per byte with it."
        )
    return f"{results[0].tokenizer} has no rival." if results else ""


def _text_by_text(findings: Findings) -> list[str]:
    if len(findings.parts) == 1:
        return []
    texts = grouped(findings.results, "heldout")
    winners = (contests(texts[name], parts)[0].ahead for name, parts in findings.parts.items())
    counts = Counter(winner.tokenizer if winner else "none" for winner in winners)
    outcomes = listed(f"{name} is ahead on {count}" for name, count in counts.most_common())
    return [f"Of the {len(texts)} texts taken one by one, {outcomes}."]
