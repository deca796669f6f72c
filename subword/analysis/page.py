"""Findings as one HTML page, with its charts inline."""

import io
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from subword.analysis.results import Findings, Result, by_heldout, columns_for
from subword.errors import import_extra
from subword.output import PathLike, new_file
from subword.terminal import printable

_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")
_MARKERS = "os^Dv<>p"
_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, with its fonts for every script
    "svg.hashsalt": "subword",
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def check_extra() -> None:
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "report")


def _chart(groups: dict[str, list[Result]], draw: Any, x_label: str, y_label: str) -> str:
    """A panel for each held-out text."""
    columns = min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    size = (1.9 + 3.1 * columns + 0.6 * (columns == 1), 0.3 + 2.5 * rows)
    figure = import_extra("matplotlib.figure", "report").Figure(size, layout="constrained")
    for number, (name, results) in enumerate(groups.items(), 1):
        axes = figure.add_subplot(rows, columns, number, xlabel=x_label, ylabel=y_label)
        axes.set_title(printable(name), fontsize=10)
        axes.grid(alpha=0.25)
        drawn = draw(axes, results)
    figure.legend(drawn.values(), map(printable, drawn), loc="outside right upper", frameon=False)
    figure.savefig(
        out := io.StringIO(),
        format="svg",
        metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")),
    )
    return out.getvalue()[out.getvalue().index("<svg") :]


def _families(results: list[Result]) -> list[tuple[list[Result], dict[str, str]]]:
    """The results of each method, by size, and how to draw it."""
    names = list(dict.fromkeys(result.family for result in results))
    return [
        (
            [result for result in results if result.family == name],
            {"color": _COLOURS[number % len(_COLOURS)], "linestyle": "-" if number % 2 else "--"},
        )
        for number, name in enumerate(names)
    ]


def _sizes(axes: Any, results: list[Result]) -> dict[str, Any]:
    drawn = {}
    for number, (family, style) in enumerate(_families(results)):
        points = [r.vocab_size for r in family], [r.tokens_per_word for r in family]
        marker = _MARKERS[number % len(_MARKERS)]
        drawn[family[0].family] = axes.plot(*points, marker=marker, fillstyle="none", **style)[0]
    axes.xaxis.set_major_formatter(
        lambda size, _: f"{size / 1000:g}k" if size >= 1000 else f"{size:g}"
    )
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.set_xlim(0, 1.05 * max(result.vocab_size for result in results))
    return drawn


def _lengths(axes: Any, results: list[Result]) -> dict[str, Any]:
    drawn = {}
    for (*_, largest), style in _families(results):
        edges = np.arange(len(largest.histogram) + 1) * largest.bin_width
        drawn[largest.tokenizer] = axes.stairs(largest.histogram, edges, linewidth=1.3, **style)
    return drawn


def write_page(findings: Findings, path: PathLike) -> None:
    matplotlib, jinja2 = (import_extra(module, "report") for module in ("matplotlib", "jinja2"))
    groups = by_heldout(findings.results)
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        sizes = _chart(groups, _sizes, "entries in the vocabulary", "tokens per word")
        lengths = _chart(groups, _lengths, "tokens in a line", "lines")
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["printable"] = printable
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    columns = columns_for(findings.results)
    page = template.render(
        findings=findings, groups=groups, columns=columns, sizes=sizes, lengths=lengths
    )
    with new_file(path) as partial:
        partial.write_bytes(page.encode())
