from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import subword
from subword.cli.flags.common import Json, Paths, RunningHere
from subword.cli.flags.reading import Reading
from subword.cli.flags.splitting import Splitting
from subword.cli.printing import print_json, print_tables
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.analysis.report import CorpusReport
    from subword.pipeline.spelling import Spelling


def stats(
    corpus: Paths,
    *,
    by: Annotated[Literal["words", "characters"], typer.Option(help="What to count.")] = "words",
    tokenizer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Count this tokenizer's tokens.")
    ] = None,
    max_length: Annotated[int | None, typer.Option(help="Show what this length would cut.")] = None,
    top: Annotated[int, typer.Option(help="How many tokens and places to list.")] = 10,
    json: Json = False,
    splitting: Splitting,
    reading: Reading,
    running: RunningHere,
) -> None:
    """Describe a corpus: lines, documents, lengths and the commonest tokens."""
    pre_tokenizer = splitting.pre_tokenizer()
    if tokenizer is not None and (pre_tokenizer or by != "words"):
        raise InputError(
            "--tokenizer has its own splitting, so it takes no --by or splitting option."
        )
    loaded = None if tokenizer is None else subword.load(tokenizer)
    report = subword.corpus_report(
        reading.corpus(corpus),
        by=by,
        tokenizer=loaded,
        pre_tokenizer=pre_tokenizer,
        max_length=max_length,
        top=top,
        **running.options(),
    )
    if json:
        print_json({"format": "subword-stats", "version": 1, **report.to_dict()})
    else:
        splitter = loaded.pre_tokenizer if loaded else pre_tokenizer or subword.BasicTokenizer()
        print_tables(lambda _: _tables(report, splitter.spelling))


def _tables(report: "CorpusReport", spelling: "Spelling") -> Iterator[Any]:
    from subword.analysis.splits import readable
    from subword.analysis.tables import heading, table

    totals = [
        ("lines", f"{report.lines:,}"),
        ("documents", f"{report.documents:,}"),
        (report.unit, f"{report.tokens:,}"),
        (f"distinct {report.unit}", f"{report.distinct:,}"),
    ]
    if report.cut_at is not None:
        totals.append((f"lines cut at {report.cut_at}", f"{report.lines_cut:.1%}"))
        totals.append((f"{report.unit} lost at {report.cut_at}", f"{report.tokens_cut:.1%}"))
    yield table(["", ""], totals, [1])

    yield heading(f"Line length in {report.unit}")
    lengths = {
        "min": report.min_length,
        "mean": round(report.mean_length, 1),
        **{f"{percent}%": length for percent, length in report.percentiles.items()},
        "max": report.max_length,
    }
    yield table(list(lengths), [[f"{n:,}" for n in lengths.values()]], range(len(lengths)))

    yield heading(f"Commonest {report.unit}")
    commonest = []
    for token, count in report.commonest:
        cells = [token.replace(" ", "␣"), f"{count:,}", f"{count / report.tokens:.2%}"]
        if spelling.in_bytes:
            cells.append(readable(token, spelling))
        commonest.append(cells)
    yield table([""] * (4 if spelling.in_bytes else 3), commonest, [1, 2])

    yield heading(f"Empty lines: {report.empty_count:,}")
    if report.empty_lines:
        yield table([""], [[f"{line.source}:{line.line}"] for line in report.empty_lines])

    yield heading(
        f"Unusually long lines, over {report.long_above:,} {report.unit}: {report.long_count:,}"
    )
    if report.long_lines:
        places = [(f"{line.source}:{line.line}", f"{line.length:,}") for line in report.long_lines]
        yield table(["", ""], places, [1])
