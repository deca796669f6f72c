"""Keeping the part of a tokenizer that a corpus needs.

The corpus is encoded, and the entries are put in order: those that always stay, then those that
the corpus uses, commonest first, and then the rest. Each comes after the entries that it needs, so
any start of that list is a vocabulary that works.
"""

import functools
from collections import Counter
from collections.abc import Iterator
from itertools import chain, pairwise, tee
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.errors import InputError, InputTypeError, check_int, warn
from subword.native.arrays import Array
from subword.native.strings import END_BYTE
from subword.pipeline.blocks import Block, blocks
from subword.pipeline.chars import text_of
from subword.pipeline.scanner import Cuts
from subword.progress import Advance
from subword.reading.corpus import Corpus, CorpusLike, as_corpus
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.counts import WordCounts
from subword.training.running import TrainingText, running_rows
from subword.training.tally import Tally
from subword.workers import Workers

_INNER, _LAST = 1, 2  # a token's place: it continues a word, it ends one, both or neither
_PLACES = 4


def trim(
    tokenizer: Tokenizer,
    corpus: CorpusLike,
    vocab_size: int | None = None,
    *,
    threads: int | None = None,
    progress: bool = False,
) -> tuple[Tokenizer, list[int]]:
    """Keep the entries of a tokenizer that a corpus needs, or the best `vocab_size` for it.

    Special and added tokens, the bytes, the template and the settings stay. The tokenizer that is
    passed in does not change.

    Args:
        tokenizer: The tokenizer to start from.
        corpus: A path, a list of paths, an iterator of texts or a `Corpus`.
        vocab_size: The number of ids to keep, with the added tokens. By default, as many as it
            takes to split the corpus as before.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.

    Returns:
        The new tokenizer, and the old id of each of its ids. `embeddings[old_ids]` is its matrix.
    """
    blueprint = check_tokenizer(tokenizer)
    workers = Workers(threads, progress)
    if isinstance(corpus, WordCounts):
        raise InputTypeError("trim needs the text, since counts may have been split otherwise.")
    entries = _Entries(blueprint)
    staying = entries.staying()
    if vocab_size is not None:
        _check_size(check_int("vocab_size", vocab_size, 1), len(staying), blueprint)

    usage = _usage(blueprint, entries, as_corpus(corpus), workers)
    commonest = entries.commonest(usage)
    on_the_way = chain.from_iterable(map(entries.on_the_way, usage.unknown_words))
    kept = list(dict.fromkeys([*staying, *commonest, *on_the_way]))
    if vocab_size is not None:
        known = list(dict.fromkeys([*staying, *entries.to_stay_known(usage)]))
        if vocab_size < len(kept):
            _check_known(vocab_size, len(known), blueprint.model)
            order = [*known, *kept]
        else:
            order = [*kept, *known, *entries.rest(vocab_size)]
        kept = list(dict.fromkeys(order))[:vocab_size]

    old_ids = sorted(kept)
    new_ids = {old: new for new, old in enumerate(old_ids)}
    return Tokenizer(blueprint.with_entries(new_ids, {})), old_ids


def _check_size(size: int, least: int, blueprint: Blueprint) -> None:
    most = len(blueprint.vocabulary.ids)
    if size > most:
        raise InputError(f"vocab_size={size} is more than the tokenizer's {most:,} entries.")
    if size < least:
        raise InputError(
            f"vocab_size={size} is too small: the entries that always stay, such as special "
            f"tokens and bytes, are {least:,}."
        )


def _check_known(size: int, needed: int, model: Model) -> None:
    if size >= needed:
        return
    advice = f"vocab_size={needed} (--vocab-size) or more keeps all of it."
    if model.unk_token is None:
        raise InputError(
            f"With {size:,} entries some of the corpus would be lost, since the tokenizer has no "
            f"unknown token. {advice}"
        )
    warn(f"With {size:,} entries some of the corpus becomes unknown. {advice}")


# What the corpus uses


class _Usage(NamedTuple):
    counts: dict[tuple[int, int], int]  # by id and place. A token may be needed, yet count 0
    fixed: list[int]  # the tokens of words that characters cannot spell. Other splits may fail
    unknown_words: list[str]  # that the model gave up on, though it has all their characters


