"""What the rules on entries save: the chosen alphabet, and whole characters.

Every tenth line of the corpus is held out, so that one whose languages come in turn is fairly cut.
"""

from itertools import islice

from racing import print_table

SIZES = (8_000, 32_000)
_MOST_LINES = 150_000


def _parts(path):
    """The lines to train on, and those that are held out."""
    from subword import Corpus

    lines = list(islice(filter(str.strip, Corpus(path)), _MOST_LINES))
    return [line for number, line in enumerate(lines) if number % 10], lines[::10]


def _tokens(trainer, counts, held_out):
    return len(trainer.train_from_counts(counts).encode_corpus(iter(held_out)).ids)


def alphabet(corpus):
    """The chosen alphabet, against all the characters and against the best of many limits."""
    from bpe import BPETrainer
    from subword import MetaspaceTokenizer, count_words
    from unigram import UnigramTrainer

    training, held_out = _parts(corpus.path)
    counts = count_words(iter(training), pre_tokenizer=MetaspaceTokenizer())
    characters = len(set("".join(counts)))
    rows = []
    for name, trainer in (("BPE", BPETrainer), ("Unigram", UnigramTrainer)):
        for size in SIZES:
            most = min(characters, size - 300)  # the bytes and the special tokens need the rest
            limits = sorted({round(most * 0.8**step) for step in range(7)})
            limited = {
                limit: _tokens(trainer(vocab_size=size, limit_alphabet=limit), counts, held_out)
                for limit in limits
            }
            best = min(limited, key=limited.get)
            chosen = _tokens(trainer(vocab_size=size), counts, held_out)
            changes = (f"{chosen / limited[limit] - 1:+.2%}" for limit in (most, best))
            rows.append([name, f"{size:,}", f"{chosen:,}", *changes, f"{best:,}"])
    headers = ["trainer", "entries", "tokens", "against all", "against the best limit", "which is"]
    title = f"Held-out tokens with a chosen alphabet, {corpus.name} ({characters:,} characters)"
    print_table(title, headers, rows)


def whole_characters(corpus):
    """Byte-level vocabularies by default, against those with `whole_characters=False`."""
    from bpe import BPETrainer
    from subword import ByteLevelTokenizer, count_words
    from unigram import UnigramTrainer
    from wordpiece import WordPieceTrainer

    training, held_out = _parts(corpus.path)
    counts = count_words(iter(training), pre_tokenizer=ByteLevelTokenizer())
    trainers = {"BPE": BPETrainer, "WordPiece": WordPieceTrainer, "Unigram": UnigramTrainer}
    rows = []
    for name, trainer in trainers.items():
        for size in SIZES:
            whole = _tokens(trainer(vocab_size=size), counts, held_out)
            free = _tokens(trainer(vocab_size=size, whole_characters=False), counts, held_out)
            rows.append([name, f"{size:,}", f"{free:,}", f"{whole:,}", f"{whole / free - 1:+.2%}"])
    headers = ["trainer", "entries", "whole_characters=False", "default", "change"]
    print_table(f"Held-out tokens with whole characters, {corpus.name}", headers, rows)
