"""Does the n-gram's bits per byte rank tokenizers as a transformer's does?

    python benchmarks/language_models.py FIRST.txt SECOND.txt --keep runs/

The n-gram's order is chosen on the first corpus, and judged on the second. It needs the extra
`test`, PyTorch and SciPy, and about an hour of one core. Nothing is timed.
"""

import argparse
import hashlib
import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import small_transformer
from racing import print_table

import subword
from subword.analysis.ngram import bits
from subword.native.arrays import offsets_of

SIZE = 2000
ORDERS = (1, 2, 3, 4, 5)
_TEXT_BYTES, _PASSAGE_BYTES = 720_000, 2000
_HELD_OUT_EVERY = 6
_WITH_SECOND_SEED = (["BPE", "Superwords"], ["BPE"])  # on each corpus


def passages_of(path):
    """From the start of a file. Only ASCII lines are taken, so that no tokenizer loses text."""
    passages = [""]
    with path.open(encoding="utf-8") as file:
        for line in file:
            if not line.isascii():
                continue
            if len(passages[-1]) >= _PASSAGE_BYTES:
                if sum(map(len, passages)) >= _TEXT_BYTES:
                    break
                passages.append("")
            passages[-1] += line
    return passages


def _ours(trainer, pre_tokenizer, size=SIZE, **options):
    def train(passages):
        tokenizer = trainer(
            vocab_size=size, pre_tokenizer=pre_tokenizer(), **options
        ).train_from_iterator(passages)
        return lambda texts: tokenizer.encode_batch(texts, False).tolist(), tokenizer.decode

    return size, train


def _tokenizers_bpe(passages):
    from tokenizers import ByteLevelBPETokenizer

    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(passages, vocab_size=SIZE, show_progress=False)
    return lambda texts: [row.ids for row in tokenizer.encode_batch(texts)], tokenizer.decode


def _sentencepiece(kind):
    def train(passages):
        import sentencepiece

        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line for passage in passages for line in passage.split("\n")),
            model_writer=model,
            model_type=kind,
            vocab_size=SIZE,
            byte_fallback=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            allow_whitespace_only_pieces=True,
            num_threads=1,
            minloglevel=2,
        )
        tokenizer = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
        return tokenizer.encode, tokenizer.decode

    return SIZE, train


def contenders():
    """By name: the size, and what trains it and gives its `encode` and `decode`."""
    bpe, unigram = subword.BPETrainer, subword.UnigramTrainer
    in_bytes = subword.ByteLevelTokenizer

    def metaspace():
        return subword.MetaspaceTokenizer(None)

    return {
        "BPE": _ours(bpe, in_bytes),
        "BPE, 1,000 entries": _ours(bpe, in_bytes, 1000),
        "BPE, 4,000 entries": _ours(bpe, in_bytes, 4000),
        "BPE, `o200k`": _ours(bpe, lambda: in_bytes(pattern="o200k")),
        "tokenizers' BPE": (SIZE, _tokenizers_bpe),
        "SentencePiece's BPE": _sentencepiece("bpe"),
        "SentencePiece's Unigram": _sentencepiece("unigram"),
        "BPE, `clean`": _ours(bpe, lambda: in_bytes(pattern="clean")),
        "Superwords": _ours(bpe, in_bytes, superwords=0.3),
        "WordPiece": _ours(subword.WordPieceTrainer, in_bytes),
        "Unigram": _ours(unigram, in_bytes),
        "Unigram on Metaspace": _ours(unigram, metaspace),
        "Unigram on Metaspace, for likelihood": _ours(unigram, metaspace, objective="likelihood"),
    }


@dataclass
class Scores:
    """All but the tokens are in held-out bits per byte."""

    name: str
    size: int
    tokens: int
    ngrams: dict[int, float]
    seeds: list[float]


def _transformer_bits(training, held_out, size, seed, keep):
    """From `keep`, if the same network has been trained on the same ids."""
    streams = [np.concatenate([[size, *row] for row in rows]) for rows in (training, held_out)]
    key = hashlib.sha256(Path(small_transformer.__file__).read_bytes())
    for stream in streams:
        key.update(stream)
    kept = keep / f"{key.hexdigest()[:16]}-{seed}.txt"
    if not kept.exists():
        kept.write_text(str(small_transformer.held_out_bits(*streams, size + 1, seed)))
    return float(kept.read_text())


def _ragged(rows):
    lengths = np.array([len(row) for row in rows])
    return subword.RaggedIds(np.concatenate(rows).astype(np.int32), offsets_of(lengths))


def encoded(path, name):
    """The ids of the training passages and of the held-out ones, and the bytes of those."""
    training = passages_of(path)
    held_out = training[::_HELD_OUT_EVERY]
    del training[::_HELD_OUT_EVERY]
    encode, decode = contenders()[name][1](training)
    held_out_rows = encode(held_out)
    if list(map(decode, held_out_rows)) != held_out:
        raise SystemExit(f"{name} does not give back the text of {path}.")
    return encode(training), held_out_rows, sum(map(len, held_out))


def scores_of(path, name, seeds, keep):
    size = contenders()[name][0]
    training, held_out, length = encoded(path, name)
    ngrams = {n: bits(_ragged(training), _ragged(held_out), size, n).sum() / length for n in ORDERS}
    found = [_transformer_bits(training, held_out, size, seed, keep) / length for seed in seeds]
    return Scores(name, size, sum(map(len, held_out)), ngrams, found)


def correlations(scores):
    """Spearman's, with the transformer: of the length, and then of each order."""
    from scipy.stats import spearmanr

    truth = [np.mean(score.seeds) for score in scores]
    measures = np.array([[score.tokens, *score.ngrams.values()] for score in scores])
    return [spearmanr(measure, truth).statistic for measure in measures.T]


def report(path, scores):
    rows = [
        [
            score.name,
            f"{score.tokens:,}",
            *(f"{bits:.3f}" for bits in score.ngrams.values()),
            "; ".join(f"{bits:.3f}" for bits in score.seeds),
        ]
        for score in sorted(scores, key=lambda score: np.mean(score.seeds))
    ]
    of_one_size = [score for score in scores if score.size == SIZE]
    for title, some in (("all", scores), (f"{SIZE:,} entries", of_one_size)):
        rows.append([f"Spearman, {title}", *(f"{r:.2f}" for r in correlations(some)), ""])
    headers = ["", "tokens", *(f"{order}-gram" for order in ORDERS), "transformer"]
    print_table(f"Bits per byte, {path.name}", headers, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs=2, type=Path, help="UTF-8 text files of 2 MB or more")
    parser.add_argument("--keep", type=Path, required=True, help="a folder for finished runs")
    options = parser.parse_args()
    options.keep.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    found = []
    for path, repeated in zip(options.corpora, _WITH_SECOND_SEED, strict=True):
        scores = []
        for name in contenders():
            seeds = (0, 1) if name in repeated else (0,)
            scores.append(scores_of(path, name, seeds, options.keep))
        report(path, scores)
        found.append(scores)
    first, second = (correlations(scores) for scores in found)
    best = int(np.argmax(first[1:]))
    print(f"\nThe first corpus chooses order {ORDERS[best]}. On the second, its correlation is")
    print(f"{second[1 + best]:.2f}, and that of length {second[0]:.2f}.")


if __name__ == "__main__":
    main()
