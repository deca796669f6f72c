"""The tokens that users add to a finished tokenizer, or give a new spelling."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.engine.model import BYTE_TOKENS
from subword.encoding.roles import ROLES, SPARE_NAME
from subword.errors import InputError, InputTypeError, check_keywords, check_switch, warn
from subword.pipeline.added import AddedEntry
from subword.pipeline.first_mark import writable_tokens
from subword.pipeline.pretokenizer import word_list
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
            case. By default an ordinary token is normalized, and a special one is not. With
            `MetaspaceTokenizer`'s scheme "text", nor is any that takes a space before it.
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
    """As it will hold them, and without those, such as GPT-2's `é`, that spell other bytes."""
    specials = {token.content for token in blueprint.added if token.special}  # which stay so
    tokens = [replace(t, special=True) if t.content in specials else t for t in tokens]
    tokens = writable_tokens(blueprint.pre_tokenizer.pipeline, tokens)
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


# Renaming


def renamed(blueprint: Blueprint, given: Any) -> Blueprint:
    """With new spellings for some tokens, which become added ones if they are not."""
    if not isinstance(given, Mapping):
        raise InputTypeError("rename_tokens takes a dict, such as {'[unused2]': '<think>'}.")
    word_list("The tokens to rename", list(given))
    word_list("The new spellings", list(given.values()))
    names = dict(given)
    _check_renameable(blueprint, names)
    _check_free(blueprint, names)

    added = {token.content for token in blueprint.added}
    found = blueprint.with_added(
        AddedEntry(old, special=not SPARE_NAME.fullmatch(old)) for old in names if old not in added
    )
    same_ids = {id_: id_ for id_ in range(len(blueprint.vocabulary))}
    names = {old: new for old, new in names.items() if old != new}
    new = found.with_entries(same_ids, names)
    pre_tokenizer = new.pre_tokenizer
    if not names.keys().isdisjoint(pre_tokenizer.never_split):
        words = tuple(names.get(word, word) for word in pre_tokenizer.never_split)
        pre_tokenizer = replace(pre_tokenizer, never_split=words)  # type: ignore[type-var]
    new = replace(
        new,
        pre_tokenizer=pre_tokenizer,
        chat_template=_renamed_in_template(blueprint.chat_template, names, added),
        other_settings=_renamed_in_setting(new.other_settings, names),
    )
    _check_found(blueprint, new, names)
    return new


def _check_renameable(blueprint: Blueprint, names: Mapping[str, str]) -> None:
    model = blueprint.model
    apart = {token.content for token in blueprint.added}
    apart.update(blueprint.all_roles.values(), [model.unk_token or ""])
    spelling = {part for merge in model.to_json().get("merges", ()) for part in merge}
    spelling.update(blueprint.spelling.alphabet or "", BYTE_TOKENS if model.byte_fallback else ())
    for old in names:
        if old not in blueprint.vocabulary.ids:
            raise InputError(f"Cannot rename {old!r}: it is not in the vocabulary.")
        if old not in apart and not SPARE_NAME.fullmatch(old):
            raise InputError(
                f"Cannot rename {old!r}: it is an ordinary token, and not a special or added one, "
                "or a spare one such as [unused0]."
            )
        if old in spelling:
            raise InputError(f"Cannot rename {old!r}: ordinary text is spelt with it.")


def _check_free(blueprint: Blueprint, names: Mapping[str, str]) -> None:
    """A spelling that another token gives up is free, so two can swap."""
    taken = blueprint.vocabulary.ids.keys() - names.keys()
    for old, new in names.items():
        if new in taken:
            raise InputError(f"Cannot rename {old!r}: another token is spelt {new!r}.")
        if blueprint.spelling.in_bytes and token_bytes(new) != new.encode():
            raise InputError(
                f"Cannot rename {old!r}: {new!r} is how this vocabulary spells the bytes "
                f"{token_bytes(new)!r}."
            )
        taken.add(new)


def _check_found(old: Blueprint, new: Blueprint, names: Mapping[str, str]) -> None:
    """A new spelling may be normalised to nothing, or to another added token."""
    lost = _ids_not_found(new)
    if lost:
        lost -= _ids_not_found(old) - {old.vocabulary.ids[token] for token in names}
    if lost:
        token = new.vocabulary.tokens[min(lost)]
        raise InputError(f"With these new spellings, {token!r} would not be found in text.")


def _ids_not_found(blueprint: Blueprint) -> set[int]:
    rows = blueprint.encoder(False).encode_texts([token.content for token in blueprint.added])
    found = zip(blueprint.added.values(), rows.tolist(), strict=True)
    return {id_ for id_, row in found if id_ not in row}


def _renamed_in_template(template: Any, names: Mapping[str, str], added: set[str]) -> Any:
    """A chat template, or several by name. A token within a longer one is left alone."""
    if isinstance(template, Mapping):
        return {key: _renamed_in_template(text, names, added) for key, text in template.items()}
    if not template or not names:
        return template

    def new_name(found: re.Match[str]) -> str:
        old = found[0]
        if old in names and (old.isidentifier() or re.search(r"""['"\\{}\n]""", names[old])):
            raise InputError(
                f"Cannot rename {old!r} to {names[old]!r}: that could change the chat template's "
                "code, and not only its text."
            )
        return names.get(old, old)

    longest_first = sorted(added | names.keys(), key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), new_name, template)


def _renamed_in_setting(value: Any, names: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {key: _renamed_in_setting(item, names) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_renamed_in_setting(item, names) for item in value]
    return names.get(value, value) if isinstance(value, str) else value
