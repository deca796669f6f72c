"""Twins of the models, and of the encoder around them."""

import math
import re
from itertools import count, groupby, pairwise

from tests.naive import text as naive_text
from unigram.parsing import parsed_score


def longest_match(word, vocabulary, prefix, inner=False):
    """The pieces, or None if some position has no match."""
    pieces = []
    while word:
        mark = prefix if inner or pieces else ""
        length = max(
            (n for n in range(1, len(word) + 1) if mark + word[:n] in vocabulary), default=0
        )
        if not length:
            return None
        pieces.append(mark + word[:length])
        word = word[length:]
    return pieces


def ranked_merges(word, vocabulary, merges, prefix, unknown):
    ranks = {tuple(pair): rank for rank, pair in enumerate(merges)}
    pieces = [word[0], *(prefix + c for c in word[1:])]
    pieces = [piece if piece in vocabulary else unknown for piece in pieces]
    while found := [(ranks[pair], i) for i, pair in enumerate(pairwise(pieces)) if pair in ranks]:
        i = min(found)[1]
        pieces[i : i + 2] = [pieces[i] + pieces[i + 1][len(prefix) :]]
    return pieces


def draws(key):
    """The numbers in [0, 1) of a SplitMix64 stream, from its second."""
    for counter in count(2):
        value = (key + counter * 0x9E3779B97F4A7C15) % 2**64
        value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        value = (value ^ value >> 27) * 0x94D049BB133111EB % 2**64
        yield (value ^ value >> 31) % 2**53 / 2**53


def in_bytes(text, model):
    """The tokens of the text's bytes, or None if the model cannot fall back on them all."""
    tokens = [f"<0x{byte:02X}>" for byte in text.encode()]
    return tokens if model.byte_fallback and set(tokens) <= model.vocabulary.ids.keys() else None


def bpe_symbols(word, model):
    symbols, waiting = [], []
    for place, character in enumerate(word):
        symbol = model.prefix * (place > 0) + character + model.suffix * (place == len(word) - 1)
        if symbol in model.vocabulary.ids:
            symbols, waiting = [*symbols, *waiting, symbol], []
        elif tokens := in_bytes(character, model):
            symbols += tokens
        elif model.unk_token is not None:
            symbols, waiting = symbols + waiting * (not model.fuse_unk), [model.unk_token]
    return symbols + waiting


def bpe_ids(word, model, dropout=0, key=0):
    ids, random = model.vocabulary.ids, draws(key)
    if model.ignore_merges and not dropout and word and word in ids:
        return [ids[word]]
    ranks, pieces = {pair: rank for rank, pair in enumerate(model.merges)}, bpe_symbols(word, model)
    while True:
        fitting = sorted(
            (ranks[pair], i) for i, pair in enumerate(pairwise(pieces)) if pair in ranks
        )
        i = next((i for _, i in fitting if next(random) >= dropout), None)
        if i is None:
            return [ids[piece] for piece in pieces]
        pieces[i : i + 2] = [pieces[i] + pieces[i + 1][len(model.prefix) :]]


def all_splits(word, tokens):
    if not word:
        return [[]]
    firsts = [token for token in tokens if word.startswith(token)]
    return [[first, *rest] for first in firsts for rest in all_splits(word[len(first) :], tokens)]


def unigram_ids(word, model, alpha=None, key=0):
    """The best split or, with `alpha`, a drawn one."""
    ids, scores, random = (
        model.vocabulary.ids,
        list(map(parsed_score, model.scores.tolist())),
        draws(key),
    )
    matching = ids.keys()
    if alpha is not None and model.byte_fallback:
        matching -= {f"<0x{byte:02X}>" for byte in range(256)}
    totals, splits = [0.0] + [-math.inf] * len(word), [[]] * (len(word) + 1)
    for start in range(len(word)):
        for stop in range(start + 1, len(word) + 1):
            piece = word[start:stop]
            if piece not in matching and len(piece) > 1:
                continue
            score = scores[ids[piece]] if piece in ids else min(scores) - 10
            offer, held = totals[start] + (score if alpha is None else alpha * score), totals[stop]
            totals[stop] = top = max(offer, held)
            if alpha is not None:
                totals[stop] += math.log(math.exp(offer - top) + math.exp(held - top))
            if offer > held if alpha is None else next(random) < math.exp(offer - totals[stop]):
                splits[stop] = [*splits[start], piece]
    tokens = []
    for is_unknown, run in groupby(splits[-1], lambda p: p not in ids or p == model.unk_token):
        if not is_unknown:
            tokens += run
        elif (text := "".join(run)) in matching:
            tokens.append(text)
        else:
            tokens += in_bytes(text, model) or [model.unk_token]
    return [ids[token] for token in tokens]


def tokenize(text, tokenizer):
    model, tokens = tokenizer.blueprint.model.to_json(), []
    vocabulary, unknown = model["vocab"], model["unk_token"]
    prefix = model.get("continuing_subword_prefix") or ""
    for token in tokenizer.blueprint.added:
        if token.lstrip:
            text = re.sub(f"[{naive_text.S}]+(?={re.escape(token.content)})", "", text)
    for word in naive_text.words(text, tokenizer.pre_tokenizer, tokenizer.all_special_tokens):
        if isinstance(word, tuple):
            tokens += word
        elif model["type"] == "BPE":
            tokens += ranked_merges(word, vocabulary, model["merges"], prefix, unknown)
        elif model["type"] == "WordLevel":
            tokens.append(word if word in vocabulary else unknown)
        else:
            length = tokenizer.blueprint.stretch_length or len(word)
            for stretch in (word[start : start + length] for start in range(0, len(word), length)):
                fits = len(stretch) <= model["max_input_chars_per_word"]
                tokens += (fits and longest_match(stretch, vocabulary, prefix)) or [unknown]
    return tokens
