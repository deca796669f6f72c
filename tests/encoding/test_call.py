"""The call, field by field against transformers."""

import collections
import copy
import itertools
import random

import datasets
import numpy as np
import pandas
import pyarrow
import pytest
from transformers import (
    AutoTokenizer,
    DataCollatorForLanguageModeling,
    DataCollatorForTokenClassification,
    DataCollatorWithPadding,
)

from subword import (
    BasicTokenizer,
    Masker,
    SubwordError,
    SubwordWarning,
    TokenDataset,
    align_labels,
    extend,
    load,
    pad_sequences,
)
from subword.transformers import SubwordTokenizer
from tests.samples import BERTS, CORPORA, GPT2, ROBERTA, awkward_texts, lines_of
from wordpiece import WordPieceTrainer

MODELS = [*BERTS, GPT2, ROBERTA]
TEXTS = [line[:160] for path in CORPORA for line in lines_of(path)[:150]] + awkward_texts(
    12, 450, 25
)
EVERYTHING = {
    "return_token_type_ids": True,
    "return_special_tokens_mask": True,
    "return_offsets_mapping": True,
    "return_length": True,
}
THREE = ["Hello, world!", "This is a test sentence.", "HuggingFace makes NLP easy."]


@pytest.fixture(params=MODELS)
def both(request, hub, theirs):
    ours, reference = copy.copy(hub(request.param)), copy.deepcopy(theirs(request.param))
    if ours.pad_token is None:
        ours.pad_token = reference.pad_token = ours.eos_token
    return ours, reference


def random_call(rng, texts=TEXTS):
    size = rng.randint(1, 4)
    arguments = [rng.sample(texts, size) for _ in range(rng.choice([1, 2]))]
    options = {name: rng.random() < 0.6 for name in EVERYTHING}
    options |= {
        "add_special_tokens": rng.random() < 0.8,
        "split_special_tokens": rng.random() < 0.2,
        "is_split_into_words": rng.random() < 0.25,
        "padding": rng.choice([False, True, "longest", "max_length"]),
        "truncation": rng.choice([None, False, True, "only_first", "only_second"]),
        "max_length": rng.choice([None, 16, 24, 48, 64]),
        "padding_side": rng.choice([None, "left", "right"]),
        "pad_to_multiple_of": rng.choice([None, None, 8]),
        "return_overflowing_tokens": rng.random() < 0.4,
        "stride": rng.choice([0, 0, 3]),
    }
    if options["return_overflowing_tokens"] and not options["add_special_tokens"]:
        options["return_token_type_ids"] = False  # transformers gives RoBERTa a type that it lacks
    if options["is_split_into_words"]:
        arguments = [[text.split(" ") for text in batch] for batch in arguments]
    if rng.random() < 0.2:
        arguments = [batch[0] for batch in arguments]
    return arguments, options


def assert_same(result, expected):
    assert list(result.items()) == list(expected.items())
    for row, encoding in enumerate(expected.encodings):
        assert result.word_ids(row) == encoding.word_ids
        assert result.sequence_ids(row) == encoding.sequence_ids
        for index, sequence in itertools.product(range(0, 12, 3), range(encoding.n_sequences)):
            for method in ("word_to_tokens", "char_to_token", "word_to_chars", "char_to_word"):
                if method != "word_to_chars" or expected.word_to_tokens(row, index, sequence):
                    ask = (row, index, sequence)
                    ours, theirs = getattr(result, method)(*ask), getattr(expected, method)(*ask)
                    if method == "char_to_token" and ours != theirs:  # we pass over a lone mark
                        assert encoding.tokens[theirs] in ("▁", "Ġ")
                        assert ours == theirs + 1
                        assert encoding.offsets[ours][0] <= index < encoding.offsets[ours][1]
                    else:
                        assert ours == theirs


@pytest.mark.filterwarnings("ignore:.*has no effect")
def test_a_grid_of_calls(both):
    (ours, reference), rng, compared = both, random.Random(0), 0
    for _ in range(700):
        arguments, options = random_call(rng)
        ours.truncation_side = reference.truncation_side = rng.choice(["right", "left"])
        try:
            expected = reference(*arguments, **options)
        except BaseException as error:  # some are Rust panics
            if isinstance(error, KeyboardInterrupt):
                raise
            with pytest.raises(SubwordError, match="row"):
                ours(*arguments, **options)
            continue
        assert_same(ours(*arguments, **options), expected)
        compared += 1
    assert compared > 450


def test_offsets_and_words_of_long_batches(both):
    ours, reference = both
    texts = [*awkward_texts(13, 2500), *(line for path in CORPORA for line in lines_of(path)[::5])]
    result, expected = ours(texts, **EVERYTHING), reference(texts, **EVERYTHING)
    assert result == expected.data
    assert [result.word_ids(i) for i in range(len(texts))] == [
        e.word_ids for e in expected.encodings
    ]


