"""Splits and mixtures: what they hold, the order that they are read in, and how they are stored."""

import copy
import functools
import json
import pickle
import random
import shutil
import tracemalloc
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from subword import SubwordError, TokenDataset, causal_batches, mlm_batches
from subword.pretraining.selecting import document_draws, take_evenly
from tests.kinds import trained
from tests.naive import pretraining as naive
from tests.pretraining.helpers import joined, originals, same, unmasked
from tests.samples import ENGLISH, contents, lines_of

SENTENCES = [sentence for line in lines_of(ENGLISH) for sentence in line.split(". ")]
WORDS = ["man", "room", "life"]
STREAMS = {
    "lines": mlm_batches,
    "truncated": functools.partial(mlm_batches, truncate=True),
    "packed": functools.partial(mlm_batches, examples="packed"),
    "unparted": functools.partial(mlm_batches, examples="packed", separator=False),
    "documents": functools.partial(mlm_batches, examples="documents", dupe_factor=2),
    "pairs": functools.partial(mlm_batches, examples="pairs", dupe_factor=2, max_random_next=1),
    "causal": causal_batches,
    "causal documents": functools.partial(causal_batches, examples="documents"),
}


@pytest.fixture
def small_lots(monkeypatch):
    for name in (
        "views._AT_ONCE",
        "interleaving._AT_ONCE",
        "selecting._DOCUMENTS_AT_ONCE",
        "npy._AT_ONCE",
    ):
        monkeypatch.setattr(f"subword.pretraining.{name}", 7)
    monkeypatch.setattr("subword.pretraining.selecting._TOKENS_AT_ONCE", 50)


def documents_of(dataset):
    """Each one's ids, as they lie in the store."""
    store = dataset.store
    edges = store.document_starts(np.arange(store.num_documents + 1))
    ids, _ = store.gather(np.array([0]), np.array([store.num_tokens]))
    return [tuple(ids[start:stop].tolist()) for start, stop in pairwise(edges)]


def rows_of(dataset):
    return [dataset.row(number).tolist() for number in range(len(dataset))]


def grouped(texts, tokenizer):
    """With three rows, one of which has two lines, and a blank row in each document."""
    rows = [row for a, b, c in naive.in_rows(texts, 3) for row in (f"{a}\n{b}", c, a, "")]
    return TokenDataset.from_texts(rows, tokenizer, documents="blank-lines")


@pytest.fixture(scope="module")
def pair(wordpiece):
    return grouped(SENTENCES[:300], wordpiece), grouped(SENTENCES[300:360], wordpiece)


def test_draws_equal_their_twin(pair, small_lots):
    expected = [naive.document_draw(ids, -5) for ids in documents_of(pair[1])]
    assert document_draws(pair[1].store, -5).tolist() == expected


def test_taking_evenly_equals_its_twin():
    for seed in range(100):
        rng = random.Random(seed)
        lengths = [rng.randint(0, rng.choice([3, 9, 4000])) for _ in range(60)]
        wanted, slack = rng.randrange(1, sum(lengths)), rng.choice([0, 50])
        taken, state = np.empty(60, np.int64), np.zeros(3, np.int64)
        for part in (slice(25), slice(25, 60)):
            take_evenly(np.array(lengths[part]), sum(lengths), wanted, slack, state, taken[part])
        assert taken.tolist() == naive.take_evenly(lengths, wanted, slack)
        assert wanted - slack <= taken.sum() <= wanted
        assert np.count_nonzero((taken > 0) & (taken < lengths)) <= 1


