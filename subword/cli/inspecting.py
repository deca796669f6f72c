"""`stats`, `explain` and `audit`: a close look at a corpus, at one text, or at a vocabulary."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import subword
from subword.cli.flags import Json, Paths, Reading, RunningHere, Splitting, TokenizerName
from subword.cli.parameters import Argument, Option
from subword.cli.printing import print_json, print_tables
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.analysis.audit_report import Audit
    from subword.analysis.explanation import Explanation
    from subword.analysis.report import CorpusReport
    from subword.pipeline.spelling import Spelling


def stats(
    corpus: Paths,
    *,
    by: Annotated[Literal["words", "characters"], Option(help="What to count.")] = "words",
    tokenizer: Annotated[
        str | None, Option(metavar="NAME", help="Count this tokenizer's tokens.")
    ] = None,
    max_length: Annotated[int | None, Option(help="Show what this length would cut.")] = None,
    top: Annotated[int, Option(help="How many tokens and places to list.")] = 10,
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
        print_tables(lambda _: _report_tables(report, splitter.spelling))


def _report_tables(report: "CorpusReport", spelling: "Spelling") -> Iterator[Any]:
    from subword.analysis.shown import heading, readable, spaced, table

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
        cells = [spaced([token]), f"{count:,}", f"{count / report.tokens:.2%}"]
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


def explain(
    tokenizer: TokenizerName,
    text: Annotated[str, Argument(metavar="TEXT", help="The text, in quotes.")],
    json: Json = False,
) -> None:
    """Show a text at each stage: normalised, words, pieces, ids, and merges or scores."""
    _print(subword.explain(subword.load(tokenizer), text), "subword-explanation", json)


def audit(
    tokenizer: TokenizerName,
    corpus: Annotated[
        list[str] | None,
        Argument(metavar="CORPUS", help="Text to count uses in: files, folders, globs, URLs or -."),
    ] = None,
    *,
    rare_below: Annotated[
        int | None, Option(help="An entry with fewer uses is rare; by default 5.")
    ] = None,
    json: Json = False,
    reading: Reading,
    running: RunningHere,
) -> None:
    """Find entries that no text gives, that split characters, or that a corpus hardly uses."""
    if not corpus:
        reading.refuse_if_given("a tokenizer alone")
    texts = reading.corpus(corpus) if corpus else None
    loaded = subword.load(tokenizer)
    found = subword.audit(loaded, texts, rare_below=rare_below, **running.options())
    _print(found, "subword-audit", json)


def _print(found: "Audit | Explanation", kind: str, json: bool) -> None:
    if json:
        print_json({"format": kind, "version": 1, **found.to_dict()})
    else:
        print_tables(lambda _: found.tables())
