"""Copies go on where the original was, and workers are sent no more than they need."""

import copy
import functools
import io
import pickle

import pytest

from subword import Masker, MLMCollator, TokenDataset, causal_batches, mlm_batches
from tests.pretraining.helpers import joined, same
from tests.samples import ENGLISH, lines_of

RECORDS = [line.replace(". ", ".\n") for line in lines_of(ENGLISH)[:200]]
STREAMS = {
    "lines": functools.partial(mlm_batches, mask_rate={0: 0.3, 9: 0.1}, field_names="google"),
    "packed": functools.partial(mlm_batches, examples="packed", whole_word=True),
    "documents": functools.partial(mlm_batches, examples="documents", span_length=2),
    "pairs": functools.partial(mlm_batches, examples="pairs", dupe_factor=2),
    "causal": functools.partial(causal_batches, max_length=64),
}


def pickled(held):
    return pickle.loads(pickle.dumps(held))


def names_in(held):
    """Our modules' names that its pickle has, and the kinds that it restores."""
    names = set()

    class Recorder(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            if not module.startswith("subword"):
                return found
            names.add(name)
            return lambda kind, *more: names.add(kind) or found(kind, *more)

    Recorder(io.BytesIO(pickle.dumps(held))).load()
    return names


@pytest.fixture(scope="module")
def in_memory(wordpiece):
    return TokenDataset.from_texts(RECORDS, wordpiece, labels=range(200), max_length=50)


@pytest.fixture(scope="module")
def on_disk(in_memory, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dataset")
    in_memory.save(folder)
    return TokenDataset.open(folder, max_length=50)


@pytest.mark.parametrize("again", [pickled, copy.copy, copy.deepcopy])
@pytest.mark.parametrize("kind", STREAMS)
def test_a_copy_goes_on_where_the_original_was(in_memory, on_disk, wordpiece, kind, again):
    for dataset in (in_memory, on_disk):
        assert same(again(dataset)[:], dataset[:])
        batches = STREAMS[kind](dataset, wordpiece, batch_size=8, seed=5, epochs=2)
        next(batches)
        examples = batches.as_dataset()
        examples.set_epoch(3)
        assert same(again(examples)[4], examples[4])
        assert same(joined(again(batches)), joined(batches))


@pytest.mark.parametrize("kind", STREAMS)
def test_workers_get_no_tokenizer_and_no_ids(on_disk, wordpiece, kind):
    examples = STREAMS[kind](on_disk, wordpiece).as_dataset()
    held = {"CausalBatches"} if kind == "causal" else {"MLMBatches", "Masker"}
    assert names_in(examples) == {"restore", "ExampleDataset", *held}
    tables = 0 if kind == "causal" else len(pickle.dumps(Masker(wordpiece)))
    assert len(pickle.dumps(examples)) < tables + 2000 < tables + on_disk.num_tokens


class Shouting(MLMCollator):
    def __init__(self, tokenizer, word):
        super().__init__(tokenizer, seed=1, return_tensors="np")
        self.word = word


def test_a_subclass_of_the_collator_keeps_its_attributes(wordpiece):
    collator = Shouting(wordpiece, "hey")
    collator([[99] * 50])
    again = pickled(collator)
    assert (type(again), again.word) == (Shouting, "hey")
    assert same(again([[99] * 50]), collator([[99] * 50]))
