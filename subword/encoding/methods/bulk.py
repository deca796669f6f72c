"""Encoding texts straight to arrays of ids, which is the fastest way."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from subword.encoding.calls.call import SHORT_TEXT
from subword.encoding.corpus import CorpusEncoder
from subword.encoding.engine.ragged import RaggedIds
from subword.encoding.methods.settings import Settings
from subword.errors import InputError
from subword.native.arrays import Array
from subword.reading.corpus import CorpusLike, as_corpus
from subword.workers import Workers


class Bulk(Settings):
    def encode_batch(
        self,
        texts: Iterable[str],
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        dropout: float | None = None,
        alpha: float | None = None,
        seed: int | None = None,
    ) -> RaggedIds:
        """A row of ids for each text.

        Args:
            texts: Any iterable of strings.
            add_special_tokens: Put the template's special tokens around each row.
            split_special_tokens: Read a special token that a text holds as ordinary text. By
                default, as the tokenizer's files say.
            threads: How many threads to use. By default, one for each core, up to 16.
            dropout: For BPE, sample the tokens: skip each merge with this probability.
            alpha: For Unigram, sample the tokens: draw a word's split in proportion to its
                probability to this power.
            seed: Makes the sample repeatable.
        """
        workers = Workers(threads)
        blueprint = self._blueprint
        encoder = blueprint.encoder(split_special_tokens)
        frame = blueprint.template.frame if add_special_tokens else None
        if dropout is None and alpha is None:
            if seed is not None:
                raise InputError("seed is for sampling: pass dropout (BPE) or alpha (Unigram) too.")
            return encoder.encode_texts(texts, workers, frame)
        from subword.encoding.engine.sampling import sample_texts

        return sample_texts(
            encoder, texts, dropout=dropout, alpha=alpha, seed=seed, workers=workers, frame=frame
        )

    def encode_array(
        self,
        text: str,
        add_special_tokens: bool = True,
        *,
        split_special_tokens: bool | None = None,
    ) -> Array:
        """The ids of one text, as an int32 array.

        Args:
            text: A string of any length.
            add_special_tokens: As for `encode_batch`.
            split_special_tokens: As for `encode_batch`.
        """
        blueprint = self._blueprint
        encoder = blueprint.encoder(split_special_tokens)
        frame = blueprint.template.frame if add_special_tokens else None
        if not isinstance(text, str) or len(text) >= SHORT_TEXT:
            return encoder.encode_texts([text], frame=frame).ids
        ids = encoder.encode_short([text])
        return ids if frame is None else np.concatenate((frame[0], ids, frame[1]))

    def encode_corpus(
        self,
        corpus: CorpusLike,
        *,
        split_special_tokens: bool | None = None,
        threads: int | None = None,
        progress: bool = False,
        client: Any = None,
    ) -> RaggedIds:
        """A row of ids for each non-blank row of a corpus, without special tokens.

        Args:
            corpus: A `Corpus`, or the paths, globs or URLs of one.
            split_special_tokens: As for `encode_batch`.
            threads: As for `encode_batch`.
            progress: Show a progress bar on standard error.
            client: A Dask client, to share the work among its workers.
        """
        job = CorpusEncoder(self._blueprint, split_special_tokens)
        return job.in_memory(as_corpus(corpus), Workers(threads, progress, client))
