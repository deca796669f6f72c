"""tokenizer.json files of every family: from the Hub, or built here in a family's shape."""

import functools
import json

import tokenizers
from tokenizers import Regex, decoders, models, processors, trainers
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

from subword.files.tokenizer_json import read_tokenizer_json
from subword.pipeline.splitters.named import NAMED
from subword.tokenizer import Tokenizer
from tests.samples import CORPORA, awkward_texts, lines_of, quietly

XLMR = "FacebookAI/xlm-roberta-base"
MODERNBERT = "answerdotai/ModernBERT-base"
ON_THE_HUB = [
    XLMR,
    "google-t5/t5-small",
    "google/flan-t5-small",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    MODERNBERT,
]
CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"  # fmt: skip  # noqa: E501
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


def hub_file(name):
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, "tokenizer.json")


@functools.cache
def charsmap():
    with open(hub_file("google-t5/t5-small"), encoding="utf-8") as file:  # noqa: PTH123
        return json.load(file)["normalizer"]


def ours_from(file):
    with quietly():
        return Tokenizer(read_tokenizer_json(file, {}))


def _trained(model, trainer, normalizer, splitter):
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    texts = [line for path in CORPORA for line in lines_of(path)[:40]]
    tokenizer.train_from_iterator([*texts, *awkward_texts(0, 100)], trainer)
    return tokenizer


def _bpe_trainer(**options):
    return trainers.BpeTrainer(vocab_size=1500, show_progress=False, **options)


def _llama2(is_old):
    trainer = _bpe_trainer(special_tokens=["<unk>", "<s>", "</s>"], limit_alphabet=200)
    file = json.loads(_trained(models.BPE(), trainer, None, p.Metaspace()).to_str())["model"]
    vocab = {t: i for i, t in enumerate([*file["vocab"], *BYTE_TOKENS, "▁▁", "▁▁▁▁"])}
    merges = [*map(tuple, file["merges"]), ("▁", "▁"), ("▁▁", "▁▁")]
    options = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True}
    tokenizer = tokenizers.Tokenizer(models.BPE(vocab, merges, **options))
    if is_old:
        tokenizer.normalizer = n.Sequence([n.Prepend("▁"), n.Replace(" ", "▁")])
    else:
        tokenizer.pre_tokenizer = p.Metaspace(prepend_scheme="first", split=False)
    tokenizer.add_special_tokens(["<unk>", "<s>", "</s>"])
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 1)]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    return tokenizer


def _byte_level(pattern, normalizer=None, **options):
    steps = [p.Split(Regex(NAMED[pattern].source), "isolated"), p.ByteLevel(False, use_regex=False)]
    trainer = _bpe_trainer(special_tokens=["<s>"], initial_alphabet=p.ByteLevel.alphabet())
    tokenizer = _trained(models.BPE(**options), trainer, normalizer, p.Sequence(steps))
    frame = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 0)])
    tokenizer.post_processor = processors.Sequence(
        [processors.ByteLevel(trim_offsets=False), frame]
    )
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _albert():
    precompiled = tokenizers.Tokenizer.from_file(hub_file("google-t5/t5-small")).normalizer
    steps = [n.Replace("``", '"'), n.Replace("''", '"'), n.NFKD(), n.StripAccents(), n.Lowercase()]
    normalizer = n.Sequence([*steps, precompiled, n.Replace(Regex(" {2,}"), " ")])
    specials = ["<pad>", "<unk>", "[CLS]", "[SEP]", "[MASK]"]
    trainer = trainers.UnigramTrainer(
        vocab_size=2000, special_tokens=specials, unk_token="<unk>", show_progress=False
    )
    tokenizer = _trained(models.Unigram(), trainer, normalizer, p.Metaspace())
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    tokenizer.decoder = decoders.Metaspace()
    return tokenizer


def _clip():
    normalizer = n.Sequence([n.NFC(), n.Replace(Regex(r"\s+"), " "), n.Lowercase()])
    splitter = p.Sequence(
        [p.Split(Regex(CLIP_PATTERN), "removed", invert=True), p.ByteLevel(False)]
    )
    specials, suffix = ["<|startoftext|>", "<|endoftext|>"], {"end_of_word_suffix": "</w>"}
    trainer = _bpe_trainer(
        special_tokens=specials, initial_alphabet=p.ByteLevel.alphabet(), **suffix
    )
    tokenizer = _trained(models.BPE(unk_token=specials[1], **suffix), trainer, normalizer, splitter)
    tokenizer.post_processor = processors.RobertaProcessing(
        (specials[1], 1), (specials[0], 0), trim_offsets=False, add_prefix_space=False
    )
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


SHAPES = {
    "old Llama 2": lambda: _llama2(True),
    "Llama 2": lambda: _llama2(False),
    "Llama 3": lambda: _byte_level("llama3", ignore_merges=True),
    "Qwen2": lambda: _byte_level("qwen2", n.NFC()),
    "cl100k": lambda: _byte_level("cl100k"),
    "o200k": lambda: _byte_level("o200k"),
    "ALBERT": _albert,
    "CLIP": _clip,
}


@functools.cache
def in_shape_of(family):
    """The text of a small tokenizer.json."""
    return SHAPES[family]().to_str()