def test_a_split_parts_the_documents_and_keeps_equal_ones_together(wordpiece, small_lots):
    texts = SENTENCES[:300] + SENTENCES[100:200]
    dataset = TokenDataset.from_texts(texts, wordpiece, labels=range(400))
    train, validation = dataset.split(0.25)
    assert 70 < len(validation) < 130
    assert not set(documents_of(train)) & set(documents_of(validation))
    numbers = [side[:]["labels"].tolist() for side in (train, validation)]
    assert sorted(naive.joined(numbers)) == list(range(400))
    assert same(validation[:], dataset[numbers[1]])
    assert rows_of(dataset.split(0.25)[1]) == rows_of(validation)
    assert rows_of(dataset.split(0.25, seed=1)[1]) != rows_of(validation)
    assert 50 < len(train.split(0.25)[1]) < 100
    other, _ = TokenDataset.from_texts(texts[::-3], wordpiece).split(0.25)
    assert set(documents_of(other)) < set(documents_of(train))


@pytest.mark.parametrize("is_stored", [False, True])
def test_a_mixture_splits_each_dataset_as_it_would_alone(wordpiece, small_lots, is_stored):
    whole, other = (
        TokenDataset.from_texts(texts, wordpiece) for texts in (SENTENCES[:300], SENTENCES[200:500])
    )
    side, _ = other.split(0.25)
    side_of_side, _ = side.split(0.25)
    mixture = TokenDataset.mix([side_of_side, whole, side])
    if is_stored:
        mixture = pickle.loads(pickle.dumps(mixture))
    train, validation = (set(documents_of(each)) for each in mixture.split(0.25))
    assert not train & validation
    held_of_whole, held_of_side = (set(documents_of(each.split(0.25)[1])) for each in (whole, side))
    assert validation == held_of_whole | (held_of_side - set(documents_of(whole)))


@pytest.mark.parametrize("kind", STREAMS)
def test_views_give_the_batches_of_a_dataset_with_their_text(kind, small_lots):
    tokenizer = copy.copy(trained("byte-level"))
    tokenizer.mask_token = tokenizer.pad_token = tokenizer.eos_token
    texts = SENTENCES[:90]
    datasets = [grouped(part, tokenizer) for part in naive.in_rows(texts, 15)]  # many shards
    side, _ = TokenDataset.mix(datasets).split(0.4)
    kept = set(documents_of(side))
    threes = zip(naive.in_rows(texts, 3), documents_of(grouped(texts, tokenizer)), strict=True)
    plain = grouped(naive.joined(three for three, ids in threes if ids in kept), tokenizer)
    assert rows_of(side) == rows_of(plain)
    for shuffle in (False, True):
        found, expected = (
            joined(STREAMS[kind](dataset, tokenizer, max_length=50, shuffle=shuffle))
            for dataset in (side, plain)
        )
        assert same(found, expected)


def test_a_source_repeats_evenly(pair, small_lots):
    mixture = TokenDataset.mix(pair, weights=[3, 2])
    wanted = pair[0].num_tokens / pair[1].num_tokens * 2 / 3
    assert mixture.repeats == (1, pytest.approx(wanted, rel=0.02))
    assert f"repeats 1.00 and {mixture.repeats[1]:.2f}" in repr(mixture)
    counts = Counter(documents_of(mixture))
    assert {counts[ids] for ids in documents_of(pair[0])} == {1}
    assert {counts[ids] for ids in documents_of(pair[1])} == {int(wanted), int(wanted) + 1}


def test_a_source_repeats_evenly_in_a_mixture_of_mixtures(wordpiece, small_lots):
    first, second, third = (
        TokenDataset.from_texts([f"{word} {number:03}" for number in range(300)], wordpiece)
        for word in WORDS
    )
    inner = TokenDataset.mix([first, second], weights=[1.5, 1])
    counts = Counter(documents_of(TokenDataset.mix([inner, third], weights=[3.75, 1])))
    assert {counts[ids] for ids in documents_of(first)} == {2, 3}
    assert {counts[ids] for ids in documents_of(second)} == {1, 2}


def test_only_the_ratios_of_the_weights_matter(pair):
    expected = TokenDataset.mix(pair, weights=[1, 1]).repeats
    for weight in (1e-320, 1e308):
        assert TokenDataset.mix(pair, weights=[weight, weight]).repeats == expected


