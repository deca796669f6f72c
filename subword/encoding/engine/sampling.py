"""Sampled segmentation: a word gets other tokens each time that it occurs, so nothing is cached.

Each word has its own stream of random numbers, named by the seed, the number of its text and its
number in that text. So the result does not depend on how the texts are shared among threads.
"""

import numbers
import secrets
from collections.abc import Iterable, Iterator

import numpy as np

from subword.encoding.engine.encoder import Encoder
from subword.encoding.engine.model import Model, Sampler
from subword.encoding.engine.ragged import RaggedIds, join_parts
from subword.encoding.framing import Frame, frame_rows
from subword.errors import InputError, check_int, check_share
from subword.native.arrays import Array
from subword.native.intrinsics import random_bits
from subword.native.jit import kernel
from subword.native.random import random_key
from subword.pipeline.chars import decode
from subword.reading.rows import Chunk, text_chunks
from subword.workers import Workers

_LARGEST_ALPHA = 1e6  # times any word's score, it is still a float


def sample_texts(
    encoder: Encoder,
    texts: Iterable[str],
    *,
    dropout: float | None,
    alpha: float | None,
    seed: int | None,
    workers: Workers,
    frame: Frame | None,
) -> RaggedIds:
    """A row of sampled ids for each text. `frame` holds the ids to put before and after each."""
    model, amount = _sampler(encoder.model, dropout, alpha)
    if seed is None:
        seed = secrets.randbits(64)
    key = random_key("sample", check_int("seed", seed, -(2**63), 2**64))

    def sample(job: tuple[Chunk, range]) -> tuple[Array, Array]:
        chunk, rows = job
        words = encoder.finder.split(decode(np.frombuffer(bytearray(chunk.data), np.uint8)))
        keys = np.empty(len(words.ranges), np.int64)
        _write_keys(words.ranges, key, rows.start, keys)
        tokens = model.sample(words, amount, keys)
        lengths = np.bincount(words.ranges["text"].take(tokens["word"]), minlength=len(rows))
        ids = tokens["id"]
        row_ends = lengths.cumsum()
        if frame is not None:
            ids = frame_rows(np.ascontiguousarray(ids), row_ends, frame)
        return ids, row_ends

    return join_parts(workers.map(sample, _numbered(text_chunks(texts))))


def _sampler(model: Model, dropout: float | None, alpha: float | None) -> tuple[Sampler, float]:
    """The model, if it samples by the option that was given, and that option's value."""
    if not isinstance(model, Sampler):
        raise InputError(
            f"A {model.file_type} tokenizer cannot sample: dropout is for BPE, alpha for Unigram."
        )
    for name, value in (("dropout", dropout), ("alpha", alpha)):
        if value is not None and name != model.sampled_by:
            raise InputError(
                f"{name} does not apply to a {model.file_type} tokenizer: pass {model.sampled_by}."
            )
    if dropout is not None:
        return model, check_share("dropout", dropout)
    if not isinstance(alpha, numbers.Real) or not 0 <= float(alpha) <= _LARGEST_ALPHA:
        raise InputError(f"alpha must be a number from 0 to {_LARGEST_ALPHA:,.0f}, not {alpha!r}.")
    return model, float(alpha)


def _numbered(chunks: Iterable[Chunk]) -> Iterator[tuple[Chunk, range]]:
    rows = range(0)
    for chunk in chunks:
        rows = range(rows.stop, rows.stop + chunk.data.count(chunk.row_end))
        yield chunk, rows


@kernel
def _write_keys(ranges: Array, key: int, first_text: int, keys: Array) -> None:
    """Derive each word's key from the number of its text, and its own number in that text."""
    first_word = 0
    for number in range(len(ranges)):
        if ranges[number].text != ranges[first_word].text:
            first_word = number
        text_key = random_bits(key, first_text + ranges[number].text)
        keys[number] = random_bits(text_key, number - first_word)
