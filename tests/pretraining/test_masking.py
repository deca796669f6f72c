import copy
import multiprocessing
import pickle
import subprocess
import sys

import numpy as np
import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    Masker,
    MLMCollator,
    SubwordError,
    SubwordWarning,
)
from subword.native.random import random_key
from tests.families import MODERNBERT
from tests.kinds import ROBERTAS, trained
from tests.naive import pretraining as naive
from tests.samples import BERTS, ENGLISH, ROBERTA, awkward_texts, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

PADDED = {"padding": True, "truncation": True, "max_length": 128, "return_tensors": "np"}


@pytest.fixture(scope="module")
def ids(wordpiece):
    return wordpiece(lines_of(ENGLISH), **PADDED).input_ids


def masked_tokens(tokenizer, text, rows=300, **options):
    """The distinct sets of positions that get masked in a text."""
    ids = np.tile(tokenizer.encode_array(text), (rows, 1))
    word_ids = options.pop("word_ids", None)
    result = Masker(tokenizer, **options)(ids, word_ids=word_ids and [word_ids] * rows)
    return {tuple(np.flatnonzero(row).tolist()) for row in result["is_masked"]}


@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(("rate", "cap"), [(0.15, None), (0.6, 5), (0.01, 1), (1.0, None)])
def test_equals_its_twin(whole_word, rate, cap):
    tokenizer = trained("wordpiece")
    texts = [*awkward_texts(15, 60), "internationalizationing", ""]
    ids = tokenizer(texts, texts[::-1], **PADDED).input_ids
    result = Masker(tokenizer, rate, whole_word, 7, max_predictions=cap)(ids)
    stream = random_key(random_key("mask", 7), 0)
    for number, row in enumerate(ids.tolist()):
        expected = naive.mask(
            row, tokenizer, naive.random_bits(stream, number), rate, whole_word, cap or 999
        )
        assert (result["input_ids"][number].tolist(), result["labels"][number].tolist()) == expected


@pytest.mark.parametrize("whole_word", [False, True])
@pytest.mark.parametrize(("rate", "shares"), [(0.15, (0.8, 0.1)), (0.4, (0.5, 0.3))])
def test_rate_and_shares(wordpiece, ids, whole_word, rate, shares):
    ids = np.tile(ids[(ids > 4).sum(1) > 20], (8, 1))
    result = Masker(wordpiece, rate, whole_word, mask_share=shares[0], random_share=shares[1])(ids)
    targets, seen = result["is_masked"], result["input_ids"]
    assert targets.sum() / (ids > 4).sum() == pytest.approx(rate, abs=0.001)
    assert np.abs(targets.sum(1) - rate * (ids > 4).sum(1)).max() < 1
    assert (seen[targets] == 4).mean() == pytest.approx(shares[0], abs=0.01)
    assert (seen[targets] == ids[targets]).mean() == pytest.approx(1 - sum(shares), abs=0.01)
    assert np.array_equal(np.where(targets, result["labels"], seen), ids)
    assert (seen.dtype, result["labels"].dtype) == (np.int32, np.int64)


def test_every_position_is_as_likely(wordpiece):
    often = Masker(wordpiece)(np.full((20_000, 10), 99))["is_masked"].mean(0)
    assert often == pytest.approx([0.15] * 10, abs=0.01)


def test_a_short_row_gets_a_target(wordpiece):
    assert all(masked_tokens(wordpiece, "the kettle is warm", mask_rate=0.01))


def test_specials_are_never_targets_or_replacements():
    with quietly():
        tokenizer = WordPieceTrainer(continuing_subword_prefix="").train_from_iterator(["a c g t"])
    ids = tokenizer(["a c [SEP] x g t", "a"] * 500, **PADDED).input_ids
    result = Masker(tokenizer, 1.0, mask_share=0, random_share=1)(ids)
    assert np.array_equal(result["is_masked"], ids > 4)
    assert set(result["input_ids"][ids > 4]) == set(range(5, len(tokenizer)))


@pytest.mark.parametrize("text", ["今天下雨，我們在家看書。", "rain,wind (cold)."])
def test_each_character_or_mark_is_a_word(hub, text):
    tokenizer = hub("google-bert/bert-base-uncased")
    eligible = np.flatnonzero(~np.isin(tokenizer.encode(text), tokenizer.all_special_ids))
    assert masked_tokens(tokenizer, text, mask_rate=0.01, whole_word=True) == {
        (i,) for i in eligible
    }


