"""Results that say once what they show, and get it as plain text and as a notebook's HTML.

That needs no extra, and users' text stays text.
"""

import io
from collections.abc import Iterable
from html import escape
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from subword.analysis.display import WIDE

# Colours that can be read on a light theme and on a dark one.
_STYLES = {
    "bold": "font-weight: bold",
    "dim": "opacity: .7",
    "green": "color: #1a9641",
    "red": "color: #e0352b",
    "cyan": "color: #2b8fbd",
}


class Shown:
    def tables(self) -> Iterable[RenderableType]:
        """The headings, tables and sentences that it is printed as."""
        raise NotImplementedError

    def __str__(self) -> str:
        out = io.StringIO()
        console = Console(file=out, width=WIDE, color_system=None, force_jupyter=False)
        for part in self.tables():
            console.print(part)
        return "\n".join(line.rstrip() for line in out.getvalue().strip("\n").split("\n"))

    def _repr_html_(self) -> str:
        return as_html(self.tables())


def as_html(parts: Iterable[Any]) -> str:
    """The parts are those of `display`: texts and tables. The classes keep `$` from MathJax."""
    body = "".join(
        _table(part) if isinstance(part, Table) else f"<p>{_text(part)}</p>" for part in parts
    )
    return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _styled(html: str, style: Any) -> str:
    rules = "; ".join(_STYLES[word] for word in str(style).split() if word in _STYLES)
    return f'<span style="{rules}">{html}</span>' if rules else html


def _text(text: Any) -> str:
    assert isinstance(text, Text)
    pieces = text.divide(sorted({end for span in text.spans for end in (span.start, span.end)}))
    html = "".join(
        _styled(escape(piece.plain.replace("\n", " ")), " ".join(str(s.style) for s in piece.spans))
        for piece in pieces
    )
    return f'<bdi style="white-space: pre-wrap">{_styled(html, text.style)}</bdi>'


def _table(table: Table) -> str:
    def row(tag: str, cells: Iterable[Any]) -> str:
        sides = (column.justify for column in table.columns)
        html = "".join(
            f'<{tag} style="text-align: {side}">{_text(cell)}</{tag}>'
            for side, cell in zip(sides, cells, strict=True)
        )
        return f"<tr>{html}</tr>"

    head = row("th", (column.header for column in table.columns)) if table.show_header else ""
    rows = zip(*(column.cells for column in table.columns), strict=True)
    body = "".join(row("td", cells) for cells in rows)
    return (
        f'<div style="overflow-x: auto"><table><thead>{head}</thead><tbody>{body}</tbody></table>'
        "</div>"
    )
