"""Finding new entries for an old tokenizer, and putting them into it.

The new text is encoded with the old tokenizer, and merging goes on from there. If `▁para cet amol`
is frequent, `▁paracet` and then `▁paracetamol` are learnt. So every new entry is a run of old
tokens, whose embeddings can give it its first one.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS, Model
from subword.encoding.vocabulary import Vocabulary
from subword.errors import warn
from subword.native.arrays import Array, lengths_of
from subword.pipeline.chars import decode
from subword.pipeline.words import whole_texts
from subword.training.alphabet import BREAK, Spelt
from subword.training.engine import build_engine
from subword.training.job import NO_LIMIT, Job
from subword.training.merging import Learned, learn
from subword.training.spares import spare_ids
from subword.training.tally import Counted
from subword.training.trainer import MergeTrainer


class Entries(NamedTuple):
    characters: list[str]
    tokens: list[str]  # of two characters or more
    learned: Learned  # the merges that made them, from the old tokens and then `characters`


def frequent_entries(
    blueprint: Blueprint, words: Counted, count: int, add_characters: bool, trainer: MergeTrainer
) -> Entries:
    """`count` entries: any missing characters, and then those that shorten the words most."""
    model, missing = blueprint.model, []
    if add_characters:
        least = trainer.min_frequency if model.byte_fallback else 1
        missing = _missing_characters(model, words, least)
    characters = missing[:count]
    if len(missing) > count and not model.byte_fallback:
        warn(
            f"The characters that the tokenizer lacks need {len(missing):,} entries, so the rarest "
            f"stay unknown with {count:,}. Raise new_tokens (-n)."
        )
    room = count - len(characters)
    learned = _merge(blueprint, characters, words, trainer, *trainer.merge_limits(room))
    job = Job(words, blueprint.pre_tokenizer, [], model.unk_token, model.prefix)
    base = [*filter(None, blueprint.vocabulary.ids), *characters]
    tokens = trainer.choose(base, learned.tokens, room, job)
    if len(tokens) < room:
        warn(
            f"Only {len(characters) + len(tokens):,} of {count:,} entries were learned: no pair is "
            f"left that occurs min_frequency={trainer.min_frequency} times."
        )
    return Entries(characters, tokens, learned)


def entries_for_words(
    blueprint: Blueprint, words: Counted, trainer: MergeTrainer, needs_every_merge: bool
) -> Entries:
    """The entries that make each word one token: merging goes on until no pair is left."""
    characters = _missing_characters(blueprint.model, words, 1)
    trainer = replace(trainer, min_frequency=1, progress=False)
    limits = len(words.text), trainer.max_token_length or NO_LIMIT
    learned = _merge(blueprint, characters, words, trainer, *limits)
    whole = set(words.strings())
    tokens = [token for token in learned.tokens if needs_every_merge or token in whole]
    return Entries(characters, tokens, learned)


def with_entries(
    blueprint: Blueprint, entries: Entries, fill_unused: bool
) -> tuple[Blueprint, dict[int, list[int]]]:
    """The longer tokenizer, and for each new id the old ids that spell it."""
    old, model, learned = blueprint.vocabulary, blueprint.model, entries.learned
    pieces = [[id_] for id_ in range(len(old))]
    pieces += [_stand_ins_for(form[-1], model) for form in entries.characters]
    for left, right, _, _ in learned.merges.tolist():
        pieces.append(pieces[left] + pieces[right])
    pieces_of = dict(zip(learned.names, pieces, strict=True))
    added = entries.characters + entries.tokens
    vocabulary = _with_more(old, added, unused_slots(blueprint) if fill_unused else [])
    extended = replace(blueprint, model=model.extended(vocabulary, learned.pairs()))
    return extended, {vocabulary.ids[token]: pieces_of[token] for token in added}


def unused_slots(blueprint: Blueprint) -> list[int]:
    """The ids of BERT's placeholders, but for those that have been made added tokens."""
    in_use = set(blueprint.added.values())
    return [id_ for id_ in spare_ids(blueprint) if id_ not in in_use]


def split_words(model: Model, words: Counted) -> list[str]:
    """Those of the words that are not one known token."""
    tokens, is_unknown = _tokens_of(model, words)
    is_split = np.bincount(tokens["word"], 1 + is_unknown, len(words.counts)) != 1
    return words.take(np.flatnonzero(is_split)).strings()


def _merge(
    blueprint: Blueprint,
    characters: list[str],
    words: Counted,
    trainer: MergeTrainer,
    size: int,
    max_length: int,
) -> Learned:
    """Learn `size` tokens, starting from the old ones and the `characters`."""
    start, prefix = _with_more(blueprint.vocabulary, characters, []), blueprint.model.prefix
    lengths = lengths_of([token.removeprefix(prefix) for token in start.tokens])
    spelt = _spell(blueprint.model.extended(start, []), words)
    limits = (trainer.min_frequency, max_length)
    engine = build_engine(spelt, words.counts, len(words.text), lengths, *limits)
    return learn(engine, trainer.picker(), start.tokens, prefix, start.ids, size, trainer.progress)


def _with_more(old: Vocabulary, added: list[str], slots: list[int]) -> Vocabulary:
    tokens, ids = old.tokens + added[len(slots) :], dict(old.ids)
    for slot, token in zip([*slots, *range(len(old), len(tokens))], added, strict=False):
        ids.pop(tokens[slot], None)
        tokens[slot], ids[token] = token, slot
    return Vocabulary(tokens, ids)


def _stand_ins_for(character: str, model: Model) -> list[int]:
    """The ids that a character without an entry has had."""
    ids, in_bytes = model.vocabulary.ids, [BYTE_TOKENS[byte] for byte in character.encode()]
    if model.byte_fallback and all(token in ids for token in in_bytes):
        return [ids[token] for token in in_bytes]
    return [ids[model.unk_token or ""]]


def _tokens_of(model: Model, batch: Counted) -> tuple[Array, Array]:
    """The tokens of some words, and which of them stand for characters without an entry."""
    tokens, ids = model.encode(whole_texts(decode(batch.text))), model.vocabulary.ids
    stand_ins = [model.unk_token, *(BYTE_TOKENS if model.byte_fallback else ())]
    return tokens, np.isin(tokens["id"], [ids[token] for token in stand_ins if token in ids])


def _missing_characters(model: Model, words: Counted, min_frequency: int) -> list[str]:
    """The one-character tokens that unknown words need, commonest first."""
    missing = Counter[str]()
    for batch in words.batches():
        tokens, is_unknown = _tokens_of(model, batch)
        unknown = batch.take(np.unique(tokens["word"][is_unknown]))
        for word, count in zip(unknown.strings(), unknown.counts.tolist(), strict=True):
            for form in (word[0], *(model.prefix + character for character in word[1:])):
                if form not in model.vocabulary.ids:
                    missing[form] += count
    frequent = [form for form, count in missing.items() if count >= min_frequency]
    return sorted(frequent, key=lambda form: (-missing[form], form))


def _spell(model: Model, words: Counted) -> Iterator[Spelt]:
    for batch in words.batches():
        tokens, is_unknown = _tokens_of(model, batch)
        lengths = np.bincount(tokens["word"], minlength=len(batch.counts))
        symbols = np.where(is_unknown, np.int32(BREAK), tokens["id"])
        yield Spelt(np.insert(symbols, lengths.cumsum(), BREAK), lengths + 1)
