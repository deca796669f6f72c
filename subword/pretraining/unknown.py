"""How much of a dataset is the unknown token, from which a model learns nothing."""

import numpy as np

from subword.errors import warn
from subword.pretraining.store import Store
from subword.tokenizer import Tokenizer

_LARGE_SHARE = 0.02
_SAMPLED_STRETCHES, _SAMPLED_LENGTH = 256, 256
_TOKENS_AT_ONCE = 1 << 20


def unknown_share(store: Store, tokenizer: Tokenizer, *, sample: bool = False) -> float:
    """The share among all tokens, or in a `sample` of stretches that are spread evenly."""
    blueprint, total = tokenizer.blueprint, int(store.shard_offsets[-1])
    if blueprint.model.unk_token is None or not total:
        return 0.0
    unknown = blueprint.vocabulary.ids[blueprint.model.unk_token]
    length = stride = _TOKENS_AT_ONCE
    if sample:
        length = _SAMPLED_LENGTH
        stride = max(total // _SAMPLED_STRETCHES, length)
    found = seen = 0
    for start in range(0, total, stride):
        ids, _ = store.gather(np.array([start]), np.array([min(length, total - start)]))
        found += int(np.count_nonzero(ids == unknown))
        seen += len(ids)
    return found / seen


def warn_if_much_is_unknown(store: Store, tokenizer: Tokenizer) -> None:
    share = unknown_share(store, tokenizer, sample=True)
    if share >= _LARGE_SHARE:
        warn(
            f"About {share:.0%} of the dataset's tokens are {tokenizer.blueprint.model.unk_token}: "
            "the vocabulary cannot spell this text. Train one on it, or extend this one, and "
            "encode the text again."
        )
