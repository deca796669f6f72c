"""Showing how tokenizers split the same text: example sentences, and words they disagree on."""

from collections.abc import Mapping
from dataclasses import dataclass

from subword.analysis.metrics import boundaries, unknown_id
from subword.encoding.tokenizer import Tokenizer
from subword.training.counts import WordCounts

_WORDS_LOOKED_AT = 5000
_EXAMPLE_BYTES = 110


@dataclass(frozen=True)
class Piece:
    text: str
    starts_word: bool
    is_unknown: bool


@dataclass(frozen=True)
class Example:
    heldout: str
    text: str
    pieces: dict[str, list[Piece]]


@dataclass(frozen=True)
class Disagreement:
    heldout: str
    word: str
    count: int
    pieces: dict[str, list[Piece]]


def pieces_of(tokenizer: Tokenizer, text: str) -> list[Piece]:
    rows, words, _ = tokenizer._blueprint.encoder().align([text])
    unknown, pieces = unknown_id(tokenizer), []
    for place, id_ in enumerate(rows.ids.tolist()):
        token = tokenizer.id_to_token(id_)
        if tokenizer._blueprint.is_byte_level:
            token = tokenizer.convert_tokens_to_string([token]).replace(" ", "␣")
        starts_word = place == 0 or bool(words[place] != words[place - 1])
        pieces.append(Piece(token, starts_word, id_ == unknown))
    return pieces


def _shortened(text: str) -> str:
    short = text.strip().encode()[:_EXAMPLE_BYTES].decode(errors="ignore")
    head = short.rpartition(" ")[0]
    return head if short != text.strip() and 2 * len(head) > len(short) else short


def examples(
    name: str, texts: list[str], tokenizers: Mapping[str, Tokenizer], count: int
) -> list[Example]:
    """Lines spread evenly over the text, preferring those long enough to show something."""
    full = [text for text in texts if 2 * len(text.encode()) > _EXAMPLE_BYTES] or texts
    chosen = dict.fromkeys(
        _shortened(full[len(full) * (2 * n + 1) // (2 * count)]) for n in range(count)
    )
    return [
        Example(
            name, text, {key: pieces_of(tokenizer, text) for key, tokenizer in tokenizers.items()}
        )
        for text in chosen
    ]


def disagreements(
    name: str, words: WordCounts, tokenizers: Mapping[str, Tokenizer], count: int
) -> list[Disagreement]:
    """The commonest words that are not cut at the same places by all."""
    common = words.most_common(_WORDS_LOOKED_AT)
    cuts = [
        boundaries(tokenizer, [word for word, _ in common]) for tokenizer in tokenizers.values()
    ]
    found: dict[str, Disagreement] = {}
    for (word, seen), *ways in zip(common, *cuts, strict=True):
        if len(found) < count and len(set(ways)) > 1 and word.lower() not in found:
            pieces = {
                key: pieces_of(tokenizer, " " + word) for key, tokenizer in tokenizers.items()
            }
            found[word.lower()] = Disagreement(name, word, seen, pieces)
    return list(found.values())
