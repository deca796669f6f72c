"""transformers' calling convention: templates, truncation, padding and alignment."""
