"""The flags that say how text is split into words."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import subword
from subword.cli.flags.common import flag_for, given_flags, in_panel
from subword.errors import InputError

if TYPE_CHECKING:
    from subword.pipeline.pretokenizer import PreTokenizer

_splitting = in_panel("Splitting")


@dataclass
class Splitting:
    cased: Annotated[
        bool | None,
        _splitting(
            "By default capitals are kept only if words keep their space, or --pattern names one.",
            "--cased/--uncased",
        ),
    ] = None
    strip_accents: Annotated[
        bool | None,
        _splitting(
            "By default accents stay, except with --bert.", "--strip-accents/--keep-accents"
        ),
    ] = None
    split_cjk: Annotated[
        bool | None, _splitting("Make each CJK character a word, as BERT's splitting does.")
    ] = None
    nfc: Annotated[
        bool | None, _splitting("Compose accents that are kept; by default not with --byte-level.")
    ] = None
    never_split: Annotated[
        list[str] | None, _splitting("A word to keep whole. Repeatable.", metavar="WORD")
    ] = None
    pattern: Annotated[
        str | None,
        _splitting(
            "A regex whose matches are the words. With --byte-level, also qwen35 (the default), "
            "gpt2, llama3, qwen2, cl100k or o200k.",
            metavar="REGEX",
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
        _splitting("Metaspace's: by default nfc; none changes nothing.", case_sensitive=False),
    ] = None
    prepend_scheme: Annotated[
        Literal["first", "always"] | None,
        _splitting("Metaspace's: always puts a space after each special token too."),
    ] = None
    basic: Annotated[
        bool,
        _splitting("Split at spaces and punctuation: the default, but for Unigram.", "--basic"),
    ] = False
    bert: Annotated[
        bool, _splitting("BERT's own rules, which lose accents, joiners and long words.", "--bert")
    ] = False

    def pre_tokenizer(self) -> "PreTokenizer | None":
        """None if no option was given, so that a counts file's settings can stand."""
        if not given_flags(self):
            return None
        if self.byte_level:
            self._allow_only(
                "--byte-level changes no text", ["byte_level", "pattern", "nfc", "add_prefix_space"]
            )
            options = _without_none(pattern=self.pattern, nfc=self.nfc)
            return subword.ByteLevelTokenizer(self.add_prefix_space, **options)
        if self.metaspace or self.normalization or self.prepend_scheme:
            self._allow_only(
                "--metaspace has only --normalization and --prepend-scheme",
                ["metaspace", "normalization", "prepend_scheme"],
            )
            options = _without_none(
                normalization=self.normalization, prepend_scheme=self.prepend_scheme
            )
            if self.normalization == "none":
                options["normalization"] = None
            return subword.MetaspaceTokenizer(**options)
        if self.add_prefix_space:
            raise InputError("--add-prefix-space needs --byte-level.")
        options = _without_none(
            do_lower_case=None if self.cased is None else not self.cased,
            never_split=self.never_split,
            strip_accents=self.strip_accents,
            nfc=self.nfc,
            tokenize_chinese_chars=self.split_cjk,
        )
        if self.pattern is not None:
            return self._pattern_tokenizer(self.pattern, options)
        if self.bert:
            return subword.BasicTokenizer.bert(**options)
        return subword.BasicTokenizer(**options)

    def asks_nothing_of(self, usual: "PreTokenizer") -> bool:
        """Whether only `--cased` or `--keep-accents` is given, where nothing is lost anyway."""
        loses_nothing = self.cased is not False and not self.strip_accents
        given = set(given_flags(self))
        asks_only_that = bool(given) and given <= {"cased", "strip_accents"}
        return asks_only_that and loses_nothing and bool(usual.spelling.space)

    def _pattern_tokenizer(self, pattern: str, options: dict[str, Any]) -> "PreTokenizer":
        from subword.pipeline.presets.byte_level import PATTERN_NAMES

        if self.basic or self.bert:
            flag = "--bert" if self.bert else "--basic"
            raise InputError(f"{flag} and --pattern are two ways to split: give one.")
        if pattern in PATTERN_NAMES:
            raise InputError(f"--pattern {pattern} is a byte-level pattern: add --byte-level.")
        return subword.PatternTokenizer(pattern, **options)

    def _allow_only(self, reason: str, names: list[str]) -> None:
        """`--cased` and `--keep-accents` pass too, since they ask for what is done anyway."""
        for name, value in given_flags(self).items():
            is_moot = (name, value) in (("cased", True), ("strip_accents", False))
            if name not in names and not is_moot:
                flag = "--uncased" if name == "cased" else flag_for(name, value)
                raise InputError(f"{reason}, so it takes no {flag}.")


def _without_none(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
