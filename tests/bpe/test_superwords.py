import functools
import pickle
import random
from collections import Counter
from dataclasses import replace

import pytest
import regex
import tokenizers

from bpe import BPETrainer, sample
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    Corpus,
    SubwordError,
    SubwordWarning,
    count_words,
    load,
)
from subword.pipeline.splitters.named import LOOSE_PHRASE, NAMED, PHRASE
from subword.pipeline.splitters.split import COMPILED
from subword.reading.rows import Chunk
from tests.naive import superwords as naive
from tests.samples import AWKWARD, ENGLISH, awkward_texts, contents, lines_of, quietly

TRAINER = BPETrainer(vocab_size=3000, superwords=0.3)
TRAINING, HELD_OUT = lines_of(ENGLISH)[100:], lines_of(ENGLISH)[:100]
PROSE = ["the", "cat", " ", " ", " ", " the", " cat", "'", "’", ",", ". ", '"', "7", "\u0301", "\n"]


def prose(seed, count=300):
    rng = random.Random(seed)
    parts = PROSE * 10 + AWKWARD
    return ["".join(rng.choices(parts, k=rng.randint(0, 40))) for _ in range(count)]


@functools.cache
def trained(pattern="gpt2"):
    trainer = replace(TRAINER, pre_tokenizer=ByteLevelTokenizer(pattern=pattern))
    with quietly():
        return trainer.train_from_iterator(TRAINING + prose(0))


def text_of(tokenizer, token):
    return tokenizer.convert_tokens_to_string([token])


def test_the_share_goes_to_tokens_of_up_to_four_words():
    tokenizer = TRAINER.train_from_iterator(TRAINING)
    plain = BPETrainer(vocab_size=3000, pre_tokenizer=ByteLevelTokenizer())
    plain = plain.train_from_iterator(TRAINING)
    tokens = list(tokenizer.vocab)
    assert (len(tokens), tokens[:2100]) == (3000, list(plain.vocab)[:2100])
    words = [len(text_of(tokenizer, token).split()) for token in tokens[2100:]]
    assert max(words) <= 4
    assert sum(count > 1 for count in words) > 450  # the rest are words that save more
    assert tokenizer.tokenize(" one of the") == ["ĠoneĠofĠthe"]
    ours, theirs = (len(each.encode_batch(HELD_OUT).ids) for each in (tokenizer, plain))
    assert ours < 0.93 * theirs


def test_a_superword_can_have_four_words_and_no_more():
    with quietly():
        tokenizer = TRAINER.train_from_iterator(["a b c d e f g h"] * 3)
    assert max(token.count("Ġ") for token in tokenizer.vocab) == 4


def test_a_superword_tokenizers_own_pre_tokenizer_trains_the_same_again():
    trainer = replace(TRAINER, pre_tokenizer=trained().pre_tokenizer)
    assert trainer.train_from_iterator(TRAINING + prose(0)).vocab == trained().vocab


@pytest.mark.parametrize("seed", range(6))
def test_merges_equal_the_twins(seed):
    texts, trainer = prose(seed, 60) * (1 + seed % 2), BPETrainer(vocab_size=400, superwords=0.2)
    with quietly():
        tokenizer = trainer.train_from_iterator(texts)
        ordinary = BPETrainer(vocab_size=320, pre_tokenizer=ByteLevelTokenizer())
        ordinary = ordinary.train_from_iterator(texts)
    loose = type(ordinary)(replace(ordinary.blueprint, pre_tokenizer=tokenizer.pre_tokenizer))
    phrases = {}
    for number, text in enumerate(texts):
        encoded = loose(text, add_special_tokens=False)
        for word, token in zip(encoded.word_ids(), encoded.tokens(), strict=True):
            phrases.setdefault((number, word), []).append(token)
    expected = naive.superword_merges(phrases.values(), list(ordinary.vocab), 80, 4)
    assert tokenizer.blueprint.model.merges == ordinary.blueprint.model.merges + expected


