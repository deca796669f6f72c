"""BPE encoding: start from characters, and keep applying the earliest-learned merge that fits.

With the merges (`##u`, `##g`) and then (`h`, `##ug`), "hugs" goes from `h ##u ##g ##s` through
`h ##ug ##s` to `hug ##s`. Where a merge fits twice, the leftmost goes first.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, ClassVar, NoReturn

import numpy as np

from bpe.encoding import (
    MOST_MERGES,
    Certain,
    Merges,
    Symbols,
    build_merges,
    certain_merges,
    character_ids,
    merged,
    merged_by_word,
    spelt,
)
from subword.encoding.engine.model import MergeStep, byte_ids, unknown_id
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_switch
from subword.frozen import Frozen
from subword.native.arrays import Array, code_points, lengths_of
from subword.native.intrinsics import index
from subword.native.jit import helper, kernel
from subword.native.threads import interruptibly
from subword.native.trie import ROOT, longest_match, step, value_at
from subword.pipeline.words import Words


@dataclass(frozen=True, eq=False)
class BPEModel(Frozen):
    """Tokens, and the merges that make them.

    Args:
        vocabulary: The tokens, with the parts and the result of every merge.
        merges: Pairs of tokens, the earliest learned first.
        unk_token: The token for a character that has none. With None, it is dropped.
        prefix: What marks a token that continues a word.
        fuse_unk: Make one unknown token of neighbouring unknown characters.
        ignore_merges: Take a word whole if it is in the vocabulary.
        byte_fallback: Spell a character that has no token in the tokens `<0x00>` to `<0xFF>`.
        suffix: What marks a token that ends a word.
    """

    vocabulary: Vocabulary
    merges: list[tuple[str, str]]
    unk_token: str | None
    prefix: str = "##"
    fuse_unk: bool = False
    ignore_merges: bool = False
    byte_fallback: bool = False
    suffix: str = ""
    file_type: ClassVar[str] = "BPE"
    plain_file: ClassVar[str | None] = "merges.txt"
    splits_words: ClassVar[bool] = True
    allows_clean_up: ClassVar[bool] = False  # as in transformers
    sampled_by: ClassVar[str] = "dropout"

    def __post_init__(self) -> None:
        if self.unk_token is not None:
            unknown_id(self.vocabulary, self.unk_token)
        (self.prefix + self.suffix).encode()  # refuses what is not text, and lone surrogates
        if len(self.merges) > MOST_MERGES:
            raise InputError(f"it has {len(self.merges):,} merges, and may have {MOST_MERGES:,}")
        mark = self.prefix or self.suffix
        if self.byte_fallback and mark:
            raise InputError(
                f"BPE's byte_fallback is not implemented beside the mark {mark!r} on its tokens: "
                "tokenizers would spell that mark in bytes too"
            )

    @property
    def algorithm(self) -> str:
        return "bpe" if self.merges or self.prefix or self.unk_token is None else "char"

    @property
    def drops_unknown(self) -> bool:
        return self.unk_token is None and not self.byte_fallback

    @classmethod
    def from_json(
        cls, model: dict[str, Any], shadowed: Mapping[int, str] | None = None
    ) -> "BPEModel":
        if model.get("dropout"):
            raise InputError(
                "BPE's dropout is not implemented as a setting of the file. Set it to null, and "
                "pass dropout= to encode_batch"
            )
        if not isinstance(model["merges"], list):
            raise InputError("its merges are not a list")
        vocabulary = Vocabulary.from_ids(model["vocab"], shadowed)
        prefix = model.get("continuing_subword_prefix") or ""
        ids = _ids_of_merges(model["merges"], vocabulary, prefix)
        lefts, rights = np.array(vocabulary.tokens, object)[ids[:2]].tolist()
        loaded = cls(
            vocabulary,
            list(zip(lefts, rights, strict=True)),
            model.get("unk_token"),
            prefix=prefix,
            suffix=model.get("end_of_word_suffix") or "",
            fuse_unk=_switch(model, "fuse_unk"),
            ignore_merges=_switch(model, "ignore_merges"),
            byte_fallback=_switch(model, "byte_fallback"),
        )
        vars(loaded)["merge_ids"] = ids  # as if it had worked them out itself
        return loaded

    def to_json(self) -> dict[str, Any]:
        return {
            "type": self.file_type,
            "dropout": None,
            "unk_token": self.unk_token,
            "continuing_subword_prefix": self.prefix or None,
            "end_of_word_suffix": self.suffix or None,
            "fuse_unk": self.fuse_unk,
            "byte_fallback": self.byte_fallback,
            "ignore_merges": self.ignore_merges,
            "vocab": self.vocabulary.ids,
            "merges": self.merges,
        }

    @functools.cached_property
    def merge_ids(self) -> Array:
        """Three rows: the ids of the left token, the right token and the result, by rank."""
        return _ids_of_merges(self.merges, self.vocabulary, self.prefix)

    @functools.cached_property
    def _symbols(self) -> Symbols:
        return Symbols(
            character_ids(self.vocabulary, self.prefix, self.suffix),
            byte_ids(self.vocabulary, self.byte_fallback),
            -1 if self.unk_token is None else self.vocabulary.ids[self.unk_token],
            bool(self.fuse_unk),
        )

    @functools.cached_property
    def _merges(self) -> Merges:
        return build_merges(self.merge_ids, self._symbols.all_ids(), len(self.vocabulary))

    @functools.cached_property
    def _certain(self) -> Certain | None:
        return certain_merges(self.merge_ids, self._merges.classed, len(self.vocabulary))

    def prepare(self) -> None:
        self._certain  # noqa: B018

    def _spelt(self, words: Words) -> Array:
        if self.ignore_merges:
            words = words._replace(ranges=words.ranges.copy())
            _mark_whole_words(words.chars, words.ranges, self.vocabulary.trie)
        return spelt(words, self._symbols)

    def encode(self, words: Words) -> Array:
        return interruptibly(
            lambda: merged(self._spelt(words), self._merges, self._certain), len(words.chars)
        )

    def sample(self, words: Words, dropout: float, keys: Array) -> Array:
        """As in tokenizers, any dropout switches `ignore_merges` off."""
        if not dropout:
            return self.encode(words)
        symbols = spelt(words, self._symbols)
        merges = self._merges
        tokens, _ = interruptibly(
            lambda: merged_by_word(symbols, merges, dropout, keys), len(words.chars)
        )
        return tokens

    def joined_before(self, mark: str) -> frozenset[str] | None:
        if self.ignore_merges or self.prefix or self.suffix or mark not in self.vocabulary.ids:
            return None
        symbols = self._symbols
        if symbols.unknown < 0 and symbols.byte_ids.min() < 0:
            return None  # a dropped character would let its neighbours meet
        lefts = {left for left, right in self.merges if right.startswith(mark)}
        # The tokens of unknown characters and of bytes stand for other text than their own.
        stand_ins = [id_ for id_ in (symbols.unknown, *symbols.byte_ids) if id_ >= 0]
        if np.isin(self.merge_ids[:2], stand_ins).any() or "" in lefts:
            return None
        return frozenset(left[-1] for left in lefts)

    def extended(self, vocabulary: Vocabulary, learned: Sequence[tuple[str, str]]) -> "BPEModel":
        known = set(self.merges)
        more = [merge for merge in dict.fromkeys(learned) if merge not in known]
        return replace(self, vocabulary=vocabulary, merges=self.merges + more)

    def explain(self, word: Words) -> list[MergeStep]:
        _, ranks = merged_by_word(self._spelt(word), self._merges, 0.0, np.zeros(1, np.int64))
        return [
            MergeStep(self.merges[rank][0], self.merges[rank][1], rank) for rank in ranks.tolist()
        ]


def _switch(model: dict[str, Any], name: str) -> bool:
    """A file may leave it out, or set it to null."""
    if not model.get(name):
        return False
    return check_switch(name, model[name])


@kernel
def _mark_whole_words(chars: Array, ranges: Array, edges: Array) -> None:
    """Make each word that is in the vocabulary look like an added token, which is never split."""
    for number in range(len(ranges)):
        word = ranges[number]
        found, stop = longest_match(edges, ROOT, chars, word.start, word.stop)
        if word.added < 0 and stop == word.stop:
            word.added = found


def _ids_of_merges(merges: Sequence[Any], vocabulary: Vocabulary, prefix: str) -> Array:
    """Three rows: the ids of the left token, the right token and the result, by rank.

    A merge is two tokens, or one string with a space between them. The merges are joined into one
    text, and followed through the vocabulary's trie. Making a string of each part and each result,
    to look it up, would take longer than the rest of loading.
    """
    codes, spaces = _joined(merges)
    ids = np.empty((3, len(merges)), np.int32)
    _look_up(codes, spaces, code_points(prefix), vocabulary.trie, vocabulary.ids.get("", -1), ids)
    if ids.min(initial=0) < 0:
        first_faulty = int(np.argmax(ids.min(axis=0) < 0))
        _refuse(_pair(merges[first_faulty]), vocabulary, prefix)
    return ids


def _pair(merge: Any) -> tuple[str, ...]:
    return tuple(merge.split(" ") if isinstance(merge, str) else merge)


def _joined(merges: Sequence[Any]) -> tuple[Array, Array]:
    """The code points of all the parts, with a space after each, and where those spaces are."""
    kinds = set(map(type, merges))
    if kinds == {str}:
        codes = code_points(" ".join(merges) + " ")
        spaces = np.flatnonzero(codes == ord(" "))
        if np.array_equal(spaces[1::2], (lengths_of(merges) + 1).cumsum() - 1):
            return codes, spaces
    pairs = list(map(_pair, merges)) if str in kinds else merges
    if set(map(len, pairs)) - {2}:
        raise _not_a_pair(next(tuple(pair) for pair in pairs if len(pair) != 2))
    parts = list(chain.from_iterable(pairs))
    try:
        text = " ".join(parts)
    except TypeError:
        raise InputError("its merges hold something other than tokens") from None
    return code_points(text + " "), (lengths_of(parts) + 1).cumsum() - 1


def _not_a_pair(merge: tuple[str, ...]) -> InputError:
    return InputError(f"the merge {merge} is not a token and one that continues it")


def _refuse(merge: tuple[str, ...], vocabulary: Vocabulary, prefix: str) -> NoReturn:
    left, right = merge
    if not right.startswith(prefix):
        raise _not_a_pair(merge)
    needed = left, right, left + right.removeprefix(prefix)
    missing = next(token for token in needed if token not in vocabulary.ids)
    raise InputError(f"the merge {merge} needs {missing!r}, which is missing from the vocabulary")


@helper
def _follow(edges: Array, state: int, codes: Array, start: int, stop: int) -> int:
    for position in range(start, stop):
        state = step(edges, state, codes[index(position)])
    return state


@kernel
def _look_up(
    codes: Array, spaces: Array, prefix: Array, edges: Array, empty_id: int, ids: Array
) -> None:
    """Write each merge's three ids. Any that is missing is -1, as is a result without a prefix."""
    start = 0
    for rank in range(ids.shape[1]):
        middle, stop = spaces[2 * rank] + 1, spaces[2 * rank + 1]
        left = _follow(edges, ROOT, codes, start, middle - 1)
        right = _follow(edges, ROOT, codes, middle, stop)
        result = _follow(edges, left, codes, middle + len(prefix), stop)
        for row, state in enumerate((left, right, result)):
            ids[row, rank] = empty_id if state == ROOT else value_at(edges, state)
        for offset in range(len(prefix)):
            if middle + offset >= stop or codes[middle + offset] != prefix[offset]:
                ids[2, rank] = -1
        start = stop + 1
