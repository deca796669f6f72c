"""The tokens that users add to a finished tokenizer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.roles import ROLES
from subword.errors import InputTypeError, check_keywords, check_switch, warn
from subword.pipeline.added import AddedEntry
from subword.pipeline.spelling import token_bytes
from subword.reading.rows import check_text
from subword.stored.pickles import PickledFields

_FLAGS = [field.name for field in fields(AddedEntry)[1:]]
_EXTRAS = ("extra_special_tokens", "additional_special_tokens")  # transformers 5's name, and 4's


@dataclass
class AddedToken(PickledFields):
    """A token for `add_tokens` or `add_special_tokens`, with the rules for finding it in text.

    The flags and their defaults are those of transformers' class, which is accepted too.

    Args:
        content: The token's text.
        single_word: Match only where no letter, digit or underscore touches it.
        lstrip: Swallow the whitespace before it.
        rstrip: Swallow the whitespace after it.
        normalized: Look for it after normalization, so that an uncased tokenizer finds it in any
            case. By default an ordinary token is normalized, and a special one is not.
        special: Leave it out when decoding with `skip_special_tokens`.
    """

    content: str
    single_word: bool = False
    lstrip: bool = False
    rstrip: bool = False
    normalized: bool | None = None
    special: bool = False

    def __str__(self) -> str:
        return self.content


def read_token(token: Any, special: bool) -> AddedEntry:
    """A string, or anybody's AddedToken, as the pipeline holds it. `special` makes it so."""
    if isinstance(token, str):
        token = AddedToken(token)
    elif not all(hasattr(token, name) for name in ("content", *_FLAGS)):
        raise InputTypeError(f"A token must be a string or an AddedToken, not {token!r}.")
    elif special and not token.special and not isinstance(token, AddedToken | AddedEntry):
        # Hugging Face's class shows whether `normalized` was left to follow `special` only when
        # that is set. Its own library marks the caller's token in the same way.
        token.special = True
    check_text(token.content, "A token")
    flags = {name: getattr(token, name) for name in _FLAGS}
    flags["special"] = special or flags["special"]
    if flags["normalized"] is None:
        flags["normalized"] = not flags["special"]
    checked = {name: check_switch(name, value) for name, value in flags.items()}
    return AddedEntry(str(token.content), **checked)


def read_tokens(tokens: Any, special: bool) -> list[AddedEntry]:
    """One token or several. Empty ones are passed over, as in transformers."""
    if isinstance(tokens, set | frozenset):
        tokens = sorted(tokens, key=str)  # so that every run gives the same ids
    elif isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        tokens = [] if tokens is None else [tokens]
    entries = [read_token(token, special) for token in tokens]
    return [entry for entry in entries if entry.content]


def addable(tokens: list[AddedEntry], blueprint: Blueprint) -> list[AddedEntry]:
    """Without those, such as GPT-2's `é`, that would take the id of other bytes."""
    if not blueprint.spelling.in_bytes:
        return tokens
    added = {token.content for token in blueprint.added}
    kept = []
    for token in tokens:
        content = token.content
        is_entry = content in blueprint.model.vocabulary.ids and content not in added
        if is_entry and token_bytes(content) != content.encode():
            warn(
                f"{content!r} is not added: it is how this vocabulary spells the bytes "
                f"{token_bytes(content)!r}, and tokenizer.json cannot give one spelling two ids."
            )
        else:
            kept.append(token)
    return kept


def count_changes(known: Iterable[AddedEntry], tokens: Iterable[AddedEntry]) -> int:
    """What `add_tokens` returns: how many tokens were not added ones yet, with the same flags."""
    current = {token.content: token for token in known}
    count = 0
    for token in tokens:
        if current.get(token.content) != token:
            count += 1
        current[token.content] = token
    return count


def read_specials(
    given: Any, replaces_extras: bool, blueprint: Blueprint
) -> tuple[list[AddedEntry], Callable[[Blueprint], Blueprint]]:
    """The tokens that `add_special_tokens` was given, and the change that it makes."""
    if not isinstance(given, Mapping):
        raise InputTypeError(
            "add_special_tokens takes a dict, such as {'pad_token': '<pad>'}. For a list, use "
            "add_tokens(tokens, special_tokens=True)."
        )
    check_keywords(given, (*ROLES, *(blueprint.named_tokens or ()), *_EXTRAS))
    kept = set() if replaces_extras else set(blueprint.extra_special_tokens)
    tokens: list[AddedEntry] = []
    roles: dict[str, str] = {}
    extras: list[str] = []
    for key, value in given.items():
        if key in _EXTRAS:
            found = [token for token in read_tokens(value, True) if token.content not in kept]
            found = addable(found, blueprint)
            extras.extend(token.content for token in found)
        else:
            found = [read_token(value, True)]
            roles[key] = found[0].content
            found = addable(found, blueprint)
        tokens.extend(token for token in found if token.content)

    def change(old: Blueprint) -> Blueprint:
        new = old.with_added(tokens)
        for role, token in roles.items():
            new = new.with_role(role, token)
        if not extras:
            return new
        earlier = [] if replaces_extras else old.extra_special_tokens
        return new.with_settings(extra_tokens=tuple(dict.fromkeys([*earlier, *extras])))

    return tokens, change
