"""A small tokenizer of every kind that is trained here, and in every other family's shape."""

import functools
import json

from bpe import BPETrainer
from subword import ByteLevelTokenizer, MetaspaceTokenizer
from tests.families import SHAPES, in_shape_of, ours_from
from tests.kinds import KINDS, _train, trained
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

_BYTES = {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ["<s>"]}
_LOSSLESS = {
    "byte wordpiece": (WordPieceTrainer, _BYTES),
    "byte unigram": (UnigramTrainer, _BYTES),
    "unigram": (UnigramTrainer, {}),
    "metaspace bpe": (BPETrainer, {"pre_tokenizer": MetaspaceTokenizer(None, digits=1)}),
}
SMALL = [*KINDS, *_LOSSLESS, *SHAPES]


@functools.cache
def small(name, hub):
    if name in KINDS:
        return trained(name)
    if name in _LOSSLESS:
        return _train(*_LOSSLESS[name])
    hub("google-t5/t5-small")
    return ours_from(json.loads(in_shape_of(name)))
