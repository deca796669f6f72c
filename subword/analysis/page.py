"""Findings as one HTML page, with its charts inline.

Each panel of a chart is a small figure of its own, so that a phone can stack them. Curves are drawn
by Matplotlib, as SVG. Bars, and every name, are HTML: the browser wraps a long name, and has fonts
for every script.
"""

import io
import unicodedata
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from subword.analysis import display
from subword.analysis.ranking import best_figures, loses_more
from subword.analysis.results import Findings, Result, grouped
from subword.analysis.verdict import verdict
from subword.errors import import_extra
from subword.output import OutputKind, PathLike, new_file
from subword.terminal import printable

_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555", "#8c6d31")
_MARKERS = "os^Dv<>p"
_INCHES = (3.9, 2.5)
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "subword",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def _is_comparison_page(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<title>Tokenizer comparison</title>" in file.read(1024)


PAGE = OutputKind("an earlier comparison", _is_comparison_page)


def check_extra() -> None:
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "report")


def _direction(text: str) -> str:
    """That of its first letter. A browser would go by the letters of a token like `[UNK]`."""
    kinds = map(unicodedata.bidirectional, text)
    return next((_DIRECTIONS[kind] for kind in kinds if kind in _DIRECTIONS), "ltr")


def write_page(findings: Findings, path: PathLike) -> None:
    check_extra()
    jinja2 = import_extra("jinja2", "report")
    environment = jinja2.Environment(
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(printable=lambda value: printable(str(value)), direction=_direction)
    for chart in (looks_of, has_several_sizes, length_bars, cost_bars, size_curves, histograms):
        environment.globals[chart.__name__] = chart
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    texts = grouped(findings.results, "heldout")
    page = template.render(
        findings=findings,
        texts=texts,
        display=display,
        verdict=verdict(findings),
        best=best_figures(findings),
    )
    with new_file(path, PAGE) as partial:
        partial.write_bytes(page.encode())


class Look(NamedTuple):
    """How one method is drawn, in every chart."""

    colour: str
    marker: str
    is_dashed: bool  # so that curves that coincide are both seen

    @property
    def line(self) -> dict[str, str]:
        return {"color": self.colour, "linestyle": "--" if self.is_dashed else "-"}


class Bar(NamedTuple):
    label: str
    figure: str
    note: str
    share: float  # of the longest bar on its scale
    colour: str
    is_flattered: bool  # by text that was lost


class Panel(NamedTuple):
    title: str
    bars: list[Bar] | None = None
    svg: str = ""


def looks_of(results: list[Result]) -> dict[str, Look]:
    """By family."""
    looks = map(Look, cycle(_COLOURS), cycle(_MARKERS), cycle([False, True]))
    return dict(zip(grouped(results, "family"), looks, strict=False))


def has_several_sizes(results: list[Result]) -> bool:
    return any(result.family != result.tokenizer for result in results)


def length_bars(results: list[Result]) -> list[Panel]:
    """Tokens per word: for each text, a bar for each tokenizer."""
    looks = looks_of(results)
    panels = []
    for name, rivals in grouped(results, "heldout").items():
        longest = max(result.tokens_per_word for result in rivals)
        bars = [
            Bar(
                display.marked_name(result, rivals),
                f"{result.tokens_per_word:.3f}",
                display.loss_beside_cost(result),
                result.tokens_per_word / longest,
                looks[result.family].colour,
                loses_more(result, rivals),
            )
            for result in rivals
        ]
        panels.append(Panel(name, bars))
    return panels


def cost_bars(results: list[Result]) -> list[Panel]:
    """Relative cost: for each method at its largest size, a bar for each text, on one scale."""
    looks = looks_of(results)
    by_tokenizer = grouped(results, "tokenizer")
    largest = {texts[0].family: texts for texts in by_tokenizer.values()}
    dearest = max(result.relative_cost or 1 for texts in largest.values() for result in texts)
    panels = []
    for family, texts in largest.items():
        bars = []
        for result in texts:
            cost = result.relative_cost or 1
            lost = display.loss_beside_cost(result)
            colour = looks[family].colour
            bars.append(
                Bar(result.heldout, f"{cost:.2f}×", lost, cost / dearest, colour, bool(lost))
            )
        panels.append(Panel(texts[0].tokenizer, bars))
    return panels


def size_curves(results: list[Result]) -> list[Panel]:
    """Tokens per word against the vocabulary's size: for each text, a curve for each method."""

    def draw(axes: Any, family: list[Result], look: Look) -> None:
        sizes = [result.vocab_size for result in family]
        lengths = [result.tokens_per_word for result in family]
        axes.plot(sizes, lengths, marker=look.marker, fillstyle="none", **look.line)
        axes.xaxis.set_major_formatter(lambda n, _: f"{n / 1000:g}k" if n >= 1000 else f"{n:g}")
        axes.ticklabel_format(axis="y", useOffset=False)
        axes.set_xlim(0, 1.05 * max(result.vocab_size for result in results))

    return _curves(results, draw, "entries in the vocabulary", "tokens per word")


def histograms(results: list[Result]) -> list[Panel]:
    """Lines by length: for each text, an outline for each method at its largest size."""

    def draw(axes: Any, family: list[Result], look: Look) -> None:
        edges = np.arange(len(family[-1].histogram) + 1) * family[-1].bin_width
        axes.stairs(family[-1].histogram, edges, linewidth=1.3, **look.line)

    return _curves(results, draw, "tokens in a line", "lines")


def _curves(
    results: list[Result], draw: Callable[..., None], x_label: str, y_label: str
) -> list[Panel]:
    looks = looks_of(results)
    panels = []
    figures = import_extra("matplotlib.figure", "report")
    with import_extra("matplotlib", "report").rc_context(_STYLE):
        for name, rivals in grouped(results, "heldout").items():
            figure = figures.Figure(_INCHES, layout="constrained")
            axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
            axes.grid(alpha=0.25)
            for family, members in grouped(rivals, "family").items():
                draw(axes, members, looks[family])
            panels.append(Panel(name, svg=_svg_element(figure)))
    return panels


def _svg_element(figure: Any) -> str:
    out = io.StringIO()
    no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
    figure.savefig(out, format="svg", metadata=no_metadata)
    document = out.getvalue()
    return document[document.index("<svg") :]
