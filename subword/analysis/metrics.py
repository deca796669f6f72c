"""What several measures ask of a tokenizer, and how well it cuts words into morphemes."""

import unicodedata
from collections.abc import Collection
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.encoding.engine.ragged import split_list
from subword.errors import InputError, warn
from subword.native.arrays import Array
from subword.output import PathLike
from subword.reading.corpus import Corpus
from subword.reading.plain import without_reading_options
from subword.stored.pickles import PickledFields
from subword.tokenizer import Tokenizer
from subword.workers import ALL_CORES, Workers

PERCENTILES = (50, 90, 95, 99)


def percentiles(lengths: Array) -> dict[int, int]:
    """The least length that so many percent of the lines do not exceed."""
    values = np.percentile(lengths, PERCENTILES, method="inverted_cdf")
    return dict(zip(PERCENTILES, map(int, values), strict=True))


def unknown_id(tokenizer: Tokenizer) -> int:
    """-1 for a tokenizer that never gives it, whatever token has the role."""
    token = tokenizer.blueprint.model.unk_token
    return -1 if token is None else tokenizer.vocab[token]


def suffix_of(model: Model) -> str:
    """What marks a token that ends a word. Only BPE can have such a mark."""
    return getattr(model, "suffix", "")


def are_blank(tokenizer: Tokenizer, ids: Array) -> Array:
    """Which are only spaces. A lone `▁` that was added has the offsets of the letter after it."""
    spelling = tokenizer.blueprint.spelling
    tokens = tokenizer.blueprint.vocabulary.tokens
    used = np.flatnonzero(np.bincount(ids)).tolist()
    return np.isin(ids, [id_ for id_ in used if spelling.bytes_of(tokens[id_]).isspace()])


def entries(tokenizer: Tokenizer, but_ids: Collection[int] = ()) -> set[str]:
    """The ordinary tokens, spelt as BERT would, so that vocabularies can be compared."""
    model = tokenizer.blueprint.model
    spelling = tokenizer.blueprint.spelling
    tokens = {token for token, id_ in tokenizer.vocab.items() if id_ not in but_ids}
    tokens -= {"", *tokenizer.all_special_tokens}
    if model.byte_fallback:
        tokens -= set(BYTE_TOKENS)
    if suffix := suffix_of(model):  # nothing then shows which tokens continue a word
        return {spelling.bytes_of(t.removesuffix(suffix)).decode(errors="replace") for t in tokens}
    if spelling.space:
        return {_as_bert(spelling.bytes_of(token).decode(errors="replace")) for token in tokens}
    prefix = model.prefix
    return {"##" + t[len(prefix) :] if prefix and t.startswith(prefix) else t for t in tokens}


def _as_bert(text: str) -> str:
    """A token of a pipeline that keeps spaces. BERT's punctuation never continues a word."""
    if text[0] == " ":
        return text[1:]
    return "##" + text if text[0].isalnum() else text


def boundaries(
    tokenizer: Tokenizer, words: list[str], workers: Workers = ALL_CORES
) -> list[frozenset[int] | None]:
    """The places inside each word where a token ends, or None if it has an unknown token."""
    # A word is split as it is after a space. If the pipeline adds one, Llama 2's would have two.
    alone = tokenizer.pre_tokenizer.tokenize("a")
    lead = "" if alone and tokenizer.blueprint.spelling.starts_with_space(alone[0]) else " "
    rows, _, offsets = tokenizer.blueprint.encoder().align([lead + word for word in words], workers)
    stops = np.where(are_blank(tokenizer, rows.ids), 0, offsets[:, 1] - len(lead))
    by_word = split_list(stops.tolist(), rows.row_offsets)
    unknown = unknown_id(tokenizer)
    return [
        None if unknown in ids else frozenset(stop for stop in ends[:-1] if 0 < stop < len(word))
        for word, ids, ends in zip(words, rows.tolist(), by_word, strict=True)
    ]


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 2 and cell[0] == cell[-1] == '"'
    return cell[1:-1] if is_quoted else cell


@dataclass(frozen=True)
class Morphemes:
    words: list[str]
    boundaries: list[set[int]]

    @classmethod
    def read(cls, path: PathLike) -> "Morphemes":
        """Lines of a word, a tab, and its morphemes with spaces between."""
        words = []
        gold = []
        unusable = []
        for number, line in enumerate(without_reading_options(Corpus(path, format="text")), 1):
            if not line.strip():
                continue
            word, *rest = map(_unquoted, line.lower().split("\t"))
            if not rest:
                raise InputError(
                    f"{path}, line {number}: expected a word, a tab, and its morphemes with "
                    "spaces between."
                )
            parts = rest[0].replace("@@", "").split()
            if "".join(parts) == word.strip():
                words.append(word.strip())
                gold.append(set(accumulate(map(len, parts[:-1]))))
            else:
                unusable.append(number)
        if not words:
            raise InputError(f"{path} has no word that its morphemes spell.")
        if unusable:
            warn(
                f"{path}: left out {len(unusable):,} lines whose morphemes do not spell their "
                f"word, the first being line {unusable[0]}."
            )
        return cls(words, gold)

    def f1(self, tokenizer: Tokenizer, workers: Workers) -> float:
        found = zip(boundaries(tokenizer, self.words, workers), self.boundaries, strict=True)
        known = [(ours, gold) for ours, gold in found if ours is not None]
        right = sum(len(ours & gold) for ours, gold in known)
        return 2 * right / max(sum(len(ours) + len(gold) for ours, gold in known), 1)


@dataclass(frozen=True)
class Loss(PickledFields):
    """A character that a tokenizer often loses, with a place in the text where it does.

    Args:
        heldout: The text's name.
        tokenizer: The tokenizer's name.
        character: The character, in lower case.
        count: How often it is lost in that text.
        original: A word of the text that holds it.
        returned: That word after encoding and decoding.
    """

    heldout: str
    tokenizer: str
    character: str
    count: int
    original: str
    returned: str

    @property
    def note(self) -> str:
        """The character, for a reader to whom the two words look alike."""
        forms = {unicodedata.normalize("NFC", w.lower()) for w in (self.original, self.returned)}
        note = f"U+{ord(self.character):04X}"
        if unicodedata.category(self.character)[0] not in "CM":  # it can be seen alone
            note = f"{self.character} {note}"
        if len(forms) == 1:
            note += ", composed differently"
        return note
