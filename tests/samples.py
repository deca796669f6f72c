"""Texts for the tests: the corpora, and seeded generators."""

import functools
import random
import warnings
from contextlib import contextmanager
from pathlib import Path

from subword import SubwordWarning

ROOT = Path(__file__).parent.parent
ENGLISH, ITALIAN, CHINESE = CORPORA = sorted((ROOT / "corpora").glob("*.txt"))
BERTS = [f"google-bert/bert-base-{name}" for name in ("uncased", "cased", "multilingual-cased")]
GPT2, ROBERTA = "openai-community/gpt2", "FacebookAI/roberta-base"
HUGS = {"hug": 10, "pug": 5, "pun": 12, "bun": 4, "hugs": 5}
THREE_SENTENCES = ["我喜欢机器学习", "机器学习可以解决分类问题", "我正在学习自然语言处理"]
EVERY_CHARACTER = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]

# Whatever has a rule of its own somewhere in the pipeline.
AWKWARD = [
    *" " * 12,
    *"\t\n\r\x0b\x0c\x00\x1c\x85\xa0\u2003\u2028\u3000\u200b\u200d\ufeff\ufffd\ue000\xad",
    *"abcdexyzABC019_.,;!?'\"()[]<>|+=#-", "  ", "    ",
    "'s", "'ll", "'re", "n't", "the", "The", "ing",
    *"éÉñüİıßΣςǅ\u0301\u0323\u0327\u0338\u0345\u0344≠≮\u037e\u0387\u1fef\u2329‿—…、。",
    *"東京去用我\uf900\U00020000\U0002b820ガカ한글\u1112\u1161\u11abйёकिं़ก่ำ٣²😀\U0001d160\U0001d165\u302e",
    "[MASK]", "[SEP]", "[mask]", "[UNK]", "<mask>", "<s>", "</s>", "<|endoftext|>",
    "C++", "c++", "東京", "New York", "U.S.", "awb", "strawberries", "a;b", "internationalization",
]  # fmt: skip
NEVER_SPLIT = ["C++", "東京", "New York", "U.S.", "awb", "a;b", "[unused7]"]


@functools.cache
def lines_of(path):
    return [line for line in path.read_text(encoding="utf-8").split("\n") if line.strip()]


def awkward_texts(seed, count=300, longest=40):
    rng = random.Random(seed)
    return ["".join(rng.choices(AWKWARD, k=rng.randint(0, longest))) for _ in range(count)]


def letter_counts(seed):
    """A small corpus with runs and tied pairs."""
    rng = random.Random(seed)
    letters = "abcdefgh"[: rng.choice([1, 2, 3, 5, 8])]
    weights = rng.choice([[1], [1, 2, 3], [2], [1, 1, 1, 5, 40, 1000], [7, 2**33]])
    return {
        "".join(
            rng.choice(letters) * rng.choice([1, 1, 1, 2, 4]) for _ in range(rng.randint(1, 7))
        ): (rng.choice(weights))
        for _ in range(rng.randint(1, 60))
    }


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SubwordWarning)
        yield


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}
