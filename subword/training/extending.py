"""Adding entries to a tokenizer that a model has already been trained with.

The new text is encoded with the old tokenizer, and merging goes on from there. If `▁para cet amol`
is frequent, `▁paracet` and then `▁paracetamol` are learnt. So every new entry is a run of old
tokens, whose embeddings can give it its first one.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from subword.algorithms import trainer_class
from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS, NO_LIMIT, Model
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_int, check_switch, warn
from subword.native.arrays import Array, lengths_of
from subword.pipeline.chars import decode
from subword.pipeline.pretokenizer import word_list
from subword.pipeline.words import whole_texts
from subword.reading.corpus import CorpusLike, as_corpus
from subword.reading.rows import check_not_table
from subword.stored.pickles import reduced
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.alphabet import BREAK, Spelt
from subword.training.counting import WordCounter
from subword.training.counts import WordCounts, check_counts
from subword.training.documents import documents_of, in_documents, widespread
from subword.training.engine import build_engine
from subword.training.frequency import ByFrequency
from subword.training.like import with_habits_of, word_limit
from subword.training.merging import Growth, Learned, merge_until
from subword.training.plan import short_words, trainable_words
from subword.training.spares import spare_ids
from subword.training.tally import Counted
from subword.training.trainer import Trainer
from subword.training.whole_characters import merge_rule
from subword.workers import Workers

_EXAMPLES = 3  # in a warning


class Extension(NamedTuple):
    """What `extend` gives.

    Args:
        tokenizer: The new tokenizer.
        old_pieces: For each new id, the old ids that spell it. Start its embedding at their mean.
    """

    tokenizer: Tokenizer
    old_pieces: dict[int, list[int]]

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced(self, self._asdict())


def extend(
    tokenizer: Tokenizer,
    corpus: CorpusLike | WordCounts | None = None,
    new_tokens: int | None = None,
    *,
    terms: Iterable[str] | None = None,
    fill_unused: bool = False,
    add_characters: bool | None = None,
    min_frequency: int = Trainer.min_frequency,
    min_documents: int = Trainer.min_documents,
    max_word_length: int | None = Trainer.max_word_length,
    whole_characters: bool = True,
    threads: int | None = None,
    progress: bool = False,
    client: Any = None,
) -> Extension:
    """Give a WordPiece, BPE or Unigram tokenizer more entries, from text or from a list of terms.

    Old ids stay, and the tokenizer that is passed in does not change.

    Args:
        tokenizer: The tokenizer to start from.
        corpus: Text to learn from: a path, a list of paths, an iterator of texts, a `Corpus` or
            `WordCounts`.
        new_tokens: How many entries to learn from `corpus`.
        terms: Words that should each become one token. They come before `corpus`, and their
            entries are not counted in `new_tokens`.
        fill_unused: Put new entries into BERT's `[unused]` slots, before adding ids.
        add_characters: Spend the first of `new_tokens` on the corpus's characters that the
            tokenizer lacks, commonest first. By default it does, unless it can spell them in
            bytes; one that is a single byte is then never added. Those of `terms` always are.
        min_frequency: The least count in `corpus` of a new entry, but for a character that would
            be unknown.
        min_documents: The least number of its documents that hold such an entry, up to 100.
        max_word_length: Longer words of `corpus` are learnt in stretches, as in training. None
            for no limit.
        whole_characters: Whether a new byte-level entry must be whole characters, or part of one.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.
        client: A Dask client, whose workers count the words of `corpus`.
    """
    blueprint = check_tokenizer(tokenizer)
    if add_characters is None:
        add_characters = not blueprint.model.byte_fallback
    check_switch("add_characters", add_characters)
    check_switch("fill_unused", fill_unused)
    workers = Workers(threads, progress, client)
    limits = {
        "min_frequency": min_frequency,
        "min_documents": min_documents,
        "max_word_length": max_word_length,
    }
    options = trainer_class(blueprint.model.algorithm)(whole_characters=whole_characters, **limits)
    extender = _Extender(blueprint, options, fill_unused)
    options.check_whole_characters(blueprint.pre_tokenizer)
    check_sources(corpus, new_tokens, terms, limits, client)
    if fill_unused and not _unused_slots(blueprint):
        warn(
            "The tokenizer has no free [unused] slots, so the new entries go at its end. Those "
            "that are added tokens, as ModernBERT's are, do not count."
        )

    if terms is not None:
        extender.add_terms(_words_of_terms(terms, blueprint, workers.aside), workers.aside)
    if corpus is not None and new_tokens is not None:
        words = _words_of_corpus(corpus, blueprint, options, workers)
        extender.add_frequent(words, new_tokens, add_characters, workers)
    return Extension(Tokenizer(extender.blueprint), extender.old_pieces)


def check_sources(
    corpus: Any, new_tokens: int | None, terms: Any, options: dict[str, Any], client: Any = None
) -> None:
    """Refuse a corpus without a number of entries, and a corpus's options without a corpus."""
    if corpus is not None:
        if new_tokens is None:
            raise InputError(
                "Say how many entries to learn from the corpus, with new_tokens (-n). To add a "
                "list of words as they are, pass it as terms= (--terms)."
            )
        check_int("new_tokens", new_tokens, 1)
        return
    if terms is None:
        raise InputError("Give a corpus to learn from, or terms= (--terms) to add.")
    given = [name for name, value in options.items() if value != getattr(Trainer, name)]
    for name, value in (("new_tokens", new_tokens), ("client", client)):
        if value is not None:
            given.append(name)
    if given:
        raise InputError(f"{given[0]} applies to a corpus, and there are only terms: leave it out.")