def _usage(blueprint: Blueprint, entries: "_Entries", corpus: Corpus, workers: Workers) -> _Usage:
    finder = blueprint.encoder().finder
    model = blueprint.model
    unknown_id = model.vocabulary.ids[model.unk_token] if model.unk_token else -1
    counts = np.zeros(len(model.vocabulary) * _PLACES, np.int64)
    is_used = np.zeros(len(counts), bool)
    fixed: set[int] = set()
    unknown_words: set[str] = set()

    @functools.cache
    def lacks_characters(key: int) -> bool:
        return entries.lacks_characters(*divmod(key, _PLACES))

    def encode(item: tuple[Block, int]) -> tuple[Array, Array, Array, list[str]]:
        block, weight = item
        tally = Tally()
        tally.add_spans(block, finder.cuts)
        spans = tally.counted()
        if not len(spans.counts):
            return spans.counts, spans.counts, spans.counts, []
        words = finder.split_spans(spans.text).ordinary()
        tokens = model.encode(words)
        owners = words.ranges[tokens["word"]]
        places = _INNER * (tokens["start"] > owners["start"])
        places += _LAST * (tokens["stop"] == owners["stop"])
        keys = tokens["id"] * _PLACES + places
        lacking = list(filter(lacks_characters, np.flatnonzero(np.bincount(keys)).tolist()))
        is_fixed = np.isin(tokens["word"], tokens["word"][np.isin(keys, lacking)])
        text = text_of(words.chars)
        lost = owners[tokens["id"] == unknown_id]
        found = (text[start:stop] for start, stop in lost[["start", "stop"]].tolist())
        unknown = list(filter(entries.may_go_astray, found))
        return keys, weight * spans.counts[owners["text"]], tokens["id"][is_fixed], unknown

    with workers.track("Encoding", corpus.size, "MB") as advance:
        todo = _blocks(corpus, TrainingText.of(blueprint.pre_tokenizer), finder.cuts, advance)
        for keys, weights, fixed_ids, unknown in workers.map(encode, todo):
            np.add.at(counts, keys, weights)
            is_used[keys] = True
            fixed.update(fixed_ids.tolist())
            unknown_words.update(unknown)
    if not is_used.any():
        raise InputError("The corpus is empty: it has no words to keep entries for.")
    used = {divmod(key, _PLACES): int(counts[key]) for key in np.flatnonzero(is_used).tolist()}
    return _Usage(used, sorted(fixed), sorted(unknown_words))


def _blocks(
    corpus: Corpus, text: TrainingText, cuts: Cuts, advance: Advance
) -> Iterator[tuple[Block, int]]:
    """Blocks with their weights. A text file comes with its line ends, and also line by line.

    Both are encoded in use, and their words differ. The two are read abreast, in one pass.
    """
    for stream in corpus.streams(advance):
        if not text.joins_lines(stream):
            yield from ((block, 1) for block in blocks(stream.chunks, cuts))
            continue
        first, second = tee(stream.chunks)
        lines = blocks(first, cuts)
        lead = 0
        for block in blocks(running_rows(second, text.cuts_before), cuts):
            yield block, 1
            lead += int(np.count_nonzero(block.data[: block.size] != END_BYTE))
            while lead > 0 and (behind := next(lines, None)):
                yield behind, 0
                lead -= behind.size
        yield from ((block, 0) for block in lines)


# What the entries need