@pytest.mark.parametrize("seed", range(8))
def test_the_sample_equals_its_twin(seed, monkeypatch):
    monkeypatch.setattr(sample, "LONGEST_LINE", 25)
    rng = random.Random(seed)
    lines = rng.choices([*awkward_texts(seed, 150), "猫" * 40], k=400)
    room = rng.choice([10, 900, 5000, 10**6])
    parts = [sample.Sample(room), sample.Sample(room)]
    for part, some in zip(parts, (lines[:150], lines[150:]), strict=True):
        data, step = b"".join(line.encode() + b"\xff" for line in some), rng.randint(1, 90)
        for start in range(0, len(data), step):
            part.add(Chunk(data[start : start + step], 0xFF))
    parts[1] += pickle.loads(pickle.dumps(parts[0]))
    found = parts[1].lines()
    expected = naive.sample(lines, room, 25, sample.LINE_COST, sample.TIER_ENDS)
    assert dict(zip(found.strings(), found.counts.tolist(), strict=True)) == expected


def test_the_sample_keeps_to_its_room_and_nearly_fills_it():
    taken = sample.Sample(100_000)
    for start in range(0, 100_000, 1000):
        taken.add(Chunk(b"".join(b"line %d\n" % n for n in range(start, start + 1000)), ord("\n")))
        assert taken.size <= 100_000
    lines = taken.lines().strings()
    assert 95_000 < sum(len(line) + sample.LINE_COST for line in lines) == taken.size


@pytest.mark.parametrize("name", NAMED)
@pytest.mark.parametrize("phrase", [PHRASE, LOOSE_PHRASE], ids=["tight", "loose"])
def test_the_compiled_phrases_are_the_regexs(name, phrase):
    source = f"{phrase}|{NAMED[name].source}"
    assert source in [compiled.source for compiled in COMPILED.values()]
    splitter, twin = ByteLevelTokenizer(pattern=source), regex.compile(source.replace(r"\z", r"\Z"))
    for text in [*prose(1), *awkward_texts(2), ". . . . a", ". . . . . a", "a' b", "a''b", "a "]:
        words = [splitter.spelling.bytes_of(word).decode() for word in splitter.tokenize(text)]
        assert words == twin.findall(text)
    texts = prose(2)
    counted = count_words(iter(texts), pre_tokenizer=splitter, special_tokens=())
    assert dict(counted) == Counter(word for text in texts for word in splitter.tokenize(text))


@pytest.mark.parametrize("pattern", ["gpt2", "qwen35"])
def test_punctuation_leads_no_superword(pattern):
    texts = [text_of(trained(pattern), token).strip() for token in trained(pattern).vocab]
    superwords = [text for text in texts if " " in text and not text.isspace()]
    assert len(superwords) > 400
    assert [text for text in superwords if not regex.match(r"[\p{L}\p{M}]", text)] == []


