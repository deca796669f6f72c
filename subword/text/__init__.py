"""From files to words: corpus reading, character tables, the scanner and the pre-tokenizers."""
