import copy
import pickle
import random
from itertools import islice

import numpy as np
import pytest

from subword import SubwordError, SubwordWarning, TokenDataset, causal_batches, mlm_batches
from subword.native.random import random_key
from subword.pretraining.dataset import unknown_share
from subword.pretraining.pairs import plan_pairs
from subword.pretraining.running import RunningText
from tests.naive import pretraining as naive
from tests.pretraining.helpers import as_set, joined, originals, same
from tests.samples import ENGLISH, lines_of

LINES = ENGLISH.read_text("utf-8").split("\n")
SENTENCES = [sentence for line in LINES for sentence in line.split(". ")]


@pytest.fixture(scope="module")
def dataset(wordpiece):
    return TokenDataset.from_texts(SENTENCES, wordpiece, documents="blank-lines")


def test_a_long_line_goes_on_in_further_rows(dataset, wordpiece, monkeypatch):
    monkeypatch.setattr("subword.pretraining.examples._ROWS_AT_ONCE", 100)
    lines = wordpiece.encode_batch(SENTENCES, False).tolist()
    expected = [[2, *part, 3] for ids in lines for part in naive.in_rows(ids, 30)]
    assert len(expected) > sum(map(bool, lines))
    assert (
        originals(joined(mlm_batches(dataset, wordpiece, max_length=32, shuffle=False))) == expected
    )
    shuffled = originals(joined(mlm_batches(dataset, wordpiece, max_length=32)))
    assert sorted(shuffled) == sorted(expected) != shuffled


def test_truncate_cuts_a_line_to_one_row(dataset, wordpiece):
    batch = joined(mlm_batches(dataset, wordpiece, max_length=32, shuffle=False, truncate=True))
    texts = [text for text in SENTENCES if text.strip()]
    assert originals(batch) == wordpiece(texts, max_length=32, truncation=True).input_ids


def test_packed_text_without_a_separator(dataset, wordpiece):
    options = {"examples": "packed", "shuffle": False, "separator": False}
    ids = wordpiece.encode_batch(SENTENCES, False).ids.tolist()
    rows = originals(joined(mlm_batches(dataset, wordpiece, **options)))
    assert rows == [[2, *part, 3] for part in naive.in_rows(ids, 126)]


def test_type_ids_are_for_the_tokenizers_that_list_them(dataset, wordpiece):
    plain = copy.copy(wordpiece)
    plain.model_input_names = ["input_ids", "attention_mask"]
    for examples in ("lines", "packed", "documents", "pairs"):
        assert "token_type_ids" in next(mlm_batches(dataset, wordpiece, examples=examples))
        assert "token_type_ids" not in next(mlm_batches(dataset, plain, examples=examples))
        googles = mlm_batches(dataset, plain, examples=examples, field_names="google")
        assert "segment_ids" in next(googles)


@pytest.mark.parametrize("batches_of", [mlm_batches, causal_batches])
@pytest.mark.parametrize("epochs", [1, 2])
def test_each_loop_reads_the_next_epochs(dataset, wordpiece, batches_of, epochs):
    def run(**options):
        return batches_of(dataset, wordpiece, max_length=64, batch_size=200, **options)

    batches, endless = run(epochs=epochs), run(epochs=None)
    steps = len(batches)
    assert steps == epochs * batches.steps_per_epoch > 2
    expected = list(islice(endless, 5 * steps))

    def is_part(found, start, stop):
        return len(found) == stop - start and all(map(same, found, expected[start:stop]))

    assert is_part(list(batches), 0, steps)
    assert is_part([next(batches), *batches], steps, 2 * steps)
    assert is_part(list(islice(batches, steps)), 2 * steps, 3 * steps)  # never told of the end
    loop = iter(batches)
    assert is_part([*loop, *loop], 3 * steps, 4 * steps)
    assert is_part([next(batches) for _ in range(steps)], 4 * steps, 5 * steps)
    assert next(batches, None) is None
    assert not same(expected[0], expected[steps])

    assert is_part(list(run(epochs=epochs, start_step=steps + 1)), steps + 1, 2 * steps)
    at_the_end = list(run(epochs=epochs, start_step=steps))
    assert is_part(at_the_end, steps, 2 * steps if epochs == 1 else steps)
    assert list(run(epochs=0)) == []
    assert endless
    with pytest.raises(TypeError, match="never end"):
        len(endless)


