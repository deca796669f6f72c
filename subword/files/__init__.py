"""A tokenizer's files. Start at `loading.py` and `saving.py`; each format has a module."""
