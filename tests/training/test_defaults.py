"""With no option given, a new vocabulary loses nothing."""

import random
import string
import unicodedata

import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    MetaspaceTokenizer,
    PatternTokenizer,
    SubwordError,
    SubwordWarning,
    WordTrainer,
    count_words,
    extend,
    load,
)
from tests.samples import ENGLISH, ITALIAN, awkward_texts, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

subwords = pytest.mark.parametrize("trainer", [WordPieceTrainer, BPETrainer, UnigramTrainer])
SCRIPTS = [
    "कुल कल किताब हिन्दी",
    "パン バン ハン がぎ",
    "má mà mã Việt",
    "мой мои ёж",
    "però pero è e",
    "한국어 문장",
    "น้ำที่ดี",
    "می\u200cخواهم",
    "👩\u200d👩\u200d👧 ❤️ \ue000\ufffd",
    "10² ｗ，ﬁ",
]


def trained(trainer, texts, **options):
    with quietly():
        return trainer(**options).train_from_iterator(texts)


def round_trip(tokenizer, text):
    return tokenizer.decode(tokenizer.encode(text, add_special_tokens=False))


def bare(text):
    return "".join(unicodedata.normalize("NFC", text.lower()).split())


def proteins(count):
    rng = random.Random(0)
    letters = "ACDEFGHIKLMNPQRSTVWY"
    return ["".join(rng.choices(letters, k=rng.randint(100, 1000))) for _ in range(count)]


def assert_same_elsewhere(tokenizer, texts, folder):
    from transformers import AutoTokenizer

    tokenizer.save_pretrained(folder)
    expected = tokenizer(texts, return_offsets_mapping=True)
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json")).encode_batch(texts)
    assert [row.ids for row in theirs] == expected.input_ids
    assert [row.word_ids for row in theirs] == list(map(expected.word_ids, range(len(texts))))
    assert AutoTokenizer.from_pretrained(folder)(texts).input_ids == expected.input_ids
    assert load(folder).encode_batch(texts).tolist() == expected.input_ids
    assert load(folder).pre_tokenizer.splits_like(tokenizer.pre_tokenizer)


@pytest.mark.parametrize(
    "trainer", [WordPieceTrainer, BPETrainer, UnigramTrainer, CharTrainer, WordTrainer]
)
def test_every_script_comes_back(trainer, tmp_path):
    tokenizer = trained(trainer, SCRIPTS)
    for text in SCRIPTS:
        assert bare(round_trip(tokenizer, text)) == bare(text)
        assert tokenizer.encode(unicodedata.normalize("NFD", text)) == tokenizer.encode(text)
    assert_same_elsewhere(tokenizer, SCRIPTS + awkward_texts(5), tmp_path)


@pytest.mark.parametrize("separator", "\x0b\x0c\x1c\x1d\x1e\x1f\x85\u200b\u2028")
def test_separators_separate(separator):
    assert BasicTokenizer().tokenize(f"end{separator}start") == ["end", "start"]


def test_joiners_stay_and_hints_go():
    words = ["می\u200cخواهم", "👩\u200d👧"]
    assert BasicTokenizer().tokenize(" ".join(words)) == words
    assert BasicTokenizer().tokenize("\ufeffCo\xadop\u200e e\x00\u0301") == ["coop", "é"]
    assert BasicTokenizer(strip_accents=True).tokenize("Però") == ["pero"]


