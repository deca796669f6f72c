"""The call, decoding, pickling and Dask for every family, against the same file in transformers."""

import pickle
import random

import pytest
from distributed import Client, LocalCluster
from transformers import PreTrainedTokenizerFast

from subword import SubwordError, load
from subword.transformers import SubwordTokenizer
from tests.encoding.test_call import EVERYTHING, assert_same, random_call
from tests.families import ON_THE_HUB, SHAPES, hub_file, in_shape_of
from tests.samples import CORPORA, lines_of, quietly

REAL = [line[:160] for path in CORPORA for line in lines_of(path)[:100]]


@pytest.fixture(scope="module", params=[*ON_THE_HUB, *SHAPES])
def both(request, hub, tmp_path_factory):
    hub("google-t5/t5-small")
    path = tmp_path_factory.mktemp("family") / "tokenizer.json"
    if request.param in SHAPES:
        path.write_text(in_shape_of(request.param), "utf-8")
    else:
        path.symlink_to(hub_file(request.param))
    with quietly():
        ours = load(path, model_max_length=512)
    ours.pad_token = ours.pad_token or ours.all_special_tokens[0]
    names = ("pad_token", "model_max_length", "model_input_names")
    settings = {name: getattr(ours, name) for name in names}
    return ours, PreTrainedTokenizerFast(tokenizer_file=str(path), **settings)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.mark.filterwarnings("ignore:.*has no effect", "ignore:`max_length` is ignored")
def test_a_grid_of_calls(both):
    (ours, reference), rng, compared = both, random.Random(2), 0
    adapter = SubwordTokenizer(ours)
    for _ in range(24):
        arguments, options = random_call(rng, REAL)
        try:
            expected = reference(*arguments, **options)
        except BaseException as error:  # some are Rust panics
            if isinstance(error, KeyboardInterrupt):
                raise
            with pytest.raises(SubwordError):
                ours(*arguments, **options)
            continue
        assert_same(ours(*arguments, **options), expected)
        assert_same(adapter(*arguments, **options), expected)
        compared += 1
    assert compared > 12


def test_single_texts_and_decoding(both):
    ours, reference = both
    rows = reference(REAL).input_ids
    for text in REAL[::10]:
        assert_same(ours(text), reference(text))
    for skip in (False, True):
        assert ours.batch_decode(rows, skip) == reference.batch_decode(rows, skip)
    for tokens in map(ours.convert_ids_to_tokens, rows[::10]):
        assert ours.convert_tokens_to_string(tokens) == reference.convert_tokens_to_string(tokens)


def test_pickling(both):
    ours, reference = both
    again = pickle.loads(pickle.dumps(ours))
    result, expected = (t(REAL[::10], padding=True, **EVERYTHING) for t in (again, reference))
    assert_same(pickle.loads(pickle.dumps(result)), expected)
    assert again.batch_decode(result.input_ids) == reference.batch_decode(result.input_ids)


def test_on_a_cluster(both, client, tmp_path):
    ours, reference = both
    for number in range(2):
        (tmp_path / f"{number}.txt").write_text("\n".join(REAL[number::2]), "utf-8")
    expected = reference(REAL[::2] + REAL[1::2], add_special_tokens=False).input_ids
    assert ours.encode_corpus(tmp_path, client=client).tolist() == expected
