import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.cli.flags.common import Json, TokenizerName
from subword.cli.printing import print_json, print_tables

if TYPE_CHECKING:
    from subword.analysis.explanation import ExplainedWord, Explanation


def explain(
    tokenizer: TokenizerName,
    text: Annotated[str, typer.Argument(help="The text, in quotes.")],
    json: Json = False,
) -> None:
    """Show a text at each stage: normalised, words, pieces, ids, and BPE's merges."""
    from subword.analysis import explanation

    found = explanation.explain(subword.load(tokenizer), text)
    if json:
        print_json({"format": "subword-explanation", "version": 1, **dataclasses.asdict(found)})
    else:
        print_tables(lambda _: _tables(found))


def _note(word: "ExplainedWord") -> str:
    merges = (f"{left} + {right} (#{rank + 1})" for left, right, rank in word.merges)
    return "kept whole" if word.is_added else ", ".join(merges)


def _tables(found: "Explanation") -> Iterator[Any]:
    from subword.analysis.tables import heading, table

    stages = {
        "text": found.text,
        "normalised": found.normalized,
        "words": " ".join(word.word for word in found.words),
        "tokens": " ".join(found.tokens),
        "ids": " ".join(map(str, found.ids)),
    }
    yield table(["", ""], stages.items())
    rows = [
        (w.original, w.word, " ".join(w.tokens), " ".join(map(str, w.ids)), _note(w))
        for w in found.words
    ]
    last = "merges, in the order applied (#rank)" if any(w.merges for w in found.words) else ""
    yield heading("Word by word")
    yield table(["text", "word", "pieces", "ids", last], rows)
