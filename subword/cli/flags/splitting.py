"""The flags that say how text is split into words."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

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
    split_cjk: Annotated[
        bool | None, _splitting("Make each CJK character a word, as BERT's splitting does.")
    ] = None
    nfc: Annotated[
        bool | None, _splitting("Compose accents that are kept; by default not with --byte-level.")
    ] = None
    never_split: Annotated[list[str] | None, _splitting("A word to keep whole. Repeatable.")] = None
    pattern: Annotated[
        str | None,
        _splitting(
            "A regex whose matches are the words. With --byte-level, also gpt2 (the default), "
            "llama3, qwen2, cl100k or o200k."
        ),
    ] = None
    byte_level: Annotated[
        bool, _splitting("Split losslessly, and spell in bytes, as GPT does.", "--byte-level")
    ] = False
    add_prefix_space: Annotated[
        bool, _splitting("With --byte-level, put a space before a text.", "--add-prefix-space")
    ] = False
    metaspace: Annotated[
        bool, _splitting("Split at spaces, and mark them, as SentencePiece does.", "--metaspace")
    ] = False
    normalization: Annotated[
        Literal["nfkc", "nfc", "none"] | None,
        _splitting("Metaspace's: by default nfkc; none loses nothing.", case_sensitive=False),
    ] = None
    basic: Annotated[
        bool, _splitting("Split as BERT does, which is the default except for Unigram.", "--basic")
    ] = False

    def pre_tokenizer(self) -> "PreTokenizer | None":
        """None if no option was given, so that a counts file's settings can stand."""
        if self == Splitting():
            return None
        if self.byte_level:
            self._allow_only(
                "--byte-level changes no text", "byte_level", "pattern", "nfc", "add_prefix_space"
            )
            pattern = "gpt2" if self.pattern is None else self.pattern
            return subword.ByteLevelTokenizer(
                self.add_prefix_space, pattern=pattern, nfc=bool(self.nfc)
            )
        if self.metaspace or self.normalization:
            self._allow_only("--metaspace has only --normalization", "metaspace", "normalization")
            form = None if self.normalization == "none" else self.normalization or "nfkc"
            return subword.MetaspaceTokenizer(normalization=form)
        if self.add_prefix_space:
            raise InputError("--add-prefix-space needs --byte-level.")
        options: dict[str, Any] = {
            "do_lower_case": not self.cased,
            "never_split": self.never_split or (),
            "strip_accents": self.strip_accents,
            "nfc": self.nfc is not False,
        }
        if self.split_cjk is not None:
            options["tokenize_chinese_chars"] = self.split_cjk
        if self.pattern is None:
            return subword.BasicTokenizer(**options)
        return self._pattern_tokenizer(self.pattern, options)

    def asks_nothing_of(self, usual: "PreTokenizer") -> bool:
        """Whether only `--cased` or `--keep-accents` is given, where nothing is lost anyway."""
        is_moot = self.strip_accents is not True and bool(usual.spelling.space)
        others = dataclasses.replace(self, cased=False, strip_accents=None)
        return is_moot and others == Splitting() != self

    def _pattern_tokenizer(self, pattern: str, options: dict[str, Any]) -> "PreTokenizer":
        from subword.pipeline.presets.byte_level import PATTERN_NAMES

        if self.basic:
            raise InputError("--basic and --pattern are two ways to split: give one.")
        if pattern in PATTERN_NAMES:
            raise InputError(f"--pattern {pattern} is a byte-level pattern: add --byte-level.")
        return subword.PatternTokenizer(pattern, **options)

    def _allow_only(self, reason: str, *names: str) -> None:
        """`--cased` and `--keep-accents` pass too, since they ask for what is done anyway."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            is_moot = (field.name, value) in (("cased", True), ("strip_accents", False))
            if field.name not in names and value != field.default and not is_moot:
                flag = "--" + "no-" * (value is False) + field.name.replace("_", "-")
                raise InputError(f"{reason}, so it takes no {flag}.")
