"""Measuring corpora and tokenizers."""
