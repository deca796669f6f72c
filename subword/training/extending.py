"""Adding entries to a tokenizer that a model has already been trained with."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from subword.algorithms import trainer_class
from subword.encoding.engine.model import Model
from subword.encoding.tokenizer import Tokenizer
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_int, warn
from subword.native.arrays import Array, lengths_of
from subword.pipeline.chars import decode
from subword.pipeline.words import whole_texts
from subword.reading.corpus import CorpusLike
from subword.training.alphabet import BREAK, Spelt
from subword.training.counting import count_words
from subword.training.counts import WordCounts
from subword.training.engine import build_engine
from subword.training.merging import learn
from subword.training.tally import Counted
from subword.training.trainer import Job, check_counts, trainable_words

_UNUSED = re.compile(r"\[unused\d+\]")
_WORRYING_SHARE_OF_UNKNOWN = 0.001
_MAX_WORD_LENGTH = 100


class Extension(NamedTuple):
    """`old_pieces[new id]` lists the old ids that spell it: average their embeddings for it."""

    tokenizer: Tokenizer
    old_pieces: dict[int, list[int]]


def extend(
    tokenizer: Tokenizer,
    corpus: CorpusLike | WordCounts,
    new_tokens: int,
    *,
    fill_unused: bool = False,
    add_characters: bool = False,
    min_frequency: int = 2,
    threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> Extension:
    """Learn `new_tokens` more entries for a WordPiece or BPE tokenizer. Old ids stay.

    The new entries go at the end or, with `fill_unused`, first into BERT's `[unused]` slots.
    `add_characters` spends entries on characters that the tokenizer lacks, commonest first.
    """
    check_int("new_tokens", new_tokens, 1)
    blueprint, specials = tokenizer.blueprint, tuple(tokenizer.all_special_tokens)
    if tokenizer.algorithm not in ("wordpiece", "bpe"):
        raise InputError(f"Only WordPiece and BPE can be extended, not {tokenizer.algorithm}.")
    # Frequency, whatever made the old entries: the aim is fewer tokens on the new text.
    options = {"score": "frequency"} if tokenizer.algorithm == "wordpiece" else {}
    shared = {"threads": threads, "progress": progress}
    trainer = trainer_class(tokenizer.algorithm)(min_frequency=min_frequency, **options, **shared)
    if not isinstance(corpus, WordCounts):
        splitting = {"pre_tokenizer": tokenizer.pre_tokenizer, "special_tokens": specials}
        corpus = count_words(corpus, client=client, **splitting, **shared)  # type: ignore[arg-type]
    check_counts(corpus, tokenizer.pre_tokenizer, specials)
    words, old, model = (
        trainable_words(corpus, _MAX_WORD_LENGTH),
        blueprint.vocabulary,
        blueprint.model,
    )

    missing, unknown_words = _missing_characters(model, words, min_frequency)
    characters = missing[:new_tokens] if add_characters else []
    if not add_characters and unknown_words > _WORRYING_SHARE_OF_UNKNOWN * words.counts.sum():
        warn(
            f"{unknown_words:,} words have characters that the tokenizer lacks, and stay unknown. "
            "To add those, pass add_characters=True (--add-characters)."
        )
    start = _with_more(old, characters, [])
    room = new_tokens - len(characters)
    size, max_length = trainer.merge_limits(room)
    lengths = lengths_of([token.removeprefix(model.prefix) for token in start.tokens])
    spelt = _spell(model.extended(start, []), words)
    engine = build_engine(spelt, words.counts, len(words.text), lengths, min_frequency, max_length)
    learned = learn(engine, trainer.picker(), start.tokens, model.prefix, start.ids, size, progress)
    job = Job(words, tokenizer.pre_tokenizer, [], model.unk_token, model.prefix)
    added = characters + trainer.choose(list(filter(None, start.ids)), learned.tokens, room, job)
    if len(added) < new_tokens:
        warn(
            f"Only {len(added):,} of {new_tokens:,} entries were learned: no pair is left that "
            f"occurs min_frequency={min_frequency} times."
        )

    pieces = [[id_] for id_ in range(len(old))]
    pieces += [[old.ids[token]] for token in [model.unk_token] * len(characters) if token]
    for left, right, _, _ in learned.merges.tolist():
        pieces.append(pieces[left] + pieces[right])
    pieces_of = dict(zip(learned.names, pieces, strict=True))
    in_use = set(blueprint.added.values())
    slots = [i for i, t in enumerate(old.tokens) if _UNUSED.fullmatch(t) and i not in in_use]
    if fill_unused and not slots:
        warn("The tokenizer has no [unused] slots, so the new entries go at its end.")
    vocabulary = _with_more(old, added, slots if fill_unused else [])
    extended = replace(blueprint, model=model.extended(vocabulary, learned.pairs()))
    return Extension(Tokenizer(extended), {vocabulary.ids[t]: pieces_of[t] for t in added})


def _with_more(old: Vocabulary, added: list[str], slots: list[int]) -> Vocabulary:
    tokens, ids = old.tokens + added[len(slots) :], dict(old.ids)
    for slot, token in zip([*slots, *range(len(old), len(tokens))], added, strict=False):
        ids.pop(tokens[slot], None)
        tokens[slot], ids[token] = token, slot
    return Vocabulary(tokens, ids)


def _tokens_of(model: Model, batch: Counted) -> tuple[Array, Array]:
    """The tokens of some words, and which are unknown."""
    tokens = model.encode(whole_texts(decode(batch.text)))
    return tokens, tokens["id"] == model.vocabulary.ids.get(model.unk_token or "", -1)


def _missing_characters(model: Model, words: Counted, min_frequency: int) -> tuple[list[str], int]:
    """The one-character tokens that unknown words need, and how many such words there are."""
    missing, total = Counter[str](), 0
    for batch in words.batches():
        tokens, is_unknown = _tokens_of(model, batch)
        unknown = batch.take(np.unique(tokens["word"][is_unknown]))
        for word, count in zip(unknown.strings(), unknown.counts.tolist(), strict=True):
            total += count
            for form in (word[0], *(model.prefix + character for character in word[1:])):
                if form not in model.vocabulary.ids:
                    missing[form] += count
    frequent = [form for form, count in missing.items() if count >= min_frequency]
    return sorted(frequent, key=lambda form: (-missing[form], form)), total


def _spell(model: Model, words: Counted) -> Iterator[Spelt]:
    for batch in words.batches():
        tokens, is_unknown = _tokens_of(model, batch)
        lengths = np.bincount(tokens["word"], minlength=len(batch.counts))
        symbols = np.where(is_unknown, np.int32(BREAK), tokens["id"])
        yield Spelt(np.insert(symbols, lengths.cumsum(), BREAK), lengths + 1)
