"""Twins of the steps' kernels, on plain strings."""

import base64
import struct
from itertools import groupby, pairwise

import regex

from subword.pipeline import scanner
from subword.pipeline import unicode as ch
from tests.naive.text import TABLE, has, nfc, nfd, traits


def nfkd(text):
    def parts(c):
        first = traits(c)["first_part"] + traits(c)["part_count"]
        return "".join(map(chr, TABLE.parts[first:][: traits(c)["compatible_count"]])) or c

    return nfd("".join(map(parts, text)))


def nfkc(text):
    return nfc(nfkd(text))


def strip_accents(text):
    return "".join(c for c in text if not has(c, ch.MARK))


def precompiled(text, charsmap):
    data = base64.b64decode(charsmap)
    (size,) = struct.unpack_from("<I", data)

    def unit(position):
        return struct.unpack_from("<I", data, 4 + 4 * position)[0]

    def offset(position):
        return (unit(position) >> 10) * (256 if unit(position) & 512 else 1)

    def replacement(piece):
        position = offset(0)
        for byte in piece.encode().partition(b"\0")[0]:
            position ^= byte
            if unit(position) & 0x800000FF != byte:
                return None
            is_key, position = unit(position) & 256, position ^ offset(position)
            if is_key:
                start = 4 + size + (unit(position) & 0x7FFFFFFF)
                return data[start : data.index(0, start)].decode()
        return None

    out = []
    for cluster in regex.findall(r"\X", text):
        whole = replacement(cluster) if len(cluster.encode()) < 6 else None
        singly = (c if (found := replacement(c)) is None else found for c in cluster)
        out += singly if whole is None else [whole]
    return "".join(out)


def split(text, pattern, behavior, invert=False):
    pieces, position = [], 0
    for match in regex.finditer(pattern, text):
        pieces += [(text[position : match.start()], invert), (match[0], not invert)]
        position = match.end()
    pieces = [piece for piece in [*pieces, (text[position:], invert)] if piece[0]]
    if behavior == "Removed":
        return [piece for piece, is_delimiter in pieces if not is_delimiter]
    if behavior == "Contiguous":
        return ["".join(p for p, _ in run) for _, run in groupby(pieces, lambda piece: piece[1])]
    joined = {"MergedWithPrevious": (False, True), "MergedWithNext": (True, False)}.get(behavior)
    words = [piece for piece, _ in pieces[:1]]
    for (_, was), (piece, now) in pairwise(pieces):
        words[-1:] = [words[-1] + piece] if (was, now) == joined else [words[-1], piece]
    return words


def metaspace(text):
    text = text.replace(" ", "▁")
    return split(text if text[:1] in "▁" else "▁" + text, "▁", "MergedWithNext")


def spans_with_spaces(text, classes, style, guarded):
    """`guarded` holds the (before, after) around a space that is no cut."""
    spans = list(text[:1])
    for place in range(1, len(text)):
        before, now = (classes[ord(c)] for c in text[place - 1 : place + 1])
        if text[place] == " ":
            cuts = before != scanner.JOINS and text[place - 1 : place + 2 : 2] not in guarded
        else:
            cuts = (before, now) == (scanner.LETTERS, scanner.MARKS) or (
                (before, now, style) == (scanner.MARKS, scanner.LETTERS, scanner.KEEPS_SPACES)
            )
        spans[-1:] = [spans[-1], text[place]] if cuts else [spans[-1] + text[place]]
    return spans