# The words to learn from


def _counter(blueprint: Blueprint, min_documents: int = 1) -> WordCounter:
    specials = tuple(Tokenizer(blueprint).all_special_tokens)
    return WordCounter(blueprint.pre_tokenizer, specials, min_documents=min_documents)


def _words_of_corpus(
    corpus: CorpusLike | WordCounts, blueprint: Blueprint, options: Trainer, workers: Workers
) -> Counted:
    """Each notes as many of its documents as a new entry must be in, or none if one will do."""
    counter = _counter(blueprint, options.min_documents)
    if not isinstance(corpus, WordCounts):
        corpus = counter.count(as_corpus(corpus), workers)
    check_counts(corpus, counter.pre_tokenizer, counter.special_tokens, is_inherited=True)
    longest = options.max_word_length
    if blueprint.stretch_length:  # its model never sees more of a word
        longest = min(longest or NO_LIMIT, blueprint.stretch_length)
    words = corpus.words._replace(documents=documents_of(corpus.words, options.min_documents))
    limit = word_limit(blueprint)
    if limit is not None:
        words = short_words(words, limit, blueprint.spelling, is_inherited=True)
    return with_habits_of(blueprint, trainable_words(words, blueprint.spelling, longest))


def _words_of_terms(terms: Iterable[str], blueprint: Blueprint, workers: Workers) -> Counted:
    """The words that the terms make, at the start of a text and after a space."""
    pre_tokenizer = blueprint.pre_tokenizer
    added = {token.content for token in blueprint.added}
    texts = []
    phrases = []
    check_not_table(terms)
    terms = word_list("terms", terms)
    if not terms:
        raise InputError("There are no terms to add.")
    for term in map(str.strip, terms):
        if term in added:
            continue
        words = pre_tokenizer.tokenize(term)
        if not words:
            raise InputError(f"The term {term!r} has no character that this tokenizer keeps.")
        texts.append(pre_tokenizer.text_of_token(term))
        if not words[0].startswith(pre_tokenizer.spelling.space):
            texts.append(" " + term)
        if len(words) > 1:
            phrases.append(term)
    if phrases:
        warn(
            f"This tokenizer splits some terms into several words, each of which becomes a token: "
            f"{_some(phrases)}. In Python, add_tokens makes such a term one token."
        )
    return _counter(blueprint).count_mapping(dict.fromkeys(texts, 1), workers).words


def _some(terms: list[str]) -> str:
    shown = ", ".join(map(repr, terms[:_EXAMPLES]))
    return f"{shown} and {len(terms) - _EXAMPLES:,} more" if len(terms) > _EXAMPLES else shown


# Finding the entries, and putting them in


