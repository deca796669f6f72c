"""Unigram, the default model of SentencePiece."""

from unigram.trainer import UnigramTrainer

__all__ = ["UnigramTrainer"]
