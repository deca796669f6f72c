"""What a trainer's options come to with one pre-tokenizer: the words, and the first tokens."""

from collections.abc import Container
from dataclasses import dataclass, replace

import numpy as np

from subword.errors import InputError, warn
from subword.native.arrays import lengths_of
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import Spelling
from subword.training.alphabet import Alphabet, bytes_saved, printable_ascii
from subword.training.counts import WordCounts
from subword.training.documents import in_documents, widespread
from subword.training.pieces import cut_for_pieces, cut_long_words, with_marks
from subword.training.tally import Counted
from subword.workers import Workers

LONG_WORDS = ("stretches", "whole", "drop")


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that is decided before any word is looked at. `Trainer` describes the options."""

    pre_tokenizer: PreTokenizer  # of the new tokenizer
    special_tokens: tuple[str, ...]
    reserved: list[str]  # special tokens, never_split words, spare tokens, then any BYTE_TOKENS
    unk_token: str | None
    prefix: str
    byte_fallback: bool
    vocab_size: int
    min_frequency: int
    min_documents: int
    max_token_length: int | None
    limit_alphabet: int | None
    initial_alphabet: str
    wishes_for_ascii: bool
    max_word_length: int | None
    long_words: str
    keeps_characters_whole: bool  # False unless the words are in bytes
    required: tuple[str, ...] = ()  # words that must each be one token
    cuts_by_script: bool = True  # whether Metaspace's words are cut by SentencePiece's rules
    stretch_length: int | None = None  # to which the new tokenizer cuts long words
    # What comes from another tokenizer is not the caller's to change, so no message advises it.
    inherits_splitting: bool = False
    inherits_word_limit: bool = False

    def cut_words(self, counts: WordCounts) -> Counted:
        """The words, cut where no token may cross."""
        words = counts.words
        spelling = counts.pre_tokenizer.spelling
        longest = self.max_word_length
        if longest and self.long_words == "drop":
            words = short_words(words, longest, spelling, self.inherits_word_limit)
            longest = None
        return trainable_words(words, spelling, longest, self.cuts_by_script)

    def words_of(self, counts: WordCounts) -> Counted:
        """The words to learn from, as the new tokenizer will spell them."""
        words = self.cut_words(counts)
        mark = self.pre_tokenizer.spelling.space
        if mark and not counts.pre_tokenizer.spelling.space:
            return cut_for_pieces(with_marks(words, mark), mark)
        return words

    def alphabet_of(self, words: Counted) -> Alphabet:
        """Without bytes to fall back on, even a character of one document needs its entry."""
        least = self.min_documents if self.byte_fallback else 1

        def admitted(characters: list[str]) -> list[str]:
            return widespread(characters, words, least, Workers(1))

        return Alphabet(words, self.pre_tokenizer, self.prefix, self.limit_alphabet, admitted)

    def reserving_required(self) -> "Plan":
        """For a model in which a word needs only an entry to be a token."""
        return replace(self, reserved=list(dict.fromkeys([*self.reserved, *self.required])))

    @property
    def _given_characters(self) -> str:
        return self.initial_alphabet + "".join(self.required)

    def rival_characters(self, alphabet: Alphabet) -> dict[str, int]:
        """Those that must compete with learnt entries, and the tokens that each saves, most first.

        There are none unless bytes can spell them, and `limit_alphabet` leaves the choice open.
        """
        if not self.byte_fallback or self.limit_alphabet is not None:
            return {}
        sure = {*self.reserved, *self._given_characters, self.pre_tokenizer.spelling.space}
        savings = {c: n * bytes_saved(c) for c, n in alphabet.counts.items() if c not in sure}
        return dict(sorted(savings.items(), key=lambda item: -item[1]))

    def first_tokens(
        self, alphabet: Alphabet, learnable: int | None = None, without: Container[str] = ()
    ) -> list[str]:
        """The reserved tokens and the alphabet, with printable ASCII if there is room.

        There is, if it takes at most half of the free entries, or if it fits beside all that is
        `learnable` from the corpus.
        """
        needed = [token for token in self._tokens_with(alphabet, "") if token not in without]
        free = self.vocab_size - len(needed)
        if free < 0:
            advice = "Raise it, or keep fewer characters with limit_alphabet (--limit-alphabet)."
            has_rivals = self.byte_fallback and self.limit_alphabet is None
            if has_rivals or self.pre_tokenizer.spelling.in_bytes:
                advice = "Raise it."
            if self.byte_fallback:
                advice += " Of those entries, byte_fallback takes 256."
            tokens = "special and required tokens" if self.required else "special tokens"
            raise InputError(
                f"vocab_size={self.vocab_size} is too small: the {tokens} and the alphabet "
                f"need at least {len(needed)}. {advice}"
            )
        if not self.wishes_for_ascii or self.byte_fallback or self.pre_tokenizer.spelling.in_bytes:
            return needed
        wider = self._tokens_with(alphabet, printable_ascii(self.pre_tokenizer))
        more = len(wider) - len(needed)
        is_left_over = learnable is not None and more + learnable <= free
        return wider if 2 * more <= free or is_left_over else needed

    def _tokens_with(self, alphabet: Alphabet, characters: str) -> list[str]:
        symbols = alphabet.symbols_with(self._given_characters + characters)
        return list(dict.fromkeys([*self.reserved, *symbols]))

    def warn_if_short(self, reached: int, noun: str = "pair") -> None:
        """Warn if the corpus gave fewer entries than were asked for."""
        if reached >= self.vocab_size:
            return
        limits = in_documents(self.min_documents)
        if self.max_token_length is not None:
            limits += " and fits max_token_length"
        advice = ""
        if self.min_documents > 1:
            advice = " If the corpus has few documents, say what one is: documents (--documents)."
        warn(
            f"Training stopped at {reached:,} of {self.vocab_size:,} entries: no {noun} is left "
            f"that occurs min_frequency={max(self.min_frequency, 1)} times{limits}. Use more "
            f"text, or a smaller vocab_size.{advice}"
        )


def trainable_words(
    words: Counted, spelling: Spelling, max_word_length: int | None, cuts_by_script: bool = True
) -> Counted:
    """The words, cut where no token may cross. A long one is cut into stretches."""
    if cuts_by_script and spelling.space and not spelling.in_bytes:
        words = cut_for_pieces(words, spelling.space)
    if max_word_length:
        words = cut_long_words(words, max_word_length, spelling)
    if not len(words.counts):
        raise InputError("The corpus is empty: it has no words to train on.")
    return words


def short_words(words: Counted, limit: int, spelling: Spelling, is_inherited: bool) -> Counted:
    """The words of up to `limit` characters, with a warning if that is not all."""
    suspects = np.flatnonzero(np.diff(words.offsets) - 1 > limit)
    texts = [spelling.bytes_of(w).decode(errors="replace") for w in words.take(suspects).strings()]
    too_long = suspects[lengths_of(texts) > limit]
    if not len(too_long):
        return words
    advice = "To learn from them, set max_word_length=None (--max-word-length 0)."
    if is_inherited:
        advice = "The original tokenizer takes such words as unknown, and so will this one."
    warn(
        f"{words.counts[too_long].sum():,} words ({len(too_long):,} distinct) are longer than "
        f"max_word_length={limit}, and were left out of training. {advice}"
    )
    return words.take(np.delete(np.arange(len(words.counts)), too_long))