class _Extender:
    """A blueprint that grows, and for each new id the old ids that spell it.

    `options` is a trainer of the model's algorithm.
    """

    def __init__(self, blueprint: Blueprint, options: Trainer, fill_unused: bool) -> None:
        if options.growth is None:
            raise InputError(
                f"Only a tokenizer of subwords can be extended, not {blueprint.model.algorithm}."
            )
        self.blueprint = blueprint
        self.old_pieces: dict[int, list[int]] = {}
        keeps_whole = options.whole_characters and blueprint.spelling.in_bytes
        self._growth = options.growth._replace(whole_characters=keeps_whole)
        self._min_frequency = options.min_frequency
        self._fill_unused = fill_unused

    def add_terms(self, words: Counted, workers: Workers) -> None:
        """Add the entries that make each word one token."""
        growth = self._growth._replace(longest_token=self._growth.longest_term)
        self._join(words, growth, workers)
        if growth.whole_characters and _split_words(self.blueprint.model, words):
            # Old tokens straddle its characters, so only mixed steps lead to some term.
            self._join(words, growth._replace(whole_characters=False), workers)
        if split := _split_words(self.blueprint.model, words):
            warn(f"This tokenizer's rules keep some terms from being one token: {_some(split)}.")

    def _join(self, words: Counted, growth: Growth, workers: Workers) -> None:
        """Merge until no pair is left."""
        characters = _missing_characters(self.blueprint.model, words, 1)
        model = self._model_with(characters, [])
        learned = merge_further(model, words, len(words.text), 1, growth, workers, None)
        whole = set(words.strings())
        tokens = [token for token in learned.tokens if growth.needs_every_merge or token in whole]
        self._add(characters, tokens, learned)

    def add_frequent(
        self, words: Counted, count: int, add_characters: bool, workers: Workers
    ) -> None:
        """Add `count` entries: missing characters, and then those that shorten the words most."""
        growth = self._growth
        characters = self._frequent_characters(words, count) if add_characters else []
        room = count - len(characters)
        size = int(growth.surplus * room)
        model = self._model_with(characters, [])
        while True:
            learned = merge_further(model, words, size, self._min_frequency, growth, workers)
            tokens = learned.tokens
            if tokens and not growth.needs_every_merge:
                tokens = self._used_tokens(characters, learned, room, words, workers)
            if len(tokens) == room or len(learned.tokens) < size:
                break
            size *= 2
        if len(tokens) < room:
            where = in_documents(words.document_limit)
            warn(
                f"Only {len(characters) + len(tokens):,} of {count:,} entries were learned: no "
                f"pair is left that occurs min_frequency={self._min_frequency} times{where}."
            )
        self._add(characters, tokens, learned)

    def _frequent_characters(self, words: Counted, count: int) -> list[str]:
        """Up to `count` of the characters that the model lacks, commonest first."""
        model = self.blueprint.model
        if model.byte_fallback:
            ids = model.vocabulary.ids
            # An entry in place of one byte's token would save nothing, and lose its embedding.
            one_byte = {chr(byte) for byte in range(0x80) if BYTE_TOKENS[byte] in ids}
            missing = _missing_characters(model, words, self._min_frequency)
            characters = [form for form in missing if form[-1] not in one_byte]
            return widespread(characters, words, words.document_limit or 1, Workers(1))[:count]
        missing = _missing_characters(model, words, 1)
        if len(missing) > count:
            warn(
                f"The characters that the tokenizer lacks need {len(missing):,} entries, so the "
                f"rarest stay unknown with {count:,}. Raise new_tokens (-n)."
            )
        return missing[:count]

    def _used_tokens(
        self, characters: list[str], learned: Learned, room: int, words: Counted, workers: Workers
    ) -> list[str]:
        """Up to `room` of the learned tokens, each of which occurs when the words are encoded.

        A token that was only a step to a longer one gives its place to the next in line.
        """
        chosen = learned.tokens[:room]
        if self._growth.prune:
            known = [*filter(None, self.blueprint.vocabulary.ids), *characters]
            prefix = self.blueprint.model.prefix
            chosen = self._growth.prune(known, learned.tokens, room, prefix, words, workers)
        taken = set(chosen)
        waiting = (token for token in learned.tokens if token not in taken)
        pairs = learned.pairs()
        while True:
            model = self._model_with(characters + chosen, pairs)
            is_used = np.zeros(len(model.vocabulary), bool)
            for batch in words.batches():
                is_used[model.encode(whole_texts(decode(batch.text)))["id"]] = True
            chosen = [token for token in chosen if is_used[model.vocabulary.ids[token]]]
            more = list(islice(waiting, room - len(chosen)))
            if not more:
                return chosen
            chosen += more

    def _add(self, characters: list[str], tokens: list[str], learned: Learned) -> None:
        """`learned` made the `tokens` from the old ones, and then the `characters`."""
        old = self.blueprint
        pieces = [self.old_pieces.get(id_, [id_]) for id_ in range(len(old.vocabulary))]
        pieces += [_stand_ins_for(form[-1], old.model) for form in characters]
        for left, right, _, _ in learned.merges.tolist():
            pieces.append(pieces[left] + pieces[right])
        pieces_of = dict(zip(learned.names, pieces, strict=True))
        added = characters + tokens
        slots = _unused_slots(old) if self._fill_unused else []
        model = self._model_with(added, learned.pairs(), slots)
        self.old_pieces.update((model.vocabulary.ids[token], pieces_of[token]) for token in added)
        self.blueprint = replace(old, model=model)

    def _model_with(
        self, added: list[str], pairs: list[tuple[str, str]], slots: Sequence[int] = ()
    ) -> Model:
        """The first of the `added` take the ids in `slots`, and the rest go at the end."""
        old = self.blueprint.vocabulary
        tokens = old.tokens + added[len(slots) :]
        ids = dict(old.ids)
        for slot, token in zip([*slots, *range(len(old), len(tokens))], added, strict=False):
            ids.pop(tokens[slot], None)
            tokens[slot] = token
            ids[token] = slot
        return self.blueprint.model.extended(Vocabulary(tokens, ids), pairs)


