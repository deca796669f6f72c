"""The tokens that users add to a finished tokenizer."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

from subword.errors import InputTypeError, check_switch
from subword.pipeline import added
from subword.reading.rows import check_text

_FLAGS = [field.name for field in fields(added.AddedToken)[1:]]


@dataclass
class AddedToken:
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


def read_token(token: Any, special: bool) -> added.AddedToken:
    """A string, or anybody's AddedToken, as the pipeline holds it. `special` makes it so."""
    if isinstance(token, str):
        token = AddedToken(token)
    elif not all(hasattr(token, name) for name in ("content", *_FLAGS)):
        raise InputTypeError(f"A token must be a string or an AddedToken, not {token!r}.")
    elif special and not token.special and not isinstance(token, AddedToken | added.AddedToken):
        # Hugging Face's class shows whether `normalized` was left to follow `special` only when
        # that is set. Its own library marks the caller's token in the same way.
        token.special = True
    check_text(token.content, "A token")
    flags = {name: getattr(token, name) for name in _FLAGS}
    flags["special"] = special or flags["special"]
    if flags["normalized"] is None:
        flags["normalized"] = not flags["special"]
    checked = {name: check_switch(name, value) for name, value in flags.items()}
    return added.AddedToken(str(token.content), **checked)


def read_tokens(tokens: Any, special: bool) -> list[added.AddedToken]:
    """One token or several. Empty ones are passed over, as in transformers."""
    if isinstance(tokens, set | frozenset):
        tokens = sorted(tokens, key=str)  # so that every run gives the same ids
    elif isinstance(tokens, str | bytes) or not isinstance(tokens, Iterable):
        tokens = [] if tokens is None else [tokens]
    return [read for token in tokens if (read := read_token(token, special)).content]


def count_changes(known: Iterable[added.AddedToken], tokens: Iterable[added.AddedToken]) -> int:
    """What `add_tokens` returns: how many tokens were not added ones yet, with the same flags."""
    current, count = {token.content: token for token in known}, 0
    for token in tokens:
        count += current.get(token.content) != token
        current[token.content] = token
    return count
