"""Groups of digits, runs of spaces and the pattern `clean`, from the words to the saved files."""

import pickle
import random
from collections import Counter

import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    SubwordError,
    WordTrainer,
    count_words,
    load,
)
from subword.pipeline.patterns import Pattern
from subword.pipeline.pretokenizer import Pipeline
from subword.pipeline.serialization import pre_tokenizer_from_json, pre_tokenizer_to_json
from subword.pipeline.splitters import Split
from subword.pipeline.splitters.digits import DIGIT_GROUPS
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.splitters.space_runs import APART, LEADING
from subword.pipeline.splitters.split import COMPILED
from tests.naive import steps as naive
from tests.samples import AWKWARD, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

EVERY_DIGITS = [None, *DIGIT_GROUPS]
RUNS = [" ", " ", "\n", "\r\n", "\t", "-", "7", "٣", "▁", "a"]
CODE = [
    f"def f_{n}(a):\n    if a > {1900 + n % 7}:\n        return a.  Then\n    return {n}\n"
    for n in range(60)
]


def with_long_runs(seed, count=120):
    """Their lengths lie on both sides of where `clean` stops one."""
    rng = random.Random(seed)

    def part():
        if rng.random() < 0.3:
            return rng.choice(AWKWARD)
        return rng.choice(RUNS) * rng.choice([1, 1, 2, 3, 4, 8, 15, 16, 17, 33])

    return ["".join(part() for _ in range(rng.randint(0, 8))) for _ in range(count)]


def spelt(splitter, text):
    return "|".join(splitter.spelling.bytes_of(word).decode() for word in splitter.tokenize(text))


def test_examples():
    clean = ByteLevelTokenizer(pattern="clean")
    assert spelt(clean, "a.b's(12):\n    c") == "a|.|b|'|s|(|1|2|):|\n|   | c"
    assert spelt(ByteLevelTokenizer(digits="3-right"), "a1234567 12") == "a|1|234|567| |12"
    assert spelt(ByteLevelTokenizer(pattern="gpt2", digits=2), "a 12345") == "a| |12|34|5"
    assert spelt(MetaspaceTokenizer(digits=1), "a12   b 3") == " a|1|2|   b| |3"
    assert spelt(MetaspaceTokenizer(space_runs=False), "a12   b") == " a12| | | b"


@pytest.mark.parametrize("digits", EVERY_DIGITS)
@pytest.mark.parametrize("name", NAMED)
def test_every_named_pattern_is_compiled_and_equals_its_regex_cut_or_not(name, digits):
    splitter = ByteLevelTokenizer(pattern=name, digits=digits)
    assert Pattern(splitter.source) in COMPILED
    texts = with_long_runs(str(digits), 500 if name == "clean" else 60)
    source = splitter.source.replace(r"\z", r"\Z")
    for text in texts:
        assert spelt(splitter, text) == "|".join(naive.split(text, source, "Isolated"))
    counted = count_words(iter(texts), pre_tokenizer=splitter, special_tokens=())
    assert dict(counted) == Counter(word for text in texts for word in splitter.tokenize(text))

    loaded = pre_tokenizer_from_json(pre_tokenizer_to_json(splitter), ())
    assert loaded == splitter == pickle.loads(pickle.dumps(splitter))
    assert (loaded.pattern in NAMED, hash(loaded)) == (True, hash(splitter))


@pytest.mark.parametrize(
    ("source", "behavior"),
    [
        *((groups.source, "Isolated") for groups in DIGIT_GROUPS.values()),
        *((runs.source, runs.behavior) for runs in (LEADING, APART)),
    ],
)
def test_the_compiled_steps_equal_their_regex(source, behavior):
    pipeline = Pipeline((), (Split(Pattern(source), behavior),))
    for text in with_long_runs(1, 300):
        assert pipeline.tokenize(text) == naive.split(text, source, behavior)


