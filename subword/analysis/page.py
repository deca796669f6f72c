"""Findings as one HTML page, with its charts inline."""

import unicodedata
from pathlib import Path

from subword.analysis import charts, display
from subword.analysis.results import Findings, grouped
from subword.errors import import_extra
from subword.output import OutputKind, PathLike, new_file
from subword.terminal import printable

_DIRECTIONS = {"L": "ltr", "R": "rtl", "AL": "rtl"}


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
    template = environment.from_string(Path(__file__).with_name("page.html").read_text("utf-8"))
    texts = grouped(findings.results, "heldout")
    page = template.render(findings=findings, texts=texts, charts=charts, display=display)
    with new_file(path, PAGE) as partial:
        partial.write_bytes(page.encode())