@pytest.mark.parametrize("name", [GPT2, ROBERTA])
def test_add_prefix_space(name, hub):
    hub(name)
    ours = load(name, add_prefix_space=True)
    reference = AutoTokenizer.from_pretrained(name, add_prefix_space=True)
    words = [text.split(" ") for text in TEXTS]
    assert_same(ours(TEXTS, **EVERYTHING), reference(TEXTS, **EVERYTHING))
    options = {"is_split_into_words": True, **EVERYTHING}
    assert_same(ours(words, **options), reference(words, **options))


@pytest.mark.parametrize("special", [False, True])
def test_the_short_way_for_one_text_equals_a_batch_of_one(both, special):
    ours = both[0]
    for text in ["", *TEXTS[::40], "long " * 500]:
        options = {"add_special_tokens": special, "padding": True, "return_tensors": "np"}
        result, expected = ours(text, **options), ours([text], **options)
        assert list(result) == list(expected)
        for name, values in result.items():
            np.testing.assert_array_equal(values, expected[name], strict=True)
        assert result.word_ids() == expected.word_ids()
        ids = ours.encode_array(text, special)
        np.testing.assert_array_equal(ids, expected.input_ids[0], strict=True)


def test_arrays(both):
    ours, reference = both
    options = {"padding": True, "truncation": True, "max_length": 32, "return_tensors": "np"}
    for texts in (TEXTS[:40], TEXTS[0]):
        result, expected = (
            ours(texts, **options, **EVERYTHING),
            reference(texts, **options, **EVERYTHING),
        )
        assert list(result) == list(expected)
        for name, values in result.items():
            assert values.dtype == np.int32
            assert np.array_equal(values, expected[name])
    assert ours(TEXTS[0], dtype=np.int64, **options).input_ids.dtype == np.int64
    with pytest.raises(SubwordError, match="do not fit"):
        ours(TEXTS[:40], dtype=np.int8, **options)


def test_writing_in_a_results_arrays_does_not_change_its_tokens(wordpiece):
    result = wordpiece(THREE, padding=True, return_tensors="np")
    result.input_ids[:] = -100
    assert result.tokens(1) == wordpiece(THREE, padding=True).tokens(1)


@pytest.mark.filterwarnings("ignore:clean_up_tokenization_spaces")
def test_the_other_methods(both):
    ours, reference = both
    rows = reference(TEXTS)["input_ids"]
    for skip, clean in itertools.product([False, True], repeat=2):
        options = {"skip_special_tokens": skip, "clean_up_tokenization_spaces": clean}
        assert ours.batch_decode(rows, **options) == reference.batch_decode(rows, **options)
    for text, ids in zip(TEXTS[:300], rows, strict=False):
        tokens = reference.convert_ids_to_tokens(ids)
        assert ours.convert_ids_to_tokens(np.array(ids)) == ours(text).tokens() == tokens
        assert ours.tokenize(text) == reference.tokenize(text)
        assert ours.convert_tokens_to_ids([*tokens, "no such"]) == reference.convert_tokens_to_ids(
            [*tokens, "no such"]
        )
        assert ours.convert_tokens_to_string(tokens) == reference.convert_tokens_to_string(tokens)
        marked = {"already_has_special_tokens": True}
        assert ours.get_special_tokens_mask(ids, **marked) == reference.get_special_tokens_mask(
            ids, **marked
        )
    names = [
        "model_max_length",
        "model_input_names",
        "vocab_size",
        "special_tokens_map",
        "all_special_ids",
    ]
    for role in ("bos", "eos", "unk", "sep", "pad", "cls", "mask"):
        names += [f"{role}_token", f"{role}_token_id"]
    assert {n: getattr(ours, n) for n in names} == {n: getattr(reference, n) for n in names}
    assert (len(ours), ours.get_vocab()) == (len(reference), reference.get_vocab())
    assert ours.num_special_tokens_to_add(True) == reference.num_special_tokens_to_add(True)
    assert ours("a", text_target="b c") == reference("a", text_target="b c").data


def test_pad_and_collators(both):
    ours, reference = both
    rows = [dict(reference(text, return_special_tokens_mask=True)) for text in TEXTS[:6]]
    for options in ({}, {"padding": "max_length", "max_length": 90}, {"padding_side": "left"}):
        assert ours.pad(rows, **options) == reference.pad(copy.deepcopy(rows), **options).data
    assert (
        ours.pad(rows[0], pad_to_multiple_of=64)
        == reference.pad(dict(rows[0]), pad_to_multiple_of=64).data
    )
    tagged = [row | {"labels": [1] * len(row["input_ids"])} for row in rows]
    cases = [
        (DataCollatorWithPadding, {}, [row | {"label": 0.5} for row in rows]),
        (DataCollatorForTokenClassification, {}, tagged),
    ]
    if ours.mask_token:
        bare = [row["input_ids"] for row in rows]
        cases += [(DataCollatorForLanguageModeling, {"seed": 1}, batch) for batch in (rows, bare)]
    for collator, options, batch in cases:
        result, expected = (
            collator(tokenizer, return_tensors="np", **options)(copy.deepcopy(batch))
            for tokenizer in both
        )
        assert {k: v.tolist() for k, v in result.items()} == {
            k: v.tolist() for k, v in expected.items()
        }


