import os
import random
import signal
import subprocess
import sys
import threading
from collections import namedtuple

import numba
import numpy as np
import pytest
from numba.core.datamodel import ArgPacker, default_manager

from subword.native.heap import empty_heap, heap_size, put, remove
from subword.native.intrinsics import (
    LANES,
    PADDING,
    any_outside,
    count_up,
    load_eight,
    pick,
    unsigned_min,
)
from subword.native.jit import helper, kernel
from subword.native.least import least_in_window
from subword.native.random import shuffled
from subword.native.strings import empty_strings, find_or_add, key_of, reserved
from subword.native.threads import interruptibly, ordered_map
from tests.naive import pretraining as naive

key_at = numba.njit(_nrt=False)(lambda data, start, stop: key_of(data, start, stop))


def test_reference_counting_is_off():
    """`_nrt` is a private option of Numba's. Without it, helpers would be 25 times slower."""
    first = helper(lambda array: array[0])
    passing = helper(lambda array: array[1:] if array[0] else array[2:])

    def twice(array):
        return first(array[1:]) + first(array)

    compiled = kernel(twice)
    assert compiled(np.array([1, 2])) == 3
    assert not compiled.overloads[compiled.signatures[0]].target_context.enable_nrt
    with pytest.raises(Exception, match="NRT"):
        numba.njit(_nrt=False)(lambda array: passing(np.zeros(3))[0])(np.zeros(3))


def test_only_our_tuples_are_passed_whole():
    """Another program may have cached code that takes its own in Numba's usual way."""

    def passed(arrays):
        return len(ArgPacker(default_manager, [numba.typeof(arrays)]).argument_types)

    heap = empty_heap(1)
    assert passed(heap) == 1
    assert passed(namedtuple("Theirs", heap._fields)(*heap)) > 10


def test_choices_and_lanes_equal_plain_python():
    @numba.njit(_nrt=False)
    def apply(values, one, other, out):
        count_up(out, 1, one)
        choices = pick(one < 0, 5, 6), unsigned_min(one, other)
        return choices, any_outside(values, 1, one, other), least_in_window(values, 1, 6)

    rng = np.random.default_rng(0)
    for _ in range(200):
        values, out = rng.integers(0, 9, 20, np.int32), np.zeros(LANES + 2, np.int32)
        one, other = int(rng.integers(-2, 3)), int(rng.integers(7, 11))
        choices, outside, find = apply(values, one, other, out)
        assert choices == ((5, other) if one < 0 else (6, one))
        assert bool(outside) == any(not one <= value < other for value in values[1 : 1 + LANES])
        assert find == min(int(values[place]) << 32 | place for place in range(1, 6))
        assert out.tolist() == [0, *range(one, one + LANES), 0]


def test_a_helper_is_compiled_once_for_all_kinds_of_integer():
    less_two = helper(lambda value: value - 2)
    total = kernel(lambda small, byte: less_two(7) + less_two(small[0]) + less_two(value=byte[0]))
    assert total(np.array([-4], np.int32), np.array([1], np.uint8)) == 5 - 6 - 1
    assert less_two._compiled.signatures == [(numba.int64,)]


def test_it_can_be_imported_with_the_compiler_off():
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    code = "import subword; print(subword.Tokenizer.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], env=environment) == b"Tokenizer\n"


@pytest.mark.parametrize("length", range(1, 17))
def test_a_short_key_is_the_bytes_inverted_and_then_zeros(length):
    data = np.arange(40, 40 + PADDING, dtype=np.uint8)
    expected = np.frombuffer((~data[3 : 3 + length]).tobytes().ljust(16, b"\0"), np.int64)
    assert key_at(data, 3, 3 + length) == tuple(expected)


def test_intrinsic_loads_are_checked_when_asked():
    load = numba.njit(boundscheck=True)(lambda data, at: load_eight(data, at))
    assert load(np.arange(9, dtype=np.uint8), 1) == 0x0807060504030201
    with pytest.raises(IndexError):
        load(np.arange(9, dtype=np.uint8), 2)


@pytest.mark.parametrize("length", [17, 63, 64, 65, 128, 200])
def test_long_strings_with_one_hash_are_told_apart(length):
    find = numba.njit(_nrt=False)(
        lambda table, data, stop: find_or_add(table, data, 0, stop, 256, 0)
    )
    same, table = b"a" * length, reserved(empty_strings(400), 400, 100_000)
    changed = [same[:place] + b"b" + same[place + 1 :] for place in range(length)]
    strings = [same + b"a", same, same + b"aa", *changed]
    padded = [np.frombuffer(bytearray(string + b"a" * PADDING), np.uint8) for string in strings]
    places = [find(table, data, len(data) - PADDING) for data in padded * 2]
    assert len(set(places)) == len(strings)
    assert places[: len(strings)] == places[len(strings) :]


def test_the_heap_keeps_the_best_on_top():
    @numba.njit(_nrt=False)
    def change(heap, item, score):
        if score < 0:
            remove(heap, item)
        else:
            put(heap, item, score, item)
        return heap.entries[1].item if heap_size(heap) else -1

    rng, heap, scores = random.Random(0), empty_heap(50), {}
    for _ in range(5000):
        item, score = rng.randrange(50), rng.randint(-8, 8)
        scores[item] = score
        best = min((i for i in scores if scores[i] >= 0), key=lambda i: (-scores[i], i), default=-1)
        assert change(heap, item, float(score)) == best


@pytest.mark.parametrize("size", [1, 2, 3, 16, 17, 1000])
def test_a_shuffle_is_a_permutation_and_equals_its_twin(size):
    order = shuffled(np.arange(size), size, -12345).tolist()
    assert order == naive.shuffle(size, -12345)
    assert sorted(order) == list(range(size))


def test_a_shuffle_is_even():
    firsts = [shuffled(np.arange(1), 10, key)[0] for key in range(5000)]
    assert np.abs(np.bincount(firsts) - 500).max() < 90


def test_ordered_map_keeps_order_and_raises():
    assert list(ordered_map(lambda n: n * n, range(200), 3)) == [n * n for n in range(200)]
    with pytest.raises(ZeroDivisionError):
        list(ordered_map(lambda n: 1 / (n - 50), range(200), 3))


@pytest.mark.parametrize("items", [1, 10**7])
def test_an_interruptible_step_gives_its_result_or_its_error(items):
    assert interruptibly(lambda: 7, items) == 7
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0, items)


@pytest.mark.skipif(not hasattr(signal, "pthread_kill"), reason="needs POSIX signals")
@pytest.mark.usefixtures("ctrl_c")
def test_ctrl_c_does_not_wait_for_a_long_step():
    release, ended = threading.Event(), threading.Event()

    def work():
        try:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            release.wait(30)
        finally:
            ended.set()

    try:
        with pytest.raises(KeyboardInterrupt):
            interruptibly(work, 10**7)
        assert not ended.is_set()
    finally:
        release.set()


def test_ctrl_c_does_not_wait_for_a_long_step_on_another_thread():
    begun, release, ended = threading.Event(), threading.Event(), threading.Event()

    def step():
        begun.set()
        release.wait(30)
        ended.set()

    def items():
        yield from (1, 2)
        assert begun.wait(30)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(ordered_map(lambda _: interruptibly(step, 10**7), items(), 2))
    assert not ended.is_set()
    release.set()
