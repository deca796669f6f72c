"""A small trained tokenizer of every kind that can be saved."""

import functools
from dataclasses import replace

from bpe import BPETrainer
from subword import BasicTokenizer, ByteLevelTokenizer, CharTrainer, PatternTokenizer, WordTrainer
from tests.samples import ENGLISH, NEVER_SPLIT, awkward_texts, lines_of, quietly
from wordpiece import WordPieceTrainer

ROBERTAS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
RULE = r"[\u4e00-\u9fff]|[a-z0-9#]+(?:'[a-z]{1,2})?|\s{2,}|[^\sa-z]"
KINDS = {
    "wordpiece": (WordPieceTrainer, {}),
    "never_split": (WordPieceTrainer, {"pre_tokenizer": BasicTokenizer(never_split=NEVER_SPLIT)}),
    "accents": (
        WordPieceTrainer,
        {
            "pre_tokenizer": BasicTokenizer(True, ["C++", "東京"], False, False),
            "max_word_length": None,
        },
    ),
    "few letters": (WordPieceTrainer, {"limit_alphabet": 40, "continuing_subword_prefix": "e"}),
    "bpe": (BPETrainer, {"limit_alphabet": 60}),
    "cased bpe": (BPETrainer, {"pre_tokenizer": BasicTokenizer(False), "special_tokens": ROBERTAS}),
    "no prefix": (BPETrainer, {"continuing_subword_prefix": ""}),
    "byte-level": (
        BPETrainer,
        {"pre_tokenizer": ByteLevelTokenizer(), "special_tokens": ["<|endoftext|>"]},
    ),
    "prefix space": (
        BPETrainer,
        {"pre_tokenizer": ByteLevelTokenizer(True), "special_tokens": ROBERTAS},
    ),
    "char": (CharTrainer, {"special_tokens": ["<PAD>", "<UNK>", "<BOS>", "<EOS>"]}),
    "word": (WordTrainer, {"special_tokens": {"unk": "<?>", "pad_token": "_"}}),
    "pattern wordpiece": (WordPieceTrainer, {"pre_tokenizer": PatternTokenizer(RULE)}),
    "pattern bpe": (BPETrainer, {"pre_tokenizer": PatternTokenizer(RULE, never_split=["C++"])}),
    "pattern word": (WordTrainer, {"pre_tokenizer": PatternTokenizer(RULE, do_lower_case=False)}),
}


@functools.cache
def trained(kind):
    return _train(*KINDS[kind])


@functools.cache
def trained_as_at_first(kind):
    """With the options that the changelog gives for the results of the first defaults."""
    trainer, options = KINDS[kind]
    now = options.get("pre_tokenizer", BasicTokenizer())
    if isinstance(now, BasicTokenizer):
        strips = False if kind == "accents" else None
        rules = now.do_lower_case, now.never_split, now.tokenize_chinese_chars, strips
        first = BasicTokenizer.bert(*rules, nfc=True)
    elif isinstance(now, PatternTokenizer):
        first = replace(now, strip_accents=None)
    else:
        first = replace(now, pattern="gpt2")
    earlier = {"template": "bert", "initial_alphabet": "", "long_words": "drop", "min_frequency": 2}
    earlier["whole_characters"] = False
    return _train(trainer, options | earlier | {"pre_tokenizer": first})


def _train(trainer, options):
    with quietly():
        texts = [*lines_of(ENGLISH)[:200], *awkward_texts(0), "## ##a ##a #b"]
        return trainer(vocab_size=1200, **options).train_from_iterator(texts)