def test_known_results(hub):
    ids = hub(BERTS[0])(THREE, padding=True, return_tensors="np").input_ids
    assert ids.shape == (3, 9)
    assert ids[0].tolist() == [101, 7592, 1010, 2088, 999, 102, 0, 0, 0]
    with pytest.raises(SubwordError, match="pad_token = tokenizer"):
        hub(GPT2)(THREE, padding=True)
    result = load(GPT2, pad_token="<|endoftext|>")(THREE, padding=True, return_tensors="np")
    assert result.input_ids.shape == (3, 8)
    assert (result.input_ids[0, 3], result.attention_mask[0, 3]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_len": 4}, "Did you mean 'max_length'"),
        ({"return_tensors": "np"}, "padding=True"),
        ({"return_tensors": "tf"}, "return_tensors"),
        ({"padding": "yes"}, "padding must be"),
        ({"max_length": 1}, "row 0.*budget of -1"),
        ({"max_length": 6, "stride": 4, "return_overflowing_tokens": True}, "row 0.*budget of 4"),
        ({"max_length": 2, "return_overflowing_tokens": True}, "row 0.*budget of 0"),
        ({"max_length": 4, "truncation": "only_second"}, "row 0"),
        ({"text_pair": ["a"]}, "3 rows"),
    ],
)
def test_bad_options(wordpiece, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        wordpiece(THREE, **options)
    assert isinstance(caught.value, SubwordError)


@pytest.mark.parametrize("id_", [999999, -100])
def test_decoding_names_a_bad_id(wordpiece, id_):
    for method in (wordpiece.decode, wordpiece.convert_ids_to_tokens):
        with pytest.raises(SubwordError, match=str(id_)):
            method([5, id_])


def test_control_tokens_in_text(wordpiece):
    assert wordpiece.sep_token_id in wordpiece.encode("type [SEP] here", add_special_tokens=False)
    assert "[SEP]" not in wordpiece.tokenize("type [SEP] here", split_special_tokens=True)


def test_only_settings_can_be_assigned(wordpiece):
    tokenizer = copy.copy(wordpiece)
    tokenizer.eos_token_id, tokenizer.mask_token, tokenizer.model_max_length = 3, None, 4
    assert (tokenizer.eos_token, tokenizer.mask_token_id) == ("[SEP]", None)
    assert len(tokenizer.encode(THREE[1], truncation=True)) == 4
    assert (wordpiece.mask_token, wordpiece.model_max_length) == ("[MASK]", int(1e30))
    for name, value in [("vocab", {}), ("pad_token", "no such"), ("padding_side", "up")]:
        with pytest.raises(SubwordError):
            setattr(tokenizer, name, value)


def test_the_types_and_special_tokens_of_pairs(wordpiece):
    assert wordpiece([["a", "b"], "c"]).token_type_ids == [[0, 0, 0, 1, 1], [0, 0, 0]]
    assert wordpiece.get_special_tokens_mask([7, 8], [9]) == [1, 0, 0, 1, 0, 1]


def test_padded_ids_are_whole_numbers_if_no_type_is_given():
    assert pad_sequences([[1, 2], [3]], dtype=None)[0].dtype == np.int32


def test_wrong_kinds_of_argument(wordpiece):
    mistakes = [
        lambda: wordpiece.encode_batch({"text": ["a"]}),
        lambda: wordpiece(collections.UserDict(text=["a"])),
        lambda: wordpiece.tokenize(["a", "b"]),
        lambda: wordpiece.pad({"input_ids": [[1], None]}),
        lambda: wordpiece("a").word_ids(3),
        lambda: wordpiece(["a", "a a"]).token_to_word(0, 3),
        lambda: wordpiece("a").token_to_sequence(-4),
        lambda: wordpiece("a").token_to_chars(3),
        lambda: wordpiece("a", pandas.Series(["b", "c"])),
        lambda: wordpiece("a", padding=True, truncation=True, max_length=8, pad_to_multiple_of="8"),
        lambda: pad_sequences([[1]], dtype="whole"),
        lambda: pad_sequences([[1]], pad_id=None),
        lambda: wordpiece.encode_corpus(CORPORA, client="tcp://127.0.0.1:8786"),
        lambda: wordpiece.vocab.update(new=1),
        lambda: load(None),
        lambda: BasicTokenizer(lowercase=True),
        lambda: BasicTokenizer(["C++"]),
        lambda: Masker("bert-base-uncased"),
    ]
    for mistake in mistakes:
        with pytest.raises(SubwordError):
            mistake()
    assert BasicTokenizer(np.False_).do_lower_case is False


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("max_length", {"max_length": 4, "padding": True}),
        ("max_length", {"max_length": 4, "truncation": False}),
        ("stride", {"stride": 1, "max_length": 9}),
        ("stride", {"stride": 1}),
        ("pad_to_multiple_of", {"pad_to_multiple_of": 8}),
        ("padding_side", {"padding_side": "left"}),
        ("dtype", {"dtype": np.int64}),
        ("return_offsets_mapping", {"return_offsets_mapping": True}),
        ("text_target", {"text_target": "a"}),
    ],
)
def test_an_option_without_effect_is_named(wordpiece, name, options):
    with pytest.warns(SubwordWarning, match=f"{name} has no effect") as caught:
        assert wordpiece.encode("a cat", **options) == wordpiece.encode("a cat")
    assert caught[0].filename == __file__


