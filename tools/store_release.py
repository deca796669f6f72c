"""Write what this release stores into a new folder of tests/stored, with what each thing gives.

Run it from the project's root at a release: python -m tools.store_release tests/stored/NAME
"""

import io
import json
import os
import pickle
import sys
import tempfile
import warnings
from pathlib import Path

import fsspec
import sentencepiece

import subword
from bpe import BPETrainer
from subword import (
    BasicTokenizer,
    ByteLevelTokenizer,
    CharTrainer,
    Corpus,
    MetaspaceTokenizer,
    PatternTokenizer,
    TokenDataset,
    WordTrainer,
    causal_batches,
    mlm_batches,
)
from subword.transformers import SubwordTokenizer
from tests.families import SHAPES, in_shape_of
from tests.samples import ENGLISH
from tests.stored.uses import PROBES, ROW, TEXT, TEXTS, used
from unigram import UnigramTrainer
from wordpiece import WordPieceTrainer

ROBERTAS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
SPLITTERS = {
    "basic": BasicTokenizer(never_split=["C++"]),
    "cased": BasicTokenizer(do_lower_case=False),
    "accents": BasicTokenizer(strip_accents=False, tokenize_chinese_chars=False),
    "bytes": ByteLevelTokenizer(),
    "o200k": ByteLevelTokenizer(True, pattern="o200k", nfc=True),
    "regex": ByteLevelTokenizer(pattern=r" ?\p{L}+|\s+"),
    "metaspace": MetaspaceTokenizer(),
    "lossless": MetaspaceTokenizer(None),
    "pattern": PatternTokenizer(r"Cl|Br|[A-Za-z]+|[^\sA-Za-z]"),
}
TRAINERS = {
    "wordpiece": WordPieceTrainer,
    "bpe": BPETrainer,
    "unigram": UnigramTrainer,
    "char": CharTrainer,
    "word": WordTrainer,
}
ARTICLES = ["hug pug.\npun bun hugs.\nbun pun.", "pug pug hug, pun.\nbun.", "hugs " * 30]


def trainers():
    """Every trainer with its defaults, and with every pre-tokenizer that it takes."""
    found = {}
    for algorithm, trainer in TRAINERS.items():
        found[algorithm] = trainer(vocab_size=420)
        for name, splitter in SPLITTERS.items():
            if algorithm == "bpe" or not isinstance(splitter, ByteLevelTokenizer):
                found[f"{algorithm}_{name}"] = trainer(vocab_size=420, pre_tokenizer=splitter)
    in_bytes = {"vocab_size": 330, "pre_tokenizer": ByteLevelTokenizer()}
    return found | {
        "gpt": BPETrainer(**in_bytes, special_tokens=["<|endoftext|>"]),
        "llama": BPETrainer(**in_bytes, special_tokens=["<|begin_of_text|>", "<|end_of_text|>"]),
        "roberta": BPETrainer(**in_bytes, special_tokens=ROBERTAS, template="roberta"),
        "superwords": BPETrainer(**in_bytes, superwords=0.1),
        "fallback": BPETrainer(
            vocab_size=420,
            pre_tokenizer=MetaspaceTokenizer(None),
            byte_fallback=True,
            special_tokens=ROBERTAS,
        ),
        "spares": WordPieceTrainer(vocab_size=200, spare_tokens=3, size_multiple=64),
    }


def loaded_tokenizers(folder):
    """Other tools' files, which hold the steps that no trainer of ours makes."""
    found = {}
    for family in SHAPES.keys() - {"ALBERT"}:  # its table of normalisation is 300 KB
        (folder / "tokenizer.json").write_text(in_shape_of(family), encoding="utf-8")
        found[family.lower().replace(" ", "")] = subword.load(folder / "tokenizer.json")
    (folder / "rules.tsv").write_text("FF57\t77\nB2\t32\n")
    for kind in ("unigram", "bpe"):
        sentencepiece.SentencePieceTrainer.train(
            input=ENGLISH,
            model_writer=(model := io.BytesIO()),
            model_type=kind,
            vocab_size=200,
            normalization_rule_tsv=folder / "rules.tsv",
            minloglevel=2,
        )
        (folder / "spiece.model").write_bytes(model.getvalue())
        found[f"sentencepiece{kind}"] = subword.load(folder / "spiece.model", add_eos_token=True)
    return found


def datasets(tokenizers):
    Path("datasets").mkdir()
    found = {}
    for name in ("wordpiece", "bpe_bytes", "unigram", "gpt", "roberta", "fallback", "bpe_pattern"):
        corpus = Corpus.from_texts([*ARTICLES, "", *PROBES])
        found[name] = TokenDataset.from_corpus(corpus, tokenizers[name], f"datasets/{name}")
    corpus = Corpus.from_texts(ARTICLES, documents="records", split_lines=True)
    found["bpe"] = TokenDataset.from_corpus(corpus, tokenizers["bpe"], "datasets/bpe")
    return found