@pytest.mark.parametrize("pattern", ["gpt2", "o200k", r"\d|\p{L}+"])
def test_the_saved_file_gives_our_ids_and_the_text_back(pattern, tmp_path, small_blocks):
    tokenizer, texts = trained(pattern), [*HELD_OUT[:20], *prose(3, 100), *awkward_texts(4, 50)]
    texts += [" the" * 1000, "7 of the " * 100]
    tokenizer.save_pretrained(tmp_path)
    expected = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode_batch(texts)
    for each in (tokenizer, load(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert each.encode_batch(iter(texts)).tolist() == [encoding.ids for encoding in expected]
    encoded = tokenizer(texts, return_offsets_mapping=True, verbose=False)
    assert encoded["offset_mapping"] == [encoding.offsets for encoding in expected]
    plain = [text for text in texts if "[MASK]" not in text]  # which swallows the space before it
    assert tokenizer.batch_decode(tokenizer.encode_batch(plain, False).tolist()) == plain


def test_auto_tokenizer_gives_our_ids(tmp_path):
    from transformers import AutoTokenizer

    trained().save_pretrained(tmp_path)
    texts = HELD_OUT + prose(5)
    theirs = AutoTokenizer.from_pretrained(tmp_path)(texts, verbose=False)["input_ids"]
    assert theirs == trained().encode_batch(texts).tolist()


def test_words_that_are_given_apart_stay_apart():
    trainer = replace(TRAINER, pre_tokenizer=ByteLevelTokenizer(add_prefix_space=True))
    tokenizer, options = trainer.train_from_iterator(TRAINING), {"add_special_tokens": False}
    assert tokenizer("one of the", **options).word_ids() == [0]
    apart = tokenizer(["one", "of", "the"], is_split_into_words=True, **options)
    assert (apart.tokens(), apart.word_ids()) == (["Ġone", "Ġof", "Ġthe"], [0, 1, 2])


def test_the_given_pattern_still_splits_numbers():
    assert trained("o200k").pre_tokenizer.tokenize("in a 12345") == ["inĠa", "Ġ", "123", "45"]
    trainer = replace(TRAINER, pre_tokenizer=ByteLevelTokenizer(digits="3-right"))
    splitter = trainer.train_from_iterator(TRAINING).pre_tokenizer
    assert splitter.tokenize("in a 12345") == ["inĠa", "Ġ", "12", "345"]
    assert splitter.pipeline.splitters[0].pattern in COMPILED


def test_the_order_the_threads_and_the_source_are_no_matter(tmp_path, monkeypatch, small_blocks):
    monkeypatch.setattr("bpe.trainer.sample_room", lambda wanted: 150_000)  # under half of it
    lines = list(lines_of(ENGLISH))
    random.Random(0).shuffle(lines)
    TRAINER.train(Corpus(ENGLISH, documents="lines")).save_pretrained(tmp_path / "a")
    replace(TRAINER, threads=1).train(iter(lines)).save_pretrained(tmp_path / "b")
    replace(TRAINER, threads=3).train(Corpus.from_texts(lines[::-1])).save_pretrained(
        tmp_path / "c"
    )
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")


def test_a_cluster_learns_the_same(monkeypatch):
    from distributed import Client

    monkeypatch.setattr("bpe.trainer.sample_room", lambda wanted: 150_000)
    monkeypatch.setattr("subword.reading.corpus.RANGE_BYTES", 40_000)
    with Client(processes=False, n_workers=1, dashboard_address=None) as client:
        assert TRAINER.train(ENGLISH, client=client).vocab == TRAINER.train(ENGLISH).vocab


def test_max_token_length_holds():
    tokenizer = replace(TRAINER, max_token_length=8).train_from_iterator(TRAINING)
    assert max(map(len, tokenizer.vocab)) == 8
    assert "ĠofĠthe" in tokenizer.vocab


def test_no_superword_holds_part_of_a_special_token():
    with pytest.warns(SubwordWarning, match="with 2 of 900 superwords"):
        tokenizer = TRAINER.train_from_iterator(["go on[SEP]go up"] * 3)
    assert list(tokenizer.vocab)[-2:] == ["goĠon", "goĠup"]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: TRAINER.train_from_counts({"of the": 9}), "order of words"),
        (lambda: TRAINER.train({"of": 9}), "order of words"),
        (lambda: replace(TRAINER, pre_tokenizer=BasicTokenizer()), "needs a ByteLevelTokenizer"),
        (lambda: replace(TRAINER, superwords=30), "from 0 to 1"),
        (lambda: replace(TRAINER, superwords=True), "share"),
        (lambda: replace(TRAINER, vocab_size=300).train(ENGLISH), "leaves 210 entries"),
        (lambda: TRAINER.train_from_iterator([""]), "empty"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(SubwordError, match=message):
        attempt()
