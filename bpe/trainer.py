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
    """With a `ByteLevelTokenizer`, the alphabet is the 256 bytes, and there is no prefix.

    Args:
        byte_fallback: Add the 256 tokens `<0x00>` to `<0xFF>`, which spell any character that
            the vocabulary lacks. It is for `MetaspaceTokenizer`.
    """

    byte_fallback: bool = False

    def check_with(self, pre_tokenizer: PreTokenizer) -> None:
        if not pre_tokenizer.spelling.in_bytes:
            super().check_with(pre_tokenizer)
            # tokenizer.json's BPE would spell the prefix in bytes too, as if it were text.
            if self.byte_fallback and self.prefix_with(pre_tokenizer):
                raise InputError(
                    "BPE's byte_fallback cannot be used with a prefix such as ##. Use it with "
                    "MetaspaceTokenizer (--metaspace)."
                )
            return
        if self.byte_fallback:
            raise InputError("Byte-level BPE has every byte already: leave byte_fallback out.")
        if self.limit_alphabet is not None:
            raise InputError("Byte-level BPE needs all 256 bytes: leave limit_alphabet out.")
        for token in read_special_tokens(self.special_tokens)[0]:
            if token_bytes(token) != token.encode():
                raise InputError(f"The special token {token!r} is also how other bytes are spelt.")

    def learn_model(self, job: Job) -> BPEModel:
        base, learned = self.merged(job)
        merges = list(dict.fromkeys(learned.pairs()))
        vocabulary, fallback = Vocabulary(base + learned.tokens), bool(self.byte_fallback)
        return BPEModel(vocabulary, merges, job.unk_token, job.prefix, byte_fallback=fallback)
