import random

import numpy as np
import pytest

from subword import SubwordError, SubwordWarning, align_answers, align_labels, load
from tests.families import XLMR
from tests.samples import BERTS, ENGLISH, ROBERTA, lines_of

WORDS, TAGS = ["Johanson", "lives", "in", "U.S.", "today"], [1, 0, 0, 5, 0]


def test_tags_to_labels(hub):
    encoding = hub(BERTS[0])(WORDS, is_split_into_words=True)
    assert align_labels(encoding, TAGS) == [-100, 1, -100, 0, 0, 5, -100, -100, -100, 0, -100]
    every = align_labels(encoding, TAGS, label_all_pieces=True, continuation={1: 2, 2: 9})
    assert every == [-100, 1, 2, 0, 0, 5, 5, 5, 5, 0, -100]


def test_a_lone_mark_is_not_a_words_first_piece(hub):
    encoding = hub(XLMR)(["鸚鵡", "a", "鸚鵡"], is_split_into_words=True)
    assert encoding.tokens() == ["<s>", "▁", "鸚", "鵡", "▁a", "▁", "鸚", "鵡", "</s>"]
    assert align_labels(encoding, [1, 0, 3]) == [-100, -100, 1, -100, 0, -100, 3, -100, -100]
    every = align_labels(encoding, [1, 0, 3], label_all_pieces=True, continuation={1: 2})
    assert every == [-100, -100, 1, 2, 0, -100, 3, 3, -100]
    assert hub(XLMR)("鸚鵡").char_to_token(0) == 2
    assert align_labels(hub(XLMR)([], is_split_into_words=True), []) == [-100, -100]
    space = hub(ROBERTA)([" ", "a"], is_split_into_words=True)  # the mark is all of its word
    assert align_labels(space, [1, 2]) == [-100, 1, 2, -100]


def test_batches_and_windows(hub):
    options = {"max_length": 7, "truncation": True, "padding": True, "return_tensors": "np"}
    encoding = hub(BERTS[0])(
        [WORDS, ["in"]], is_split_into_words=True, return_overflowing_tokens=True, **options
    )
    labels = align_labels(encoding, [TAGS, [3]])
    assert labels.dtype == np.int64
    assert labels.tolist() == [
        [-100, 1, -100, 0, 0, 5, -100],
        [-100, -100, -100, -100, 0, -100, -100],
        [-100, 3, -100, -100, -100, -100, -100],
    ]


def test_a_word_that_vanishes_is_reported(hub):
    encoding = hub(BERTS[0])(["red", "\u200b", "car"], is_split_into_words=True)
    assert encoding.word_ids() == [None, 0, 2, None]
    with pytest.warns(SubwordWarning, match="word 1 of row 0"):
        assert align_labels(encoding, [1, 2, 3]) == [-100, 1, 3, -100]


def test_mistakes(wordpiece):
    split = wordpiece(WORDS, is_split_into_words=True)
    padded = wordpiece(WORDS, is_split_into_words=True)
    padded.update(wordpiece.pad(padded, "max_length", 64))
    assert align_answers(wordpiece(["who?"], [""]), [None])["start_positions"] == [0]
    mistakes = {
        "5 words, but 2 tags": lambda: align_labels(split, [1, 2]),
        "whole numbers": lambda: align_labels(split, list("OOOOO")),
        "is_split_into_words": lambda: align_labels(wordpiece("a"), [1]),
        "sequence_index": lambda: align_answers(wordpiece("a"), [(0, 1)]),
        "within its context's 1": lambda: align_answers(wordpiece("a", "b"), [(0, 9)]),
        "cannot be split": lambda: align_answers(split, [(0, 1)]),
        "Align first": lambda: align_labels(padded, TAGS),
        "not 3": lambda: align_answers(wordpiece("a", "b"), 3),
        "must be None, or": lambda: align_answers(wordpiece("a", "b"), [("0", "1")]),
        "start < end": lambda: align_answers(wordpiece("a", "b"), [(3, 1)]),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(SubwordError, match=message):
            mistake()


@pytest.mark.parametrize("name", [BERTS[0], ROBERTA])
@pytest.mark.parametrize("side", ["right", "left"])
def test_answers_in_windows(name, side, hub):
    hub(name)
    tokenizer, rng = load(name, padding_side=side), random.Random(0)
    contexts = [line for line in lines_of(ENGLISH) if len(line) > 300][:60]
    spans = [(start := rng.randrange(250), start + rng.randint(2, 40)) for _ in contexts]
    spans[0] = None
    questions, offsets = ["Who?"] * len(contexts), {"return_offsets_mapping": True}
    whole = tokenizer(contexts, add_special_tokens=False, verbose=False, **offsets).offset_mapping
    options = {"max_length": 32, "stride": 6, "truncation": "only_second", "padding": True}
    encoding = tokenizer(questions, contexts, return_overflowing_tokens=True, **options, **offsets)
    found, answered = align_answers(encoding, spans), 0
    for row, sample in enumerate(encoding.overflow_to_sample_mapping):
        start, end = spans[sample] or (0, 0)
        answer = [span for span in whole[sample] if span[0] < end and span[1] > start]
        sequences = encoding.sequence_ids(row)
        places = [
            i
            for i, s in enumerate(encoding.offset_mapping[row])
            if s in answer and sequences[i] == 1
        ]
        expected = (encoding.input_ids[row].index(tokenizer.cls_token_id),) * 2
        if answer and len(places) == len(answer):
            expected, answered = (places[0], places[-1]), answered + 1
        assert (found["start_positions"][row], found["end_positions"][row]) == expected
    assert answered > 40
