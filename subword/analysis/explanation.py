"""A text at each stage of a tokenizer."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rich.console import RenderableType

from subword.analysis.shown import Shown, heading, readable, spaced, table
from subword.encoding.engine.model import Choice, MergeStep
from subword.pipeline.chars import decode
from subword.reading.rows import check_text, join_rows
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer, check_tokenizer


@dataclass(frozen=True)
class ExplainedWord(PickledFields):
    """One word of an `Explanation`.

    Args:
        original: The part of the text that it comes from.
        word: The word, as the model gets it.
        is_added: Whether it is a special or added token, which is kept whole.
        tokens: Its tokens.
        ids: Their ids.
        merges: For BPE: each merge's left token, right token and rank from 0, in the order applied.
        scores: For Unigram: each piece, with what it adds to the best score.
    """

    original: str
    word: str
    is_added: bool
    tokens: list[str]
    ids: list[int]
    merges: list[tuple[str, str, int]]
    scores: list[tuple[str, float]]


@dataclass(frozen=True)
class Explanation(Shown, PickledFields):
    """A text at each stage of a tokenizer. It prints as tables, in a notebook too.

    Args:
        text: The text, as it was given.
        normalized: The text after normalisation.
        words: Its words, each with its tokens and the steps that led to them.
        tokens: All the tokens, with the special tokens around them.
        ids: Their ids.
        readable_tokens: The same tokens, with byte-level ones as the text that they stand for.
    """

    text: str
    normalized: str
    words: list[ExplainedWord]
    tokens: list[str]
    ids: list[int]
    readable_tokens: list[str]

    def to_dict(self) -> dict[str, Any]:
        """The fields, as plain data."""
        return asdict(self)

    def tables(self) -> Iterator[RenderableType]:
        stages = {
            "text": self.text,
            "normalised": self.normalized,
            "words": spaced(word.word for word in self.words),
            "tokens": spaced(self.tokens),
        }
        if self.readable_tokens != self.tokens and not self.text.isascii():
            stages["tokens as text"] = spaced(self.readable_tokens)  # `Ã©` does not look like é
        stages["ids"] = " ".join(map(str, self.ids))
        yield table(["", ""], stages.items())
        last_header = ""
        if any(word.merges for word in self.words):
            last_header = "merges, in the order applied (#rank)"
        elif any(word.scores for word in self.words):
            last_header = "scores, whose sum no other split beats"
        yield heading("Word by word")
        yield table(["text", "word", "pieces", "ids", last_header], map(_cells, self.words))


def _cells(word: ExplainedWord) -> list[str]:
    merges = [f"{left} + {right} (#{rank + 1})" for left, right, rank in word.merges]
    scores = [f"{token} ({score:.2f})" for token, score in word.scores]
    note = "kept whole" if word.is_added else ", ".join(merges + scores)
    ids = " ".join(map(str, word.ids))
    return [word.original, spaced([word.word]), spaced(word.tokens), ids, note]


def explain(tokenizer: Tokenizer, text: str) -> Explanation:
    """Run a tokenizer's steps on a text one at a time, and keep what each gives.

    Args:
        tokenizer: A trained or loaded tokenizer.
        text: The text.
    """
    blueprint = check_tokenizer(tokenizer)
    tokenizer = Tokenizer(blueprint)  # it may have been the adapter for transformers
    check_text(text, "The text")
    words = blueprint.encoder().finder.split(decode(join_rows([text])))
    origins = words.chars["origin"]
    explained = []
    for number, spelling in enumerate(words.strings(blueprint.vocabulary.tokens)):
        start, stop, _, added = words.ranges[number].tolist()
        word = words._replace(ranges=words.ranges[number : number + 1])
        ids = blueprint.model.encode(word)["id"].tolist()
        steps = blueprint.model.explain(word)
        explained.append(
            ExplainedWord(
                original=text[origins[start] : origins[stop - 1] + 1],
                word=spelling,
                is_added=added >= 0,
                tokens=tokenizer.convert_ids_to_tokens(ids),
                ids=ids,
                merges=[(s.left, s.right, s.rank) for s in steps if isinstance(s, MergeStep)],
                scores=[(s.token, s.score) for s in steps if isinstance(s, Choice)],
            )
        )
    # Special tokens are found before normalisation, which therefore leaves them alone.
    normalized = ""
    done = 0
    for start, stop, _, added in words.ranges[words.ranges["added"] >= 0].tolist():
        normalized += blueprint.pre_tokenizer.normalize(text[done : origins[start]])
        normalized += blueprint.vocabulary.tokens[added]
        done = origins[stop - 1] + 1
    normalized += blueprint.pre_tokenizer.normalize(text[done:])
    ids = tokenizer.encode_array(text).tolist()
    tokens = tokenizer.convert_ids_to_tokens(ids)
    as_text = [readable(token, blueprint.spelling) for token in tokens]
    return Explanation(text, normalized, explained, tokens, ids, as_text)
