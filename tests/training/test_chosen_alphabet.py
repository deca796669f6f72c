"""With byte fallback, characters compete with learnt entries."""

import functools

import pytest
import tokenizers

from bpe import BPETrainer
from subword import MetaspaceTokenizer, count_words
from subword.training.alphabet import character_counts
from tests.samples import CHINESE, ENGLISH, lines_of, quietly
from unigram import UnigramTrainer

LINES = lines_of(ENGLISH)[:400] + lines_of(CHINESE)[:200]
HELD_OUT = LINES[::5]
both = pytest.mark.parametrize("trainer", [BPETrainer, UnigramTrainer])


@functools.cache
def counts():
    texts = (line for number, line in enumerate(LINES) if number % 5)
    return count_words(texts, pre_tokenizer=MetaspaceTokenizer())


def trained(trainer, size, **options):
    with quietly():
        return trainer(vocab_size=size, **options).train_from_counts(counts())


def characters(tokenizer):
    return {token for token in tokenizer.vocab if len(token) == 1}


@both
def test_it_is_about_as_good_as_the_best_limit(trainer):
    def tokens(**options):
        return len(trained(trainer, 2000, **options).encode_batch(HELD_OUT).ids)

    limited = [tokens(limit_alphabet=limit) for limit in (400, 600, 800, 1000, 1300, 1700)]
    assert tokens() < 1.01 * min(limited)
    assert tokens() < 0.95 * limited[-1]


@both
@pytest.mark.parametrize("size", [310, 800])
def test_a_size_below_the_characters_is_exact_and_loses_no_text(trainer, size, tmp_path):
    tokenizer = trained(trainer, size, initial_alphabet="🦀")
    assert len(tokenizer) == size < len(character_counts(counts().words))
    assert {"🦀", "▁"} <= characters(tokenizer)
    tokenizer.save_pretrained(tmp_path)
    reference = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    for text in [line.strip() for line in HELD_OUT] + ["<0x41>"]:
        ids = tokenizer.encode(text, add_special_tokens=False)
        assert ids == reference.encode(text, add_special_tokens=False).ids
        assert tokenizer.decode(ids) == text


@both
def test_all_are_kept_if_there_is_room_or_the_limit_says_so(trainer):
    every = set(character_counts(counts().words))
    assert every <= characters(trained(trainer, 30_000))
    assert every <= characters(trained(trainer, 2200, limit_alphabet=1_000_000))
    assert not every <= characters(trained(trainer, 2200))


@pytest.mark.parametrize("size", [262, 300, 900, 2500])
def test_bpe_keeps_the_characters_and_merges_that_save_most(size):
    every = trained(BPETrainer, 30_000, limit_alphabet=1_000_000)
    history = BPETrainer(vocab_size=5000, limit_alphabet=1_000_000)
    with quietly():
        history = history.merge_history(counts())
    savings = {
        character: count * max(len(character.encode()) - 1, 1)
        for character, count in character_counts(counts().words).items()
        if character != "▁"
    }
    for merge in history:
        savings.setdefault("".join(merge.pair), merge.count)
    best = sorted(savings, key=savings.get, reverse=True)[: size - 262]
    assert set(trained(BPETrainer, size).vocab) == {*list(every.vocab)[:261], "▁", *best}
