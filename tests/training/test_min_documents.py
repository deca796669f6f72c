"""`min_documents`, against a naive count of the documents that hold each entry."""

import json
import math
import pickle
import random
from collections import defaultdict

import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    Corpus,
    MetaspaceTokenizer,
    SubwordError,
    SubwordWarning,
    WordCounts,
    WordTrainer,
    count_words,
    extend,
)
from subword.training.documents import widespread
from subword.workers import Workers
from tests.naive import training as naive
from tests.samples import ENGLISH, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

# One document repeats a password, has many words with one stem, and has a character of its own.
SECRET = "\n".join(f"xqzkey{a}{b} hunterzq open sesame now 猫" for a in "abcde" for b in "fghij")
DOCUMENTS = [SECRET, *("\n".join(lines_of(ENGLISH)[n : n + 3]) for n in range(0, 240, 3))]
BASIC, BYTES, METASPACE = BasicTokenizer(False), ByteLevelTokenizer(), MetaspaceTokenizer(None)
LEARNERS = BPETrainer, WordPieceTrainer, UnigramTrainer


def rare_entries(tokenizer, documents, least):
    """Those of two characters or more, as bytes, that fewer documents hold."""
    texts = [f" {document}".encode() for document in documents]
    spelling = tokenizer.pre_tokenizer.spelling
    rare = []
    for token in tokenizer.vocab:
        token = token.removeprefix("##")
        if len(token) > 1 and token not in tokenizer.all_special_tokens and token[:3] != "<0x":
            data = spelling.bytes_of(token)
            if tokenizer.algorithm == "unigram" and not spelling.in_bytes:
                data = data.lstrip(b" ")  # each word of a BasicTokenizer is given a mark
            if sum(data in text for text in texts) < least:
                rare.append(data)
    return rare


def train(trainer, least, **options):
    with quietly():
        return trainer(vocab_size=900, min_documents=least, **options).train_from_iterator(
            DOCUMENTS
        )


@pytest.mark.parametrize("splitter", [BASIC, BYTES, METASPACE], ids=["basic", "bytes", "metaspace"])
@pytest.mark.parametrize("trainer", LEARNERS)
def test_no_entry_comes_from_fewer_documents(trainer, splitter):
    assert b"xqzkey" in b"|".join(
        rare_entries(train(trainer, 1, pre_tokenizer=splitter), DOCUMENTS, 2)
    )
    tokenizer = train(trainer, 3, pre_tokenizer=splitter)
    assert len(tokenizer) == 900
    assert not rare_entries(tokenizer, DOCUMENTS, 3)
    assert tokenizer.decode(tokenizer.encode("猫", add_special_tokens=False)) == "猫"
    assert "猫" not in tokenizer.vocab or not tokenizer.blueprint.model.byte_fallback


def test_nor_does_a_superword_or_an_entry_of_a_like():
    assert any(
        b" " in e.strip() for e in rare_entries(train(BPETrainer, 1, superwords=0.3), DOCUMENTS, 2)
    )
    for splitter in (BYTES, ByteLevelTokenizer(True)):
        tokenizer = train(BPETrainer, 3, superwords=0.3, pre_tokenizer=splitter)
        assert "ĠofĠthe" in tokenizer.vocab
        assert not rare_entries(tokenizer, DOCUMENTS, 3)
    like = train(UnigramTrainer, 1).train_new_from_iterator(DOCUMENTS, 900, min_documents=3)
    assert not rare_entries(like, DOCUMENTS, 3)


@pytest.mark.parametrize("splitter", [BASIC, BYTES, METASPACE], ids=["basic", "bytes", "metaspace"])
@pytest.mark.parametrize("trainer", LEARNERS)
def test_nor_does_an_entry_of_an_extension(trainer, splitter):
    old = trainer(vocab_size=450, pre_tokenizer=splitter).train_from_iterator(DOCUMENTS[1:])
    counts = count_words(iter(DOCUMENTS), pre_tokenizer=old.pre_tokenizer, min_documents=5)
    known = set(rare_entries(old, DOCUMENTS, 3))
    plain = extend(old, counts, 200, add_characters=True).tokenizer
    assert plain.vocab == extend(old, iter(DOCUMENTS), 200, add_characters=True).tokenizer.vocab
    assert b"hunter" in b"|".join(rare_entries(plain, DOCUMENTS, 2))
    for corpus in (counts, iter(DOCUMENTS)):
        new = extend(old, corpus, 200, min_documents=3, add_characters=True).tokenizer
        assert len(new) == 650
        assert set(rare_entries(new, DOCUMENTS, 3)) == known
        assert new.decode(new.encode("猫", add_special_tokens=False)) == "猫"
        assert "猫" not in new.vocab or not new.blueprint.model.byte_fallback
    with pytest.raises(SubwordError, match="only 5 of"):
        extend(old, counts, 200, min_documents=6)
    with pytest.raises(SubwordError, match="min_documents applies to a corpus"):
        extend(old, terms=["hunterzq"], min_documents=2)


def test_the_baselines_keep_exactly_what_enough_documents_hold():
    words = [set(BASIC.tokenize(document)) for document in DOCUMENTS]
    for trainer, held in ((WordTrainer, words), (CharTrainer, [set("".join(w)) for w in words])):
        expected = {each for each in set().union(*held) if sum(each in d for d in held) >= 4}
        assert set(list(train(trainer, 4, pre_tokenizer=BASIC).vocab)[5:]) == expected