def _unused_slots(blueprint: Blueprint) -> list[int]:
    """The ids of BERT's placeholders, but for those that have been given a use."""
    in_use = set(blueprint.named_ids())
    return [id_ for id_ in spare_ids(blueprint) if id_ not in in_use]


# Words as a model splits them


def merge_further(
    model: Model,
    words: Counted,
    size: int,
    min_frequency: int,
    growth: Growth,
    workers: Workers,
    length_option: str | None = "max_word_length (--max-word-length)",
) -> Learned:
    """Learn `size` tokens, starting from the words as the model splits them.

    If the words note documents, a token must be in as many as a word can note.
    """
    start = model.vocabulary
    prefix = model.prefix
    lengths = lengths_of([token.removeprefix(prefix) for token in start.tokens])
    engine = build_engine(
        _spell(model, words),
        words.counts,
        len(words.text),
        lengths,
        min_frequency,
        growth.longest_token,
        merge_rule(start.tokens) if growth.whole_characters else None,
        words.documents,
    )
    return merge_until(
        engine, ByFrequency(), start.tokens, prefix, start.ids, size, workers, length_option
    )


def _tokens_of(model: Model, batch: Counted) -> tuple[Array, Array]:
    """The tokens of some words, and which of them stand for characters without an entry."""
    tokens = model.encode(whole_texts(decode(batch.text)))
    ids = model.vocabulary.ids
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


def _split_words(model: Model, words: Counted) -> list[str]:
    """Those of the words that are not one known token. BPE may drop a character that it lacks."""
    tokens, is_unknown = _tokens_of(model, words)
    is_short = model.vocabulary.lengths[tokens["id"]] < lengths_of(words.strings())[tokens["word"]]
    is_split = np.ones(len(words.counts), bool)
    is_split[tokens["word"][~is_unknown & ~is_short]] = False
    is_split |= np.bincount(tokens["word"], minlength=len(words.counts)) > 1
    return words.take(np.flatnonzero(is_split)).strings()


def _stand_ins_for(character: str, model: Model) -> list[int]:
    """The ids that a character without an entry has had."""
    ids = model.vocabulary.ids
    in_bytes = [BYTE_TOKENS[byte] for byte in character.encode()]
    if model.byte_fallback and all(token in ids for token in in_bytes):
        return [ids[token] for token in in_bytes]
    return [ids[model.unk_token or ""]]
