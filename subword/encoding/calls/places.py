"""Where each token of a call's examples came from: its text, its word and its characters."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from subword.encoding.calls.samples import Samples
from subword.encoding.engine.encoder import Aligned
from subword.encoding.framing import PAD, SAMPLE, Layout, Template
from subword.errors import RowError
from subword.native.arrays import Array
from subword.pipeline.spelling import BYTES

# Unicode's whitespace, which is Python's without the four separators U+001C to U+001F.
_WHITESPACE = "".join(
    c for c in map(chr, range(0x3001)) if c.isspace() and c not in "\x1c\x1d\x1e\x1f"
)


@dataclass
class Places:
    """Where each token of a call's examples came from. Pickles hold these fields, by name."""

    # For each position of the examples, one after another. Where no text gave it a token,
    # `sources`, `sequences` and `words` are negative.
    ids: Array
    type_ids: Array
    sources: Array  # the token's number before truncation, or SPECIAL or PAD
    sequences: Array
    words: Array
    starts_word: Array  # it is the first of its word that holds text
    offsets: Array  # the start and end of the token's characters

    # For each example
    edges: Array  # where it starts, and then where the last one ends
    samples: Array

    # For each sample
    text_lengths: Array  # of its two sequences, in characters; -1 if there is no second
    word_counts: Array | None  # of its first sequence, if that came split into words

    is_batch: bool
    tokens: list[str] | dict[int, str]  # by id
    uncut: tuple[Array, Array]  # before truncation: each token's sequence number and offsets
    vanished: list[tuple[int, int, str]]  # (sample, index, word): pre-split words without a token
    before_text: Array  # for each position: it is a lone `▁`, and the rest of its word follows

    def of_example(self, example: int) -> slice:
        count = len(self.samples)
        if not -count <= example < count:
            raise RowError(f"There is no row {example}: the encoding has {count}.")
        example %= count
        return slice(self.edges[example], self.edges[example + 1])


@dataclass(frozen=True, eq=False)
class TokenSpaces:
    """The spaces at the ends of tokens, which some post-processors leave out of the offsets."""

    tokens: list[str]
    swallowing_ids: list[int]  # of the added tokens that take the whitespace beside them
    mark_id: int  # of the token that is only a space's mark, such as `▁`; or -1

    @functools.cached_property
    def _by_id(self) -> Array:
        spaces = _WHITESPACE + BYTES.space
        return np.array(
            [
                (len(token) - len(token.lstrip(spaces)), len(token) - len(token.rstrip(spaces)))
                for token in self.tokens
            ],
            np.int32,
        )

    def of(self, aligned: Aligned, texts: Sequence[str]) -> tuple[Array, Array]:
        """How many spaces each token of the texts starts with, and ends with."""
        leading, trailing = self._by_id[aligned.rows.ids].T
        # An added token may have swallowed spaces, which only the text shows.
        for token in np.flatnonzero(np.isin(aligned.rows.ids, self.swallowing_ids)):
            start, stop = aligned.offsets[token]
            text = texts[int(aligned.rows.row_offsets.searchsorted(token, "right")) - 1]
            leading[token] = stop - start - len(text[start:stop].lstrip(_WHITESPACE))
            trailing[token] = stop - start - len(text[start:stop].rstrip(_WHITESPACE))
        return leading, trailing


def token_offsets(
    samples: Samples, examples: Layout, aligned: Aligned, template: Template, spaces: TokenSpaces
) -> Array:
    """The offsets at each position of the examples."""
    offsets = _by_position(aligned.offsets, examples, 0)
    if not template.trims_offsets:
        return offsets
    leading, trailing = spaces.of(aligned, samples.texts)
    leading = _by_position(leading, examples, 0)
    trailing = _by_position(trailing, examples, 0)
    starts, stops = offsets.T
    if template.keeps_prefix_space:
        is_first = (starts == 0) | (np.diff(examples.sources, prepend=PAD) != 1)
        is_first[examples.offsets[examples.offsets < len(is_first)]] = True
        is_first[1:] |= examples.sources[:-1] < 0
        leading[is_first & (leading == 1)] = 0
    starts[:] = np.minimum(starts + leading, stops)
    stops[:] = np.where(stops >= trailing, np.maximum(stops - trailing, starts), stops)
    return offsets


def find_places(
    samples: Samples,
    windows: Array,
    examples: Layout,
    aligned: Aligned,
    template: Template,
    spaces: TokenSpaces,
) -> Places:
    lengths = aligned.rows.lengths
    words = aligned.words
    word_offsets = samples.word_offsets
    sequence_of_text = np.arange(len(samples.texts))
    vanished = []
    word_counts = None
    if word_offsets is not None:
        word_counts = np.diff(word_offsets)
        sequence_of_text = np.repeat(np.arange(len(word_counts)), word_counts)
        word_of_text = np.arange(len(samples.texts)) - word_offsets[sequence_of_text]
        words = np.repeat(word_of_text, lengths)
        vanished = [
            (int(sequence_of_text[text]), int(word_of_text[text]), samples.texts[text])
            for text in np.flatnonzero((lengths == 0) & (sequence_of_text < samples.count))
        ]
    sequences = np.repeat(sequence_of_text, lengths)
    starts_word = np.ones(len(words), bool)
    starts_word[1:] = (words[1:] != words[:-1]) | (sequences[1:] != sequences[:-1])
    before_text = starts_word & (aligned.rows.ids == spaces.mark_id)
    before_text &= np.append(~starts_word[1:], False)
    starts_word[before_text] = False
    starts_word[1:] |= before_text[:-1]
    return Places(
        ids=examples.ids,
        type_ids=examples.type_ids,
        sources=examples.sources,
        edges=examples.offsets,
        samples=windows[:, SAMPLE],
        is_batch=samples.is_batch,
        text_lengths=samples.text_lengths(),
        tokens=spaces.tokens,
        sequences=_by_position((sequences >= samples.count).astype(np.int8), examples, -1),
        words=_by_position(words, examples, -1),
        starts_word=_by_position(starts_word, examples, False),
        offsets=token_offsets(samples, examples, aligned, template, spaces),
        uncut=(sequences, aligned.offsets),
        word_counts=word_counts,
        vanished=vanished,
        before_text=_by_position(before_text, examples, False),
    )


def _by_position(values: Array, examples: Layout, filler: int) -> Array:
    """Each token's value, at its positions. SPECIAL and PAD, being negative, get `filler`."""
    table = np.empty((len(values) - PAD, *values.shape[1:]), values.dtype)
    table[:PAD] = values
    table[PAD:] = filler
    return table.take(examples.sources, axis=0)
