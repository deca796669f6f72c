"""Results that list their tables once, and get them as plain text and as a notebook's HTML.

That needs no extra. Users' text is never read as markup or as terminal codes.
"""

import io
from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from subword.pipeline.spelling import Spelling
from subword.terminal import printable

WIDE = 160
# Colours that can be read on a light theme and on a dark one.
_STYLES = {
    "bold": "font-weight: bold",
    "dim": "opacity: .7",
    "green": "color: #1a9641",
    "red": "color: #e0352b",
    "cyan": "color: #2b8fbd",
}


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


def spaced(tokens: Iterable[str]) -> str:
    """With spaces between, so a token's own are made visible."""
    return " ".join(token.replace(" ", "␣") for token in tokens)


def readable(token: str, spelling: Spelling) -> str:
    r"""A byte-level `ĠcafÃ©` as `␣café`, and part of a character as `\xc3`. Others stay."""
    if not spelling.in_bytes:
        return token
    return spelling.bytes_of(token).decode(errors="backslashreplace").replace(" ", "␣")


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
    """The parts are texts and tables. The classes keep `$` from MathJax."""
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
