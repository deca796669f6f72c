"""The flags that say what is learned."""

import dataclasses
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from subword.cli.flags.common import in_panel
from subword.errors import InputError

if TYPE_CHECKING:
    pass

_learning = in_panel("Learning")


@dataclass
class Specials:
    special_token: Annotated[
        list[str] | None,
        _learning("A special token, or ROLE=TOKEN, in place of BERT's five. Repeatable."),
    ] = None

    def options(self) -> dict[str, Any]:
        from subword.encoding.roles import ROLES

        if not self.special_token:
            return {}
        pairs = [given.partition("=") for given in self.special_token]
        named = [
            bool(token) and f"{role.removesuffix('_token')}_token" in ROLES
            for role, _, token in pairs
        ]
        if any(named) and not all(named):
            raise InputError("Give every --special-token as ROLE=TOKEN, or none.")
        roles = {role: token for role, _, token in pairs}
        return {"special_tokens": roles if all(named) else self.special_token}


@dataclass
class Learning:
    min_frequency: Annotated[int, _learning("The least count of a pair to merge.")] = 2
    prefix: Annotated[str, _learning("What marks a token that continues a word.")] = "##"
    limit_alphabet: Annotated[int | None, _learning("Keep only so many characters.")] = None
    max_token_length: Annotated[int | None, _learning("In characters.")] = None
    max_word_length: Annotated[int, _learning("Longer words are left out; 0 for no limit.")] = 100

    def options(self) -> dict[str, Any]:
        options = dataclasses.asdict(self) | {"max_word_length": self.max_word_length or None}
        options["continuing_subword_prefix"] = options.pop("prefix")
        return options
