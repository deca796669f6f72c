"""transformers' tokenizer on subword's engine: `from subword.transformers import AutoTokenizer`.

This is the only package that imports transformers.
"""

from subword.errors import MissingExtraError, import_extra

_version = import_extra("transformers", "transformers").__version__
if int(_version.partition(".")[0]) < 5:
    raise MissingExtraError(
        f"subword.transformers needs transformers 5, and {_version} is installed: run "
        'pip install "transformers>=5,<6".'
    )

from subword.transformers.tokenizer import AutoTokenizer, SubwordTokenizer  # noqa: E402

__all__ = ["AutoTokenizer", "SubwordTokenizer"]
