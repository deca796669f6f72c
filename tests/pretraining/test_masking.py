import copy
import multiprocessing
import pickle

import numpy as np
import pytest

from subword import Masker, MLMCollator, SubwordError, SubwordWarning
from subword.native.random import random_key
from tests.kinds import trained
from tests.naive import pretraining as naive
from tests.samples import ENGLISH, ROBERTA, awkward_texts, lines_of, quietly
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
    assert set(result["input_ids"][ids > 4]) == {5, 6, 7, 8}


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
        assert found <= expected
        assert found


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
        "mask_rate": lambda: MLMCollator(wordpiece, mlm_probability=0.2),
        "Did you mean 'seed'": lambda: MLMCollator(wordpiece, sed=1),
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
        batch = MLMCollator(tokenizer, pad_to_multiple_of=8, return_tensors="np")(rows)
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

    def found(*masking, **options):
        labels = MLMCollator(wordpiece, *masking, return_tensors="np", **options)(rows)["labels"]
        return {tuple(np.flatnonzero(row >= 0).tolist()) for row in labels}

    assert found() == found(whole_word=True) == {(4, 5)}
    assert found(whole_word=False) == found(0.15, False) == {(1,), (2,), (3,), (4,), (5,)}
