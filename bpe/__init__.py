"""Byte-pair encoding."""

from bpe.trainer import BPETrainer

__all__ = ["BPETrainer"]
