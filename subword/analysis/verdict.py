"""A comparison's verdict and its notes. They claim only what `_MODEL` says is measured."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator

from subword.algorithms import usual_rivals
from subword.analysis.contenders import LEAST_IN_BYTES, Contender, learn_only_characters
from subword.analysis.heldout import HeldOut
from subword.analysis.ranking import (
    CLEARLY_MORE,
    Contest,
    are_one_size,
    contests,
    on_all_texts,
    rankable,
)
from subword.analysis.results import Findings, Result, Setup, grouped
from subword.analysis.uncertainty import TIE, ByPart, length_difference
from subword.pipeline.presets import ByteLevelTokenizer

_MODEL = "an n-gram model predicts the held-out text"
_HOW_TO_FIT = "To see which predicts the text better, give other text as fit_on= (--fit-on)."
_MAY_NOT_HOLD = "A lead of a few percent may not hold in a real model."
_SMALL_LEAD = 0.05  # small transformers did not bear out leads of up to 4%: see docs/prediction.md
_NOTICEABLE = 0.0005  # a smaller share would be shown as 0.0%
_KINDS_OF_LOSS = {"text_lost": "characters", "case_lost": "case", "layout_lost": "layout"}


def verdict(findings: Findings) -> str:
    """A sentence or two, on all the texts together and at the largest size."""
    if not findings.parts:
        return "This comparison was stored without the figures for a verdict."
    results, parts = on_all_texts(findings)
    by_size = contests(results, parts)
    if by_size:
        start = _at_sizes(by_size[:1]) if len(grouped(results, "size_class")) > 1 else ""
        sentences = list(_in_full(by_size[0], start))
    else:
        sentences = [_without_a_contest(rankable(results), parts)]
    if not parts["bits"]:
        sentences.append(_HOW_TO_FIT)
    return " ".join(sentences)


def details(findings: Findings) -> Iterator[str]:
    """What the verdict leaves out: those that it passes over, the other sizes and single texts."""
    results, parts = on_all_texts(findings)
    by_size = contests(results, parts)
    contested = {contest.leader.size_class for contest in by_size}
    for result in results:
        name = result.tokenizer
        if result.may_have_seen:
            yield f"{name} may have been trained on the held-out text, so it is not ranked."
        elif by_size and result.size_class not in contested:
            yield f"{name} has no rival of its size."
    if not (by_size and parts["bits"]):
        return

    largest, *smaller = by_size
    if largest.lossy and len(largest.fair) > 1:
        yield _cannot_win(largest)
    elif len(largest.lossy) > 1:
        yield f"Of those that lose more, {_outcome(Contest.of(largest.lossy, parts))}."
    yield from _size_by_size(smaller)
    yield from _text_by_text(findings)
    if any(map(_has_a_small_lead, smaller)) and not _has_a_small_lead(largest):
        yield _MAY_NOT_HOLD


def caveats(
    setup: Setup, trained: list[Contender], given: list[Contender], texts: list[HeldOut]
) -> Iterator[str]:
    """What a reader of the verdict should know."""
    if setup.leaked_lines:
        yield (
            "Lines that were left out of training, since they are in the held-out text too: "
            f"{setup.leaked_lines:,}."
        )
    if unknown := [contender.name for contender in given if not contender.may_have_seen]:
        yield (
            f"It cannot be told whether the held-out text was used to train {listed(unknown)}. A "
            "tokenizer that has seen it looks better than it is."
        )
    if learn_only_characters(trained, texts):
        yield (
            "Each CJK character is a word of its own here, so no token can join two. To let them, "
            "give --no-split-cjk, or pre_tokenizer=BasicTokenizer(tokenize_chinese_chars=False)."
        )
    elif learn_only_characters(trained[:1], texts):
        yield (
            f"To {trained[0].family}, as to BERT, each CJK character is a word of its own, so no "
            "token joins two. On byte-level words or Metaspace's, tokens can."
        )
    if setup.fit_on and len(texts) == 1 and texts[0].has_few_documents:
        yield (
            "The held-out text has few documents, so the intervals come from stretches of it. On "
            "other documents the difference may lie outside them."
        )


def advice_on_words(trained: list[Contender], results: list[Result]) -> Iterator[str]:
    """If they lose text, and each could be trained on byte-level words instead."""
    able = usual_rivals(ByteLevelTokenizer())
    names = {contender.name for contender in trained}
    charges = [result.loss_charge or 0 for result in results if result.tokenizer in names]
    are_able = all(each.family in able and each.size_class >= LEAST_IN_BYTES for each in trained)
    if are_able and max(charges, default=0) > CLEARLY_MORE:
        yield (
            "To compare the algorithms on the same words, with nothing lost, give --byte-level, or "
            "pre_tokenizer=ByteLevelTokenizer()."
        )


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
    is_one_size = leader.size_class == rival.size_class
    ours = leader.family if is_one_size else leader.tokenizer
    theirs = rival.family if is_one_size else rival.tokenizer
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
    if _has_a_small_lead(contest):
        yield _MAY_NOT_HOLD
    elif len(contest.fair) == 1 and not contest.ahead:
        yield _cannot_win(contest)
    elif gap.is_tie and not low <= 0 <= high:
        yield f"A difference under {TIE:.1%} is too small to count."


def _has_a_small_lead(contest: Contest) -> bool:
    return bool(contest.ahead) and -contest.against(contest.rivals[0]).share < _SMALL_LEAD


def _cannot_win(contest: Contest) -> str:
    lose = "lose" if len(contest.lossy) > 1 else "loses"
    lost = _what_is_lost(contest)
    leader = contest.leader.family
    return f"{_names(contest.lossy)} {lose} {lost} that {leader} keeps, and cannot win."


def _what_is_lost(contest: Contest) -> str:
    kinds = [
        kind
        for field, kind in _KINDS_OF_LOSS.items()
        if max(getattr(each, field) for each in contest.lossy)
        > getattr(contest.leader, field) + _NOTICEABLE
    ]
    return listed(kinds or ["layout"])  # which adding whitespace loses too


def _without_a_contest(results: list[Result], parts: ByPart) -> str:
    if not results:
        return "None is ranked, since each may have been trained on the held-out text."
    if len(results) > 1:
        words = "No two are of one size, so none is marked best"
        if parts["bits"]:
            contest = Contest.of(results, parts)
            words += f": {_figures(contest, contest.rivals[0])}"
    else:
        words = f"{results[0].tokenizer} has no rival"
        if parts["bits"]:
            words += f": {_MODEL} in {results[0].bits_per_byte:.3f} bits per byte with it"
    return f"{words}."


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