def test_words_of_bpe_and_byte_level(bpe, hub):
    for tokenizer in (bpe, hub(ROBERTA)):
        text = "unquestionabling overcomplicatedly"
        words = tokenizer(text).word_ids()
        expected = {tuple(i for i, w in enumerate(words) if w == word) for word in (0, 1)}
        found = masked_tokens(tokenizer, text, mask_rate=0.7, whole_word=True)
        assert min(map(len, expected)) > 1
        assert found <= {*expected, tuple(sorted(naive.joined(expected)))}
        assert found & expected


def test_groups_from_the_caller(wordpiece):
    groups = [None, 0, 0, 1, 1, None]
    assert masked_tokens(wordpiece, "今天下雨", mask_rate=0.5, word_ids=groups) == {(1, 2), (3, 4)}
    with pytest.raises(SubwordError, match="needs word_ids"):
        masked_tokens(trained("no prefix"), "the", whole_word=True)


def test_a_word_does_not_cross_a_separator(wordpiece):
    ids = wordpiece.convert_tokens_to_ids(["[CLS]", "the", "[SEP]", "##s", "[SEP]"])
    assert set(Masker(wordpiece, whole_word=True)([ids] * 100)["is_masked"].sum(1)) == {1}


def test_fresh_at_each_call_and_reproducible(wordpiece, ids):
    original, masker = ids.copy(), Masker(wordpiece, seed=1)
    first, twin, second = masker(ids), pickle.loads(pickle.dumps(masker)), masker(ids)
    assert np.array_equal(ids, original)
    assert not np.array_equal(first["labels"], second["labels"])
    assert np.array_equal(twin(ids)["labels"], second["labels"])
    assert np.array_equal(
        Masker(wordpiece, seed=1)(np.asfortranarray(ids))["labels"], first["labels"]
    )
    assert not np.array_equal(Masker(wordpiece, seed=2)(ids)["labels"], first["labels"])


def _child(masker, queue):
    queue.put(masker(np.full(200, 99))["labels"].tobytes())


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_each_child_process_has_masks_of_its_own(wordpiece, method):
    context = multiprocessing.get_context(method)

    def run(children):
        masker, queue, masks = Masker(wordpiece), context.Queue(), []
        for _ in range(children):
            (child := context.Process(target=_child, args=(masker, queue))).start()
            masks.append(queue.get(timeout=120))
            child.join()
        return masks

    masks = run(2)
    assert masks[0] != masks[1]
    assert run(1) == masks[:1]


