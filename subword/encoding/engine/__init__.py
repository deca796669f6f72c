"""Text to ids: blocks, the word cache, and what is asked of a model."""
