"""How a pipeline's words, and so its tokens, stand for text.

Code outside this package asks the spelling, and never which pipeline it has.
"""

from dataclasses import dataclass


def _stand_ins() -> str:
    """Visible Latin-1 bytes stand for themselves; the others take the code points from 256 on."""
    spare = iter(range(256, 512))
    return "".join(
        chr(byte if 33 <= byte <= 126 or (byte >= 161 and byte != 173) else next(spare))
        for byte in range(256)
    )


STAND_INS = _stand_ins()
_BYTE_OF = {ord(stand_in): byte for byte, stand_in in enumerate(STAND_INS)}
_STAND_IN_SET = frozenset(STAND_INS)
BYTE_LEVEL_JSON = {
    "type": "ByteLevel",
    "add_prefix_space": True,
    "trim_offsets": False,
    "use_regex": True,
}


def token_bytes(token: str) -> bytes:
    """The bytes that a byte-level token stands for."""
    if _STAND_IN_SET.issuperset(token):
        return token.translate(_BYTE_OF).encode("latin-1")
    return token.encode()


@dataclass(frozen=True)
class Spelling:
    in_bytes: bool = False  # each character of a word stands for one byte
    space: str = ""  # the character that stands for a space in a word; "" if words have none

    @property
    def alphabet(self) -> str | None:
        """Every character that a word can hold, in code-point order; None if it can hold any."""
        return "".join(sorted(STAND_INS)) if self.in_bytes else None

    def bytes_of(self, token: str) -> bytes:
        """The UTF-8 that a word or token stands for, which may be part of a character."""
        if self.in_bytes:
            return token_bytes(token)
        return (token.replace(self.space, " ") if self.space else token).encode()

    def is_run_of_marks(self, token: str) -> bool:
        """Whether it is `▁▁` or longer. Byte-level words have no marks."""
        return not self.in_bytes and len(token) > 1 and set(token) == {self.space}

    def starts_with_space(self, token: str) -> bool:
        return self.bytes_of(token)[:1].isspace()


PLAIN = Spelling()
BYTES = Spelling(True, STAND_INS[ord(" ")])
