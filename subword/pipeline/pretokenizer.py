"""A pre-tokenizer: normalizers and then splitters, in the order of tokenizer.json."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from subword.errors import InputError, InputTypeError
from subword.frozen import Frozen
from subword.native.arrays import Array
from subword.pipeline.added import AddedEntry
from subword.pipeline.chars import decode
from subword.pipeline.finder import WordFinder, normalized_texts
from subword.pipeline.normalizers import NORMALIZERS
from subword.pipeline.normalizers.bert import BertNormalizer
from subword.pipeline.patterns import Pattern
from subword.pipeline.spelling import BYTE_LEVEL_JSON, PLAIN, Spelling
from subword.pipeline.splitters import SPLITTERS
from subword.pipeline.splitters.byte_level import ByteLevel
from subword.pipeline.splitters.metaspace import Metaspace
from subword.pipeline.splitters.split import RUNS_APART, RUNS_LEAD, Split
from subword.pipeline.step import Json, Normalizer, Splitter, TextStep, as_one_entry, check_steps
from subword.reading.rows import join_rows
from subword.stored.pickles import PickledFields, Values


class PreTokenizer(Frozen, PickledFields):
    """Turns text into words. The public kinds are frozen dataclasses of their options."""

    never_split: Iterable[str] = ()

    @property
    def pipeline(self) -> "Pipeline":
        raise NotImplementedError

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        """The options were checked, and warned of, when it was made."""
        restored = cls.__new__(cls)
        vars(restored).update(values)
        return restored

    def tokenize(self, text: str, never_split: Iterable[str] | None = None) -> list[str]:
        """The words of a text.

        Args:
            text: The text to split.
            never_split: More words to keep whole, for this call.
        """
        more = () if never_split is None else word_list("never_split", never_split)
        finder = word_finder_for(self, (), more)
        return finder.split(decode(join_rows([text]))).strings(finder.contents)

    def normalize(self, text: str) -> str:
        """The text as the splitters get it.

        Args:
            text: The text to normalise.
        """
        return normalized_texts(self.pipeline.normalizers, [text])[0]

    @functools.cached_property
    def spelling(self) -> Spelling:
        spelling = PLAIN
        for step in self.pipeline.steps:
            spelling = step.respell(spelling)
        return spelling

    @property
    def strips_accents(self) -> bool:
        return any(step.strips_accents for step in self.pipeline.normalizers)

    @property
    def is_uncased(self) -> bool:
        return self.normalize("A") == self.normalize("a")

    @property
    def has_berts_rules(self) -> bool:
        """Whether it is BERT's own, so that a trainer does as BERT's did."""
        return False

    @property
    def marks_every_text(self) -> bool:
        """Whether it puts a `▁` before a text that starts with a space too, and only there."""
        steps = self.pipeline.splitters
        return any(isinstance(step, Metaspace) and step.prepend_scheme == "text" for step in steps)

    def text_of_token(self, token: str) -> str:
        """The text that a user means by ` the` or `▁the`: its first space may be put there."""
        is_implied = self.marks_every_text and token.startswith((" ", "▁")) and len(token) > 1
        return token[1:] if is_implied else token

    @property
    def cuts_at_marks(self) -> bool:
        """Whether a combining mark can start a word, though a letter stands before it."""
        return any(
            self.spelling.bytes_of(word).startswith(mark.encode())
            for letter, mark in ("कि", "कु")
            for word in self.tokenize(letter + mark + letter)
        )

    def stands_alone(self, text: str) -> Array:
        """Which of these characters are always a word of their own, and so never continue one."""
        alone = np.zeros(len(text), bool)
        for step in self.pipeline.splitters:
            alone |= step.stands_alone(text)
        return alone

    def splits_like(self, other: "PreTokenizer") -> bool:
        """Whether the two make the same words, however their options were spelt."""
        ours = [step.resolved().to_json() for step in self.pipeline.steps]
        theirs = [step.resolved().to_json() for step in other.pipeline.steps]
        return ours == theirs and set(self.never_split) == set(other.never_split)

    def decoder_json(self, prefix: str, byte_fallback: bool) -> Json | None:
        """The decoder that undoes it, for a model with these options."""
        if self.spelling.in_bytes:
            return BYTE_LEVEL_JSON
        steps: list[Json] = [{"type": "ByteFallback"}] if byte_fallback else []
        if mark := self.spelling.space:
            # Not the Metaspace decoder, which drops every space of the first token.
            steps = [{"type": "Replace", "pattern": {"String": mark}, "content": " "}, *steps]
            steps.append({"type": "Fuse"})
            if self.tokenize("a")[:1] != ["a"]:
                steps.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
        elif prefix:
            steps.append({"type": "WordPiece", "prefix": prefix, "cleanup": True})
        return as_one_entry(steps, "decoders")

    def with_metaspace(self) -> "Pipeline":
        """The same words, each with `▁` before it."""
        splitters = (*self.pipeline.splitters, Metaspace())
        return Pipeline(self.pipeline.normalizers, splitters, tuple(self.never_split))

    def with_stretches(self, length: int | None) -> "PreTokenizer":
        """The same words, with those of over `length` characters cut into stretches."""
        if length is None:
            return self
        splitters = (*self.pipeline.splitters, *stretching(self.pipeline.splitters, length))
        return Pipeline(self.pipeline.normalizers, splitters, tuple(self.never_split))

    def without_space_runs(self) -> "PreTokenizer":
        """The same, but for starting a word at every space, where that is an option."""
        return self

    def with_prepend_scheme(self, scheme: str) -> "Pipeline":
        """The same steps, but for which words Metaspace puts its mark before."""
        splitters = tuple(
            replace(step, prepend_scheme=scheme) if isinstance(step, Metaspace) else step
            for step in self.pipeline.splitters
        )
        return Pipeline(self.pipeline.normalizers, splitters, tuple(self.never_split))

    def warn_unless_portable(self) -> None:
        """Warn if tokenizers may make other words from the saved file."""

    # What tokenizer_config.json, and the options of `load`, can say of a pipeline.

    @property
    def settings(self) -> dict[str, Any]:
        return {}

    @property
    def effective_settings(self) -> dict[str, Any]:
        """The same, with None worked out."""
        known = self.settings
        return known | {"strip_accents": self.strips_accents} if "strip_accents" in known else known

    def with_settings(self, **changes: Any) -> "PreTokenizer":
        known = self.settings
        for name in changes.keys() - known.keys():
            raise InputError(f"{name} does not apply to its pre-tokenizer, {self!r:.200}")
        return self if known | changes == known else self.changed(changes)

    def changed(self, settings: dict[str, Any]) -> Self:
        return replace(self, **settings)  # type: ignore[type-var]


# For the steps that have them: a setting's name, and the step's own name for it.
_SETTINGS: dict[type, dict[str, str]] = {
    BertNormalizer: {
        "do_lower_case": "lowercase",
        "strip_accents": "strip_accents",
        "tokenize_chinese_chars": "handle_chinese_chars",
    },
    ByteLevel: {"add_prefix_space": "add_prefix_space"},
}


@dataclass(frozen=True)
class Pipeline(PreTokenizer):
    """Any steps at all. A loaded tokenizer has one if none of the named kinds fits its file."""

    normalizers: tuple[Normalizer, ...] = ()
    splitters: tuple[Splitter, ...] = ()
    never_split: Iterable[str] = ()

    def __post_init__(self) -> None:
        check_steps(self.steps)

    def __repr__(self) -> str:
        return f"Pipeline({', '.join(type(step).__name__ for step in self.steps)})"

    def plain_values(self) -> Values:
        return {
            "normalizers": [_plain_step(step) for step in self.normalizers],
            "splitters": [_plain_step(step) for step in self.splitters],
            "never_split": self.never_split,
        }

    @classmethod
    def from_plain_values(cls, values: Values) -> Self:
        normalizers = tuple(_step_from(step, NORMALIZERS) for step in values["normalizers"])
        splitters = tuple(_step_from(step, SPLITTERS) for step in values["splitters"])
        return cls(normalizers, splitters, values["never_split"])

    @property
    def pipeline(self) -> "Pipeline":
        return self

    @property
    def steps(self) -> tuple[TextStep, ...]:
        return (*self.normalizers, *self.splitters)

    @property
    def settings(self) -> dict[str, Any]:
        return {
            name: getattr(step, field)
            for step in self.steps
            for name, field in _SETTINGS.get(type(step), {}).items()
        }

    def changed(self, settings: dict[str, Any]) -> Self:
        def change(step: Any) -> Any:
            own = _SETTINGS.get(type(step), {})
            return replace(step, **{own[name]: settings[name] for name in settings if name in own})

        normalizers = tuple(map(change, self.normalizers))
        splitters = tuple(map(change, self.splitters))
        return type(self)(normalizers, splitters, self.never_split)


def stretching(splitters: Sequence[Splitter], length: int) -> tuple[Splitter, ...]:
    """The steps after these that cut words into stretches. A run of spaces is one of its own."""
    stretches = Split.into_stretches(length)
    return (RUNS_APART, stretches) if RUNS_LEAD in splitters else (stretches,)


def _plain_step(step: TextStep) -> tuple[str, Values]:
    """Not its JSON, which cannot tell a Python regex from one of tokenizer.json."""
    return step.file_type(), asdict(step)


def _step_from(plain: tuple[str, Values], kinds: Iterable[Any]) -> Any:
    name, options = plain
    if "pattern" in options:
        options = options | {"pattern": Pattern(**options["pattern"])}
    by_name = {kind.file_type(): kind for kind in kinds}
    return by_name[name](**options)


def word_list(name: str, words: Any) -> tuple[str, ...]:
    """Distinct strings in a fixed order: as given, or sorted if they came as a set."""
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputTypeError(f"{name} must be a list of strings, not {words!r}.")
    listed = list(words)
    for word in listed:
        if not isinstance(word, str) or not word or any("\ud800" <= c <= "\udfff" for c in word):
            raise InputError(f"{name} must hold non-empty, valid strings, not {word!r}.")
    return tuple(sorted(listed) if isinstance(words, set | frozenset) else dict.fromkeys(listed))


def added_tokens_for(specials: Iterable[str], never_split: Iterable[str]) -> list[AddedEntry]:
    tokens = {content: AddedEntry(content) for content in specials}
    for word in never_split:
        tokens.setdefault(word, AddedEntry.never_split(word))
    return list(tokens.values())


def word_finder(
    pre_tokenizer: PreTokenizer, added: Mapping[AddedEntry, int], skip_special: bool = False
) -> WordFinder:
    pipeline = pre_tokenizer.pipeline
    return WordFinder(
        pipeline.normalizers, pipeline.splitters, pre_tokenizer.spelling, added, skip_special
    )


@functools.lru_cache(maxsize=16)
def word_finder_for(
    pre_tokenizer: PreTokenizer, specials: tuple[str, ...], never_split: tuple[str, ...] = ()
) -> WordFinder:
    """One whose added tokens have no vocabulary yet: their ids index its `contents`."""
    tokens = added_tokens_for(specials, (*pre_tokenizer.never_split, *never_split))
    return word_finder(pre_tokenizer, {token: number for number, token in enumerate(tokens)})
