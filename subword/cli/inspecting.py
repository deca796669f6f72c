"""`stats` and `explain`: a close look at a corpus, or at one text."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import subword
from subword.cli.flags import Json, Paths, Reading, RunningHere, Splitting, TokenizerName
from subword.cli.printing import print_json, print_tables
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.analysis.explanation import ExplainedWord, Explanation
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
        print_tables(lambda _: _report_tables(report, splitter.spelling))


def _report_tables(report: "CorpusReport", spelling: "Spelling") -> Iterator[Any]:
    from subword.analysis.display import heading, table
    from subword.analysis.splits import readable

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
        cells = [_listed([token]), f"{count:,}", f"{count / report.tokens:.2%}"]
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
    text: Annotated[str, typer.Argument(metavar="TEXT", help="The text, in quotes.")],
    json: Json = False,
) -> None:
    """Show a text at each stage: normalised, words, pieces, ids, and merges or scores."""
    from subword.analysis import explanation

    loaded = subword.load(tokenizer)
    found = explanation.explain(loaded, text)
    if json:
        print_json({"format": "subword-explanation", "version": 1, **dataclasses.asdict(found)})
    else:
        print_tables(lambda _: _explanation_tables(found, loaded.blueprint.spelling))


def _listed(tokens: Iterable[str]) -> str:
    """With spaces between, so a token's own are made visible."""
    return " ".join(token.replace(" ", "␣") for token in tokens)


def _cells(word: "ExplainedWord") -> list[str]:
    merges = [f"{left} + {right} (#{rank + 1})" for left, right, rank in word.merges]
    scores = [f"{token} ({score:.2f})" for token, score in word.scores]
    note = "kept whole" if word.is_added else ", ".join(merges + scores)
    ids = " ".join(map(str, word.ids))
    return [word.original, _listed([word.word]), _listed(word.tokens), ids, note]


def _explanation_tables(found: "Explanation", spelling: "Spelling") -> Iterator[Any]:
    from subword.analysis.display import heading, table
    from subword.analysis.splits import readable

    stages = {
        "text": found.text,
        "normalised": found.normalized,
        "words": _listed(word.word for word in found.words),
        "tokens": _listed(found.tokens),
    }
    if spelling.in_bytes and not found.text.isascii():  # `Ã©` does not look like é
        stages["tokens as text"] = " ".join(readable(token, spelling) for token in found.tokens)
    stages["ids"] = " ".join(map(str, found.ids))
    yield table(["", ""], stages.items())
    last_header = ""
    if any(word.merges for word in found.words):
        last_header = "merges, in the order applied (#rank)"
    elif any(word.scores for word in found.words):
        last_header = "scores, whose sum no other split beats"
    yield heading("Word by word")
    yield table(["text", "word", "pieces", "ids", last_header], map(_cells, found.words))
