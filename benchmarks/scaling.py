"""How time and memory grow: with the vocabulary, with the corpus, and on hard input."""

import random
import shutil
import string

from racing import contender, print_table, process, race, spread
from speed import BERT, SUBWORD, model_file

ALGORITHMS = ("bpe", "wordpiece")
_DISTINCT_WORDS = 10_000_000


def _both(corpus, size, **options):
    runners = [
        contender(a, "train_subword", corpus, size=size, algorithm=a, **options) for a in ALGORITHMS
    ]
    return race(runners, rounds=3)


def growth(corpus):
    rows = [
        [f"{size:,}", *(spread(runner.times()) for runner in _both(corpus, size, min_frequency=1))]
        for size in (8_000, 30_000, 100_000, 250_000)
    ]
    title = f"Training time by vocabulary size, min_frequency=1, {corpus.name}"
    print_table(title, ["entries", "BPE, s", "WordPiece, s"], rows)


def hard_input(corpus):
    """Four times the input should take about four times as long, not sixteen."""
    rng = random.Random(0)

    def letters(count):
        return "".join(rng.choices(string.ascii_lowercase, k=count))

    texts = {
        "One huge word": letters,
        "All-distinct words": lambda size: " ".join(letters(9) for _ in range(size // 10)),
        "One repeated letter": lambda size: "a" * size,
    }
    rows = []
    for name, make in texts.items():
        times = []
        for size in (1_000_000, 4_000_000):
            (path := corpus.scratch / "hard.txt").write_text(make(size))
            runners = _both(corpus.other(path, sample=corpus.sample), 8000, max_word_length=None)
            options = {"model": model_file("openai-community/gpt2"), "form": "file"}
            runners += race(
                [
                    contender(
                        "", "encode_subword", corpus.other(path, sample=corpus.sample), **options
                    )
                ],
                3,
            )
            times.append([runner.median() for runner in runners])
        rows.append(_growth_row(name, times))
    print_table(
        "Hard input: seconds for 1 MB → 4 MB",
        ["", "train BPE", "train WordPiece", "encode, GPT-2"],
        rows,
    )
    _tied_pairs(corpus)


def _tied_pairs(corpus):
    """Likelihood's worst case: each merge changes the score of every other pair, and all tie."""

    def letter(number):
        return chr(0x40000 + number)  # unassigned, so nothing changes or splits it

    shapes = {
        "All share a letter": lambda number, side: "a" + letter(number),
        "None shares a letter": lambda number, side: letter(2 * number) + letter(2 * number + 1),
        "Each letter with each": lambda number, side: "".join(map(letter, divmod(number, side))),
    }
    rows = []
    for name, word in shapes.items():
        times = []
        for side in (100, 200):
            text = "".join(word(number, side) + " " for number in range(side**2))
            (path := corpus.scratch / "tied.txt").write_text(2 * text, encoding="utf-8")
            runners = _both(corpus.other(path, sample=corpus.sample), 6 * side**2)
            times.append([runner.median() for runner in runners])
        rows.append(_growth_row(name, times))
    print_table("Tied pairs: seconds for 10,000 → 40,000", ["", "BPE", "WordPiece"], rows)


def _growth_row(name, times):
    return [name, *(f"{small:.2f} → {large:.2f}" for small, large in zip(*times, strict=True))]


def _commands(path, scratch):
    return [
        process("train", [SUBWORD, "train", path, "-o", scratch / "out"]),
        process("encode -o", [SUBWORD, "encode", model_file(BERT), path, "-o", scratch / "data"]),
    ]


def memory(corpus):
    with (copies := corpus.scratch / "ten.txt").open("wb") as out:
        for _ in range(10):
            with corpus.path.open("rb") as file:
                shutil.copyfileobj(file, out)
    once, ten = _commands(corpus.path, corpus.scratch), _commands(copies, corpus.scratch)
    for runner in once:
        runner.run()
    race(once + ten, rounds=3)
    rows = [
        [f"`subword {a.name}`", *(f"{r.median():.2f} s, {r.megabytes:.0f} MB" for r in (a, b))]
        for a, b in zip(once, ten, strict=True)
    ]
    print_table(f"Ten copies of {corpus.name}", ["", "once", "ten times"], rows)
    copies.unlink()


def distinct_words(corpus):
    """Words of 6 to 12 letters: a number in base 26, after a random start."""
    rng, alphabet = random.Random(0), string.ascii_lowercase
    starts = ["".join(rng.choices(alphabet, k=rng.randint(1, 7))) for _ in range(99_991)]
    with (path := corpus.scratch / "distinct.txt").open("w") as file:
        for number in range(_DISTINCT_WORDS):
            end = "".join(alphabet[number // 26**place % 26] for place in range(5))
            file.write(starts[number % len(starts)] + end + ("\n" if number % 10 == 9 else " "))
    rows = []
    for name, arguments in {
        "count": ["count", "-o", corpus.scratch / "a.counts"],
        "train --algorithm bpe": ["train", "--algorithm", "bpe", "-o", corpus.scratch / "out"],
        "train": ["train", "-o", corpus.scratch / "out"],
    }.items():
        process("", [SUBWORD, *arguments, corpus.sample]).run()
        small, large = race(
            [process("", [SUBWORD, *arguments, text]) for text in (corpus.sample, path)], 1
        )
        each = (large.megabytes - small.megabytes) * 1e6 / _DISTINCT_WORDS
        rows.append(
            [f"`subword {name}`", f"{large.median():.1f}", f"{large.megabytes:,.0f}", f"{each:.0f}"]
        )
    print_table("Ten million distinct words", ["", "seconds", "peak MB", "bytes per word"], rows)
