"""A text at each stage of a tokenizer."""

from dataclasses import dataclass

from subword.encoding.engine.model import Choice, MergeStep
from subword.pipeline.chars import decode
from subword.reading.rows import join_rows
from subword.tokenizer import Tokenizer


@dataclass(frozen=True)
class ExplainedWord:
    original: str
    word: str
    is_added: bool
    tokens: list[str]
    ids: list[int]
    merges: list[tuple[str, str, int]]  # left, right and rank, in the order applied
    scores: list[tuple[str, float]]  # Unigram's pieces, with what each adds to the best score


@dataclass(frozen=True)
class Explanation:
    text: str
    normalized: str
    words: list[ExplainedWord]
    tokens: list[str]  # with the special tokens around them
    ids: list[int]


def explain(tokenizer: Tokenizer, text: str) -> Explanation:
    """Run the tokenizer's steps on `text` one at a time, and keep what each gives."""
    blueprint = tokenizer.blueprint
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
                merges=[step for step in steps if isinstance(step, MergeStep)],
                scores=[step for step in steps if isinstance(step, Choice)],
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
    return Explanation(text, normalized, explained, tokenizer.convert_ids_to_tokens(ids), ids)
