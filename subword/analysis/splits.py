"""Showing how tokenizers split the same text: example sentences, and words they disagree on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain, combinations, zip_longest

from subword.analysis.heldout import HeldOut
from subword.analysis.metrics import boundaries, in_running_text, unknown_id
from subword.pipeline.presets import BasicTokenizer
from subword.pipeline.spelling import Spelling
from subword.reading.corpus import Corpus
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer
from subword.training.counting import count_words
from subword.workers import Workers

_WORDS_LOOKED_AT = 50_000
_EXAMPLE_BYTES = 110
_NEIGHBOURS = 40


@dataclass(frozen=True)
class Piece(PickledFields):
    """A token, as it is shown.

    Args:
        text: The token. A byte-level one is given as the text that it stands for.
        starts_word: Whether it is the first of a word.
        is_unknown: Whether it is the unknown token.
    """

    text: str
    starts_word: bool
    is_unknown: bool


@dataclass(frozen=True)
class Example(PickledFields):
    """A line, as each tokenizer splits it.

    Args:
        heldout: The name of the text that it is from.
        text: The line, or its start.
        pieces: Its tokens, by tokenizer.
    """

    heldout: str
    text: str
    pieces: dict[str, list[Piece]]


@dataclass(frozen=True)
class Disagreement(PickledFields):
    """A frequent word that the tokenizers cut at different places.

    Args:
        heldout: The name of the text that it is from.
        word: The word.
        count: How often it occurs there.
        pieces: Its tokens, by tokenizer.
    """

    heldout: str
    word: str
    count: int
    pieces: dict[str, list[Piece]]


def readable(token: str, spelling: Spelling) -> str:
    r"""A byte-level `ĠcafÃ©` as `␣café`, and part of a character as `\xc3`. Others stay."""
    if not spelling.in_bytes:
        return token
    return spelling.bytes_of(token).decode(errors="backslashreplace").replace(" ", "␣")


def pieces_of(tokenizer: Tokenizer, text: str) -> list[Piece]:
    rows, words, _ = tokenizer.blueprint.encoder().align([text])
    unknown = unknown_id(tokenizer)
    spelling = tokenizer.blueprint.spelling
    pieces = []
    for place, id_ in enumerate(rows.ids.tolist()):
        token = tokenizer.id_to_token(id_)
        # Some pipelines take a whole phrase or line as one word.
        starts_word = place == 0 or words[place] != words[place - 1]
        starts_word = bool(starts_word) or spelling.starts_with_space(token)
        pieces.append(Piece(readable(token, spelling), starts_word, id_ == unknown))
    return pieces


def _shortened(text: str) -> str:
    short = text.strip().encode()[:_EXAMPLE_BYTES].decode(errors="ignore")
    head = short.rpartition(" ")[0]
    return head if short != text.strip() and 2 * len(head) > len(short) else short


def examples(heldout: HeldOut, tokenizers: Mapping[str, Tokenizer], count: int) -> list[Example]:
    """Lines spread evenly over the text. Of a few neighbours, the one split in most ways."""
    lines = [line for line in heldout.lines if 2 * len(line.encode()) > _EXAMPLE_BYTES]
    lines = lines or heldout.lines
    places = min(count, len(lines))
    found = {}
    for number in range(places):
        start = len(lines) * number // places
        stop = start + min(_NEIGHBOURS, len(lines) // count + 1)
        nearby = []
        for text in map(_shortened, lines[start:stop]):
            pieces = {name: pieces_of(tokenizer, text) for name, tokenizer in tokenizers.items()}
            nearby.append(Example(heldout.name, text, pieces))
        best = max(nearby, key=lambda example: len(set(map(len, example.pieces.values()))))
        found[best.text] = best
    return list(found.values())


def _common_words(
    texts: list[str], tokenizers: Iterable[Tokenizer], workers: Workers
) -> list[tuple[str, int]]:
    """A run of CJK characters is one word if any of the tokenizers may join them."""
    apart = all(tokenizer.pre_tokenizer.stands_alone("学").all() for tokenizer in tokenizers)
    splitter = BasicTokenizer(do_lower_case=False, tokenize_chinese_chars=apart)
    corpus = Corpus.from_texts(texts)
    words = count_words(corpus, pre_tokenizer=splitter, special_tokens=(), **workers.keywords)
    return words.most_common(_WORDS_LOOKED_AT)


def disagreements(
    heldout: HeldOut, tokenizers: Mapping[str, Tokenizer], count: int, workers: Workers
) -> list[Disagreement]:
    """Common words that are not cut at the same places.

    Each pair of tokenizers takes turns, or one that is far from the rest would fill the list.
    """
    common = _common_words(heldout.lines, tokenizers.values(), workers)
    words = [word for word, _ in common]
    cuts = [boundaries(each, words, workers) for each in tokenizers.values()]
    by_pair = [
        [rank for rank in range(len(common)) if first[rank] != second[rank]][: 2 * count]
        for first, second in combinations(cuts, 2)
    ]
    ranks: dict[str, int] = {}
    for rank in chain.from_iterable(zip_longest(*by_pair)):
        if rank is not None and len(ranks) < count:
            ranks.setdefault(common[rank][0].lower(), rank)
    found = []
    for rank in sorted(ranks.values()):
        word, seen = common[rank]
        pieces = {
            name: pieces_of(tokenizer, in_running_text(tokenizer) + word)
            for name, tokenizer in tokenizers.items()
        }
        found.append(Disagreement(heldout.name, word, seen, pieces))
    return found
