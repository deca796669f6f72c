"""What an audit found, and how it is told: examples of each kind, and what to do about them."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rich.console import RenderableType

from subword.analysis import audit_reach, audit_words
from subword.analysis.shown import Shown, heading, readable, spaced, table, text
from subword.pipeline.spelling import BYTES, PLAIN
from subword.stored.pickles import PickledFields

RARE_BELOW = 5
_EXAMPLES = 8
_LONGEST_EXAMPLE = 32  # characters
_REASONS = {
    audit_words.SPLIT: "always split apart",
    audit_words.NORMALISED: "changed by normalising",
    audit_words.ADDED: "cut by an added token",
    audit_words.NOT_UTF8: "in no valid UTF-8",
    audit_reach.NEVER_MERGED: "never reached by merges",
    audit_reach.OUTSCORED: "outscored by their parts",
    audit_reach.TOO_LONG: "longer than a word may be",
    audit_reach.DUPLICATE: "listed again under a later id",
    audit_reach.EMPTY: "empty",
}
_ON_UNREACHABLE = (
    "No text gives these, so a model never learns them as input. Keep them out of what it "
    "generates, or drop them with subword.trim (subword trim) and a corpus."
)
_ADVICE = {
    "start one character": "The start of one character is a short way to spell rare ones. "
    "Keep those.",
    "cut across characters": "Entries that cut across characters split the same character in "
    "several ways, and make it easier to generate broken UTF-8. To be rid of them, train anew: "
    "by default, no such entry is learnt.",
    "dead": "Dead entries serve nothing in this corpus. If it is like the model's training text, "
    "and large, the model has hardly learnt them, and they can make it misbehave. "
    "subword.trim (subword trim) drops them, unless they are added tokens.",
    "characters": "Other text may need these characters, and without them it is unknown, unless "
    "bytes can spell it. subword.trim (subword trim) keeps those that its corpus has.",
    "steps": "Steps never come out here, but BPE merges them into longer entries that do. Keep "
    "them: without its steps, an entry cannot be made.",
    "rare": "A model learns little of an entry that it seldom sees. If this is all its text, train "
    "with a smaller vocab_size (--vocab-size), or trim to one.",
    "rare, but steps": "The steps are merged into longer entries that this corpus uses. Keep them.",
}


@dataclass(frozen=True, repr=False)
class Audit(Shown, PickledFields):
    """What `audit` found, as sorted lists of ids. It prints with examples and advice.

    An entry may be in several lists, unless it is `reserved`. Without a corpus, the lists from
    `unused` to `counts` are empty.

    Args:
        tokens: Every entry, by id.
        in_bytes: Whether they are spelt in bytes.
        reserved: Special tokens, spare tokens and single bytes, which are in no other list.
        unreachable: Entries that no text can give. Each is proved.
        reasons: For each of those, why, in a word or two.
        partial_characters: Byte-level entries that hold part of a character.
        mixed: Those of them that are anything but the first bytes of one character.
        unused: Entries that the corpus never gives, and so the unreachable ones too.
        rare: Entries that it gives, but fewer than `rare_below` times.
        single_document: Entries that only one of its documents needs.
        steps: Unused or rare entries that BPE merges into longer ones that the corpus uses.
        counts: How often the corpus gives each entry, by id.
        documents: The number of the corpus's documents; 0 without a corpus.
        rare_below: The count from which an entry is not rare.
    """

    tokens: list[str]
    in_bytes: bool
    reserved: list[int]
    unreachable: list[int]
    reasons: dict[int, str]
    partial_characters: list[int]
    mixed: list[int]
    unused: list[int] = field(default_factory=list)
    rare: list[int] = field(default_factory=list)
    single_document: list[int] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    documents: int = 0
    rare_below: int = RARE_BELOW

    def __repr__(self) -> str:
        kinds = ["unreachable", "partial_characters"]
        if self.documents:
            kinds += ["unused", "rare", "single_document"]
        found = ", ".join(f"{len(getattr(self, kind)):,} {kind}" for kind in kinds)
        return f"<Audit of {len(self.tokens):,} entries: {found}>"

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain data."""
        return {name: copy.copy(value) for name, value in self.plain_values().items()}

    def tables(self) -> Iterator[RenderableType]:
        totals = {"entries": len(self.tokens), "special, spare or bytes": len(self.reserved)}
        if self.documents:
            totals |= {"documents": self.documents, "tokens in them": sum(self.counts)}
        yield table(["", ""], [(name, f"{number:,}") for name, number in totals.items()], [1])

        by_reason: dict[str, list[int]] = {name: [] for name in _REASONS.values()}
        for id_, reason in self.reasons.items():
            by_reason[_REASONS[reason]].append(id_)
        yield from _section(self, "Unreachable", by_reason)
        if self.unreachable:
            yield text(_ON_UNREACHABLE)

        if self.in_bytes:
            mixed, starts = _parted(self.partial_characters, self.mixed)
            groups = {"start one character": starts, "cut across characters": mixed}
            yield from _section(self, "Partial characters", groups)
        if not self.documents:
            yield heading("Unused and rare entries")
            yield text("To find those, and the entries of a single document, give a corpus too.")
            return

        unreachable, others = _parted(self.unused, self.unreachable)
        steps, dead = _parted(others, self.steps)
        single = [id_ for id_ in dead if len(self.tokens[id_].removeprefix("##")) == 1]
        characters, dead = _parted(dead, single)
        groups = {
            "dead": dead,
            "characters": characters,
            "steps": steps,
            "unreachable": unreachable,
        }
        yield from _section(self, "Unused in this corpus", groups)

        steps, others = _parted(self.rare, self.steps)
        groups = {"rare": others, "rare, but steps": steps}
        yield from _section(self, f"Rare, with fewer than {self.rare_below:,} uses", groups)
        yield from _single_document(self)


