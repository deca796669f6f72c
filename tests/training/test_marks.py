import random

import numpy as np
import pytest

from subword import BasicTokenizer, CharTrainer, SubwordWarning, WordCounts, count_words
from subword.pipeline.chars import decode
from subword.reading.rows import join_rows
from subword.training.marks import find_accents
from subword.training.tally import added_up
from tests.naive import marks as naive
from tests.samples import ENGLISH, awkward_texts, lines_of

BERT = BasicTokenizer.bert()


def test_lost_accents_equal_the_twins():
    rng = random.Random(0)
    texts = awkward_texts(12) + ["".join(rng.choices("aaaaéй", k=n)) for n in range(40)] + ["é"]
    counts = {text: rng.randint(1, 9) for text in texts}
    lost, words = find_accents(decode(join_rows(list(counts))), np.array(list(counts.values())))
    words = added_up([words])
    found = dict(zip(words.strings(), words.counts.tolist(), strict=True))
    assert (lost.beyond_latin, lost.latin, found) == naive.lost_accents(counts)


@pytest.mark.parametrize(
    ("text", "example"),
    [
        ("ガラスとカラス", "ガラスとカラス becomes カラスとカラス"),
        ("हिंदी में में", "में becomes म"),
        ("น้ำที่ดี", "น้ำที่ดี becomes นำทด"),
        ("мой новый край, мой", "мой becomes мои"),
        ("한국어", "Hangul is decomposed, so 한국어 becomes ᄒ ᅡ ᆫ ᄀ ᅮ ᆨ ᄋ ᅥ"),
        ("çağ göl üç şiş üç", "üç becomes uc"),
        ("non è vero", "è becomes e"),
    ],
)
def test_stripping_warns_with_the_corpus_own_word(text, example):
    with pytest.warns(SubwordWarning, match=f"{example}.*strip_accents=False"):
        CharTrainer(pre_tokenizer=BERT).train_from_iterator([text] * 5)
    keeping = CharTrainer()
    assert "".join(keeping.train_from_iterator([text]).tokenize(text)) == text.replace(" ", "")
    CharTrainer(pre_tokenizer=BasicTokenizer(strip_accents=True)).train_from_iterator([text])


def test_english_with_a_few_accents_is_quiet():
    texts = [*lines_of(ENGLISH)[:100], *["a naïve café résumé, by Zoë"] * 3]
    assert "é" not in CharTrainer(pre_tokenizer=BERT).train_from_iterator(texts).vocab


def test_the_warning_survives_saving_adding_and_weighting(tmp_path):
    count_words(iter(["üç şiş üç"]), pre_tokenizer=BERT).save(tmp_path / "a.counts")
    counts = WordCounts.load(tmp_path / "a.counts") * 3 + count_words(
        iter(["göl"]), pre_tokenizer=BERT
    )
    with pytest.warns(SubwordWarning, match="changed 19 letters: üç becomes uc"):
        CharTrainer().train_from_counts(counts)
