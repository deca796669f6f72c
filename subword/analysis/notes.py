"""What a reader of the verdict should know, and how to get a better one."""

from collections.abc import Iterator

from subword.algorithms import usual_rivals
from subword.analysis.contenders import LEAST_IN_BYTES, Contender, learn_only_characters
from subword.analysis.heldout import HeldOut
from subword.analysis.ranking import CLEARLY_MORE
from subword.analysis.results import Result, Setup
from subword.analysis.verdict import listed
from subword.pipeline.presets import ByteLevelTokenizer


def notes(
    setup: Setup, trained: list[Contender], given: list[Contender], texts: list[HeldOut]
) -> Iterator[str]:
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
    lines = [text.lines for text in texts]
    if learn_only_characters(trained, lines):
        yield (
            "Each CJK character is a word of its own here, so no token can join two. To let them, "
            "give --no-split-cjk, or pre_tokenizer=BasicTokenizer(tokenize_chinese_chars=False)."
        )
    elif learn_only_characters(trained[:1], lines):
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
