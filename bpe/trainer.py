"""Byte-pair encoding: keep merging the most frequent pair of adjacent symbols.

On hug×10, pug×5, pun×12, bun×4 and hugs×5, the pair (`##u`, `##g`) occurs 20 times, more than any
other, so `##ug` is learned first. Then come `##un` (16), `hug` (15) and `pun` (12).
"""

from dataclasses import dataclass

from bpe.model import BPEModel
from subword.encoding.roles import read_special_tokens
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError
from subword.pipeline.pretokenizer import PreTokenizer
from subword.pipeline.spelling import token_bytes
from subword.training.trainer import Job, MergeTrainer


@dataclass(frozen=True, kw_only=True)
class BPETrainer(MergeTrainer):
    """With a `ByteLevelTokenizer`, the alphabet is the 256 bytes, and there is no prefix."""

    def _check_with(self, pre_tokenizer: PreTokenizer) -> None:
        if not pre_tokenizer.spelling.in_bytes:
            super()._check_with(pre_tokenizer)
            return
        if self.limit_alphabet is not None:
            raise InputError("Byte-level BPE needs all 256 bytes: leave limit_alphabet out.")
        for token in read_special_tokens(self.special_tokens)[0]:
            if token_bytes(token) != token.encode():
                raise InputError(f"The special token {token!r} is also how other bytes are spelt.")

    def _model(self, job: Job) -> BPEModel:
        base, learned = self._merged(job)
        merges = list(dict.fromkeys(learned.pairs()))
        return BPEModel(Vocabulary(base + learned.tokens), merges, job.unk_token, job.prefix)
