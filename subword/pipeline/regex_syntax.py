r"""Parsing a regular expression, far enough to respell it and to see what may follow what.

tokenizer.json's patterns are written for Oniguruma, and run here in the `regex` module. Most
syntax means the same to both. The rest is respelt, or refused: to Oniguruma `\d{1,3}+` is a
repeat of a repeat, `^` matches at every line, and `\w` matches `²`.
"""

import functools
from dataclasses import dataclass, field
from typing import NoReturn

import regex

from subword.errors import InputError

_MOST_REPEATS = 100_000  # `regex` writes repeats out, so nested ones could fill the memory
_ANYTHING = r"[\s\S]"
_WORD = r"[\w--[\u200c\u200d]]"
_BARE_WORD = rf"[{_WORD}²³¹¼½¾]"  # Oniguruma has these six outside brackets only
_CLASSES = {"w": _WORD, "W": f"[^{_WORD}]", "h": "[0-9a-fA-F]", "H": "[^0-9a-fA-F]", "e": r"\x1b"}
_BARE_CLASSES = _CLASSES | {"w": _BARE_WORD, "W": f"[^{_BARE_WORD}]"}
_EDGE = f"(?:(?<={_BARE_WORD})(?!{_BARE_WORD})|(?<!{_BARE_WORD})(?={_BARE_WORD}))"
_ENDS = {"$": r"(?![^\n])", r"\z": r"\Z", r"\Z": r"(?=\n?\Z)"}
_LOOKING_BACK = {"^": r"(?:\A|(?<=\n)(?!\Z))", r"\A": r"\A", r"\b": _EDGE, r"\B": f"(?!{_EDGE})"}

_ESCAPE = (
    r"\\(?:[pP]\{[^}]+\}|x\{(?P<code>[0-9a-fA-F]{1,6})\}|x[0-7][0-9a-fA-F]|u[0-9a-fA-F]{4}"
    r"|[sSdDtnrfva]|(?P<respelt>[wWhHe])|[^0-9a-zA-Z])"
)
_PLACE = r"[$^]|\\[zZAbB]"
_GROUP = r"\((?:\?(?:(?P<flag>-?i)[:)]|<?[=!]|[:>]|<\w+>)|(?![?*]))"
_REPEAT = r"(?P<sign>[*+?])[?+]?|\{(?=,?\d)(?P<least>\d*)(?P<range>,\d*)?\}"
_POSIX_CLASS = r"\[:\^?[a-z]+:\]"
_compiled = functools.cache(regex.compile)  # on first use, since most commands parse no pattern


@dataclass
class Outline:
    """Part of a pattern. An *atom* is the source of something that matches one character."""

    source: str = ""  # for the `regex` module, version 1
    may_be_empty: bool = True
    firsts: frozenset[str] = frozenset()  # the atoms that it may start with
    lasts: frozenset[str] = frozenset()
    repeats: int = 1


