"""A pre-tokenizer as the `normalizer` and `pre_tokenizer` of tokenizer.json, and back."""

import contextlib
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from subword.errors import InputError, collecting_warnings
from subword.pipeline.added import AddedEntry
from subword.pipeline.first_mark import as_read, as_written
from subword.pipeline.normalizers import NFC, NORMALIZERS, BertNormalizer, Lowercase
from subword.pipeline.normalizers.replace import CLEANING
from subword.pipeline.presets import (
    NORMALIZATIONS,
    PREPEND_SCHEMES,
    BasicTokenizer,
    ByteLevelTokenizer,
    MetaspaceTokenizer,
    PatternTokenizer,
    why_not_portable,
)
from subword.pipeline.pretokenizer import Pipeline, PreTokenizer, stretching
from subword.pipeline.splitters import SPLITTERS, BertPreTokenizer, ByteLevel, Metaspace, Split
from subword.pipeline.splitters.byte_level import PREFIX_SPACE
from subword.pipeline.splitters.digits import DIGIT_GROUPS
from subword.pipeline.splitters.named import NAMED
from subword.pipeline.step import Json, Normalizer, Splitter, steps_from_json, steps_to_json

_DIGITS = (None, *DIGIT_GROUPS)


def pre_tokenizer_to_json(pre_tokenizer: PreTokenizer) -> Json:
    pipeline = as_written(pre_tokenizer.pipeline)
    return {
        "normalizer": steps_to_json(pipeline.normalizers, "normalizers"),
        "pre_tokenizer": steps_to_json(pipeline.splitters, "pretokenizers"),
    }


def pre_tokenizer_from_json(
    file: Mapping[str, Any],
    never_split: Iterable[str],
    is_python: bool = False,
    added: Iterable[AddedEntry] = (),
) -> PreTokenizer:
    """A named kind if one has these steps, and otherwise a `Pipeline`.

    `is_python` says that steps like a `PatternTokenizer`'s are one, and so not for Oniguruma.
    `added` has the file's added tokens.
    """
    normalizers = steps_from_json(file.get("normalizer"), "normalizers", NORMALIZERS, "normalizer")
    splitters = _splitters(file)
    match _bert_options(normalizers), splitters:
        case dict(options), (BertPreTokenizer(),):
            return BasicTokenizer(never_split=never_split, **options)
        case dict(options), (Split(pattern, "Removed", True),) if pattern.kind == "Regex":
            if is_python or not why_not_portable(pattern):
                return PatternTokenizer(pattern.source, never_split=never_split, **options)
    pipeline = as_read(Pipeline(normalizers, splitters), added)
    for named in _candidates(pipeline.normalizers, pipeline.splitters):
        if named.pipeline == pipeline:
            return named
    return Pipeline(pipeline.normalizers, pipeline.splitters, tuple(never_split))


def looks_like_python(pre_tokenizer: PreTokenizer) -> bool:
    """Whether it has the steps of a `PatternTokenizer`, but a regex that is Oniguruma's."""
    match pre_tokenizer.pipeline.splitters:
        case (Split(pattern, "Removed", True),):
            return pattern.kind == "Regex" and bool(why_not_portable(pattern))
    return False


def without_stretches(file: Mapping[str, Any]) -> tuple[Mapping[str, Any], int | None]:
    """The file without the last steps that cut words into stretches, and their length."""
    splitters = _splitters(file)
    match splitters:
        case (*_, Split(stretch_length=int(length))):
            others = splitters[: -len(stretching(splitters, length))]
            if (*others, *stretching(others, length)) == splitters:
                rest = {"pre_tokenizer": steps_to_json(others, "pretokenizers")}
                return {**file, **rest}, length
    return file, None


def _splitters(file: Mapping[str, Any]) -> tuple[Splitter, ...]:
    return steps_from_json(file.get("pre_tokenizer"), "pretokenizers", SPLITTERS, "pre-tokenizer")


def _bert_options(steps: tuple[Normalizer, ...]) -> Json | None:
    is_cleaned = steps[: len(CLEANING)] == CLEANING
    if is_cleaned:
        steps = steps[len(CLEANING) :]
    nfc = steps[:1] == (NFC(),)
    if nfc:
        steps = steps[1:]
    match steps:
        case () | (Lowercase(),):
            bert = BertNormalizer(
                clean_text=False,
                handle_chinese_chars=False,
                lowercase=bool(steps),
                strip_accents=False,
            )
        case (BertNormalizer() as bert,) if not (is_cleaned and bert.clean_text):
            pass
        case _:
            return None
    return {
        "do_lower_case": bert.lowercase,
        "strip_accents": bert.strip_accents,
        "clean_text": "bert" if bert.clean_text else is_cleaned,
        "tokenize_chinese_chars": bert.handle_chinese_chars,
        # Without accents it has no effect, and is left at its default.
        "nfc": nfc or (bert.strips_accents and not bert.clean_text),
    }


def _candidates(
    normalizers: tuple[Normalizer, ...], splitters: tuple[Splitter, ...]
) -> list[PreTokenizer]:
    found: list[PreTokenizer] = []
    nfc = bool(normalizers)
    match splitters:
        case (Metaspace("▁", scheme, split), *_) if scheme in PREPEND_SCHEMES:
            found += [
                MetaspaceTokenizer(form, prepend_scheme=scheme, digits=digits, space_runs=not split)
                for form, digits in itertools.product(NORMALIZATIONS, _DIGITS)
            ]
        case (ByteLevel(add_prefix_space),):
            found.append(ByteLevelTokenizer(add_prefix_space, pattern="gpt2", nfc=nfc))
        case (*before, Split(pattern), ByteLevel()):
            has_prefix = before == [PREFIX_SPACE]
            name, digits = _name_and_digits(pattern.source)
            # The pattern may look like a name, or like a slip, but a file means what it says.
            with contextlib.suppress(InputError), collecting_warnings():
                found.append(ByteLevelTokenizer(has_prefix, pattern=name, digits=digits, nfc=nfc))
    return found


def _name_and_digits(source: str) -> tuple[str, int | str | None]:
    """The `pattern` and `digits` that give a regex: itself, if no name does."""
    for digits, name in itertools.product(_DIGITS, NAMED):
        if NAMED[name].with_digits(digits).source == source:
            return name, digits
    return source, None
