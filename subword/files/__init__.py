"""Finding, reading and writing a tokenizer's files."""
