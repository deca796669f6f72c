"""What the steps of a pipeline have in common.

A step is a frozen dataclass, with the name and the fields that it has in tokenizer.json. A
normalizer or a splitter answers four questions:

- `apply`: its work, on characters that remember their origin.
- `to_json` and `from_json`: how tokenizer.json writes it.
- `growth`: the most characters that it can make of one.
- `limit_cuts`: where text may be cut before it, without changing its result.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self, TypeVar

from subword.errors import InputError
from subword.frozen import Frozen
from subword.native.arrays import Array
from subword.pipeline.seam import Seam
from subword.pipeline.spelling import Spelling
from subword.pipeline.words import Words

Json = dict[str, Any]
S = TypeVar("S", bound="Step")
MOST_STEPS = 64
MOST_GROWTH = 1 << 18  # ALBERT's steps declare about 2,000


@dataclasses.dataclass(frozen=True)
class Step(Frozen):
    name_in_file: ClassVar[str] = ""  # for a decoder whose name there is another step's too
    choices: ClassVar[Mapping[str, Sequence[str]]] = {}  # the values that some fields may take
    characters: ClassVar[Sequence[str]] = ()  # the fields that hold one character

    def __post_init__(self) -> None:
        """Files are not trusted, and kernels check nothing."""
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            kind = field.type
            is_valid = isinstance(value, kind) and not (kind is int and value < 0)  # type: ignore[arg-type]
            if is_valid and isinstance(value, str):
                is_valid = value in self.choices.get(field.name, [value])
                is_valid &= len(value) == 1 or field.name not in self.characters
                value.encode()  # refuses lone surrogates
            if not is_valid:
                raise InputError(f"{type(self).__name__} cannot have {field.name}={value!r:.60}")

    @property
    def growth(self) -> int:
        return 1

    def check(self) -> None:
        """Build what could fail, so that it is an error at loading and not at first use."""

    def resolved(self) -> Self:
        """The same step, with options that follow from others spelt out."""
        return self

    @classmethod
    def file_type(cls) -> str:
        return cls.name_in_file or cls.__name__

    @classmethod
    def from_json(cls, entry: Mapping[str, Any]) -> Self:
        options = {}
        for field in dataclasses.fields(cls):
            if field.name in entry:
                options[field.name] = entry[field.name]
            elif field.default is dataclasses.MISSING:
                raise InputError(f"{cls.file_type()} has no {field.name}")
        return cls(**options)

    def to_json(self) -> Json:
        fields = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {"type": self.file_type(), **fields}


class TextStep(Step, ABC):
    """A step on the way from text to words."""

    @abstractmethod
    def limit_cuts(self, seam: Seam) -> None:
        """Tell `seam` what this step does to the characters on either side of a cut."""

    def respell(self, spelling: Spelling) -> Spelling:
        """How words stand for text after this step, given how they did before it."""
        return spelling


class Normalizer(TextStep):
    strips_accents: bool = False

    @abstractmethod
    def apply(self, chars: Array) -> Array:
        """Change each stretch of text between markers on its own, and keep the markers."""


class Splitter(TextStep):
    @abstractmethod
    def apply(self, words: Words) -> Words:
        """Split each word on its own. Added tokens stay, and empty words go."""

    def stands_alone(self, text: str) -> Array | bool:
        """Which of these characters always become a word of their own."""
        return False


class DecoderStep(Step, ABC):
    @abstractmethod
    def apply(self, tokens: list[str]) -> list[str]:
        """The next step's tokens. Those of the last step are joined into the text."""


def check_steps(steps: Sequence[Step]) -> None:
    for step in steps:
        step.check()
    growth = math.prod(step.growth for step in steps)
    if growth > MOST_GROWTH:
        raise InputError(
            f"its steps could make text {growth:,} times as long, and the limit is {MOST_GROWTH:,}"
        )


def steps_from_json(
    entry: Mapping[str, Any] | None, key: str, kinds: Iterable[type[S]], stage: str
) -> tuple[S, ...]:
    """The steps of one stage of tokenizer.json. A Sequence lists its own under `key`."""
    by_name = {kind.file_type(): kind for kind in kinds}

    def unfolded(entry: Mapping[str, Any]) -> list[S]:
        if entry["type"] == "Sequence":
            return [step for part in entry[key] for step in unfolded(part)]
        if entry["type"] not in by_name:
            raise InputError(f"the {entry['type']!s:.60} {stage} is not implemented")
        return [by_name[entry["type"]].from_json(entry)]

    steps = [] if entry is None else unfolded(entry)
    if len(steps) > MOST_STEPS:
        raise InputError(f"its {stage} has {len(steps):,} steps, and the limit is {MOST_STEPS}")
    return tuple(steps)


def steps_to_json(steps: Sequence[Step], key: str) -> Json | None:
    return as_one_entry([step.to_json() for step in steps], key)


def as_one_entry(entries: list[Json], key: str) -> Json | None:
    """A stage of tokenizer.json: nothing, its only step, or a Sequence."""
    if len(entries) > 1:
        return {"type": "Sequence", key: entries}
    return entries[0] if entries else None
