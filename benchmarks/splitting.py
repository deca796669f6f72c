"""Training BPE on the words of a named pattern, and of a user's own regex."""

from racing import contender, race, report
from speed import SIZE

# Neither of the users' patterns can match across a space, and neither is compiled.
_SPLITTERS = {
    "the default byte-level pattern": ("ByteLevelTokenizer", "qwen35"),
    "o200k": ("ByteLevelTokenizer", "o200k"),
    "a user's regex": ("PatternTokenizer", r"\w+|[^\w\s]+"),
    "a user's regex, in bytes": ("ByteLevelTokenizer", r" ?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+"),
}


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
