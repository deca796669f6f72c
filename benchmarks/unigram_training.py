"""Unigram training against SentencePiece: held-out tokens, boundary F1, time and memory.

For quality, both sides get the same text, already in NFKC and with single spaces, and normalise no
further. Both keep every character of the text and no other, have no byte fallback, and have the
same three special tokens.
"""

import io
import random
import string
import unicodedata
import warnings
from itertools import accumulate, pairwise

from balancing import STARTS
from racing import contender, print_table, race, report

_TRAINING_LINES, _HELD_OUT_LINES = 60_000, 12_000
_SPECIALS = ["<unk>", "<s>", "</s>"]
_THEIRS = {"SentencePiece Unigram": "unigram", "SentencePiece BPE": "bpe"}
_OBJECTIVES = ("length", "likelihood")
_HARD_SIZES = (1_000_000, 4_000_000)
_DISTINCT_WORDS = 2_000_000


def sentencepiece_model(lines, size, kind):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines),
        model_writer=(model := io.BytesIO()),
        model_type=kind,
        vocab_size=size,
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentence_length=1 << 20,
        minloglevel=2,
    )
    return model.getvalue()


def _splitters(lines, size):
    """The size used, and for each contender a function from texts to lists of pieces.

    An unknown piece is None. On a short text, all take the size that SentencePiece reaches.
    """
    from sentencepiece import SentencePieceProcessor

    from subword import MetaspaceTokenizer
    from unigram import UnigramTrainer

    def splitter(encode, piece_of):
        pieces = [None, *map(piece_of, range(1, size))]
        return lambda texts: [[pieces[id_] for id_ in ids] for ids in encode(texts)]

    def ours(objective):
        with warnings.catch_warnings(action="ignore"):
            tokenizer = UnigramTrainer(
                vocab_size=size,
                objective=objective,
                byte_fallback=False,
                initial_alphabet="",
                special_tokens=_SPECIALS,
                pre_tokenizer=MetaspaceTokenizer(normalization=None),
            ).train_from_iterator(lines)
        if len(tokenizer) != size:
            raise SystemExit(f"The text is too short for {size:,} entries.")
        return splitter(lambda t: tokenizer.encode_batch(t, False).tolist(), tokenizer.id_to_token)

    found = {}
    for name, kind in _THEIRS.items():
        model = SentencePieceProcessor(model_proto=sentencepiece_model(lines, size, kind))
        size = len(model)
        found[name] = splitter(model.encode, model.id_to_piece)
    return size, found | {objective: ours(objective) for objective in _OBJECTIVES}


def _lines(path):
    return path.read_text("utf-8").removesuffix("\n").split("\n")