def test_mistakes(wordpiece):
    mistakes = {
        "mask token": lambda: Masker(trained("char")),
        "from 0 to 1": lambda: Masker(wordpiece, 15),
        "more than 1": lambda: Masker(wordpiece, mask_share=0.95),
        "id 99999": lambda: Masker(wordpiece)([5, 99999]),
        "id -100": lambda: Masker(wordpiece)([5, -100]),
        "padding": lambda: Masker(wordpiece)([[5, 6], [5]]),
        "shape": lambda: Masker(wordpiece)([5, 6], word_ids=[0]),
        "True or False": lambda: MLMCollator(wordpiece, fixed="yes"),
        "masked already": lambda: MLMCollator(wordpiece)([Masker(wordpiece)([99] * 99)]),
        "input_ids": lambda: MLMCollator(wordpiece)([{"text": "a"}]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(SubwordError, match=message):
            mistake()


@pytest.mark.parametrize("side", ["right", "left"])
def test_the_collator_pads_rows_of_any_form(wordpiece, side):
    tokenizer, texts = copy.copy(wordpiece), lines_of(ENGLISH)[:6]
    tokenizer.padding_side = side
    expected = tokenizer(texts, padding=True, pad_to_multiple_of=8, return_tensors="np")
    labels = Masker(tokenizer)(expected.input_ids)["labels"]
    forms = [
        [tokenizer.encode(text) for text in texts],
        [tokenizer.encode_array(text) for text in texts],
        [tokenizer(t, return_special_tokens_mask=True) | {"text": t} for t in texts],
        [tokenizer(text, padding="max_length", max_length=500) for text in texts],
    ]
    for rows in forms:
        batch = MLMCollator(tokenizer, seed=0, pad_to_multiple_of=8, return_tensors="np")(rows)
        assert np.array_equal(batch["labels"], labels)
        assert np.array_equal(batch["attention_mask"], expected.attention_mask)
        assert np.array_equal(np.where(labels < 0, batch["input_ids"], labels), expected.input_ids)


def test_byte_level_text_without_spaces_keeps_the_rate(hub):
    ids = np.tile(hub(ROBERTA).encode_array("今天下雨我們在家看書" * 4), (200, 1))
    often = Masker(hub(ROBERTA), whole_word=True)(ids)["is_masked"][:, 1:-1].mean(0)
    assert often.mean() == pytest.approx(0.15, abs=0.01)
    assert often.max() < 0.4


def _job(masker):
    return masker(np.full(200, 99))["labels"].tobytes()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_each_task_of_a_pool_has_masks_of_its_own(wordpiece, method):
    with multiprocessing.get_context(method).Pool(2 if method == "fork" else 1) as pool:
        masks, again = (pool.map(_job, [Masker(wordpiece)] * 4, chunksize=1) for _ in range(2))
    assert len(set(masks)) == 4
    assert again == masks


def test_the_collator_does_not_attend_to_padding(wordpiece):
    collator = MLMCollator(wordpiece, return_tensors="np")
    assert collator([[2, 99, 3, 0, 0]])["attention_mask"].tolist() == [[1, 1, 1, 0, 0]]
    tokenizer = copy.copy(wordpiece)
    tokenizer.pad_token = tokenizer.sep_token
    with pytest.warns(SubwordWarning, match="attention_mask"):
        MLMCollator(tokenizer, return_tensors="np")([[2, 99, 3, 3, 3]])


def test_the_collator_passes_positions_on(wordpiece):
    rows = [
        {"input_ids": [2, 99, 3, 98, 3], "position_ids": [0, 1, 2, 0, 1]},
        {"input_ids": [2, 99, 3], "position_ids": [0, 1, 2]},
    ]
    batch = MLMCollator(wordpiece, return_tensors="np")(rows)
    assert batch["position_ids"].tolist() == [[0, 1, 2, 0, 1], [0, 1, 2, 0, 0]]


def test_the_collator_groups_by_word_ids_unless_told_not_to(wordpiece):
    rows = [{"input_ids": [2, *[99] * 5, 3], "word_ids": [None, 0, 0, 0, 1, 1, None]}] * 200

    def found(**options):
        labels = MLMCollator(wordpiece, return_tensors="np", **options)(rows)["labels"]
        return {tuple(np.flatnonzero(row >= 0).tolist()) for row in labels}

    assert found() == found(whole_word=True) == {(4, 5)}
    assert found(whole_word=False) == {(1,), (2,), (3,), (4,), (5,)}


def rows_of_words(tokenizer, shortest, longest, count):
    """300 rows of up to `count` words, each of so many tokens, and their word ids."""
    random = np.random.default_rng(0)
    start, inside = tokenizer.convert_tokens_to_ids(["a", "##s"])
    ids = np.full((300, longest * count), tokenizer.pad_token_id)
    words = np.full(ids.shape, -1)
    for row in range(len(ids)):
        lengths = random.integers(shortest, longest + 1, random.integers(1, count + 1))
        numbers = np.repeat(np.arange(len(lengths)), lengths)
        ids[row, : len(numbers)] = np.where(np.diff(numbers, prepend=-1), start, inside)
        words[row, : len(numbers)] = numbers
    return ids, words


SHAPES_OF_WORDS = [(60, 600, 1), (35, 45, 10), (8, 12, 1), (10, 10, 13), (5, 9, 4), (1, 60, 5)]


@pytest.mark.parametrize("shape", SHAPES_OF_WORDS, ids=str)
@pytest.mark.parametrize("span_length", [None, 3])
@pytest.mark.parametrize("rate", [0.15, 0.4, 0.8])
def test_long_words_keep_the_rate(wordpiece, shape, span_length, rate):
    ids, words = rows_of_words(wordpiece, *shape)
    for word_ids in (None, words):
        masker = Masker(wordpiece, rate, word_ids is None, span_length=span_length)
        targets = masker(ids, word_ids=word_ids)["is_masked"]
        assert targets.sum() / (words >= 0).sum() == pytest.approx(rate, abs=0.03)
        assert targets.any(axis=1).all()


@pytest.mark.parametrize("shape", SHAPES_OF_WORDS, ids=str)
@pytest.mark.parametrize(("rate", "cap"), [(0.15, 999), (0.6, 999), (0.5, 20)])
def test_long_words_equal_their_twins(wordpiece, shape, rate, cap):
    ids = rows_of_words(wordpiece, *shape)[0][:20]
    words = Masker(wordpiece, rate, True, max_predictions=cap)(ids)["labels"]
    spans = Masker(wordpiece, rate, True, max_predictions=cap, span_length=2)(ids)["labels"]
    for number, row in enumerate(ids.tolist()):
        key = naive.random_bits(random_key(random_key("mask", 0), 0), number)
        arguments = row, wordpiece, key, rate, True, cap
        assert words[number].tolist() == naive.mask(*arguments)[1]
        assert spans[number].tolist() == naive.mask_runs(*arguments, 2)[1]
    assert max((words >= 0).sum(1).max(), (spans >= 0).sum(1).max()) <= cap


@pytest.mark.parametrize(
    ("trainer", "options"),
    [
        (WordPieceTrainer, {"pre_tokenizer": BasicTokenizer(), "max_word_length": None}),
        (BPETrainer, {"pre_tokenizer": BasicTokenizer()}),
        (BPETrainer, {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ROBERTAS}),
        (UnigramTrainer, {"special_tokens": ROBERTAS}),
    ],
)
def test_proteins_keep_the_rate(trainer, options):
    random = np.random.default_rng(0)
    letters = list("ACDEFGHIKLMNPQRSTVWY")
    texts = ["".join(random.choice(letters, size)) for size in random.integers(100, 1000, 60)]
    with quietly():
        tokenizer = trainer(vocab_size=400, **options).train_from_iterator(t[:90] for t in texts)
    ids = tokenizer(texts, padding=True, return_tensors="np").input_ids
    eligible = ~np.isin(ids, tokenizer.all_special_ids)
    for span_length in (None, 3):
        targets = Masker(tokenizer, whole_word=True, span_length=span_length)(ids)["is_masked"]
        assert targets.sum() / eligible.sum() == pytest.approx(0.15, abs=0.03)


@pytest.mark.parametrize("name", ["trained", BERTS[0], MODERNBERT])
def test_spare_tokens_are_never_replacements(name, hub):
    if name == "trained":
        trainer = WordPieceTrainer(vocab_size=512, spare_tokens=50, size_multiple=128)
        with quietly():
            tokenizer = trainer.train_from_iterator(["the cat sat"] * 2)
    else:
        tokenizer = hub(name)
    ids = np.tile(tokenizer.encode("cat", add_special_tokens=False)[:1], (1000, 1000))
    drawn = np.unique(Masker(tokenizer, 1.0, mask_share=0, random_share=1)(ids)["input_ids"])
    spare = {id_ for token, id_ in tokenizer.vocab.items() if token.startswith("[unused")}
    assert len(spare) > 50
    assert set(drawn) == set(range(len(tokenizer))) - spare - set(tokenizer.all_special_ids)


@pytest.mark.parametrize("options", [{}, {"whole_word": True}, {"span_length": 3}], ids=str)
def test_a_fixed_collator_masks_a_row_alike_in_any_batch(wordpiece, options):
    rows = wordpiece(lines_of(ENGLISH)[:20]).input_ids

    def masks(rows, tokenizer=wordpiece, **more):
        batch = MLMCollator(tokenizer, fixed=True, return_tensors="np", **options, **more)(rows)
        both = np.stack([batch["input_ids"], batch["labels"]], axis=-1)
        return [
            row[kept > 0].tolist() for row, kept in zip(both, batch["attention_mask"], strict=True)
        ]

    left = copy.copy(wordpiece)
    left.padding_side = "left"
    expected = masks(rows)
    assert [masks([row])[0] for row in rows] == expected
    assert masks(rows[::-1], left, pad_to_multiple_of=64) == expected[::-1]
    assert masks(rows, seed=1) != expected
    alike = masks([[99 + number] * 60 for number in range(5)])
    assert len({tuple(label < 0 for _, label in row) for row in alike}) == 5


def test_the_collator_follows_numpys_seed_and_needs_no_torch(wordpiece, tmp_path):
    wordpiece.save_pretrained(tmp_path)
    program = """
import sys
sys.modules["torch"] = None
import numpy, subword
collator = subword.MLMCollator(subword.load(sys.argv[1]), return_tensors="np")
def masks(seed):
    numpy.random.seed(seed)
    return [collator([[99] * 200])["labels"].tobytes() for _ in range(2)]
assert masks(1) == masks(1)
assert len({*masks(1), *masks(2)}) == 4
"""
    subprocess.run([sys.executable, "-c", program, tmp_path], check=True)
