from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import subword
from subword.cli.flags.common import Json, Paths, Running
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
    tokenizer: Annotated[str | None, typer.Option(help="Count this tokenizer's tokens.")] = None,
    max_length: Annotated[int | None, typer.Option(help="Show what this length would cut.")] = None,
    top: Annotated[int, typer.Option(help="How many tokens and places to list.")] = 10,
    json: Json = False,
    splitting: Splitting,
    reading: Reading,
    running: Running,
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

    rows = [
        ("lines", f"{report.lines:,}"),
        ("documents", f"{report.documents:,}"),
        (report.unit, f"{report.tokens:,}"),
        (f"distinct {report.unit}", f"{report.distinct:,}"),
    ]
    if report.cut_at is not None:
        rows.append((f"lines cut at {report.cut_at}", f"{report.lines_cut:.1%}"))
        rows.append((f"{report.unit} lost at {report.cut_at}", f"{report.tokens_cut:.1%}"))
    yield table(["", ""], rows, [1])
    yield heading(f"Line length in {report.unit}")
    lengths = {"min": report.min_length, "mean": round(report.mean_length, 1)}
    lengths |= {f"{p}%": n for p, n in report.percentiles.items()} | {"max": report.max_length}
    yield table(list(lengths), [[f"{n:,}" for n in lengths.values()]], range(len(lengths)))
    yield heading(f"Commonest {report.unit}")
    common = [
        (token.replace(" ", "␣"), f"{n:,}", f"{n / report.tokens:.2%}")
        + (readable(token, spelling),) * spelling.in_bytes
        for token, n in report.commonest
    ]
    yield table([""] * (3 + spelling.in_bytes), common, [1, 2])
    yield heading(f"Empty lines: {report.empty_count:,}")
    if report.empty_lines:
        yield table([""], [[f"{line.source}:{line.line}"] for line in report.empty_lines])
    yield heading(
        f"Unusually long lines, over {report.long_above:,} {report.unit}: {report.long_count:,}"
    )
    if report.long_lines:
        yield table(
            ["", ""], [(f"{x.source}:{x.line}", f"{x.length:,}") for x in report.long_lines], [1]
        )
