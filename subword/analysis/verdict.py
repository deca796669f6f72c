"""A comparison's verdict, in words. It claims only what is measured, which `_MODEL` says."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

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
        start = _at_sizes(by_size[:1]) if len(grouped(results, "size_class")) > 1 else ""
        sentences = list(_in_full(by_size[0], start))
    else:
        sentences = list(_without_a_contest(rankable(results), parts))
    if not parts["bits"]:
        sentences.append(_HOW_TO_FIT)
    elif by_size:
        sentences += _size_by_size(by_size[1:])
        sentences += _text_by_text(findings)
    contested = {contest.leader.size_class for contest in by_size}
    for result in results:
        if result.may_have_seen:
            sentences.append(
                f"{result.tokenizer} may have been trained on the held-out text, so it is not "
                "ranked."
            )
        elif by_size and result.size_class not in contested:
            sentences.append(f"{result.tokenizer} has no rival of its size.")
    return " ".join(sentences)


def listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _names(results: Iterable[Result]) -> str:
    return listed(sorted(result.family for result in results))


def _at_sizes(by_size: list[Contest]) -> str:
    return f"At {listed(f'{contest.leader.size_class:,}' for contest in by_size)} entries, "


def _amount(share: float) -> str:
    return f"{abs(share):.1%} {'more' if share > 0 else 'fewer'}"


def _length(contest: Contest, rival: Result) -> float:
    return length_difference(contest.parts, contest.leader.tokenizer, rival.tokenizer)[0]


def _figures(contest: Contest, rival: Result) -> str:
    """The leader's bits and tokens, against the rival's."""
    leader = contest.leader
    ours, theirs = leader.family, rival.family
    if leader.size_class != rival.size_class:
        ours, theirs = leader.tokenizer, rival.tokenizer
    gap = contest.against(rival)
    if abs(gap.share) < _NOTICEABLE:
        words = f"{_MODEL} as well with {ours} as with {theirs}"
    else:
        words = f"{_MODEL} in {_amount(gap.share)} bits with {ours} than with {theirs}"
        low, high = sorted(-end / (rival.bits_per_byte or 1) for end in gap.interval)
        if math.isfinite(low) and gap.share < 0:
            words += f" (95% interval: {low:.1%} to {high:.1%})"
    length = _length(contest, rival)
    words += f", using {_amount(length) if abs(length) >= _NOTICEABLE else 'as many'} tokens"
    if not are_one_size(leader.vocab_size, rival.vocab_size):
        words += f" and {leader.vocab_size:,} entries against {rival.vocab_size:,}"
    return words


def _outcome(contest: Contest) -> str:
    leader = contest.leader
    rival = contest.rivals[0]
    if len(contest.fair) > 1 and contest.ahead:
        return f"{leader.family} is ahead"
    if len(contest.fair) > 1:
        return f"it is a tie between {_names([leader, *contest.unbeaten])}"
    if not contest.ahead:
        return "none is ahead"
    charged = (rival.loss_charge or 0) - (leader.loss_charge or 0)
    how = "but only by" if charged > -contest.against(rival).bits_per_byte else "with"
    return f"{leader.family} is ahead, {how} the charge for lost {_what_is_lost(contest)}"


def _in_full(contest: Contest, start: str) -> Iterator[str]:
    leader = contest.leader.family
    if not contest.parts["bits"]:
        rival = contest.rivals[0]
        length = _length(contest, rival)
        amount = f"{_amount(length)} tokens than" if length else "as many tokens as"
        yield f"{start}{leader} needs {amount} {rival.family}."
        return

    rival = (contest.unbeaten or contest.rivals)[0]
    gap = contest.against(rival)
    low, high = gap.interval
    outcome = start + _outcome(contest)
    if math.isinf(low):
        outcome = "There is too little held-out text to tell"
    elif not contest.ahead:  # it does not start with a name
        outcome = outcome[0].upper() + outcome[1:]
    yield f"{outcome}: {_figures(contest, rival)}."
    if gap.is_tie and not low <= 0 <= high:
        yield f"A difference under {TIE:.1%} is too small to count."
    if contest.lossy and (len(contest.fair) > 1 or not contest.ahead):
        lose = "lose" if len(contest.lossy) > 1 else "loses"
        lost = _what_is_lost(contest)
        yield f"{_names(contest.lossy)} {lose} {lost} that {leader} keeps, and cannot win."
    elif len(contest.lossy) > 1:
        yield f"Of those that lose more, {_outcome(Contest.of(contest.lossy, contest.parts))}."


def _what_is_lost(contest: Contest) -> str:
    kinds = [
        kind
        for field, kind in _KINDS_OF_LOSS.items()
        if max(getattr(each, field) for each in contest.lossy)
        > getattr(contest.leader, field) + _NOTICEABLE
    ]
    return listed(kinds or ["layout"])  # which adding whitespace loses too


def _without_a_contest(results: list[Result], parts: Parts) -> Iterator[str]:
    if len(results) > 1:
        words = "No two are of one size, so none is marked best"
        if parts["bits"]:
            contest = Contest.of(results, parts)
            words += f": {_figures(contest, contest.rivals[0])}"
        yield f"{words}."
    elif results:
        words = f"{results[0].tokenizer} has no rival"
        if parts["bits"]:
            words += f": {_MODEL} in {results[0].bits_per_byte:.3f} bits per byte with it"
        yield f"{words}."


def _size_by_size(by_size: list[Contest]) -> Iterator[str]:
    alike: dict[str, list[Contest]] = {}
    for contest in by_size:
        alike.setdefault(_outcome(contest), []).append(contest)
    for outcome, group in alike.items():
        yield f"{_at_sizes(group)}{outcome}."


def _text_by_text(findings: Findings) -> Iterator[str]:
    texts = grouped(findings.results, "heldout")
    if len(texts) > 1:
        leads = (contests(texts[name], parts)[0].ahead for name, parts in findings.parts.items())
        counts = Counter(lead.tokenizer if lead else "none" for lead in leads)
        outcomes = listed(f"{name} is ahead on {count}" for name, count in counts.most_common())
        yield f"Of the {len(texts)} texts taken one by one, {outcomes}."
