"""Showing findings: what the terminal and the page share, and then the terminal's tables.

Users' text is never read as markup or as terminal codes.
"""

import io
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from subword.analysis.metrics import Loss
from subword.analysis.results import Findings, Result, Setup, grouped
from subword.analysis.splits import Piece
from subword.terminal import printable

CLEARLY_MORE = 0.001  # of the text's characters
LOSSY_MARK = "†"
LOSSY_NOTE = (
    f"{LOSSY_MARK} loses clearly more of this text than another tokenizer does. Dropping text "
    "saves tokens, so the best length is chosen among the others."
)
_LOSS_BESIDE_A_COST = 0.01
_TEXTS_WITH_ALL_EXAMPLES = 2
_WIDE = 160
_SAME_FOR_ALL_TEXTS = ("boundary_f1", "training_seconds")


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
    Column(
        "text_lost",
        "text lost",
        _lost_share,
        "Characters, spaces and case aside, that encoding and decoding do not return.",
        min,
    ),
    Column(
        "tokens_per_word",
        "tokens / word",
        "{:.3f}".format,
        "Fewer means shorter inputs. The words are the same for every tokenizer.",
        min,
        True,
    ),
    Column("bytes_per_token", "bytes / token", "{:.2f}".format, "Of UTF-8 text.", max, True),
    Column(
        "shared_words_split",
        "words split",
        "{:.1%}".format,
        "Those same words that lie in several tokens.",
        min,
        True,
    ),
    Column(
        "unknown_rate", "unknown", "{:.2%}".format, "Tokens that are the unknown token.", min, True
    ),
    Column("vocabulary_use", "vocab used", "{:.1%}".format, "Entries that occur in the text."),
    Column("renyi_efficiency", "Rényi eff.", "{:.3f}".format, "How evenly entries are used."),
    Column(
        "length_percentiles",
        "length 50/95/99%",
        lambda p: f"{p[50]}/{p[95]}/{p[99]}",
        "Tokens in a line, by percentile.",
    ),
    Column("boundary_f1", "morph. F1", "{:.3f}".format, "Cuts that agree with morphemes.", max),
    Column("training_seconds", "train s", "{:.2f}".format, "Seconds to count and train."),
)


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


def _figures(results: list[Result], columns: list[Column], width: int) -> list[Table]:
    """As many tables as it takes to show every column whole."""
    names = [marked_name(result, results) for result in results]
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


def comparison_tables(findings: Findings, width: int = _WIDE) -> list[RenderableType]:
    parts: list[RenderableType] = []
    if findings.setup:
        parts += [
            heading("What was compared"),
            table(["", ""], setup_in_words(findings.setup)),
        ]
    columns = columns_for(findings.results)
    for name, results in grouped(findings.results, "heldout").items():
        parts.append(heading(f"{name}: {results[0].lines:,} lines, {results[0].words:,} words"))
        for number, figures in enumerate(_figures(results, columns, width)):
            if number:
                parts.append(Text(""))
            parts.append(figures)
        columns = [column for column in columns if column.field not in _SAME_FOR_ALL_TEXTS]
    if any_loses_more(findings):
        parts += [Text(""), text(LOSSY_NOTE, "dim")]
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
    return parts


def render(parts: Iterable[RenderableType]) -> str:
    out = io.StringIO()
    console = Console(file=out, width=_WIDE, color_system=None, force_jupyter=False)
    for part in parts:
        console.print(part)
    return "\n".join(line.rstrip() for line in out.getvalue().strip("\n").split("\n"))
