import copy
import functools

import pytest

from subword.transformers import AutoTokenizer


@pytest.fixture(scope="session")
def both(theirs):
    """Fresh copies of the adapter and of transformers' tokenizer, for a Hub model."""
    adapter = functools.cache(AutoTokenizer.from_pretrained)

    def fetch(name):
        reference = copy.deepcopy(theirs(name))
        return copy.deepcopy(adapter(name)), reference

    return fetch