@pytest.mark.parametrize("digits", DIGIT_GROUPS)
@pytest.mark.parametrize("name", ["clean", "gpt2", "cl100k"])
def test_tiktoken_reads_the_regex_alike(name, digits):
    import tiktoken

    splitter, texts = ByteLevelTokenizer(pattern=name, digits=digits), with_long_runs(2, 40)
    rows = [list(map(splitter.spelling.bytes_of, splitter.tokenize(text))) for text in texts]
    words = dict.fromkeys([*(bytes([b]) for b in range(256)), *(w for row in rows for w in row)])
    ranks = {word: rank for rank, word in enumerate(words)}
    theirs = tiktoken.Encoding(
        "", pat_str=splitter.source, mergeable_ranks=ranks, special_tokens={}
    )
    assert [theirs.decode_tokens_bytes(theirs.encode(text)) for text in texts] == rows


@pytest.mark.parametrize(
    ("trainer", "splitter"),
    [
        (BPETrainer, ByteLevelTokenizer(pattern="clean")),
        (BPETrainer, ByteLevelTokenizer(True, pattern="gpt2", digits="3-right")),
        (BPETrainer, MetaspaceTokenizer(None, digits=1)),
        (UnigramTrainer, MetaspaceTokenizer(digits="3-right")),
        (WordPieceTrainer, MetaspaceTokenizer("nfkc", prepend_scheme="always", digits=2)),
    ],
    ids=repr,
)
def test_indentation_is_learnt_and_the_saved_files_give_our_ids(trainer, splitter, tmp_path):
    from transformers import AutoTokenizer

    with quietly():
        made = trainer(vocab_size=500, pre_tokenizer=splitter).train_from_iterator(CODE)
    assert any(splitter.spelling.bytes_of(token).endswith(b" " * 7) for token in made.vocab)
    made.save_pretrained(tmp_path)
    texts = [*CODE[:5], *with_long_runs(3), "a[SEP]  b  [MASK] 12[SEP]34"]
    ids = made.encode_batch(texts).tolist()
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert ids == [row.ids for row in theirs.encode_batch(texts)]
    assert ids == AutoTokenizer.from_pretrained(tmp_path)(texts).input_ids
    for again in (load(tmp_path), pickle.loads(pickle.dumps(made))):
        assert again.pre_tokenizer == splitter
        assert again.encode_batch(texts).tolist() == ids


@pytest.mark.parametrize("trainer", [BPETrainer, UnigramTrainer, WordPieceTrainer])
def test_an_indented_word_keeps_its_own_space(trainer):
    with quietly():
        made = trainer(vocab_size=500, pre_tokenizer=MetaspaceTokenizer()).train_from_iterator(CODE)
    assert made.tokenize("a        return")[-2:] == ["▁" * 7, "▁return"]


def test_a_whole_word_is_known_however_it_is_indented():
    made = WordTrainer(pre_tokenizer=MetaspaceTokenizer()).train_from_iterator(["a    b"])
    assert made.tokenize("b  a") == ["▁b", "▁", "▁a"]


def test_without_space_runs_none_is_learnt():
    trainer = BPETrainer(vocab_size=330, pre_tokenizer=MetaspaceTokenizer(space_runs=False))
    assert [token for token in trainer.train_from_iterator(CODE).vocab if "▁▁" in token] == []


def test_a_pickle_from_before_space_runs_keeps_its_rule():
    restore, (kind, version, _) = MetaspaceTokenizer().__reduce__()
    old = restore(kind, version, {"normalization": "nfc", "prepend_scheme": "first"})
    assert old == MetaspaceTokenizer(prepend_scheme="first", space_runs=False)


@pytest.mark.parametrize("kind", [ByteLevelTokenizer, MetaspaceTokenizer])
@pytest.mark.parametrize("digits", [0, 4, True, "1", "2-right", [1]])
def test_other_digits_are_refused(kind, digits):
    with pytest.raises(SubwordError, match="digits"):
        kind(digits=digits)


def test_a_regex_has_its_own_rule_for_digits():
    with pytest.raises(SubwordError, match=r"write the rule in the regex, as in \\p\{N\}\{1,3\}\."):
        ByteLevelTokenizer(pattern=r"\p{L}+", digits=3)
    assert spelt(ByteLevelTokenizer(pattern=r"\p{L}+|\p{N}{1,3}"), "a1234") == "a|123|4"
