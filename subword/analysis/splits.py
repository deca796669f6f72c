"""Showing how tokenizers split the same text: example sentences, and words they disagree on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest

from subword.analysis.metrics import boundaries, unknown_id
from subword.encoding.tokenizer import Tokenizer
from subword.pipeline.basic import BasicTokenizer
from subword.pipeline.spelling import token_bytes
from subword.reading.corpus import Corpus
from subword.training.counting import count_words

_WORDS_LOOKED_AT = 50_000
_EXAMPLE_BYTES = 110
_NEIGHBOURS = 40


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
    rows, words, _ = tokenizer.blueprint.encoder().align([text])
    unknown, pieces = unknown_id(tokenizer), []
    for place, id_ in enumerate(rows.ids.tolist()):
        token = tokenizer.id_to_token(id_)
        if tokenizer.blueprint.spelling.in_bytes:
            token = token_bytes(token).decode(errors="backslashreplace").replace(" ", "␣")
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
    """Lines spread evenly over the text. Of a few neighbours, the one split in most ways."""
    full = [text for text in texts if 2 * len(text.encode()) > _EXAMPLE_BYTES] or texts
    found = {}
    for number in range(min(count, len(full))):
        start = len(full) * number // min(count, len(full))
        nearby = [
            Example(name, text, {key: pieces_of(each, text) for key, each in tokenizers.items()})
            for text in map(_shortened, full[start : start + _NEIGHBOURS][: len(full) // count + 1])
        ]
        best = max(nearby, key=lambda example: len(set(map(len, example.pieces.values()))))
        found[best.text] = best
    return list(found.values())


def _common_words(texts: list[str], tokenizers: Iterable[Tokenizer]) -> list[tuple[str, int]]:
    """A run of CJK characters is one word if any of the tokenizers may join them."""
    apart = all(getattr(t.pre_tokenizer, "tokenize_chinese_chars", False) for t in tokenizers)
    splitter = BasicTokenizer(do_lower_case=False, tokenize_chinese_chars=apart)
    words = count_words(Corpus.from_texts(texts), pre_tokenizer=splitter, special_tokens=())
    return words.most_common(_WORDS_LOOKED_AT)


def disagreements(
    name: str, texts: list[str], tokenizers: Mapping[str, Tokenizer], count: int
) -> list[Disagreement]:
    """Common words that are not cut at the same places.

    Each pair of tokenizers takes turns, or one that is far from the rest would fill the list.
    """
    common = _common_words(texts, tokenizers.values())
    cuts = [boundaries(each, [word for word, _ in common]) for each in tokenizers.values()]
    by_pair = [
        [rank for rank in range(len(common)) if first[rank] != second[rank]][: 2 * count]
        for first, second in combinations(cuts, 2)
    ]
    ranks: dict[str, int] = {}
    for rank in chain.from_iterable(zip_longest(*by_pair)):
        if rank is not None and len(ranks) < count:
            ranks.setdefault(common[rank][0].lower(), rank)
    return [
        Disagreement(name, word, seen, {k: pieces_of(t, " " + word) for k, t in tokenizers.items()})
        for word, seen in map(common.__getitem__, sorted(ranks.values()))
    ]