class _Entries:
    """Lists of a tokenizer's ids. They may repeat one."""

    def __init__(self, blueprint: Blueprint) -> None:
        self._blueprint = blueprint
        self._model = blueprint.model
        self._tokens = blueprint.model.vocabulary.tokens
        self._ids = blueprint.model.vocabulary.ids
        self._file = blueprint.model.to_json()
        self._suffix = self._file.get("end_of_word_suffix") or ""
        self._longest_matched_word = self._file.get("max_input_chars_per_word", 0)
        self._stand_ins = {self._model.unk_token}
        if self._model.byte_fallback:
            self._stand_ins.update(BYTE_TOKENS)
        self._scores = []
        if isinstance(self._file["vocab"], list):
            self._scores = [score for _, score in self._file["vocab"]]
        # For each pair that BPE joins: the merge's rank and its result.
        self._merges = {
            (left, right): (rank, left + right.removeprefix(self._model.prefix))
            for rank, (left, right) in enumerate(self._file.get("merges", ()))
        }

    def staying(self) -> list[int]:
        """Those that are kept whatever the corpus is, each once."""
        blueprint = self._blueprint
        # In bytes, the mark would decode as itself and not as a space.
        tokens = [blueprint.spelling.space] if blueprint.spelling.space else []
        for byte in blueprint.spelling.alphabet or "":
            tokens += [self._marked(byte, place) for place in range(_PLACES)]
        if self._model.byte_fallback:  # some have a tab, say, and so no token for its byte
            tokens += [t if t in self._ids else chr(byte) for byte, t in enumerate(BYTE_TOKENS)]
        ids = [*blueprint.named_ids(), *(self._ids[t] for t in tokens if t in self._ids)]
        if self._scores:  # the lowest score decides what an unknown character costs
            lowest = min(self._scores)
            if lowest not in [self._scores[id_] for id_ in ids if id_ < len(self._scores)]:
                ids.append(self._scores.index(lowest))
        if self._scores and self._model.byte_fallback:
            # Without its characters, Unigram would take the text `<0x41>` for the byte's token.
            characters = "".join(self._tokens[id_] for id_ in ids if id_ < len(self._tokens))
            ids += [self._ids[character] for character in characters if character in self._ids]
        return list(dict.fromkeys(ids))

    def commonest(self, usage: _Usage) -> list[int]:
        """Those that are used. A step to a token counts each time that the token occurs."""
        weights = Counter[int]()
        for (id_, place), count in usage.counts.items():
            for step in self._steps_to(id_, place):
                weights[step] += count
        return [id_ for id_, _ in weights.most_common()]  # in a tie, the step was counted first

    def to_stay_known(self, usage: _Usage) -> list[int]:
        """The corpus's characters, commonest first, and the tokens of words that need more."""
        weights = Counter[int]()
        for (id_, place), count in usage.counts.items():
            for symbol in self._needed_symbols(id_, place):
                weights[self._ids.get(symbol, id_)] += count
        return [*(id_ for id_, _ in weights.most_common()), *usage.fixed]

    def lacks_characters(self, id_: int, place: int) -> bool:
        """Whether a token has a character that neither an entry nor bytes can spell."""
        return any(symbol not in self._ids for symbol in self._needed_symbols(id_, place))

    def may_go_astray(self, word: str) -> bool:
        """Whether an unknown word might be spelt, if the longest matches were not taken."""
        return len(word) <= self._longest_matched_word and self._characters.issuperset(word)

    def on_the_way(self, word: str) -> Iterator[int]:
        """The longest matches in such a word."""
        start = 0
        while start < len(word):
            mark = self._model.prefix if start else ""
            stops = range(min(len(word), start + self._longest), start, -1)
            stop = next((stop for stop in stops if mark + word[start:stop] in self._ids), None)
            if stop is None:
                return
            yield self._ids[mark + word[start:stop]]
            start = stop

    def rest(self, count: int) -> Iterator[int]:
        """The `count` that the tokenizer was given first, or that score most, and their steps."""
        ids = sorted(self._ids.values())
        if self._scores:
            ids.sort(key=lambda id_: -self._scores[id_])
        for id_ in ids[:count]:
            token = self._tokens[id_]
            place = _INNER * token.startswith(self._model.prefix)
            yield from self._steps_to(id_, place + _LAST * token.endswith(self._suffix))

    @functools.cached_property
    def _longest(self) -> int:
        return int(self._model.vocabulary.lengths.max())

    @functools.cached_property
    def _characters(self) -> set[str]:
        return set("".join(self._ids))

    def _needed_symbols(self, id_: int, place: int) -> list[str]:
        """What spells a token's text once the token is gone, but for what bytes can spell."""
        token = self._tokens[id_]
        if token in self._stand_ins:
            return []
        symbols = self._symbols(token, place) if self._model.splits_words else [token]
        return [symbol for symbol in symbols if not self._falls_back(symbol)]

    def _falls_back(self, character: str) -> bool:
        in_bytes = (BYTE_TOKENS[byte] in self._ids for byte in character.encode())
        return self._model.byte_fallback and all(in_bytes)

    def _marked(self, text: str, place: int) -> str:
        prefix = self._model.prefix if place & _INNER else ""
        suffix = self._suffix if place & _LAST else ""
        return prefix + text + suffix

    def _symbols(self, token: str, place: int) -> list[str]:
        """A token's characters, as they are spelt there. At a word's start, `##a` has three."""
        if place & _INNER:
            token = token.removeprefix(self._model.prefix)
        if place & _LAST:
            token = token.removesuffix(self._suffix)
        places = [_INNER] * len(token)
        if places:
            places[0] = place & _INNER
            places[-1] |= place & _LAST
        return list(map(self._marked, token, places))

    def _steps_to(self, id_: int, place: int) -> list[int]:
        """The tokens that BPE goes through to make one, and then that one.

        No merge crosses the ends of a token that comes out, so it is made in the same way in every
        word, however many merges could make it.
        """
        token = self._tokens[id_]
        if token not in self._parts:
            return [id_]
        symbols = self._symbols(token, place)
        steps = list(symbols)
        while fitting := [
            (*self._merges[pair], start)
            for start, pair in enumerate(pairwise(symbols))
            if pair in self._merges
        ]:
            _, result, start = min(fitting)
            symbols[start : start + 2] = [result]
            steps.append(result)
        if symbols == [token]:
            return [self._ids[step] for step in steps]
        return self._any_steps_to(token, place)

    def _any_steps_to(self, token: str, place: int) -> list[int]:
        """For a token that its characters do not make. It is a whole word, or is made of bytes."""
        is_whole = self._file["ignore_merges"] and place == _LAST
        found = [token]
        if not is_whole:
            for each in found:  # which grows
                found += sorted(self._parts.get(each, set()).difference(found))
        return [self._ids[each] for each in sorted(found, key=len)]

    @functools.cached_property
    def _parts(self) -> dict[str, set[str]]:
        """For each token that merges make, the tokens that they make it of."""
        parts: dict[str, set[str]] = {}
        for pair, (_, result) in self._merges.items():
            parts.setdefault(result, set()).update(pair)
        return parts
