"""Symbols, the tokens that BPE starts from: one for each character, if the vocabulary has it.

A character without a token becomes the tokens of its bytes, or else the unknown token, or else
nothing. Two oddities are tokenizers' own. An unknown token waits for the next character that has a
token, so bytes can overtake it. And offsets come from adding up the tokens' sizes in bytes, so
whatever is dropped or overtaken shifts the rest of its word.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.engine.model import TOKEN, add_bytes, add_token
from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array, record
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline.chars import utf8_size
from subword.pipeline.words import Words

# A TOKEN, in which merging keeps a link in place of the word's number.
SYMBOL = record(id=np.int32, start=np.int32, stop=np.int32, other=np.uint32)
GAP = -1  # in place of an id
_INNER, _LAST = 1, 2


class Symbols(NamedTuple):
    ids: Array  # [code point, _INNER and _LAST as they apply], or -1; the last row is for the rest
    byte_ids: Array
    unknown: int  # or -1
    fuse_unknown: bool

    def all_ids(self) -> Array:
        """Every id that a symbol can have."""
        ids = np.concatenate((self.ids[self.ids >= 0], self.byte_ids, [self.unknown]))
        return ids[ids >= 0]


def character_ids(vocabulary: Vocabulary, prefix: str, suffix: str) -> Array:
    """The `ids` of `Symbols`."""
    tokens, forms = vocabulary.tokens, []
    for after in ("", suffix):
        for before in ("", prefix):
            fitting = np.flatnonzero(vocabulary.lengths == len(before) + 1 + len(after)).tolist()
            forms.append(
                {
                    ord(token[len(before)]): vocabulary.ids[token]
                    for token in map(tokens.__getitem__, fitting)
                    if token.startswith(before) and token.endswith(after)
                }
            )
    ids = np.full((max(max(form, default=0) for form in forms) + 2, len(forms)), -1, np.int32)
    for number, form in enumerate(forms):
        ids[list(form), number] = list(form.values())
    return ids


def spelt(words: Words, symbols: Symbols) -> Array:
    """The words' SYMBOL records, with a `GAP` before and after each word."""
    size, gaps = len(words.chars), len(words.ranges) + 1
    tokens = np.empty(size + gaps, TOKEN)
    count = _spell_known(*words, symbols.ids, tokens)
    if count < 0:
        if symbols.byte_ids.max() >= 0:
            tokens = np.empty(4 * size + gaps, TOKEN)
        count = _spell_any(*words, symbols, tokens)
    return tokens[:count].view(SYMBOL)


@helper
def _symbol_of(ids: Array, code: int, is_inner: bool, is_last: bool) -> int:
    """A character's token at this place in a word, or -1."""
    return wide(ids[index(min(code, len(ids) - 1)), _INNER * is_inner + _LAST * is_last])


@kernel
def _spell_known(chars: Array, ranges: Array, ids: Array, tokens: Array) -> int:
    """Write the symbols and gaps, and return their count; or -1, if a character has no token."""
    tokens[0].id, count = GAP, 1
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
        else:
            for position in range(start, stop):
                code = wide(chars[index(position)].code)
                id_ = _symbol_of(ids, code, position > start, position == stop - 1)
                if id_ < 0:
                    return -1
                count = add_token(tokens, count, id_, position, position + 1, number)
        tokens[index(count)].id, count = GAP, count + 1
    return count


@kernel
def _spell_any(chars: Array, ranges: Array, symbols: Symbols, tokens: Array) -> int:
    """Write the symbols and gaps, and return their count."""
    tokens[0].id, count = GAP, 1
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
            tokens[count].id, count = GAP, count + 1
            continue
        # At first, a token's `stop` holds its size in bytes.
        first, waiting = count, 0
        for position in range(start, stop):
            code = wide(chars[index(position)].code)
            id_ = _symbol_of(symbols.ids, code, position > start, position == stop - 1)
            if id_ < 0:
                size = add_bytes(tokens, count, symbols.byte_ids, code, 0, 1, number)
                if size >= 0 or symbols.unknown < 0:
                    count = max(count, size)
                    continue
            if waiting and (id_ >= 0 or not symbols.fuse_unknown):
                count, waiting = add_token(tokens, count, symbols.unknown, 0, waiting, number), 0
            if id_ >= 0:
                count = add_token(tokens, count, id_, 0, utf8_size(code), number)
            else:
                waiting += utf8_size(code)
        if waiting:
            count = add_token(tokens, count, symbols.unknown, 0, waiting, number)

        position, used = start, 0  # bytes of that character that earlier tokens have taken
        for place in range(first, count):
            token = tokens[index(place)]
            token.start, used = position, used + token.stop
            while used > 0 and used >= utf8_size(chars[index(position)].code):
                position, used = position + 1, used - utf8_size(chars[index(position)].code)
            token.stop = position + (used > 0)
        tokens[count].id, count = GAP, count + 1
    return count