def _title(title: str, count: int, found: Audit) -> RenderableType:
    if not count:
        return heading(f"{title}: none")
    share = count / len(found.tokens)
    in_percent = f"{share:.1%}" if share >= 0.001 else "under 0.1%"
    return heading(f"{title}: {count:,} ({in_percent})")


def _example(id_: int, found: Audit) -> str:
    """With escapes for what would show as nothing, or as a space."""
    shown = readable(found.tokens[id_], BYTES if found.in_bytes else PLAIN)
    if len(shown) > _LONGEST_EXAMPLE:
        shown = shown[: _LONGEST_EXAMPLE - 1] + "…"
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in shown) or f"(id={id_})"


def _section(found: Audit, title: str, groups: dict[str, list[int]]) -> Iterator[RenderableType]:
    """A row for each group that has entries, with examples from all over it, and then advice."""
    groups = {name: ids for name, ids in groups.items() if ids}
    yield _title(title, sum(map(len, groups.values())), found)
    rows = []
    for name, ids in groups.items():
        shown = min(len(ids), _EXAMPLES)
        spread = [ids[number * len(ids) // shown] for number in range(shown)]
        rows.append([name, f"{len(ids):,}", spaced(_example(id_, found) for id_ in spread)])
    if rows:
        yield table(["", "", ""], rows, [1])
    yield from (text(_ADVICE[name]) for name in groups if name in _ADVICE)


def _parted(ids: Sequence[int], others: Sequence[int]) -> tuple[list[int], list[int]]:
    """Those that are among `others`, and the rest."""
    among = set(others)
    return [id_ for id_ in ids if id_ in among], [id_ for id_ in ids if id_ not in among]


def _single_document(found: Audit) -> Iterator[RenderableType]:
    if found.documents == 1:
        yield heading("From a single document")
        yield text(
            "The corpus is one document, so this cannot be told. If each line is a text of its "
            'own, read it with Corpus(..., documents="lines") (--documents lines).'
        )
        return
    yield _title("From a single document", len(found.single_document), found)
    if not found.single_document:
        return
    most_used = sorted(found.single_document, key=lambda id_: -found.counts[id_])[:_EXAMPLES]
    rows = [[spaced([_example(id_, found)]), id_, f"{found.counts[id_]:,}"] for id_ in most_used]
    yield table(["most used", "id", "uses"], rows, [1, 2])
    yield text(
        "If the tokenizer was trained on this corpus, it has learnt these from one document, and "
        "shows them to anyone who has it. Look for names and secrets. To learn only what "
        "documents share, train with min_documents=2 (--min-documents 2)."
    )