def _training_and_held_out(lines):
    """The first 60,000 lines and the last 12,000; less of a short text."""
    held = min(_HELD_OUT_LINES, len(lines) // 6)
    parts = lines[: min(_TRAINING_LINES, len(lines) - held)], lines[-held:]
    return [
        [clean for line in part if (clean := " ".join(unicodedata.normalize("NFKC", line).split()))]
        for part in parts
    ]


def _tokens(splitters, lines):
    """Each contender's tokens, and its change against the better of SentencePiece's two."""
    tokens = {name: sum(map(len, split(lines))) for name, split in splitters.items()}
    best = min(tokens[name] for name in _THEIRS)
    return [f"{count:,} ({count / best - 1:+.2%})" for count in tokens.values()]


def _boundary_f1(split, gold):
    right = total = 0
    for pieces, boundaries in zip(split(gold.words), gold.boundaries, strict=True):
        if None not in pieces:
            found = set(accumulate(map(len, pieces[:-1]), initial=-len("▁"))) - {-1, 0}
            right, total = right + len(found & boundaries), total + len(found) + len(boundaries)
    return 2 * right / total


def quality(corpus, morphemes=None):
    from subword.analysis.metrics import Morphemes

    training, held_out = _training_and_held_out(_lines(corpus.path))
    gold = morphemes and Morphemes.read(morphemes)
    for wanted in (8_000, 32_000):
        size, splitters = _splitters(training, wanted)
        scores = [
            f"{_boundary_f1(split, gold):.3f}" if gold else "" for split in splitters.values()
        ]
        rows = zip(splitters, _tokens(splitters, held_out), scores, strict=True)
        headers = ["", "held-out tokens", "boundary F1"]
        print_table(f"Unigram at {size:,} entries, {corpus.name}", headers, rows)


def languages(corpus):
    """For multi.txt, whose languages begin at the lines in STARTS. Other texts are passed over."""
    if corpus.name != "multi.txt":
        return
    lines, headers = _lines(corpus.path), ["held-out tokens", *_THEIRS, *_OBJECTIVES]
    parts = {
        name: _training_and_held_out(lines[start:stop])
        for name, (start, stop) in zip(STARTS, pairwise([*STARTS.values(), None]), strict=True)
    }
    rows = []
    for name, (text, held) in parts.items():
        size, splitters = _splitters(text, 8_000)
        rows.append([f"{name}, {size:,} entries", *_tokens(splitters, held)])
    print_table(f"A vocabulary for each language of {corpus.name}", headers, rows)
    size, shared = _splitters([line for text, _ in parts.values() for line in text], 32_000)
    rows = [[name, *_tokens(shared, held)] for name, (_, held) in parts.items()]
    print_table(f"{size:,} entries for all the languages of {corpus.name}", headers, rows)


def train_sentencepiece(path, size):
    """With its defaults, but for a size that the sample for warming up can reach too."""
    import sentencepiece

    options = {"vocab_size": size, "hard_vocab_limit": False, "minloglevel": 2}
    train = sentencepiece.SentencePieceTrainer.train
    return lambda: train(input=path, model_writer=io.BytesIO(), **options), None


def _ours(name, corpus, size, **options):
    return contender(name, "train_subword", corpus, size=size, algorithm="unigram", **options)


def speed(corpus):
    """SentencePiece takes over a minute on 100 MB, so it runs once."""
    ours = race([_ours(f"subword, {name}", corpus, 30_000, objective=name) for name in _OBJECTIVES])
    theirs = contender("SentencePiece", "unigram_training:train_sentencepiece", corpus, size=30_000)
    report(f"Train Unigram, {corpus.name}", [ours[0], *race([theirs], rounds=1)])
    report(f"Train Unigram for likelihood, {corpus.name}", [ours[1], theirs])


def growth(corpus):
    """Four times the input should take about four times as long. Then memory, for many words."""
    rng = random.Random(0)

    def letters(count):
        return "".join(rng.choices(string.ascii_lowercase, k=count))

    def words(size):
        return "\n".join(" ".join(letters(9) for _ in range(10)) for _ in range(size // 100))

    def trained(text, rounds, **options):
        (path := corpus.scratch / "hard.txt").write_text(text)
        return race([_ours("", corpus.other(path, corpus.sample), 8000, **options)], rounds)[0]

    texts = {
        "One huge word": letters,
        "All-distinct words": words,
        "One repeated letter": lambda size: "a" * size,
    }
    rows = [
        [name, *(f"{trained(make(n), 3, max_word_length=None).median():.2f}" for n in _HARD_SIZES)]
        for name, make in texts.items()
    ]
    print_table("Train Unigram on hard input", ["", "1 MB, s", "4 MB, s"], rows)
    few, many = (trained(words(10 * count), 1) for count in (1000, _DISTINCT_WORDS))
    each = (many.megabytes - few.megabytes) * 1e6 / _DISTINCT_WORDS
    print_table(
        f"Train Unigram on {_DISTINCT_WORDS:,} distinct words of nine letters",
        ["seconds", "peak MB", "bytes per word"],
        [[f"{many.median():.1f}", f"{many.megabytes:,.0f}", f"{each:.0f}"]],
    )
