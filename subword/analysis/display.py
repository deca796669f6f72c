"""Showing a comparison: what the terminal and the page share, and then the terminal's tables."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from subword.analysis.metrics import Loss
from subword.analysis.ranking import best_figures, loses_more
from subword.analysis.results import Findings, Result, Setup, grouped
from subword.analysis.shown import WIDE, heading, table, text
from subword.analysis.splits import Piece
from subword.analysis.verdict import listed, verdict

LOSSY_MARK = "†"
SEEN_MARK = "‡"
_LOSSY_NOTE = (
    f"{LOSSY_MARK} loses clearly more of this text, its case or its layout than another tokenizer "
    "does. That saves tokens, so it is never marked best beside one that keeps more."
)
_SEEN_NOTE = f"{SEEN_MARK} may have been trained on the held-out text, so it is never marked best."
_LARGE_LOSSES = {"text_lost": (0.01, "characters"), "layout_lost": (0.1, "whitespace")}
_LOSS_BESIDE_A_COST = 0.01
_TEXTS_WITH_ALL_EXAMPLES = 2
_SAME_FOR_ALL_TEXTS = ("boundary_f1", "training_seconds")


class Column(NamedTuple):
    field: str
    title: str
    show: Callable[[Any], str]
    meaning: str

    def cell(self, result: Result) -> str:
        value = getattr(result, self.field)
        return "-" if value is None else self.show(value)


def _lost_share(share: float) -> str:
    return "<0.01%" if 0 < share < 0.00005 else f"{share:.2%}"


_COLUMNS = (
    Column("vocab_size", "entries", "{:,}".format, "The size of the vocabulary."),
    Column(
        "bits_per_byte",
        "bits / byte",
        "{:.3f}".format,
        "What an n-gram model over the ids needs for the text, with the charge. Fewer is ahead.",
    ),
    Column(
        "loss_charge",
        "loss charge",
        "{:.3f}".format,
        "The bits per byte that it takes to put back what is lost.",
    ),
    Column(
        "text_lost",
        "text lost",
        _lost_share,
        "Characters, spaces and case aside, that encoding and decoding do not return.",
    ),
    Column("layout_lost", "layout lost", _lost_share, "Whitespace that does not come back."),
    Column("case_lost", "case lost", "{:.0%}".format, "Capitals that come back in another case."),
    Column(
        "tokens_per_word",
        "tokens / word",
        "{:.3f}".format,
        "Fewer means shorter inputs. The words are the same for every tokenizer.",
    ),
    Column("bytes_per_token", "bytes / token", "{:.2f}".format, "Of UTF-8 text."),
    Column(
        "shared_words_split",
        "words split",
        "{:.1%}".format,
        "Those same words that lie in several tokens.",
    ),
    Column("unknown_rate", "unknown", "{:.2%}".format, "Tokens that are the unknown token."),
    Column("vocabulary_use", "vocab used", "{:.1%}".format, "Entries that occur in the text."),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}".format, "How evenly entries are used."),
    Column(
        "length_percentiles",
        "length 50/95/99%",
        lambda p: f"{p[50]}/{p[95]}/{p[99]}",
        "Tokens in a line, by percentile.",
    ),
    Column("boundary_f1", "morph. F1", "{:.3f}".format, "Cuts that agree with morphemes."),
    Column("training_seconds", "train s", "{:.2f}".format, "Seconds to count and train."),
)


def columns_for(results: list[Result]) -> list[Column]:
    """Those that have a figure."""
    return [c for c in _COLUMNS if any(getattr(result, c.field) is not None for result in results)]


def marked_name(result: Result, rivals: list[Result]) -> str:
    name = result.tokenizer
    if loses_more(result, rivals):
        name += f" {LOSSY_MARK}"
    if result.may_have_seen:
        name += f" {SEEN_MARK}"
    return name


def footnotes(findings: Findings) -> list[str]:
    """What the marks beside the names mean."""
    texts = grouped(findings.results, "heldout").values()
    notes = []
    if any(loses_more(result, rivals) for rivals in texts for result in rivals):
        notes.append(_LOSSY_NOTE)
    if any(result.may_have_seen for result in findings.results):
        notes.append(_SEEN_NOTE)
    return notes


def is_large_loss(result: Result, field: str) -> bool:
    return field in _LARGE_LOSSES and (getattr(result, field) or 0) >= _LARGE_LOSSES[field][0]


def large_losses(findings: Findings) -> list[str]:
    """A sentence for each kind, also if all tokenizers lose alike."""
    sentences = []
    for field, (_, what) in _LARGE_LOSSES.items():
        large = [result for result in findings.results if is_large_loss(result, field)]
        if large:
            families = list(grouped(large, "family"))
            shares = {f"{getattr(result, field):.0%}" for result in large}
            worst = max(large, key=lambda result: getattr(result, field))
            share = f"{getattr(worst, field):.0%}"
            amount = share if len(shares) == 1 else f"up to {share}"
            lose = "lose" if len(families) > 1 else "loses"
            where = f" of {worst.heldout}" if has_costs(findings) else ""
            sentences.append(f"{listed(families)} {lose} {amount} of the {what}{where}.")
    return sentences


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
    if setup.fit_on:
        facts.append(("n-gram model", f"fitted on {_size(setup.fit_bytes)} of {setup.fit_on}"))
    if setup.morphemes:
        facts.append(("morphemes", setup.morphemes))
    return [*facts, *setup.settings.items(), ("version", f"subword {setup.version}")]


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size:,} bytes"


def _token(piece: Piece) -> Text:
    if piece.is_unknown:
        return text(piece.text, "red")
    return text(piece.text, "" if piece.starts_word else "cyan")


def _tokens(pieces: list[Piece]) -> Text:
    return Text(" ").join(map(_token, pieces))


def _figure(column: Column, result: Result, best: set[tuple[str, str, str]]) -> Text:
    if (result.heldout, result.tokenizer, column.field) in best:
        return text(column.cell(result), "bold green")
    return text(column.cell(result), "bold red" if is_large_loss(result, column.field) else "")


def _figures(
    results: list[Result], columns: list[Column], best: set[tuple[str, str, str]], width: int
) -> list[Table]:
    """As many tables as it takes to show every column whole."""
    names = [marked_name(result, results) for result in results]
    names_width = max(text(name).cell_len for name in ["tokenizer", *names])
    groups: list[dict[str, list[Text]]] = [{}]  # for each table, its cells by their column's title
    used = names_width
    for column in columns:
        title = re.sub(r" (?=[^ ]+$)", "\n", column.title)
        cells = [_figure(column, result, best) for result in results]
        needed = 3 + max(*map(len, title.split("\n")), *map(len, cells))
        if groups[-1] and used + needed > width:
            groups.append({})
            used = names_width
        groups[-1][title] = cells
        used += needed
    tables = []
    for group in groups:
        body = zip(names, *group.values(), strict=True)
        tables.append(table(["tokenizer", *group], body, range(1, len(group) + 1)))
    return tables


def _costs(findings: Findings) -> list[RenderableType]:
    def cell(result: Result) -> str:
        lost = loss_beside_cost(result)
        cost = f"{result.relative_cost:.2f}×"
        return f"({lost}) {cost}" if lost else cost

    texts = grouped(findings.results, "heldout")
    names = list(grouped(findings.results, "tokenizer"))
    body = [(name, *map(cell, results)) for name, results in texts.items()]
    return [
        heading("Cost of each text, against the cheapest"),
        text(cost_note(findings), "dim"),
        table(["text", *names], body, range(1, len(names) + 1)),
    ]


def _losses(findings: Findings) -> list[RenderableType]:
    body = []
    for heldout, names, (first, *others) in grouped_losses(findings):
        body.append((heldout, names, first.original, first.returned, first.note))
        body += [("", "", loss.original, loss.returned, loss.note) for loss in others]
    headers = ["text", "tokenizer", "written", "comes back as", "lost"]
    return [heading("Text that is lost"), table(headers, body)]


def comparison_tables(
    findings: Findings, width: int = WIDE, with_warnings: bool = False
) -> list[RenderableType]:
    """A terminal has had the warnings already."""
    remarks = [text(sentence, "bold red") for sentence in large_losses(findings)]
    if with_warnings:
        remarks += [text(f"Warning: {message}") for message in findings.warnings]
    remarks += [text(note, "dim") for note in findings.notes]
    parts: list[RenderableType] = []
    if findings.parts:
        parts.append(text(verdict(findings), "bold"))
    if parts and remarks:
        parts.append(Text(""))
    parts += remarks
    best = best_figures(findings)
    columns = columns_for(findings.results)
    for name, results in grouped(findings.results, "heldout").items():
        parts.append(heading(f"{name}: {results[0].lines:,} lines, {results[0].words:,} words"))
        for number, figures in enumerate(_figures(results, columns, best, width)):
            if number:
                parts.append(Text(""))
            parts.append(figures)
        columns = [column for column in columns if column.field not in _SAME_FOR_ALL_TEXTS]
    for note in footnotes(findings):
        parts += [Text(""), text(note, "dim")]
    if has_costs(findings):
        parts += _costs(findings)
    if findings.losses:
        parts += _losses(findings)
    if findings.overlaps:
        body = [(f"{o.first} and {o.second}", f"{o.share:.1%}") for o in findings.overlaps]
        parts += [heading("Vocabulary overlap"), table(["", ""], body, [1])]
    if findings.disagreements:
        names = list(findings.disagreements[0].pieces)
        words = [
            (d.word, f"{d.count:,}", *map(_tokens, d.pieces.values()))
            for d in findings.disagreements
        ]
        parts += [
            heading("Frequent words split differently"),
            table(["word", "count", *names], words, [1]),
        ]
    for example in findings.examples:
        splits = [(name, len(pieces), _tokens(pieces)) for name, pieces in example.pieces.items()]
        parts += [heading(example.text), table(["", "", ""], splits, [1])]
    if findings.setup:
        parts += [heading("What was compared"), table(["", ""], setup_in_words(findings.setup))]
    return parts
