"""Superwords: the tokens that they save, and what they cost in training and in encoding."""

from racing import contender, print_table, race, report
from speed import SIZE

SHARE = 0.3
_TRAINING_LINES, _HELD_OUT_LINES = 60_000, 12_000


def speed(corpus):
    """Training against gigabpe's plain BPE, and encoding a saved tokenizer against tokenizers."""
    options = {"size": SIZE, "algorithm": "bpe", "superwords": SHARE}
    trainers = [
        contender("subword, with superwords", "train_subword", corpus, **options),
        contender("gigabpe, without", "train_gigabpe", corpus, size=SIZE),
    ]
    report(f"Train BPE with superwords, {corpus.name}", race(trainers))

    # In a process of its own: a child's peak memory starts from its parent's.
    folder = corpus.scratch / "superwords"
    contender("", "superwords:train_and_save", corpus, folder=str(folder)).run()
    model = str(folder / "tokenizer.json")
    encoders = [
        contender("subword", "encode_subword", corpus, model=model, form="list"),
        contender("tokenizers 0.23", "encode_tokenizers", corpus, model=model),
    ]
    report(f"Encode with superwords, {corpus.name}", race(encoders))


def train_and_save(path, folder):
    from bpe import BPETrainer

    trainer = BPETrainer(vocab_size=SIZE, superwords=SHARE)
    return lambda: trainer.train(path).save_pretrained(folder), None


def length(corpus):
    """Train on the first 60,000 lines, and hold out the last 12,000; less of a short corpus."""
    from bpe import BPETrainer
    from subword import ByteLevelTokenizer, Corpus

    lines = list(Corpus(corpus.path))
    held_out = lines[-min(_HELD_OUT_LINES, len(lines) // 6) :]
    training = lines[: min(_TRAINING_LINES, len(lines) - len(held_out))]

    def tokens(size, share):
        trainer = BPETrainer(vocab_size=size, pre_tokenizer=ByteLevelTokenizer(), superwords=share)
        return len(trainer.train_from_iterator(training).encode_corpus(iter(held_out)).ids)

    shares, rows = (0.1, SHARE, 0.5), []
    for size in (8_000, 32_000):
        plain = tokens(size, 0)
        changes = (f"{tokens(size, share) / plain - 1:+.1%}" for share in shares)
        rows.append([f"{size:,}", f"{plain:,}", *changes])
    headers = ["entries", "plain byte-level BPE", *(f"superwords={share}" for share in shares)]
    print_table(f"Held-out tokens with superwords, {corpus.name}", headers, rows)
