"""The newer pipelines, and the options that ready a tokenizer for its model."""

import functools
import random
from dataclasses import replace

import pytest
import tokenizers

from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    MetaspaceTokenizer,
    SubwordError,
    SubwordWarning,
    WordCounts,
    WordTrainer,
    count_words,
    load,
)
from tests.samples import CORPORA, ENGLISH, awkward_texts, contents, lines_of, quietly
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

ROBERTAS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
TEXTS = [line for path in CORPORA[:2] for line in lines_of(path)[:120]] + awkward_texts(0, 100)
LOSSLESS = {
    "byte fallback": BPETrainer(
        vocab_size=1000, pre_tokenizer=MetaspaceTokenizer(None), byte_fallback=True
    ),
    "few letters": BPETrainer(
        vocab_size=300, pre_tokenizer=MetaspaceTokenizer(None), byte_fallback=True, limit_alphabet=9
    ),
    "unigram": UnigramTrainer(vocab_size=1000, pre_tokenizer=MetaspaceTokenizer(None)),
    **{
        pattern: BPETrainer(vocab_size=1000, pre_tokenizer=ByteLevelTokenizer(pattern=pattern))
        for pattern in ("llama3", "qwen2", "cl100k", "o200k", r" ?\p{L}+|\d")
    },
}
KINDS = LOSSLESS | {
    "metaspace bpe": BPETrainer(vocab_size=1000, pre_tokenizer=MetaspaceTokenizer()),
    "metaspace wordpiece": WordPieceTrainer(vocab_size=1000, pre_tokenizer=MetaspaceTokenizer()),
    "metaspace unigram": UnigramTrainer(vocab_size=1000, objective="likelihood", template="end"),
    "unigram on BERT's words": UnigramTrainer(vocab_size=1000, pre_tokenizer=BasicTokenizer()),
    "metaspace char": CharTrainer(pre_tokenizer=MetaspaceTokenizer("nfc")),
    "metaspace word": WordTrainer(pre_tokenizer=MetaspaceTokenizer(), template="end"),
    "roberta with nfc": BPETrainer(
        vocab_size=1000,
        pre_tokenizer=ByteLevelTokenizer(True, pattern="o200k", nfc=True),
        special_tokens=ROBERTAS,
        template="roberta",
        spare_tokens=3,
    ),
    "padded": BPETrainer(min_frequency=50, size_multiple=64, template="none"),
}
every = pytest.mark.parametrize("trainer", [BPETrainer, WordPieceTrainer, UnigramTrainer])


@functools.cache
def trained(kind):
    with quietly():
        return KINDS[kind].train_from_iterator(TEXTS)


@pytest.mark.parametrize("kind", KINDS)
def test_the_saved_files_give_our_ids_everywhere(kind, tmp_path):
    from transformers import AutoTokenizer

    texts = [*lines_of(ENGLISH)[-30:], *awkward_texts(1, 200), "ab" * 200, "a[unused1] <0x41>"]
    with quietly():
        trained(kind).save_pretrained(tmp_path)
    ids = trained(kind).encode_batch(texts).tolist()
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    assert ids == [row.ids for row in theirs.encode_batch(texts)]
    assert ids == load(tmp_path).encode_batch(texts).tolist()
    auto = AutoTokenizer.from_pretrained(tmp_path)
    assert dict(auto(texts, texts[::-1])) == dict(trained(kind)(texts, texts[::-1], verbose=False))


@pytest.mark.parametrize("kind", LOSSLESS)
def test_any_text_decodes_exactly(kind):
    tokenizer, rng = trained(kind), random.Random(0)
    texts = [*awkward_texts(2), "a  b\t\r\n\n  c  ", "\n a", "<0x41> [unused0]", "\U0010ffff\x00"]
    texts += ["".join(chr(rng.randrange(0x2500)) for _ in range(30)) for _ in range(100)]
    rows = tokenizer.encode_batch(texts, add_special_tokens=False, split_special_tokens=True)
    assert tokenizer.batch_decode(rows.tolist()) == texts


