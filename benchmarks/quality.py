"""Held-out tokens and boundary F1, against what tokenizers' WordPieceTrainer learns."""

import warnings

from contenders import lines_of, train_tokenizers
from racing import print_table

_TRAINING_LINES, _HELD_OUT_LINES = 60_000, 12_000


def _tokenizers(path, size, scratch):
    from bpe import BPETrainer
    from subword import BasicTokenizer, count_words, load
    from wordpiece import WordPieceTrainer

    train_tokenizers(str(path), size, "wordpiece")[0]().save(str(scratch / "theirs.json"))
    trainers = {
        "likelihood, pruned (default)": WordPieceTrainer(vocab_size=size),
        "frequency, pruned": WordPieceTrainer(vocab_size=size, score="frequency"),
        "likelihood": WordPieceTrainer(vocab_size=size, prune=False),
        "ratio": WordPieceTrainer(vocab_size=size, score="ratio"),
        "BPE": BPETrainer(vocab_size=size),
    }
    with warnings.catch_warnings(action="ignore"):
        counts = count_words(path, pre_tokenizer=BasicTokenizer.bert())  # as the peer splits
        ours = {name: trainer.train_from_counts(counts) for name, trainer in trainers.items()}
    return {"tokenizers' WordPiece": load(scratch / "theirs.json"), **ours}


def _change(result, reference):
    return f"{result.tokens / reference.tokens - 1:+.2%}"


def quality(corpus, morphemes):
    """Train on the first 60,000 lines, and hold out the last 12,000; less of a short corpus."""
    from subword import Corpus, compare

    lines = list(Corpus(corpus.path))
    held_out = lines[-min(_HELD_OUT_LINES, len(lines) // 6) :]
    training = corpus.scratch / "training.txt"
    training.write_text(
        "\n".join(lines[: min(_TRAINING_LINES, len(lines) - len(held_out))]), "utf-8"
    )
    for size in (8_000, 30_000):
        results = compare(
            _tokenizers(training, size, corpus.scratch), held_out, morphemes=morphemes
        ).results
        rows = [
            [
                r.tokenizer,
                f"{r.tokens_per_word:.3f}",
                _change(r, results[0]),
                f"{r.boundary_f1:.3f}" if morphemes else "",
            ]
            for r in results
        ]
        headers = ["", "tokens per word", "held-out tokens", "boundary F1"]
        print_table(f"Quality at {size:,} entries, {corpus.name}", headers, rows)


def languages(corpus, held_out):
    """Train on the whole corpus, and measure on each of some other files."""
    from subword import compare

    tokenizers = dict(list(_tokenizers(corpus.path, 30_000, corpus.scratch).items())[:3])
    rows = []
    for path in held_out:
        theirs, *ours = compare(tokenizers, lines_of(path)).results
        rows.append(
            [path.stem, f"{theirs.tokens:,}", *(_change(result, theirs) for result in ours)]
        )
    print_table(f"Trained on {corpus.name}, 30,000 entries", ["held-out", *tokenizers], rows)
