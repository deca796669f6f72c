"""The word cache that all threads share, against `align`, which caches nothing."""

import gc
import multiprocessing
import os
import pickle
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

from subword import SubwordError
from subword.encoding import blueprint
from subword.encoding.engine import cache, encoder, ragged
from subword.native.arrays import offsets_of
from subword.native.intrinsics import PADDING
from subword.native.strings import find, key_of
from subword.pipeline.blocks import BLOCK_BYTES, MAX_SPAN_BYTES
from subword.reading.rows import join_rows
from subword.workers import Workers
from tests.kinds import trained


def fresh_encoder(kind="wordpiece"):
    return pickle.loads(pickle.dumps(trained(kind))).blueprint.encoder(None)


def random_texts(words, longest, letters="etaoinsh"):
    """Each word comes about twice."""
    rng = random.Random(0)
    known = ["".join(rng.choices(letters, k=rng.randint(1, longest))) for _ in range(words)]
    return [" ".join(rng.choices(known, k=20)) for _ in range(words // 10)]


@pytest.fixture
def worked_out(monkeypatch):
    """The size of each batch of spans that went through the model."""
    sizes, call = [], encoder._encode_spans
    monkeypatch.setattr(
        encoder,
        "_encode_spans",
        lambda finder, model, data: sizes.append(len(data)) or call(finder, model, data),
    )
    return sizes


def test_nothing_is_forgotten_when_it_grows(worked_out):
    texts = random_texts(8_000, 200, "жщ") + random_texts(60_000, 9)
    shared = fresh_encoder()
    expected, first = shared.align(texts).rows.tolist(), shared._cache.table
    assert shared.encode_texts(texts, Workers(1)).tolist() == expected
    assert shared._cache.table is not first
    worked_out.clear()
    assert shared.encode_texts(texts, Workers(3)).tolist() == expected
    assert not worked_out


@pytest.mark.parametrize("length, letters", [(200, "жщ"), (60, "qzxj")], ids=["text", "ids"])
def test_it_starts_again_when_there_is_no_room_for_text_or_ids(length, letters, monkeypatch):
    monkeypatch.setattr("subword.encoding.engine.cache._MOST_ENTRIES", 3 << 13)
    texts, shared = random_texts(15_000, length, letters), fresh_encoder()
    expected, first = shared.align(texts).rows.tolist(), shared._cache.table
    for _ in range(2):
        assert shared.encode_texts(texts, Workers(1)).tolist() == expected
    assert shared._cache.table is not first


def test_spans_that_share_a_place_among_the_recent_keep_their_own_ids(worked_out):
    texts, shared = 2 * (random_texts(3_000, 6) + random_texts(300, 40)), fresh_encoder()
    assert shared.encode_texts(texts, Workers(1)).tolist() == shared.align(texts).rows.tolist()
    distinct = set(" ".join(texts).split())
    assert sum(worked_out) > sum(len(word) + 1 for word in distinct)  # some lost their place


def test_a_few_words_take_little_room():
    shared = fresh_encoder()
    shared.encode_texts(random_texts(1_000, 9))
    spans, values, spill, _ = shared._cache.table
    assert spans.text.nbytes + values.nbytes + spill.nbytes < 4e6


def test_rows_are_joined_where_no_room_can_be_reserved(monkeypatch):
    monkeypatch.setattr(ragged, "_MOST_RESERVED", 1 << 60)
    parts = [(np.arange(size, dtype=np.int32), np.array([size])) for size in (2, 3)]
    assert ragged.join_parts(parts, 1 << 58).tolist() == [[0, 1], [0, 1, 2]]


@pytest.mark.parametrize("kind", ["wordpiece", "byte-level"])
@pytest.mark.parametrize("most", [3 << 11, 3 << 15])
def test_threads_read_while_it_grows_or_starts_again(kind, most, monkeypatch):
    monkeypatch.setattr("subword.encoding.engine.cache._FIRST_ENTRIES", 3 << 4)
    monkeypatch.setattr("subword.encoding.engine.cache._MOST_ENTRIES", most)
    texts, shared = random_texts(40_000, 24), fresh_encoder(kind)
    batches = [texts[start : start + 50] for start in range(0, len(texts), 25)]
    with ThreadPoolExecutor(6) as pool:
        found = [rows.tolist() for rows in pool.map(shared.encode_texts, batches)]
    assert found == [shared.align(batch).rows.tolist() for batch in batches]
    assert 0 < shared._cache.table.spans.size.item() <= most


@numba.njit(nogil=True)
def read_as_they_appear(known, found, numbers, lengths, out):
    for turn, number in enumerate(numbers):
        start, stop = found.offsets[number], found.offsets[number + 1] - 1
        head, tail = key_of(found.text, start, stop)
        place = -1
        while place < 0:
            place = find(known.spans, found.text, start, stop, head, tail)
        lengths[turn] = cache.copy_cached(known, place, out, 0, len(out))


def test_a_slot_is_whole_as_soon_as_it_can_be_found(monkeypatch):
    monkeypatch.setattr(cache, "_FIRST_ENTRIES", 3 << 17)
    words, each = [str(number) for number in range(3000)], 1000  # ids, which take a while to copy
    found = cache.NewSpans(
        np.append(join_rows(words), np.zeros(PADDING, np.uint8)),
        offsets_of([len(word) + 1 for word in words]),
        np.ones(each * len(words) + cache.SPARE_IDS, np.int32),
        offsets_of([each] * len(words)),
    )
    numbers = np.arange(0, len(words), 20)
    for _ in range(5):
        shared, lengths = cache.WordCache(), np.zeros_like(numbers)
        arguments = shared.table, found, numbers, lengths, np.empty_like(found.ids)
        reader = threading.Thread(target=read_as_they_appear, args=arguments, daemon=True)
        reader.start()
        shared.store(found)
        reader.join(60)
        assert set(lengths) == {each}


def test_the_arrays_for_a_huge_word_are_not_kept():
    shared = fresh_encoder()
    shared.encode_texts(["a" * 3 * BLOCK_BYTES])
    assert not shared._idle
    shared.encode_texts(["a"])
    assert len(shared._idle) == 1


def test_more_than_it_can_hold_is_encoded_and_not_kept(monkeypatch):
    monkeypatch.setattr("subword.encoding.engine.cache._MOST_ENTRIES", 3 << 4)
    texts, shared = random_texts(500, 9), fresh_encoder()
    assert shared.encode_texts(texts).tolist() == shared.align(texts).rows.tolist()
    assert shared._cache.table.spans.size.item() == 0


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_process_forked_while_another_thread_stores_still_learns(worked_out):
    shared = fresh_encoder()
    shared.encode_texts(["one"])

    def encode_twice():
        worked_out.clear()
        for _ in range(2):
            shared.encode_texts(["two three"])
        assert len(worked_out) == 1

    child = multiprocessing.get_context("fork").Process(target=encode_twice, daemon=True)
    with shared._cache._locks[os.getpid()]:
        child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("kind", ["wordpiece", "bpe"])
def test_a_dropped_tokenizer_frees_its_cache_at_once(kind):
    tokenizer = pickle.loads(pickle.dumps(trained(kind)))
    gc.disable()
    try:
        tokenizer.encode_batch(["one two"] * 50_000)
        tokenizer(["three"], padding=True)
        held = weakref.ref(tokenizer.blueprint.encoder()._cache)
        del tokenizer
        assert held() is None
    finally:
        gc.enable()


def test_a_process_forked_during_a_first_call_encodes(monkeypatch):
    tokenizer = pickle.loads(pickle.dumps(trained("wordpiece")))
    expected = trained("wordpiece").encode("one two")
    vars(tokenizer.blueprint).pop("template", None)
    inside, forked = threading.Event(), threading.Event()
    read_template = blueprint.read_template

    def read_slowly(*arguments):
        if not inside.is_set():
            inside.set()
            forked.wait(60)
        return read_template(*arguments)

    def encode():
        assert tokenizer.encode("one two") == expected

    monkeypatch.setattr(blueprint, "read_template", read_slowly)
    first_call = threading.Thread(target=encode)
    first_call.start()
    assert inside.wait(60)
    child = multiprocessing.get_context("fork").Process(target=encode, daemon=True)
    child.start()
    forked.set()
    first_call.join()
    child.join(60)
    assert child.exitcode == 0


def test_a_word_past_the_limit_is_refused():
    with pytest.raises(SubwordError, match="over 8 MiB of text with no place to split"):
        trained("wordpiece").encode_batch(["a" * (2 * MAX_SPAN_BYTES)])