@dataclass
class Parser:
    """After `parse`, the fields tell of the whole pattern."""

    pattern: str
    is_python: bool = False  # then \w and the like are not respelt
    position: int = 0
    atoms: set[str] = field(default_factory=set)
    neighbours: set[tuple[frozenset[str], frozenset[str]]] = field(default_factory=set)
    looks_back: bool = False
    looks_at_edges: bool = False  # of words, with \b or \B, and so at one character on either side
    looks_ahead: bool = False
    ignores_case: bool = False  # somewhere
    caseless_atoms: set[str] = field(default_factory=set)  # those under a flag

    def parse(self) -> Outline:
        outline = self._alternatives()
        if self.position < len(self.pattern):
            self._refuse()
        return outline

    def _refuse(self) -> NoReturn:
        raise InputError(
            f"the pattern {self.pattern!r:.80} has {self.pattern[self.position :][:6]!r} at "
            f"position {self.position}, which is not valid, or not implemented"
        )

    def _take(self, syntax: str) -> regex.Match:
        if match := _compiled(syntax).match(self.pattern, self.position):
            self.position = match.end()
        return match

    def _skip(self, text: str) -> bool:
        found = self.pattern.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def _alternatives(self) -> Outline:
        parts = [self._sequence()]
        while self._skip("|"):
            parts.append(self._sequence())
        return Outline(
            "|".join(part.source for part in parts),
            any(part.may_be_empty for part in parts),
            frozenset().union(*(part.firsts for part in parts)),
            frozenset().union(*(part.lasts for part in parts)),
            max(part.repeats for part in parts),
        )

    def _sequence(self) -> Outline:
        whole = Outline()
        while self.pattern[self.position : self.position + 1] not in ("", "|", ")"):
            part = self._repeated(self._element())
            self.neighbours.add((whole.lasts, part.firsts))
            whole = Outline(
                whole.source + part.source,
                whole.may_be_empty and part.may_be_empty,
                whole.firsts | part.firsts if whole.may_be_empty else whole.firsts,
                whole.lasts | part.lasts if part.may_be_empty else part.lasts,
                max(whole.repeats, part.repeats),
            )
        return whole

    def _repeated(self, part: Outline) -> Outline:
        is_repeated = False
        while repeat := self._take(_REPEAT):
            least = int(repeat["sign"] == "+" if repeat["sign"] else repeat["least"] or 0)
            is_lazy = bool(repeat["range"]) and self._skip("?")
            if repeat["sign"] != "?":
                self.neighbours.add((part.lasts, part.firsts))
            source = f"(?:{part.source})" if is_repeated else part.source
            part.source = source + repeat[0]
            if is_lazy:
                part.source += "?"
            is_repeated = True
            part.may_be_empty |= least == 0
            part.repeats *= max(least, 1)
            if part.repeats > _MOST_REPEATS:
                raise InputError(f"the pattern {self.pattern!r:.80} repeats too many times")
        return part

    def _element(self) -> Outline:
        if group := self._take(_GROUP):
            return self._group(group)
        if place := self._take(_PLACE):
            if place[0] in _ENDS:  # it looks at whatever comes next
                self.looks_ahead = True
                return Outline(_ENDS[place[0]], firsts=frozenset([_ANYTHING]))
            self.looks_at_edges |= place[0] in (r"\b", r"\B")
            self.looks_back |= place[0] in ("^", r"\A")
            return Outline(_LOOKING_BACK[place[0]])
        if self._skip("["):
            atom = self._class()
        elif self._skip("."):
            atom = "."
        elif self.pattern[self.position] in "(*+?":
            self._refuse()
        else:
            atom = self._character(_BARE_CLASSES)
        self.atoms.add(atom)
        return Outline(atom, False, frozenset([atom]), frozenset([atom]))

    def _group(self, opening: regex.Match) -> Outline:
        self.ignores_case |= bool(opening["flag"])
        earlier = self.atoms
        self.atoms = set()
        inner = self._alternatives()
        if opening["flag"]:
            self.caseless_atoms |= self.atoms
        earlier |= self.atoms
        self.atoms = earlier
        if opening[0].endswith(")"):  # a bare flag holds to the end of the group around it
            inner.source = f"(?{opening['flag']}:{inner.source})"
            return inner
        if not self._skip(")"):
            self._refuse()
        inner.source = f"{opening[0]}{inner.source})"
        if opening[0][-1] not in "=!":
            return inner
        self.looks_back |= "<" in opening[0]
        self.looks_ahead = True
        return Outline(inner.source, firsts=inner.firsts, repeats=inner.repeats)

    def _class(self) -> str:
        """What stands in brackets, from just after the first."""
        source = "[^" if self._skip("^") else "["
        start = self.position
        while self.position == start or not self._skip("]"):
            if posix := self._take(_POSIX_CLASS):
                source += posix[0]
            elif self._skip("["):
                source += self._class()
            elif self._skip("&&"):
                source += "&&"
            elif self.pattern.startswith("--", self.position):  # `regex` would subtract
                self._refuse()
            elif self._skip("-"):
                source += "-"
            else:
                source += self._character(_CLASSES)
        return source + "]"

    def _character(self, classes: dict[str, str]) -> str:
        if escape := self._take(_ESCAPE):
            if escape["code"]:
                return rf"\U{int(escape['code'], 16):08x}"
            is_respelt = escape["respelt"] and not self.is_python
            return classes[escape["respelt"]] if is_respelt else escape[0]
        if self.pattern[self.position : self.position + 1] in ("", "\\"):
            self._refuse()
        self.position += 1
        return regex.escape(self.pattern[self.position - 1])
