"""Findings as terminal tables. Users' text is never read as markup or as terminal codes."""

import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from subword.analysis import display
from subword.analysis.results import Findings, Result, grouped
from subword.analysis.splits import Piece
from subword.terminal import printable

_WIDE = 160
_SAME_FOR_ALL_TEXTS = ("boundary_f1", "training_seconds")


def text(value: Any, style: str = "") -> Text:
    return value if isinstance(value, Text) else Text(printable(str(value)), style)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[Any]], right: Iterable[int] = ()
) -> Table:
    """`right` numbers the columns of figures. With no header that says anything, none is shown."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers))
    for number, header in enumerate(headers):
        is_figure = number in right
        lines = Text("\n").join(text(line) for line in header.split("\n"))
        made.add_column(lines, justify="right" if is_figure else "left", overflow="fold")
    for row in rows:
        made.add_row(*map(text, row))
    return made


def heading(title: str) -> Text:
    return Text("\n") + text(title, "bold")


def tokens(pieces: list[Piece]) -> Text:
    styles = ("red" if p.is_unknown else "" if p.starts_word else "cyan" for p in pieces)
    return Text(" ").join(text(p.text, style) for p, style in zip(pieces, styles, strict=True))


def _figures(results: list[Result], columns: list[display.Column], width: int) -> list[Table]:
    """As many tables as it takes to show every column whole."""
    groups: list[list[list[Text]]] = [[]]
    labels = [display.marked_name(result, results) for result in results]
    used = names = max(text(name).cell_len for name in ["tokenizer", *labels])
    for column in columns:
        title = re.sub(r" (?=[^ ]+$)", "\n", column.title)
        cells = [text(column.cell(r), "bold green" * column.is_best(r, results)) for r in results]
        needed = 3 + max(*map(len, title.split("\n")), *map(len, cells))
        if groups[-1] and used + needed > width:
            groups.append([])
            used = names
        groups[-1].append([Text(title), *cells])
        used += needed
    return [
        table(
            ["tokenizer", *(column[0].plain for column in group)],
            zip(labels, *(c[1:] for c in group), strict=True),
            range(1, len(group) + 1),
        )
        for group in groups
    ]


def _costs(findings: Findings) -> list[RenderableType]:
    def cell(result: Result) -> str:
        lost = display.loss_beside_cost(result)
        return f"({lost}) " * bool(lost) + f"{result.relative_cost:.2f}×"

    texts = grouped(findings.results, "heldout")
    names = list(grouped(findings.results, "tokenizer"))
    rows = [(name, *map(cell, results)) for name, results in texts.items()]
    return [
        heading("Cost of each text, against the cheapest"),
        text(display.cost_note(findings), "dim"),
        table(["text", *names], rows, range(1, len(names) + 1)),
    ]


def _losses(findings: Findings) -> list[RenderableType]:
    rows = [
        (*(("", "") if number else place), loss.original, loss.returned, loss.note)
        for *place, losses in display.loss_rows(findings)
        for number, loss in enumerate(losses)
    ]
    headers = ["text", "tokenizer", "written", "comes back as", "lost"]
    return [heading("Text that is lost"), table(headers, rows)]


def comparison_tables(findings: Findings, width: int = _WIDE) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if findings.setup:
        parts += [heading("What was compared"), table(["", ""], display.setup_rows(findings.setup))]
    columns = display.columns_for(findings.results)
    for name, results in grouped(findings.results, "heldout").items():
        parts.append(heading(f"{name}: {results[0].lines:,} lines, {results[0].words:,} words"))
        for number, figures in enumerate(_figures(results, columns, width)):
            parts += [Text(""), figures] if number else [figures]
        columns = [column for column in columns if column.field not in _SAME_FOR_ALL_TEXTS]
    if display.any_loses_more(findings):
        parts += [Text(""), text(display.LOSSY_NOTE, "dim")]
    if display.has_costs(findings):
        parts += _costs(findings)
    if findings.losses:
        parts += _losses(findings)
    if findings.overlaps:
        rows = [(f"{o.first} and {o.second}", f"{o.share:.1%}") for o in findings.overlaps]
        parts += [heading("Vocabulary overlap"), table(["", ""], rows, [1])]
    if findings.disagreements:
        names = list(findings.disagreements[0].pieces)
        words = [
            (d.word, f"{d.count:,}", *map(tokens, d.pieces.values()))
            for d in findings.disagreements
        ]
        parts += [
            heading("Frequent words split differently"),
            table(["word", "count", *names], words, [1]),
        ]
    for example in findings.examples:
        splits = [(name, len(pieces), tokens(pieces)) for name, pieces in example.pieces.items()]
        parts += [heading(example.text), table(["", "", ""], splits, [1])]
    return parts


def render(parts: Iterable[RenderableType]) -> str:
    console = Console(
        file=(out := io.StringIO()), width=_WIDE, color_system=None, force_jupyter=False
    )
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in out.getvalue().strip("\n").split("\n"))
