"""Unigram, the default model of SentencePiece."""
