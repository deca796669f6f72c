"""Giving a loaded tokenizer the added tokens, roles and template that its settings call for."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from subword.encoding.blueprint import Blueprint
from subword.encoding.calls.template import processor_for, template_json
from subword.encoding.roles import ROLES
from subword.errors import InputError, check_switch, warn
from subword.files.locating import TokenizerFiles
from subword.files.settings import Settings
from subword.pipeline.added import AddedEntry
from subword.pipeline.spelling import BYTE_LEVEL_JSON

_ENDS = {"add_bos_token": "bos_token", "add_eos_token": "eos_token"}


def with_tokens(
    blueprint: Blueprint, files: TokenizerFiles, settings: Settings, is_whole: bool
) -> Blueprint:
    """Add what only the side files know of, in one step. `is_whole` says it was a tokenizer.json.

    A token's flags come from the config's `added_tokens_decoder`, else from tokenizer.json, else
    from where a role or a list names it. A token outside the vocabulary takes the next id.
    """
    roles, named = _roles(blueprint, settings, is_whole), settings.named_tokens()
    unnamed = settings.unnamed_tokens()
    specials = [*roles.values(), *named.values(), *unnamed]
    special = {token.content: token for token in reversed(specials)}
    tokens = {token.content: token for token in blueprint.added}
    if "added_tokens_decoder" in settings.values:
        listed = settings.decoder_tokens()
        tokens |= {token.content: token for token in listed}
        ids = {token.content: id_ for token, id_ in listed.items()}
    else:
        ids = files.json("added_tokens.json")
        if not all(type(id_) is int for id_ in ids.values()):
            raise InputError("added_tokens.json is not a mapping from tokens to whole numbers")
        for content in sorted(filter(None, ids), key=ids.__getitem__):
            ordinary = AddedEntry(content, normalized=True, special=False)
            tokens.setdefault(content, special.get(content, ordinary))
    _warn_of_new_ids(blueprint, tokens, roles | named, settings)
    for token in specials:
        tokens[token.content] = replace(tokens.get(token.content, token), special=True)

    if changed := [token for token in tokens.values() if token not in blueprint.added]:
        blueprint = blueprint.with_added(changed)
    _warn_of_moved_ids(blueprint, ids)
    extras = tuple(dict.fromkeys(token.content for token in unnamed))
    return blueprint.with_settings(
        roles=_contents(roles),
        named_tokens=_contents(named) or None,
        extra_tokens=extras if extras or settings.get("tokenizer_class") else None,
    )


def _contents(tokens: Mapping[str, AddedEntry]) -> dict[str, str]:
    return {name: token.content for name, token in tokens.items()}


def _roles(blueprint: Blueprint, settings: Settings, is_whole: bool) -> dict[str, AddedEntry]:
    """Those stated, over the class's defaults. Without a class, over those that spellings imply."""
    defaults, spelt = settings.family.roles, blueprint.roles
    if defaults is None or not (defaults or settings.roles().keys() - settings.options.keys()):
        defaults = spelt
    elif not is_whole:  # these files are also used with a class whose tokens they do not have
        has = blueprint.vocabulary.ids
        defaults = {r: t if t in has else spelt.get(r, t) for r, t in defaults.items()}
    found = {role: AddedEntry(content) for role, content in defaults.items()} | settings.roles()
    roles = {role: token for role in ROLES if (token := found.get(role))}
    is_roberta = not is_whole and _frame(blueprint, settings) == "roberta"
    if is_roberta and "mask_token" in roles and isinstance(settings.get("mask_token", ""), str):
        roles["mask_token"] = replace(roles["mask_token"], lstrip=True)
    return roles


def _warn_of_new_ids(
    blueprint: Blueprint,
    listed: Mapping[str, AddedEntry],
    roles: Mapping[str, AddedEntry],
    settings: Settings,
) -> None:
    """A slip in an option would otherwise add a token that the model has no row for."""
    for role, token in roles.items():
        is_known = token.content in listed or token.content in blueprint.vocabulary.ids
        if role in settings.options and not is_known:
            warn(
                f"{role}={token.content!r} is not in the vocabulary, so it is added with a new id. "
                "A model's embeddings must grow to match."
            )


def _warn_of_moved_ids(blueprint: Blueprint, stated: Mapping[str, int]) -> None:
    """Often the vocabulary has lost or gained a line, and the model's rows no longer fit."""
    ids = blueprint.vocabulary.ids
    if moved := [token for token, id_ in stated.items() if ids.get(token, id_) != id_]:
        warn(
            f"The added token {moved[0]!r} is listed with the id {stated[moved[0]]}, but gets "
            f"{ids[moved[0]]}, as in transformers. Check that the files belong together."
        )


def _frame(blueprint: Blueprint, settings: Settings) -> str:
    """The kind of template for files that hold none: the class's, or else a guess."""
    if settings.family.frame:
        return settings.family.frame
    if not blueprint.spelling.space:
        return "bert"
    if not blueprint.spelling.in_bytes or any(map(settings.get, _ENDS)):
        return "ends"
    stated = {role: token and token.content for role, token in settings.roles().items()}
    roles = {**blueprint.roles, **stated}
    if (roles.get("cls_token"), roles.get("sep_token")) == ("<s>", "</s>"):
        return "roberta"
    return "bert" if roles.get("cls_token") else "ends"


def with_template(blueprint: Blueprint, settings: Settings, is_whole: bool) -> Blueprint:
    """A tokenizer.json keeps its own template, unless the caller asks for other ends."""
    if _ENDS.keys() & settings.options.keys():
        return replace(blueprint, post_processor=_ends(blueprint, settings))
    if is_whole:
        for name in filter(settings.get, _ENDS):
            if not blueprint.template.special_count(pair=False):
                warn(
                    f"tokenizer_config.json says {name}=True, but tokenizer.json, which is "
                    f"followed, adds no token. Pass {name} to decide it yourself."
                )
        return blueprint
    roles, ids = blueprint.roles, blueprint.vocabulary.ids
    match _frame(blueprint, settings):
        case "bert":
            processor = processor_for(roles, ids)
        case "end":
            processor = template_json([], [_needed(roles, "eos_token")], ids)
        case "roberta":
            ends = {end: _needed(roles, f"{end}_token") for end in ("cls", "sep")}
            processor = {
                "type": "RobertaProcessing",
                **{end: [token, ids[token]] for end, token in ends.items()},
                "trim_offsets": not settings.family.fairseq_ids,
                "add_prefix_space": False,
            }
        case _:
            processor = _ends(blueprint, settings)
    return replace(blueprint, post_processor=processor)


def _needed(roles: Mapping[str, str], role: str) -> str:
    if role not in roles:
        raise InputError(f"its template needs a {role}, and it has none")
    return roles[role]


def _ends(blueprint: Blueprint, settings: Settings) -> dict[str, Any]:
    """The template that `add_bos_token` and `add_eos_token` describe."""
    before, after = (
        [_needed(blueprint.roles, role)] if check_switch(name, settings.get(name, False)) else []
        for name, role in _ENDS.items()
    )
    if blueprint.spelling.in_bytes and not before + after:
        return BYTE_LEVEL_JSON
    return template_json(before, after, blueprint.vocabulary.ids)
