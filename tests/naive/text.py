"""Twins of the text pipeline. They share only the frozen character tables with the product."""

import functools
import re
import unicodedata
from collections import Counter

import numpy as np

from subword.pipeline import scanner
from subword.pipeline import unicode as ch

TABLE = ch.unicode_table()
COMPOSED = {(chr(a), chr(b)): chr(c) for a, b, c in ch.compositions().tolist()}


@functools.cache
def traits(c):
    return dict(zip(ch.TRAITS.names, TABLE.traits[TABLE.kinds[ord(c)]].tolist(), strict=True))


def has(c, flag):
    return bool(traits(c)["flags"] & flag)


def nfd(text):
    out = []
    for c in text:
        parts = TABLE.parts[traits(c)["first_part"] :][: traits(c)["part_count"]]
        for part in [*map(chr, parts)] or [c]:
            place, rank = len(out), traits(part)["combining"]
            while rank and place and traits(out[place - 1])["combining"] > rank:
                place -= 1
            out.insert(place, part)
    return "".join(out)


def nfc(text):
    out = []
    for c in nfd(text):
        starter = max((i for i, x in enumerate(out) if not traits(x)["combining"]), default=None)
        if starter is not None and (out[starter], c) in COMPOSED:
            between = out[starter + 1 :]
            if all(traits(x)["combining"] < traits(c)["combining"] for x in between):
                out[starter] = COMPOSED[out[starter], c]
                continue
        out.append(c)
    return "".join(out)


def lower(c):
    extra = traits(c)["lower_extra"]
    return chr(ord(c) + traits(c)["to_lower"]) + (chr(extra) if extra else "")


def cleaned(c):
    if c in "\x1c\x1d\x1e\x1f\u200b":
        return " "
    is_control = unicodedata.category(c) == "Cc" and not c.isspace()
    directs = c in "\u061c\u200e\u200f" or "\u202a" <= c <= "\u202e" or "\u2066" <= c <= "\u2069"
    return "" if is_control or directs or c in "\xad\u2060\ufeff" else c


def normalize(text, basic):
    strip = basic.do_lower_case if basic.strip_accents is None else basic.strip_accents
    if basic.clean_text is True:
        text = "".join(map(cleaned, text))
    if basic.nfc and not strip:
        text = nfc(text)
    if basic.clean_text == "bert":
        text = "".join(" " if has(c, ch.WHITESPACE) else c for c in text if not has(c, ch.DELETED))
    if basic.tokenize_chinese_chars:
        text = "".join(f" {c} " if has(c, ch.CJK) else c for c in text)
    if strip:
        text = "".join(c for c in nfd(text) if not has(c, ch.ACCENT))
    return "".join(map(lower, text)) if basic.do_lower_case else text


def find_added(text, patterns):
    """Pieces of text, with a 1-tuple for each match. `patterns` maps to (spelling, single_word)."""
    pieces, start, position = [], 0, 0
    while position < len(text):
        match = max((p for p in patterns if text.startswith(p, position)), key=len, default=None)
        if match is None:
            position += 1
            continue
        stop = position + len(match)
        neighbours = text[position - 1 : position] + text[stop : stop + 1]
        if not (patterns[match][1] and any(has(c, ch.WORDLIKE) for c in neighbours)):
            pieces += [text[start:position], (patterns[match][0],)]
            start = stop
        position = stop
    return [*pieces, text[start:]]


def bert_split(text):
    words = [""]
    for c in text:
        if has(c, ch.WHITESPACE):
            words.append("")
        elif has(c, ch.PUNCTUATION):
            words += [c, ""]
        else:
            words[-1] += c
    return [word for word in words if word]


def _class(flag):
    inside = np.concatenate(([0], TABLE.traits["flags"][TABLE.kinds] & flag != 0, [0]))
    edges = np.flatnonzero(np.diff(inside)).reshape(-1, 2).tolist()
    return "".join(f"\\U{start:08x}-\\U{stop - 1:08x}" for start, stop in edges)


L, M, N, S = map(_class, (ch.LETTER, ch.REGEX_MARK, ch.NUMBER, ch.WHITESPACE))
GPT2 = re.compile(
    f"'s|'t|'re|'ve|'m|'ll|'d| ?[{L}]+| ?[{N}]+| ?[^{S}{L}{N}]+|[{S}]+(?![^{S}])|[{S}]+"
)
QWEN35 = re.compile(
    f"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n{L}{N}]?[{L}{M}]+|[{N}]| ?[^{S}{L}{M}{N}]+[\r\n]*"
    f"|[{S}]*[\r\n]+|[{S}]+(?![^{S}])|[{S}]+"
)
VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]


def byte_level_split(text, splitter):
    if splitter.add_prefix_space and text and not text.startswith(" "):
        text = " " + text
    return [
        "".join(chr(b if b in VISIBLE else 256 + HIDDEN.index(b)) for b in word.encode())
        for word in {"gpt2": GPT2, "qwen35": QWEN35}[splitter.pattern].findall(text)
    ]


def words(text, pre_tokenizer, specials=()):
    """The words of a text; an added token comes as a 1-tuple."""
    found = []
    for piece in find_added(text, {token: (token, False) for token in specials}):
        if isinstance(piece, tuple):
            found.append(piece)
        elif hasattr(pre_tokenizer, "add_prefix_space"):
            found += byte_level_split(piece, pre_tokenizer)
        else:
            patterns = {
                normalize(w, pre_tokenizer): (w, not has(w[0], ch.CJK) and not has(w[-1], ch.CJK))
                for w in pre_tokenizer.never_split
            }
            for part in find_added(normalize(piece, pre_tokenizer), patterns):
                found += [part] if isinstance(part, tuple) else bert_split(part)
    return found


def spans(text, classes):
    """BERT's style of cuts: spaces are dropped, and each mark stands alone."""
    cut = {scanner.SPACES: "\n", scanner.MARKS: "\n{}\n"}
    return [
        *filter(None, "".join(cut.get(classes[ord(c)], "{}").format(c) for c in text).split("\n"))
    ]


def marks_lost(text):
    """Marks, and letters that end in one, from Cyrillic on."""
    return sum(
        has(c, ch.ACCENT) or (has(c, ch.LETTER) and len(nfd(c)) > 1 and has(nfd(c)[-1], ch.ACCENT))
        for c in text
        if c >= "\u0400"
    )


def count_words(texts, pre_tokenizer, specials=()):
    every = (word for text in texts for word in words(text, pre_tokenizer, specials))
    return Counter(word for word in every if isinstance(word, str))
