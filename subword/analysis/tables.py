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
    headers: Sequence[str], body: Iterable[Sequence[Any]], right: Iterable[int] = ()
) -> Table:
    """`right` numbers the columns of figures. With no header that says anything, none is shown."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(headers))
    for number, header in enumerate(headers):
        is_figure = number in right
        lines = Text("\n").join(text(line) for line in header.split("\n"))
        made.add_column(lines, justify="right" if is_figure else "left", overflow="fold")
    for cells in body:
        made.add_row(*map(text, cells))
    return made


def heading(title: str) -> Text:
    return Text("\n") + text(title, "bold")


def _token(piece: Piece) -> Text:
    if piece.is_unknown:
        return text(piece.text, "red")
    return text(piece.text, "" if piece.starts_word else "cyan")


def _tokens(pieces: list[Piece]) -> Text:
    return Text(" ").join(map(_token, pieces))


def _figures(results: list[Result], columns: list[display.Column], width: int) -> list[Table]:
    """As many tables as it takes to show every column whole."""
    names = [display.marked_name(result, results) for result in results]
    names_width = max(text(name).cell_len for name in ["tokenizer", *names])
    groups: list[dict[str, list[Text]]] = [{}]  # for each table, its cells by their column's title
    used = names_width
    for column in columns:
        title = re.sub(r" (?=[^ ]+$)", "\n", column.title)
        cells = [
            text(column.cell(result), "bold green" if column.is_best(result, results) else "")
            for result in results
        ]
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
        lost = display.loss_beside_cost(result)
        cost = f"{result.relative_cost:.2f}×"
        return f"({lost}) {cost}" if lost else cost

    texts = grouped(findings.results, "heldout")
    names = list(grouped(findings.results, "tokenizer"))
    body = [(name, *map(cell, results)) for name, results in texts.items()]
    return [
        heading("Cost of each text, against the cheapest"),
        text(display.cost_note(findings), "dim"),
        table(["text", *names], body, range(1, len(names) + 1)),
    ]


def _losses(findings: Findings) -> list[RenderableType]:
    body = []
    for heldout, names, (first, *others) in display.grouped_losses(findings):
        body.append((heldout, names, first.original, first.returned, first.note))
        body += [("", "", loss.original, loss.returned, loss.note) for loss in others]
    headers = ["text", "tokenizer", "written", "comes back as", "lost"]
    return [heading("Text that is lost"), table(headers, body)]


def comparison_tables(findings: Findings, width: int = _WIDE) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if findings.setup:
        parts += [
            heading("What was compared"),
            table(["", ""], display.setup_in_words(findings.setup)),
        ]
    columns = display.columns_for(findings.results)
    for name, results in grouped(findings.results, "heldout").items():
        parts.append(heading(f"{name}: {results[0].lines:,} lines, {results[0].words:,} words"))
        for number, figures in enumerate(_figures(results, columns, width)):
            if number:
                parts.append(Text(""))
            parts.append(figures)
        columns = [column for column in columns if column.field not in _SAME_FOR_ALL_TEXTS]
    if display.any_loses_more(findings):
        parts += [Text(""), text(display.LOSSY_NOTE, "dim")]
    if display.has_costs(findings):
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
    return parts


def render(parts: Iterable[RenderableType]) -> str:
    out = io.StringIO()
    console = Console(file=out, width=_WIDE, color_system=None, force_jupyter=False)
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in out.getvalue().strip("\n").split("\n"))
