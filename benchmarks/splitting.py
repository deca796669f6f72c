"""Ways to split: training BPE on the words of each, and the tokens that source code needs."""

import io

from racing import contender, print_table, race, report
from speed import SIZE

# Neither of the users' patterns can match across a space, and neither is compiled.
_SPLITTERS = {
    "the default byte-level pattern": ("ByteLevelTokenizer", "qwen35"),
    "clean": ("ByteLevelTokenizer", "clean"),
    "o200k": ("ByteLevelTokenizer", "o200k"),
    "a user's regex": ("PatternTokenizer", r"\w+|[^\w\s]+"),
    "a user's regex, in bytes": ("ByteLevelTokenizer", r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+"),
}
_SPECIALS = ["<unk>", "<s>", "</s>"]
_HELD_OUT_EVERY = 6


def train(path, size, kind, pattern):
    import subword
    from bpe import BPETrainer

    splitter = getattr(subword, kind)(pattern=pattern)
    return lambda: BPETrainer(vocab_size=size, pre_tokenizer=splitter).train(path), None


def patterns(corpus):
    """gigabpe takes no pattern, so it has its own byte-level splitting, its fastest."""
    runners = [
        contender("subword", "splitting:train", corpus, size=SIZE, kind=kind, pattern=pattern)
        for kind, pattern in _SPLITTERS.values()
    ]
    *ours, gigabpe = race([*runners, contender("gigabpe", "train_gigabpe", corpus, size=SIZE)])
    for name, runner in zip(_SPLITTERS, ours, strict=True):
        report(f"Train BPE with {name}, {corpus.name}", [runner, gigabpe])


def _sentencepiece_tokens(training, held_out, size):
    import sentencepiece

    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(training),
        model_writer=(model := io.BytesIO()),
        model_type="bpe",
        vocab_size=size,
        split_digits=True,
        allow_whitespace_only_pieces=True,
        remove_extra_whitespaces=False,
        normalization_rule_name="identity",
        byte_fallback=True,
        max_sentence_length=1 << 30,
        minloglevel=2,
    )
    encode = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode
    return sum(map(len, encode(held_out)))


def _our_tokens(training, held_out, size, **options):
    from bpe import BPETrainer
    from subword import MetaspaceTokenizer

    splitter = MetaspaceTokenizer(None, digits=1, **options)
    trainer = BPETrainer(vocab_size=size, pre_tokenizer=splitter, special_tokens=_SPECIALS)
    tokenizer = trainer.train_from_iterator(training)
    return len(tokenizer.encode_batch(held_out, False, split_special_tokens=True).ids)


def code(folder):
    """Every sixth file is held out. Both sides get the same strings, and have the same entries to
    spend: three special tokens, the 256 bytes, and what they learn."""
    files = [path.read_text("utf-8", "replace") for path in sorted(folder.rglob("*.py"))]
    held_out = files[::_HELD_OUT_EVERY]
    training = [text for number, text in enumerate(files) if number % _HELD_OUT_EVERY]
    forms = {
        "whole files": [training, held_out],
        "lines, without their ends": [
            [line for text in part for line in text.split("\n") if line]
            for part in (training, held_out)
        ],
    }
    rows = []
    for form, texts in forms.items():
        for size in (8_000, 16_000):
            theirs = _sentencepiece_tokens(*texts, size)
            ours = [_our_tokens(*texts, size, space_runs=runs) for runs in (True, False)]
            changes = (f"{tokens / theirs - 1:+.1%}" for tokens in ours)
            rows.append([form, f"{size:,}", f"{theirs:,}", *changes])
    headers = ["texts", "entries", "SentencePiece's BPE", "subword", "space_runs=False"]
    print_table(f"Held-out tokens of source code, {folder.name}", headers, rows)
