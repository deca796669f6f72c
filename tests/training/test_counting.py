import random
import zipfile
from collections import Counter

import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    Corpus,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    WordCounts,
    count_words,
)
from subword.training.alphabet import BREAK, Alphabet, character_counts
from tests.naive import text as naive
from tests.naive.training import spell
from tests.samples import ENGLISH, ITALIAN, NEVER_SPLIT, awkward_texts, lines_of

SPECIALS = ["[MASK]", "[SEP]", "<mask>", "<|endoftext|>"]
SPLITTERS = [
    BasicTokenizer(),
    BasicTokenizer(False, tokenize_chinese_chars=False),
    BasicTokenizer(never_split=NEVER_SPLIT),
    BasicTokenizer(False, never_split=["C++", "a;b", "東京"]),
    BasicTokenizer(clean_text=False),
    ByteLevelTokenizer(),
    ByteLevelTokenizer(add_prefix_space=True),
]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=repr)
@pytest.mark.parametrize("threads", [1, 3])
def test_counts_equal_the_twins(splitter, threads, small_blocks, monkeypatch):
    monkeypatch.setattr("subword.training.counting._MOST_SPANS", 500)
    texts = awkward_texts(3) + awkward_texts(4, count=4, longest=3000)
    counts = count_words(
        iter(texts), pre_tokenizer=splitter, special_tokens=SPECIALS, threads=threads
    )
    assert dict(counts) == naive.count_words(texts, splitter, SPECIALS)


def test_many_words_of_every_length_around_the_key_size():
    rng = random.Random(0)
    words = ["".join(rng.choices("ab", k=rng.randint(1, 40))) for _ in range(60_000)]
    assert dict(count_words(iter([" ".join(words)]))) == Counter(words)


def test_long_words_that_differ_in_one_letter():
    words = [
        "a" * place + "b" + "a" * (length - place - 1)
        for length in (16, 17, 31, 32, 33, 63, 64, 65, 128, 129)
        for place in range(length)
    ]
    assert dict(count_words(iter(words * 2))) == dict.fromkeys(words, 2)


def test_characters_equal_the_twins():
    texts = awkward_texts(12) * 2
    counts = count_words(iter(texts), special_tokens=[])
    spelt = Counter("".join(word * count for word, count in counts.items()))
    assert list(character_counts(counts.words).items()) == sorted(spelt.items())


@pytest.mark.parametrize("prefix", ["", "##"])
@pytest.mark.parametrize("limit", [None, 20])
def test_spelling_equals_its_twin(prefix, limit):
    counts = count_words(iter([*awkward_texts(12), "a\U00040000 \U00040000a"]), special_tokens=[])
    alphabet = Alphabet(counts.words, counts.pre_tokenizer, prefix, limit)
    expected = [spell(word, alphabet.symbols, prefix, BREAK) for word in counts.words.strings()]
    symbols, sizes = alphabet.spelt(counts.words)
    assert symbols.tolist() == [number for word in expected for number in word]
    assert sizes.tolist() == list(map(len, expected))


def test_files_folders_and_iterators_agree(tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "a.txt").write_bytes(ENGLISH.read_bytes())
    (tmp_path / "inner" / "b.txt").write_bytes(ITALIAN.read_bytes())
    expected = count_words([ENGLISH, ITALIAN])
    assert count_words(tmp_path) == expected
    assert count_words(tmp_path.rglob("*.txt")) == expected
    assert count_words(Corpus.from_texts(lines_of(ENGLISH) + lines_of(ITALIAN))) == expected
    assert count_words(ENGLISH) + count_words(ITALIAN) == expected


def test_weights_and_limits():
    counts = count_words(iter(["b b b a a c d"]))
    assert counts.most_common() == [("b", 3), ("a", 2), ("c", 1), ("d", 1)]
    assert dict(counts * 2) == {"b": 6, "a": 4, "c": 2, "d": 2}
    assert dict(0.1 * counts) == {"b": 1, "a": 1, "c": 1, "d": 1}
    assert dict(counts.limited(3)) == {"b": 3, "a": 2, "c": 1}
    assert sum([counts, counts]).total() == 14
    for weight in (0, -1, float("nan"), 1e30):
        with pytest.raises(SubwordError):
            counts * weight
    with pytest.raises(SubwordError, match="same settings"):
        counts + count_words(iter(["a"]), pre_tokenizer=BasicTokenizer(False))


@pytest.mark.parametrize("splitter", [*SPLITTERS[1:3], SPLITTERS[5], PatternTokenizer(r"\S+\s?")])
def test_a_saved_file_keeps_words_and_settings(splitter, tmp_path):
    texts = awkward_texts(5)
    counts = count_words(iter(texts), pre_tokenizer=splitter)
    counts.save(tmp_path / "a")
    count_words(reversed(texts), pre_tokenizer=splitter).save(tmp_path / "b")
    loaded = WordCounts.load(tmp_path / "a")
    assert loaded == counts
    assert loaded.pre_tokenizer == splitter
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert zipfile.ZipFile(tmp_path / "a").namelist() == ["header.npy", "words.npy", "counts.npy"]


def test_training_takes_its_settings_from_the_counts():
    counts = count_words(ENGLISH, pre_tokenizer=BasicTokenizer(False))
    assert "The" in BPETrainer(vocab_size=500).train_from_counts(counts).vocab
    with pytest.raises(SubwordError, match="counted with"):
        BPETrainer(pre_tokenizer=BasicTokenizer()).train_from_counts(counts)
    with pytest.warns(SubwordWarning, match="<unk>"):
        BPETrainer(vocab_size=500, special_tokens=["<unk>"]).train_from_counts(counts)


def test_text_with_no_place_to_split_is_refused(small_blocks, monkeypatch):
    monkeypatch.setattr("subword.pipeline.blocks.MAX_SPAN_BYTES", 2000)
    assert dict(count_words(iter(["a" * 1500]))) == {"a" * 1500: 1}
    with pytest.raises(SubwordError, match="no place to split"):
        count_words(iter(["a" * 9000]))
