"""A dataset of Hugging Face's as a corpus."""

import pytest
from datasets import Dataset

from subword import Corpus, SubwordWarning

ROWS = [f"row {number}" for number in range(2500)]
DATASET = Dataset.from_dict({"n": range(len(ROWS)), "body": ROWS})


@pytest.mark.parametrize("field", ["body", 2])
def test_a_column_by_name_or_number(field):
    assert list(Corpus(DATASET, field=field)) == ROWS
    assert list(Corpus(DATASET.to_iterable_dataset(), field=field)) == ROWS


def test_a_path_through_lists():
    chats = Dataset.from_list([{"messages": [{"content": "Hi"}, {"content": "Hello"}]}])
    for dataset in (chats, chats.to_iterable_dataset(), chats.with_format("numpy")):
        assert list(Corpus(dataset, field="messages.content")) == ["Hi\nHello"]


def test_an_option_for_files_is_reported():
    with pytest.warns(SubwordWarning, match="format='csv' has no effect"):
        Corpus(DATASET, format="csv")