def random_documents(seed):
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("abcd", k=rng.randint(1, 6)))

    return [[word() for _ in range(rng.randint(1, 9))] * 2 for _ in range(rng.randint(2, 12))]


@pytest.mark.parametrize("seed", range(25))
def test_merges_and_substrings_equal_the_twins(seed):
    documents, least = random_documents(seed), 2 + seed % 3
    texts = [" ".join(words) for words in documents]
    counts = count_words(iter(texts), min_documents=4)
    strings = sorted({w[a:b] for w in counts for b in range(len(w) + 1) for a in range(b)})
    expected = [string for string in strings if sum(string in text for text in texts) >= least]
    assert widespread(strings, counts.words, least, Workers(1)) == expected

    score = ["frequency", "likelihood"][seed % 2]
    with quietly():
        trainer = WordPieceTrainer(score=score, prune=False, min_documents=least)
        history = trainer.merge_history(counts)
    assert history == naive.merges(dict(counts), math.inf, score, documents=documents, least=least)


def noted(counts):
    words = counts.words
    return dict(zip(words.strings(), (words.documents > 0).sum(axis=1).tolist(), strict=True))


@pytest.mark.parametrize("splitter", [BASIC, BYTES, METASPACE, ByteLevelTokenizer(pattern="gpt2")])
@pytest.mark.parametrize("threads", [1, 3])
def test_documents_are_those_of_the_corpus(splitter, threads, tmp_path, small_blocks, monkeypatch):
    monkeypatch.setattr("subword.training.counting._MOST_SPANS", 40)
    documents = [[" ".join(words), " ".join(words[:2] * 40)] for words in random_documents(5) * 2]
    texts = ["\n".join(lines) for lines in documents]
    gaps = random.Random(0).choices(["\n\n", "\n \t\n", "\r\n\r\n", "\n\n\n\n"], k=len(texts))
    (tmp_path / "a.txt").write_bytes("".join(map(str.__add__, texts, gaps)).encode())
    (tmp_path / "a.jsonl").write_text("".join(json.dumps({"text": t}) + "\n" for t in texts))
    for number, lines in enumerate(documents):
        (tmp_path / f"{number:02}.py").write_text("\n\n".join(lines))
        (tmp_path / f"{number:02}.text").write_text("\n".join(lines))
    by_lines = [line for lines in documents for line in lines]
    for corpus, expected in (
        (Corpus(tmp_path / "a.txt"), texts),
        (Corpus(tmp_path / "a.txt", documents="lines"), by_lines),
        (Corpus(tmp_path / "a.jsonl"), texts),
        (Corpus(tmp_path / "a.jsonl", split_lines=True), texts),
        (Corpus(tmp_path / "*.py"), texts),
        (Corpus(tmp_path / "*.py", documents="files"), texts),
        (Corpus(tmp_path / "*.text"), texts),
        (Corpus.from_texts(texts), texts),
    ):
        counts = count_words(corpus, pre_tokenizer=splitter, min_documents=50, threads=threads)
        assert dict(counts) == dict(count_words(corpus, pre_tokenizer=splitter))
        holders = defaultdict(set)
        for number, text in enumerate(expected):
            for word in text.split():
                holders[word].add(number)
        found = defaultdict(set)
        for word, row in zip(counts.words.strings(), counts.words.documents.tolist(), strict=True):
            for part in splitter.spelling.bytes_of(word).decode().split():
                found[part].update(filter(None, row))
        ranks = {n: rank for rank, n in enumerate(sorted(set().union(*found.values())))}
        assert {word: set(map(ranks.get, found[word])) for word in found} == holders


def test_counts_keep_their_documents_or_are_refused(tmp_path):
    first = count_words(iter(["hug hug pug", "hug"]), min_documents=3)
    second = count_words(iter(["hug pug", "bun hug"]), min_documents=4)
    (first + second * 2).limited(2).save(tmp_path / "a.counts")
    counts = pickle.loads(pickle.dumps(WordCounts.load(tmp_path / "a.counts")))
    assert noted(counts) == {"hug": 3, "pug": 2}
    assert list(WordTrainer(min_documents=3).train_from_counts(counts).vocab)[5:] == ["hug"]
    plain = count_words(iter(["hug"]))
    for reason, given in (
        ("only 3 of", counts),
        ("do not say", plain),
        ("do not say", second + plain),
        ("do not say", {"hug": 9}),
    ):
        with pytest.raises(SubwordError, match=f"{reason}.*count it with min_documents=4"):
            BPETrainer(min_documents=4).train_from_counts(given)


def test_balancing_keeps_each_corpus_documents_apart():
    corpora = {"a": Corpus.from_texts(["hug pug pug"]), "b": Corpus.from_texts(["hug bun bun"])}
    tokenizer = WordTrainer(min_documents=2).train_balanced(corpora, alpha=1)
    assert list(tokenizer.vocab)[5:] == ["hug"]


def test_a_corpus_of_one_document_is_named_as_the_cause():
    with pytest.warns(SubwordWarning, match="in min_documents=2 documents.*--documents"):
        BPETrainer(vocab_size=200, min_documents=2).train_from_iterator([SECRET])
    by_lines = Corpus.from_texts([SECRET], documents="lines")
    assert "sesame" in BPETrainer(vocab_size=137, min_documents=2).train(by_lines).vocab