def test_without_weights_datasets_are_joined(pair, small_lots):
    mixture = TokenDataset.mix(pair, weights=[1, 1])
    both = TokenDataset.mix([pair[1], mixture, pair[0]])
    assert rows_of(both) == rows_of(pair[1]) + rows_of(mixture) + rows_of(pair[0])
    assert both.repeats == (1, 1, 1)


@pytest.fixture(scope="module")
def uneven(wordpiece):
    """Each source has one word: tiny documents and then long ones, a few books, and records."""
    rng = random.Random(0)
    lengths = [
        [[1, 2]] * 1500 + [[rng.randint(1, 60) for _ in range(30)] for _ in range(25)],
        [[9000], [20] * 200, [3]],
        [[5, rng.randint(1, 40)] for _ in range(40)],
    ]
    return [
        TokenDataset.from_texts(
            ["\n".join(f"{word} " * n for n in lines) for lines in documents], wordpiece
        )
        for word, documents in zip(WORDS, lengths, strict=True)
    ]


def assert_shares(ids, tokenizer, weights, within=0.01):
    """Over all examples, and over every run of a tenth of them."""
    counts = np.stack([(ids == id_).sum(axis=1) for id_ in tokenizer.convert_tokens_to_ids(WORDS)])
    sums = np.pad(counts.cumsum(axis=1), ((0, 0), (1, 0)))
    for width in (len(ids), len(ids) // 10):
        windows = sums[:, width:] - sums[:, :-width]
        assert np.abs((windows / windows.sum(axis=0)).T - weights).max() < within


@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize("kind", STREAMS)
def test_shares_hold_over_any_tenth(uneven, wordpiece, kind, shuffle):
    weights = [0.35, 0.45, 0.2]
    mixture = TokenDataset.mix(uneven, weights=weights)
    options = {"max_length": 16, "batch_size": 512, "shuffle": shuffle}
    batches = STREAMS[kind](mixture, wordpiece, **options)
    for _ in range(2):
        steps = list(batches)
        ids = unmasked(joined(steps))
        assert_shares(ids, wordpiece, weights)
        if kind not in ("truncated", "pairs"):
            count = np.isin(ids, wordpiece.convert_tokens_to_ids(WORDS)).sum()
            assert count == mixture.num_tokens * (2 if kind == "documents" else 1)
    resumed = STREAMS[kind](mixture, wordpiece, start_step=len(steps) + 1, **options)
    assert same(next(resumed), steps[1])


def test_shares_hold_in_a_mixture_of_mixtures_for_a_loader_and_a_rank(uneven, wordpiece):
    inner = TokenDataset.mix(uneven[1:], weights=[1, 1])
    mixture = TokenDataset.mix([uneven[0], inner], weights=[1, 1])
    weights = [0.5, 0.25, 0.25]
    examples = causal_batches(mixture, wordpiece, max_length=16).as_dataset()
    rows = examples.__getitems__(range(len(examples)))
    assert_shares(np.stack([row["input_ids"] for row in rows]), wordpiece, weights)
    options = {"max_length": 8, "batch_size": 16, "world_size": 2}
    ranks = [joined(causal_batches(mixture, wordpiece, rank=rank, **options)) for rank in (0, 1)]
    for batch in ranks:
        assert_shares(batch["input_ids"], wordpiece, weights, within=0.02)
    alone = joined(causal_batches(mixture, wordpiece, max_length=8, batch_size=512))
    assert sorted(originals(joined(ranks))) == sorted(originals(alone))


def test_rows_are_interleaved(wordpiece):
    sizes = [[2] * 3000 + [9] * 1000, [7] * 300, [3] * 50]
    datasets = [
        TokenDataset.from_texts([f"{word} " * n for n in lengths], wordpiece)
        for word, lengths in zip(WORDS, sizes, strict=True)
    ]
    weights = [0.5, 0.3, 0.2]
    assert_shares(TokenDataset.mix(datasets, weights)[:]["input_ids"], wordpiece, weights)


def test_a_repeated_or_cut_document_is_never_on_both_sides(wordpiece, pair):
    books = [" ".join(SENTENCES[start : start + 40]) for start in range(400, 640, 40)]
    library = TokenDataset.from_texts(books, wordpiece)
    mixture = TokenDataset.mix([pair[0], library], weights=[1, 2])
    whole = {*documents_of(library), *documents_of(pair[0])}
    (cut,) = set(documents_of(mixture)) - whole
    for seed in range(10):
        sides = mixture.split(0.5, seed)
        assert sum(side.num_tokens for side in sides) == mixture.num_tokens
        train, validation = ({ids[: len(cut)] for ids in documents_of(side)} for side in sides)
        assert not train & validation


def test_a_random_next_sentence_is_never_from_a_copy(wordpiece, pair):
    two = TokenDataset.from_texts(["man man\n" * 30, "room room\n" * 30], wordpiece)
    one = TokenDataset.from_texts(["life life\n" * 30], wordpiece)
    mixture = TokenDataset.mix([two, one, two], weights=[10, 5, 1])
    batch = joined(mlm_batches(mixture, wordpiece, examples="pairs", max_length=20))
    assert [row[1] != row[-2] for row in originals(batch)] == batch["next_sentence_label"].tolist()


def test_mistakes(pair, wordpiece, bpe):
    one = TokenDataset.from_texts(["a"], wordpiece)
    for message, datasets, weights in [
        ("different tokenizers", [one, TokenDataset.from_texts(["a"], bpe)], None),
        ("labels", [one, TokenDataset.from_texts(["a"], wordpiece, [1])], None),
        ("no tokens", [one, TokenDataset.from_texts([], wordpiece)], [1, 1]),
        ("2 datasets, but 1", pair, [1]),
        ("list of numbers", pair, 0.5),
        ("smaller weight", pair, [1, 1e-9]),
        *(("above 0", pair, [1, weight]) for weight in (0, -1, "1", np.nan, np.inf)),
        *(("list of one or more", given, None) for given in ([], one, "folder", None)),
    ]:
        with pytest.raises(SubwordError, match=message):
            TokenDataset.mix(datasets, weights)
    for share in (0, 1, 10, "0.1"):
        with pytest.raises(SubwordError, match="share must"):
            pair[0].split(share)
    with pytest.raises(SubwordError, match="another share or seed"):
        pair[0].split(1e-9)


@pytest.fixture
def on_disk(pair, tmp_path):
    for name, dataset in zip("ab", pair, strict=True):
        dataset.save(tmp_path / "data" / name)
    return [TokenDataset.open(tmp_path / "data" / name) for name in "ab"]


@pytest.mark.parametrize("in_memory", [0, 1, 2])
def test_views_are_saved_and_pickled(pair, on_disk, wordpiece, tmp_path, in_memory, small_lots):
    first, second = [*pair[:in_memory], *on_disk[in_memory:]]
    view, _ = TokenDataset.mix([first.split(0.2)[0], second], weights=[1, 1]).split(0.2)
    view.save(tmp_path / "view")
    opened = TokenDataset.open(tmp_path / "view", wordpiece)
    opened.save(tmp_path / "again")
    assert len(list(tmp_path.glob("view/ids*"))) == in_memory
    assert not list(tmp_path.glob("again/ids*"))
    assert json.loads((tmp_path / "view/manifest.json").read_bytes())["version"] == 2
    assert len(pickle.dumps(opened)) < 600
    copies = [pickle.loads(pickle.dumps(each)) for each in (view, opened)]
    for other in (opened, TokenDataset.open(tmp_path / "again"), *copies):
        assert rows_of(other) == rows_of(view)
        assert rows_of(other.split(0.2)[1]) == rows_of(view.split(0.2)[1])
        batches = pickle.loads(pickle.dumps(STREAMS["pairs"](other, wordpiece)))
        assert same(next(batches), next(STREAMS["pairs"](view, wordpiece)))


def test_a_source_that_moves_changes_or_goes(on_disk, pair, tmp_path):
    mixture = TokenDataset.mix(on_disk, weights=[1, 1])
    before = contents(tmp_path / "data/a")
    with pytest.raises(SubwordError, match="would destroy the ids"):
        mixture.save(tmp_path / "data/a")
    assert contents(tmp_path / "data/a") == before

    mixture.save(tmp_path / "data/view")
    shutil.copytree(tmp_path / "data/view", tmp_path / "alone")
    assert TokenDataset.open(tmp_path / "alone").repeats == mixture.repeats
    pickled = pickle.dumps(mixture)
    pair[0].save(tmp_path / "data/b")
    with pytest.raises(SubwordError, match=r"data.b, which has changed"):
        TokenDataset.open(tmp_path / "data/view")
    for use in (lambda: pickle.loads(pickled), lambda: mixture.save(tmp_path / "late")):
        with pytest.raises(SubwordError, match="has been replaced"):
            use()
    pair[1].save(tmp_path / "data/b")
    (tmp_path / "data").rename(tmp_path / "moved")
    assert rows_of(TokenDataset.open(tmp_path / "moved/view")) == rows_of(mixture)
    with pytest.raises(SubwordError, match=r"data.a, which is gone"):
        TokenDataset.open(tmp_path / "alone")
    (tmp_path / "moved").rename(tmp_path / "data")
    assert len(TokenDataset.open(tmp_path / "alone")) == len(mixture)


def test_damaged_stretches_give_valid_ids_or_an_error(on_disk, wordpiece, tmp_path):
    TokenDataset.mix(on_disk, weights=[1, 1]).split(0.2)[1].save(tmp_path / "view")
    path = tmp_path / "view/stretches.npy"
    whole, rng, refused = np.load(path), random.Random(0), 0
    for _ in range(40):
        broken = whole.copy()
        broken.flat[rng.randrange(whole.size)] = rng.choice([-5, 0, 3, 99, 2**62])
        np.save(path, broken)
        try:
            batch = joined(causal_batches(TokenDataset.open(path.parent), wordpiece))
            assert batch["input_ids"].max() < len(wordpiece)
        except SubwordError as error:
            assert "damaged" in str(error)
            refused += 1
    assert refused > 20


def test_memory_is_flat_at_ten_times_the_dataset(wordpiece, tmp_path, monkeypatch):
    for name in (
        "npy._AT_ONCE",
        "pairs._SENTENCES_PER_CALL",
        "views._AT_ONCE",
        "interleaving._AT_ONCE",
        "selecting._DOCUMENTS_AT_ONCE",
        "selecting._TOKENS_AT_ONCE",
        "running._DOCUMENTS_AT_ONCE",
        "shards._DOCUMENTS_AT_ONCE",
        "folders._READ_BYTES",
    ):
        monkeypatch.setattr(f"subword.pretraining.{name}", 1000)

    def peak(count):
        texts = [f"a {number}" for number in range(count)]
        TokenDataset.from_texts(texts, wordpiece).save(tmp_path / "data")
        tracemalloc.start()
        sides = TokenDataset.open(tmp_path / "data").split(0.3)
        mixture = TokenDataset.mix(sides, weights=[1, 1])
        mixture.save(tmp_path / "view")
        mixture.export(tmp_path / "shards", to="megatron", threads=1)
        for _ in causal_batches(mixture, wordpiece, max_length=16, batch_size=200, epochs=2):
            pass
        next(mlm_batches(mixture, wordpiece, examples="pairs", max_length=16, max_random_next=1))
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    monkeypatch.setattr(TokenDataset, "check_tokenizer", lambda *_: None)  # it has a greater peak
    peak(100)  # loads the kernels
    assert peak(60_000) < 1.3 * peak(6000)
