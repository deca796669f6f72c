"""Random models and words, and what tokenizers makes of them."""

import json
import random

import numpy as np
import tokenizers

from bpe.model import BPEModel
from subword.encoding.engine.word_level import WordModel
from subword.encoding.vocabulary import Vocabulary
from subword.pipeline.chars import chars_of
from subword.pipeline.words import whole_texts
from unigram.model import UnigramModel
from wordpiece.model import WordPieceModel

LETTERS = "abé▁猫"
STRANGERS = "zñ犬🙂"


def words_of(texts):
    return whole_texts(chars_of(texts))


def rows_of(tokens, words):
    """For each word, its tokens as (id, start, stop)."""
    rows, starts = [[] for _ in words.ranges], words.ranges["start"].tolist()
    for id_, start, stop, word in tokens.tolist():
        rows[word].append((id_, start - starts[word], stop - starts[word]))
    return rows


def encoded(model, texts):
    words = words_of(texts)
    return rows_of(model.encode(words), words)


def sampled(model, texts, amount):
    """Each word's number is its key."""
    words = words_of(texts)
    return rows_of(model.sample(words, float(amount), np.arange(len(texts))), words)


def peer_of(model_json):
    return tokenizers.Tokenizer.from_str(json.dumps({"model": model_json}))


def encoded_by_peer(model_json, texts):
    peer = peer_of(model_json)
    found = map(peer.encode, texts)
    return [[(i, *span) for i, span in zip(e.ids, e.offsets, strict=True)] for e in found]


def random_words(rng, count, strangers=0.1):
    weights = [1] * len(LETTERS) + [strangers] * len(STRANGERS)
    lengths = rng.choices([0, 1, 2, 3, 5, 8, 15, 16, 17, 31, 32, 33, 63, 64, 65, 150], k=count)
    mixes = rng.choices([weights, weights, [9, 3, *[0.1] * 3, *[0] * 4]], k=count)
    return [
        "".join(rng.choices(LETTERS + STRANGERS, mix, k=length))
        for length, mix in zip(lengths, mixes, strict=True)
    ]


def _byte_tokens(rng):
    missing = rng.choice([None, None, 0x9F, 0xC3])
    return [f"<0x{byte:02X}>" for byte in range(256) if byte != missing]


def random_bpe(seed):
    """Merges in any order, some twice, and some of the unknown token or of bytes."""
    rng = random.Random(seed)
    fallback = rng.random() < 0.4
    prefix, suffix = (
        ("", "") if fallback else (rng.choice(["", "", "##"]), rng.choice(["", "</w>"]))
    )
    forms = [a + c + b for c in LETTERS for a in ("", prefix) for b in ("", suffix)]
    parts = [form for form in dict.fromkeys(forms) if rng.random() < 0.95]
    parts += rng.choice(
        [[], [], [""] * (not prefix + suffix), ["<unk>"], ["<0xE7>", "<0x8A>"] * fallback]
    )
    merges = []
    for _ in range(rng.choice([0, 10, 60, 200])):
        left, right = (parts[int(len(parts) * rng.random() ** 2)] for _ in "lr")
        if right.startswith(prefix) and not (suffix and left.endswith(suffix)):
            merges.append((left, right))
            parts.append(left + right[len(prefix) :])
    if rng.random() < 0.3:
        rng.shuffle(merges)
    spares = [f"<{number}>" for number in range(rng.choice([0, 0, 505, 1017]))]  # to raise the ids
    tokens = dict.fromkeys(["<unk>", *spares, *parts, "ab", "zz", *_byte_tokens(rng) * fallback])
    unknown, switches = rng.choice(["<unk>", "<unk>", None]), (rng.random() < 0.5, seed % 5 == 0)
    return BPEModel(Vocabulary(tokens), merges, unknown, prefix, *switches, fallback, suffix)


def random_unigram(seed):
    """Scores that often tie, or nearly, and some tokens twice."""
    rng = random.Random(seed)
    fallback, unknown = rng.random() < 0.5, rng.choice(["<unk>", "bb"])
    letters = LETTERS + "z" * (seed % 2)
    pieces = ["".join(rng.choices(letters, k=rng.randint(1, 4))) for _ in range(80)]
    pieces += ["".join(rng.choices("ab", k=rng.randint(5, 9))) for _ in range(40)]
    pieces += ["a" * rng.randint(5, 40) for _ in range(3)]
    tokens = [*LETTERS[seed % 3 :], *pieces, "", *_byte_tokens(rng) * fallback, unknown]
    values = rng.choice([[-1, -2, -3], [-10 * rng.random() for _ in range(4)], [25.0, 30.5]])
    return UnigramModel(Vocabulary(tokens), rng.choices(values, k=len(tokens)), unknown, fallback)


def random_wordpiece(seed):
    rng = random.Random(seed)
    prefix = rng.choice(["##", "##", "", "a", "猫猫"])
    pieces = [*LETTERS, *("".join(rng.choices(LETTERS, k=rng.randint(1, 5))) for _ in range(80))]
    forms = [mark + piece for piece in pieces for mark in ("", prefix) if rng.random() < 0.9]
    vocabulary = Vocabulary(dict.fromkeys(["<unk>", *forms]))
    return WordPieceModel(vocabulary, "<unk>", prefix, rng.choice([16, 100, 1000]))


def random_word_level(seed):
    rng = random.Random(seed)
    words = ("".join(rng.choices(LETTERS, k=rng.randint(1, 3))) for _ in range(80))
    return WordModel(Vocabulary(dict.fromkeys([*words, "<unk>"])), "<unk>")
