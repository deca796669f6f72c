"""The flags that say how text is split into words."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import subword
from subword.cli.flags.common import in_panel
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer

_splitting = in_panel("Splitting")


@dataclass
class Splitting:
    cased: Annotated[bool, _splitting("Keep capitals, and accents too.", "--cased")] = False
    strip_accents: Annotated[
        bool | None,
        _splitting("By default, accents go when lower-casing.", "--strip-accents/--keep-accents"),
    ] = None
    split_cjk: Annotated[bool, _splitting("Make each CJK character a word.")] = True
    nfc: Annotated[bool, _splitting("Compose accents that are kept.")] = True
    never_split: Annotated[list[str] | None, _splitting("A word to keep whole. Repeatable.")] = None
    pattern: Annotated[str | None, _splitting("A regex whose matches are the words.")] = None
    byte_level: Annotated[bool, _splitting("GPT-2's lossless splitting.", "--byte-level")] = False

    def pre_tokenizer(self) -> "PreTokenizer | None":
        """None if no option was given, so that a counts file's settings can stand."""
        if self == Splitting():
            return None
        if self.byte_level:
            if dataclasses.replace(self, cased=False) != Splitting(byte_level=True):
                raise InputError(
                    "--byte-level changes no text, so it takes no other splitting option."
                )
            return subword.ByteLevelTokenizer()
        options: dict[str, Any] = {
            "do_lower_case": not self.cased,
            "never_split": self.never_split or (),
            "strip_accents": self.strip_accents,
            "nfc": self.nfc,
        }
        if self.pattern is not None:
            return subword.PatternTokenizer(self.pattern, **options)
        return subword.BasicTokenizer(tokenize_chinese_chars=self.split_cjk, **options)
