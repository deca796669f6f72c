"""What each library is asked to do. Run as a script, it does one trial and prints it as JSON.

A contender takes a corpus's path and options, does its setting up, and returns the work to time.
An encoder also returns how to read the ids of its result.
"""

import hashlib
import io
import json
import pkgutil
import resource
import sys
import time
import warnings
from pathlib import Path

SPECIALS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


def lines_of(path):
    with Path(path).open(encoding="utf-8") as file:
        return [line.rstrip("\n") for line in file if line.strip()]


def in_batches(lines, size=2000):
    return (lines[start : start + size] for start in range(0, len(lines), size))


def train_subword(path, size, algorithm, **options):
    from subword.algorithms import trainer_class

    return lambda: trainer_class(algorithm)(vocab_size=size, **options).train(path), None


def train_gigabpe(path, size):
    import gigabpe

    options = {"pretokenizer": "bytelevel", "min_frequency": 2, "special_tokens": SPECIALS}
    return lambda: gigabpe.train_bpe([path], size, **options), None


def train_rustbpe(path, size):
    import rustbpe

    def work():
        with Path(path).open(encoding="utf-8") as file:
            rustbpe.Tokenizer().train_from_iterator(file, vocab_size=size)

    return work, None


def train_sentencepiece(path, size):
    import sentencepiece

    options = {"model_type": "bpe", "hard_vocab_limit": False, "minloglevel": 2}
    train = sentencepiece.SentencePieceTrainer.train
    return lambda: train(input=path, model_writer=io.BytesIO(), vocab_size=size, **options), None


def train_tokenizers(path, size, algorithm):
    from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, trainers

    def work():
        model, trainer = {
            "bpe": (models.BPE, trainers.BpeTrainer),
            "wordpiece": (models.WordPiece, trainers.WordPieceTrainer),
        }[algorithm]
        tokenizer = Tokenizer(model(unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer()
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        options = {"special_tokens": SPECIALS, "continuing_subword_prefix": "##"}
        tokenizer.train(
            [path], trainer(vocab_size=size, min_frequency=2, show_progress=False, **options)
        )
        return tokenizer

    return work, None


def count_subword(path, threads):
    from subword import count_words

    return lambda: count_words(path, threads=threads), None


def encode_subword(path, model, form, threads=None):
    from subword import load

    tokenizer = load(model)
    if form == "file":
        return lambda: tokenizer.encode_corpus(path, threads=threads), lambda rows: [rows.ids]
    lines = lines_of(path)
    return lambda: tokenizer.encode_batch(lines, False, threads=threads), lambda rows: [rows.ids]


def encode_nanotoken(path, model, form):
    import nanotoken

    tokenizer, options = nanotoken.Tokenizer(model), {"add_special_tokens": False}
    if form == "file":
        source = nanotoken.TextFileSource(path, separator="\n")
        return lambda: tokenizer.encode_files(source, **options), lambda rows: [rows.ids]
    lines = lines_of(path)
    return lambda: tokenizer.encode_batch(lines, **options), lambda rows: [rows.ids]


def encode_tokie(path, model, form="list"):
    import tokie

    tokenizer, lines = tokie.Tokenizer.from_json(model), lines_of(path)
    return lambda: tokenizer.encode_batch_flat(lines, add_special_tokens=False), lambda r: r[:1]


def encode_tokenizers(path, model):
    """In batches, since all the Encoding objects of a corpus would take many gigabytes."""
    import numpy as np
    from tokenizers import Tokenizer

    tokenizer, lines = Tokenizer.from_file(model), lines_of(path)
    encode = (
        tokenizer.compile().encode_batch
        if hasattr(tokenizer, "compile")
        else tokenizer.encode_batch_fast
    )

    def work():
        encodings = (
            e for batch in in_batches(lines) for e in encode(batch, add_special_tokens=False)
        )
        return [np.asarray(encoding.ids, np.int32) for encoding in encodings]

    return work, lambda rows: rows


def encode_gigatoken(path, model, form):
    import awkward
    import gigatoken

    def ids_of(rows):
        return [awkward.flatten(rows).to_numpy()]

    tokenizer = gigatoken.Tokenizer(model)
    if form == "file":
        source = gigatoken.TextFileSource([path], separator=b"\n")
        return lambda: tokenizer.encode_files(source), ids_of
    lines = lines_of(path)
    return lambda: tokenizer.encode_batch(lines), ids_of


def encode_snaptokens(path, model, form="list"):
    import numpy as np
    import snaptokens

    tokenizer, lines = snaptokens.Tokenizer.from_file(model), lines_of(path)
    return lambda: tokenizer.encode_batch_flat(lines), lambda r: [np.frombuffer(r[0], np.uint32)]


def encode_tiktoken(path, model, form="list"):
    """A thread on each core, taking batches: far quicker than its own `encode_ordinary_batch`."""
    import os
    from concurrent.futures import ThreadPoolExecutor

    import tiktoken

    from subword.pipeline.spelling import token_bytes

    file = json.loads(Path(model).read_bytes())
    added = {token["content"] for token in file["added_tokens"]}
    vocab = file["model"]["vocab"]
    ranks = {token_bytes(token): id_ for token, id_ in vocab.items() if token not in added}
    steps = file["pre_tokenizer"].get("pretokenizers")
    pattern = steps[0]["pattern"]["Regex"] if steps else GPT2_PATTERN
    encoding = tiktoken.Encoding("", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    lines = lines_of(path)

    def work():
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(
                pool.map(
                    lambda batch: list(map(encoding.encode_ordinary, batch)), in_batches(lines)
                )
            )

    return work, lambda batches: (row for batch in batches for row in batch)


def digest(arrays):
    import numpy as np

    found = hashlib.sha256()
    for array in arrays:
        found.update(np.ascontiguousarray(array, np.uint32))
    return found.hexdigest()


def trial(contender, path, sample, passes, options):
    warnings.simplefilter("ignore")
    set_up = pkgutil.resolve_name(contender) if ":" in contender else globals()[contender]
    set_up(sample, **options)[0]()  # on another instance: loads code, fills no cache
    work, ids_of = set_up(path, **options)
    print("\nready", flush=True)
    sys.stdin.read()
    found = {"seconds": []}
    for _ in range(passes):
        result = None
        began = time.perf_counter()
        result = work()
        found["seconds"].append(time.perf_counter() - began)
        found.setdefault("peak", resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return found | {"ids": ids_of and digest(ids_of(result))}


if __name__ == "__main__":
    print(json.dumps(trial(**json.loads(sys.argv[1]))))
