"""Patterns for fancy_regex, the engine of tiktoken. tokenizer.json's own is Oniguruma."""

import re
from collections.abc import Iterator

from subword.errors import InputError
from subword.pipeline.presets import TIKTOKEN_CL100K
from subword.pipeline.splitters.named import NAMED

_ELEMENT = re.compile(r"\\[pPx]\{[^}]*\}|\\.|\[\^|\[:|\{[\d,]+\}[+?]?|--|~~|.", re.DOTALL)
# The elements that the two read differently, and those that only Oniguruma is sure to take.
_DIFFERENT = re.compile(r"\\[wWbBZ<>]|\[:|\{[\d,]+\}\+|\{\d+\}\?|--|~~")
_ONLY_ONIGURUMA = re.compile(r"\\[hHe]|\{,\d+\}\??")
_ENDS_OF_TEXT = {"^": r"\A", "$": r"\z"}  # to Oniguruma, those signs are the ends of a line


def _elements(source: str) -> Iterator[tuple[str, bool]]:
    """Each element, and whether it is an end such as `$`, which it is not within brackets."""
    depth = 0
    for element in _ELEMENT.findall(source):
        if element in ("[", "[^"):
            depth += 1
        elif element == "]" and depth:
            depth -= 1
        yield element, not depth and element in _ENDS_OF_TEXT


def for_oniguruma(source: str) -> str:
    """A pattern of fancy_regex, as tokenizer.json must spell it."""
    if source == TIKTOKEN_CL100K:
        return NAMED["cl100k"].source
    respelt = []
    for element, is_end in _elements(source):
        if _DIFFERENT.fullmatch(element):
            raise InputError(f"{element} in a pattern of the syntax fancy_regex is not implemented")
        respelt.append(_ENDS_OF_TEXT[element] if is_end else element)
    return "".join(respelt)


def first_misread(source: str) -> str | None:
    """An element of Oniguruma's pattern that fancy_regex would not read in the same way."""
    for element, is_end in _elements(source):
        if is_end or _DIFFERENT.fullmatch(element) or _ONLY_ONIGURUMA.fullmatch(element):
            return element
    return None
