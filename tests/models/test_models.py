"""The models alone, on words that no pipeline has touched."""

import json
import random

import pytest

from tests.models.helpers import encoded, encoded_by_peer, random_bpe, random_unigram, random_words


@pytest.mark.parametrize("make", [random_bpe, random_unigram])
def test_ids_and_offsets_equal_those_of_tokenizers(make):
    for seed in range(120):
        model, texts = make(seed), random_words(random.Random(seed), 40)
        file = json.loads(json.dumps(model.to_json()))
        expected = encoded_by_peer(file, texts)
        assert encoded(model, texts) == expected, seed
        assert encoded(type(model).from_json(file), texts) == expected, seed
