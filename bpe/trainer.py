"""Byte-pair encoding: keep merging the most frequent pair of adjacent symbols.

On hug×10, pug×5, pun×12, bun×4 and hugs×5, the pair (`##u`, `##g`) occurs 20 times, more than any
other, so `##ug` is learned first. Then come `##un` (16), `hug` (15) and `pun` (12).
"""

from dataclasses import dataclass, replace
from typing import Any

from bpe.model import BPEModel
from bpe.sample import Sample, sample_on_cluster
from bpe.superwords import sample_room, with_superwords
from subword.encoding.roles import read_special_tokens
from subword.encoding.vocabulary import Vocabulary
from subword.errors import InputError, check_share, check_switch, warn
from subword.pipeline.presets.byte_level import ByteLevelTokenizer
from subword.pipeline.pretokenizer import PreTokenizer, word_finder_for
from subword.pipeline.spelling import token_bytes
from subword.reading.corpus import Corpus
from subword.tokenizer import Tokenizer
from subword.training.job import Job
from subword.training.tally import Counted
from subword.training.trainer import MergeTrainer


@dataclass(frozen=True, kw_only=True)
class BPETrainer(MergeTrainer):
    """Learns a byte-pair encoding. It takes every trainer's options, and those below.

    With a `ByteLevelTokenizer`, the alphabet is the 256 bytes, and there is no prefix.

    Args:
        byte_fallback: Add the 256 tokens `<0x00>` to `<0xFF>`, which spell any character that
            the vocabulary lacks. By default they are there if words keep their space as `▁`.
        superwords: The share of the vocabulary to spend on tokens of up to four words, such as
            "one of the". It needs the text itself, not counts, and a `ByteLevelTokenizer`, which
            is then the default.
    """

    byte_fallback: bool | None = None
    superwords: float = 0.0

    def __post_init__(self) -> None:
        if check_share("superwords", self.superwords) == 1:
            raise InputError("superwords is the share of the vocabulary to spend, such as 0.3.")
        if self.byte_fallback is not None:
            check_switch("byte_fallback", self.byte_fallback)
        super().__post_init__()

    def upgraded(self, options: dict[str, Any]) -> dict[str, Any]:
        return {"byte_fallback": False} | super().upgraded(options)

    def first_pre_tokenizer(self, options: dict[str, Any]) -> PreTokenizer:
        if options.get("superwords"):
            return ByteLevelTokenizer(pattern="gpt2")
        return super().first_pre_tokenizer(options)

    def falls_back_with(self, pre_tokenizer: PreTokenizer) -> bool:
        if self.byte_fallback is None:
            return bool(pre_tokenizer.spelling.space) and not pre_tokenizer.spelling.in_bytes
        return bool(self.byte_fallback)

    def default_pre_tokenizer(self) -> PreTokenizer:
        return ByteLevelTokenizer() if self.superwords else super().default_pre_tokenizer()

    @property
    def needs_text(self) -> str:
        return "superwords" if self.superwords else ""

    def check_with(self, pre_tokenizer: PreTokenizer) -> None:
        if self.superwords:
            _across_words(pre_tokenizer)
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

    def learn_model(self, job: Job, size: int | None = None) -> BPEModel:
        base, learned = self.merged(job, size)
        merges = list(dict.fromkeys(learned.pairs()))
        vocabulary = Vocabulary(base + learned.tokens)
        return BPEModel(
            vocabulary, merges, job.unk_token, job.prefix, byte_fallback=job.byte_fallback
        )

    def train_from_corpus(self, corpus: Corpus, client: Any = None) -> Tokenizer:
        if not self.superwords:
            return super().train_from_corpus(corpus, client)
        wanted = round(self.superwords * self.vocab_size)
        job, lines = self._read(corpus, sample_room(wanted), client)
        ordinary = self.learn_model(job, self.vocab_size - wanted)
        if (least := len(ordinary.vocabulary)) > self.vocab_size - wanted:
            raise InputError(
                f"superwords={self.superwords} leaves {self.vocab_size - wanted} entries, and the "
                f"special tokens and the bytes need {least}. Lower it, or raise vocab_size."
            )
        looser = _across_words(job.pre_tokenizer)
        phrases = word_finder_for(looser, read_special_tokens(self.special_tokens)[0])
        model = with_superwords(ordinary, lines, phrases, wanted, self)
        if (reached := len(model.vocabulary)) < self.vocab_size:
            warn(
                f"Training stopped at {reached:,} of {self.vocab_size:,} entries, with "
                f"{reached - least:,} of {wanted:,} superwords: no pair is left that occurs "
                f"min_frequency={max(self.min_frequency, 1)} times and is short enough. Use more "
                "text, or a smaller vocab_size."
            )
        return self.assemble(replace(job, pre_tokenizer=looser), model)

    def _read(self, corpus: Corpus, room: int, client: Any) -> tuple[Job, Counted]:
        """Count and sample in one pass, since a stream has no second. A cluster reads files."""
        sample = Sample(room)
        job = self.make_job(self.count(corpus, client, sample.add))
        if client is not None:
            sample = sample_on_cluster(corpus, job.pre_tokenizer, room, client, self.progress)
        return job, sample.lines()


def _across_words(pre_tokenizer: PreTokenizer) -> PreTokenizer:
    if (looser := pre_tokenizer.across_words()) is None:
        raise InputError(
            "superwords needs a ByteLevelTokenizer (--byte-level), whose pattern can be loosened "
            f"to let tokens cross spaces, not {pre_tokenizer!r}."
        )
    return looser
