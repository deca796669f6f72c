"""The tokens that BPE starts from: one for each character, as far as the vocabulary allows.

A character without a token becomes the tokens of its bytes, or else the unknown token, or else
nothing. Two oddities are tokenizers' own. An unknown token waits for the next character that has a
token, so bytes can overtake it. And offsets come from adding up the tokens' sizes in bytes, so
whatever is dropped or overtaken shifts the rest of its word.
"""

from typing import NamedTuple

import numpy as np

from subword.encoding.engine.model import add_bytes, add_token
from subword.encoding.vocabulary import Vocabulary
from subword.native.arrays import Array
from subword.native.intrinsics import index, wide
from subword.native.jit import helper, kernel
from subword.pipeline.chars import utf8_size

_INNER, _LAST = 1, 2


class Symbols(NamedTuple):
    ids: Array  # [code point, _INNER and _LAST as they apply], or -1; the last row is for the rest
    byte_ids: Array
    unknown: int  # or -1
    fuse_unknown: bool


def character_ids(vocabulary: Vocabulary, prefix: str, suffix: str) -> Array:
    """The `ids` of `Symbols`."""
    most = len(prefix) + 1 + len(suffix)
    short = [token for token in vocabulary.ids if len(token) <= most]
    forms = [
        {
            ord(token[len(before)]): vocabulary.ids[token]
            for token in short
            if len(token) == len(before) + 1 + len(after)
            and token.startswith(before)
            and token.endswith(after)
        }
        for after in ("", suffix)
        for before in ("", prefix)
    ]
    ids = np.full((max(max(form, default=0) for form in forms) + 2, len(forms)), -1, np.int32)
    for number, form in enumerate(forms):
        ids[list(form), number] = list(form.values())
    return ids


@helper
def symbol_of(ids: Array, code: int, is_inner: bool, is_last: bool) -> int:
    """A character's token at this place in a word, or -1."""
    return ids[index(min(code, len(ids) - 1)), _INNER * is_inner + _LAST * is_last]


@kernel
def spell(chars: Array, ranges: Array, symbols: Symbols, tokens: Array) -> int:
    """Write the tokens that each word starts from, and return how many."""
    count = wide(0)
    for number in range(len(ranges)):
        start, stop = wide(ranges[number].start), wide(ranges[number].stop)
        if ranges[number].added >= 0:
            count = add_token(tokens, count, ranges[number].added, start, stop, number)
            continue
        # At first, a token's `stop` holds its size in bytes.
        first, waiting = count, 0
        for position in range(start, stop):
            code = wide(chars[index(position)].code)
            id_ = symbol_of(symbols.ids, code, position > start, position == stop - 1)
            if id_ < 0:
                spelt = add_bytes(tokens, count, symbols.byte_ids, code, 0, 1, number)
                if spelt >= 0 or symbols.unknown < 0:
                    count = max(count, spelt)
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
    return count
