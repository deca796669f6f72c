"""The pipelines that have a name: the pre-tokenizers that users choose from."""