def test_other_options_without_effect(wordpiece, bpe):
    unlimited = copy.copy(wordpiece)
    unlimited.model_max_length = 1e30
    words = wordpiece(["a"], is_split_into_words=True)
    for name, call in {
        "truncation": lambda: unlimited("a", truncation=True),
        "max_length": lambda: wordpiece.pad([{"input_ids": [5]}], max_length=4),
        "clean_up": lambda: bpe.decode([9], clean_up_tokenization_spaces=True),
        "skip_special_tokens": lambda: wordpiece.convert_ids_to_tokens(0, skip_special_tokens=True),
        "device": lambda: wordpiece("a", return_tensors="np").to("cuda"),
        "continuation": lambda: align_labels(words, [1], continuation={1: 2}),
    }.items():
        with pytest.warns(SubwordWarning, match=name):
            call()
    for name, call in {
        "return_tensors": lambda: wordpiece.tokenize("a b", return_tensors="np"),
        "text_pair_target": lambda: wordpiece("a", text_pair_target="b"),
        "text_pair": lambda: wordpiece(text_pair="b", text_target="a"),
        "threads": lambda: wordpiece.encode_batch(["a"], threads=0),
        "dtype": lambda: wordpiece("a", return_tensors="np", dtype="whole"),
        "seed": lambda: wordpiece.encode_batch(["a"], seed=1),
    }.items():
        with pytest.raises(SubwordError, match=name):
            call()


COLUMNS = {"text": ["the cat sat", "the mat"], "title": ["a cat", "a mat"]}
TABLES = {
    "dict": lambda: COLUMNS,
    "DataFrame": lambda: pandas.DataFrame(COLUMNS),
    "Table": lambda: pyarrow.table(COLUMNS),
    "RecordBatch": lambda: pyarrow.record_batch(COLUMNS),
    "Dataset": lambda: datasets.Dataset.from_dict(COLUMNS),
    "DatasetDict": lambda: datasets.DatasetDict(train=datasets.Dataset.from_dict(COLUMNS)),
}


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_is_not_taken_for_its_texts(wordpiece, kind):
    table, adapter = TABLES[kind](), SubwordTokenizer(wordpiece)
    uses = [
        wordpiece,
        wordpiece.encode,
        wordpiece.encode_batch,
        adapter,
        lambda table: wordpiece(["a", "b"][: len(table)], table),
        lambda table: wordpiece(text_target=table),
        lambda table: wordpiece(table, is_split_into_words=True),
        lambda table: wordpiece([["a"], table], is_split_into_words=True),
    ]
    if kind != "Dataset":  # a corpus reads its text column
        uses += [
            lambda table: wordpiece("a", table),
            lambda table: TokenDataset.from_texts(table, wordpiece),
            lambda table: extend(wordpiece, terms=table),
            WordPieceTrainer().train_from_iterator,
        ]
    if kind in ("DataFrame", "Table", "RecordBatch"):  # a mapping is word counts, or a record
        uses += [
            lambda table: wordpiece.train_new_from_iterator(table, 200),
            lambda table: adapter.train_new_from_iterator([table], 200),
        ]
    for use in uses:
        with pytest.raises(SubwordError, match="column of"):
            use(table)


def test_a_column_is_texts(wordpiece):
    texts = COLUMNS["text"]
    expected = wordpiece(texts).input_ids
    series = pandas.Series(texts, index=["columns", "rows"])
    for column in (series, series.values, np.array(texts), TABLES["Dataset"]()["text"]):
        assert wordpiece(column).input_ids == wordpiece.encode_batch(column).tolist() == expected
