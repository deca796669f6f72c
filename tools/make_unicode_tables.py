"""Write subword/pipeline/unicode.npz by asking tokenizers 0.23 about every code point.

Its categories are those of Unicode 8, its normalisation those of Unicode 9 and its case and
regex tables are newer than Python's, so no library gives the same answers. Grapheme
clusters come from the `regex` module. Takes about two minutes:

    python tools/make_unicode_tables.py
"""

import unicodedata
from pathlib import Path

import numpy as np
import regex
import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

from subword.pipeline import unicode as ch

NFD = normalizers.NFD().normalize_str
NFC = normalizers.NFC().normalize_str
NFKD = normalizers.NFKD().normalize_str
HANGUL = range(0xAC00, 0xD7A4)
CLUSTERS = {
    ch.CONTROL: r"[\p{GCB=Control}\r\n]",
    ch.PREPENDS: r"\p{GCB=Prepend}",
    ch.JOINER: r"\p{GCB=ZWJ}",
    ch.LINKER: r"(?=\p{GCB=Extend})\p{InCB=Linker}",
    ch.EXTENDS: r"\p{GCB=Extend}",
    ch.SPACING: r"\p{GCB=SpacingMark}",
    ch.PICTURE: r"\p{Extended_Pictographic}",
    ch.CONSONANT: r"\p{InCB=Consonant}",
}
CLUSTER = regex.compile("|".join(f"({pattern})" for pattern in CLUSTERS.values()))


def cluster_of(c):
    match = CLUSTER.match(c)
    return list(CLUSTERS)[match.lastindex - 1] if match else ch.OTHER


def bert_step(name):
    off = dict.fromkeys(["clean_text", "handle_chinese_chars", "strip_accents", "lowercase"], False)
    return normalizers.BertNormalizer(**off | {name: True}).normalize_str


def matches(pattern):
    split = pre_tokenizers.Split(Regex(pattern), "removed").pre_tokenize_str
    return lambda c: not split(c)


def flag_tests():
    clean, pad, strip = map(bert_step, ["clean_text", "handle_chinese_chars", "strip_accents"])
    split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
    strip_marks = normalizers.StripAccents().normalize_str
    split_digits = pre_tokenizers.Digits().pre_tokenize_str
    bounded = Tokenizer(models.WordLevel({"?": 0}, "?"))
    bounded.add_tokens([AddedToken("probe", single_word=True)])
    return {
        ch.DELETED: lambda c: not clean(c),
        ch.WHITESPACE: lambda c: not split(c),
        ch.CJK: lambda c: pad(c) != c,
        ch.PUNCTUATION: lambda c: len(split(f"a{c}a")) == 3,
        ch.ACCENT: lambda c: NFD(c) == c and not strip(c),
        ch.WORDLIKE: lambda c: 1 not in bounded.encode(c + "probe").ids,
        ch.MARK: lambda c: not strip_marks(c),
        ch.DIGIT: lambda c: len(split_digits(f"a{c}")) == 2,
        ch.UPPER: matches(r"[\p{Lu}\p{Lt}]"),
        ch.LOWER: matches(r"\p{Ll}"),
        ch.REGEX_MARK: matches(r"\p{M}"),
        ch.UNASSIGNED: matches(r"\p{Cn}"),
        ch.LETTER: matches(r"\p{L}"),
        ch.NUMBER: matches(r"\p{N}"),
    }


def combining_class(c):
    """Python knows the classes, which never change; tokenizers knows fewer characters."""
    reordered = any(NFD(text) != text for text in ("\u0345" + c, c + "\u0334"))
    return unicodedata.combining(c) if NFD(c) == c and reordered else 0


def composed_from(c):
    if ord(c) in HANGUL:
        jamo = NFD(c)
        return NFC(jamo[:-1]) + jamo[-1]
    parts = unicodedata.decomposition(c).split()
    if len(parts) != 2 or parts[0].startswith("<"):
        return None
    pair = "".join(chr(int(part, 16)) for part in parts)
    return pair if NFC(pair) == c else None


def main():
    if not tokenizers.__version__.startswith("0.23."):
        raise SystemExit("The tables follow tokenizers 0.23: install that version.")
    every = [chr(code) for code in range(ch.CODE_POINTS) if not 0xD800 <= code < 0xE000]
    compositions = [[*map(ord, pair), ord(c)] for c in every if (pair := composed_from(c))]
    seconds = {second for _, second, _ in compositions}
    tests, lower_case = flag_tests(), bert_step("lowercase")
    kinds, pool = {(0,) * len(ch.TRAITS): 0}, []
    index = np.zeros(ch.CODE_POINTS, np.uint16)
    for c in every:
        flags = sum(flag for flag, test in tests.items() if test(c))
        flags |= ch.COMPOSES if ord(c) in seconds else 0
        parts = [] if NFD(c) == c else [*map(ord, NFD(c))]
        lower, extra, *_ = *map(ord, lower_case(c)), 0
        compatible = [] if NFKD(c) == NFD(c) else [*map(ord, NFKD(c))]
        start = len(pool) if parts or compatible else 0
        kind = (flags, combining_class(c), cluster_of(c), len(parts), len(compatible), extra)
        kind += (start, lower - ord(c))
        index[ord(c)] = kinds.setdefault(kind, len(kinds))
        pool += parts + compatible
    np.savez_compressed(
        Path(ch.__file__).with_name("unicode.npz"),
        index=index,
        traits=np.array(list(kinds), ch.TRAITS),
        parts=np.array(pool, np.int32),
        compositions=np.array(compositions, np.int32),
    )


if __name__ == "__main__":
    main()
