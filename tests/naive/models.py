"""Twins of the models, and of the encoder around them."""

from itertools import pairwise

from tests.naive import text as naive_text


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


def tokenize(text, tokenizer):
    model, tokens = tokenizer.blueprint.model.to_json(), []
    vocabulary, unknown = model["vocab"], model["unk_token"]
    prefix = model.get("continuing_subword_prefix") or ""
    for word in naive_text.words(text, tokenizer.pre_tokenizer, tokenizer.all_special_tokens):
        if isinstance(word, tuple):
            tokens += word
        elif model["type"] == "BPE":
            tokens += ranked_merges(word, vocabulary, model["merges"], prefix, unknown)
        elif model["type"] == "WordLevel":
            tokens.append(word if word in vocabulary else unknown)
        elif len(word) > model["max_input_chars_per_word"]:
            tokens.append(unknown)
        else:
            tokens += longest_match(word, vocabulary, prefix) or [unknown]
    return tokens