def test_berts_rules_are_there_to_ask_for(tmp_path):
    bert = BasicTokenizer.bert()
    assert bert.tokenize("Però end\x0cstart a\u200cb") == ["pero", "endstart", "ab"]
    with pytest.warns(SubwordWarning, match="left out"):
        tokenizer = WordPieceTrainer(vocab_size=900, pre_tokenizer=bert).train_from_iterator(
            [*lines_of(ENGLISH)[:200], "a" * 101]
        )
    assert tokenizer.tokenize("a" * 101 + " %") == ["[UNK]", "[UNK]"]
    (tmp_path / "vocab.txt").write_text("\n".join(tokenizer.vocab), encoding="utf-8")
    assert load(tmp_path).pre_tokenizer == bert
    assert load(tmp_path).model_max_length == 512


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (r"Cl|Br|[A-Z]", "Cl C Br"),
        (r"[A-Za-z]+", "ClCBr"),
        (r"[\x41-\x5a]l?", "Cl C B"),
        (r"\p{Lu}\p{Ll}*", "Cl C Br"),
        (r"[a-z]+", "clcbr"),
        (r"[a-zÀ-ÿ]+|[\u4E00-\u9FFF]", "clcbr"),
        (r"(?P<Word>\p{L}+)|\S|\W", "clcbr"),
    ],
)
def test_a_pattern_that_names_a_capital_keeps_case(pattern, words):
    with quietly():
        assert PatternTokenizer(pattern).tokenize("ClCBr") == words.split()


@pytest.mark.parametrize(
    ("trainer", "splitter"),
    [
        *((each, None) for each in (WordPieceTrainer, BPETrainer, UnigramTrainer, CharTrainer)),
        (WordPieceTrainer, PatternTokenizer("[A-Z]+")),
        (WordPieceTrainer, MetaspaceTokenizer()),
        (BPETrainer, ByteLevelTokenizer()),
        (BPETrainer, ByteLevelTokenizer(pattern="gpt2")),
        (UnigramTrainer, BasicTokenizer()),
    ],
    ids=repr,
)
def test_long_words_are_learnt_and_never_unknown(trainer, splitter, tmp_path):
    texts = proteins(40)
    tokenizer = trainer(vocab_size=600, pre_tokenizer=splitter).train_from_iterator(texts)
    for text in texts:
        assert bare(round_trip(tokenizer, text)) == bare(text)
    if trainer is not CharTrainer:
        assert len(tokenizer.encode(texts[0])) < 0.9 * len(texts[0])
    assert_same_elsewhere(
        tokenizer, [*texts, "A" * 100, "A" * 101 + "[MASK]" + "C" * 200], tmp_path
    )


def test_stretches_are_kept_by_what_is_made_from_a_tokenizer():
    texts = proteins(20)
    old = WordPieceTrainer(vocab_size=400, max_word_length=30).train_from_iterator(texts)
    counts = count_words(iter(texts))
    for new in (old.train_new_from_iterator(texts, 450), extend(old, counts, 20).tokenizer):
        assert max(map(len, round_trip(new, texts[0]).split())) == 30
        assert bare(round_trip(new, texts[0])) == bare(texts[0])


def test_the_other_fates_of_long_words():
    texts = [*proteins(20), "a cat"]
    whole = trained(WordPieceTrainer, texts, vocab_size=400, long_words="whole")
    assert round_trip(whole, texts[0]) == texts[0].lower()
    assert trained(WordPieceTrainer, texts, long_words="drop").tokenize(texts[0]) == ["[UNK]"]
    with pytest.warns(SubwordWarning, match="left out"):
        assert len(WordTrainer().train_from_iterator(texts)) == 7
    with pytest.raises(SubwordError, match="long_words must be one of"):
        BPETrainer(long_words=True)


