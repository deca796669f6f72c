"""From words to ids: vocabularies, the word cache, calls, and the blueprint that holds them."""