def batches(tokenizers, stored):
    sentences, bpe = stored["bpe"], tokenizers["bpe"]
    found = {}
    for kind in ("lines", "packed", "documents", "pairs"):
        options = {"examples": kind, "max_length": 16, "dupe_factor": 1, "seed": 3}
        found[f"batches_{kind}"] = mlm_batches(sentences, bpe, **options)
        found[f"examples_{kind}"] = mlm_batches(sentences, bpe, **options).as_dataset()
    in_bytes = stored["roberta"], tokenizers["roberta"]
    found["batches_begun"] = mlm_batches(*in_bytes, examples="packed", batch_size=1, epochs=2)
    next(found["batches_begun"])
    found["batches_spans"] = mlm_batches(
        *in_bytes, max_length=16, whole_word=True, span_length=2, mask_rate={0: 0.3, 2: 0.1}
    )
    found["batches_google"] = mlm_batches(
        sentences, bpe, max_length=8, field_names="google", batch_size=2, rank=1, world_size=2
    )
    found["batches_causal"] = causal_batches(*in_bytes, max_length=64)
    found["examples_causal"] = causal_batches(sentences, bpe, max_length=16).as_dataset()
    return found


def other_pickles(tokenizers):
    wordpiece = tokenizers["wordpiece"]
    fsspec.filesystem("memory").pipe("/stored/a.csv", b"id;body\n1;one\n2;two\n")
    encoding = wordpiece([TEXT, "bun"], padding=True)
    languages = {"a": Corpus.from_texts(TEXTS), "b": Corpus.from_texts(PROBES[5:8])}
    measured = {name: tokenizers[name] for name in ("wordpiece", "gpt")}
    return {
        "added": subword.AddedToken("covid", single_word=True, lstrip=True),
        "balance": BPETrainer(vocab_size=300).balance(languages, alpha=0.5),
        "collator": subword.MLMCollator(wordpiece, seed=1, return_tensors="np"),
        "comparison": subword.compare(measured, {"one": TEXTS, "two": PROBES}),
        "corpus_of_files": Corpus("memory://stored/a.csv", field="body", delimiter=";"),
        "corpus_of_texts": Corpus.from_texts(ARTICLES),
        "corpus_of_lines": Corpus.from_texts(ARTICLES, split_lines=True),
        "dataset": TokenDataset.from_texts(TEXTS, wordpiece, range(5), max_length=6),
        "dataset_on_disk": TokenDataset.open("datasets/bpe"),
        "encoding": encoding,
        "error": subword.SubwordError("no"),
        "extension": subword.extend(wordpiece, terms=["pugs"]),
        "history": BPETrainer(vocab_size=200).merge_history({"hug": 3, "pug": 2}),
        "masker": subword.Masker(wordpiece, whole_word=True, seed=1),
        "masker_of_bytes": subword.Masker(tokenizers["roberta"], whole_word=True, seed=len(ROW)),
        "ragged": wordpiece.encode_batch(TEXTS),
        "report": subword.corpus_report(TEXTS),
        "rules_adapter": SubwordTokenizer(tokenizers["roberta"], model_max_length=64),
        "span": encoding.token_to_chars(0, 1),
        "warning": subword.SubwordWarning("careful"),
    }


def functions():
    """A pickle names a function by its module, as when one is given to `datasets.map`."""
    public = {name: getattr(subword, name) for name in subword.__all__}
    return {f"function_{name}": value for name, value in public.items() if name.islower()}


def main(folder):
    warnings.simplefilter("ignore", subword.SubwordWarning)
    folder.mkdir()
    os.chdir(folder)  # a dataset on disk is pickled as its path
    answers = {"tokenizers": {}, "counts": {}, "datasets": {}, "pickles": {}}

    learners = trainers()
    tokenizers = {name: each.train_from_iterator(2 * PROBES) for name, each in learners.items()}
    tokenizers["edited"] = learners["roberta"].train_from_iterator(2 * PROBES)
    tokenizers["edited"].add_tokens(["pün", subword.AddedToken("bun", single_word=True)])
    tokenizers["edited"].padding_side = "left"
    tokenizers["edited"].chat_template = "{{ messages[0].content }}"
    for name, tokenizer in tokenizers.items():
        tokenizer.save_pretrained(f"tokenizers/{name}")
        answers["tokenizers"][name] = used("rules", subword.load(f"tokenizers/{name}"))

    counts = {
        name: subword.count_words(Corpus.from_texts(PROBES), pre_tokenizer=splitter)
        for name, splitter in SPLITTERS.items()
    }
    for name, words in counts.items():
        words.save(f"counts/{name}.counts")
        answers["counts"][name] = used("words", words)

    stored = datasets(tokenizers)
    answers["datasets"] = {name: used("rows", dataset) for name, dataset in stored.items()}

    with tempfile.TemporaryDirectory() as scratch:
        tokenizers |= loaded_tokenizers(Path(scratch))
    pickles = batches(tokenizers, stored) | other_pickles(tokenizers) | functions()
    groups = {"splitter": SPLITTERS, "learner": learners, "rules": tokenizers, "words": counts}
    for use, group in groups.items():
        pickles |= {f"{use}_{name}": value for name, value in group.items()}
    pickles["splitter_loaded"] = tokenizers["clip"].pre_tokenizer
    Path("pickles").mkdir()
    for name, value in sorted(pickles.items()):
        Path(f"pickles/{name}.pickle").write_bytes(pickled := pickle.dumps(value))
        answers["pickles"][name] = used(name, pickle.loads(pickled))

    for kind, group in answers.items():
        lines = [f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in group.items()]
        Path(f"{kind}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
