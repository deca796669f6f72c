"""From words to ids: vocabularies, the word cache, the Tokenizer and its files."""
