import dataclasses
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

import subword
from subword.cli.flags.common import Json, TokenizerName
from subword.cli.printing import print_json, print_tables

if TYPE_CHECKING:
    from subword.analysis.explanation import ExplainedWord, Explanation
    from subword.pipeline.spelling import Spelling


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
        print_tables(lambda _: _tables(found, loaded.blueprint.spelling))


def _listed(tokens: Iterable[str]) -> str:
    """With spaces between, so a token's own are made visible."""
    return " ".join(token.replace(" ", "␣") for token in tokens)


def _cells(word: "ExplainedWord") -> list[str]:
    merges = [f"{left} + {right} (#{rank + 1})" for left, right, rank in word.merges]
    scores = [f"{token} ({score:.2f})" for token, score in word.scores]
    note = "kept whole" if word.is_added else ", ".join(merges + scores)
    ids = " ".join(map(str, word.ids))
    return [word.original, _listed([word.word]), _listed(word.tokens), ids, note]


def _tables(found: "Explanation", spelling: "Spelling") -> Iterator[Any]:
    from subword.analysis.splits import readable
    from subword.analysis.tables import heading, table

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
