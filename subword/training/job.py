"""From a corpus's counts to the words that a trainer learns from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from subword.errors import InputError, warn
from subword.native.arrays import lengths_of
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import Spelling
from subword.training.counts import WordCounts, check_split_with
from subword.training.marks import warn_of_lost_accents, warn_of_parted_marks
from subword.training.pieces import cut_for_pieces, cut_long_words
from subword.training.tally import Counted

NO_LIMIT = 2**31 - 1


@dataclass(frozen=True)
class Job:
    """What a trainer learns from."""

    words: Counted
    pre_tokenizer: PreTokenizer
    reserved: list[str]  # special tokens, never_split words, spare tokens, then any BYTE_TOKENS
    unk_token: str | None
    prefix: str
    byte_fallback: bool = False
    required: str = ""  # characters that get entries, whether or not the words have them
    wished: str = ""  # and those that do if there is room


def check_counts(counts: WordCounts, pre_tokenizer: PreTokenizer, specials: Iterable[str]) -> None:
    """Refuse counts that were split otherwise, and warn of what their splitting harmed."""
    check_split_with(counts, pre_tokenizer)
    warn_of_missed_specials(counts, specials)
    warn_of_lost_accents(counts.lost_accents, counts.words, pre_tokenizer)
    warn_of_parted_marks(counts.words, pre_tokenizer)


def warn_of_missed_specials(counts: WordCounts, specials: Iterable[str]) -> None:
    """A special token that counting did not know of has been taken for words."""
    if missed := [token for token in specials if token not in counts.special_tokens]:
        warn(
            f"The words were counted without knowing of {', '.join(missed)}. If the corpus has "
            "those, count again with the same special_tokens, to leave their pieces out."
        )


def trainable_words(counts: WordCounts, max_word_length: int | None, drops_long: bool) -> Counted:
    """The words, cut where no token may cross. A long one is cut into stretches, or left out."""
    words, spelling = counts.words, counts.pre_tokenizer.spelling
    if drops_long:
        words = short_words(words, max_word_length, spelling)
    if spelling.space and not spelling.in_bytes:
        words = cut_for_pieces(words, spelling.space)
    if max_word_length and not drops_long:
        words = cut_long_words(words, max_word_length, spelling)
    return _some(words)


def short_words(words: Counted, limit: int | None, spelling: Spelling) -> Counted:
    """The words of up to `limit` characters, with a warning if that is not all."""
    limit = limit or NO_LIMIT
    suspects = np.flatnonzero(np.diff(words.offsets) - 1 > limit)
    texts = [spelling.bytes_of(w).decode(errors="replace") for w in words.take(suspects).strings()]
    if len(too_long := suspects[lengths_of(texts) > limit]):
        warn(
            f"{words.counts[too_long].sum():,} words ({len(too_long):,} distinct) are longer than "
            f"max_word_length={limit}, and were left out of training. A new vocabulary of subwords "
            'learns from them with long_words="stretches" (--long-words stretches), and any new '
            "one with max_word_length=None (--max-word-length 0)."
        )
        words = words.take(np.delete(np.arange(len(words.counts)), too_long))
    return _some(words)


def _some(words: Counted) -> Counted:
    if not len(words.counts):
        raise InputError("The corpus is empty: it has no words to train on.")
    return words
