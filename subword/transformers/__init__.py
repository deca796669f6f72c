"""transformers' tokenizer on subword's engine: `from subword.transformers import AutoTokenizer`.

This is the only package that imports transformers.
"""

from subword.errors import import_extra

import_extra("transformers", "transformers")

from subword.transformers.tokenizer import AutoTokenizer, SubwordTokenizer  # noqa: E402

__all__ = ["AutoTokenizer", "SubwordTokenizer"]