@pytest.mark.parametrize("kind", KINDS)
def test_order_and_threads_change_no_byte(kind, tmp_path, small_blocks):
    texts = random.Random(0).sample(TEXTS, len(TEXTS))
    with quietly():
        trained(kind).save_pretrained(tmp_path / "a")
        replace(KINDS[kind], threads=3).train_from_iterator(texts).save_pretrained(tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b")


@every
def test_metaspace_pieces_follow_sentencepieces_rules(trainer):
    with quietly():
        made = trainer(pre_tokenizer=MetaspaceTokenizer()).train_from_iterator(["ab12 cd, eйк"] * 9)
    assert made.tokenize("ab12 cd, eйк") == ["▁ab", "12", "▁cd", ",", "▁e", "йк"]
    assert not any(token.startswith("##") for token in made.vocab)


@pytest.mark.parametrize(
    ("trainer", "splitter"),
    [
        (BPETrainer, MetaspaceTokenizer()),
        # Likelihood would rightly find nothing to learn in random letters.
        (functools.partial(WordPieceTrainer, score="frequency"), MetaspaceTokenizer()),
        (UnigramTrainer, MetaspaceTokenizer()),
        (BPETrainer, ByteLevelTokenizer(pattern="o200k")),
        (BPETrainer, ByteLevelTokenizer(nfc=True)),
    ],
)
def test_no_long_word_is_lost(trainer, splitter):
    genome = "".join(random.Random(0).choices("ACGT", k=20_000))
    made = trainer(vocab_size=400, pre_tokenizer=splitter).train_from_iterator([genome])
    tokens = made.tokenize(genome)
    assert "".join(tokens).lstrip("▁") == genome
    assert len(tokens) < len(genome) / 2.5


def test_counts_files_keep_the_new_pipelines(tmp_path):
    for kind in ("byte fallback", "o200k", "roberta with nfc"):
        trainer = KINDS[kind]
        options = {"pre_tokenizer": trainer.pre_tokenizer, "special_tokens": trainer.special_tokens}
        count_words(iter(TEXTS), **options).save(tmp_path / "a.counts")
        counts = WordCounts.load(tmp_path / "a.counts")
        assert counts.pre_tokenizer == trainer.pre_tokenizer
        with quietly():
            assert trainer.train_from_counts(counts).vocab == trained(kind).vocab


@pytest.mark.parametrize("pattern", ["gpt2", "llama3", "qwen2", "cl100k", r" ?\p{L}+|\s+"])
def test_a_pattern_that_cuts_at_marks_warns(pattern):
    def train(texts, **options):
        splitter = ByteLevelTokenizer(**options)
        return BPETrainer(vocab_size=270, pre_tokenizer=splitter).train_from_iterator(texts)

    hindi = ["भारत का राजा आया"] * 9
    with pytest.warns(SubwordWarning, match="◌ा .*DEVANAGARI VOWEL SIGN AA.*qwen35"):
        train(hindi, pattern=pattern)
    train(hindi)
    train(hindi, pattern="o200k")
    train(lines_of(ENGLISH)[:400] + hindi[:1] + ["мой край, 東京"] * 500, pattern=pattern)


@every
def test_spare_tokens_and_a_round_size(trainer):
    made = trainer(vocab_size=700, spare_tokens=3, size_multiple=64).train(ENGLISH)
    assert len(made) == 704
    assert made.convert_ids_to_tokens([5, 6, 7]) == ["[unused0]", "[unused1]", "[unused2]"]
    assert 6 not in made.encode("[unused1]")
    made.add_special_tokens({"additional_special_tokens": ["[unused1]"]})
    assert (len(made), made.encode("[unused1]")[1]) == (704, 6)
    with pytest.warns(SubwordWarning, match="stopped at"):
        short = trainer(size_multiple=64, spare_tokens=1).train_from_iterator(["a cat, a hat"])
    assert len(short) == len(set(short.vocab)) == (320 if short.algorithm == "unigram" else 128)


@pytest.mark.parametrize(
    ("template", "pair"),
    [
        ("bert", "<s> a </s> b </s>"),
        ("roberta", "<s> a </s> </s> b </s>"),
        ("start", "<s> a <s> b"),
        ("end", "a </s> b </s>"),
        ("none", "a b"),
    ],
)
def test_templates(template, pair):
    made = CharTrainer(special_tokens=ROBERTAS, template=template).train_from_iterator(["abab"])
    encoded = made("a", "b")
    assert made.convert_ids_to_tokens(encoded.input_ids) == pair.split()
    assert ("token_type_ids" in encoded) == (template == "bert")


@pytest.mark.parametrize("options", [{"template": "roberta"}, {"model_input_names": ["input_ids"]}])
def test_models_without_type_ids_take_what_it_returns(options, tmp_path):
    torch = pytest.importorskip("torch")
    import transformers as hf

    splitting = {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ROBERTAS}
    BPETrainer(vocab_size=500, **splitting, **options).train(ENGLISH).save_pretrained(tmp_path)
    made = load(tmp_path)
    assert made.tokenize("is <mask>") == ["is", "<mask>"]
    batch = made("a", "b", return_tensors="pt")
    small = {"vocab_size": 500, "hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    roberta = hf.RobertaModel(hf.RobertaConfig(type_vocab_size=1, **small))
    assert roberta(**batch).last_hidden_state.shape == (1, batch.input_ids.shape[1], 8)
    config = hf.T5Config(vocab_size=500, d_model=8, d_ff=8, num_layers=1, decoder_start_token_id=1)
    t5 = hf.T5ForConditionalGeneration(config)
    assert t5.generate(**batch, max_new_tokens=1).shape == (1, 2)
    gpt2 = hf.GPT2LMHeadModel(hf.GPT2Config(bos_token_id=0, eos_token_id=2, **small)).eval()
    assert torch.equal(gpt2(**batch).logits, gpt2(batch.input_ids).logits)


def test_options_that_cannot_be_obeyed_are_refused():
    for message, options in {
        "take no prefix": {"pre_tokenizer": MetaspaceTokenizer(), "continuing_subword_prefix": "@"},
        "every byte already": {"pre_tokenizer": ByteLevelTokenizer(), "byte_fallback": True},
        "with a prefix such as ##": {"byte_fallback": True},
        "template must be one of": {"template": "gpt"},
        "token to end with": {"template": "end", "special_tokens": ["[UNK]"]},
        "must be a list of names": {"model_input_names": "input_ids"},
        "spare_tokens must be at most 100": {"vocab_size": 100, "spare_tokens": 10**9},
        "size_multiple must be at least 1": {"size_multiple": 0},
    }.items():
        with pytest.raises(SubwordError, match=message):
            BPETrainer(**options).train(ENGLISH)
    for option, value in (("continuing_subword_prefix", "@"), ("limit_alphabet", 5)):
        with pytest.warns(SubwordWarning, match=f"{option} has no effect"):
            WordTrainer(**{option: value}).train(ENGLISH)
