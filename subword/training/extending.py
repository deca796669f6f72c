"""Adding entries to a tokenizer that a model has already been trained with."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from subword.algorithms import trainer_class
from subword.encoding.blueprint import Blueprint
from subword.errors import InputError, check_int, check_switch, warn
from subword.pipeline.pretokenizer import word_list
from subword.reading.corpus import CorpusLike
from subword.reading.rows import check_not_table
from subword.tokenizer import Tokenizer, check_tokenizer
from subword.training.counting import Counter, count_words
from subword.training.counts import WordCounts
from subword.training.entries import (
    entries_for_words,
    frequent_entries,
    split_words,
    unused_slots,
    with_entries,
)
from subword.training.job import NO_LIMIT, check_counts
from subword.training.like import long_words_for
from subword.training.tally import Counted
from subword.training.trainer import Trainer

_EXAMPLES = 3  # in a warning


class Extension(NamedTuple):
    """What `extend` gives.

    Args:
        tokenizer: The new tokenizer.
        old_pieces: For each new id, the old ids that spell it. Start its embedding at their mean.
    """

    tokenizer: Tokenizer
    old_pieces: dict[int, list[int]]


def extend(
    tokenizer: Tokenizer,
    corpus: CorpusLike | WordCounts | None = None,
    new_tokens: int | None = None,
    *,
    terms: Iterable[str] | None = None,
    fill_unused: bool = False,
    add_characters: bool | None = None,
    min_frequency: int = Trainer.min_frequency,
    max_word_length: int | None = Trainer.max_word_length,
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
            bytes. Those of `terms` are always added.
        min_frequency: The least count in `corpus` of a new entry, but for a character that would
            be unknown.
        max_word_length: Longer words of `corpus` are learnt in stretches, as in training. None
            for no limit.
        threads: By default, one for each core, up to 16.
        progress: Show progress on standard error.
        client: A Dask client, whose workers count the words of `corpus`.
    """
    blueprint = check_tokenizer(tokenizer)
    if add_characters is None:
        add_characters = not blueprint.model.byte_fallback
    check_switch("add_characters", add_characters)
    options = {"min_frequency": min_frequency, "max_word_length": max_word_length}
    family = trainer_class(blueprint.model.algorithm)
    lengths: dict[str, Any] = {"long_words": long_words_for(blueprint)}
    if blueprint.stretch_length:  # its model never sees more of a word
        lengths["max_word_length"] = min(max_word_length or NO_LIMIT, blueprint.stretch_length)
    trainer = family.extender(**options | lengths, threads=threads, progress=progress)
    if trainer is None:
        raise InputError(
            f"Only a tokenizer of subwords can be extended, not {blueprint.model.algorithm}."
        )
    check_sources(corpus, new_tokens, terms, options, client)
    if check_switch("fill_unused", fill_unused or False) and not unused_slots(blueprint):
        warn(
            "The tokenizer has no free [unused] slots, so the new entries go at its end. Those "
            "that are added tokens, as ModernBERT's are, do not count."
        )

    old_pieces: dict[int, list[int]] = {}
    if terms is not None:
        words = _words_of_terms(terms, blueprint, threads)
        entries = entries_for_words(blueprint, words, trainer, family.needs_every_merge)
        blueprint, old_pieces = with_entries(blueprint, entries, fill_unused)
        if split := split_words(blueprint.model, words):
            warn(f"This tokenizer's rules keep some terms from being one token: {_some(split)}.")
    if corpus is not None and new_tokens is not None:
        words = _words_of_corpus(corpus, blueprint, trainer, client)
        entries = frequent_entries(blueprint, words, new_tokens, add_characters, trainer)
        blueprint, pieces = with_entries(blueprint, entries, fill_unused)
        for id_, ids in pieces.items():
            old_pieces[id_] = [old for piece in ids for old in old_pieces.get(piece, [piece])]
    return Extension(Tokenizer(blueprint), old_pieces)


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
    given += ["new_tokens"] * (new_tokens is not None) + ["client"] * (client is not None)
    if given:
        raise InputError(f"{given[0]} applies to a corpus, and there are only terms: leave it out.")


def _words_of_corpus(
    corpus: CorpusLike | WordCounts, blueprint: Blueprint, trainer: Trainer, client: Any
) -> Counted:
    specials = _specials(blueprint)
    if not isinstance(corpus, WordCounts):
        corpus = count_words(
            corpus,
            pre_tokenizer=blueprint.pre_tokenizer,
            special_tokens=specials,
            threads=trainer.threads,
            progress=trainer.progress,
            client=client,
        )
    check_counts(corpus, blueprint.pre_tokenizer, specials)
    return trainer.words_of(corpus)


def _specials(blueprint: Blueprint) -> tuple[str, ...]:
    return tuple(Tokenizer(blueprint).all_special_tokens)


def _words_of_terms(terms: Iterable[str], blueprint: Blueprint, threads: int | None) -> Counted:
    """The words that the terms make, at the start of a text and after a space."""
    pre_tokenizer, texts, phrases = blueprint.pre_tokenizer, [], []
    space, added = pre_tokenizer.spelling.space, {token.content for token in blueprint.added}
    check_not_table(terms)
    if not (terms := word_list("terms", terms)):
        raise InputError("There are no terms to add.")
    for term in map(str.strip, terms):
        if term in added:
            continue
        if not (words := pre_tokenizer.tokenize(term)):
            raise InputError(f"The term {term!r} has no character that this tokenizer keeps.")
        texts += [term] if words[0].startswith(space) else [term, " " + term]
        phrases += [term] * (len(words) > 1)
    if phrases:
        warn(
            f"This tokenizer splits some terms into several words, each of which becomes a token: "
            f"{_some(phrases)}. To make such a term one token, use add_tokens."
        )
    counter = Counter(pre_tokenizer, _specials(blueprint))
    return counter.count_mapping(dict.fromkeys(texts, 1), threads).words


def _some(terms: list[str]) -> str:
    more = len(terms) - _EXAMPLES
    return ", ".join(map(repr, terms[:_EXAMPLES])) + f" and {more:,} more" * (more > 0)