def test_fixed_batches_are_the_same_each_time(dataset, wordpiece):
    batches = mlm_batches(dataset, wordpiece, fixed=True)
    first = joined(batches)
    assert same(joined(batches), first)
    assert same(joined(mlm_batches(dataset, wordpiece)), first)
    examples = batches.as_dataset()
    before = examples[0]
    examples.set_epoch(7)
    assert same(examples[0], before)
    with pytest.raises(SubwordError, match="schedule"):
        mlm_batches(dataset, wordpiece, fixed=True, mask_rate={0: 0.3, 9: 0.1})


@pytest.mark.parametrize("batch_size", [1, 2, 3])
@pytest.mark.parametrize("count", range(1, 15))
def test_ranks_drop_no_row_and_end_together(wordpiece, batch_size, count):
    """A row comes twice only if the ranks cannot otherwise have one in every step."""
    dataset = TokenDataset.from_texts(["a " * n for n in range(1, count + 1)], wordpiece)
    options = {"batch_size": batch_size, "world_size": 4}
    ranks = [list(mlm_batches(dataset, wordpiece, rank=rank, **options)) for rank in range(4)]
    steps = -(-count // (4 * batch_size))
    assert list(map(len, ranks)) == [steps] * 4
    assert all(1 <= len(batch["labels"]) <= batch_size for batch in naive.joined(ranks))
    rows = originals(joined(naive.joined(ranks)))
    assert {len(row) - 2 for row in rows} == set(range(1, count + 1))
    assert len(rows) == max(count, 4 * steps)


@pytest.mark.parametrize("batches_of", [mlm_batches, causal_batches])
def test_much_unknown_text_is_a_warning(wordpiece, batches_of):
    """The unknown text comes last, where a sample of the start would miss it."""
    dataset = TokenDataset.from_texts(["the " * 100] * 900 + ["कलम " * 100] * 100, wordpiece)
    assert unknown_share(dataset.store, wordpiece) == 0.1
    with pytest.warns(SubwordWarning, match=r"About 10% of the dataset's tokens are \[UNK\]"):
        batches_of(dataset, wordpiece)


def test_pairs_equal_their_twin(wordpiece, monkeypatch):
    monkeypatch.setattr("subword.pretraining.pairs._SENTENCES_PER_CALL", 20)
    monkeypatch.setattr("subword.pretraining.npy._AT_ONCE", 7)
    for seed in range(20):
        rng = random.Random(seed)
        texts = [
            rng.choice(SENTENCES + lines_of(ENGLISH)) * (rng.random() < 0.85) for _ in range(60)
        ]
        store = TokenDataset.from_texts(texts, wordpiece, documents="blank-lines").store
        room = rng.choice([2, 13, 61, 125])
        rows = wordpiece.encode_batch(texts, False)
        documents, ids = naive.documents_of(rows.tolist()), rows.ids.tolist()
        keys = [random_key("pairs", seed, number) for number in range(2)]
        expected = [pair[:3] for key in keys for pair in naive.pairs(documents, room, 0.3, key)]
        found = plan_pairs(RunningText(store, None), room, 0.3, 2, seed)[0].tolist()
        assert [(label, ids[a : a + m], ids[b : b + n]) for label, a, m, b, n in found] == expected


def test_next_sentences_are_balanced_and_truthful(wordpiece):
    """Every token names its document, and no sentence fills a row, so only last ones are alone."""
    words = [token for token in wordpiece.vocab if token.isalpha() and len(token) > 3][:20]
    texts = [text for word in words for text in [f"{word} " * 3] * 400 + [""]]
    batches = mlm_batches(
        TokenDataset.from_texts(texts, wordpiece, documents="blank-lines"),
        wordpiece,
        examples="pairs",
        max_length=24,
        short_seq_prob=0,
    )
    batch = joined(batches)
    assert batch["next_sentence_label"].mean() == pytest.approx(0.5, abs=0.015)
    for row, types, label in zip(
        originals(batch), batch["token_type_ids"], batch["next_sentence_label"], strict=True
    ):
        separator = row.index(3)
        assert (row[0], row[-1], row.count(3)) == (2, 3, 2)
        assert (row[1] != row[-2]) == label
        assert types[: len(row)].tolist() == [0] * (separator + 1) + [1] * (
            len(row) - separator - 1
        )


def test_pairs_need_two_documents(wordpiece):
    dataset = TokenDataset.from_texts(
        ["one", "two", "", "\u200b"], wordpiece, documents="blank-lines"
    )
    with pytest.raises(SubwordError, match="blank line between documents"):
        mlm_batches(dataset, wordpiece, examples="pairs")


@pytest.mark.parametrize("examples", ["lines", "packed", "documents", "pairs"])
def test_a_mask_depends_only_on_seed_epoch_and_example(dataset, wordpiece, examples):
    def run(**options):
        options |= {"dupe_factor": 2, "max_length": 48, "shuffle_documents": False}
        return mlm_batches(dataset, wordpiece, examples=examples, **options)

    whole, stream = joined(run()), run(epochs=2)
    steps = list(stream)
    second = joined(steps[stream.steps_per_epoch :])
    assert sorted(originals(second)) == sorted(originals(whole))
    assert originals(second) != originals(whole)
    assert len(as_set(second) & as_set(whole)) < 0.2 * len(as_set(whole))
    assert as_set(joined(run(batch_size=7, shuffle=False))) == as_set(whole)
    assert as_set(joined(run(seed=1))) != as_set(whole)

    ranks = [list(run(batch_size=8, rank=rank, world_size=4)) for rank in range(4)]
    assert len(set(map(len, ranks))) == 1
    shared = joined(batch for rank in ranks for batch in rank)
    assert as_set(shared) == as_set(whole)
    assert len(shared["labels"]) == len(whole["labels"])
    for start in (3, stream.steps_per_epoch + 1):
        resumed = next(run(epochs=None, start_step=start))
        assert all(np.array_equal(resumed[name], steps[start][name]) for name in resumed)


def test_googles_names(dataset, wordpiece):
    options = {"examples": "pairs", "max_predictions": 12, "drop_last": True}
    ours, googles = (
        next(mlm_batches(dataset, wordpiece, field_names=n, **options))
        for n in ("transformers", "google")
    )
    assert googles["masked_lm_ids"].shape == (32, 12)
    labels = np.full((32, 128), -100)
    rows, columns = np.nonzero(googles["masked_lm_weights"])
    labels[rows, googles["masked_lm_positions"][rows, columns]] = googles["masked_lm_ids"][
        rows, columns
    ]
    assert np.array_equal(labels, ours["labels"])
    assert np.array_equal(googles["next_sentence_labels"][:, 0], ours["next_sentence_label"])
    assert np.array_equal(googles["input_mask"], ours["attention_mask"])
    assert np.array_equal(googles["segment_ids"], ours["token_type_ids"])


def test_mistakes(dataset, wordpiece, bpe):
    with pytest.raises(SubwordError, match="another tokenizer"):
        mlm_batches(dataset, bpe)
    for options in (
        {"rank": 1},
        {"max_length": 2},
        {"examples": "all"},
        {"truncate": "no"},
        *({"truncate": True, "examples": kind} for kind in ("packed", "documents", "pairs")),
        {"separator": False},
        {"max_random_next": 1},
        {"batch_size": 10**6, "drop_last": True},
    ):
        with pytest.raises(SubwordError):
            mlm_batches(dataset, wordpiece, **options)


@pytest.mark.parametrize("examples", ["lines", "packed", "documents", "pairs"])
def test_a_map_style_dataset_has_the_same_examples(dataset, wordpiece, tmp_path, examples):
    dataset.save(tmp_path)
    options = {"examples": examples, "dupe_factor": 1, "shuffle": False, "max_length": 512}
    batches = mlm_batches(TokenDataset.open(tmp_path), wordpiece, epochs=None, **options)
    pickled, steps = pickle.dumps(batches.as_dataset()), batches.steps_per_epoch
    assert len(pickled) < 6 * len(wordpiece) < dataset.num_tokens  # the masker's tables
    rows = pickle.loads(pickled)
    assert len(rows) == batches.num_examples
    for epoch, batch in enumerate(islice(batches, 0, steps + 1, steps)):
        rows.set_epoch(epoch)
        assert all(same(rows[n], {k: v[n] for k, v in batch.items()}) for n in range(9))
    assert same(rows[-1], rows[len(rows) - 1])
    with pytest.raises(IndexError, match="no example"):
        rows[len(rows)]
    with pytest.raises(SubwordError, match="world_size"):
        mlm_batches(dataset, wordpiece, world_size=2).as_dataset()
