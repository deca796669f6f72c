"""The flags that say what is learned."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from subword.algorithms import ALGORITHMS, own_options, trainer_class
from subword.cli.flags.common import flag_for, given_flags, in_panel
from subword.errors import InputError

_learning = in_panel("Learning")
_for_model = in_panel("For the model")

if TYPE_CHECKING:
    _AlgorithmName = str
else:  # Typer takes its choices from the type, which a checker cannot work out from a table
    _AlgorithmName = Literal[tuple(ALGORITHMS)]

Algorithm = Annotated[
    _AlgorithmName | None,
    typer.Option(
        help="By default wordpiece; bpe with --byte-level, and unigram with --metaspace.",
        case_sensitive=False,
    ),
]
Objective = Annotated[
    Literal["length", "likelihood"] | None,
    _learning("Unigram's aim: the fewest tokens (the default), or pieces that follow morphemes."),
]
ByteFallback = Annotated[
    bool | None, _learning("Spell unknown characters in bytes; by default, on Metaspace's words.")
]
Superwords = Annotated[
    float | None, _learning("The share of byte-level BPE's entries that may span words.")
]


@dataclass
class AlgorithmOptions:
    """The options that only some trainers have."""

    score: Annotated[
        Literal["likelihood", "frequency", "ratio"] | None,
        _learning("How WordPiece picks pairs; by default likelihood."),
    ] = None
    prune: Annotated[
        bool | None, _learning("Prune WordPiece; by default yes, except under ratio.")
    ] = None
    objective: Objective = None
    byte_fallback: ByteFallback = None
    superwords: Superwords = None

    def options(self, algorithm: str) -> dict[str, Any]:
        """Those that were given, which must all be this algorithm's."""
        options = given_flags(self)
        for name, value in options.items():
            if name not in own_options(algorithm):
                owners = [other for other in ALGORITHMS if name in own_options(other)]
                titles = [
                    trainer_class(owner).__name__.replace("Trainer", "'s") for owner in owners
                ]
                raise InputError(
                    f"{flag_for(name, value)} is {' and '.join(titles)}. Leave it out, or give "
                    f"--algorithm {' or '.join(owners)}."
                )
        return options


@dataclass
class Specials:
    special_token: Annotated[
        list[str] | None,
        _learning(
            "A special token, or ROLE=TOKEN, in place of BERT's five. Repeatable.", metavar="TOKEN"
        ),
    ] = None

    def options(self) -> dict[str, Any]:
        from subword.encoding.roles import ROLES

        if not self.special_token:
            return {}
        roles = {}
        for given in self.special_token:
            role, _, token = given.partition("=")
            if token and f"{role.removesuffix('_token')}_token" in ROLES:
                if role in roles:
                    raise InputError("Two --special-token flags name the same role.")
                roles[role] = token
        if roles and len(roles) < len(self.special_token):
            raise InputError("Give every --special-token as ROLE=TOKEN, or none.")
        return {"special_tokens": roles or self.special_token}


@dataclass
class Learning:
    min_frequency: Annotated[
        int | None,
        _learning("The least count of what is learnt; by default 2, or 1 for char and word."),
    ] = None
    prefix: Annotated[
        str | None, _learning("What marks a token that continues a word; by default ##.")
    ] = None
    limit_alphabet: Annotated[int | None, _learning("Keep only so many characters.")] = None
    initial_alphabet: Annotated[
        str | None,
        _learning("Characters that get entries in any case; by default ASCII, if it fits."),
    ] = None
    max_token_length: Annotated[int | None, _learning("In characters.")] = None
    max_word_length: Annotated[
        int | None,
        _learning("A longer word is learnt in stretches. By default 100; 0 for no limit."),
    ] = None
    long_words: Annotated[
        Literal["stretches", "whole", "drop"] | None,
        _learning("Whether WordPiece encodes them in stretches or whole; or leave them out."),
    ] = None

    def options(self) -> dict[str, Any]:
        """Only those that were given, since a tokenizer to imitate may decide the others."""
        options = given_flags(self)
        if "prefix" in options:
            options["continuing_subword_prefix"] = options.pop("prefix")
        if self.max_word_length == 0:
            options["max_word_length"] = None
        return options


@dataclass
class ForModel:
    template: Annotated[
        Literal["bert", "roberta", "start", "end", "none"] | None,
        _for_model(
            "The special tokens around a text; by default as they suggest.", case_sensitive=False
        ),
    ] = None
    model_max_length: Annotated[
        int | None, _for_model("The length that truncation cuts to; by default none.")
    ] = None
    model_input_names: Annotated[
        str | None, _for_model("What the tokenizer returns, such as input_ids,attention_mask.")
    ] = None
    spare_tokens: Annotated[int, _for_model("Entries to keep free, for tokens to come.")] = 0
    size_multiple: Annotated[int, _for_model("Round the size up to a multiple, such as 64.")] = 1

    def options(self) -> dict[str, Any]:
        options = given_flags(self)
        if self.model_input_names is not None:
            options["model_input_names"] = self.model_input_names.replace(",", " ").split()
        return options
