import random
from collections import Counter

import pytest

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    SubwordError,
    SubwordWarning,
    WordTrainer,
    count_words,
)
from tests.samples import ENGLISH, ITALIAN, contents, lines_of
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхижклмнопщрстувшчыз")
LATIN = [line.lower() for line in lines_of(ENGLISH)]
OTHER = [line.translate(CYRILLIC) for line in LATIN]
# The same language in two alphabets, one with a tenth of the text: a fair share is a half.
PARALLEL = {"latin": LATIN[-150:], "other": OTHER[-150:]}
TRAINERS = {
    "wordpiece": WordPieceTrainer(vocab_size=700),
    "bpe": BPETrainer(vocab_size=900, pre_tokenizer=ByteLevelTokenizer(pattern="o200k")),
    "unigram": UnigramTrainer(vocab_size=900),
}


def corpora():
    return {"latin": iter(LATIN[:700]), "other": iter(OTHER[:700:10])}


def tokens(tokenizer, texts):
    return len(tokenizer.encode_batch(texts, add_special_tokens=False).ids)


def unfairness(tokenizer):
    costs = [tokens(tokenizer, text[700:-150]) for text in (LATIN, OTHER)]
    return max(costs) / min(costs)


@pytest.mark.parametrize("name", TRAINERS)
def test_parallel_text_evens_out_the_cost_of_unseen_text(name):
    trainer = TRAINERS[name]
    assert unfairness(trainer.train_from_iterator(LATIN[:700] + OTHER[:700:10])) > 1.3
    found = trainer.balance(corpora(), parallel=PARALLEL)
    assert unfairness(found.tokenizer) < 1.1
    assert len(found.tokenizer) == trainer.vocab_size
    latin, other = found.corpora.values()
    assert latin.weight < 1 < other.weight
    assert [latin.tokens, other.tokens] == [tokens(found.tokenizer, t) for t in PARALLEL.values()]
    assert other.cost / latin.cost == pytest.approx(other.tokens / latin.tokens)


@pytest.mark.parametrize("name", TRAINERS)
def test_order_and_threads_change_nothing(name, tmp_path, small_blocks):
    for threads in (1, 3):
        rng = random.Random(threads)
        texts = {"latin": LATIN[:200], "other": OTHER[:60]}
        shuffled = {key: iter(rng.sample(text, len(text))) for key, text in texts.items()}
        given = dict(sorted(shuffled.items(), reverse=threads == 3))
        trainer = type(TRAINERS[name])(vocab_size=600, threads=threads)
        trainer.train_balanced(given, parallel=PARALLEL).save_pretrained(tmp_path / str(threads))
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
def test_a_share_is_the_size_to_the_power_alpha(alpha):
    found = TRAINERS["bpe"].balance(corpora(), alpha=alpha)
    latin, other = found.corpora.values()
    assert other.size == len("".join(OTHER[:700:10]).encode())
    shares = latin.size * latin.weight, other.size * other.weight
    assert shares[0] / shares[1] == pytest.approx((latin.size / other.size) ** alpha, rel=1e-4)
    assert sum(shares) == pytest.approx(latin.size + other.size, rel=1e-4)
    assert other.tokens == tokens(found.tokenizer, OTHER[:700:10])


@pytest.mark.parametrize("name", TRAINERS)
def test_alpha_1_is_plain_training(name):
    plain = TRAINERS[name].train_from_iterator(LATIN[:700] + OTHER[:700:10])
    assert TRAINERS[name].train_balanced(corpora(), alpha=1).vocab == plain.vocab


def test_rare_words_drop_out_but_their_characters_stay():
    rare = [f"{chr(0x40000 + number)}x" for number in range(1000)]
    given = {"big": Counter(rare), "small": {"ab": 1}}
    with pytest.warns(SubwordWarning, match="stopped at") as caught:
        pieces = BPETrainer().train_balanced(given, alpha=0)
    assert len(caught) == 1
    assert "[UNK]" not in pieces.tokenize(" ".join(rare))
    words = WordTrainer(min_frequency=1).train_balanced(given, alpha=0)
    assert 450 < sum(word in words.vocab for word in rare) < 550


def test_unknown_words_do_not_look_cheap():
    parallel = {"latin": ["the cat"], "other": ["ყველაფერი"]}
    assert TRAINERS["wordpiece"].balance(corpora(), parallel=parallel).corpora["other"].tokens == 9


def test_the_report_is_printed_with_progress(capsys):
    trainer = BPETrainer(vocab_size=500, progress=True, pre_tokenizer=BasicTokenizer(False))
    trainer.train_balanced({"en": ENGLISH, "i\x1bt": ITALIAN}, alpha=0.5)
    head, english, italian = map(str.split, capsys.readouterr().err.splitlines()[-3:])
    assert head == ["corpus", "MB", "weight", "share", "tokens", "cost"]
    assert (english[0], english[-1], italian[0]) == ("en", "1.000", r"i\x1bt")


def test_mistakes_are_named():
    two, trainer = {"a": {"ab": 2}, "b": {"cd": 2}}, BPETrainer(vocab_size=14)
    cased = count_words(iter(["a"]), pre_tokenizer=BasicTokenizer(False))
    for message, given, options in [
        ("mapping by name", [ENGLISH, ITALIAN], {"alpha": 0.3}),
        ("two corpora", {"a": ENGLISH}, {"alpha": 0.3}),
        ("either parallel", two, {}),
        ("not both", two, {"alpha": 0.3, "parallel": {"a": ["a"], "b": ["b"]}}),
        ("from 0 to 1", two, {"alpha": 3}),
        ("named a, b, but the parallel texts a, c", two, {"parallel": {"a": ["a"], "c": ["b"]}}),
        ("parallel text for b is empty", two, {"parallel": {"a": ["a"], "b": [" "]}}),
        ("corpus b is empty", two | {"b": iter([" "])}, {"alpha": 0.3}),
        ("same settings", two | {"b": cased}, {"alpha": 0.3}),
    ]:
        with pytest.raises(SubwordError, match=message):
            trainer.train_balanced(given, **options)
    with pytest.warns(SubwordWarning, match="a has 1 lines, and that for b has 2"):
        trainer.train_balanced(two, parallel={"a": ["ab"], "b": ["c", "d"]})
