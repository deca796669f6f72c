"""What the terminal and the page both show: columns, marks, and the sentences that explain them."""

from collections.abc import Callable
from typing import Any, NamedTuple

from subword.analysis.losses import Loss
from subword.analysis.results import Findings, Result, Setup, grouped

CLEARLY_MORE = 0.001  # of the text's characters
LOSSY_MARK = "†"
LOSSY_NOTE = (
    f"{LOSSY_MARK} loses clearly more of this text than another tokenizer does. Dropping text "
    "saves tokens, so the best length is chosen among the others."
)
_LOSS_BESIDE_A_COST = 0.01
_TEXTS_WITH_ALL_EXAMPLES = 2


def loses_more(result: Result, rivals: list[Result]) -> bool:
    """Whether it loses clearly more text than the rival that loses least."""
    return (result.text_lost or 0) > min(rival.text_lost or 0 for rival in rivals) + CLEARLY_MORE


class Column(NamedTuple):
    field: str
    title: str
    show: Callable[[Any], str]
    meaning: str
    best: Callable[..., Any] | None = None
    gains_by_loss: bool = False  # deleting text improves it

    def cell(self, result: Result) -> str:
        value = getattr(result, self.field)
        return "-" if value is None else self.show(value)

    def is_best(self, result: Result, rivals: list[Result]) -> bool:
        """As shown: a lead that rounding hides is not marked."""
        if self.best is None or len({self.cell(rival) for rival in rivals}) == 1:
            return False
        fair = [rival for rival in rivals if not (self.gains_by_loss and loses_more(rival, rivals))]
        best = self.best(getattr(rival, self.field) for rival in fair)
        return result in fair and self.cell(result) == self.show(best)


def _lost_share(share: float) -> str:
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


_COLUMNS = (
    Column("vocab_size", "entries", "{:,}".format, "The size of the vocabulary."),
    Column("text_lost", "text lost", _lost_share,
           "Characters, spaces and case aside, that encoding and decoding do not return.", min),
    Column("tokens_per_word", "tokens / word", "{:.3f}".format,
           "Fewer means shorter inputs. The words are the same for every tokenizer.", min, True),
    Column("bytes_per_token", "bytes / token", "{:.2f}".format, "Of UTF-8 text.", max, True),
    Column("shared_words_split", "words split", "{:.1%}".format,
           "Those same words that lie in several tokens.", min, True),
    Column("unknown_rate", "unknown", "{:.2%}".format,
           "Tokens that are the unknown token.", min, True),
    Column("vocabulary_use", "vocab used", "{:.1%}".format, "Entries that occur in the text."),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}".format, "How evenly entries are used."),
    Column("length_percentiles", "length 50/95/99%", lambda p: f"{p[50]}/{p[95]}/{p[99]}",
           "Tokens in a line, by percentile."),
    Column("boundary_f1", "morph. F1", "{:.3f}".format, "Cuts that agree with morphemes.", max),
    Column("training_seconds", "train s", "{:.2f}".format, "Seconds to count and train."),
)  # fmt: skip


def columns_for(results: list[Result]) -> list[Column]:
    """Those that have a figure."""
    return [c for c in _COLUMNS if any(getattr(result, c.field) is not None for result in results)]


def marked_name(result: Result, rivals: list[Result]) -> str:
    return f"{result.tokenizer} {LOSSY_MARK}" if loses_more(result, rivals) else result.tokenizer


def any_loses_more(findings: Findings) -> bool:
    texts = grouped(findings.results, "heldout").values()
    return any(loses_more(result, rivals) for rivals in texts for result in rivals)


def has_costs(findings: Findings) -> bool:
    return findings.results[0].relative_cost is not None


def cost_note(findings: Findings) -> str:
    if findings.not_parallel:
        return (
            f"The texts are not parallel: {findings.not_parallel}. So this compares tokens per "
            "byte, which also depends on what each says and on its script. To see what the same "
            "content costs, hold out translations of one text."
        )
    return (
        "The texts look parallel, line for line, so this is what the same content costs: a text's "
        "tokens over those of the same tokenizer's cheapest text."
    )


def loss_beside_cost(result: Result) -> str:
    """A text that is thrown away is cheap, so its cost never stands alone."""
    lost = result.text_lost or 0
    return f"{lost:.0%} lost" if lost >= _LOSS_BESIDE_A_COST else ""


def grouped_losses(findings: Findings) -> list[tuple[str, str, list[Loss]]]:
    """A text, the tokenizers that lose it in the same way, and their examples."""
    texts = grouped(findings.losses, "heldout")
    found = []
    for heldout, losses in texts.items():
        alike: dict[Any, list[list[Loss]]] = {}
        for examples in grouped(losses, "tokenizer").values():
            shown = examples if len(texts) <= _TEXTS_WITH_ALL_EXAMPLES else examples[:1]
            alike.setdefault(tuple((x.original, x.returned) for x in shown), []).append(shown)
        for group in alike.values():
            found.append((heldout, ", ".join(each[0].tokenizer for each in group), group[0]))
    return found


def setup_in_words(setup: Setup) -> list[tuple[str, str]]:
    """What was compared, as labels and sentences."""
    facts = []
    if setup.corpus is not None:
        size = f", {_size(setup.corpus_bytes)}" if setup.corpus_bytes else ""
        facts.append(("corpus", setup.corpus + size))
        facts.append(("sizes", " / ".join(f"{size:,}" for size in setup.vocab_sizes)))
    facts.append(("held out", setup.heldout))
    if setup.morphemes:
        facts.append(("morphemes", setup.morphemes))
    return [*facts, *setup.settings.items(), ("version", f"subword {setup.version}")]


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size:,} bytes"
