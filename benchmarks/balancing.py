"""One vocabulary for several languages, against tokenizers' ParityBpeTrainer."""

import time
import warnings

from contenders import SPECIALS, lines_of
from racing import print_table, ratios

SIZE = 32_000
# The line at which each language of multi.txt starts.
STARTS = {
    "en": 0, "de": 14243, "it": 26434, "ru": 38823, "el": 48450, "tr": 56459, "ar": 70126,
    "hi": 75727, "ko": 81528, "ja": 96164, "vi": 107091, "zh": 119111, "th": 135211,
}  # fmt: skip
_STEERING_LINES = 1000


def _parts(corpus, starts):
    with corpus.path.open("rb") as file:
        lines = file.readlines()
    paths = {name: corpus.scratch / f"language-{name}.txt" for name in starts}
    for name, stop in zip(starts, [*list(starts.values())[1:], None], strict=True):
        paths[name].write_bytes(b"".join(lines[starts[name] : stop]))
    return paths


def _trainers(size):
    from bpe import BPETrainer
    from subword import BasicTokenizer, ByteLevelTokenizer
    from unigram import UnigramTrainer
    from wordpiece import WordPieceTrainer

    return {
        "BPE": BPETrainer(vocab_size=size, pre_tokenizer=ByteLevelTokenizer(pattern="o200k")),
        "Unigram": UnigramTrainer(vocab_size=size),
        "WordPiece": WordPieceTrainer(
            vocab_size=size,
            pre_tokenizer=BasicTokenizer(do_lower_case=False),
            max_word_length=None,
        ),
    }


def _parity_bpe(paths, steering, like, folder):
    """With the splitting, the alphabet and the number of merges of our tokenizer `like`."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    like.save_pretrained(folder)
    theirs, alphabet = Tokenizer(models.BPE()), pre_tokenizers.ByteLevel.alphabet()
    theirs.pre_tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).pre_tokenizer
    trainer = trainers.ParityBpeTrainer(
        num_merges=len(like) - len(alphabet) - len(SPECIALS),
        min_frequency=2,
        initial_alphabet=alphabet,
        special_tokens=SPECIALS,
        show_progress=False,
    )
    texts = [iter(lines_of(path)) for path in paths.values()]
    trainer.train_from_iterator(theirs, texts, [iter(steering[name]) for name in paths])
    return theirs


def _timed(work, *arguments, **options):
    began, used = time.perf_counter(), time.process_time()
    return work(*arguments, **options), time.perf_counter() - began, time.process_time() - used


def _row(name, tokenizer, seconds, cpu_seconds, unseen):
    batches = (tokenizer.encode_batch(lines, add_special_tokens=False) for lines in unseen)
    tokens = [sum(map(len, batch)) for batch in batches]
    spread = f"{max(tokens) / min(tokens):.3f}"
    return [name, spread, f"{sum(tokens):,}", f"{seconds:.1f}", f"{cpu_seconds:.1f}"]


def balancing(corpus, parallel, starts=STARTS, size=SIZE, peer=True):
    """`parallel` has a file for each language. Its first lines steer, and the rest measure."""
    from subword import Corpus

    lines = {path.stem: lines_of(path) for path in parallel if path.stem in starts}
    steering = {name: text[:_STEERING_LINES] for name, text in lines.items()}
    unseen = [text[_STEERING_LINES:] for text in lines.values()]
    paths = _parts(corpus, starts)
    # The peer and the measured texts get lines without their ends, so we learn none either.
    corpora = {name: Corpus(path, documents="lines") for name, path in paths.items()}
    together = Corpus(list(paths.values()), documents="lines")
    rows, balanced = [], {}
    with warnings.catch_warnings(action="ignore"):
        for name, trainer in _trainers(size).items():
            trainer.train_balanced(dict.fromkeys("ab", corpus.sample), alpha=0.5)  # compiles
            plain = _timed(trainer.train, together)
            balanced[name] = _timed(trainer.train_balanced, corpora, parallel=steering)
            rows.append(_row(name, *plain, unseen))
            rows.append(_row(f"{name}, balanced", *balanced[name], unseen))
    title = f"Balance {len(paths)} languages in {size:,} entries, {corpus.name}"
    if peer:
        ours, seconds, _ = balanced["BPE"]
        theirs = _timed(_parity_bpe, paths, steering, ours, corpus.scratch / "balanced")
        ratios.append((title, "tokenizers 0.23", theirs[1] / seconds))
        rows.append(_row(f"ParityBpeTrainer ({ratios[-1][2]:.3g}× our time)", *theirs, unseen))
    print_table(title, ["", "dearest over cheapest", "tokens", "seconds", "CPU seconds"], rows)