@pytest.mark.parametrize(
    ("trainer", "options"),
    [
        (WordPieceTrainer, {}),
        (WordPieceTrainer, {"pre_tokenizer": MetaspaceTokenizer()}),
        (BPETrainer, {"pre_tokenizer": BasicTokenizer(False)}),
        (BPETrainer, {"pre_tokenizer": MetaspaceTokenizer(), "byte_fallback": False}),
        (UnigramTrainer, {"byte_fallback": False}),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("size", "lines"), [(1000, 300), (200, 1)])
def test_printable_ascii_can_be_spelt(trainer, options, size, lines):
    texts = lines_of(ENGLISH)[:lines] if lines > 1 else ["the cat, the hat"]
    tokenizer = trained(trainer, texts, vocab_size=size, **options)
    text = "(a+b)/2 %\n\t" + " ".join(2 * character for character in string.printable[:94])
    assert bare(round_trip(tokenizer, text)) == bare(text)
    assert len(tokenizer) == size or lines == 1


@subwords
def test_the_alphabet_can_be_chosen(trainer):
    options = {"byte_fallback": False} if trainer is UnigramTrainer else {}
    for alphabet, known in (("", set()), ("é%", {"é", "%"}), (["é"], {"é"})):
        vocab = trained(trainer, ["the cat"], initial_alphabet=alphabet, **options).vocab
        assert {"é", "%", "z"} & vocab.keys() == known
    assert "%" not in trained(trainer, lines_of(ENGLISH)[:50], vocab_size=130, **options).vocab
    with pytest.raises(SubwordError, match="single characters"):
        trainer(initial_alphabet=["ab"])


def test_the_baselines_keep_what_they_saw():
    assert list(CharTrainer().train_from_iterator(["abb"]).vocab)[5:] == ["a", "b"]
    assert list(WordTrainer().train_from_iterator(["a b b"]).vocab)[5:] == ["a", "b"]


@pytest.mark.parametrize("trainer", [BPETrainer, UnigramTrainer])
def test_metaspace_gives_the_text_back(trainer, tmp_path):
    specials = ["<unk>", "<s>", "</s>", "<|user|>"]
    options = {"pre_tokenizer": MetaspaceTokenizer(), "special_tokens": specials}
    tokenizer = trainer(vocab_size=600, **options).train(ITALIAN)
    texts = ["a\nb\tc", "<|user|>Hi</s>ok", "Hi </s> ok", "10² ｗ，猫"]
    assert [round_trip(tokenizer, text) for text in texts] == texts
    assert_same_elsewhere(tokenizer, texts, tmp_path)
    without = trainer(vocab_size=600, byte_fallback=False, **options).train(ITALIAN)
    assert round_trip(without, "a猫") == "a<unk>"


def test_the_byte_level_default_keeps_marks_with_their_letters():
    assert ByteLevelTokenizer().pattern == "qwen35"
    assert len(ByteLevelTokenizer().tokenize("हिन्दी भाषा")) == 2


@pytest.mark.parametrize(
    ("specials", "pair", "has_types"),
    [
        ("[PAD] [CLS] [SEP]", "[CLS] a [SEP] b [SEP]", True),
        ("<|endoftext|>", "a b", False),
        ("<pad>", "a b", False),
        ("<s> </s>", "<s> a </s> </s> b </s>", False),
        ("<bos> <eos> <mask>", "<bos> a <eos> <eos> b <eos>", False),
        ("<|begin_of_text|> <|end_of_text|>", "<|begin_of_text|> a <|begin_of_text|> b", False),
        ("<s>", "<s> a <s> b", False),
        ("<pad> </s>", "a </s> b </s>", False),
    ],
)
def test_the_template_follows_from_the_special_tokens(specials, pair, has_types, tmp_path):
    options = {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": specials.split()}
    tokenizer = trained(BPETrainer, ["a b"], **options)
    assert tokenizer("a", "b").tokens() == pair.split()
    assert ("token_type_ids" in tokenizer("a", "b")) == has_types
    assert_same_elsewhere(tokenizer, ["a b"], tmp_path)


@pytest.mark.parametrize(
    "ends",
    [
        ("<|begin_of_text|>", "<|end_of_text|>"),
        ("<｜begin▁of▁sentence｜>", "<｜end▁of▁sentence｜>"),
    ],
)
def test_llamas_and_deepseeks_ends_have_roles(ends):
    tokenizer = trained(BPETrainer, ["a"], special_tokens=["<unk>", *ends])
    assert (tokenizer.bos_token, tokenizer.eos_token) == ends


def test_nothing_is_cut_to_a_length_that_nobody_chose(tmp_path):
    text, tokenizer = "a " * 600, trained(WordPieceTrainer, ["a"])
    tokenizer.save_pretrained(tmp_path)
    with quietly():
        assert len(load(tmp_path).encode(text, truncation=True)) == 602
    limited = trained(WordPieceTrainer, ["a"], model_max_length=128)
    assert len(limited.encode(text, truncation=True)) == 128
    with quietly():
        assert limited.train_new_from_iterator(["b"], 300).model_max_length == 128
        assert limited.train_new_from_iterator(["b"], 300, model_max_length=9).model_max_length == 9
