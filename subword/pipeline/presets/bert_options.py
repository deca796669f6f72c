"""The normalising options that `BasicTokenizer` and `PatternTokenizer` share."""

import dataclasses
from typing import Any, Self

from subword.errors import InputError, check_switch
from subword.pipeline.finder import normalized_texts
from subword.pipeline.normalizers.bert import BertNormalizer
from subword.pipeline.normalizers.forms import NFC
from subword.pipeline.normalizers.replace import CLEANING
from subword.pipeline.pretokenizer import PreTokenizer, word_list
from subword.pipeline.step import Normalizer

_SETTINGS = ("do_lower_case", "strip_accents", "tokenize_chinese_chars")


class WithBertOptions(PreTokenizer):
    do_lower_case: bool | None
    tokenize_chinese_chars: bool
    strip_accents: bool | None
    nfc: bool
    clean_text: bool | str

    def __post_init__(self) -> None:
        switches = ["do_lower_case", "tokenize_chinese_chars", "nfc"]
        if self.strip_accents is not None:
            switches.append("strip_accents")
        if self.clean_text != "bert":
            switches.append("clean_text")
        for name in switches:
            object.__setattr__(self, name, check_switch(name, getattr(self, name)))
        words = word_list("never_split", () if self.never_split is None else self.never_split)
        object.__setattr__(self, "never_split", words)
        seen: dict[str, str] = {}
        patterns = normalized_texts(self.normalizers(), words) if words else []
        for word, pattern in zip(words, patterns, strict=True):
            if not pattern.strip() or word != word.strip():
                raise InputError(f"never_split has {word!r}: remove its blank or invisible edges.")
            if seen.setdefault(pattern, word) != word:
                raise InputError(
                    f"never_split has {seen[pattern]!r} and {word!r}, which are the same once "
                    "normalised. Keep one, or use do_lower_case=False."
                )

    def normalizers(self) -> tuple[Normalizer, ...]:
        bert = BertNormalizer(
            clean_text=self.clean_text == "bert",
            handle_chinese_chars=self.tokenize_chinese_chars,
            lowercase=bool(self.do_lower_case),
            strip_accents=self.strip_accents,
        )
        cleaning = CLEANING if self.clean_text is True else ()
        composing = (NFC(),) if self.nfc and not bert.strips_accents else ()
        return (*cleaning, *composing, bert)

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _SETTINGS}

    def changed(self, settings: dict[str, Any]) -> Self:
        """Keeping accents does not bring in an NFC step that the pipeline did not have."""
        changed = dataclasses.replace(self, **settings)  # type: ignore[type-var]
        if len(changed.normalizers()) > len(self.normalizers()):
            return dataclasses.replace(changed, nfc=False)  # type: ignore[type-var]
        return changed
